"""`segment`, `assign`, `refresh`, `sql` and `load`, beside pandas and scikit-learn."""

from functools import cache, partial

import joblib
import numpy as np
import polars as pl

import coterie
from benchmarks import table_script as script
from benchmarks.cases import FRAMES, Case
from benchmarks.files import FOLDER, FORMATS, our_command, process, saved

TITLE = "Tables"
CHOOSING, PIPELINE = "script that chooses k", "fitted pipeline"
WARM, ROLLING = "script with a warm start", "groupby, then that script"
PURCHASES = {"per": "shopper", "date": "day", "amount": "total"}


@cache
def subscribers(rows, seed=1):
    """An id, a date, seven numbers (one with gaps) and three categories, in six loose groups."""
    rng = np.random.default_rng(seed)
    kind = rng.choice(6, rows, p=[0.3, 0.22, 0.18, 0.14, 0.1, 0.06])
    habits = np.random.default_rng(0).normal(0, 0.6, (8, 6))
    own = np.exp(habits[:, kind] + rng.normal(0, 0.45, (8, rows)))

    def level(names, lean):
        return pl.Series(names).gather((kind + rng.poisson(lean, rows)) % len(names))

    return pl.DataFrame(
        {
            "account": "AC" + pl.int_range(10**7, 10**7 + rows, eager=True).cast(pl.String),
            "joined": np.datetime64("2026-06-30") - (700 * own[0]).astype("timedelta64[D]"),
            "bill": (38 * own[1]).round(2),
            "minutes": (410 * own[2]).astype(int),
            "gigabytes": (7 * own[3]).round(1),
            "texts": rng.poisson(40 * own[4]),
            "support_calls": rng.poisson(own[5]),
            "roaming_share": (own[6] / (4 + own[6])).round(3),
            "age": pl.Series((18 + 20 * own[7] ** 0.5).astype(int)).set(
                pl.Series(rng.random(rows) < 0.04), None
            ),
            "tariff": level(["Prepaid", "Lite", "Standard", "Unlimited", "Family"], 0.5),
            "handset": level(["Android", "iPhone", "Other"], 1.0),
            "paperless": level(["Yes", "No"], 0.4),
        }
    )


def till_lines(rows):
    """About 20 lines a shopper over two years, with returns and lines of nobody's."""
    rng, shoppers = np.random.default_rng(2), max(40, rows // 20)
    keenness, size = rng.gamma(0.8, 1, shoppers), rng.normal(2.8, 0.6, shoppers)
    first, last = np.sort(rng.integers(0, 730, (2, shoppers)), axis=0)
    owner = rng.permutation(
        np.repeat(np.arange(shoppers), rng.multinomial(rows, keenness / keenness.sum()))
    )
    day = (first[owner] + rng.random(rows) * (last - first)[owner]).astype("timedelta64[D]")
    total = np.exp(size[owner] + rng.normal(0, 0.5, rows)).round(2)
    lines = {
        "shopper": pl.Series(owner + 4_000_000).set(pl.Series(rng.random(rows) < 0.02), None),
        "day": np.datetime64("2024-07-01") + day,
        "branch": rng.integers(1, 90, rows),
        "total": np.where(rng.random(rows) < 0.03, -total, total),
    }
    return pl.DataFrame(lines).sort("day", maintain_order=True)


@cache
def fitted():
    """The paths of our model and of the script's pipeline, with six segments each."""
    table = subscribers(20_000, seed=0)
    joblib.dump(script.segment(table.to_pandas(), [6])[0], FOLDER / "fitted.joblib")
    return coterie.segment(table, 6).save(FOLDER / "model.json"), FOLDER / "fitted.joblib"


def command(job, ending, rows):
    path = saved(till_lines(rows) if job == "transactions" else subscribers(rows), ending)
    words, pipeline = ["segment", path], []
    if job == "transactions":
        words += [f"--{name}={column}" for name, column in PURCHASES.items()]
    elif job != "segment":
        words, pipeline = [job, fitted()[0], path], fitted()[1:]
    ours = our_command(*words)
    return ours, process("-m", "benchmarks.table_script", job, path, FOLDER, *pipeline)


def described(job, *arguments):
    script.describe(arguments[-1], job(*arguments)[1])


def segment_call(way, rows, **options):
    table = subscribers(rows)
    if options:
        table = table.with_columns(weight=np.random.default_rng(0).gamma(4, 0.25, rows))
    ours = partial(coterie.segment, FRAMES[way](table), **options)
    return ours, partial(described, script.segment, table.to_pandas())


def transactions_call(way, rows):
    frame = (lines := till_lines(rows)).to_pandas()
    ours = partial(coterie.segment, FRAMES[way](lines), **PURCHASES)
    return ours, lambda: described(script.segment, script.roll_up(frame))


def model_call(job, way, rows):
    table, model, pipeline = subscribers(rows), coterie.load(fitted()[0]), joblib.load(fitted()[1])
    theirs = script.assign if job == "assign" else partial(described, script.refresh)
    ours = partial(getattr(model, job), FRAMES[way](table))
    return ours, partial(theirs, pipeline, table.to_pandas())


def in_database(typed, rows):
    """Scoring a DuckDB table where it lies, against fetching it and storing its labels."""
    import duckdb

    database, pipeline = duckdb.connect(), joblib.load(fitted()[1])
    database.register("given", subscribers(rows)).execute("CREATE TABLE t AS FROM given")
    query = coterie.sql(fitted()[0], "t", typed=typed)
    ours = partial(database.execute, f"CREATE OR REPLACE TABLE labelled AS {query}")

    def theirs():
        frame = database.execute("FROM t").df()
        database.register("scored", frame.assign(segment=script.assign(pipeline, frame)))
        database.execute("CREATE OR REPLACE TABLE labelled AS FROM scored")

    return ours, theirs


def loading(_):
    ours = process("-c", f"import coterie; coterie.load({str(fitted()[0])!r})")
    return ours, process("-c", f"import joblib; joblib.load({str(fitted()[1])!r})")


def cases():
    sizes, fewer = (200, 100_000, 1_000_000), (200, 20_000, 200_000)
    for job, peer in [("segment", CHOOSING), ("assign", PIPELINE), ("refresh", WARM)]:
        usual = sizes if job == "assign" else fewer
        for way, own in {"CSV": sizes, "Excel": (200, 2_000, 20_000), "Parquet": usual}.items():
            yield Case(f"`coterie {job}`", way, peer, own, partial(command, job, FORMATS[way]))
        for way in FRAMES:
            make = partial(segment_call, way) if job == "segment" else partial(model_call, job, way)
            yield Case(f"`{job}`", way, peer, usual, make)
    weighted = partial(segment_call, "pandas", weight="weight")
    yield Case("`segment`", "pandas, weights", CHOOSING, fewer, weighted)
    lines = (200, 200_000, 2_000_000)
    for way, own in {"CSV": (200, 1_000_000, 10_000_000), "Parquet": lines}.items():
        make = partial(command, "transactions", FORMATS[way])
        yield Case("`coterie segment --per`", way, ROLLING, own, make)
    yield Case("`segment(per=)`", "pandas", ROLLING, lines, partial(transactions_call, "pandas"))
    for way, typed in [("DuckDB", False), ("DuckDB, typed", True)]:
        yield Case("`sql`, executed", way, f"fetch, {PIPELINE}", sizes, partial(in_database, typed))
    yield Case("`load`", "new process", "joblib.load", ("6 segments", None, None), loading)

"""`peers` beside a script for the same job, and size limits beside k-means-constrained."""

from functools import partial

import numpy as np
import polars as pl
from k_means_constrained import KMeansConstrained

import coterie
from benchmarks import peers_script
from benchmarks.cases import FRAMES, Case
from benchmarks.cases.kmeans import table
from benchmarks.files import FOLDER, FORMATS, our_command, process, saved
from examples.make_stores import chain

TITLE = "Peer groups and size limits"
SCRIPT, SIZES = "pandas and KMeans script", (200, 2_000, 20_000)


def stores(rows):
    return chain(rows, seed=rows)[0].drop("opened", "gross_profit")


def peers_command(ending, rows):
    path = saved(stores(rows), ending)
    script = process("-m", "benchmarks.peers_script", path, "sales", FOLDER)
    return our_command("peers", path, "--measure", "sales"), script


def peers_call(way, rows):
    frame = stores(rows)
    ours = partial(coterie.peers, FRAMES[way](frame), "sales")
    return ours, partial(peers_script.rank, frame.to_pandas(), "sales")


def panel_call(rows):
    weeks = pl.DataFrame({"swing": np.linspace(0.8, 1.2, 52)})
    panel = stores(rows).join(weeks, how="cross")
    panel = panel.with_columns(pl.col("sales") * pl.col("swing")).drop("swing").to_pandas()
    ways = {name: "first" if name in ("format", "region") else "mean" for name in panel.columns[1:]}
    return (
        partial(coterie.peers, panel, "sales", per="store"),
        lambda: peers_script.rank(panel.groupby("store", as_index=False).agg(ways), "sales"),
    )


def limited(low, high, given, rows, k=5):
    X, least, most = table(rows, 6), int(low * rows / k), int(high * rows / k)
    options = {"init": X[:k], "n_init": 1} if given else {}
    ours = coterie.KMeans(k, min_size=least, max_size=most, random_state=0, **options)
    theirs = KMeansConstrained(k, least, most, random_state=0, **options)
    return partial(ours.fit, X), partial(theirs.fit, X)


def cases():
    for way, ending in FORMATS.items():
        yield Case("`coterie peers`", way, SCRIPT, SIZES, partial(peers_command, ending))
    for way in FRAMES:
        yield Case("`peers`", way, SCRIPT, SIZES, partial(peers_call, way))
    yield Case("`peers`", "pandas, 52 weeks a store", SCRIPT, SIZES, panel_call)
    for way, limits in {"equal sizes": (1, 1), "sizes within 15%": (0.85, 1.15)}.items():
        for given, sizes in [(False, (200, 1_000, 10_000)), (True, (200, 2_000, 20_000))]:
            way_in, make = way + ", from given centres" * given, partial(limited, *limits, given)
            yield Case(
                "`KMeans(min_size, max_size).fit`", way_in, "k-means-constrained", sizes, make
            )

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal
from scipy.stats import percentileofscore, rankdata

import coterie
from coterie.cli.main import coterie as command
from coterie.studies.peers import nearest
from examples.make_stores import chain
from tests.shared_data import outside
from tests.studies import chains

EXAMPLE = Path(__file__).parents[2] / "examples" / "stores.csv"


def made(make, count=300, seed=0, **options):
    return make(np.random.default_rng(seed), count, **options)


def run(*words):
    return CliRunner().invoke(command, ["peers", *map(str, words)])


@pytest.fixture(scope="module")
def example():
    return coterie.peers(EXAMPLE, "sales")


@pytest.mark.parametrize("make", chains.PLANTED)
def test_gaps_recover_a_planted_manager_effect(make):
    table, manager = made(make, 1_000)
    result = coterie.peers(table, "sales")
    assert result.fairer
    matched = result.table["well_matched"].to_numpy()
    assert matched.mean() > 0.99
    assert np.corrcoef(result.gap[matched], manager[matched])[0, 1] > 0.9
    # The five largest stores of a skewed chain are a group, and far from alike.
    assert np.corrcoef(result.gap, manager)[0, 1] > (0.8 if make is chains.skewed else 0.9)
    assert np.bincount(result.labels)[1:].min() >= 5
    assert not any(name.startswith("idle") for name in result.factors)


@pytest.mark.parametrize("count", [12, 45, 400])
def test_irrelevant_context_leaves_the_ranking_alone(count):
    for seed in range(5):
        result = coterie.peers(made(chains.irrelevant, count, seed)[0], "sales")
        assert (result.fairer, result.k, result.factors) == (False, 1, {})
        assert result.table["rank_after"].equals(result.table["rank_before"])
    assert "no fairer" in result.report()


def test_kinds_of_store_are_the_groups_despite_many_idle_columns():
    table, _ = made(chains.kinds, idle=25)
    result = coterie.peers(table, "sales")
    kinds = np.digitize(table["sales"], [500, 1100, 2000])
    assert result.k == 4
    assert len({*zip(result.labels, kinds, strict=True)}) == 4


def test_the_example_names_its_factors_and_ranks_by_percentage(example):
    table, manager = chain()
    assert pl.read_csv(EXAMPLE)["sales"].equals(table["sales"])
    assert list(example.factors) == ["floor_area", "catchment", "format", "competitors"]
    assert example.summary["ranked_by"] == "gap_percent"
    assert np.corrcoef(example.table["gap_percent"], manager)[0, 1] > 0.85


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_every_figure_matches_a_slow_count(lower_is_better):
    table = made(chains.slopes, 120)[0].with_columns((pl.col("sales") - 3000).round(0) // 50)
    out = coterie.peers(table, "sales", lower_is_better=lower_is_better).table
    sales, groups = out["sales"].to_numpy(), out["group"].to_numpy()
    sign = -1 if lower_is_better else 1
    for row, own in enumerate(out.iter_rows(named=True)):
        others = np.delete(sales, row)[np.delete(groups, row) == own["group"]]
        assert own["benchmark"] == pytest.approx(others.mean(), abs=1e-9)
        assert own["gap"] == pytest.approx(sales[row] - others.mean(), abs=1e-6)
        beaten = percentileofscore(sign * others, sign * sales[row], "mean")
        assert own["percentile"] == pytest.approx(beaten, abs=0.006)
        peers = out.filter(pl.col("store").is_in(own["nearest_peers"].split("; ")))
        assert peers["group"].to_list() == [own["group"]] * min(5, len(others))
        assert own["store"] not in peers["store"]
    assert out["rank_before"].to_list() == rankdata(-sign * sales, "min").tolist()
    assert out["rank_after"].to_list() == rankdata(-sign * out["gap"], "min").tolist()
    assert (np.diff(np.bincount(groups)[1:]) <= 0).all()


def test_nearest_peers_are_the_nearest_that_count(monkeypatch):
    rng = np.random.default_rng(0)
    X, labels, counts = rng.normal(size=(700, 3)), rng.integers(0, 2, 700), rng.random(700) < 0.9
    distances = np.linalg.norm(X[:, None] - X, axis=2)
    distances[(labels[:, None] != labels) | ~counts | np.eye(700, dtype=bool)] = np.inf
    exact = distances.argsort(axis=1)[:, :5]
    assert np.array_equal(nearest.nearest_peers(X, labels, counts, None), exact)
    monkeypatch.setattr(nearest, "SEARCHED_ROWS", 128)
    in_cells = nearest.nearest_peers(X, labels, counts, None)
    assert np.isfinite(np.take_along_axis(distances, in_cells, 1)).all()
    assert np.mean(in_cells[:, 0] == exact[:, 0]) > 0.8


def test_groups_follow_context_and_never_the_measure():
    table, _ = made(chains.slopes)
    twins = pl.concat(
        [table, table[:40].with_columns(pl.col("store") + "b", pl.col("sales") + 900)]
    )
    labels = coterie.peers(twins, "sales").labels
    assert np.array_equal(labels[:40], labels[-40:])
    shuffled = table.with_columns(pl.col("sales").shuffle(1))
    a, b = (coterie.peers(own, "sales", k=6, equal_weights=True) for own in (table, shuffled))
    assert np.array_equal(a.labels, b.labels)
    assert (a.fairer, b.fairer, b.k) == (True, False, 6)


def test_order_of_rows_and_columns_and_threads_change_nothing():
    table, _ = made(chains.slopes, 1_600)
    first = coterie.peers(table, "sales", n_jobs=1).table
    other = coterie.peers(table.sort("sales")[:, ::-1], "sales", n_jobs=3).table
    assert_frame_equal(other.sort("store").select(first.columns), first, rel_tol=1e-9)


@pytest.mark.parametrize(("min_size", "k"), [(5, None), (40, None), (25, 12), (2, 100)])
def test_no_group_is_under_the_least_size(min_size, k):
    result = coterie.peers(made(chains.skewed)[0], "sales", min_size=min_size, k=k)
    assert np.bincount(result.labels)[1:].min() >= min_size
    assert result.k == k or k is None


def test_a_few_stores_unlike_any_other_are_flagged():
    table, _ = made(chains.slopes)
    flagship = pl.int_range(pl.len()) < 3
    table = table.with_columns(
        setting=pl.when(flagship).then(pl.lit("airport")).otherwise("setting"),
        sales=pl.col("sales") + 6_000 * flagship,
    )
    result = coterie.peers(table, "sales")
    assert np.bincount(result.labels)[1:].min() >= 5
    assert not result.table["well_matched"][:3].any()
    assert result.table["well_matched"].mean() > 0.95


def restating_columns(rng, table):
    sales, count = table["sales"].to_numpy(), len(table)
    food, basket = (sales * rng.uniform(0.2, 0.8, count)).round(2), rng.uniform(5, 50, count)
    yield {"euros": sales * 0.9}
    yield {"z": -np.log(sales)}
    yield {"tills": sales * rng.normal(0.1, 0.004, count)}
    yield {"Sales 2023": sales + rng.normal(0, 130, count)}
    yield {"tier": np.array(list("DCBA"))[rankdata(sales, "ordinal") * 4 // (count + 1)]}
    yield {"food": food, "drink": sales - food}
    yield {"basket": basket.round(2), "visits": (sales / basket).round(1)}
    yield {"sales_per_m2": (sales / table["area"].to_numpy()).round(1)}


def test_restatements_are_pointed_out_and_left_out():
    table, _ = made(chains.slopes, 400)
    clean = coterie.peers(table, "sales")
    for extra in restating_columns(np.random.default_rng(1), table):
        result = coterie.peers(table.with_columns(**extra), "sales")
        assert result.summary["restates_measure"] == list(extra)
        assert all(f'"{name}"' in result.notes[0] for name in extra)
        assert np.array_equal(result.gap, clean.gap)
    kept = coterie.peers(table.with_columns(euros=pl.col("sales") * 0.9), "sales", keep="euros")
    assert list(kept.factors) == ["euros"]
    assert "stayed in the context" in kept.notes[0]


def test_strong_causes_are_not_taken_for_restatements():
    table, _ = made(chains.kinds)
    kind = np.array(list("abcd"))[np.digitize(table["sales"], [500, 1100, 2000])]
    assert (
        coterie.peers(table.with_columns(kind=kind), "sales").summary["columns"]["kind"]
        == "category"
    )
    table = made(chains.one_cause)[0].rename({"footfall": "sales_area"})
    result = coterie.peers(table, "sales")
    assert list(result.factors) == ["sales_area"]
    assert "stayed in the context" in result.notes[0]


def test_blanks_and_a_slip_spoil_no_other_benchmark():
    table, _ = made(chains.kinds)
    table[0, "sales"], table[1, "sales"], table[2, "area"] = None, 99_999_999, None
    result = coterie.peers(table, "sales")
    out = result.table
    assert out["group"].null_count() == out["benchmark"].null_count() == 0
    assert out.select("gap", "percentile", "rank_after").row(0) == (None,) * 3
    assert out.select("percentile", "rank_after").row(1) == (100, 1)
    assert out["benchmark"].max() < 2_500
    assert "S0001" in result.notes[0]
    assert not np.isin(result.nearest, [0, 1]).any()


def test_a_panel_is_rolled_up_first():
    table, _ = made(chains.kinds, 80)
    weeks = pl.DataFrame({"week": [1, 2, 3], "swing": [-30, 0, 30]})
    panel = table.join(weeks, how="cross").with_columns(pl.col("sales") + pl.col("swing"))
    panel = panel.drop("swing").to_pandas()
    result = coterie.peers(panel, "sales", per="store")
    assert result.table["store"].tolist() == table["store"].to_list()
    assert result.gap == pytest.approx(coterie.peers(table, "sales").gap)
    assert "--per store" in coterie.peers(panel, "sales").notes[0]


def test_pandas_keeps_its_index_and_its_own_group_column():
    frame = made(chains.kinds, 80)[0].to_pandas().set_index("store").assign(group="x")
    out = coterie.peers(frame, "sales").table
    assert out.index.equals(frame.index)
    assert (out["group_input"] == "x").all()
    assert out["nearest_peers"].str.fullmatch(r"S\d{4}(; S\d{4}){3,4}").all()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.rename({"sales": "sale"}), {}, 'Did you mean "sale"'),
        (lambda t: t.with_columns(sales=pl.lit("many")), {}, "holds no numbers"),
        (lambda t: t.with_columns(sales=7), {}, "one value throughout"),
        (lambda t: t[:4], {}, "known in 4 rows"),
        (lambda t: t.select("store", "sales"), {}, "says which rows are alike"),
        (lambda t: t.select("sales", twice=2 * pl.col("sales")), {}, "restates the measure"),
        (lambda t: t.select("sales", "setting"), {"k": 3}, "only 2 kinds"),
        (lambda t: t, {"use": "area,sales"}, "is the measure"),
        (lambda t: t, {"k": 13}, "need 65 rows"),
        (lambda t: t, {"min_size": 1}, "2 or more"),
        (lambda t: t, {"minsise": 3}, 'Did you mean "min_size"'),
    ],
)
def test_refusals_name_their_cause(change, options, message):
    with pytest.raises(ValueError, match=message):
        coterie.peers(change(made(chains.slopes, 60)[0]), "sales", **options)


@pytest.mark.parametrize("seed", range(24))
def test_small_odd_tables_end_in_a_sound_result(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.choice([5, 9, 10, 11, 24, 70]))
    level = rng.permutation(count) % 3
    table = pl.DataFrame(
        {
            "kind": np.array(["a", "b", None])[level].tolist(),
            "size": rng.normal(size=count).round(seed % 3) * 10.0 ** rng.choice([0, -150, 150]),
            "y": [level, level == 0, -(level**3) + rng.random(count), rng.pareto(0.5, count)][
                seed % 4
            ]
            * 1.0,
        }
    )
    result = coterie.peers(table, "y", keep="kind")
    assert np.bincount(result.labels)[1:].min() >= 5
    assert np.isfinite([result.gap, result.percentile]).all()
    assert "nan" not in repr(result) + json.dumps(result.summary).lower()


def test_the_command_writes_what_it_says_and_keeps_text_as_text(tmp_path):
    table = made(chains.kinds, 80)[0].with_columns("=<script>" + pl.col("store").alias("store"))
    table = table.rename({"literal": "name", "sales": "<b>$x$"}).drop("store")
    table.write_excel(tmp_path / "shops.xlsx")
    outcome = run(tmp_path / "shops.xlsx", "--measure", "<b>$x$", "--out", out := tmp_path / "out")
    assert outcome.exit_code == 0, outcome.output
    assert "Peer groups are fairer" in outcome.output
    written = pl.read_csv(out / "peers.csv")
    assert written.columns[: table.width] == table.columns
    assert written["nearest_peers"].str.starts_with("'=").all()
    assert json.loads((out / "summary.json").read_text())["fairer"] is True
    assert pl.read_csv(out / "groups.csv")["size"].sum() == 80
    page = (out / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "<b>$x$" not in page

    again = coterie.peers(out / "peers.csv", "<b>$x$")
    assert again.labels.tolist() == written["group"].to_list()
    refused = run(tmp_path / "shops.xlsx", "--measure", "name", "--out", tmp_path / "other")
    assert (refused.exit_code, refused.output.count("\n")) == (1, 1)


def test_real_tables():
    countries = coterie.peers(outside("tables/Country-data.csv"), "child_mort")
    assert {"life_expec", "total_fer"} <= countries.factors.keys()
    assert not coterie.peers(outside("tables/us-cities-top-1k.csv"), "Population").fairer


def test_a_sole_cause_is_kept_however_closely_the_measure_follows_it():
    rng = np.random.default_rng(0)
    area, effect = rng.uniform(200, 2000, 800), rng.normal(0, 8, 800)
    table = pl.DataFrame(
        {"floor_area": area, "age": rng.random(800), "sales": 0.15 * area + effect}
    )
    result = coterie.peers(table, "sales")
    assert result.fairer
    assert np.corrcoef(result.gap, effect)[0, 1] > 0.85
    assert not coterie.peers(table.rename({"floor_area": "figure"}), "sales").fairer

"""Whether `coterie.predict` scores honestly, and whether its model scores new rows alike."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import coterie
from coterie.studies.predict import trial
from tests.shared_data import outside


def customers(rows=400, seed=0, slopes=(3, -3)):
    """Two clumps, in each of which `pace` moves the outcome by its own slope."""
    rng = np.random.default_rng(seed)
    clump, (age, visits, pace) = rng.integers(2, size=rows), rng.normal(size=(3, rows))
    signal = np.take(slopes, clump) * pace + rng.logistic(size=rows)
    return pl.DataFrame(
        {
            "age": (30 + 3 * age + 25 * clump).round(1),
            "visits": (20 + 2 * visits + 15 * clump).round(1),
            "pace": pace.round(3),
            "plan": rng.choice(["basic", "plus"], rows, p=[0.9, 0.1]),
            "left": np.where(signal > 1.5, "yes", "no"),
        }
    )


@pytest.fixture(scope="module")
def result():
    return coterie.predict(customers(), "left", max_k=4)


@pytest.fixture
def quick(monkeypatch):
    """Without the boosted trees, which take most of the time and decide nothing."""
    monkeypatch.setattr(trial, "boosted_predictions", lambda *_: 0.5)


def test_a_real_gain_is_found_and_its_figures_are_those_of_the_held_out_rows(result):
    table, summary = result.table, result.summary
    truth, chances = table["left"] == "yes", table["held_out_probability"]
    assert (summary["k"], summary["helps"]) == (2, True)
    assert summary["score"] > 0.87 > 0.65 > summary["single_model_score"]
    assert summary["boosted_score"] > 0.8
    assert summary["score"] == pytest.approx(metrics.roc_auc_score(truth, chances))
    precision = metrics.average_precision_score(truth, chances)
    assert summary["average_precision"] == pytest.approx(precision)
    assert summary["accuracy"] == (table["held_out_prediction"] == table["left"]).mean()


def test_the_score_is_what_new_rows_get(result):
    scored = result.assign(customers(5000, seed=1)).summary
    assert abs(scored["score"] - result.score) < 2.5 * result.summary["score_noise"]
    assert not scored["drift"]
    assert result.assign(customers(seed=1, slopes=(-3, 3))).summary["drift"]


@pytest.mark.parametrize("slopes", [(0, 0), (2, 2)])
@pytest.mark.parametrize("seed", range(2))
def test_one_model_is_the_answer_where_segments_add_nothing(quick, slopes, seed):
    found = coterie.predict(customers(300, seed, slopes), "left")
    assert (found.k, found.score) == (1, found.single_model_score)
    assert found.summary["verdict"].startswith("Segments do not help")


def test_a_rows_own_outcome_and_its_folds_columns_never_reach_its_prediction(quick, monkeypatch):
    folds = np.arange(400) % 5
    monkeypatch.setattr(trial.choice, "deal_folds", lambda *_: folds)
    table, spoilt = customers(), pl.Series((folds == 0) & (np.arange(400) < 200))
    other = table.with_columns(
        left=pl.when(pl.Series(folds == 0)).then(pl.col("left").reverse()).otherwise("left"),
        pace=pl.when(spoilt).then(pl.col("pace") + 2).otherwise("pace"),
    )
    before, after = (
        coterie.predict(own, "left", max_k=3).table["held_out_probability"].to_numpy()
        for own in (table, other)
    )
    assert before[200::5].tolist() == after[200::5].tolist()
    assert before[201::5].tolist() != after[201::5].tolist()


def test_copies_of_a_row_make_no_gain_out_of_noise(quick):
    found = coterie.predict(pl.concat([customers(100, slopes=(0, 0))] * 6), "left")
    assert (found.k, found.score < 0.6) == (1, True)
    assert "Copies of a row, 500 rows in all" in found.notes[-1]


def test_rows_that_are_equal_by_chance_are_no_copies(quick):
    table = customers().with_columns(pl.col("age", "visits", "pace").round())
    assert table.drop("left").n_unique() < 400
    assert "Copies" not in str(coterie.predict(table, "left", k=1).notes)


def test_the_rows_of_one_customer_are_held_out_together(quick):
    table = pl.concat([customers(100, slopes=(0, 0)).with_row_index("customer_id")] * 6)
    table = table.with_columns(pl.col("pace") + np.random.default_rng(0).normal(0, 0.01, 600))
    found = coterie.predict(table, "left")
    assert (found.k, found.score < 0.6) == (1, True)
    assert 'Rows with the same "customer_id"' in found.notes[-1]


def test_a_column_that_gives_the_target_away_is_left_out_unless_kept(quick):
    table = customers().with_columns(fee=pl.when(pl.col("left") == "yes").then(pl.col("age")))
    found = coterie.predict(table, "left", k=1)
    assert (found.summary["columns"]["fee"], found.score < 0.7) == ("ignored", True)
    assert coterie.predict(table, "left", k=1, keep=["fee"]).score > 0.99


def test_a_number_and_several_classes_are_targets_too(tmp_path):
    table = customers().drop("left")
    cost = table["pace"] * np.where(table["age"] > 42, 5, -5) + np.sin(np.arange(400))
    number = coterie.predict(table.with_columns(cost=cost), "cost", max_k=2, out=tmp_path / "a")
    expected = metrics.r2_score(cost, number.table["held_out_prediction"])
    assert (number.k, number.score) == (2, pytest.approx(expected))

    bands = np.array(["low", "middle", "high"])[np.digitize(cost, [-2, 2])]
    classes = coterie.predict(table.with_columns(band=bands), "band", k=2, out=tmp_path / "b")
    again = coterie.assign(tmp_path / "b", table)
    np.testing.assert_allclose(again.probabilities, classes.probabilities)
    assert np.mean(again.predictions == bands) > 0.8


def test_rows_without_an_outcome_are_predicted_and_not_scored(quick):
    table = customers().with_columns(left=pl.when(pl.int_range(400) >= 50).then("left"))
    found = coterie.predict(table, "left", k=2)
    assert found.score == coterie.predict(table[50:], "left", k=2).score
    counts = found.table.select("probability", "held_out_probability").null_count()
    assert counts.row(0) == (0, 50)


def test_the_positive_class_can_be_named(quick, result):
    stays = coterie.predict(customers(), "left", k=2, positive="no")
    assert stays.model.classes == ("yes", "no")
    np.testing.assert_allclose(stays.probabilities, 1 - result.probabilities, atol=1e-3)


def test_the_saved_model_gives_each_row_its_answer_in_any_company(result, tmp_path):
    model, table = coterie.load(result.save(tmp_path / "model.json")), customers()
    np.testing.assert_allclose(model.assign(table).probabilities, result.probabilities)
    one = model.assign(table.select("plan", "pace", "visits", "age")[7])
    assert one.probabilities == pytest.approx(result.probabilities[7])
    odd = model.assign(table[:2].with_columns(plan=pl.lit("gold"), pace=pl.Series([None, 1e9])))
    assert ((odd.probabilities >= 0) & (odd.probabilities <= 1)).all()
    assert "gold" in str(odd.notes)
    with pytest.raises(ValueError, match="pace"):
        model.assign(table.drop("pace"))


@pytest.mark.parametrize("damage", [None, [], "x", [[1]], -1, {}])
def test_a_damaged_model_file_is_refused_or_still_scores(result, tmp_path, damage):
    path, table, refused = result.save(tmp_path / "model.json"), customers(5), 0
    document = json.loads(path.read_text())
    damaged = [{key: damage} for key in document]
    damaged += [{"segments": [document["segments"][0] | {k: damage}]} for k in ("centre", "model")]
    for change in damaged:
        path.write_text(json.dumps(document | change))
        try:
            assert coterie.load(path).assign(table).table[:, -1].is_finite().all()
        except ValueError:
            refused += 1
    assert refused >= len(damaged) - 3


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (customers().rename({"left": "lef"}), {}, 'Did you mean "lef"'),
        (customers().with_columns(left=pl.lit("no")), {}, "one value throughout"),
        (customers().with_columns(left=pl.int_range(400) < 3), {}, "under 5 rows"),
        (customers(19, slopes=(9, 9)), {}, "known in 19 rows"),
        (customers().with_columns(left=pl.format("n{}", pl.int_range(400))), {}, "30 classes"),
        (customers().select("left"), {}, "No column"),
        (customers(), {"use": ["left", "age"]}, "is the target"),
        (customers(), {"positive": "maybe"}, '"no" or "yes"'),
        (customers(), {"k": 31}, "from 1 to 30"),
    ],
)
def test_what_cannot_be_predicted_is_refused_with_its_cause(table, options, message):
    with pytest.raises(ValueError, match=message):
        coterie.predict(table, "left", **options)


def test_it_finds_the_gain_on_universal_bank_and_none_on_telco(quick):
    bank = coterie.predict(outside("tables/UniversalBank.csv.gz"), "Personal Loan")
    assert bank.k > 1
    assert (bank.single_model_score, bank.score) == pytest.approx((0.96, 0.98), abs=0.007)
    assert coterie.predict(outside("tables/Telco-Customer-Churn.csv"), "Churn").k == 1

import numpy as np
import polars as pl
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

from coterie import segment
from coterie.selection.methods import METHODS
from tests.made_tables import EXAMPLE, three_kinds
from tests.shared_data import outside

FRAME, KINDS = three_kinds()
NUMBERS = ["spend", "visits", "margin"]


@pytest.fixture(scope="module")
def result():
    return segment(FRAME, amount="spend")


def test_plain_groups_are_found_numbered_by_size_and_named(result):
    assert (result.k, result.verdict) == (3, "natural")
    np.testing.assert_array_equal(result.labels, KINDS)
    assert result.names[1].startswith("Low spend")
    assert result.names[2].startswith("Low visits")
    assert "high margin" in result.names[3].lower()


def test_the_profile_is_in_original_units(result):
    expected = (
        result.table.group_by("segment")
        .agg(
            pl.col("spend").mean(),
            pro=(pl.col("plan") == "pro").mean(),
            total=pl.col("spend").sum(),
        )
        .sort("segment")
    )
    np.testing.assert_allclose(result.profile["spend"], expected["spend"])
    np.testing.assert_allclose(result.profile["plan: pro"], expected["pro"])
    shares = [s.amount_share for s in result.findings.segments]
    np.testing.assert_allclose(shares, expected["total"] / FRAME["spend"].sum())


def test_sums_of_squares_and_distances_are_those_of_the_scaled_numbers():
    result = segment(FRAME, 3, use=NUMBERS, scale="standard")
    X = FRAME[NUMBERS].to_numpy()
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    centres = np.array([X[kind == KINDS].mean(axis=0) for kind in (1, 2, 3)])
    distances = np.linalg.norm(X - centres[KINDS - 1], axis=1)
    np.testing.assert_allclose(result.distances, distances)
    assert result.summary["totss"] == pytest.approx(450)
    assert result.summary["tot_withinss"] == pytest.approx((distances**2).sum())


def test_rules_are_as_accurate_as_they_say():
    frame = pl.DataFrame(np.random.default_rng(0).normal(50, 9, (400, 2)), ["a", "b"])
    result = segment(frame, 4)
    for rule in result.findings.rules:
        met = np.ones(400, bool)
        for column, text in rule.conditions:
            for part in text.removeprefix("is ").split(" but "):
                met &= (frame[column].to_numpy() >= float(part.split()[-1])) == ("least" in part)
        assert (rule.rows, rule.right) == (
            met.sum(),
            (result.labels[met] == rule.segment + 1).sum(),
        )
    assert 0.8 < result.findings.rule_accuracy < 1


def test_a_continental_export_gives_the_same_segments(tmp_path, result):
    def continental(number):
        return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))

    rows = [f"{plan};{m:.0%};{v};{continental(s)} €;{n}" for n, s, v, m, plan in FRAME.rows()]
    text = "\r\n".join(["Kunden 2024", "", "plan;margin;visits;spend;name", *rows, "Total;;1;2;"])
    (tmp_path / "t.csv").write_bytes(text.encode("cp1252"))
    other = segment(tmp_path / "t.csv")
    assert other.names == result.names
    np.testing.assert_allclose(other.distances, result.distances)
    np.testing.assert_array_equal(result.assign(tmp_path / "t.csv").labels, result.labels)


def test_column_order_row_order_and_threads_change_nothing():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(300, 4)), list("abcd"))
    order = rng.permutation(300)
    first, second = segment(frame, 4, n_jobs=1), segment(frame[order, ::-1], 4)
    assert first.names == second.names
    np.testing.assert_array_equal(first.labels[order], second.labels)


def test_rows_with_gaps_are_placed_by_what_they_have():
    gaps = np.random.default_rng(0).random(len(FRAME)) < 0.4
    frame = FRAME.with_columns(margin=pl.when(pl.Series(~gaps)).then("margin"))
    result = segment(frame)
    np.testing.assert_array_equal(result.labels, KINDS)
    assert f'"margin" ({gaps.sum()} rows)' in " ".join(result.notes)


def test_no_single_flag_decides_the_segments():
    rng = np.random.default_rng(0)
    flags = {f"f{i}": rng.choice(["yes", "no"], 500) for i in range(4)}
    result = segment(pl.DataFrame({"age": rng.integers(18, 80, 500), **flags}))
    assert result.verdict != "natural"
    assert max(adjusted_rand_score(flag, result.labels) for flag in flags.values()) < 0.5


def test_skewed_money_makes_no_tiny_segment():
    result = segment(pl.DataFrame(np.random.default_rng(0).lognormal(5, 2, (400, 3))))
    assert result.verdict != "natural"
    assert result.profile["share"].min() >= 0.03


def test_a_small_far_group_is_not_lost():
    X = np.random.default_rng(0).normal(50, 5, (600, 3))
    X[:6, 0] += 200
    result = segment(X)
    assert result.outliers[:6].all()
    assert result.outliers[6:].mean() < 0.02


def test_categories_alone():
    rng = np.random.default_rng(0)
    answers = np.where(rng.random((150, 6)) < 0.9, KINDS[:, None], rng.integers(1, 4, (150, 6)))
    result = segment(pl.DataFrame(np.array(list("-abc"))[answers]))
    assert adjusted_rand_score(KINDS, result.labels) > 0.95


@pytest.mark.parametrize("rows", [2, 3, 10])
def test_tiny_tables(rows):
    result = segment(FRAME[:rows])
    assert 2 <= result.k <= max(2, rows // 2)
    assert "Typical rows" in result.report()


def test_weights_set_shares_and_weightless_rows_are_still_labelled():
    weights = np.where(KINDS == 3, 10.0, 1.0)
    weights[:5] = 0
    result = segment(FRAME.with_columns(w=weights), 3, weight="w")
    np.testing.assert_array_equal(result.labels, KINDS)
    assert result.roles["w"] == "ignored"
    assert result.profile["share"][2] == pytest.approx(weights[KINDS == 3].sum() / weights.sum())


def test_centring_rows_finds_tastes_rather_than_generosity():
    rng = np.random.default_rng(0)
    taste = rng.integers(0, 2, 300)
    leaning = np.where(taste[:, None] == np.arange(8) % 2, 0.6, -0.6)
    answers = 4 + rng.normal(0, 1.3, (300, 1)) + leaning + rng.normal(0, 0.4, (300, 8))
    frame = pl.DataFrame(answers.round().clip(1, 7))
    assert "--centre-rows" in segment(frame, 2).notes[0]
    assert adjusted_rand_score(taste, segment(frame, 2, centre_rows=True).labels) > 0.85


def test_repeating_ids_are_called_transactions():
    frame = FRAME.drop("name").with_columns(customer_id=pl.int_range(150) * 7 % 60)
    assert "transactions" in segment(frame, 3).notes[0]


@pytest.mark.parametrize("method", METHODS[1:])
def test_every_tree_gives_a_model_that_says_how_well_it_agrees(method):
    result = segment(FRAME, 3, method=method, use=NUMBERS)
    np.testing.assert_array_equal(result.labels, KINDS)
    agreement = np.mean(result.assign(FRAME).labels == result.labels)
    assert result.summary["agreement_with_tree"] == agreement


def test_a_cut_by_height_is_scipys_and_rings_are_assigned():
    rng = np.random.default_rng(0)
    angles, radii = np.linspace(0, 4 * np.pi, 400), np.repeat([1, 4], 200)
    X = np.column_stack([np.cos(angles), np.sin(angles)]) * radii[:, None]
    X += rng.normal(0, 0.05, X.shape)
    result = segment(X, method="single", height=1.0, scale="raw")
    assert adjusted_rand_score(fcluster(linkage(X), 1.0, "distance"), result.labels) == 1
    np.testing.assert_array_equal(result.assign(X * 1.02).labels, result.labels)


def test_a_table_larger_than_the_sample():
    frame, kinds = three_kinds(60_000)
    frame = frame.with_columns(margin=pl.when(pl.int_range(60_000) % 9 > 0).then("margin"))
    result = segment(frame[np.argsort(kinds, kind="stable")], "2..4")
    np.testing.assert_array_equal(result.labels, np.sort(kinds))
    assert "sample of 5,000 rows" in result.report()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 151}, "there are 150 rows"),
        ({"k": 4, "use": "plan"}, "3 that differ"),
        ({"k": 1}, "from 2 up"),
        ({"k": "many"}, "from 2 up"),
        ({"k": "9..3"}, "from 2 up"),
        ({"k": 2.5}, "from 2 up"),
        ({"use": "spnd"}, 'Did you mean "spend"'),
        ({"use": "spend", "ignore": "Spend"}, "both --use and --ignore"),
        ({"ignore": [*NUMBERS, "plan"]}, "No column"),
        ({"amount": "plan"}, "holds no numbers"),
        ({"weight": "margin", "column_weights": "margin=2"}, "weights in|not based on"),
        ({"column_weights": "spend=-1"}, "from 0 up"),
        ({"height": 2}, "needs a --method"),
        ({"method": "ward", "height": 1e9}, "gives 1 segment"),
        ({"method": "wart"}, "must be one of"),
        ({"centre_rows": True}, "one scale"),
    ],
)
def test_impossible_requests_say_why(options, message):
    with pytest.raises(ValueError, match=message):
        segment(FRAME, **options)


def test_the_example_has_its_five_habits():
    result = segment(EXAMPLE)
    assert (result.k, result.verdict) == (5, "natural")


def test_four_savings_of_one_table_agree():
    files = ["marketing_campaign", "mc_allquoted_mdy", "mc_bom_semicolon_iso", "mc_semicolon_dmy"]
    paths = [outside(f"tables/{file}.csv") for file in files]
    first = segment(paths[0], 5)
    for path in paths[1:]:
        np.testing.assert_array_equal(segment(path, 5).labels, first.labels)
        np.testing.assert_array_equal(first.assign(path).labels, first.labels)


def test_penguins_fall_into_their_species():
    use = (
        "Culmen Length (mm),Culmen Depth (mm),Flipper Length (mm),Body Mass (g),"
        "Delta 15 N (o/oo),Delta 13 C (o/oo),Island,Sex"
    )
    result = segment(outside("tables/penguins_raw.csv"), 3, use=use)
    assert adjusted_rand_score(result.table["Species"], result.labels) >= 0.9


def test_rules_are_not_learnt_from_rows_that_they_leave_out():
    rng = np.random.default_rng(1)
    group = np.arange(300) % 3
    columns = np.array([[0, 9, 0], [0, 0, 9], [0, 0, 3]])[:, group] + rng.normal(size=(3, 300))
    columns[1, rng.random(300) < 0.15] = np.nan
    rules = segment(pl.DataFrame(dict(zip("abc", columns, strict=True))), 3).findings.rules
    assert rules
    assert all(rule.right >= 0.9 * rule.rows > 0 for rule in rules)

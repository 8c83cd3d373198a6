import numpy as np
import polars as pl
import pytest

from coterie.table.preparation import prepare
from coterie.table.read import read_table
from coterie.table.scaling import Scaling, learn_preparation, rating_columns
from coterie.table.schema import type_table

RNG = np.random.default_rng(0)
MONEY, AGE = RNG.lognormal(6, 1.2, 400), RNG.normal(40, 9, 400)


def features(columns, weights=None, **scaling):
    typed = type_table(read_table(pl.DataFrame(columns)))
    preparation, _ = learn_preparation(typed.clustered, Scaling(**scaling), weights)
    return prepare(preparation, typed.columns)


def test_a_skewed_number_is_logged_clipped_and_standardised():
    logs = np.log1p(MONEY / np.sort(MONEY)[199])
    logs = np.clip(logs, *np.quantile(logs, [0.005, 0.995], method="inverted_cdf"))
    expected = np.clip((logs - logs.mean()) / logs.std(), -3, 3)
    np.testing.assert_allclose(features({"x": MONEY}).matrix()[:, 0], expected, atol=1e-12)


@pytest.mark.parametrize("unit", [1e-3, 1e200, 1e-200])
def test_units_change_nothing(unit):
    scaled = features({"a": AGE * unit, "b": MONEY * unit}).matrix()
    np.testing.assert_allclose(scaled, features({"a": AGE, "b": MONEY}).matrix(), atol=1e-9)


def test_textbook_scalings():
    np.testing.assert_array_equal(features({"x": MONEY}, scale="raw").matrix()[:, 0], MONEY)
    standard = features({"x": MONEY}, scale="standard").matrix()[:, 0]
    np.testing.assert_allclose(standard, (MONEY - MONEY.mean()) / MONEY.std())


def test_copies_of_a_column_share_its_weight():
    X = features({"a": AGE, "b": 2 * AGE, "c": 5 - AGE, "d": MONEY}).matrix()
    assert X[:, :3].var(axis=0).sum() == pytest.approx(features({"a": AGE}).matrix().var())


def test_levels_are_zero_or_one_with_rare_ones_pooled_and_blank_kept():
    X = features({"x": ["a"] * 200 + ["b"] * 100 + [None] * 97 + ["c", "d", "d"]}).matrix()
    assert set(X.ravel()) == {0, 1}
    assert X.sum(axis=0).tolist() == [97, 200, 100, 3]


def test_column_weights_scale_squared_distances():
    columns = {"a": AGE, "b": np.where(AGE > 40, "x", "y")}
    weighted = features(columns, column_weights={"a": 4, "b": 9}).matrix()
    np.testing.assert_allclose(weighted, features(columns).matrix() * [2, 3, 3])


def test_whole_weights_equal_repeated_rows():
    copies = RNG.integers(0, 4, 400)
    weighted = features({"a": AGE, "b": MONEY}, copies.astype(float)).matrix()
    repeated = features({"a": AGE.repeat(copies), "b": MONEY.repeat(copies)}).matrix()
    np.testing.assert_allclose(weighted.repeat(copies, axis=0), repeated, atol=1e-9)


def test_row_centring_takes_out_each_raters_generosity():
    answers = RNG.integers(1, 6, (400, 3)).astype(float)
    answers[0, 0] = np.nan
    columns = {f"q{i}": answers[:, i] for i in range(3)} | {"z": AGE}
    ratings = rating_columns(type_table(read_table(pl.DataFrame(columns))).clustered)
    assert ratings == ["q0", "q1", "q2"]
    X = features(columns, scale="raw", centred=ratings).matrix()
    np.testing.assert_allclose(X[:, :3], answers - np.nanmean(answers, axis=1, keepdims=True))

from datetime import date
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from coterie.hierarchy import divisive, linkage
from coterie.metrics import gower
from tests.hierarchy.oracles import reference

PEOPLE = {
    "age": [20, 30, None, 60],
    "city": ["a", "b", "a", None],
    "joined": [date(2020, 1, 1), date(2020, 1, 11), date(2020, 1, 3), None],
    "member": [True, False, False, None],
}
BY_HAND = [(1 / 4 + 3) / 4, (0 + 0.2 + 1) / 3, 1, (1 + 0.8 + 0) / 3, 3 / 4, np.nan]


def as_frame(case):
    return pd.DataFrame(
        {
            name: pd.Categorical(c["values"], c["levels"], ordered=c["r_class"] == "ordered")
            if c["levels"]
            else np.array(c["values"], dtype=float)
            for name, c in case["columns"].items()
        }
    )


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_equals_rs_daisy(library):
    for case in reference("r_gower")["cases"]:
        table = as_frame(case)
        kinds = dict(zip(table, case["daisy_types"], strict=True))
        asymmetric = [name for name in table if kinds[name] == "A"]
        table = table.astype(dict.fromkeys(asymmetric, float))
        if library == "polars":
            ordinal = {name for name in table if kinds[name] == "O"}
            enums = {name: pl.Enum(case["columns"][name]["levels"]) for name in ordinal}
            table = pl.from_pandas(table).cast(dict.fromkeys(ordinal, pl.String)).cast(enums)
        weights = [2, 1, 1, 0.5, 1, 3] if "weights" in case["call"] else None
        y = gower(table, asymmetric=asymmetric, weights=weights)
        assert_allclose(y, np.array(case["condensed"], dtype=float), atol=1e-14)
        if "diana" in case:
            assert_allclose(linkage(y, "average"), case["hclust_average_scipy_linkage"])
            assert_allclose(divisive(y), case["diana"]["scipy_linkage"])


@pytest.mark.parametrize(
    "table",
    [
        PEOPLE,
        pl.DataFrame(PEOPLE),
        pl.DataFrame(PEOPLE).to_pandas(),
        pd.DataFrame(PEOPLE).convert_dtypes(),
        list(zip(*PEOPLE.values(), strict=True)),
        {**PEOPLE, "joined": np.array(PEOPLE["joined"], "datetime64[ns]")},
    ],
)
def test_every_kind_of_table_gives_the_answer_worked_by_hand(table):
    assert_allclose(gower(table), BY_HAND)


def test_equals_the_definition_on_many_rows():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=600), rng.integers(5, size=600), rng.integers(2, size=600)]
    X[rng.random(X.shape) < 0.1] = np.nan
    a, b = X[np.array(list(combinations(range(600), 2))).T]
    unlike = np.c_[abs(a - b)[:, 0] / (np.nanmax(X[:, 0]) - np.nanmin(X[:, 0])), (a != b)[:, 1:]]
    counted = ~np.isnan(a + b) * [1, 3, 1]
    counted[:, 2] *= (a + b)[:, 2] > 0
    with np.errstate(invalid="ignore"):
        expected = (np.nan_to_num(unlike) * counted).sum(axis=1) / counted.sum(axis=1)
    y = gower(X, categorical=[1], asymmetric=[2], weights={1: 3}, n_jobs=2)
    assert_allclose(y, expected, atol=1e-14)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (PEOPLE, {"categorical": ["town"]}, "no column 'town'"),
        (PEOPLE, {"asymmetric": ["age"]}, "0 and 1"),
        (PEOPLE, {"weights": [1, 2]}, "each of 4 columns"),
        (PEOPLE, {"weights": {"age": -1}}, "0 or more"),
        ({"a": [1, np.inf]}, {}, "infinity"),
        ({"a": [1, 2], "b": [1]}, {}, "same length"),
        ([1, 2, 3], {}, "rows and columns"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(ValueError, match=message):
        gower(table, **options)

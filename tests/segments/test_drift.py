import numpy as np
import polars as pl
import pytest

from coterie import segment
from examples.make_customers import make_customers

TRAINING = make_customers(4_000, seed=1).with_columns(
    pl.col("Basket", "Spend", "Discount").str.replace_all("[$,%]", "").cast(float)
)


@pytest.fixture(scope="module")
def result():
    return segment(TRAINING, 5)


def drifted(assigned):
    return [name for name, own in assigned.summary["drift_in_columns"].items() if own["drift"]]


@pytest.mark.parametrize("rows", [1, 5, 30, 200, 2_000, 20_000])
def test_a_random_sample_raises_no_alarm(result, rows):
    for seed in range(8):
        assert not result.assign(TRAINING.sample(rows, with_replacement=True, seed=seed)).drift


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("Basket", pl.col("Basket") * 1.5),
        ("Age", pl.col("Age") + 6),
        ("Age", 42 + (pl.col("Age") - 42) * 2),
        ("Orders", pl.when(pl.int_range(pl.len()) % 5 > 0).then("Orders")),
        ("Region", pl.col("Region").replace("East", "North")),
        ("Region", pl.col("Region").replace("East", "Abroad")),
    ],
)
def test_a_shift_in_one_column_raises_an_alarm_that_names_it(result, column, change):
    assigned = result.assign(TRAINING.sample(500, seed=0).with_columns(change.alias(column)))
    assert assigned.summary["drift"] is True
    assert drifted(assigned) == [column]


def test_a_change_in_the_mix_of_segments_raises_an_alarm(result):
    thinned = TRAINING.filter((result.labels != 1) | (np.arange(4_000) % 2 == 0))
    shift = result.assign(thinned).shifts.segments
    assert shift.drifted
    assert "in segment 1" in shift.text


def test_the_same_shift_needs_enough_rows_and_a_slight_one_never_does(result):
    older = TRAINING.with_columns(pl.col("Age") + 3)
    assert (result.assign(older[:15]).drift, result.assign(older).drift) == (False, True)
    assert not result.assign(pl.concat([TRAINING] * 20).with_columns(pl.col("Basket") * 1.02)).drift

from collections import Counter

import numpy as np
import polars as pl
import pytest

from coterie import segment
from coterie.table.read import read_table
from tests.made_tables import three_kinds
from tests.shared_data import outside

NAMES = ["Thrifty", "Quiet", "Premium"]
FRAME, KINDS = three_kinds(300)


@pytest.fixture(scope="module")
def result():
    return segment(FRAME, 3).rename(NAMES)


def test_the_same_rows_keep_every_label(result):
    refreshed = result.refresh(FRAME, previous=result)
    np.testing.assert_array_equal(refreshed.labels, result.labels)
    assert (refreshed.kept, refreshed.summary["drift"]) == (1, False)


@pytest.mark.parametrize("method", ["kmeans", "ward"])
def test_numbers_and_names_stay_when_sizes_and_prices_change(method):
    frame, kinds = three_kinds(600, seed=1)
    kept = np.random.default_rng(0).random(600) < np.array([0, 0.15, 0.5, 1])[kinds]
    later = frame.filter(kept).with_columns(pl.col("spend") * 1.2)
    refreshed = segment(FRAME, 3, method=method).rename(NAMES).refresh(later)
    np.testing.assert_array_equal(refreshed.labels, kinds[kept])
    assert list(refreshed.names.values()) == NAMES
    assert refreshed.drift
    assert refreshed.profile["spend"].to_numpy() == pytest.approx([1800, 4800, 7800], rel=0.05)
    assert refreshed.assign(later).table.equals(refreshed.table)


def test_a_segment_that_has_emptied_gives_its_name_to_nobody(result):
    refreshed = result.refresh(FRAME.filter(KINDS != 2))
    np.testing.assert_array_equal(refreshed.labels, KINDS[KINDS != 2])
    assert [own["size"] for own in refreshed.summary["segments"]] == [150, 0, 50]
    assert "Quiet" in refreshed.report()


def test_moves_are_counted_by_id(result):
    later = FRAME.with_columns(pl.col("name").shift(-20).fill_null("new" + pl.col("name")))
    refreshed = result.refresh(later.reverse(), previous=result.table)
    before = dict(zip(FRAME["name"], KINDS.tolist(), strict=True))
    after = dict(zip(later["name"], KINDS.tolist(), strict=True))
    wanted = {name: (before.get(name), after.get(name)) for name in before | after}
    moves = refreshed.moves["name", "previous_segment", "segment"].rows()
    assert {name: (old, new) for name, old, new in moves} == wanted
    pairs, told = Counter(wanted.values()), refreshed.summary["moves"]
    assert told["counts"] == [[pairs[old, new] for new in (1, 2, 3)] for old in (1, 2, 3)]
    assert sum(told["new"]) == sum(told["gone"]) == 20
    assert refreshed.kept == sum(pairs[i, i] for i in (1, 2, 3)) / 280
    assert "Flow chart of the moves" in refreshed.report()


@pytest.mark.parametrize(
    ("previous", "message"),
    [
        (FRAME, '"segment" column'),
        (FRAME.with_columns(segment=1, name=pl.lit("c1")), "more than once"),
        (FRAME.with_columns(segment=1, name="x" + pl.col("name")), "is in both"),
        (FRAME.with_columns(segment=1).drop("name"), 'no column "name"'),
    ],
)
def test_a_wrong_previous_table_is_refused(result, previous, message):
    with pytest.raises(ValueError, match=message):
        result.refresh(FRAME, previous=previous)


def test_nine_in_ten_cdnow_customers_keep_their_label_from_month_to_month():
    lines = read_table(outside("tables/CDNOW_master.txt")).cells
    options = {"per": "customer_id", "date": "date", "amount": "dollar_value"}
    result = segment(lines.filter(pl.col("date") < "19980401"), 5, **options)
    for end in ("19980501", "19980601"):
        refreshed = result.refresh(lines.filter(pl.col("date") < end), previous=result)
        assert np.mean(refreshed.labels == result.labels) == refreshed.kept >= 0.9
        result = refreshed

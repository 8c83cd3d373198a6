import numpy as np
import pandas as pd
import polars as pl
import pytest

from coterie import load, segment
from tests.made_tables import EXAMPLE

CELLS = pl.read_csv(EXAMPLE, infer_schema=False)


@pytest.fixture(scope="module")
def result():
    return segment(EXAMPLE, 7)  # more segments than habits, so that many rows lie near a border


@pytest.fixture(scope="module")
def saved(result, tmp_path_factory):
    return result.save(tmp_path_factory.mktemp("saved") / "model.json")


def test_a_loaded_model_gives_the_fitted_labels(result, saved):
    model = load(saved.parent)
    assigned = model.assign(EXAMPLE)
    assert model.names == result.names
    assert assigned.table.equals(result.table)
    np.testing.assert_array_equal(assigned, result.labels)


def test_any_rows_in_any_layout_get_the_same_labels(result):
    changed = CELLS.drop("Customer ID", "Churned").with_columns(extra=1)[:, ::-1]
    changed = changed.rename({"Days idle": "days_idle"})
    np.testing.assert_array_equal(result.assign(changed).labels, result.labels)
    for row in (0, CELLS["Age"].is_null().arg_max()):
        assert result.assign(CELLS[row]).labels == result.labels[row]
    np.testing.assert_array_equal(result.assign(pd.read_csv(EXAMPLE)).labels, result.labels)


def test_typed_values_match_their_text(result):
    typed = CELLS.with_columns(
        pl.col("Start date").str.to_date(),
        pl.col("Spend", "Basket").str.replace_all("[$,]", "").cast(float),
        pl.col("Discount").str.strip_suffix("%").cast(float) / 100,
    )
    np.testing.assert_array_equal(result.assign(typed).labels, result.labels)


def test_new_categories_and_unreadable_cells_are_counted(result):
    assigned = result.assign(CELLS[:3].with_columns(Channel=pl.lit("Fax"), Orders=pl.lit("lots")))
    assert set(assigned.labels) <= set(result.names)
    assert '3 cells such as "lots"' in assigned.notes[0]
    assert '3 rows held a value that the model has not seen, such as "Fax"' in assigned.notes[1]


def test_a_missing_column_is_named(result):
    with pytest.raises(ValueError, match='no column "Orders"'):
        result.assign(CELLS.drop("Orders"))


def test_the_file_holds_no_rows_and_is_not_overwritten(result, saved):
    assert "SYN-" not in saved.read_text()
    with pytest.raises(FileExistsError):
        result.save(saved)


def dated_flags():
    rng = np.random.default_rng(0)
    days = np.datetime64("2024-01-01") + rng.integers(0, 360, 60)
    return pl.DataFrame({"day": days, "vip": rng.random(60) < 0.5, "spend": rng.random(60)})


def test_a_flag_may_be_saved_in_other_words():
    frame = dated_flags()
    result = segment(frame, 3)
    for no, yes in [(0, 1), ("N", "Y")]:
        flag = pl.col("vip").replace_strict({False: no, True: yes})
        assigned = result.assign(frame.with_columns(flag))
        assert assigned.notes == ()
        assert np.array_equal(assigned.distances, result.distances)


def test_a_saved_model_does_not_guess_the_order_of_day_and_month(tmp_path):
    model = load(segment(dated_flags(), 3).save(tmp_path / "model.json"))
    row = pl.DataFrame({"day": ["11/02/2024"], "vip": [True], "spend": [None]})
    with pytest.raises(ValueError, match="date-order"):
        model.assign(row)
    told = model.assign(row, date_order="mdy")
    assert told.distances == model.assign(row.with_columns(day=pl.lit("2024-11-02"))).distances
    assert 'Blanks in "spend" (1 row)' in told.notes[0]

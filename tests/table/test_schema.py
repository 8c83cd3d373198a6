import numpy as np
import pandas as pd
import polars as pl
import pytest

from coterie.table.formats import Spelling
from coterie.table.read import Table, read_table
from coterie.table.schema import type_table
from tests.shared_data import outside


def typed(columns, separator=",", **options):
    return type_table(Table(pl.DataFrame(columns), "t", separator=separator), **options)


def days(*dates):
    return np.array(dates, "datetime64[D]").astype(float)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,50", "7", "-0,5"], [1234.5, 7, -0.5]),
        (["$1,200", "$35.50", "-$4", "($300)"], [1200, 35.5, -4, -300]),
        (["1 234,5 €", "12 €", "3,25 €"], [1234.5, 12, 3.25]),
        (["12%", "7.5 %", "0.2"], [0.12, 0.075, 0.2]),
        (["12%", "7.5", "20"], [12, 7.5, 20]),
        (["(300)", "45-", "−2", "+2"], [-300, -45, -2, 2]),
        (["1'200.5", "12,34,567", "1.5E+03"], [1200.5, 1234567, 1500]),
        (["70 kg", "81.5kg", " 64 kg "], [70, 81.5, 64]),
        (["\uff11\uff12", "3\0", "4.5"], [12, 3, 4.5]),
        (["1.5", "NA", " ", "#DIV/0!", "2", "9"], [1.5, np.nan, np.nan, np.nan, 2, 9]),
        (["Hate it!-2", "-1", "0", "+1", "2 (love it)"], [-2, -1, 0, 1, 2]),
        (["2", "1", "4+", "3"], [2, 1, 4, 3]),
        (["$-", "$12.50", "$7.25", "$3.00"], [0, 12.5, 7.25, 3]),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    np.testing.assert_allclose(typed({"x": cells}).columns["x"].values, values)


def test_a_late_decimal_is_not_rounded_and_stray_words_are_counted():
    table = typed({"x": [str(i % 50) for i in range(30_000)] + ["1.6", "about 3"]})
    assert table.columns["x"].values[-2] == 1.6
    assert '1 cell such as "about 3"' in table.notes[0]


def test_a_late_decimal_comma_is_read():
    table = typed({"x": [str(i % 50) for i in range(30_000)] + ["1,6"]}, ";")
    assert table.columns["x"].values[-1] == 1.6


def test_a_doubtful_mark_follows_other_columns_the_option_or_says_so():
    doubtful = ["1.234", "12.500", "999"]
    followed = typed({"x": doubtful, "y": ["0,5", "1,25", "3"]}, ";")
    assert (followed.columns["x"].values[0], followed.notes) == (1234, ())
    told = typed({"x": doubtful}, ";", spelling=Spelling(decimal="."))
    assert (told.columns["x"].values[0], told.notes) == (1.234, ())
    assert '"1.234" was read as 1234' in typed({"x": doubtful}, ";").notes[0]


@pytest.mark.parametrize(
    "cells",
    [
        ["5/2/10", "19-02-2010"],
        ["2/5/2010", "2/19/2010 4:05 PM"],
        ["2010-02-05T23:30:00-05:00", "2010/2/19"],
        ["20100205", "20100219"],
        ["5 Feb 2010", "Friday, February 19th, 2010"],
        ["05-Feb-10", "19FEB2010"],
        ["40214", "40228.5"],
        ["1265328000", "1266537600"],
    ],
)
def test_dates_as_people_write_them(cells):
    column = typed({"order_date": cells}).columns["order_date"]
    assert column.is_date
    np.testing.assert_array_equal(column.values, days("2010-02-05", "2010-02-19"))


def test_day_or_month_first_is_asked_only_when_nothing_settles_it():
    cells = ["03/02/2024", "05/04/2024"]
    with pytest.raises(ValueError, match=r'"03/02/2024" in "a".*--date-order'):
        typed({"a": cells})
    told = typed({"a": cells}, spelling=Spelling(date_order="mdy"))
    followed = typed({"a": cells, "b": ["1/30/2024", "1/2/2024"]})
    assert told.columns["a"].values[0] == followed.columns["a"].values[0] == days("2024-03-02")
    assert not typed({"a": cells}, wishes={"a": "ignored"}).columns


def test_spellings_of_one_value_are_one_level():
    table = typed(
        {"x": ["Gold", "Gold", " GOLD", "gold.", "NA", "", None, "Café", "Cafe\u0301"] * 2}
    )
    assert table.columns["x"].labels == ("(blank)", "Café", "Gold", "NA")
    assert table.columns["x"].codes.tolist() == [2, 2, 2, 2, 3, 0, 0, 1, 1] * 2
    assert "4 cells" in table.notes[0]


RNG = np.random.default_rng(0)
UNIQUE = RNG.permutation(90_000)[:200] + 10_000


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("sales", UNIQUE, "number"),
        ("paid", UNIQUE, "number"),
        ("CustomerID", UNIQUE, "id"),
        ("account no", UNIQUE, "id"),
        ("CustomerID", UNIQUE % 70, "id"),
        ("x", np.arange(200) + 7, "id"),
        ("x", [f"{n:08}" for n in UNIQUE], "id"),
        ("x", [f"{n % 12 + 1:02}" for n in UNIQUE], "category"),
        ("x", [f"A{n}" for n in UNIQUE], "id"),
        ("ZIP Code", UNIQUE, "ignored"),
        ("store_id", UNIQUE % 5, "category"),
        ("Region", UNIQUE % 3, "category"),
        ("children", UNIQUE % 3, "number"),
        ("children_num", UNIQUE % 3, "number"),
        ("spend_in_store", UNIQUE, "number"),
        ("visits to store", UNIQUE % 9, "number"),
        ("flag", UNIQUE % 2, "category"),
        ("flag", [1 if n % 2 else None for n in UNIQUE], "category"),
        ("Churn", UNIQUE % 2 == 0, "describe"),
        ("y", UNIQUE / 7, "number"),
        ("x", [str(n) if n % 14 else "declined" for n in UNIQUE], "ignored"),
        ("x", pl.Series(UNIQUE % 4).cast(str).cast(pl.Categorical), "category"),
        ("card_id", [f"{10**18 + int(n)}" for n in UNIQUE], "id"),
        ("x", [3] * 200, "ignored"),
        ("x", [None] * 200, "ignored"),
        ("x", [[1]] * 200, "ignored"),
        ("x", [f"the parcel came {n} days late and was wet" for n in UNIQUE], "ignored"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_guessed_roles(name, values, role):
    assert typed({name: values}).roles[name].name == role


def test_a_table_of_over_a_thousand_columns_keeps_its_shape():
    X = RNG.normal(size=(7, 1100))
    table = typed({f"x{i}": column for i, column in enumerate(X.T)})
    np.testing.assert_array_equal([column.values for column in table.clustered], X.T)


def test_any_guess_can_be_overridden():
    columns = {"id": UNIQUE, "zip": UNIQUE, "size": UNIQUE % 4, "churn": UNIQUE % 2, "x": UNIQUE}
    table = typed(
        columns,
        wishes={"id": "use", "size": "use", "churn": "use", "zip": "describe"},
        kinds={"size": "category"},
    )
    roles = [role.name for role in table.roles.values()]
    assert roles == ["number", "describe", "category", "category", "ignored"]


@pytest.mark.parametrize(
    ("file", "rows", "roles"),
    [
        ("CDNOW_master.txt", 69_659, {"customer_id": "id", "date": "date"}),
        ("Country-data.csv", 167, {"1": "id", "country": "id", "gdpp": "number"}),
        ("Mall_Customers.csv", 200, {"CustomerID": "id", "Genre": "category"}),
        ("Telco-Customer-Churn.csv", 7043, {"TotalCharges": "number", "Churn": "describe"}),
        ("UniversalBank.csv.gz", 5000, {"ID": "id", "ZIP Code": "ignored"}),
        ("Wholesale customers data.csv", 440, {"Channel": "category", "Region": "category"}),
        ("bank.csv", 4521, {"balance": "number", "y": "describe"}),
        ("marketing_campaign.csv", 2240, {"Dt_Customer": "date", "Z_Revenue": "ignored"}),
        ("mcdonalds.csv", 1453, {"yummy": "category", "Age": "number"}),
        ("online_retail_2010-12-01.csv", 3108, {"CustomerID": "id", "Quantity": "number"}),
        ("penguins_raw.csv", 344, {"Comments": "ignored", "Body Mass (g)": "number"}),
        ("us-cities-top-1k.csv", 1000, {"City": "id", "lat": "number"}),
    ],
)
def test_real_tables_open_with_no_option(file, rows, roles):
    table = read_table(outside(f"tables/{file}"))
    found = type_table(table).roles
    assert table.cells.height == rows
    assert {name: found[name].name for name in roles} == roles


def test_an_index_of_whole_numbers_is_an_id_however_it_is_saved(tmp_path):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.integers(0, 900, (90, 2)), columns=["a", "b"]).sample(
        40, random_state=0
    )
    frame.to_csv(tmp_path / "t.csv")
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (tmp_path / "t.csv", tmp_path / "t.parquet", frame.rename_axis("patient")):
        roles = {name: role.name for name, role in type_table(read_table(source)).roles.items()}
        assert (roles.pop("a"), roles.pop("b"), *roles.values()) == ("number", "number", "id")


@pytest.mark.parametrize(
    ("name", "cell", "role"),
    [
        ("v", lambda i: str(4_000_123_412_341_234 + 977 * i * i), "id"),
        ("v", lambda i: f"+4477009{i * i:05}", "id"),
        ("mobile", lambda i: str(7_700_900_000 + i * i), "id"),
        ("mobile", lambda i: str(100 + i * i), "number"),
        ("v", lambda i: str(1_700_000_000_000 + 977 * i * i), "number"),
        ("v", lambda i: f"{'$€'[i % 2]}{i}.50", "ignored"),
        ("v", lambda i: f"14:{i:02}:30", "ignored"),
        ("v", lambda i: f"1:{i:02}:30", "number"),
    ],
)
def test_long_codes_and_quantities_that_cannot_be_read(name, cell, role):
    assert typed({name: [cell(i) for i in range(30)]}).roles[name].name == role


def test_pandas_periods_and_intervals_saved_in_parquet(tmp_path):
    months = pd.PeriodIndex(["2024-01", "2024-05", "2024-03"], freq="M")
    frame = pd.DataFrame({"month": months, "band": pd.interval_range(0, 3)})
    frame.to_parquet(tmp_path / "t.parquet")
    table = type_table(read_table(tmp_path / "t.parquet"))
    assert np.diff(table.columns["month"].values).tolist() == [4, -2]
    assert table.roles["band"].name == "ignored"

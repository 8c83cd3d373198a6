"""SQL is executed, and must give the labels and values that the Python code gives."""

import datetime
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
import sqlglot

from coterie import segment, sql
from coterie.segments.model import Prototypes
from coterie.segments.sql import dates, numbers, query
from coterie.segments.sql.dialects import DIALECTS, find_dialect
from coterie.segments.sql.steps import Steps
from coterie.table.dates import DateFormat
from coterie.table.formats import Spelling
from coterie.table.numbers import NumberFormat
from tests.databases import ENGINES, run_query
from tests.made_tables import EXAMPLE, awkward_table, sales_lines, store_weeks, three_kinds

on_each_engine = pytest.mark.parametrize("engine", ENGINES)
CELLS = pl.read_csv(EXAMPLE, infer_schema=False)[:400]
TYPED = CELLS.with_columns(
    pl.col("Start date").str.to_date(),
    pl.col("Age", "Orders").cast(int),
    pl.col("Spend").str.replace_all("[$,]", "").cast(float),
    pl.col("Basket").str.replace_all("[$,]", "").cast(pl.Decimal(18, 2)),
    pl.col("Discount").str.strip_suffix("%").cast(float) / 100,
)
PURCHASES = {"per": "customer", "date": "day"}


@cache
def customers():
    return segment(CELLS, 7)  # more segments than habits, so that many rows lie near a border


def assert_same_labels(engine, result, cells, table="rows", **options):
    names, rows = run_query(engine, cells, result.sql(table, engine, **options), table)
    reading = {n: v for n, v in options.items() if n in ("decimal", "date_order")}
    assigned = result.assign(cells, **reading)
    assert names == [*cells.columns, "segment", "segment_name"]
    assert [row[-2:] for row in rows] == assigned.table["segment", "segment_name"].rows()


@on_each_engine
def test_text_and_typed_columns_get_the_labels_of_assign(engine):
    assert_same_labels(engine, customers(), CELLS)
    assert_same_labels(engine, customers(), TYPED)
    stamped = TYPED.with_columns(pl.col("Start date").cast(pl.Datetime) + pl.duration(hours=23))
    assert_same_labels(engine, customers(), stamped, typed=True)


@on_each_engine
def test_nulls_unreadable_cells_and_unseen_categories(engine):
    rng = np.random.default_rng(0)
    odd = pl.Series([None, "", " ", "n/a", "lots", "NaN", "inf", "Fax", "1e999", "2024-02-30"])
    cells = CELLS.with_columns(
        column.zip_with(
            pl.Series(rng.random(400) < 0.7), odd.sample(400, with_replacement=True, seed=i)
        )
        for i, column in enumerate(CELLS)
    )
    assert_same_labels(engine, customers(), cells.vstack(CELLS.clear(1)))


@on_each_engine
def test_odd_names_stay_names(engine):
    cells = awkward_table().rename(lambda name: name[:60]).rename({"rating": 'a"b\\ %s ?'})
    result = segment(cells, 3).rename(["O'Brien's \\ \"best\"", "'; DROP TABLE t; --", "東京\n%s"])
    assert_same_labels(engine, result, cells, table="my; 'odd' table")


@on_each_engine
def test_ties_and_spellings_of_categories(engine):
    """Every mix of levels is as common as every other, so most rows are tied between centres."""
    levels = [["École", "Шуя", "İzmir"], ["Yes", "No"], ["07", "08", "1.5"], ["a  b", "c", None]]
    grid = np.indices([3, 2, 3, 3]).reshape(4, -1)
    cells = pl.DataFrame({f"c{i}": [own[at] for at in grid[i]] for i, own in enumerate(levels)})
    result = segment(pl.concat([cells] * 2), 5, category="c0,c1,c2,c3")
    assert_same_labels(engine, result, cells)
    other = cells.with_columns(
        pl.col("c0").str.to_uppercase() + "\t",
        pl.col("c1") == "Yes",
        pl.col("c2").cast(float),
        pl.col("c3").fill_null("N/A").replace("c", "new"),
    )
    assert_same_labels(engine, result, other)


@on_each_engine
@pytest.mark.parametrize(
    "options",
    [
        {"method": "single"},
        {"method": "ward", "scale": "standard"},
        {"scale": "raw"},
        {"ratings": "Age,Orders,Days idle", "column_weights": "Channel=3,Spend=0"},
    ],
)
def test_other_kinds_of_model(engine, options):
    assert_same_labels(engine, fitted_with(**options), TYPED)


@cache
def fitted_with(**options):
    return segment(TYPED, 4, **options)


@cache
def rolled(table, **options):
    return segment(table(), 4, **options)


def assert_same_rows(engine, result, lines, **options):
    names, rows = run_query(engine, lines, result.sql("rows", engine, **options))
    found = pl.DataFrame(
        sorted(rows, key=lambda row: int(row[0])),
        names,
        orient="row",
        strict=False,
        infer_schema_length=None,
    )
    wanted = result.assign(lines, **options).table.sort(pl.first().cast(int))
    assert found["segment_name"].equals(wanted["segment_name"])
    for name in names[:-1]:
        np.testing.assert_allclose(found[name].cast(float), wanted[name].cast(float), atol=1e-7)


@on_each_engine
def test_transactions_are_rolled_up_as_assign_does(engine):
    lines = sales_lines()
    plain = rolled(sales_lines, **PURCHASES, amount="value", as_of="2023-11-30")
    assert_same_rows(engine, plain, lines)
    assert_same_rows(engine, plain, lines.with_columns(pl.col("day") + pl.duration(days=31)))
    assert_same_rows(engine, plain, lines, as_of=datetime.date(2023, 6, 30))
    options = {"quantity": "quantity", "price": "price", "invoice": "invoice", "shares": "aisle"}
    full = rolled(sales_lines, **PURCHASES, **options)
    assert_same_rows(engine, full, lines.cast(pl.String))
    table = full.table[:, :-4]
    rows = run_query(engine, table, full.sql("rows", engine, rolled_up=True))[1]
    assert [row[-2] for row in rows] == full.labels.tolist()


@on_each_engine
def test_a_panel_is_averaged_as_assign_does(engine):
    assert_same_rows(engine, rolled(store_weeks, per="store"), store_weeks(seed=1))


def parsed_by(engine, read, style, texts):
    step, dialect = Steps(), find_dialect(engine, False)
    value = step("COALESCE({}, -1e9)".format(read(step, dialect, 't."cell"', style)))
    model = customers()._model
    text = query._select_rows(model, query.Request("rows", dialect, Spelling()), step, value)
    text = sqlglot.transpile(text, write=engine)[0]
    rows = run_query(engine, pl.DataFrame({"cell": texts}), text)[1]
    return np.array([np.nan if row[-2] == -1e9 else row[-2] for row in rows], float)


WRITTEN = [
    *("12", " -3.5 ", "+2", ".5", "5.", "1e3", "1.5E-2", "1,234", "1,234.50", "1.234,50", "1,6"),
    *("1 234,5", "1'234.5", "12,34,567", "1,23", "1234,567", "0,123", "(300)", "300-", "−7", "-"),
    *("$1,200", "-$5", "$-5", "($1,200.50)", "$ -", "12 €", "12%", "-0.5%", "70 kg", "70kg", "--5"),
    *("$25K", "$3.5M", "(2bn)", "5k", "<5", ">= 10", "10+", "(5", "1.2.3", "1-2", "e5", "abc", ""),
    *("1:02:03", "45:10", "100:00:00.5", "1:75", "1:2:3:4", "5 - Always", "Never (1)", "-2 bad"),
    *("Agree", " STRONGLY agree", "1\xa0234", None),
]


@on_each_engine
@pytest.mark.parametrize(
    "style",
    [
        NumberFormat(unit="kg"),
        NumberFormat(",", "€"),
        NumberFormat(unit="%", hundredths=True),
        NumberFormat(unit="$", abbreviated=True, bounded=True),
        NumberFormat(duration=True),
        NumberFormat(labelled=True),
        NumberFormat(words=(("agree", 1), ("strongly agree", 2))),
    ],
)
def test_numbers_are_parsed_as_python_parses_them(engine, style):
    found = parsed_by(engine, numbers.number, style, WRITTEN)
    wanted = style.parse(pl.Series(WRITTEN))
    assert dict(zip(WRITTEN, map(str, found.round(9) + 0), strict=True)) == dict(
        zip(WRITTEN, map(str, wanted.round(9) + 0), strict=True)
    )


@on_each_engine
@pytest.mark.parametrize("style", [DateFormat("dmy"), DateFormat("mdy", "excel")])
def test_dates_are_parsed_as_python_parses_them(engine, style):
    patterns = ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M", "%d/%m/%y", "%m-%d-%Y %H:%M"]
    patterns += ["%d.%m.%Y", "%Y%m%d", "%d %b %Y", "%B %d, %Y", "%a, %d %b %y", "%d%b%Y", "%Y-%m"]
    patterns += ["%b %Y", "%Y年%m月%d日", "%d-%b-%y"]
    offsets = np.random.default_rng(0).integers(0, 40_000, 20).tolist()
    days = [datetime.datetime(1920, 1, 1) + datetime.timedelta(offset) for offset in offsets]
    texts = [day.strftime(pattern) for day in days for pattern in patterns]
    texts += ["2024-02-29", "2023-02-29", "1900-02-29", "2000-02-29", "31/4/2024", "2024-13-01"]
    texts += ["5/2/10", "1st March 2024", "45000", "45000.75", "7", "soon", "", "0000-00-00", None]
    found, wanted = parsed_by(engine, dates.days, style, texts), style.parse(pl.Series(texts))
    assert dict(zip(texts, map(str, found), strict=True)) == dict(
        zip(texts, map(str, wanted), strict=True)
    )


@on_each_engine
def test_the_order_of_day_and_month_is_never_guessed(engine):
    cells = CELLS.with_columns(TYPED["Start date"].dt.strftime("%m/%d/%Y"))
    with pytest.raises(Exception, match="date-order"):
        run_query(engine, cells, customers().sql("rows", engine))
    assert_same_labels(engine, customers(), cells, date_order="mdy")


@on_each_engine
def test_a_missing_column_is_an_error_and_not_a_string(engine):
    with pytest.raises(Exception, match="Orders"):
        run_query(engine, CELLS.drop("Orders"), customers().sql("rows", engine))


@on_each_engine
def test_names_may_be_folded_and_the_added_columns_named(engine):
    cells = TYPED.rename(str.lower).with_columns(segment=pl.lit(9))
    text = customers().sql("rows", engine, names="lower", column="tier")
    names, rows = run_query(engine, cells, text)
    assert names[-3:] == ["segment", "tier", "tier_name"]
    assert [row[-2] for row in rows] == customers().labels.tolist()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_one_select_that_parses(dialect):
    for result in (
        customers(),
        rolled(sales_lines, **PURCHASES, amount="value", as_of="2023-11-30"),
    ):
        text = result.sql('shop."a b"', dialect, typed=True)
        (statement,) = sqlglot.parse(text, dialect)
        assert text.startswith("SELECT")
        tables = {(t.db.lower(), t.name) for t in statement.find_all(sqlglot.exp.Table)}
        assert ("shop", "a b") in tables


def test_what_sql_cannot_express_is_refused_with_the_reason():
    model = customers().model
    many = Prototypes(model._model.centres.repeat(300, axis=0), np.arange(7).repeat(300), 1.0)
    with pytest.raises(ValueError, match="2,100 points"):
        sql(replace(model, _model=replace(model._model, prototypes=many)), "rows")
    timed = three_kinds()[0].with_columns(wait=pl.format("0:{}:30", pl.col("visits") + 10))
    with pytest.raises(ValueError, match='"wait" holds durations'):
        sql(segment(timed, 3), "rows", "bigquery")
    with pytest.raises(ValueError, match='Did you mean "postgres"'):
        sql(model, "rows", "postgress")


def test_old_labels_yield_their_names_on_duckdb():
    cells = CELLS.with_columns(segment=pl.lit(99), segment_name=pl.lit("old"))
    names, rows = run_query("duckdb", cells, customers().sql("rows", "duckdb"))
    assert names == customers().assign(cells).table.columns[:-2]
    assert [row[names.index("segment")] for row in rows] == customers().labels.tolist()

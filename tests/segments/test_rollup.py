"""Roll-ups, against a loop over the lines."""

import datetime
from collections import Counter, defaultdict

import numpy as np
import polars as pl
import pytest

from coterie import load, segment
from coterie.segments.options import Options
from coterie.segments.rolling import roll_up
from coterie.table import ledger, numbering
from coterie.table.read import read_table
from tests.made_tables import sales_lines, store_weeks
from tests.shared_data import outside

PURCHASES = {"per": "customer", "date": "day", "amount": "value"}
MEASURES = ["recency", "frequency", "monetary", "tenure", "average_order"]


def rolled(lines, **options):
    return roll_up(read_table(lines), Options(**options)).table


def by_loop(lines, as_of, invoices):
    """From each customer to the five measures."""
    owned = defaultdict(list)
    for number, line in enumerate(lines.iter_rows(named=True)):
        if line["customer"] and not (line["day"] and line["day"] > as_of):
            line["order"] = (invoices and line["invoice"]) or line["day"] or number
            owned[line["customer"]].append(line)
    measures = {}
    for customer, own in owned.items():
        bought = [line for line in own if (line["value"] or 0) >= 0]
        days = [x["day"] for x in bought if x["day"]] or [x["day"] for x in own if x["day"]]
        waits = [(as_of - day).days for day in days] or [np.nan]
        orders, money = len({x["order"] for x in bought}), sum(x["value"] or 0 for x in own)
        measures[customer] = [min(waits), orders, money, max(waits), money / max(orders, 1)]
    return measures


@pytest.fixture(params=["one batch", "many batches"])
def batches(request, monkeypatch):
    if request.param == "many batches":
        monkeypatch.setattr(ledger, "_BATCH_ROWS", 97)
        monkeypatch.setattr(ledger, "_FEW_TOTALS", 50)
        monkeypatch.setattr(numbering, "_FEW_PAIRS", 50)


@pytest.mark.usefixtures("batches")
@pytest.mark.parametrize("invoice", [None, "invoice"])
@pytest.mark.parametrize("as_of", [None, datetime.date(2023, 3, 1)])
def test_purchases_are_rolled_up_as_a_loop_does(invoice, as_of):
    lines = sales_lines(seed=3)
    table = rolled(lines, **PURCHASES, invoice=invoice, as_of=as_of)
    wanted = by_loop(lines, as_of or lines.drop_nulls("customer")["day"].max(), invoice)
    assert table.cells.columns == ["customer", *MEASURES]
    assert sorted(table.cells["customer"]) == sorted(wanted)
    found = table.cells[MEASURES].to_numpy()
    np.testing.assert_allclose(found, [wanted[key] for key in table.cells["customer"]], atol=1e-7)
    assert f'{lines["customer"].null_count()} lines with no "customer"' in " ".join(table.notes)


@pytest.mark.usefixtures("batches")
def test_shares_split_the_net_of_quantity_times_price():
    lines = sales_lines()
    options = {"quantity": "quantity", "price": "price", "shares": "aisle", "as_of": "2023-04-30"}
    cells = rolled(lines, per="customer", date="day", **options).cells
    net = defaultdict(Counter)
    for line in lines.iter_rows(named=True):
        if not line["day"] or line["day"] <= datetime.date(2023, 4, 30):
            net[line["customer"]][line["aisle"]] += line["quantity"] * line["price"]
    for row in cells.iter_rows(named=True):
        own = net[row["customer"]]
        assert row["monetary"] == pytest.approx(own.total())
        whole = (+own).total()
        assert row["share_Café"] == (pytest.approx((+own)["Café"] / whole) if whole else None)


@pytest.mark.usefixtures("batches")
def test_a_panel_is_averaged():
    panel = store_weeks()
    cells = rolled(panel, per="store").cells
    assert cells.columns == ["store", "sales", "footfall", "promo", "opened", "format"]
    for row in cells.iter_rows(named=True):
        own = panel.filter(store=row["store"])
        for name in ("sales", "footfall", "promo"):
            assert row[name] == pytest.approx(np.nanmean(own[name].to_numpy()))
        counts = Counter(own["format"])
        assert counts[row["format"]] == max(counts.values())


def test_a_big_order_that_came_back_counts_for_nothing():
    lines = pl.DataFrame(
        [
            ("17850.0", "2024-01-05", "$2.90"),
            (" 17850", "2024-03-01", "$168,469.60"),
            ("17850", "2024-03-09", "($168,469.60)"),
            ("N/A", "2024-09-09", "$5.00"),
            ("A7", "2024-03-11", "$10.00"),
            ("A7", "2024-03-11", "$20.00"),
        ],
        ["customer", "day", "value"],
        orient="row",
    )
    assert rolled(lines, **PURCHASES).cells.rows() == [
        ("17850.0", 10, 2, 2.9, 66, 1.45),
        ("A7", 0, 1, 30.0, 0, 30.0),
    ]


def test_the_model_rolls_up_any_customers_lines_as_the_fit_did(tmp_path):
    lines = sales_lines()
    result = segment(lines, 4, **PURCHASES, invoice="invoice", shares="aisle")
    model = load(result.save(tmp_path / "model.json"))
    assert model.assign(lines).table.equals(result.table)
    assert model.assign(result.table[:, :-4]).table.equals(result.table)
    for customer in ("17000", "17004"):  # whose last lines are long before the as-of date
        own = model.assign(lines.filter(customer=customer).reverse()[:, ::-1])
        assert own.table.equals(result.table.filter(customer=customer))
    later = lines.with_columns(pl.col("day") + pl.duration(days=31))
    assert model.assign(later).table.equals(result.table)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"amount": "vlaue"}, 'Did you mean "value"'),
        ({}, {"per": "value"}, "whose line it is"),
        ({}, {"as_of": "2001-01-01"}, "after the as-of date"),
        ({}, {"as_of": "01/02/2023"}, "such as 2024-12-31"),
        ({}, {"price": "price"}, "both --quantity and --price"),
        ({"customer": pl.lit("")}, {}, "blank on every line"),
        ({"day": pl.col("day").shift(fill_value=datetime.date(2203, 1, 1))}, {}, "2203-01-01"),
    ],
)
def test_what_cannot_be_rolled_up_is_refused(change, options, message):
    lines = sales_lines().drop_nulls().with_columns(**change)
    with pytest.raises(ValueError, match=message):
        rolled(lines, **PURCHASES | options)


def test_public_transactions():
    options = {"per": "customer_id", "date": "date", "amount": "dollar_value"}
    cells = rolled(outside("tables/CDNOW_master.txt"), **options).cells
    assert cells.height == 23_570
    assert cells["monetary"].sum() == pytest.approx(2_500_315.63)
    assert cells.row(1) == ("00002", 534, 1, 89.0, 534, 89.0)
    options = {"quantity": "Quantity", "price": "UnitPrice", "invoice": "InvoiceNo"}
    table = rolled(outside("tables/online_retail_2010-12-01.csv"), per="CustomerID", **options)
    assert (table.rows, table.cells.row(0)[:4]) == (98, ("17850.0", 0, 10, 1499.34))
    assert 'Left out 1,140 lines with no "CustomerID".' in table.notes


def test_streamed_lines_give_the_same_table_and_tell_what_was_skipped(tmp_path, request):
    lines = sales_lines(900).sort("day")
    text = lines.write_csv(date_format="%d/%m/%Y").splitlines(keepends=True)
    (path := tmp_path / "lines.csv").write_text("".join([*text[:2000], text[0], *text[2000:]]))
    whole = segment(path, 3, **PURCHASES, invoice="invoice")
    request.getfixturevalue("small_budget")
    streamed = segment(path, 3, **PURCHASES, invoice="invoice")
    for result in (streamed, whole.assign(path), whole.refresh(path)):
        assert result.table.equals(whole.table)
        assert "Further down, skipped 1 row" in " ".join(result.notes)


def test_the_date_column_may_have_the_name_of_an_output():
    lines, options = sales_lines(), {"per": "customer", "amount": "value"}
    renamed = segment(lines.rename({"day": "recency"}), 3, date="recency", **options)
    assert np.array_equal(renamed.labels, segment(lines, 3, date="day", **options).labels)

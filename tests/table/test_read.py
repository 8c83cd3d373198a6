import datetime
import gzip
import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from coterie.table import limits
from coterie.table.opening import open_table
from coterie.table.read import read_table
from coterie.table.write import write_table

HEADER = ["name", "city", "orders", "spend"]


def rows_of(count):
    return [
        (f"c{i}", ["Peña", "Lyon"][i % 2], str(3 * i % 11), f"{i % 17}.5") for i in range(count)
    ]


def text_of(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in [HEADER, *rows])


def read(tmp_path, content, **options):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, **options)


def after_row(text, position, line):
    lines = text.splitlines(keepends=True)
    return "".join([*lines[:position], line, *lines[position:]])


def aligned(text):
    lines = (line.split(",") for line in text.splitlines())
    return "".join("".join(cell.rjust(9) for cell in line) + "\n" for line in lines)


# Each way of saving, and what the notes must mention.
SAVINGS = {
    "plain": (lambda t: t, None),
    "semicolons": (lambda t: t.replace(",", ";"), None),
    "tabs": (lambda t: t.replace(",", "\t"), None),
    "pipes": (lambda t: t.replace(",", "|"), None),
    "aligned": (aligned, None),
    "crlf": (lambda t: t.replace("\n", "\r\n"), None),
    "cr": (lambda t: t.replace("\n", "\r"), None),
    "quoted": (lambda t: '"' + t.replace(",", '","').replace("\n", '"\n"')[:-1], None),
    "trailing separator": (lambda t: t.replace("\n", ",\n"), None),
    "no last newline": (lambda t: t[:-1], None),
    "blank end": (lambda t: t + "\n,,,\n\n", None),
    "gzip": (lambda t: gzip.compress(t.encode()), None),
    "bom": (lambda t: t.encode("utf-8-sig"), None),
    "utf-16": (lambda t: t.encode("utf-16"), "utf-16"),
    "cp1252": (lambda t: t.encode("cp1252"), "cp1252"),
    "sep line": (lambda t: "sep=;\n" + t.replace(",", ";"), "above the header"),
    "title": (lambda t: "Customers, by city\n\n" + t, "Customers"),
    "padded title": (lambda t: "Customers,,,\nExported:,2024-01-01,,\n,,,\n" + t, "2 lines"),
    "aligned title": (lambda t: "Our best customers\n\n" + aligned(t), "Our best"),
    "units": (lambda t: after_row(t, 1, ",,(count),EUR\n"), "rows 1 and 2 together"),
    "blank row": (lambda t: after_row(t, -3, "\n"), "1 blank row"),
    "repeated header": (lambda t: after_row(t, -3, ",".join(HEADER) + "\n"), "repeated header"),
    "total": (lambda t: t + "Total,,12,345.5\n", "1 totals row"),
    "subtotal": (lambda t: after_row(t, 9, ",Lyon Total,12,345.5\n"), "row 10"),
    "sections": (
        lambda t: after_row(after_row(t, -5, "\nSouth region,,,\n"), 1, "North region,,,\n"),
        "2 section headings (rows 2 and",
    ),
    "table below": (lambda t: t + "\nBy city\ncity,shops,staff\nLyon,2,9\nPeña,1,4\n", "shorter"),
    "table above": (lambda t: "city,shops,staff,m2\nLyon,2,9,80\nPeña,1,4,35\n\n" + t, "shorter"),
    "footnote": (lambda t: t + "\nSource: the sales system\n", "1 footnote"),
}


@pytest.mark.parametrize("count", [20, 450])  # the longer one reaches the fast parser
@pytest.mark.parametrize("saving", SAVINGS)
def test_every_way_of_saving_gives_the_same_cells(tmp_path, saving, count):
    save, mention = SAVINGS[saving]
    table = read(tmp_path, save(text_of(rows_of(count))))
    assert table.cells.columns == HEADER
    assert table.cells.rows() == rows_of(count)
    assert mention in " ".join(table.notes) if mention else table.notes == ()


@pytest.mark.parametrize("position", [5, 400])
@pytest.mark.parametrize(
    ("line", "cells", "mention"),
    [
        ("x,Lyon,1\n", ("x", "Lyon", "1", None), "fewer cells"),
        ("x,Lyon,1,2,3\n", ("x", "Lyon", "1", "2", "3"), "more cells"),
        ("c9999,,,\n", ("c9999", None, None, None), None),
        ("x,Lyon,1,\n", ("x", "Lyon", "1", None), None),
        ('x,"a,\nb",1,2\n', ("x", "a,\nb", "1", "2"), None),
        ('x,5" disk,1,2\n', ("x", '5" disk', "1", "2"), None),
        ('x,"",1,2\n', ("x", None, "1", "2"), None),
        ("Total,Paris,1,2\n", ("Total", "Paris", "1", "2"), None),
    ],
)
def test_odd_rows_are_kept_whole(tmp_path, line, cells, mention, position):
    table = read(tmp_path, after_row(text_of(rows_of(450)), position + 1, line))
    assert table.cells.height == 451
    assert table.cells.row(position) == cells
    if mention:
        assert mention in table.notes[0]
        assert f"row {position + 2}" in table.notes[0]
    else:
        assert table.notes == ()


@pytest.mark.parametrize("label", ["Average", "Total", "Colgate Total"])
def test_ordinary_values_are_not_taken_for_totals(tmp_path, label):
    lines = [f"{label if i % 8 == 3 else 'Good'},{i % 7},{i % 5}\n" for i in range(28)]
    assert read(tmp_path, "grade,a,b\n" + "".join(lines)).cells.height == 28


def test_subtotals_under_their_groups_are_skipped(tmp_path):
    groups = "".join(f"{g},1\n{g},2\n{g},4\n{g},3\n{g} Total,10\n" for g in ("North", "South"))
    assert read(tmp_path, f"region,n\n{groups}Grand Total,20\n").cells.height == 8


def test_a_first_row_of_refusals_is_data(tmp_path):
    lines = ["x,refused,refused\n", *(f"y{i},{i},3\n" for i in range(20)), "z,refused,2\n"]
    assert read(tmp_path, "id,a,b\n" + "".join(lines)).cells.height == 22


def test_an_unlabelled_row_of_sums_is_skipped(tmp_path):
    rows = rows_of(20)
    sums = [str(sum(float(row[i]) for row in rows)) for i in (2, 3)]
    assert read(tmp_path, text_of([*rows, ("", "", *sums)])).cells.height == 20
    assert read(tmp_path, text_of([*rows, ("", "", "4", "2.5")])).cells.height == 21


@pytest.mark.parametrize(
    ("text", "names", "first"),
    [
        ("1.5,2\n3.5,4\n5.5,1\n", ["column_1", "column_2"], ("1.5", "2")),
        ("a,x\nb,x\na,y\n", ["column_1", "column_2"], ("a", "x")),
        ("0,1\n3.5,4\n5.5,1\n", ["0", "1"], ("3.5", "4")),
        ("land,2019,2020\na,1,2\nb,3,4\n", ["land", "2019", "2020"], ("a", "1", "2")),
        (",a,a\nx,1,2\ny,3,4\n", ["column_1", "a", "a_2"], ("x", "1", "2")),
        ('"a","b"\n"x",1,2\n"y",3,4\n', ["column_1", "a", "b"], ("x", "1", "2")),
        ("city\nNew York\nRome\nSan Jose\n", ["city"], ("New York",)),
        ("Annual spend\n1,5\n2,25\n3,5\n4,75\n", ["Annual spend"], ("1,5",)),
        ("a;b\n1,5;2,5\n3,5;4,5\n", ["a", "b"], ("1,5", "2,5")),
        ("a,b\nx;y;z,1\nx;y;w,2\n", ["a", "b"], ("x;y;z", "1")),
        ('a, b\n1, "x, y"\n2, "z"\n', ["a", "b"], ("1", "x, y")),
        ("| a | b |\n|---|---|\n|x|2|\n|y|3|\n", ["a", "b"], ("x", "2")),
        ("Report,Sales\nBy,Ann\n\na,b\n" + "1,2\n3,5\n" * 4, ["a", "b"], ("1", "2")),
        ("a,b,c\nx,1,2\n\ny,tbc,tbc\n" + "z,3,5\n" * 8, ["a", "b", "c"], ("x", "1", "2")),
        ("a b\n1 2\n30 400\n5 6\n", ["a", "b"], ("1", "2")),
        ('"a" "b"\n"New York" 2\n"Rome" 400\n"Bonn" 6\n', ["a", "b"], ("New York", "2")),
        (
            "City name   Spend  Age\nNew York    1,200   31\nRome                45\nBonn  "
            "         17   52\n",
            ["City name", "Spend", "Age"],
            ("New York", "1,200", "31"),
        ),
        (
            "h,Q1,Q1\nid,spend,visits\na,1,2\nb,3,4\n",
            ["h id", "Q1 spend", "Q1 visits"],
            ("a", "1", "2"),
        ),
    ],
)
def test_headers_and_separators(tmp_path, text, names, first):
    cells = read(tmp_path, text).cells
    assert (cells.columns, cells.row(0)) == (names, first)


@pytest.mark.parametrize("word", ["动痕哀勾", "7 ℃, 92 µm", "対呈表グザジガ"])
def test_utf8_is_never_mistaken(tmp_path, word):
    table = read(tmp_path, text_of([(f'"{word}"', *row[1:]) for row in rows_of(40)]))
    assert set(table.cells["name"]) == {word}


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *(
            ("cp1252", w)
            for w in ["Peña", "£1200", "Größe", "Øst", "“VIP”", "°C", "it\u2019s", "12\xa0€"]
        ),
        *(("cp932", w) for w in ["東京", "テスト", "男 女"]),
        *(("gb18030", w) for w in ["北京", "销售额", "男 女"]),
        ("cp1251", "Москва"),
    ],
)
@pytest.mark.parametrize("count", [2, 300])
def test_a_few_words_among_many_figures_tell_the_encoding(tmp_path, encoding, word, count):
    text = text_of([(f"c{i}", word, str(i), "2.5") for i in range(count)])
    assert set(read(tmp_path, text.encode(encoding)).cells["city"]) == {word}


def test_a_named_encoding_is_used(tmp_path):
    data = "city,n\nŁódź,1\nBrno,2\n".encode("cp1250")
    assert read(tmp_path, data, encoding="cp1250").cells["city"][0] == "Łódź"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"a,b\n", "no rows"),
        (b",,\n,,\n", "no rows"),
        (b'a,b\n1,"x\n2,y\n3,z\n', "Line 2 .* never closed"),
        (gzip.compress(b"a,b\n1,2\n" * 99)[:-12], "gzip"),
        (b"PK\x03\x04 torn", "workbook"),
        (b"PAR1\0\0 torn", "Parquet"),
        (bytes(range(256)) * 9, "does not look like"),
        (b'[{"a": 1, "b": 2}]', "does not look like"),
        (b"a,b\n1," + b"x" * 1_000_001, "1,000,000 characters"),
        (b",".join([b"a"] * 2001), "2,001 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files_say_why(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


def test_the_size_limit_applies_after_decompression(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES", 10_000)
    with pytest.raises(ValueError, match="once unpacked"):
        read(tmp_path, gzip.compress(b"1,2\n" * 5_000))


@pytest.mark.parametrize(
    ("start", "filler", "message"),
    [
        ("", "x", "a cell of over"),
        ("", "1,", "columns and the limit"),
        (text_of(rows_of(300)), "x", "a cell of over"),
        (text_of(rows_of(300)), ",", "columns and the limit"),
    ],
    ids=["first cell", "first line", "later cell", "later line"],
)
def test_gigabytes_on_one_line_are_refused_without_being_unpacked(tmp_path, start, filler, message):
    packed = gzip.compress(start.encode()) + gzip.compress(filler.encode() * 2_000_000) * 2_500
    (tmp_path / "t.gz").write_bytes(packed)
    with pytest.raises(ValueError, match=message):
        open_table(tmp_path / "t.gz")


@pytest.mark.parametrize("position", [5, 29_000])
def test_one_very_wide_line_is_refused_before_all_rows_are_padded(tmp_path, position):
    with pytest.raises(ValueError, match="has 1,901 cells, where most have about 4"):
        read(tmp_path, after_row(text_of(rows_of(30_000)), position, "1," * 1900 + "\n"))


def test_a_table_may_start_far_down_and_odd_spaces_are_no_table(tmp_path):
    assert read(tmp_path, "\n" * 300 + text_of(rows_of(9), ";")).cells.rows() == rows_of(9)
    with pytest.raises(ValueError, match="no rows"):
        read(tmp_path, "\xa0\n")


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text_of(rows_of(5)).encode())))
    assert read_table("-").cells.rows() == rows_of(5)


def test_a_workbook_keeps_its_types_and_skips_its_notes(tmp_path):
    path, day = tmp_path / "book.xlsx", datetime.datetime(2024, 2, 1)
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet("Notes").write_column(0, 0, ["Read me", "first"])
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "Customers")
        sheet.write_row(3, 1, ["code", "rate", "day", "age"])
        for row in range(6):
            sheet.write_row(4 + row, 1, [f"00{row}", 1e-8 / 3, day, 30 if row else "NA"])
        sheet.write_row(10, 1, ["Total", 1, None, 150])
    table = read_table(path)
    assert table.cells.height == 6
    assert table.cells.row(0) == ("000", pytest.approx(1e-8 / 3, rel=1e-14), day, "NA")
    assert 'skipped "Notes"' in table.notes[0]
    assert read_table(path, sheet="notes").cells.rows() == [("first",)]
    with pytest.raises(ValueError, match='Did you mean "Data"'):
        read_table(path, sheet="Dta")


def test_a_chart_sheet_is_passed_over_and_mixed_dates_are_written_back_as_they_were(
    tmp_path, capfd
):
    day = datetime.datetime(2024, 2, 19)
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        page, sheet = book.add_chartsheet("Chart"), book.add_worksheet("Data")
        sheet.write_column(0, 0, ["day", day, "20/02/2024", day])
        sheet.write_column(0, 1, ["spend", 1.5, 2, 3])
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Data!$B$2:$B$4"})
        page.set_chart(chart)
    table = read_table(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="only a chart"):
        read_table(tmp_path / "t.xlsx", sheet="Chart")
    assert capfd.readouterr() == ("", "")
    write_table(table.cells, table, tmp_path / "back.xlsx")
    dates = pl.read_excel(tmp_path / "back.xlsx", read_options={"dtypes": {"day": "datetime"}})
    assert dates["day"].to_list() == [day.date(), None, day.date()]
    assert read_table(tmp_path / "back.xlsx").cells.equals(table.cells)


def test_named_sections_are_told_by_their_place(tmp_path):
    rows = [(name, *row[1:]) for name, row in zip("abcdefghijkl", rows_of(12), strict=True)]
    text = after_row(after_row(text_of(rows), 7, "South\n"), 1, "North\n")
    assert read(tmp_path, text).cells.rows() == rows
    assert read(tmp_path, after_row(text_of(rows), 7, "Zoe,,,\n")).rows == 13


def test_an_old_workbook():
    table = read_table(Path(__file__).with_name("old_workbook.xls"))
    assert table.cells.rows(named=True)[1] == {"name": "Peña", "spend": 2.5}


def test_pandas_frames_of_every_kind_of_column():
    frame = pd.DataFrame(
        {
            0: pd.array([1, None], "Int64"),
            "mixed": [1, "a"],
            "level": pd.cut([1, 5], 2),
            "month": pd.period_range("2024-01", periods=2, freq="M"),
        },
        index=pd.Index(["x", "y"], name="who"),
    )
    cells = read_table(frame).cells
    assert cells.columns == ["who", "0", "mixed", "level", "month"]
    assert cells.row(1) == ("y", None, "a", "(3.0, 5.0]", "2024-02")


def test_arrays_lazy_frames_and_parquet(tmp_path):
    frame = pl.DataFrame({"column_1": [1.0, 2.0], "column_2": [3.0, 5.0]})
    frame.write_parquet(tmp_path / "t.parquet")
    for source in (np.array([[1.0, 3.0], [2.0, 5.0]]), frame.lazy(), tmp_path / "t.parquet"):
        assert read_table(source).cells.equals(frame)


def test_an_arrow_table_is_read_and_a_dask_frame_is_not_gathered_unasked():
    cells = pl.DataFrame(rows_of(5), HEADER, orient="row")
    assert read_table(cells.to_arrow()).cells.equals(cells)
    frame = pytest.importorskip("dask.dataframe").from_pandas(cells.to_pandas())
    with pytest.raises(ValueError, match=r"\.compute\(\)"):
        read_table(frame)


def workbook(tmp_path, rows, finish=lambda sheet: None):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"default_date_format": "mmm-yy"}) as book:
        sheet = book.add_worksheet("Data")
        for position, row in enumerate(rows):
            sheet.write_row(position, 1, row)
        finish(sheet)
    return tmp_path / "t.xlsx"


FIGURES = [[f"s{i}", 3 * i % 11, i % 17 + 0.5, 7 * i % 13, i % 5 + 0.25] for i in range(30)]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (["shop,2023,,2024,", ",a,b,a,b"], "shop,2023 a,2023 b,2024 a,2024 b"),
        ([",Old,,New,", "shop,a,b,a,b"], "shop,Old a,Old b,New a,New b"),
        (["shop,a,,b,", ",2023,2024,2023,2024"], "shop,a 2023,a 2024,b 2023,b 2024"),
        (["shop,x,y,Sales,", ",,,a,b"], "shop,x,y,Sales a,Sales b"),
        ([",a,a,b,b", ",min,max,min,max", "shop,,,,"], "shop,a min,a max,b min,b max"),
        (["id,a,b,c,d", "Who,Why,How,When,Where", "{i},{a},{b},{c},{d}"], "id,a,b,c,d"),
        (["shop,18-24,25-34,35-44,45+"], None),
        (["meter,00:00,01:00,02:00,03:00"], None),
        (["sample,400,410,420,430"], None),
        (["land,2024,2023,2020,2010"], None),
        (["shop,31/01/24,29/02/24,31/03/24,30/04/24"], None),
    ],
)
def test_headers_of_several_rows_or_of_figures(tmp_path, header, names):
    lines = [*header, *(",".join(map(str, row)) for row in FIGURES)]
    cells = read(tmp_path, "\n".join(lines)).cells
    assert (",".join(cells.columns), cells.height) == (names or header[0], len(FIGURES))


def test_months_as_headings_in_a_workbook(tmp_path):
    months = [datetime.date(2024, month, 1) for month in range(1, 5)]
    cells = read_table(workbook(tmp_path, [["shop", *months], *FIGURES])).cells
    assert (cells.columns[:2], cells.height) == (["shop", "2024-01-01"], len(FIGURES))


@pytest.mark.parametrize(
    ("ending", "kept"),
    [
        ("\nConfidential\n", 0),
        ("\n\nOur report\nAcme\n", 0),
        ("\x1a", 0),
        ("Total,,1,2\nAverage,,1,2\nMin,,1,2\nMax,,1,2\n", 0),
        ("Total (20 people),,{},{}\n", 0),
        ("Everyone,,{},{}\n", 0),
        ("Total Lyon,,1,2\n", 0),
        ("Max,Lyon,1,2\n", 1),
        ("Total Fitness,,1,2\n", 1),
        ("Ann,,,\n", 1),
    ],
)
def test_what_follows_the_last_row(tmp_path, ending, kept):
    rows = rows_of(20)
    sums = [sum(float(row[i]) for row in rows) for i in (2, 3)]
    assert read(tmp_path, text_of(rows) + ending.format(*sums)).cells.height == 20 + kept


def test_a_merged_cell_counts_for_each_of_its_rows(tmp_path):
    def merge(sheet):
        sheet.merge_range(1, 1, 20, 1, "North")
        sheet.merge_range(21, 1, 29, 1, "South")

    rows = [["area", *"abcd"], *([None, *row[1:]] for row in FIGURES)]
    table = read_table(workbook(tmp_path, rows, merge))
    assert table.cells["area"].to_list() == ["North"] * 20 + ["South"] * 9 + [None]
    assert "merged" in table.notes[0]


def test_a_stray_cell_is_skipped_or_else_refused_by_its_address(tmp_path):
    rows = [["shop", *"abcd"], *FIGURES]
    near = workbook(tmp_path, rows, lambda sheet: sheet.write("AE500", "x"))
    assert read_table(near).cells.shape == (30, 5)
    far = workbook(tmp_path, rows, lambda sheet: sheet.write("CV300000", "x"))
    with pytest.raises(ValueError, match="reaches out to CV300000,"):
        read_table(far)


def test_a_far_cell_that_is_only_formatted_does_no_harm(tmp_path):
    def colour(sheet):
        sheet.write_blank("XFD1048576", None, sheet.default_date_format)

    assert read_table(workbook(tmp_path, [["shop", *"abcd"], *FIGURES], colour)).cells.height == 30


def test_a_heading_that_reads_as_a_pattern_is_named(tmp_path):
    (path := tmp_path / "table.csv").write_text("^a$,b\n1,2\n3,4\n")
    with pytest.raises(ValueError, match="Rename"):
        read_table(path)

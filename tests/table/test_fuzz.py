"""Whatever the cells or bytes, reading ends in a result or in a sentence that says why not."""

import datetime
import random
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from coterie.table.dates import DateFormat
from coterie.table.formats import Spelling, adapt_formats, detect_format
from coterie.table.numbers import NumberFormat
from coterie.table.read import read_text
from coterie.table.schema import type_table

SEEDS = range(120)
PIECES = [
    *"0123456789" * 3,
    *".,.,-+()%$€'e:/ kM<>\t\0٣²−年\xa0",
    *("000", "999999999999", "1e308", "2024", "31", "Feb", "T10:00", "kg", "inf", "n/a", "agree"),
]
CELLS = ["", "", "", "name", "Total", "sum:", "North", "2024", "1", "2", "3.5", "1,5", "-", "x y"]
CELLS += ['"', '""', '"a,b"', '"a\nb"', "#", "Min", "sep=;", "é", "\0", "01/02/03", "{a}", "18-24"]


def gibberish(rng):
    return "".join(rng.choices(PIECES, k=rng.randint(0, 7)))


def mangled(rng, text):
    at = rng.randint(0, len(text))
    return text[:at] + rng.choice(["", *PIECES]) + text[at + rng.randint(0, 1) :]


def or_refusal(job, *arguments):
    try:
        return job(*arguments)
    except ValueError as error:
        refusal = error
    assert type(refusal) is ValueError
    assert str(refusal).endswith(".")
    assert "\n" not in str(refusal)
    return None


def test_any_cell_is_a_finite_value_or_blank_whatever_its_neighbours():
    plain = NumberFormat()
    styles = [plain, NumberFormat(",", "€"), DateFormat("dmy"), DateFormat("mdy", "excel")]
    styles += [replace(plain, **{flag: True}) for flag in ("labelled", "duration", "bounded")]
    styles += [NumberFormat(unit="%", hundredths=True), NumberFormat(unit="$", abbreviated=True)]
    for seed in SEEDS[:2]:
        rng = random.Random(seed)
        models = ["2024-02-29", "2024-02-29 10:00", "5/2/10", "1 Feb 24", "$1,200.50", "1:02:03"]
        cells = pl.Series(
            [mangled(rng, rng.choice([gibberish(rng), *models])) for _ in range(3000)]
        )
        for style in styles:
            values = style.parse(cells)
            assert not np.isinf(values).any()
            for row in rng.sample(range(len(cells)), 5):
                np.testing.assert_equal(style.parse(cells[row : row + 1])[0], values[row])


def test_any_column_gets_a_format_or_none():
    for seed in SEEDS:
        rng = random.Random(seed)
        model = rng.choice([gibberish(rng), "2024-02-29", "5/2/10", "1.234", "12%", "1:02", "5k"])
        texts = [
            mangled(rng, model) if rng.random() < 0.5 else model for _ in range(rng.randint(1, 9))
        ]
        cells = pl.Series(rng.choice(["x", "date", "duration"]), texts)
        if style := detect_format(cells, rng.choice([None, "number", "date"])):
            assert np.isfinite(style.parse(cells)).any(), texts
            or_refusal(adapt_formats, cells.to_frame(), {cells.name: style}, Spelling())


@pytest.mark.parametrize("decimal", ".,")
def test_written_numbers_and_dates_are_read_back(decimal):
    rng = random.Random(0)
    values = [round(rng.choice([-1, 1]) * 10 ** rng.uniform(-2, 11), 2) for _ in range(2000)]
    texts = []
    for value in values:
        marks = {ord(","): rng.choice(["", " ", "'", ",."[decimal == ","]]), ord("."): decimal}
        shape = rng.choice(["-{}", "({})", "{}-", "−€{}"] if value < 0 else ["{}", "+{}", "{} €"])
        texts.append(shape.format(f"{abs(value):,.2f}".translate(marks)))
    assert detect_format(pl.Series(texts)).parse(pl.Series(texts)).tolist() == values

    days = [rng.randrange(-12_000, 24_000) for _ in range(2000)]
    own = "%d{0}%m{0}" if decimal == "," else "%m{0}%d{0}"
    shapes = [
        own.format("/") + "%y",
        own.format("-") + "%Y %H:%M",
        "%Y%m%d",
        "%d %b %Y",
        "%Y-%m-%d",
    ]
    dates = [datetime.date(1970, 1, 1) + datetime.timedelta(day) for day in days]
    cells = pl.Series([date.strftime(rng.choice(shapes)) for date in dates])
    assert detect_format(cells).parse(cells).tolist() == days


def messy_file(rng):
    width, separator = rng.randint(1, 5), rng.choice(",,;\t| ")
    rows = [[f"h{i}" for i in range(width)]]
    rows += [
        [str(rng.randint(0, 99)) for _ in range(width)]
        for _ in range(rng.choice([0, 1, 4, 30, 210]))
    ]
    for _ in range(rng.randint(0, 6)):
        odd = rng.choices(CELLS, k=rng.choice([0, 1, width, width, width + 1]))
        rows.insert(rng.choice([0, 1, len(rows), rng.randint(0, len(rows))]), odd)
    ending = rng.choice(["\n", "\n", "\r\n", "\r"])
    text = ending.join(map(separator.join, rows)) + ending * rng.randint(0, 2)
    return text.encode(rng.choice(["utf-8"] * 9 + ["cp1252"]))


def test_any_file_gives_a_table_or_a_clear_error():
    for seed in SEEDS:
        data = messy_file(random.Random(seed))
        table = or_refusal(read_text, data, "f.csv", None, None)
        if table is None or table.cells.is_empty():
            continue
        lines = sum(bool(re.search(rb"[0-9a-z]", line)) for line in data.splitlines())
        assert table.notes or b'"' in data or table.rows >= lines - 1, (seed, data)
        if seed % 5 == 0:
            or_refusal(type_table, table)

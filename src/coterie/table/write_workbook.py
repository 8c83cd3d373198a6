"""A table as an Excel workbook, each cell in the type that it was read from."""

from collections.abc import Callable
from datetime import time
from pathlib import Path
from typing import Any

import polars as pl
import xlsxwriter

_MOST_HELD_CELLS = 2_000_000  # past this, rows go straight to disk, which is slower


def write_workbook(cells: pl.DataFrame, path: Path) -> None:
    large = cells.height * cells.width > _MOST_HELD_CELLS
    options = {"constant_memory": large, "nan_inf_to_errors": True, "tmpdir": str(path.parent)}
    try:
        with xlsxwriter.Workbook(path, options) as book:
            sheet, bold = book.add_worksheet("segments"), book.add_format({"bold": True})
            sheet.freeze_panes(1, 0)
            for position, name in enumerate(cells.columns):
                sheet.set_column(position, position, min(40, max(12, len(name) + 2)))
                sheet.write_string(0, position, name, bold)
            writers = [_cell_writer(book, sheet, column) for column in cells]
            for row, values in enumerate(cells.iter_rows(), 1):
                for position, value in enumerate(values):
                    if value is not None:
                        writers[position](row, position, value)
    except xlsxwriter.exceptions.FileCreateError as error:
        raise OSError(*error.args[0].args) from None


def _cell_writer(book: Any, sheet: Any, column: pl.Series) -> Callable[[int, int, Any], None]:
    if column.dtype == pl.Boolean:
        return sheet.write_boolean
    if column.dtype.is_numeric():
        return sheet.write_number
    if column.dtype.is_temporal():
        timed = column.dtype == pl.Datetime and (column.dt.time() != time()).any()
        pattern = "yyyy-mm-dd hh:mm:ss" if timed else "yyyy-mm-dd"
        if timed and (column.dt.year() < 1900).all():  # a time of day is read with Excel's day 0
            pattern = "hh:mm:ss"
        style = book.add_format(
            {"num_format": "[h]:mm" if column.dtype == pl.Duration else pattern}
        )
        return lambda row, position, value: sheet.write_datetime(row, position, value, style)
    # A column of numbers or dates with some text in it arrives all as text.
    texts = column.cast(pl.String)
    numeric = texts.str.contains(r"^-?(0|[1-9]\d{0,14})(\.\d*[1-9])?$")
    padded = texts.str.contains(r"^0\d").any()
    numbers = set() if numeric.all() or padded else set(column.filter(numeric))
    stamps = texts.str.extract(r"^(?:19|2\d)\d\d-\d\d-\d\d \d\d:\d\d:\d\d$", 0)
    stamps = stamps.str.to_datetime("%Y-%m-%d %H:%M:%S", strict=False)
    dates = {}
    if 0 < stamps.count() < texts.count():
        dates = dict(zip(texts.filter(stamps.is_not_null()), stamps.drop_nulls(), strict=True))
        write_date = _cell_writer(book, sheet, stamps)

    def write(row: int, position: int, value: Any) -> None:
        if value in numbers:
            sheet.write_number(row, position, float(value))
        elif value in dates:
            write_date(row, position, dates[value])
        else:
            sheet.write_string(row, position, str(value))

    return write

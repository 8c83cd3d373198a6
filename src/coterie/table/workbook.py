"""Excel workbooks, through fastexcel."""

import io
import logging
import zipfile
from typing import Any

import fastexcel
import polars as pl

from coterie.table import limits
from coterie.table.delimited import Grid
from coterie.table.layout import Layout, find_layout
from coterie.table.wording import find_name, listed, quoted

# It logs a warning for each empty column, which Python would print for want of a handler.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def read_workbook(data: bytes, name: str, sheet: str | None) -> tuple[pl.DataFrame, list[str]]:
    """The table on the named sheet, or else on the fullest one, and notes on what was skipped."""
    try:
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                limits.check_bytes(sum(part.file_size for part in archive.infolist()), name)
        book = fastexcel.read_excel(data)
        title, grid = _choose_sheet(book, sheet)
        limits.check_columns(grid.width, name)
        layout = find_layout(Grid(grid))
        cells = _typed_cells(book, title, grid, layout) if len(layout.rows) else pl.DataFrame()
    except (zipfile.BadZipFile, fastexcel.FastExcelError):
        raise ValueError(
            f"{name} cannot be opened as a workbook: it is damaged, locked with a password, or "
            "another kind of file. Save the table as .xlsx or .csv."
        ) from None
    others = [quoted(other) for other in book.sheet_names if other != title]
    if others and sheet is None:
        skipped = f"Read the sheet {quoted(title)} and skipped {listed(others)}; see --sheet."
        return cells, [skipped, *layout.notes]
    return cells, layout.notes


def _choose_sheet(book: Any, sheet: str | None) -> tuple[str, pl.DataFrame]:
    titles = book.sheet_names
    if sheet is not None:
        by_position = sheet not in titles and sheet.isdecimal() and 0 < int(sheet) <= len(titles)
        titles = [titles[int(sheet) - 1] if by_position else find_name(sheet, titles, "sheet")]

    def load(title: str) -> tuple[bool, int, str, pl.DataFrame]:
        loaded = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
        grid = loaded.to_polars()
        filled = sum(column.count() for column in grid)
        return loaded.visible == "visible" and filled > 0, filled, title, grid

    return max(map(load, titles), key=lambda loaded: loaded[:2])[2:]


def _typed_cells(book: Any, title: str, grid: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """The rows again, now in Excel's own types: as text, numbers keep only nine decimals."""
    first, last = int(layout.rows[0]), int(layout.rows[-1])
    typed = book.load_sheet(
        title, header_row=None, skip_rows=first, n_rows=last - first + 1, schema_sample_rows=None
    ).to_polars()[layout.rows - first]
    texts = grid[layout.rows]
    # Typing a column would blank cells such as "NA".
    return pl.DataFrame(
        {
            heading: (typed if typed[key].count() == texts[key].count() > 0 else texts)[key]
            for key, heading in layout.names.items()
        }
    )

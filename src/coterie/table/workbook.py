"""Excel workbooks, through fastexcel."""

import io
import logging
import zipfile
import zlib
from typing import Any
from xml.etree.ElementTree import ParseError

import fastexcel
import numpy as np
import polars as pl

from coterie.table import limits
from coterie.table.delimited import Grid
from coterie.table.layout import Layout, distinct_names, find_layout
from coterie.table.sheet_shape import check_reach, merged_downwards, sheet_parts
from coterie.table.wording import find_name, listed, quoted

# It logs a warning for each empty column, which Python would print for want of a handler.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def read_workbook(data: bytes, name: str, sheet: str | None) -> tuple[pl.DataFrame, list[str]]:
    """The table on the named sheet, or else on the fullest one, and notes on what was skipped."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        if archive:
            limits.check_bytes(sum(part.file_size for part in archive.infolist()), name)
        book = fastexcel.read_excel(data)
        parts = sheet_parts(archive) if archive else {}
        titles = _candidates(book.sheet_names, sheet)
        if not (titles := [own for own in titles if "/chartsheets/" not in parts.get(own, "")]):
            raise ValueError(f"{name} has only a chart there. Name a --sheet that holds a table.")
        for title in titles:
            if archive and title in parts:
                check_reach(archive, parts[title], f"The sheet {quoted(title)} of {name}")
        title, grid, left = _fullest(book, titles)
        limits.check_columns(grid.width, name)
        layout = find_layout(Grid(grid))
        cells = _typed_cells(book, title, grid, layout) if len(layout.rows) else pl.DataFrame()
        short = [heading.removesuffix(" 00:00:00") for heading in cells.columns]  # of dates
        cells.columns = distinct_names(short)
        notes = layout.notes
        if archive and title in parts and any(column.has_nulls() for column in cells):
            merges = [(c - left, *rows) for c, *rows in merged_downwards(archive, parts[title])]
            cells, filled = _fill_merged(cells, grid, layout, merges)
            if filled:
                notes.append(f"Each merged cell in {listed(filled)} counts for all of its rows.")
    except (zipfile.BadZipFile, zlib.error, ParseError, fastexcel.FastExcelError):
        raise ValueError(
            f"{name} cannot be opened as a workbook: it is damaged, locked with a password, or "
            "another kind of file. Save the table as .xlsx or .csv."
        ) from None
    others = [quoted(other) for other in book.sheet_names if other != title]
    if others and sheet is None:
        skipped = f"Read the sheet {quoted(title)} and skipped {listed(others)}; see --sheet."
        return cells, [skipped, *notes]
    return cells, notes


def _candidates(titles: list[str], sheet: str | None) -> list[str]:
    if sheet is None:
        return titles
    by_position = sheet not in titles and sheet.isdecimal() and 0 < int(sheet) <= len(titles)
    return [titles[int(sheet) - 1] if by_position else find_name(sheet, titles, "sheet")]


def _fullest(book: Any, titles: list[str]) -> tuple[str, pl.DataFrame, int]:
    """A sheet's title, its cells as text, and how many empty columns lie to their left."""

    def load(title: str) -> tuple[bool, int, str, pl.DataFrame, int]:
        loaded = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
        grid = loaded.to_polars()
        filled = sum(column.count() for column in grid)
        left = loaded.selected_columns[0].absolute_index if filled else 0
        return loaded.visible == "visible" and filled > 0, filled, title, grid, left

    return max(map(load, titles), key=lambda loaded: loaded[:2])[2:]


def _fill_merged(
    cells: pl.DataFrame, grid: pl.DataFrame, layout: Layout, merges: list[tuple[int, ...]]
) -> tuple[pl.DataFrame, list[str]]:
    """Excel keeps a merged value in its top cell only. Also gives the columns that were filled."""
    kept = dict(zip(layout.names, cells.columns, strict=True))
    headings = [kept.get(key) for key in grid.columns]
    sources: dict[str, np.ndarray] = {}
    for column, top, bottom in merges:
        start, stop = np.searchsorted(layout.rows, [top, bottom + 1])
        heading = headings[column] if 0 <= column < len(headings) else None
        if heading and stop - start > 1 and layout.rows[start] == top:
            if heading not in sources:
                sources[heading] = np.arange(cells.height)
            sources[heading][start:stop] = start
    filled = cells.with_columns(cells[name].gather(rows) for name, rows in sources.items())
    return filled, [quoted(name) for name in sources]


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

"""Finding the table in a grid: its header and rows, among titles, blank rows, totals and notes."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from coterie.table.cells import MISSING
from coterie.table.delimited import Grid
from coterie.table.extra_rows import (
    HEAD_ROWS,
    NUMERIC,
    Row,
    footnotes,
    numeric_columns,
    repeated_headers,
    row_texts,
    totals,
)
from coterie.table.wording import counted, listed, quoted

_CONTENT = r"[^\s\-=+|:`_*]"  # anything else is a rule drawn across the table


@dataclass(frozen=True)
class Layout:
    names: dict[str, str]  # from the grid's columns that are kept, to their headings
    rows: np.ndarray  # which of the grid's rows hold data
    notes: list[str]


def find_layout(grid: Grid) -> Layout:
    cells = grid.cells
    blank = _blank_rows(cells)
    rows = np.flatnonzero(~blank)
    if not len(rows):
        return Layout({}, rows, [])
    head = row_texts(cells, rows[:HEAD_ROWS])
    notes = []

    first = _header_position(head)
    if first:
        title = quoted(" ".join(head[0]))
        notes.append(f"Skipped {counted(first, 'line')} above the header, starting {title}.")
    header, body, rows = head[first], head[first + 1 :], rows[first:]
    typed = header
    if _is_data(header, body):
        header, typed = ("",) * cells.width, tuple(distinct_names([""] * cells.width))
        notes.append("The first row holds data, not names, so the columns are numbered.")
    elif len(body) > 1 and (merged := _with_second_row(header, body[0], body[1:])):
        notes.append(f"Row {rows[1] + 1} was taken as part of the header.")
        header, rows = merged, rows[2:]
    else:
        if _has_row_names(grid, rows, body):
            header = ("", *header[:-1])
        rows = rows[1:]

    for what, unwanted in [
        ("repeated header", repeated_headers),
        ("footnote", footnotes),
        ("totals row", totals),
    ]:
        if len(rows) and len(found := unwanted(cells, rows, typed)):
            notes.append(f"Skipped {counted(len(found), what)} ({_positions(found)}).")
            rows = rows[~np.isin(rows, found)]
    if len(rows) and len(gaps := np.flatnonzero(blank[rows[0] : rows[-1]]) + rows[0]):
        notes.append(f"Skipped {counted(len(gaps), 'blank row')} ({_positions(gaps)}).")
    names = _name_columns(cells, header, rows)
    return Layout(names, rows, notes + _ragged_notes(grid, rows))


def _positions(rows: np.ndarray) -> str:
    return f"row{'s' * (len(rows) > 1)} {listed(f'{row + 1:,}' for row in rows)}"


def _blank_rows(cells: pl.DataFrame) -> np.ndarray:
    suspects = np.arange(cells.height)
    for column in cells:
        if len(suspects):
            texts = column if len(suspects) == cells.height else column.gather(suspects)
            suspects = suspects[~texts.str.contains(_CONTENT).fill_null(False).to_numpy()]
    blank = np.zeros(cells.height, bool)
    blank[suspects] = True
    return blank


def _header_position(head: list[Row]) -> int:
    """The first row that has a cell over nearly every column in use."""
    filled = np.array([[bool(cell) for cell in row] for row in head])
    used = filled[len(head) // 2 :].any(axis=0)
    if len(head) > 10:
        used &= filled.sum(axis=0) > 1
    columns = np.flatnonzero(used)
    previous = None  # the row before, if it was words over half of the columns
    for position, row in enumerate(head[: max(1, len(head) - 1)]):
        opening, count = next(filter(None, row), ""), filled[position].sum()
        if count <= 2 and re.search(r":$|^sep=|^#.*:", opening):
            continue
        numeric = any(map(NUMERIC.fullmatch, row))
        # A data frame's index is written under an empty heading.
        if filled[position, columns[1:]].sum() + 1 >= 0.75 * len(columns):
            return previous if numeric and previous is not None else position
        previous = position if not numeric and count >= max(2, len(columns) / 2) else None
    return 0


def _is_data(first: Row, body: list[Row]) -> bool:
    """Whether the first row is like the others. Years, or 0, 1, 2, can be headings, though."""
    cells = [first[i] for i in numeric_columns(body) if first[i]]
    if not cells:
        others = [row for row in body if row != first]
        return all(cell and any(row[i] == cell for row in others) for i, cell in enumerate(first))
    if not all(map(NUMERIC.fullmatch, cells)):
        return False
    if all(map(str.isdecimal, cells)):
        steps = {int(b) - int(a) for a, b in pairwise(cells)}
        if steps == {1} and int(cells[0]) <= 1:
            return False
    periods = all(re.fullmatch(r"(19|20)\d\d(\D\d\d?){0,2}", cell) for cell in cells)
    return not (periods and len(cells) > 1 and cells == sorted(set(cells)))


def _with_second_row(header: Row, second: Row, body: list[Row]) -> Row | None:
    """The header, if `second` belongs to it: a row of units, or names under group headings."""
    numeric = numeric_columns(body)
    words = [second[i] for i in numeric if second[i].casefold() not in MISSING]
    recurs = any(cell and cell == row[i] for row in body for i, cell in enumerate(second))
    if not words or recurs or any(map(NUMERIC.fullmatch, second)):
        return None
    named = [cell for cell in header if cell]
    if len(set(named)) < sum(map(bool, second)):
        return tuple(f"{top} {low}".strip() for top, low in zip(header, second, strict=True))
    others = [cell for i, cell in enumerate(second) if i not in numeric]
    return header if len(words) > 1 or not any(others) else None


def _has_row_names(grid: Grid, rows: np.ndarray, body: list[Row]) -> bool:
    """R writes row names with no heading at all, so its header is one cell short."""
    if grid.widths is None or not body:
        return False
    widths = grid.widths[rows]
    names = {row[0] for row in body}
    longer = bool((widths[1:] == widths[0] + 1).all())
    return longer and len(names) == len(body) and any(row[widths[0]] for row in body)


def _name_columns(cells: pl.DataFrame, header: Row, rows: np.ndarray) -> dict[str, str]:
    """Distinct names for the columns that have a heading or a value."""
    kept = {
        column.name: heading
        for column, heading in zip(cells, header, strict=True)
        if heading or column.gather(rows).str.contains(r"\S").any()
    }
    return dict(zip(kept, distinct_names(list(kept.values())), strict=True))


def distinct_names(headings: list[str]) -> list[str]:
    """Blank headings are numbered, and a repeated one gets a suffix."""
    names: dict[str, None] = {}
    for position, heading in enumerate(headings, 1):
        name = stem = heading or f"column_{position}"
        copy = 1
        while name in names or (name != heading and name in headings):
            copy += 1
            name = f"{stem}_{copy}"
        names[name] = None
    return list(names)


def _ragged_notes(grid: Grid, rows: np.ndarray) -> list[str]:
    if grid.widths is None or not len(rows):
        return []
    widths = grid.widths[rows]
    usual = int(np.bincount(widths).argmax())
    notes = []
    if len(short := rows[widths < usual]):
        notes.append(
            f"{counted(len(short), 'row')} had fewer cells than the usual {usual} "
            f"({_positions(short)}); the missing cells count as blank."
        )
    if len(long := rows[widths > usual]):
        notes.append(
            f"{counted(len(long), 'row')} had more cells than the usual {usual} "
            f"({_positions(long)}). All cells were kept; check that an unquoted "
            "separator has not shifted them."
        )
    return notes

"""Telling which of the first rows name the columns."""

import re
from itertools import pairwise

import numpy as np
import polars as pl

from coterie.table.cells import MISSING
from coterie.table.extra_rows import HEAD_ROWS, NUMERIC, Row, numeric_columns, row_texts
from coterie.table.wording import name_key

_PREAMBLE_ROWS = 20
_MOST_GAPS = 200  # with more, blank rows are only spacing
_PERIOD = re.compile(r"(19|20)\d\d(\D\d\d?){0,2}")
_SPAN_OR_TIME = re.compile(r"\d ?[-/:] ?\d")  # 18-24, 00:30 or a date


def header_position(head: list[Row], rows: np.ndarray) -> int:
    """Which of `head`, the grid's first `rows` that are not blank, comes after any titles."""
    filled = np.array([[bool(cell) for cell in row] for row in head])
    used = filled[len(head) // 2 :].any(axis=0)
    if len(head) > 10:
        used &= filled.sum(axis=0) > 1
    first = _first_full_row(head, filled, np.flatnonzero(used))
    # Lines such as "Report,Sales" fill a table of two columns. A blank row and names follow them.
    for position in range(first + 1, min(_PREAMBLE_ROWS, len(head) // 2)):
        row = head[position]
        if filled[position - 1].sum() > 2:
            break
        if rows[position] > rows[position - 1] + 1 and filled[position, used].all():
            names = not any(NUMERIC.fullmatch(c) or c.casefold() in MISSING for c in row if c)
            if names and row != head[first] and numeric_columns(head[position + 1 :]):
                return position
    return first


def _first_full_row(head: list[Row], filled: np.ndarray, columns: np.ndarray) -> int:
    """The first row that has a cell over nearly every column in use."""
    previous = None  # the row before, if it was words over half of the columns
    for position, row in enumerate(head[: max(1, len(head) - 1)]):
        opening, count = next(filter(None, row), ""), filled[position].sum()
        if count <= 2 and re.search(r":$|^sep=|^#.*:", opening):
            continue
        numeric = any(map(NUMERIC.fullmatch, row))
        # A data frame's index is written under an empty heading.
        if filled[position, columns[1:]].sum() + 1 >= 0.75 * len(columns):
            under_names = numeric and not _are_headings(row, head[position + 1 :])
            return previous if under_names and previous is not None else position
        previous = position if not numeric and count >= max(2, len(columns) / 2) else None
    return 0


def table_starts(cells: pl.DataFrame, rows: np.ndarray, above: list[Row]) -> list[int]:
    """Where in `rows` other tables start: after a gap, perhaps a title, and then new headings.

    `above` are the first table's titles and header, which may be repeated on each page.
    """
    gaps = np.flatnonzero(np.diff(rows) > 1) + 1
    if not 0 < len(gaps) <= _MOST_GAPS:
        return []
    body = row_texts(cells, rows[: min(gaps[0], HEAD_ROWS)])
    numeric, starts = numeric_columns(body), list[int]()
    known = {tuple(map(name_key, row)) for row in above}
    for gap in gaps.tolist():
        opening = row_texts(cells, rows[gap : gap + 4])
        titles = next((i for i, row in enumerate(opening) if sum(map(bool, row)) > 1), 4)
        if titles > len(opening) - 2 or (starts and gap <= starts[-1] + 2):
            continue
        names = [cell for cell in opening[titles] if cell]
        if (
            any(opening[titles][i] for i in numeric)
            and tuple(map(name_key, opening[titles])) not in known
            and len(set(names)) == len(names)
            and not any(NUMERIC.fullmatch(name) or name.casefold() in MISSING for name in names)
            and not any(
                a and a == b for row in body for a, b in zip(row, opening[titles], strict=True)
            )
        ):
            starts.append(gap)
    return starts


def is_data(first: Row, body: list[Row]) -> bool:
    """Whether the first row is like the others. A frame's columns 0, 1, 2 are not."""
    cells = [first[i] for i in numeric_columns(body) if first[i]]
    if not cells:
        others = [row for row in body if row != first]
        return all(cell and any(row[i] == cell for row in others) for i, cell in enumerate(first))
    if _steps(cells) == {1} and int(cells[0]) <= 1:
        return False
    return all(map(NUMERIC.fullmatch, cells)) and not _are_headings(first, body)


def _are_headings(first: Row, body: list[Row]) -> bool:
    """Whether a row's figures name columns: years, dates, hours, age bands, or an even series."""
    places = [i for i in numeric_columns(body) if first[i]]
    cells, half = [first[i] for i in places], len(places) / 2
    spans = [i for i in places if _SPAN_OR_TIME.search(first[i])]
    if sum(not any(_SPAN_OR_TIME.search(row[i]) for row in body) for i in spans) > half:
        return True
    if len(cells) > 1 and all(map(_PERIOD.fullmatch, cells)):
        return sum(all(_PERIOD.fullmatch(row[i]) for i in places) for row in body) <= len(body) / 2
    even = len(cells) > 2 and len(steps := _steps(cells)) == 1 and steps != {0} and len(body) > 20
    return even and sum(any(row[i] == first[i] for row in body) for i in places) <= half


def _steps(cells: list[str]) -> set[int]:
    whole = all(cell.isdecimal() and len(cell) < 19 for cell in cells)
    return {int(b) - int(a) for a, b in pairwise(cells)} if whole else set()


def with_row_above(above: Row, header: Row) -> Row | None:
    """The header, if `above` holds group headings that it needs to name every column apart."""
    if sum(map(bool, above)) < 2 or next(filter(None, above)).endswith(":"):
        return None
    joined = _joined(above, header)
    names = tuple(
        own if own and header.count(own) == 1 else both
        for own, both in zip(header, joined, strict=True)
    )
    named = [name for name in names if name]
    return names if names != header and len(set(named)) == len(named) else None


def with_row_below(header: Row, second: Row, body: list[Row], *, joined: bool) -> Row | None:
    """The header, if `second` belongs to it: a row of units, or names under group headings."""
    numeric = numeric_columns(body)
    words = [second[i] for i in numeric if second[i].casefold() not in MISSING]
    recurs = any(cell and cell == row[i] for row in body for i, cell in enumerate(second))
    if recurs or any(map(NUMERIC.fullmatch, second)):
        return None
    # Under two header rows, pandas names its index in a third.
    if joined and all(not (top and low) for top, low in zip(header, second, strict=True)):
        return tuple(top or low for top, low in zip(header, second, strict=True))
    if not words:
        return None
    named = [cell for cell in header if cell]
    if len(set(named)) < sum(map(bool, second)) or any(
        second[i] and not header[i] for i in numeric
    ):
        return _joined(header, second)
    others = [cell for i, cell in enumerate(second) if i not in numeric]
    # Survey tools follow each question's wording with a row of codes in braces.
    worded = all(word.startswith("{") for word in words) if joined else len(words) > 1
    return header if worded or not any(others) else None


def _joined(upper: Row, lower: Row) -> Row:
    """A merged heading is stored in its first cell only, and covers the names to its right."""
    names, group = [], ""
    for top, low in zip(upper, lower, strict=True):
        group = (top or group) if low else ""
        names.append(f"{group} {low}".strip() or top)
    return tuple(names)

"""Finding the table in a grid: its header and rows, among titles, blank rows, totals and notes."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from coterie.table.delimited import Grid
from coterie.table.extra_rows import (
    HEAD_ROWS,
    Row,
    footnotes,
    repeated_headers,
    row_texts,
    section_headings,
    statistics,
    totals,
)
from coterie.table.header import (
    header_position,
    is_data,
    table_starts,
    with_row_above,
    with_row_below,
)
from coterie.table.wording import counted, listed, quoted

_CONTENT = r"[^\s\-=+|:`_*\x1a]"  # anything else is a drawn rule, or the DOS end of a file
_ALPHANUMERIC = [("0", ":"), ("A", "["), ("a", "{")]


@dataclass(frozen=True)
class Layout:
    names: dict[str, str]  # from the grid's columns that are kept, to their headings
    rows: np.ndarray  # which of the grid's rows hold data
    notes: list[str]


def find_layout(grid: Grid) -> Layout:
    blank = _blank_rows(grid.cells)
    rows = np.flatnonzero(~blank)
    return _layout_of(grid, rows, blank) if len(rows) else Layout({}, rows, [])


def _layout_of(grid: Grid, rows: np.ndarray, blank: np.ndarray) -> Layout:
    """The longest table among these rows."""
    cells, given = grid.cells, rows
    head = row_texts(cells, rows[:HEAD_ROWS])
    notes = []

    first = titles = header_position(head, rows)
    header, body = head[first], head[first + 1 :]
    typed = header
    if is_data(header, body):
        header, typed = ("",) * cells.width, tuple(distinct_names([""] * cells.width))
        notes.append("The first row holds data, not names, so the columns are numbered.")
        rows = rows[first:]
    else:
        adjoins = first and rows[first - 1] + 1 == rows[first]
        if adjoins and (joined := with_row_above(head[first - 1], header)):
            header, titles = joined, first - 1
        last = first
        while last < first + 2 and len(head) > last + 2:
            joined = with_row_below(header, head[last + 1], head[last + 2 :], joined=last > titles)
            if not joined:
                break
            header, last = joined, last + 1
        if last > titles:
            notes.append(f"Took {_positions(rows[titles : last + 1])} together as the header.")
        elif _has_row_names(grid, rows[first:], body):
            header = ("", *header[:-1])
        rows = rows[last + 1 :]
    if titles:
        title = quoted(" ".join(head[0]))
        notes.insert(0, f"Skipped {counted(titles, 'line')} above the header, starting {title}.")

    tables = np.split(rows, table_starts(cells, rows, head[: len(given) - len(rows)]))
    longest = max(range(len(tables)), key=lambda i: len(tables[i]))
    if others := [own[0] for i, own in enumerate([given, *tables[1:]]) if i != longest]:
        where = f"{counted(len(others), 'shorter table')} (from {_positions(np.array(others))})"
        if longest:
            layout = _layout_of(grid, tables[longest], blank)
            return replace(layout, notes=[f"Skipped {where}.", *layout.notes])
        rows = tables[0]
        notes.append(f"Skipped {where}.")

    for what, unwanted in [
        ("repeated header", repeated_headers),
        ("section heading", section_headings),
        ("footnote", footnotes),
        ("summary row", statistics),
        ("totals row", totals),
    ]:
        if len(rows) and len(found := unwanted(cells, rows, typed)):
            notes.append(f"Skipped {counted(len(found), what)} ({_positions(found)}).")
            rows = rows[~np.isin(rows, found)]
    if len(rows) and len(gaps := np.flatnonzero(blank[rows[0] : rows[-1]]) + rows[0]):
        notes.append(f"Skipped {counted(len(gaps), 'blank row')} ({_positions(gaps)}).")
    names = _name_columns(cells, header, rows)
    return Layout(names, rows, notes + _ragged_notes(grid, rows))


def data_cells(grid: Grid, layout: Layout) -> pl.DataFrame:
    rows = layout.rows
    unbroken = len(rows) and rows[-1] - rows[0] == len(rows) - 1
    cells = grid.cells.slice(int(rows[0]), len(rows)) if unbroken else grid.cells[rows]
    return pl.DataFrame({heading: cells[key] for key, heading in layout.names.items()})


def _positions(rows: np.ndarray) -> str:
    return f"row{'s' * (len(rows) > 1)} {listed(f'{row + 1:,}' for row in rows)}"


def _blank_rows(cells: pl.DataFrame) -> np.ndarray:
    suspects = np.arange(cells.height)
    for column in cells:
        if len(suspects):
            texts = column if len(suspects) == cells.height else column.gather(suspects)
            # Comparing is ten times as quick as matching, and a column's cells mostly start alike.
            opening = str(texts.slice(len(texts) // 2, HEAD_ROWS).max() or "")[:1]
            for low, high in (own for own in _ALPHANUMERIC if own[0] <= opening < own[1]):
                doubtful = ((texts < low) | (texts >= high)).fill_null(True)
                texts, suspects = texts.filter(doubtful), suspects[doubtful.arg_true().to_numpy()]
            suspects = suspects[~texts.str.contains(_CONTENT).fill_null(False).to_numpy()]
    blank = np.zeros(cells.height, bool)
    blank[suspects] = True
    return blank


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

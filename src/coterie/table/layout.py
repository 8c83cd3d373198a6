"""Finding the table in a grid: its header and rows, among titles, blank rows, totals and notes."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from coterie.table.cells import MISSING
from coterie.table.delimited import Grid
from coterie.table.numbers import detect_numbers
from coterie.table.wording import counted, listed, quoted

Row = tuple[str, ...]

_HEAD_ROWS = 100
_FOOT_ROWS = 10
_NUMERIC = re.compile(r"[^\w]{0,3}\d[\d\s.,:/'+Ee-]*[^\w]{0,3}")
_TOTAL = (
    r"(?i)^\s*((grand |sub-? ?)?totals?|totale|totaal|total g[eé]n[eé]ral|sum|summe|gesamt\w*"
    r"|average|mean|итого|合计|合計)\s*:?\s*$|\S total\s*$"
)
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
    head = _texts(cells, rows[:_HEAD_ROWS])
    notes = []

    first = _header_position(head)
    if first:
        title = quoted(" ".join(head[0]))
        notes.append(f"Skipped {counted(first, 'line')} above the header, starting {title}.")
    header, body, rows = head[first], head[first + 1 :], rows[first:]
    if _is_data(header, body):
        header = ("",) * cells.width
        notes.append("The first row holds data, not names, so the columns are numbered.")
    elif len(body) > 1 and (merged := _with_second_row(header, body[0], body[1:])):
        notes.append(f"Row {rows[1] + 1} was taken as part of the header.")
        header, rows = merged, rows[2:]
    else:
        if _has_row_names(grid, rows, body):
            header = ("", *header[:-1])
        rows = rows[1:]

    for what, unwanted in [
        ("repeated header", _repeated_headers),
        ("footnote", _footnotes),
        ("totals row", _totals),
    ]:
        if len(rows) and len(found := unwanted(cells, rows, head[first])):
            notes.append(f"Skipped {counted(len(found), what)} ({_positions(found)}).")
            rows = rows[~np.isin(rows, found)]
    if len(rows) and len(gaps := np.flatnonzero(blank[rows[0] : rows[-1]]) + rows[0]):
        notes.append(f"Skipped {counted(len(gaps), 'blank row')} ({_positions(gaps)}).")
    names = _name_columns(cells, header, rows)
    return Layout(names, rows, notes + _ragged_notes(grid, rows))


def _texts(cells: pl.DataFrame, rows: np.ndarray) -> list[Row]:
    return [tuple((cell or "").strip() for cell in row) for row in cells[rows].rows()]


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
        numeric = any(map(_NUMERIC.fullmatch, row))
        # A data frame's index is written under an empty heading.
        if filled[position, columns[1:]].sum() + 1 >= 0.75 * len(columns):
            return previous if numeric and previous is not None else position
        previous = position if not numeric and count >= max(2, len(columns) / 2) else None
    return 0


def _numeric_columns(body: list[Row]) -> list[int]:
    found = []
    for position, column in enumerate(zip(*body, strict=True)):
        known = [cell for cell in column if cell.casefold() not in MISSING]
        if known and sum(bool(_NUMERIC.fullmatch(cell)) for cell in known) >= 0.8 * len(known):
            found.append(position)
    return found


def _is_data(first: Row, body: list[Row]) -> bool:
    """Whether the first row has numbers wherever the others do, and they are not years or 0, 1."""
    cells = [first[i] for i in _numeric_columns(body) if first[i]]
    if not cells or not all(map(_NUMERIC.fullmatch, cells)):
        return False
    if all(map(str.isdecimal, cells)):
        steps = {int(b) - int(a) for a, b in pairwise(cells)}
        if steps == {1} and int(cells[0]) <= 1:
            return False
    periods = all(re.fullmatch(r"(19|20)\d\d(\D\d\d?){0,2}", cell) for cell in cells)
    return not (periods and len(cells) > 1 and cells == sorted(set(cells)))


def _with_second_row(header: Row, second: Row, body: list[Row]) -> Row | None:
    """The header, if `second` belongs to it: a row of units, or names under group headings."""
    numeric = _numeric_columns(body)
    words = [second[i] for i in numeric if second[i].casefold() not in MISSING]
    if not words or any(map(_NUMERIC.fullmatch, second)):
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


def _repeated_headers(cells: pl.DataFrame, rows: np.ndarray, header: Row) -> np.ndarray:
    named = [(column, text) for column, text in zip(cells, header, strict=True) if text]
    if len(named) < 2 or any(_NUMERIC.fullmatch(text) for _, text in named[1:]):
        return rows[:0]
    suspects = (named[0][0] == named[0][1]).arg_true().to_numpy()
    suspects = suspects[suspects >= rows[0]]
    return suspects[np.array([row == header for row in _texts(cells, suspects)], bool)]


def _footnotes(cells: pl.DataFrame, rows: np.ndarray, header: Row) -> np.ndarray:
    """Last lines that hold nothing but a remark, such as "Source: CRM" or "(30 rows)"."""
    count = 0
    if sum(map(bool, header)) > 1:
        texts = [row[0] for row in _texts(cells, rows[: min(len(rows) // 2, _HEAD_ROWS)])]
        most_words = max((len(text.split()) for text in texts), default=1)
        for row in reversed(_texts(cells, rows[-_FOOT_ROWS:])):
            remark = len(row[0].split()) > most_words or re.search(r"^[#*(©]|: ", row[0])
            if any(row[1:]) or not remark:
                break
            count += 1
    return rows[len(rows) - count :]


def _totals(cells: pl.DataFrame, rows: np.ndarray, header: Row) -> np.ndarray:
    """Rows labelled as totals, and a last row that adds up those above it."""
    numeric = _numeric_columns(_texts(cells, rows[:_HEAD_ROWS]))
    # The label stands in the first column, or in a column of text near it.
    places = [name for i, name in enumerate(cells.columns[:3]) if not i or i not in numeric]
    matches = pl.any_horizontal(pl.col(places).str.contains(_TOTAL)).fill_null(False)
    labelled = cells.select(matches).to_series().to_numpy()
    suspects = rows[labelled[rows]]
    if not numeric or len(suspects) > max(3, len(rows) / 4):  # "Total" is an ordinary value here
        return rows[:0]

    def described(row: Row) -> bool:
        """A firm that is called Total has a sector and a country as well."""
        others = [cell for i, cell in enumerate(row) if i not in numeric]
        return any(re.search(r"\w", cell) and not re.search(_TOTAL, cell) for cell in others)

    texts = _texts(cells, suspects)
    found = suspects[np.array([not described(row) for row in texts], bool)]
    last = _texts(cells, rows[-1:])[0]
    if rows[-1] not in found and len(rows) > 3 and (labelled[rows[-1]] or not last[0]):
        above = cells[rows[~np.isin(rows, found)]]
        sums = [_adds_up(above.to_series(i)) for i in numeric if last[i]]
        if sum(sums) >= max(2 - labelled[rows[-1]], len(sums) / 2):
            return np.append(found, rows[-1])
    return found


def _adds_up(column: pl.Series) -> bool:
    style = detect_numbers(column)
    if style is None:
        return False
    values = style.parse(column)
    above = values[:-1][np.isfinite(values[:-1])]
    return bool(np.count_nonzero(above) > 1 and np.isclose(values[-1], above.sum(), rtol=1e-3))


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

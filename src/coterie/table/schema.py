"""Giving every column of a table its role and its values: the user's word first, then guesses."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from coterie.compute.threads import Team
from coterie.table.columns import Category, Column, Quantity, read_category, read_quantity
from coterie.table.formats import Format, Spelling, detect_format, settle_formats
from coterie.table.numbers import NumberFormat
from coterie.table.read import Table
from coterie.table.roles import Role, RoleName, guess_role
from coterie.table.wording import counted, listed, quoted

CLUSTERED = ("number", "category", "date")
ADDED_COLUMNS = ("segment", "segment_name", "distance", "outlier")


@dataclass(frozen=True)
class TypedTable:
    roles: dict[str, Role]
    columns: dict[str, Column]  # those that are clustered on, described or asked for by name
    notes: tuple[str, ...]

    @property
    def format_notes(self) -> tuple[str, ...]:
        """The notes that count no cells, and so hold for a whole table as for its sample."""
        counting = set(map(_reading_note, self.columns.values()))
        return tuple(note for note in self.notes if note not in counting)

    @property
    def clustered(self) -> list[Column]:
        return [c for name, c in self.columns.items() if self.roles[name].name in CLUSTERED]


def type_table(
    table: Table,
    wishes: Mapping[str, str] | None = None,
    kinds: Mapping[str, str] | None = None,
    spelling: Spelling | None = None,
    n_jobs: int | None = None,
    known: Mapping[str, Format] | None = None,
) -> TypedTable:
    """Type the columns.

    `wishes` gives a column's purpose: "use", "describe", "ignored" or "id". If any is "use", the
    columns that have no wish or kind are not clustered on. `kinds` says how to read a column:
    "number", "date" or "category". `known` has the formats that typed columns were written in.
    """
    wishes, kinds = dict(wishes or {}), kinds or {}
    cells = plain_cells(table.cells)
    if set(ADDED_COLUMNS) <= set(cells.columns):  # the output of an earlier run
        wishes = dict.fromkeys(ADDED_COLUMNS, "ignored") | wishes
    unwanted = {n for n, wish in wishes.items() if wish in ("ignored", "id") and n not in kinds}
    names = [name for name in cells.columns if name not in unwanted]
    only_named = "use" in wishes.values()

    def detect(name: str) -> Format | None:
        return column_format(table, cells[name], kinds.get(name), (known or {}).get(name))

    def settle(name: str) -> tuple[Role, Column | None]:
        quantity = read_quantity(cells[name], formats[name]) if name in formats else None
        wish, kind = wishes.get(name), kinds.get(name)
        role, column = guess_role(cells[name], quantity, name in table.index, table.stream)
        if kind or (wish and role.name not in CLUSTERED):
            column = _as_asked(cells[name], quantity, column, kind)
            role = Role(column_role(column))
        if wish in ("describe", "ignored", "id"):
            return Role(wish, "as asked"), column  # type: ignore[arg-type]
        if only_named and not wish and role.name in (*CLUSTERED, "describe"):
            return Role("ignored", "not named in --use"), column if kind else None
        return role, column

    with Team(n_jobs if cells.height > 20_000 else 1) as team:
        found = {n: f for n, f in zip(names, team.map(detect, names), strict=True) if f}
        formats, notes, undecided = settle_formats(
            cells, found, table.separator, spelling or Spelling(), team
        )
        settled = dict(zip(names, team.map(settle, names), strict=True))

    roles = {name: Role("ignored", "holds lists or bytes") for name in table.cells.columns}
    roles |= {name: Role(wishes[name], "as asked") for name in unwanted}  # type: ignore[arg-type]
    roles |= {name: role for name, (role, _) in settled.items()}
    columns = {name: column for name, (_, column) in settled.items() if column is not None}
    for name in undecided.keys() & columns.keys():
        raise ValueError(undecided[name])
    notes += _notation_notes(columns.values())
    notes += [note for column in columns.values() if (note := _reading_note(column))]
    return TypedTable(roles, columns, tuple(notes))


def column_format(
    table: Table, cells: pl.Series, kind: str | None, known: Format | None = None
) -> Format | None:
    """How one of the table's columns is written, if it holds numbers or dates."""
    coded = table.cells[cells.name].dtype in (pl.Categorical, pl.Enum)
    if kind == "category" or (coded and not kind):
        return None
    style = known or detect_format(cells, kind)
    if kind and style is None:
        raise ValueError(f"Column {quoted(cells.name)} holds no {kind}s.")
    return style


def plain_cells(cells: pl.DataFrame) -> pl.DataFrame:
    """The columns that hold one value a cell, with a frame's own category types as text."""
    return pl.DataFrame(
        {
            column.name: column
            for column in map(plain_column, cells)
            if not column.dtype.is_nested() and column.dtype not in (pl.Binary, pl.Object)
        }
    )


def plain_column(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.BaseExtension):  # such as a pandas period saved in Parquet
        column = column.ext.storage()
    if column.dtype == pl.Duration:
        return column.dt.total_seconds() / 86_400
    if column.dtype.is_float():
        return column.fill_nan(None) if np.isnan(column.to_numpy()).any() else column
    textual = column.dtype in (pl.Categorical, pl.Enum, pl.Time, pl.Null)
    return column.cast(pl.String) if textual else column


def _as_asked(
    cells: pl.Series, quantity: Quantity | None, guessed: Column | None, kind: str | None
) -> Column:
    if kind is None and guessed is not None:
        return guessed
    return quantity or read_category(cells)


def column_role(column: Column) -> RoleName:
    if isinstance(column, Category):
        return "category"
    return "date" if column.is_date else "number"


def _notation_notes(columns: Iterable[Column]) -> list[str]:
    """How words and bounds became numbers, with the columns of one kind named together."""
    kinds: dict[str, list[str]] = {}
    for column in columns:
        if isinstance(column, Quantity) and isinstance(style := column.format, NumberFormat):
            if style.words:
                top = style.words[-1][1]
                low, high = (next(w for w, at in style.words if at == end) for end in (1, top))
                kind = f"Read as a scale from 1 ({low}) to {top} ({high})"
                kinds.setdefault(kind, []).append(quoted(column.name))
            elif style.bounded:
                kind = "Bounds such as <5 and 10+ were read as their figure"
                kinds.setdefault(kind, []).append(quoted(column.name))
    return [f"{kind}: {listed(names, 8)}." for kind, names in kinds.items()]


def _reading_note(column: Column) -> str | None:
    """What reading the column changed, if anything."""
    name = quoted(column.name)
    if isinstance(column, Category):
        if column.respelt:
            return (
                f"In {name}, {counted(column.respelt, 'cell')} differing only in capitals or "
                "punctuation joined the usual spelling."
            )
    elif column.unread:
        return (
            f"In {name}, {counted(column.unread, 'cell')} such as {quoted(column.example)} could "
            f"not be read as a {column_role(column)}, and counted as blank."
        )
    return None


def row_weights(column: Column, whole: bool = True) -> np.ndarray:
    """A column's values as weights; every row needs one. It may not be the `whole` column."""
    assert isinstance(column, Quantity)
    invalid = ~(column.values >= 0)
    if invalid.any():
        row = int(invalid.argmax())
        found = "blank" if np.isnan(column.values[row]) else f"{column.values[row]:g}"
        which = f"that of data row {row + 1:,} is not" if whole else f"one is {found}"
        raise ValueError(
            f"Each weight in {quoted(column.name)} must be a number from 0 up, and {which}."
        )
    if whole and not column.values.any():
        raise ValueError(f"All the weights in {quoted(column.name)} are 0.")
    return column.values

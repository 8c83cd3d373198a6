"""Writing a table back out with its added columns, so that a spreadsheet shows text as text."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

import polars as pl

from coterie.compute.threads import Team
from coterie.table.cells import are_plain_numbers
from coterie.table.layout import distinct_names
from coterie.table.read import Table
from coterie.table.schema import plain_column
from coterie.table.wording import counted, quoted

COMPRESSION: Final = "snappy"  # every reader of Parquet knows it, and it is quick
_FORMULA_START = r"^\s*[=+\-@]"
_SIGNED_NUMBER = (
    r"^\s*[+-]\s?\p{Sc}?[\d.,'\s]*\d\.?(?:[eE][+-]?\d+)?(?:\s?[%\p{Sc}]|\s\p{L}+)?\s*$"
    r"|^\s*[+-]+\s*$"
)


def with_added(table: Table, added: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """The table's own columns and then the added ones. An input column yields its name."""
    taken = [*table.cells.columns, *added.columns]
    renamed = {
        name: distinct_names([*taken, f"{name}_input"])[-1]
        for name in table.cells.columns
        if name in added.columns
    }
    notes = [
        f"The table's own {quoted(old)} column is kept as {quoted(new)}."
        for old, new in renamed.items()
    ]
    return table.cells.rename(renamed).hstack(added), notes


def as_writable(cells: pl.DataFrame, table: Table) -> tuple[pl.DataFrame, list[str]]:
    """The cells as `table`'s kind of file can hold them, and notes on what had to change."""
    if table.kind != "csv":
        return cells, []
    frame, count = defused(cells, pl.thread_pool_size() if cells.height > 50_000 else 1)
    return frame, defusing_notes(count)


def defused(cells: pl.DataFrame, threads: int, header: bool = True) -> tuple[pl.DataFrame, int]:
    """The cells as text that no spreadsheet will run, and how many had to change."""
    with Team(threads) as team:
        columns, changed = zip(*team.map(lambda c: _defused(_flat(c)), cells), strict=True)
    names, changed_names = _defused(pl.Series(cells.columns))
    frame = pl.DataFrame(dict(zip(distinct_names(names.to_list()), columns, strict=True)))
    return frame, sum(changed) + changed_names * header


def defusing_notes(count: int) -> list[str]:
    note = (
        f"In the labelled table, an apostrophe was put before {counted(count, 'cell')} that a "
        "spreadsheet would have run as a formula."
    )
    return [note] if count else []


@contextmanager
def system_errors() -> Iterator[None]:
    """Polars reports a full disk as an error of its own, with the system's code in the text."""
    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        if found := re.search(r"\(os error (\d+)\)", str(error)):
            raise OSError(code := int(found[1]), os.strerror(code)) from None
        raise


@system_errors()
def write_table(cells: pl.DataFrame, table: Table, path: Path) -> None:
    if table.kind == "parquet":
        cells.write_parquet(path, compression=COMPRESSION)
    elif table.kind == "xlsx":
        from coterie.table.write_workbook import write_workbook

        write_workbook(cells, path)
    else:
        cells.write_csv(path, include_bom=table.needs_bom)


def _flat(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        texts = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(column.name, texts, pl.String)
    return plain_column(column)


def _defused(column: pl.Series) -> tuple[pl.Series, int]:
    if column.dtype != pl.String:
        return column, 0
    # Comparing is far quicker than matching, and rules out all that starts with a digit or letter.
    suspects = ((column < ".") | ((column >= "=") & (column < "A"))).arg_true()
    if are_plain_numbers(texts := column.gather(suspects)):
        return column, 0
    rows = suspects.filter(texts.str.contains(_FORMULA_START) & ~texts.str.contains(_SIGNED_NUMBER))
    if not len(rows):
        return column, 0
    return column.clone().scatter(rows, "'" + column.gather(rows)), len(rows)

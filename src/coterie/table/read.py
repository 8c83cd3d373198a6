"""A file, standard input or a data frame, as one table of cells that are still as typed."""

import codecs
import gzip
import io
import json
import sys
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import polars as pl

from coterie.compute.forks import require_polars_threads
from coterie.table import limits
from coterie.table.delimited import split_cells
from coterie.table.encodings import as_utf8, guess_encoding
from coterie.table.files import File, check_same_columns, find_files, names_files, shown_name
from coterie.table.frames import frame_cells
from coterie.table.layout import data_cells, distinct_names, find_layout
from coterie.table.stream import Stream, joined
from coterie.table.wording import listed, quoted

_MOST_FILE_NOTES = 10
WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Table:
    cells: pl.DataFrame
    name: str
    kind: Literal["csv", "xlsx", "parquet"] = "csv"  # what the labelled copy is written as
    notes: tuple[str, ...] = ()
    path: Path | None = None
    separator: str | None = None
    needs_bom: bool = False  # it came from a program that reads plain UTF-8 as something else
    index: tuple[str, ...] = ()  # the columns that were a data frame's index
    stream: Stream | None = None  # all of the rows, where `cells` are only a sample of them

    @property
    def rows(self) -> int:
        return self.stream.rows if self.stream else self.cells.height


def read_table(source: Any, *, sheet: str | None = None, encoding: str | None = None) -> Table:
    """Read all of a path ("-" is standard input), a folder, a pattern, a frame or an array."""
    require_polars_threads()
    if isinstance(source, str) and source == "-":
        table = read_file(None, sheet, encoding)
    elif names_files(source):
        files = find_files(source)
        tables = [read_file(file.path, sheet, encoding) for file in files]
        table = as_one_table(source, files, tables)
    else:
        cells = frame_cells(source)
        extra = cells.width - source.shape[1] if hasattr(source, "iloc") else 0
        table = Table(cells, "the table", index=tuple(cells.columns[:extra]))
    return checked(table)


def as_one_table(source: Any, files: list[File], tables: list[Table]) -> Table:
    frames = [file.with_keys(table.cells) for file, table in zip(files, tables, strict=True)]
    if len(files) == 1:
        return replace(tables[0], cells=frames[0])
    check_same_columns(files, [frame.columns for frame in frames])
    holders: dict[str, list[str]] = {}
    for table in tables:
        for note in table.notes:
            holders.setdefault(note, []).append(table.name)
    notes = [f"In {listed(names)}: {note}" for note, names in holders.items()]
    listing = isinstance(source, list | tuple)
    path = None if listing else Path(source).expanduser()
    return replace(
        tables[0],
        cells=joined(frames),
        name=shown_name(path) if path else f"{tables[0].name} and {len(files) - 1:,} more",
        notes=(f"Read {len(files):,} files as one table.", *notes[:_MOST_FILE_NOTES]),
        path=path,
        needs_bom=any(table.needs_bom for table in tables),
    )


def checked(table: Table) -> Table:
    limits.check_columns(table.cells.width, table.name)
    if table.cells.is_empty():
        raise ValueError(f"There are no rows of data in {table.name}.")
    for name in table.cells.columns:
        if name.startswith("^") and name.endswith("$"):  # Polars takes it for a pattern
            raise ValueError(
                f"A heading cannot start with ^ and end with $. Rename {quoted(name)}."
            )
    longest = pl.col(pl.String).str.len_bytes().max()
    for column in table.cells.select(longest):
        if (column[0] or 0) > limits.MOST_CELL_CHARACTERS:
            raise limits.cell_too_long(table.name)
    return table


def read_file(path: Path | None, sheet: str | None, encoding: str | None) -> Table:
    name = shown_name(path) if path else "standard input"
    if path is None:
        data = _read_limited(sys.stdin.buffer, name)
    elif not path.is_file():  # a pipe has no size to check first
        with path.open("rb") as stream:
            data = _read_limited(stream, name)
    else:
        limits.check_bytes(path.stat().st_size, name)
        data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        try:
            data = _read_limited(gzip.GzipFile(fileobj=io.BytesIO(data)), name)
        except (OSError, EOFError, zlib.error):
            raise limits.damaged_gzip(name) from None

    if data.startswith(WORKBOOK_MARKS):
        from coterie.table.workbook import read_workbook

        cells, notes = read_workbook(data, name, None if sheet is None else str(sheet))
        return Table(cells, name, "xlsx", tuple(notes), path, index=_unheaded_index(cells))
    if sheet is not None:
        raise ValueError(f"--sheet is for Excel workbooks, and {name} is not one.")
    if data.startswith(b"PAR1") and b"\0" in data:
        try:
            cells = pl.read_parquet(data)
            return Table(cells, name, "parquet", path=path, index=stored_index(io.BytesIO(data)))
        except pl.exceptions.PolarsError:
            raise limits.damaged_parquet(name) from None
    return read_text(data, name, path, encoding)


def stored_index(parquet: Any) -> tuple[str, ...]:
    """pandas saves its index as ordinary columns, and lists them in the file's metadata."""
    try:
        stored = json.loads(pl.read_parquet_metadata(parquet)["pandas"])
        return tuple(name for name in stored["index_columns"] if isinstance(name, str))
    except (KeyError, TypeError, ValueError):
        return ()


def _read_limited(stream: Any, name: str) -> bytes:
    gathered = io.BytesIO()
    while piece := stream.read(2**24):
        limits.check_bytes(gathered.tell() + len(piece), name)
        gathered.write(piece)
    return gathered.getvalue()


def read_text(
    data: bytes, name: str, path: Path | None, encoding: str | None, guessed: str | None = None
) -> Table:
    """`guessed` is the encoding that the text had before the caller changed it."""
    if not encoding:
        encoding = guessed = guess_encoding(data, name)
    utf8 = as_utf8(data, name, encoding) if encoding else data
    utf8 = utf8.removeprefix(codecs.BOM_UTF8)
    if not utf8 or utf8.isspace():
        raise ValueError(f"{name} is empty.")
    if utf8[:200].lstrip().startswith((b'{"', b"{\n", b"[{", b"[\n", b"<?xml", b"<!", b"%PDF")):
        raise limits.not_a_table(name)
    grid = split_cells(utf8, name)
    layout = find_layout(grid)
    cells, notes = data_cells(grid, layout), layout.notes
    if guessed:
        notes.insert(0, f"The text was read as {guessed}; if letters look wrong, pass --encoding.")
    needs_bom = utf8 is not data and not utf8.isascii()
    return Table(
        cells, name, "csv", tuple(notes), path, grid.separator, needs_bom, _unheaded_index(cells)
    )


def _unheaded_index(cells: pl.DataFrame) -> tuple[str, ...]:
    """pandas and R write their index first, and with no heading."""
    first, second = distinct_names(["", ""])
    return (
        (first,)
        if cells.columns[:1] == [first] and cells.columns[1:2] not in ([], [second])
        else ()
    )

"""A file, standard input or a data frame, as one table of cells that are still as typed."""

import codecs
import gzip
import io
import json
import os
import re
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from coterie.table import limits
from coterie.table.delimited import split_cells
from coterie.table.layout import distinct_names, find_layout

_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODINGS = "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1251", "cp932", "gb18030"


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


def read_table(source: Any, *, sheet: str | None = None, encoding: str | None = None) -> Table:
    """Read a path ("-" is standard input), a pandas or Polars frame, or an array."""
    if isinstance(source, str | os.PathLike):
        table = _read_file(source, sheet, encoding)
    else:
        cells = _from_frame(source)
        extra = cells.width - source.shape[1] if hasattr(source, "iloc") else 0
        table = Table(cells, "the table", index=tuple(cells.columns[:extra]))
    limits.check_columns(table.cells.width, table.name)
    if table.cells.is_empty():
        raise ValueError(f"There are no rows of data in {table.name}.")
    longest = pl.col(pl.String).str.len_bytes().max()
    for column in table.cells.select(longest):
        if (column[0] or 0) > limits.MOST_CELL_CHARACTERS:
            raise limits.cell_too_long(table.name)
    return table


def _read_file(source: str | os.PathLike[str], sheet: str | None, encoding: str | None) -> Table:
    path = None if source == "-" else Path(source).expanduser()
    name = path.name.encode(errors="replace").decode() if path else "standard input"
    if path is None:
        data = _read_limited(sys.stdin.buffer, name)
    elif path.is_dir():
        raise IsADirectoryError(f"{source} is a folder. Name the file that holds the table.")
    elif not path.exists():
        raise FileNotFoundError(f"There is no file {source}.")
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
            raise ValueError(f"{name} is a damaged or incomplete gzip file.") from None

    if data.startswith(_WORKBOOK_MARKS):
        from coterie.table.workbook import read_workbook

        cells, notes = read_workbook(data, name, None if sheet is None else str(sheet))
        return Table(cells, name, "xlsx", tuple(notes), path, index=_unheaded_index(cells))
    if sheet is not None:
        raise ValueError(f"--sheet is for Excel workbooks, and {name} is not one.")
    if data.startswith(b"PAR1") and b"\0" in data:
        try:
            cells = pl.read_parquet(data)
            return Table(cells, name, "parquet", path=path, index=_stored_index(data))
        except pl.exceptions.PolarsError:
            raise ValueError(f"{name} is a damaged or incomplete Parquet file.") from None
    return _read_text(data, name, path, encoding)


def _stored_index(parquet: bytes) -> tuple[str, ...]:
    """pandas saves its index as ordinary columns, and lists them in the file's metadata."""
    try:
        stored = json.loads(pl.read_parquet_metadata(io.BytesIO(parquet))["pandas"])
        return tuple(name for name in stored["index_columns"] if isinstance(name, str))
    except (KeyError, TypeError, ValueError):
        return ()


def _read_limited(stream: Any, name: str) -> bytes:
    gathered = io.BytesIO()
    while piece := stream.read(2**24):
        limits.check_bytes(gathered.tell() + len(piece), name)
        gathered.write(piece)
    return gathered.getvalue()


def _read_text(data: bytes, name: str, path: Path | None, encoding: str | None) -> Table:
    utf8, guessed = _as_utf8(data, name, encoding)
    utf8 = utf8.removeprefix(codecs.BOM_UTF8)
    if not utf8 or utf8.isspace():
        raise ValueError(f"{name} is empty.")
    if utf8[:200].lstrip().startswith((b'{"', b"{\n", b"[{", b"[\n", b"<?xml", b"<!", b"%PDF")):
        raise _not_a_table(name)
    grid = split_cells(utf8, name)
    layout = find_layout(grid)
    rows = layout.rows
    unbroken = len(rows) and rows[-1] - rows[0] == len(rows) - 1
    cells = grid.cells.slice(int(rows[0]), len(rows)) if unbroken else grid.cells[rows]
    cells = pl.DataFrame({heading: cells[key] for key, heading in layout.names.items()})
    notes = layout.notes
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


def _as_utf8(data: bytes, name: str, encoding: str | None) -> tuple[bytes, str | None]:
    """The text in UTF-8, and the encoding that it was guessed to have, if it was not that."""
    if encoding:
        try:
            return data.decode(encoding).encode(), None
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"{name} cannot be read with --encoding {encoding}: {error}") from None
    if b"\0" not in data[:16] and (data.isascii() or data.decode(errors="ignore").encode() == data):
        return data, None
    import chardet  # only here, to keep its import off the usual path

    guess = chardet.detect(_telling_words(data), include_encodings=_ENCODINGS)["encoding"]
    if guess is None:
        raise _not_a_table(name)
    try:
        return data.decode(guess).encode(), codecs.lookup(guess).name
    except UnicodeError:
        raise _not_a_table(name) from None


def _telling_words(data: bytes) -> bytes:
    """The distinct words that are not ASCII, which a table's digits and commas would drown."""
    first = re.search(rb"[\x80-\xff]", data)
    if not first or b"\0" in data[:1000]:
        return data
    start = max(0, first.start() - 30)
    words = re.findall(rb"[@-~]{0,30}[\x80-\xff][ @-\xff]*", data[start : start + 1_000_000])
    return b" ".join(dict.fromkeys(words)) + b"\n"  # so that no character seems cut short


def _not_a_table(name: str) -> ValueError:
    return ValueError(
        f"{name} does not look like CSV, aligned text, Excel or Parquet. "
        "Save it as one of those, or name its --encoding."
    )


def _from_frame(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    if isinstance(frame, pl.DataFrame):
        return frame
    if isinstance(frame, np.ndarray) and frame.ndim == 2:
        return pl.DataFrame(frame, distinct_names([""] * frame.shape[1]), orient="row")
    if not hasattr(frame, "iloc") or frame.ndim != 2:
        raise TypeError(f"Expected a path or a pandas or Polars frame, not {type(frame).__name__}.")
    if any(frame.index.names) or frame.index.dtype.kind == "O":
        frame = frame.reset_index(allow_duplicates=True)
    headings = [" ".join(map(str, c)) if isinstance(c, tuple) else str(c) for c in frame.columns]
    names = distinct_names(headings)
    return pl.DataFrame({name: _from_pandas(frame.iloc[:, i]) for i, name in enumerate(names)})


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype == "category":  # whatever its values, the user has said what it is
        return _from_pandas(column.astype(object)).cast(pl.String).cast(pl.Categorical)
    try:
        converted = pl.from_pandas(column)
        assert isinstance(converted, pl.Series)
        if not isinstance(converted.dtype, pl.Object | pl.BaseExtension):
            return converted
    except (
        ImportError,
        TypeError,
        ValueError,
        OverflowError,
        NotImplementedError,
        pl.exceptions.PolarsError,
    ):
        pass  # pyarrow is absent, or the column mixes types
    pairs = zip(column.tolist(), column.isna().tolist(), strict=True)
    return pl.Series([None if absent else str(cell) for cell, absent in pairs], dtype=pl.String)

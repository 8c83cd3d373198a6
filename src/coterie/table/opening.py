"""Opening a table: whole if the memory budget allows, and otherwise as a stream with a sample."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
import polars as pl

from coterie.compute.forks import require_polars_threads
from coterie.compute.parts import LocalParts, Parts, is_dask
from coterie.compute.samples import LEARNING_ROWS
from coterie.compute.threads import thread_count
from coterie.table import limits
from coterie.table.budget import Budget, budget_for
from coterie.table.files import File, find_files, names_files
from coterie.table.frames import frame_cells
from coterie.table.read import (
    WORKBOOK_MARKS,
    Table,
    as_one_table,
    checked,
    read_file,
    read_table,
    stored_index,
)
from coterie.table.stream import Batch, Source, joined, open_stream

_PEEK_BYTES = 1 << 16
_MOST_COUNTED_BYTES = 600_000_000
_WHOLE_TEXT_BYTES = 1 << 18  # among many files, one this short is a batch by itself
_BATCHES_PER_TASK = 4
_GLANCED_BATCHES = 6
_MOST_TASK_CELLS = 200_000_000


class Piece(Protocol):
    """Part of a file that can be read without the rest. `read` is serial, and `decode` is not."""

    @property
    def lengths(self) -> list[int]: ...

    def read(self, columns: Sequence[str] | None) -> Iterator[Any]: ...

    def decode(self, read: Any) -> Batch: ...


class _Size(NamedTuple):
    kind: str
    cells: float
    text_bytes: float


def open_table(
    source: Any,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    memory: str | float | None = None,
    scheduler: str | None = None,
    n_jobs: int | None = None,
    is_lines: Callable[[list[str]], bool] = lambda _: False,
) -> Table:
    """Like `read_table`, but Dask's rows, and files past the budget, come as `Table.stream`.

    `is_lines` tells from the columns whether they will only be rolled up, which a glance prepares.
    """
    require_polars_threads()
    if memory is None and scheduler is None and not (names_files(source) or is_dask(source)):
        return read_table(source)
    budget = budget_for(memory, thread_count(n_jobs))
    client = None
    if scheduler is not None:
        from coterie.compute.dask_parts import connect

        if not (is_dask(source) or (names_files(source) and source != "-")):
            raise ValueError("--scheduler needs files that the workers can read, or a Dask frame.")
        client = connect(scheduler)
    if is_dask(source):
        return _open_dask(source, budget, client)
    files = find_files(source) if names_files(source) and source != "-" else []
    sizes = [_size(file) for file in files]
    cells, text = sum(size.cells for size in sizes), sum(size.text_bytes for size in sizes)
    if sheet is not None or not all(size.kind for size in sizes):
        if client:
            raise ValueError("--scheduler reads Parquet and CSV files. Save the table as one.")
    elif client or (files and not budget.holds(cells, text)):
        return _open_files(source, files, sizes, encoding, budget, client, is_lines)
    return read_table(source, sheet=sheet, encoding=encoding)


def as_stream(table: Table, n_jobs: int | None) -> Table:
    """A table in memory, for work that takes only streams."""
    if table.stream:
        return table
    budget = budget_for(None, thread_count(n_jobs))
    frames = list(table.cells.iter_slices(max(1, budget.batch_cells(0) // table.cells.width)))
    parts = LocalParts[Batch](lambda: map(Batch, frames), budget.threads)
    return _sampled(table, lambda _: parts, list(map(len, frames)), LEARNING_ROWS)


def _sampled(table: Table, source: Source, lengths: Sequence[int], size: int) -> Table:
    if not any(lengths):
        return checked(replace(table, cells=table.cells.clear()))
    stream, sample, notes = open_stream(source, lengths, size)
    return checked(replace(table, cells=sample, stream=stream, notes=(*table.notes, *notes)))


def _size(file: File) -> _Size:
    """An estimate from a glance. The kind is empty for what cannot be streamed."""
    if not file.path.is_file():
        return _Size("", 0, 0)
    size = float(file.path.stat().st_size)
    with file.path.open("rb") as stream:
        head = stream.read(_PEEK_BYTES)
    if head.startswith(b"PAR1") and b"\0" in head:
        try:
            frame = pl.scan_parquet(file.path, glob=False, hive_partitioning=False)
            types, rows = frame.collect_schema().dtypes(), frame.select(pl.len()).collect().item()
        except pl.exceptions.PolarsError:
            raise limits.damaged_parquet(file.name) from None
        numbers = sum(kind.is_numeric() for kind in types)
        return _Size("parquet", rows * len(types), max(0, size - 8 * rows * numbers))
    if head.startswith(b"\x1f\x8b"):
        head, size = _unpacked(file)
    if not head or head.startswith((*WORKBOOK_MARKS, b"PAR1")):
        return _Size("", 0, 0)
    marks = len(re.findall(rb"[,;|\t\n]", head))
    marks = marks if marks > 2 * head.count(b"\n") else len(head.split())
    return _Size("text", size * marks / len(head), size)


def _unpacked(file: File) -> tuple[bytes, float]:
    """How a gzip file starts, and its size: counted, unless it is plainly too much to hold."""
    try:
        with file.path.open("rb") as packed, gzip.open(packed) as stream:
            head = stream.read(16 * _PEEK_BYTES)
            while True:
                size = stream.tell() * file.path.stat().st_size / packed.tell()
                if size > _MOST_COUNTED_BYTES or not stream.read(16 * _PEEK_BYTES):
                    return head, size
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise limits.damaged_gzip(file.name) from None


def _open_files(
    source: Any,
    files: list[File],
    sizes: list[_Size],
    encoding: str | None,
    budget: Budget,
    client: Any,
    is_lines: Callable[[list[str]], bool],
) -> Table:
    pieces: list[Piece] = []
    heads = []
    for file, size in zip(files, sizes, strict=True):
        own, head = _cut_up(
            file._replace(path=file.path.absolute()), size, encoding, budget, client
        )
        if client and size.cells > _MOST_TASK_CELLS * max(1, len(own)):
            raise ValueError(
                f"{file.name} cannot be shared among workers, as it is gzipped, in UTF-16 or in "
                "very long row groups. Save it in several files, or leave out --scheduler."
            )
        pieces += own
        heads.append(replace(head, path=file.path))
    table = as_one_table(source, files, heads)
    limits.check_columns(table.cells.width, table.name)
    if client:
        batches: Source = partial(_on_workers, pieces, client)
        lengths = [sum(piece.lengths) for piece in pieces]
    else:
        batches = partial(_in_turn, pieces, budget.threads)
        lengths = [length for piece in pieces for length in piece.lengths]
    wanted = budget.sample_size(table.cells.width)
    if client or any(size.kind != "text" for size in sizes) or not is_lines(table.cells.columns):
        return _sampled(table, batches, lengths, wanted)
    chosen = np.unique(np.linspace(0, len(lengths) - 1, _GLANCED_BATCHES).round().astype(int))
    few = partial(_in_turn, pieces, budget.threads, only=set(chosen.tolist()))
    glimpse, sample, _ = open_stream(few, [lengths[at] for at in chosen], wanted)
    stream = replace(glimpse, source=batches, lengths=tuple(lengths), glanced=True)
    return checked(replace(table, cells=sample, stream=stream))


def _cut_up(
    file: File, size: _Size, encoding: str | None, budget: Budget, client: Any
) -> tuple[Sequence[Piece], Table]:
    """A file's pieces, and a table with its columns and the notes on its layout."""
    each = _BATCHES_PER_TASK if client else 1 << 40
    if size.kind == "parquet":
        from coterie.table.parquet_pieces import parquet_pieces

        head = pl.DataFrame(schema=pl.read_parquet_schema(file.path))
        table = Table(head, file.name, "parquet", index=stored_index(file.path))
        return parquet_pieces(file, budget, each), table
    if size.text_bytes > _WHOLE_TEXT_BYTES:
        from coterie.table.text_pieces import text_pieces

        return text_pieces(file, encoding, budget, each)
    table = read_file(file.path, None, encoding)
    return [_WholeFile(file, encoding, [table.rows])], replace(table, cells=table.cells.clear())


@dataclass(frozen=True)
class _WholeFile:
    file: File
    encoding: str | None
    lengths: list[int]

    def read(self, columns: Sequence[str] | None) -> Iterator[None]:
        yield None

    def decode(self, read: None) -> Batch:
        return Batch(self.file.with_keys(read_file(self.file.path, None, self.encoding).cells))


def _in_turn(
    pieces: list[Piece], threads: int, columns: Sequence[str] | None, only: set[int] | None = None
) -> Parts[Batch]:
    def read() -> Iterator[tuple[Piece, Any]]:
        jobs = ((piece, own) for piece in pieces for own in piece.read(columns))
        return (job for at, job in enumerate(jobs) if only is None or at in only)

    return LocalParts[tuple[Piece, Any]](read, threads).then(lambda job: job[0].decode(job[1]))


def _on_workers(pieces: list[Piece], client: Any, columns: Sequence[str] | None) -> Parts[Batch]:
    from coterie.compute.dask_parts import DaskParts

    return DaskParts(pieces, client).then(partial(_read_piece, columns))


def _read_piece(columns: Sequence[str] | None, piece: Piece) -> Batch:
    batches = [piece.decode(read) for read in piece.read(columns)]
    oddities = sum((batch.oddities for batch in batches[1:]), batches[0].oddities)
    return Batch(joined([batch.cells for batch in batches]), oddities)


def _open_dask(source: Any, budget: Budget, client: Any) -> Table:
    from coterie.compute.dask_arrays import row_blocks
    from coterie.compute.dask_parts import DaskParts

    parts = DaskParts[Any](row_blocks(source), client).kept().then(_as_batch)
    like = frame_cells(
        source._meta if hasattr(source, "columns") else np.empty((0, source.shape[1]))
    )
    extra = like.width - source.shape[1]
    table = Table(like, "the table", "parquet", index=tuple(like.columns[:extra]))
    lengths = list(parts.map(_length))
    return _sampled(table, lambda _: parts, lengths, budget.sample_size(like.width))


def _as_batch(partition: Any) -> Batch:
    return Batch(frame_cells(partition))


def _length(batch: Batch) -> int:
    return batch.cells.height

"""A large Parquet file, read a few row groups at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from coterie.table.budget import Budget
from coterie.table.files import File
from coterie.table.limits import damaged_parquet
from coterie.table.stream import Batch


@dataclass(frozen=True)
class ParquetPiece:
    file: File
    groups: tuple[int, ...]
    rows: int
    batch_rows: int

    @property
    def lengths(self) -> list[int]:
        whole, rest = divmod(self.rows, self.batch_rows)
        return [self.batch_rows] * whole + [rest] * bool(rest)

    def read(self, columns: Sequence[str] | None) -> Iterator[Any]:
        with _opened(self.file) as reader:
            names = [n for n in reader.schema_arrow.names if columns is None or n in columns]
            wanted = None if columns is None else names or reader.schema_arrow.names[:1]
            yield from reader.iter_batches(self.batch_rows, self.groups, wanted)

    def decode(self, read: Any) -> Batch:
        return Batch(self.file.with_keys(pl.DataFrame(read)))


def parquet_pieces(file: File, budget: Budget, batches_each: int) -> list[ParquetPiece]:
    """Pieces of about so many batches, unless a row group is longer."""
    with _opened(file) as reader:
        groups = [reader.metadata.row_group(i) for i in range(reader.num_row_groups)]
        rows, columns = reader.metadata.num_rows, reader.metadata.num_columns
    cell_bytes = sum(group.total_byte_size for group in groups) / max(1, rows * columns)
    batch_rows = max(1, budget.batch_cells(max(0, cell_bytes - 8), columns) // max(1, columns))
    pieces, run, length = [], [], 0
    for index, group in enumerate(groups):
        run.append(index)
        length += group.num_rows
        if length >= batches_each * batch_rows or index == len(groups) - 1:
            pieces.append(ParquetPiece(file, tuple(run), length, batch_rows))
            run, length = [], 0
    return [piece for piece in pieces if piece.rows]


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    try:
        # With a buffer, even a file that is one row group is read bit by bit.
        with pq.ParquetFile(file.path, buffer_size=1 << 20, pre_buffer=False) as reader:
            yield reader
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise damaged_parquet(file.name) from None

"""Writing a stream back out with its added columns, a batch at a time."""

import contextvars
import io
import secrets
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from coterie.table.read import Table
from coterie.table.write import (
    COMPRESSION,
    defused,
    defusing_notes,
    system_errors,
    with_added,
    write_table,
)

Adding = Callable[[pl.DataFrame], pl.DataFrame]  # from a batch to the columns that are added to it


def write_stream(table: Table, adding: Adding, path: Path) -> list[str]:
    """Write every row with its added columns, and give notes on what had to change.

    Workers on a cluster write their own batches, so there `path` becomes a folder of Parquet files.
    """
    assert table.stream
    stream, blank = table.stream, replace(table, cells=table.cells.clear(), stream=None)
    like, notes = with_added(blank, adding(table.cells.head(1)).clear())
    changed = 0

    def written(task: Callable[..., tuple[Any, int]]) -> Iterator[Any]:
        nonlocal changed
        for content, own in stream.each("Writing the results", task, None, count()):
            changed += own
            yield content

    if stream.remote:
        folder = path.absolute() if table.kind == "parquet" else path.absolute().with_name("parts")
        folder.mkdir()
        parts = list(written(partial(_write_part, blank, adding, folder)))
        if table.kind != "parquet":
            stream.on_a_worker(partial(_join_parts, parts, path.absolute()))
            shutil.rmtree(folder)
    elif table.kind == "parquet":
        _sink(written(partial(_encode, blank, adding)), like.schema, path)
    else:
        with path.open("wb") as file:
            file.writelines(written(partial(_encode, blank, adding)))
    return [*notes, *defusing_notes(changed)]


def _encode(blank: Table, adding: Adding, cells: pl.DataFrame, index: int) -> tuple[Any, int]:
    """A frame for Parquet, or else the bytes of CSV; and the count of cells that were defused."""
    cells = with_added(replace(blank, cells=cells), adding(cells))[0]
    if blank.kind == "parquet":
        return cells, 0
    (cells, changed), text = defused(cells, 1, header=not index), io.BytesIO()
    cells.write_csv(text, include_header=not index, include_bom=blank.needs_bom and not index)
    return text.getvalue(), changed


def _write_part(
    blank: Table, adding: Adding, folder: Path, cells: pl.DataFrame, index: int
) -> tuple[Path, int]:
    content, changed = _encode(blank, adding, cells, index)
    if not folder.is_dir():
        raise OSError(f"A worker cannot see {folder.parents[1]}. Choose an --out that all share.")
    path = folder / f"part-{index:06}.parquet"
    # A worker that is taken for lost may still be writing, so each writes a file of its own.
    draft = folder.with_name(f".{path.name}-{secrets.token_hex(4)}")
    if isinstance(content, bytes):
        draft.write_bytes(content)
    else:
        write_table(content, blank, draft)
    return draft.replace(path), changed


def _join_parts(parts: list[Path], path: Path) -> None:
    with path.open("wb") as whole:
        for part in parts:
            with part.open("rb") as text:
                shutil.copyfileobj(text, whole, 1 << 20)


@system_errors()
def _sink(frames: Iterator[pl.DataFrame], schema: pl.Schema, path: Path) -> None:
    """Polars draws the frames from a thread of its own, and would wrap an error from them."""
    context, errors = contextvars.copy_context(), []

    def draw(*_: Any) -> Iterator[pl.DataFrame]:
        try:
            while (frame := context.run(next, frames, None)) is not None:
                yield frame
        except BaseException as error:
            errors.append(error)

    register_io_source(draw, schema=schema).sink_parquet(path, compression=COMPRESSION)
    if errors:
        raise errors[0]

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
from typing import Any, Generic, NamedTuple, TypeVar

import polars as pl
from polars.io.plugins import register_io_source

from coterie.table.read import Table
from coterie.table.write import COMPRESSION, defused, defusing_notes, with_added

Extra = TypeVar("Extra")
PART_NAMES = "part-*.parquet"


class Labelled(NamedTuple, Generic[Extra]):
    added: pl.DataFrame
    extra: Extra  # whatever else was learnt from the batch


def write_stream(
    table: Table, label: Callable[[pl.DataFrame], Labelled[Extra]], path: Path
) -> tuple[list[Extra], list[str]]:
    """Write every row with what `label` adds to its batch. Gives each batch's extra, and notes.

    Workers on a cluster write their own batches, so there `path` becomes a folder of Parquet files.
    """
    assert table.stream
    stream, blank = table.stream, replace(table, cells=table.cells.clear(), stream=None)
    like, notes = with_added(blank, label(table.cells.head(1)).added.clear())
    extras: list[Extra] = []
    changed = 0

    def written(task: Callable[..., tuple[Any, Extra, int]]) -> Iterator[Any]:
        nonlocal changed
        for content, extra, own in stream.each("Writing the results", task, None, count()):
            extras.append(extra)
            changed += own
            yield content

    if stream.remote:
        folder = path.absolute() if table.kind == "parquet" else path.absolute().with_name("parts")
        folder.mkdir()
        parts = list(written(partial(_write_part, blank, label, folder)))
        if table.kind != "parquet":
            stream.on_a_worker(partial(_join_parts, parts, path.absolute()))
            shutil.rmtree(folder)
    elif table.kind == "parquet":
        _sink(written(partial(_encode, blank, label)), like.schema, path)
    else:
        with path.open("wb") as file:
            file.writelines(written(partial(_encode, blank, label)))
    return extras, [*notes, *defusing_notes(changed)]


def _encode(
    blank: Table, label: Callable[[pl.DataFrame], Labelled[Extra]], cells: pl.DataFrame, index: int
) -> tuple[Any, Extra, int]:
    """A frame for Parquet, or else the bytes of CSV; the extra; and the count of cells defused."""
    added, extra = label(cells)
    cells = with_added(replace(blank, cells=cells), added)[0]
    if blank.kind == "parquet":
        return cells, extra, 0
    (cells, changed), text = defused(cells, 1, header=not index), io.BytesIO()
    cells.write_csv(text, include_header=not index, include_bom=blank.needs_bom and not index)
    return text.getvalue(), extra, changed


def _write_part(
    blank: Table,
    label: Callable[[pl.DataFrame], Labelled[Extra]],
    folder: Path,
    cells: pl.DataFrame,
    index: int,
) -> tuple[Path, Extra, int]:
    content, extra, changed = _encode(blank, label, cells, index)
    if not folder.is_dir():
        raise OSError(f"A worker cannot see {folder.parents[1]}. Choose an --out that all share.")
    path = folder / PART_NAMES.replace("*", f"{index:06}")
    # A worker that is taken for lost may still be writing, so each writes a file of its own.
    draft = folder.with_name(f".{path.name}-{secrets.token_hex(4)}")
    if isinstance(content, bytes):
        draft.write_bytes(content)
    else:
        content.write_parquet(draft, compression=COMPRESSION)
    return draft.replace(path), extra, changed


def _join_parts(parts: list[Path], path: Path) -> None:
    with path.open("wb") as whole:
        for part in parts:
            with part.open("rb") as text:
                shutil.copyfileobj(text, whole, 1 << 20)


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

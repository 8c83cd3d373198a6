"""What every result does: write its folder, hand back a labelled table, show in a notebook."""

import html
import json
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from coterie.api.output import staged
from coterie.compute import progress
from coterie.table.read import Table
from coterie.table.write import as_writable, with_added, write_table
from coterie.table.write_stream import Adding, write_stream

PathLike = str | os.PathLike[str]


def write_results(
    folder: Path,
    force: bool,
    table: Table,
    added: pl.DataFrame | Adding,
    stem: str,
    files: Callable[[tuple[str, ...]], Mapping[str, str | pl.DataFrame]],
) -> tuple[str, ...]:
    """Write `table` with the `added` columns as `stem`.csv, .xlsx or .parquet, and other files.

    For a stream, `added` makes those columns for each batch.
    `files` takes the notes on what had to change in that table, which are also returned. It gives
    each other file's text, or a frame for a CSV file, and runs while the table is being written.
    """
    progress.report("Writing the results", 0)
    with staged(folder, force, table.path) as staging, ThreadPoolExecutor(1) as aside:
        target = staging / f"{stem}.{table.kind}"
        if isinstance(added, pl.DataFrame):
            cells, notes = with_added(table, added)
            cells, more = as_writable(cells, table)
            written = aside.submit(write_table, cells, table, target)
            _write_files(files(found := (*notes, *more)), table, staging)
            written.result()
        else:
            # Only the pass can tell whether it has notes, and it seldom has.
            early = aside.submit(files, ())
            found = tuple(write_stream(table, added, target))
            contents = early.result()
            _write_files(files(found) if found else contents, table, staging)
    return found


def _write_files(files: Mapping[str, str | pl.DataFrame], table: Table, folder: Path) -> None:
    for name, content in files.items():
        if isinstance(content, str):
            (folder / name).write_text(content, encoding="utf-8")
        else:
            plain = Table(content, name, needs_bom=table.needs_bom)
            write_table(as_writable(content, plain)[0], plain, folder / name)


def with_notes(result: Any, notes: tuple[str, ...]) -> Any:
    """A result whose `findings` also hold these notes on what was written."""
    return replace(result, findings=replace(result.findings, notes=result.findings.notes + notes))


def json_data(summary: Mapping[str, Any]) -> dict[str, Any]:
    """The summary as its file would give it back. JSON has no NaN or infinity, so they are None."""
    return json.loads(json.dumps(summary), parse_constant=lambda _: None)


def json_text(summary: Mapping[str, Any]) -> str:
    return json.dumps(json_data(summary), indent=1, ensure_ascii=False) + "\n"


def is_pandas(source: Any) -> bool:
    return hasattr(source, "iloc")


def frame_like(source: Any, cells: pl.DataFrame) -> Any:
    """The cells as a pandas frame if the user gave one, and otherwise as they are."""
    if not is_pandas(source):
        return cells
    import pandas as pd

    return pd.DataFrame({column.name: column.to_numpy() for column in cells})


def labelled_frame(source: Any, table: Table, added: pl.DataFrame) -> Any:
    """The user's own frame, or what was read from their file, with the `added` columns."""
    cells = with_added(table, added)[0]
    if not is_pandas(source):
        return cells
    kept = cells.columns[-added.width - source.shape[1] : -added.width]
    clashes = {old: new for old, new in zip(source, kept, strict=True) if old in added.columns}
    return source.rename(columns=clashes).assign(**{c.name: c.to_numpy() for c in added})


def notebook_frame(report: str, title: str) -> str:
    """For `_repr_html_`. A frame keeps the report's styles and the notebook's apart."""
    page, style = html.escape(report), "width:100%;height:720px;border:0"
    return f'<iframe title="{title}" sandbox srcdoc="{page}" style="{style}"></iframe>'

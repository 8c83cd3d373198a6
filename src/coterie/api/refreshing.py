"""`coterie.refresh` and its result."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from coterie.api.model import as_segment_model
from coterie.api.results import PathLike, frame_like, json_data
from coterie.api.rows import LabelledRows
from coterie.api.segmentation import Segmentation
from coterie.compute import progress
from coterie.segments.changes import drift_summary
from coterie.segments.model import Model
from coterie.segments.moves import Renewal
from coterie.segments.options import Options, command_line
from coterie.segments.refresh import refit
from coterie.segments.rolling import are_lines
from coterie.table.dates import Order
from coterie.table.opening import open_table
from coterie.table.read import Table, read_table

_KINDS = ("csv", "xlsx", "parquet")


def refresh(
    model: Any,
    table: Any,
    *,
    previous: Any = None,
    id: str | None = None,
    out: PathLike | None = None,
    force: bool = False,
    as_of: Any = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    date_order: Order | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> "Refreshed":
    """Refit a model on the rows of a path or frame. Each segment keeps its number and name.

    model : a model.json or its folder, a loaded model, or the result of `segment` or `refresh`
    previous, id : last period's labelled table or its folder, and the column that names a row
    as_of : for transactions, the day that recency counts to
    sheet, encoding, decimal, date_order : how to read a file, where it cannot tell
    seed, n_jobs : the random starts of the check on stability; the threads
    out, force : also save the result in this folder, as `.save` does
    """
    held = as_segment_model(model, "refresh")
    if id is not None and previous is None:
        previous = _labelled_beside(held._path)
    reading = {"sheet": sheet, "encoding": encoding, "decimal": decimal, "date_order": date_order}
    asked = Options(id=id, seed=seed, n_jobs=n_jobs, **reading)  # type: ignore[arg-type]
    progress.report("Reading the table", 0)
    lines = _opened(table, held._model, asked)
    earlier = None if previous is None else read_table(_labelled_table(previous))
    arguments = asked.arguments(as_of=as_of, previous=earlier and (earlier.path or "PREVIOUS"))
    command = command_line("refresh", lines, arguments, held._path or "MODEL")
    found = refit(held._model, lines, asked, as_of, earlier, command)
    fitted = found.fitted
    rows = table, fitted.table, fitted.placement, fitted.model, fitted.table is not lines
    result = Refreshed(*rows, fitted.choice, fitted.findings, found.renewal)
    if out is not None:
        result.save(out, force=force)
    return result


def _opened(source: Any, model: Model, asked: Options) -> Table:
    """Lines may come as a stream, since only what they roll up to is refitted."""
    reading: dict[str, Any] = {"sheet": asked.sheet, "encoding": asked.encoding}
    if model.roll_up:
        is_lines = partial(are_lines, model.roll_up, model.refit_columns)
        table = open_table(source, **reading, n_jobs=asked.n_jobs, is_lines=is_lines)
        if not table.stream or is_lines(table.cells.columns):
            return table
    return read_table(source, **reading)


def _labelled_table(previous: Any) -> Any:
    if isinstance(previous, LabelledRows):
        return previous.table
    if isinstance(previous, str | os.PathLike) and Path(previous).expanduser().is_dir():
        return _labelled_beside(Path(previous).expanduser() / "model.json")
    return previous


def _labelled_beside(model: Path | None) -> Path:
    files = [model.with_name(f"segments.{kind}") for kind in _KINDS] if model else []
    if found := [file for file in files if file.exists()]:
        return max(found, key=lambda file: file.stat().st_mtime)
    raise ValueError("To see who moved, name last period's labelled table with --previous.")


@dataclass(frozen=True, repr=False, eq=False)
class Refreshed(Segmentation):
    """A segmentation whose numbers and names are those of the model that it started from."""

    renewal: Renewal  # how it compares with that model, as plain data

    @property
    def drift(self) -> bool:
        """Whether these rows differ from the old model's, by more than chance and materially."""
        return bool(self.renewal.drift)

    @property
    def kept(self) -> float:
        """The share of rows in the same segment as in `previous`, or else under the old model."""
        return self.renewal.flow.kept

    @property
    def moves(self) -> Any:
        """A row for each id of either period, with both its segments; None without `previous`."""
        moves = self.renewal.moves
        return moves and frame_like(self._source, moves.table(self._model.names))

    @property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds."""
        summary, renewal = super().summary, self.renewal
        pairs = zip(summary["segments"], self.findings.segments, renewal.old_shares, strict=True)
        for entry, segment, share in pairs:
            entry |= {"generated_name": segment.generated_name, "fitted_share": float(share)}
        summary |= drift_summary(renewal.drift, renewal.flaws)
        summary["agreement_with_old_model"] = renewal.refit.kept
        if renewal.moves:
            flow = renewal.moves.flow
            summary["moves"] = {
                "kept": flow.kept,
                "counts": flow.counts[:-1, :-1].tolist(),
                "new": flow.joined.tolist(),
                "gone": flow.left.tolist(),
            }
        return json_data(summary)

    def report(self) -> str:
        """The text of report.html."""
        from coterie.report.refreshed import render_refresh

        return render_refresh(self.findings, self.choice, self.renewal)

    def _files(self) -> dict[str, Any]:
        moves = self.renewal.moves
        return super()._files() | ({"moves.csv": moves.table(self._model.names)} if moves else {})

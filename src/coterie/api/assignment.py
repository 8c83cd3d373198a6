"""`coterie.assign` and its result."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from coterie.api.model import as_model, as_segment_model
from coterie.api.results import (
    PathLike,
    json_data,
    json_text,
    notebook_frame,
    write_results,
)
from coterie.api.rows import LabelledRows
from coterie.compute import progress
from coterie.compute.parts import is_dask
from coterie.segments.assign import place_all, tally_stream
from coterie.segments.changes import Assessment, assess
from coterie.segments.drift import Drift
from coterie.segments.model_file import model_text
from coterie.segments.options import Options, command_line
from coterie.segments.rolling import are_lines, roll_again
from coterie.table.dates import Order
from coterie.table.formats import Spelling
from coterie.table.opening import open_table
from coterie.table.reading import model_names, reading_for


def assign(
    model: Any,
    table: Any,
    *,
    out: PathLike | None = None,
    force: bool = False,
    as_of: Any = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    date_order: Order | None = None,
    memory: str | float | None = None,
    scheduler: str | None = None,
    n_jobs: int | None = None,
) -> "Assignment":
    """Give the rows of a path or frame their segments, and look for drift. Nothing is refitted.

    model : a model.json or its folder, a loaded model, or the result of `segment` or `refresh`
    as_of : for transactions, the day that recency counts to
    sheet, encoding, decimal, date_order : how to read a file, where it cannot tell
    memory, scheduler : the budget past which files are streamed; a Dask cluster to read them on
    out, force : also save the result in this folder, as `.save` does
    """
    if hasattr(model := as_model(model), "target"):  # the model of `predict`
        if memory or scheduler or is_dask(table):
            raise ValueError(
                "The model of `predict` scores tables in memory, with no --memory or Dask."
            )
        how = {"sheet": sheet, "encoding": encoding, "decimal": decimal, "date_order": date_order}
        return model.assign(table, out=out, force=force, n_jobs=n_jobs, **how)
    held = as_segment_model(model, "assign")
    frozen, spelling = held._model, Spelling(decimal, date_order)
    opening: dict[str, Any] = {"sheet": sheet, "encoding": encoding, "memory": memory}
    asked = Options(**opening, decimal=decimal, date_order=date_order)
    progress.report("Reading the table", 0)
    is_lines = partial(are_lines, frozen.roll_up, frozen.preparation.sources)
    lines = open_table(table, **opening, scheduler=scheduler, n_jobs=n_jobs, is_lines=is_lines)
    rolled = roll_again(frozen.roll_up, lines, frozen.preparation.sources, spelling, as_of, n_jobs)
    read = rolled.table
    progress.report("Placing every row", 0)
    reading = reading_for(frozen.preparation, read, spelling)
    placement, tally = (
        (reading, tally_stream(frozen, reading, read.stream))
        if read.stream
        else place_all(frozen, reading, read.cells, n_jobs)
    )
    command = command_line("assign", read, asked.arguments(as_of=as_of), held._path or "MODEL")
    headings = model_names(read.cells.columns, frozen.training.roles, reading)
    found = assess(frozen, tally, read.name, headings, read.notes, command, rolled.summary)
    found = replace(found, tally=replace(tally, flaws=rolled.flaws + tally.flaws))
    result = Assignment(table, read, placement, frozen, read is not lines, found, held._path)
    return result if out is None else result.write_folder(Path(out).expanduser(), force)


@dataclass(frozen=True, repr=False, eq=False)
class Assignment(LabelledRows):
    """What `assign` returns. It also works as the array of labels."""

    assessment: Assessment  # all that the report says, as plain data
    _model_path: Path | None

    @property
    def drift(self) -> bool:
        """Whether these rows differ from the training rows, by more than chance and materially."""
        return bool(self.assessment.drift)

    @property
    def shifts(self) -> Drift:
        """The change in the segments' shares, and in each column."""
        return self.assessment.drift

    @property
    def notes(self) -> tuple[str, ...]:
        """On what was skipped, cells that could not be read, and categories never seen."""
        return self.assessment.notes

    @property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds."""
        return json_data(self.assessment.summary())

    def report(self) -> str:
        """The text of report.html."""
        from coterie.report.assigned import render_assignment

        return render_assignment(self.assessment)

    def save(self, path: PathLike, *, force: bool = False) -> Path:
        """Write the labelled table, summary and report to a folder, with a copy of the model."""
        self.write_folder(folder := Path(path).expanduser(), force)
        return folder

    def write_folder(self, folder: Path, force: bool) -> "Assignment":
        """Write the files. The result has this one's notes, and any on what was written."""

        def noted(notes: tuple[str, ...]) -> "Assignment":
            return replace(self, assessment=replace(self.assessment, notes=(*self.notes, *notes)))

        def files(notes: tuple[str, ...]) -> dict[str, str]:
            return assignment_files(noted(notes).assessment, folder, self._model_path)

        return noted(write_results(folder, force, self._table, self._added, "segments", files))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.labels, dtype)

    def __len__(self) -> int:
        return self._table.rows

    def __repr__(self) -> str:
        sizes, drift = (
            self.assessment.tally.census.sizes.tolist(),
            "drift" if self.drift else "no drift",
        )
        return "\n".join(
            [f"{len(self):,} rows assigned, {drift}; segment sizes {sizes}", *self.notes]
        )

    def _repr_html_(self) -> str:
        return notebook_frame(self.report(), "Assigned rows")


def assignment_files(found: Assessment, folder: Path, model_path: Path | None) -> dict[str, str]:
    """The files that go beside the labelled table. The model's own file is never written over."""
    from coterie.report.assigned import render_assignment

    files = {"summary.json": json_text(found.summary()), "report.html": render_assignment(found)}
    if not model_path or model_path.resolve() != (folder / "model.json").resolve():
        files["model.json"] = model_text(found.model)
    return files

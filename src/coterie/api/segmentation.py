"""`coterie.segment` and its result."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from coterie.api.assignment import Assignment
from coterie.api.model import Renaming
from coterie.api.results import (
    PathLike,
    frame_like,
    is_pandas,
    json_data,
    json_text,
    notebook_frame,
    write_results,
)
from coterie.api.rows import LabelledRows
from coterie.compute import progress
from coterie.segments.findings import Findings
from coterie.segments.fit import fit_segments
from coterie.segments.micro_clusters import exact_range
from coterie.segments.model_file import model_text
from coterie.segments.options import Options
from coterie.selection.choice import KChoice, Verdict
from coterie.table.layout import distinct_names
from coterie.table.opening import open_table
from coterie.table.read import Table, read_table
from coterie.table.wording import find_name

if TYPE_CHECKING:
    from coterie.api.plots import Plots
    from coterie.api.refreshing import Refreshed


def segment(
    table: Any, k: Any = None, *, out: PathLike | None = None, force: bool = False, **options: Any
) -> "Segmentation":
    """Find, name and describe the segments of a table: a path, or a pandas, Polars or Dask frame.

    The options are those of `coterie segment`, with underscores for hyphens:

    k : a number, or a range to choose from; by default it is chosen
    method, height : "kmeans", a linkage such as "ward", or "divisive"; where to cut a tree
    use, describe, ignore, id : lists of columns, to say what each is for
    number, category, date : lists of columns, to say how each is read
    amount, weight : a column to share out among the segments; a column of row weights
    per : roll up to one row for each value of this column: purchases with an amount, or a panel
    quantity, price, invoice, shares, as_of : for purchases; see docs/transactions.md
    column_weights : such as {"income": 2}
    scale : "auto", "standard" or "raw"
    centre_rows, ratings : centre each row's ratings on their mean; which columns those are
    sheet, encoding, decimal, date_order : how to read a file, where it cannot tell
    memory, scheduler : the budget past which files are streamed; a Dask cluster to read them on
    micro_clusters : build a tree on this many k-means clusters, for a table past the exact range
    seed, n_jobs : the random starts; the threads
    out, force : also save the result in this folder, as `.save` does
    """
    known = [field.name for field in fields(Options)]
    request = Options(k=k, **{find_name(n, known, "option"): v for n, v in options.items()})
    progress.report("Reading the table", 0)
    fitted = fit_segments(_opened(table, request), request)
    rows = table, fitted.table, fitted.placement, fitted.model, request.per is not None
    result = Segmentation(*rows, fitted.choice, fitted.findings)
    if out is not None:
        result.save(out, force=force)
    return result


def _opened(source: Any, asked: Options) -> Table:
    reading: dict[str, Any] = {"sheet": asked.sheet, "encoding": asked.encoding}
    table = open_table(
        source,
        **reading,
        memory=asked.memory,
        scheduler=asked.scheduler,
        n_jobs=asked.n_jobs,
        is_lines=lambda _: asked.per is not None,
    )
    # The default budget is no reason to refuse an exact tree.
    exact = asked.method != "kmeans" and not asked.micro_clusters and asked.per is None
    local = table.stream and not table.stream.remote and asked.memory is None
    if exact and local and table.rows <= exact_range(asked.method):
        return read_table(source, **reading)
    return table


@dataclass(frozen=True, repr=False, eq=False)
class Segmentation(LabelledRows):
    """Segments are numbered from 1, largest first. In a notebook this shows as its report."""

    choice: KChoice  # the figures for each k
    findings: Findings  # all that the report says, as plain data

    @property
    def verdict(self) -> Verdict:
        return self.choice.verdict

    @property
    def roles(self) -> dict[str, str]:
        return {name: role.name for name, role in self.findings.roles.items()}

    @property
    def notes(self) -> tuple[str, ...]:
        """What was skipped, guessed or changed on the way, and any cautions."""
        found = self.findings
        return (*found.cautions, *found.reading_notes, *found.preparation_notes)

    @property
    def plot(self) -> "Plots":
        """The report's charts, such as `result.plot.map(ax)`."""
        from coterie.api.plots import Plots

        return Plots(self.findings, self.choice)

    @property
    def profile(self) -> Any:
        """A row for each segment: its size, each number's mean and each level's share."""
        segments = self.findings.segments
        columns = [
            pl.Series("segment", [s.id for s in segments]),
            *(
                pl.Series(n, [getattr(s, n) for s in segments])
                for n in ("name", "size", "share", "stability")
            ),
        ]
        by_name = {profile.name: profile for profile in self.findings.profiles}
        for profile in (by_name[name] for name in self.roles if name in by_name):
            for measure in profile.measures:
                means = pl.Series(measure.label, measure.means).fill_nan(None)
                dated = measure.display.kind == "date"
                columns.append(means.round().cast(pl.Int32).cast(pl.Date) if dated else means)
        named = dict(zip(distinct_names([c.name for c in columns]), columns, strict=True))
        frame = frame_like(self._source, pl.DataFrame(named))
        return frame.set_index("segment") if is_pandas(frame) else frame

    @property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds."""
        found, choice = self.findings, self.choice
        keys = ["id", "name", "size", "share", "stability", "silhouette", "withinss"]
        keys += ["amount_share"] * bool(found.amount)
        summary = {
            "rows": found.rows,
            "k": self.k,
            "method": found.method,
            "converged": found.converged,
            "totss": found.totss,
            "tot_withinss": found.tot_withinss,
            "betweenss": found.betweenss,
            "verdict": choice.verdict,
            "reason": choice.reason,
            "columns": self.roles,
            "segments": [{name: getattr(s, name) for name in keys} for s in found.segments],
            "outliers": found.outliers,
            "sampled_rows": found.sampled_rows,
            "by_k": choice.figures(),
            "silhouette_rows": choice.silhouette_rows,
            "kmeans_ward_agreement": found.ward_agreement,
            "rule_accuracy": found.rule_accuracy,
            "notes": list(self.notes),
            "command": found.command,
        }
        if found.micro_clusters:
            summary["micro_clusters"] = found.micro_clusters
        if found.roll_up:
            summary["roll_up"] = found.roll_up
        if found.rule_agreement is not None:
            summary["agreement_with_tree"] = found.rule_agreement
        return json_data(summary)

    def assign(self, table: Any, **options: Any) -> Assignment:
        """Give the rows of another table their segments, as `SegmentModel.assign` does."""
        return self.model.assign(table, **options)

    def refresh(self, table: Any, **options: Any) -> "Refreshed":
        """Refit on another table, keeping numbers and names, as `coterie.refresh` does."""
        return self.model.refresh(table, **options)

    def sql(self, table: str, dialect: str = "duckdb", **options: Any) -> str:
        """A SELECT that gives a database table's rows their segments, as `coterie.sql` does."""
        return self.model.sql(table, dialect, **options)

    def rename(self, names: Renaming) -> Self:
        """A copy with other names: a list of all, or a mapping from numbers or present names."""
        model = self.model.rename(names)._model
        return replace(self, _model=model, findings=self.findings.named(model.names))

    def report(self) -> str:
        """The text of report.html."""
        from coterie.report.page import render_report

        return render_report(self.findings, self.choice)

    def save(self, path: PathLike, *, force: bool = False) -> Path:
        """Write the labelled table, model, summary and report to a folder, or a model to .json.

        A folder that holds anything needs `force`, which replaces these files and no others.
        """
        target = Path(path).expanduser()
        if target.suffix.lower() == ".json":
            return self.model.save(target, force=force)
        self.write_folder(target, force)
        return target

    def write_folder(self, folder: Path, force: bool) -> Self:
        """Write the files. The result has this one's notes, and any on what was written."""

        def noted(notes: tuple[str, ...]) -> Any:
            reading = (*self.findings.reading_notes, *notes)
            return replace(self, findings=replace(self.findings, reading_notes=reading))

        def files(notes: tuple[str, ...]) -> dict[str, Any]:
            return noted(notes)._files()

        return noted(write_results(folder, force, self._table, self._added, "segments", files))

    def _files(self) -> dict[str, Any]:
        """Those that go beside the labelled table."""
        return {
            "summary.json": json_text(self.summary),
            "model.json": model_text(self._model),
            "report.html": self.report(),
        }

    def __repr__(self) -> str:
        lines = [f"{s.id:3} {s.size:9,} {s.share:4.0%}  {s.name}" for s in self.findings.segments]
        title = f"{self.k} segments of {self.findings.rows:,} rows, {self.verdict}."
        return "\n".join([f"{title} {self.choice.reason}", *lines])

    def _repr_html_(self) -> str:
        return notebook_frame(self.report(), "Segments")

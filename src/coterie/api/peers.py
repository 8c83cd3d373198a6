"""`coterie.peers` and its result."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from coterie.api import results
from coterie.compute import progress
from coterie.studies.peers.context import ADDED_COLUMNS
from coterie.studies.peers.findings import Findings
from coterie.studies.peers.options import PeerOptions
from coterie.studies.peers.study import Study, study_peers
from coterie.table.read import read_table
from coterie.table.write import with_added

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def peers(
    table: Any,
    measure: str,
    *,
    out: results.PathLike | None = None,
    force: bool = False,
    **options: Any,
) -> "PeerRanking":
    """Judge each row's `measure` against rows of like context.

    `table` is a path, or a pandas or Polars frame. The options are those of `coterie peers`, with
    underscores for hyphens:

    per : first average the rows for each value of this column, such as the weeks of a store
    min_size : the fewest rows in a group; 5 by default
    k : the number of groups; by default chosen by how well peers predict a held-out row
    lower_is_better : for costs, complaints and waiting times
    equal_weights : let every context column count equally, however much it matters
    use, ignore : the only context columns, or those to leave out
    keep : columns to use although they seem to restate the measure
    id, number, category, date : what names each row; how to read these columns
    sheet, encoding, decimal, date_order : how to read a file, where it cannot tell
    seed, n_jobs : the random starts and folds; the threads
    out, force : also save the result in this folder, as `.save` does
    """
    request = PeerOptions.named(measure, options)
    progress.report("Reading the table", 0)
    read = read_table(table, sheet=request.shared.sheet, encoding=request.shared.encoding)
    study = study_peers(read, request)
    result = PeerRanking(table, request.shared.per is not None, study, study.findings)
    if out is not None:
        result.save(out, force=force)
    return result


@dataclass(frozen=True, repr=False, eq=False)
class PeerRanking:
    """Groups are numbered from 1, largest first. In a notebook this shows as its report.

    The arrays have a value for each row, or with `per` for each key in order of first appearance.
    """

    _source: Any
    _rolled: bool
    _study: Study
    findings: Findings  # all that the report says, as plain data

    @property
    def fairer(self) -> bool:
        """Whether peers predict a held-out row clearly better than the overall average does."""
        return self.findings.fairer

    @property
    def k(self) -> int:
        return self.findings.k

    @property
    def labels(self) -> np.ndarray:
        return self._study.standing.labels + 1

    @property
    def benchmark(self) -> np.ndarray:
        """The mean of the other rows in the group."""
        return self._study.standing.benchmarks

    @property
    def gap(self) -> np.ndarray:
        """The measure less its benchmark."""
        return self._study.standing.gaps

    @property
    def percentile(self) -> np.ndarray:
        """The percentage of its peers that a row beats."""
        return self._study.standing.percentiles

    @property
    def nearest(self) -> np.ndarray:
        """The positions of each row's five nearest peers, nearest first; -1 where it has fewer."""
        return self._study.nearest

    @property
    def factors(self) -> dict[str, float]:
        """The context columns that matter, each with its share of what they account for."""
        return {factor.column: factor.share for factor in self.findings.factors}

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.findings.cautions, *self.findings.notes)

    @property
    def table(self) -> Any:
        """What peers.csv holds; pandas for pandas."""
        if self._rolled:
            return results.frame_like(self._source, with_added(self._study.table, self._added())[0])
        return results.labelled_frame(self._source, self._study.table, self._added())

    @property
    def groups(self) -> Any:
        """What groups.csv holds; pandas for pandas."""
        return results.frame_like(self._source, self._group_frame())

    @property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds."""
        found = self.findings
        return results.json_data(
            {
                "rows": found.rows,
                "ranked": found.ranked,
                "measure": found.measure,
                "k": found.k,
                "min_size": found.min_size,
                "fairer": found.fairer,
                "explained": found.best.explained if found.k > 1 else 0.0,
                "verdict": f"{found.verdict[0]}. {found.verdict[1]}",
                "ranked_by": "gap_percent" if found.relative else "gap",
                "lower_is_better": found.lower_is_better,
                "factors": [asdict(factor) for factor in found.factors],
                "restates_measure": found.restating,
                "columns": {name: role.name for name, role in found.roles.items()}
                | {found.measure: "measure"},
                "by_k": [asdict(candidate) for candidate in found.candidates],
                "groups": [asdict(group) for group in found.groups],
                "notes": self.notes,
                "command": found.command,
            }
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each row's measure against its benchmark, on a Matplotlib axis."""
        from coterie.report.peers import plot_gaps

        return plot_gaps(self.findings, ax)

    def report(self) -> str:
        """The text of report.html."""
        from coterie.report.peers import render_peers

        return render_peers(self.findings)

    def save(self, path: results.PathLike, *, force: bool = False) -> Path:
        """Write the judged rows, the groups, summary and report. A folder in use needs `force`."""
        folder = Path(path).expanduser()
        self.write_folder(folder, force)
        return folder

    def write_folder(self, folder: Path, force: bool) -> "PeerRanking":
        """As `save`. The result has this one's notes, and any on what was written."""

        def files(notes: tuple[str, ...]) -> dict[str, str | pl.DataFrame]:
            result = results.with_notes(self, notes)
            return {
                "groups.csv": self._group_frame(),
                "summary.json": results.json_text(result.summary),
                "report.html": result.report(),
            }

        table = self._study.table
        table = replace(table, kind="csv", needs_bom=table.needs_bom or table.kind == "xlsx")
        notes = results.write_results(folder, force, table, self._added(), "peers", files)
        return results.with_notes(self, notes)

    def _added(self) -> pl.DataFrame:
        study, standing = self._study, self._study.standing
        names = study.names.clone().append(pl.Series([None], dtype=pl.String))  # which -1 picks
        peers = (pl.lit(names.gather(own)) for own in study.nearest.T)
        columns = [
            pl.Series(self.labels),
            pl.Series(standing.benchmarks).round_sig_figs(14),
            pl.Series(standing.gaps).round_sig_figs(10),
            pl.Series(100 * standing.gap_shares).round(3),
            pl.Series(standing.percentiles).round(2),
            pl.Series(standing.ranks_before).cast(pl.Int64, strict=False),
            pl.Series(standing.ranks_after).cast(pl.Int64, strict=False),
            pl.select(pl.concat_str(peers, separator="; ", ignore_nulls=True)).to_series(),
            pl.Series(study.well_matched),
        ]
        return pl.DataFrame(dict(zip(ADDED_COLUMNS, columns, strict=True))).fill_nan(None)

    def _group_frame(self) -> pl.DataFrame:
        frame = pl.DataFrame([vars(group) for group in self.findings.groups])
        return frame.rename({"id": "group"}).with_columns(pl.col("mean").round_sig_figs(14))

    def __repr__(self) -> str:
        found = self.findings
        lines = [f"{own.share:5.0%}  {own.column}: {own.effect}" for own in found.factors]
        return "\n".join([". ".join(found.verdict), *lines, *found.cautions])

    def _repr_html_(self) -> str:
        return results.notebook_frame(self.report(), "Peers")

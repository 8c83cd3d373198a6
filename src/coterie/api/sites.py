"""`coterie.sites` and its result."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from coterie.api import results
from coterie.compute import progress
from coterie.studies.sites.findings import Findings
from coterie.studies.sites.options import SiteOptions
from coterie.studies.sites.study import study_sites
from coterie.table.read import Table, read_table
from coterie.table.wording import find_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def sites(
    table: Any, k: int, *, out: results.PathLike | None = None, force: bool = False, **options: Any
) -> "SitePlan":
    """Choose k sites to serve the points of a table: a path, or a pandas or Polars frame.

    The options are those of `coterie sites`, with underscores for hyphens:

    lat, lon : the columns of degrees; or x, y for a plane. Usual headings are found unasked
    demand : a column that says how much each point counts
    objective : "mean" distance, "worst" distance, or "squared" distance as in k-means
    fixed : outlets that stay, beside the k new sites; a table, or a list of coordinate pairs
    candidates : the only places where a site may go, given in the same way
    within : report the share of demand within this distance; kilometres, or such as "3mi"
    id : the column that names each point
    sheet, encoding, decimal : how to read a file, where it cannot tell
    seed, n_jobs : the random starts; the threads
    out, force : also save the result in this folder, as `.save` does
    """
    known = [field.name for field in fields(SiteOptions)]
    request = SiteOptions(k, **{find_name(n, known, "option"): v for n, v in options.items()})
    progress.report("Reading the table", 0)
    read = read_table(table, sheet=request.sheet, encoding=request.encoding)
    study = study_sites(read, request)
    result = SitePlan(table, read, study.labels, study.distances, study.findings)
    if out is not None:
        result.save(out, force=force)
    return result


@dataclass(frozen=True, repr=False, eq=False)
class SitePlan:
    """Sites are numbered from 1: the fixed outlets as given, then the new by falling demand.

    Distances are kilometres, or on a plane in the units of x and y. In a notebook this shows as its
    report.
    """

    _source: Any
    _table: Table
    labels: np.ndarray  # each row's site; 0 for a row without coordinates
    distances: np.ndarray
    findings: Findings  # all that the report says, as plain data

    @property
    def k(self) -> int:
        """The number of new sites."""
        return self.findings.k

    @property
    def mean_km(self) -> float:
        return self.findings.mean

    @property
    def worst_km(self) -> float:
        """Among the points that have demand."""
        return self.findings.worst

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.findings.cautions, *self.findings.notes)

    @property
    def sites(self) -> Any:
        """What sites.csv holds; pandas for pandas."""
        return results.frame_like(self._source, self._site_frame())

    @property
    def table(self) -> Any:
        """The input with each row's site and distance added; pandas for pandas."""
        return results.labelled_frame(self._source, self._table, self._added())

    @property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds."""
        found = self.findings
        keys = ["k", "mean_km", "worst_km", "objective_km", "gain_km", "gain_share"]
        return results.json_data(
            {
                "rows": found.rows,
                "located": found.located,
                "k": found.k,
                "fixed": len(found.sites) - found.k,
                "objective": found.objective,
                "unit": "km" if found.curved else "that of x and y",
                "mean_km": found.mean,
                "worst_km": found.worst,
                "rms_km": found.squared,
                "within_km": found.within,
                "share_within": found.within_share,
                "helps": found.helps,
                "more_sites_help": found.more_help,
                "verdict": f"{found.verdict[0]}. {found.verdict[1]}",
                "sites": self._site_frame().to_dicts(),
                "by_k": [
                    dict(zip(keys, asdict(own).values(), strict=True)) for own in found.alternatives
                ],
                "notes": self.notes,
                "command": found.command,
            }
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The report's map, on a Matplotlib axis."""
        from coterie.report.site_map import plot_site_map

        return plot_site_map(self.findings, ax)

    def report(self) -> str:
        """The text of report.html."""
        from coterie.report.sites import render_sites

        return render_sites(self.findings)

    def save(self, path: results.PathLike, *, force: bool = False) -> Path:
        """Write the sites, labelled points, summary and report. A folder in use needs `force`."""
        folder = Path(path).expanduser()
        self.write_folder(folder, force)
        return folder

    def write_folder(self, folder: Path, force: bool) -> "SitePlan":
        """As `save`. The result has this one's notes, and any on what was written."""

        def files(notes: tuple[str, ...]) -> dict[str, str | pl.DataFrame]:
            result = results.with_notes(self, notes)
            return {
                "sites.csv": self._site_frame(),
                "summary.json": results.json_text(result.summary),
                "report.html": result.report(),
            }

        notes = results.write_results(folder, force, self._table, self._added(), "points", files)
        return results.with_notes(self, notes)

    @property
    def file_name(self) -> str:
        """What the labelled table is saved as."""
        return f"points.{self._table.kind}"

    def _added(self) -> pl.DataFrame:
        distances = pl.Series(self.distances).fill_nan(None).round_sig_figs(7)
        heading = "distance_km" if self.findings.curved else "distance"
        return pl.DataFrame({"site": pl.Series(self.labels).replace(0, None), heading: distances})

    def _site_frame(self) -> pl.DataFrame:
        found = self.findings
        axes, unit = (("lat", "lon"), "km") if found.curved else (("x", "y"), "distance")
        rows = [
            {
                "site": site.id,
                **dict(zip(axes, site.position, strict=True)),
                "fixed": site.fixed,
                "name": f"near {site.name}" if site.name and not site.listed else site.name or None,
                "points": site.points,
                "demand": site.demand,
                "share": site.share,
                f"mean_{unit}": site.mean,
                f"worst_{unit}": site.worst,
                "share_within": site.within,
            }
            for site in found.sites
        ]
        return pl.DataFrame(rows, schema_overrides={"name": pl.String}).fill_nan(None)

    def __repr__(self) -> str:
        found = self.findings
        lines = [
            f"{s.id:3} {s.position[0]:12.7g} {s.position[1]:12.7g} {s.share:4.0%}  {s.name}"
            for s in found.sites
        ]
        return "\n".join([". ".join(found.verdict), *lines, *found.cautions])

    def _repr_html_(self) -> str:
        return results.notebook_frame(self.report(), "Sites")

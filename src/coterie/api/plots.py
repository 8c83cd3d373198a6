"""The report's charts as calls. Each takes a Matplotlib axis, or makes one, and returns it."""

from dataclasses import dataclass

from matplotlib.axes import Axes

from coterie.report import charts, curves
from coterie.report.tree import plot_tree
from coterie.segments.findings import Findings
from coterie.selection.choice import KChoice
from coterie.table.wording import find_name


@dataclass(frozen=True, repr=False)
class Plots:
    _findings: Findings
    _choice: KChoice

    def sizes(self, ax: Axes | None = None) -> Axes:
        """Each segment's share of rows, and of the amount."""
        return charts.plot_sizes(self._findings, ax)

    def profile(self, ax: Axes | None = None, *, columns: int = 15) -> Axes:
        """The shaded averages of that many columns."""
        return charts.plot_profile(self._findings, ax, columns)

    def distribution(self, ax: Axes | None = None, *, column: str | None = None) -> Axes:
        """One column by segment; by default the one that separates them most."""
        by_name = {profile.name: profile for profile in self._findings.profiles}
        name = next(iter(by_name)) if column is None else find_name(column, list(by_name))
        ax = charts.plot_distribution(by_name[name], ax)
        ax.set_title(name, parse_math=False)
        return ax

    def map(self, ax: Axes | None = None) -> Axes:
        """The rows on a plane."""
        return charts.plot_map(self._findings, ax)

    def dendrogram(self, ax: Axes | None = None) -> Axes:
        """The tree that was cut; for k-means, Ward's tree of some of the rows."""
        return plot_tree(self._findings.dendrogram, ax)

    def curve(self, ax: Axes | None = None, *, figure: str = "elbow") -> Axes:
        """Over k: "elbow", "silhouette", "calinski_harabasz", "gap" or "stability"."""
        ax = curves.plot_curve(self._choice, figure, ax)
        ax.set_title(curves.CURVES[figure][0])
        return ax

    def splits(self, ax: Axes | None = None) -> Axes:
        """How the segments split as k grows."""
        return curves.plot_splits(self._choice, ax, self._findings.surveyed_segments)

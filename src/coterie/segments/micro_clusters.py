"""A tree for a table that is past the exact range: built on many small k-means clusters."""

from dataclasses import dataclass

import numpy as np

from coterie.compute import progress
from coterie.kmeans.fit import fit_kmeans
from coterie.metrics.squares import sums_of_squares
from coterie.segments.all_rows import AllRows
from coterie.segments.distances import nearest_points
from coterie.segments.model import Prototypes
from coterie.segments.options import MICRO_CLUSTERS, Options
from coterie.table.preparation import Features
from coterie.table.read import Table

_EXACT_ROWS = 2_000_000
_EXACT_DIVISIVE_ROWS = 300_000
_ITERATIONS = 15  # they need only be compact, not settled


def exact_range(method: str) -> int:
    """The most rows that an exact tree is built on."""
    return _EXACT_DIVISIVE_ROWS if method == "divisive" else _EXACT_ROWS


def require_exact_range(table: Table, method: str) -> None:
    remedy = (
        f"Pass --micro-clusters {MICRO_CLUSTERS} to build it on that many k-means clusters, "
        "or use k-means."
    )
    if table.rows > exact_range(method):
        raise ValueError(
            f"An exact {method} tree takes at most {exact_range(method):,} rows, and {table.name} "
            f"has {table.rows:,}. {remedy}"
        )
    if table.stream:
        where = "on Dask" if table.stream.remote else "too many for this --memory"
        raise ValueError(
            f"An exact {method} tree needs all rows in memory, and the {table.rows:,} of "
            f"{table.name} are {where}. {remedy}"
        )


@dataclass(frozen=True)
class MicroClusters:
    points: np.ndarray  # a row belongs to the nearest
    means: np.ndarray  # of all the rows that belong to each
    weights: np.ndarray
    of_rows: np.ndarray  # for each sampled row

    def as_segments(self, segments: np.ndarray) -> tuple[np.ndarray, Prototypes]:
        """The centres and prototypes that follow from each micro-cluster's segment."""
        centres = sums_of_squares(self.means, segments, self.weights).centers
        order = np.argsort(segments, kind="stable")
        return centres, Prototypes(self.points[order], segments[order], 1.0)


def find_micro_clusters(
    X: np.ndarray, features: Features, weights: np.ndarray | None, rest: AllRows, options: Options
) -> MicroClusters:
    """Placed by k-means on the sample X, and then weighed and averaged over all rows."""
    progress.report("Finding micro-clusters", 0)
    count, n_jobs = min(options.micro_cluster_count, len(X)), options.n_jobs
    with progress.watching(None):
        fit = fit_kmeans(
            X,
            count,
            weights=weights,
            n_init=1,
            max_iter=_ITERATIONS,
            seed=options.seed,
            n_jobs=n_jobs,
        )
    points = fit.centres[: fit.found].astype(np.float64)
    step = rest.step(points)
    points, means, masses = (own[step.weights > 0] for own in (points, step.means, step.weights))
    return MicroClusters(points, means, masses, nearest_points(features, points, n_jobs)[0])

"""From features to numbered segments: choose k on a sample, then settle it on every row."""

from dataclasses import dataclass, replace

import numpy as np

from coterie import hierarchy
from coterie.compute import progress
from coterie.compute.samples import sample_rows
from coterie.compute.threads import Team
from coterie.metrics.squares import SumsOfSquares, sums_of_squares
from coterie.segments.all_rows import AllRows
from coterie.segments.findings import Dendrogram
from coterie.segments.gaps import borrow_from_neighbours
from coterie.segments.inputs import whole_matrix
from coterie.segments.micro_clusters import find_micro_clusters
from coterie.segments.model import Prototypes
from coterie.segments.options import MOST_SEGMENTS, Options
from coterie.segments.settling import (
    Settled,
    from_centres,
    from_micro_clusters,
    from_old_points,
    from_tree,
)
from coterie.selection.agreement import adjusted_rand, pair_off
from coterie.selection.choice import KChoice
from coterie.selection.methods import build_tree
from coterie.selection.survey import FIT_ROWS, Survey
from coterie.selection.verdict import judge
from coterie.table.preparation import Features


@dataclass(frozen=True)
class Clustering(Settled):
    """The segments, and the evidence on how far to trust them."""

    squares: SumsOfSquares  # of these rows, even if they are a sample
    choice: KChoice
    stability: np.ndarray
    silhouette: np.ndarray
    dendrogram: Dendrogram
    ward_agreement: float  # adjusted Rand index of k-means and Ward
    ward_same_share: float  # the share of rows that they put in matching segments

    def in_order(self, order: np.ndarray) -> "Clustering":
        """The same segments, with `order[0]` numbered first."""
        ranks, points, shown = np.argsort(order).astype(np.int32), self.prototypes, self.dendrogram
        if points:
            moved = np.argsort(ranks[points.segments], kind="stable")
            points = replace(
                points, points=points.points[moved], segments=ranks[points.segments][moved]
            )
        return replace(
            self,
            segments=ranks[self.segments],
            centres=self.centres[order],
            prototypes=points,
            stability=self.stability[order],
            silhouette=self.silhouette[order],
            dendrogram=replace(shown, segments=ranks[shown.segments]),
        )


def cluster(
    features: Features,
    weights: np.ndarray | None,
    options: Options,
    start: Prototypes | None = None,
    rest: AllRows | None = None,
) -> Clustering:
    """With `start`, an earlier model's points, its segments are refitted and keep their order.

    With `rest`, the features are a sample, and the centres are those of all rows.
    """
    n_jobs, (asked, ks) = options.n_jobs, options.counts()
    X = whole_matrix(features, n_jobs)
    rows = sample_rows(len(X), FIT_ROWS, weights)
    sample_weights = None if weights is None else weights[rows]
    tree = micro = None
    if options.method != "kmeans":
        borrow_from_neighbours(X)
        micro = find_micro_clusters(X, features, weights, rest, options) if rest else None
        points, masses = (micro.means, micro.weights) if micro else (X, weights)
        tree = build_tree(points, options.method, masses, n_jobs) if len(points) > 1 else None
        if tree is not None and options.height is not None:
            asked = _count_at_height(tree, options.height)
    sample = X[rows].astype(np.float64)
    borrow_from_neighbours(sample)
    blocks = np.unique(features.preparation.sources, return_inverse=True)[1]

    with Team(n_jobs) as team:
        total, leaf_of_row = rest.count if rest else len(X), micro.of_rows if micro else None
        how = options.method, options.seed, team, tree, blocks, leaf_of_row
        survey = Survey(sample, rows, total, sample_weights, *how)
        choice = judge(survey, [asked] if start and asked else ks, asked)  # a refit has no choice
        progress.report("Placing every row", 0)
        if start is not None:
            settled = from_old_points(X, features, start, weights, options)
        elif tree is None:
            labels = survey.labels(choice.k)[np.argsort(survey.rows)]
            centres = sums_of_squares(sample, labels, sample_weights).centers
            settled = from_centres(X, features, centres, weights, rest, n_jobs)
        elif micro:
            settled = from_micro_clusters(
                micro, features, _cut(tree, choice.k, options.height), n_jobs
            )
        else:
            settled = from_tree(X, features, _cut(tree, choice.k, options.height), weights, n_jobs)

        k, segments = len(settled.centres), settled.segments
        surveyed = segments[survey.rows]
        widths, checked = survey.widths([surveyed])[0], surveyed[survey.checked]
        few, ward_tree, by_kmeans = survey.second_opinion(k)
        by_ward = hierarchy.cut(ward_tree, k)
        shown, leaves = (ward_tree, survey.rows[few]) if tree is None else (tree, np.arange(len(X)))
        if micro:  # a member stands for each
            leaves = np.zeros(len(micro.points), np.intp)
            leaves[micro.of_rows] = np.arange(len(X))
        groups = _cut(shown, k, options.height)
        return Clustering(
            **vars(settled),
            squares=sums_of_squares(X, segments, weights),
            choice=choice,
            stability=survey.segment_stability(choice.k, surveyed)[:k],
            silhouette=np.bincount(checked, widths, k)
            / np.maximum(1, np.bincount(checked, None, k)),
            dendrogram=Dendrogram(
                shown, leaves, pair_off(groups, segments[leaves]), options.height
            ),
            ward_agreement=adjusted_rand(by_kmeans, by_ward),
            ward_same_share=float(np.mean(pair_off(by_kmeans, by_ward)[by_kmeans] == by_ward)),
        )


def _cut(tree: np.ndarray, k: int, height: float | None) -> np.ndarray:
    return hierarchy.cut(tree, min(k, len(tree) + 1) if height is None else None, height)


def _count_at_height(tree: np.ndarray, height: float) -> int:
    count = int(hierarchy.cut(tree, height=height).max()) + 1
    if not 2 <= count <= MOST_SEGMENTS:
        tops = np.sort(tree[:, 2])[::-1][:10]
        raise ValueError(
            f"--height {height:g} gives {count:,} segment{'s' * (count > 1)}. "
            f"Heights from {tops[-1]:.4g} to just under {tops[0]:.4g} give {len(tops)} down to 2."
        )
    return count

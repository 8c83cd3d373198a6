"""From features to numbered segments: choose k on a sample, then settle it on every row."""

from dataclasses import dataclass, replace

import numpy as np

from coterie import hierarchy
from coterie.compute import progress
from coterie.compute.samples import sample_rows
from coterie.compute.threads import Team
from coterie.kmeans.fit import KMeansFit, fit_kmeans
from coterie.metrics.squares import SumsOfSquares, sums_of_squares
from coterie.segments.all_rows import AllRows
from coterie.segments.distances import nearest_points
from coterie.segments.findings import Dendrogram
from coterie.segments.gaps import borrow_from_neighbours
from coterie.segments.inputs import whole_matrix
from coterie.segments.micro_clusters import find_micro_clusters
from coterie.segments.model import Prototypes
from coterie.segments.options import MOST_SEGMENTS, Options
from coterie.selection.agreement import adjusted_rand, pair_off
from coterie.selection.choice import KChoice
from coterie.selection.methods import build_tree
from coterie.selection.survey import FIT_ROWS, Survey
from coterie.selection.verdict import judge
from coterie.table.preparation import Features

_GAP_ROUNDS = 30
_PROTOTYPE_COUNTS = (1, 4, 16, 64)
_ROWS_PER_PROTOTYPE = 5


@dataclass(frozen=True)
class Clustering:
    """Segments count from 0, largest first."""

    segments: np.ndarray
    distances: np.ndarray
    centres: np.ndarray
    prototypes: Prototypes | None
    converged: bool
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
            segments, centres, prototypes, converged = _refit(X, features, start, weights, options)
            distances = nearest_points(features, centres, n_jobs, segments)[1]
        elif tree is None:
            labels = survey.labels(choice.k)[np.argsort(survey.rows)]
            found = sums_of_squares(sample, labels, sample_weights).centers
            fit, converged = _settle(X, features, found, weights, n_jobs)
            segments, distances, centres = _place_by_size(features, fit, n_jobs)
            prototypes = None
            if rest and rest.count > len(X):
                centres, converged = rest.settle(centres)
                segments, distances = nearest_points(features, centres, n_jobs)
        elif micro:
            labels = _cut(tree, choice.k, options.height)
            ranks = np.argsort(np.argsort(-np.bincount(labels, micro.weights), kind="stable"))
            (centres, prototypes), converged = micro.as_segments(ranks[labels]), True
            segments = ranks[labels][micro.of_rows].astype(np.int32)
            distances = nearest_points(features, centres, n_jobs, segments)[1]
        else:
            labels = _cut(tree, choice.k, options.height)
            segments = np.argsort(_by_size(labels, choice.k))[labels].astype(np.int32)
            centres, converged = _means(X, segments, weights), True
            distances = nearest_points(features, centres, n_jobs, segments)[1]
            prototypes = _find_prototypes(X, features, segments, centres, n_jobs)

        k, surveyed = len(centres), segments[survey.rows]
        widths, checked = survey.widths([surveyed])[0], surveyed[survey.checked]
        few, ward_tree, by_kmeans = survey.second_opinion(k)
        by_ward = hierarchy.cut(ward_tree, k)
        shown, leaves = (ward_tree, survey.rows[few]) if tree is None else (tree, np.arange(len(X)))
        if micro:  # a member stands for each
            leaves = np.zeros(len(micro.points), np.intp)
            leaves[micro.of_rows] = np.arange(len(X))
        groups = _cut(shown, k, options.height)
        return Clustering(
            segments=segments,
            distances=distances,
            centres=centres,
            prototypes=prototypes,
            converged=converged,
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


def _settle(
    X: np.ndarray,
    features: Features,
    centres: np.ndarray,
    weights: np.ndarray | None,
    n_jobs: int | None,
) -> tuple[KMeansFit, bool]:
    """Lloyd's loop on every row, and whether it converged.

    Gaps in X are filled from the row's centre, and the fit repeated until they settle: k-POD, by
    Chi, Chi and Baraniuk (2016).
    """
    gapped = np.flatnonzero(np.isnan(features.numbers).any(axis=0))
    partial, tolerance = features.take(gapped), 0.0 if len(X) <= FIT_ROWS else 1e-4
    columns, rows = np.nonzero(np.isnan(partial.numbers))
    labels, error = nearest_points(partial, centres, n_jobs)[0], np.inf
    for _ in range(_GAP_ROUNDS):
        X[gapped[rows], columns] = centres[labels[rows], columns]
        fit = fit_kmeans(
            X, len(centres), weights=weights, init=centres, tol=tolerance, n_jobs=n_jobs
        )
        centres, before = fit.centres[: fit.found].astype(np.float64), labels
        labels = nearest_points(partial, centres, n_jobs)[0]
        moved = np.count_nonzero(labels != before)
        if moved <= 10 * tolerance * len(X) or error - fit.inertia <= 5 * tolerance * fit.inertia:
            return fit, fit.converged
        error = fit.inertia
    return fit, False


def _refit(
    X: np.ndarray,
    features: Features,
    start: Prototypes,
    weights: np.ndarray | None,
    options: Options,
) -> tuple[np.ndarray, np.ndarray, Prototypes | None, bool]:
    """Segments, centres and prototypes after Lloyd's loop from `start`, and whether it converged.

    A point that no row is nearest to stays where it is: moving it would give its name to strangers.
    """
    points, owners, n_jobs = start.points.copy(), start.segments, options.n_jobs
    held = np.bincount(nearest_points(features, points, n_jobs)[0], weights, len(points)) > 0
    fit, converged = _settle(X, features, points[held], weights, n_jobs)
    if fit.found == np.count_nonzero(held):
        points[held] = fit.centres
    segments = owners[nearest_points(features, points, n_jobs)[0]].astype(np.int32)
    if options.method == "kmeans":
        return segments, points, None, converged
    centres = points[np.unique(owners, return_index=True)[1]]
    centres[np.unique(segments)] = _means(X, segments, weights)
    return segments, centres, Prototypes(points, owners, 1.0), converged


def _place_by_size(
    features: Features, fit: KMeansFit, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows placed just as a saved model will place them, with the centres in order of size."""
    segments, centres = fit.labels, fit.centres[: fit.found].astype(np.float64)
    for _ in range(4):
        # Ties go to the earlier centre, so ordering the centres can move a few rows.
        filled = np.count_nonzero(np.bincount(segments))
        centres = centres[_by_size(segments, len(centres))[:filled]]
        segments, distances = nearest_points(features, centres, n_jobs)
        sizes = np.bincount(segments, minlength=len(centres))
        if sizes[-1] and (np.diff(sizes) <= 0).all():
            break
    return segments, distances, centres


def _by_size(labels: np.ndarray, k: int) -> np.ndarray:
    """The groups from largest to smallest; equal ones in order of their first row."""
    firsts = [np.argmax(labels == group) for group in range(k)]
    return np.lexsort([np.array(firsts), -np.bincount(labels, minlength=k)])


def _means(X: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    centres = sums_of_squares(X, labels, weights).centers
    if np.isnan(centres).any():  # a group made only of rows of weight 0
        centres = np.where(np.isnan(centres), sums_of_squares(X, labels).centers, centres)
    return centres


def _find_prototypes(
    X: np.ndarray, features: Features, segments: np.ndarray, centres: np.ndarray, n_jobs: int | None
) -> Prototypes:
    """The fewest k-means centres within each segment that tell nearly all of its rows."""
    members = [np.flatnonzero(segments == segment) for segment in range(len(centres))]
    members = [rows[sample_rows(len(rows), FIT_ROWS)] for rows in members]
    best = Prototypes(centres, np.arange(len(centres)), 0.0)
    for count in _PROTOTYPE_COUNTS:
        points = []
        for rows in members:
            wanted = max(1, min(count, len(rows) // _ROWS_PER_PROTOTYPE))
            fit = fit_kmeans(X[rows], wanted, n_init=1, seed=0, n_jobs=n_jobs)
            points.append(fit.centres[: fit.found].astype(np.float64))
        owners = np.repeat(np.arange(len(points)), list(map(len, points)))
        nearest = nearest_points(features, np.concatenate(points), n_jobs)[0]
        agreement = float(np.mean(owners[nearest] == segments))
        if count == 1 or agreement > best.agreement + 0.005:
            best = Prototypes(np.concatenate(points), owners, agreement)
        if best.agreement >= 0.99:
            break
    return best

"""Once k is known: every row's segment, and the centres that a model will place rows by."""

from dataclasses import dataclass

import numpy as np

from coterie.compute.samples import sample_rows
from coterie.kmeans.fit import KMeansFit, fit_kmeans
from coterie.metrics.squares import sums_of_squares
from coterie.segments.all_rows import AllRows
from coterie.segments.distances import nearest_points
from coterie.segments.micro_clusters import MicroClusters
from coterie.segments.model import Prototypes
from coterie.segments.options import Options
from coterie.selection.survey import FIT_ROWS
from coterie.table.preparation import Features

_GAP_ROUNDS = 30
_PROTOTYPE_COUNTS = (1, 4, 16, 64)
_ROWS_PER_PROTOTYPE = 5


@dataclass(frozen=True)
class Settled:
    """Segments count from 0, largest first."""

    segments: np.ndarray
    distances: np.ndarray
    centres: np.ndarray
    prototypes: Prototypes | None
    converged: bool


def from_centres(
    X: np.ndarray,
    features: Features,
    centres: np.ndarray,
    weights: np.ndarray | None,
    rest: AllRows | None,
    n_jobs: int | None,
) -> Settled:
    """Lloyd's loop from a sample's centres, on these rows and then on the `rest`."""
    fit, converged = _settle(X, features, centres, weights, n_jobs)
    segments, distances, centres = _place_by_size(features, fit, n_jobs)
    if rest and rest.count > len(X):
        centres, converged = rest.settle(centres)
        segments, distances = nearest_points(features, centres, n_jobs)
    return Settled(segments, distances, centres, None, converged)


def from_tree(
    X: np.ndarray,
    features: Features,
    labels: np.ndarray,
    weights: np.ndarray | None,
    n_jobs: int | None,
) -> Settled:
    segments = np.argsort(_by_size(labels, int(labels.max()) + 1))[labels].astype(np.int32)
    centres = _means(X, segments, weights)
    distances = nearest_points(features, centres, n_jobs, segments)[1]
    prototypes = _find_prototypes(X, features, segments, centres, n_jobs)
    return Settled(segments, distances, centres, prototypes, True)


def from_micro_clusters(
    micro: MicroClusters, features: Features, labels: np.ndarray, n_jobs: int | None
) -> Settled:
    """`labels` are those of the micro-clusters."""
    ranks = np.argsort(np.argsort(-np.bincount(labels, micro.weights), kind="stable"))
    centres, prototypes = micro.as_segments(ranks[labels])
    segments = ranks[labels][micro.of_rows].astype(np.int32)
    distances = nearest_points(features, centres, n_jobs, segments)[1]
    return Settled(segments, distances, centres, prototypes, True)


def from_old_points(
    X: np.ndarray,
    features: Features,
    start: Prototypes,
    weights: np.ndarray | None,
    options: Options,
) -> Settled:
    """Lloyd's loop from an earlier model's points, whose segments keep their order.

    A point that no row is nearest to stays where it is: moving it would give its name to strangers.
    """
    points, owners, n_jobs = start.points.copy(), start.segments, options.n_jobs
    held = np.bincount(nearest_points(features, points, n_jobs)[0], weights, len(points)) > 0
    fit, converged = _settle(X, features, points[held], weights, n_jobs)
    if fit.found == np.count_nonzero(held):
        points[held] = fit.centres
    nearest, distances = nearest_points(features, points, n_jobs)
    segments = owners[nearest].astype(np.int32)
    if options.method == "kmeans":
        return Settled(segments, distances, points, None, converged)
    centres = points[np.unique(owners, return_index=True)[1]]
    centres[np.unique(segments)] = _means(X, segments, weights)
    distances = nearest_points(features, centres, n_jobs, segments)[1]
    return Settled(segments, distances, centres, Prototypes(points, owners, 1.0), converged)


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

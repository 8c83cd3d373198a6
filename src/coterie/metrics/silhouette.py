"""Silhouette widths (Rousseeuw, 1987), in linear memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from coterie.compute import simd
from coterie.compute.blas import serial_products
from coterie.compute.checks import as_codes, as_matrix, is_sparse, read_only
from coterie.compute.jit import kernel
from coterie.compute.pairwise import AT_ONCE, in_safe_range, to_two_rows
from coterie.compute.panels import as_panels
from coterie.compute.simd import LANES, pointer
from coterie.compute.threads import Team, spans
from coterie.metrics.distance_sums import as_square, by_cosines, by_matrix, by_products

# From so many columns and cells, matrix products are quicker than differences.
_WIDE, _WIDE_CELLS = 32, 50_000


def silhouette_samples(
    X: Any, labels: Any, *, metric: Any = "euclidean", n_jobs: int | None = None, **options: Any
) -> np.ndarray:
    """Each row's width, from -1 to 1; 0 for a row alone in its group, as in R.

    "precomputed" takes a square matrix or condensed distances. Metrics other than that, "euclidean"
    and "cosine" go to scikit-learn with `options`, as do Euclidean distances between sparse rows.
    """
    sparse = is_sparse(X)
    if options or metric not in (["cosine"] if sparse else ["euclidean", "cosine", "precomputed"]):
        from sklearn import metrics

        return metrics.silhouette_samples(X, labels, metric=metric, n_jobs=n_jobs, **options)
    X = as_square(X) if metric == "precomputed" else X if sparse else as_matrix(X)
    codes = _group_codes(labels, X.shape[0])
    sizes = np.bincount(codes)
    # The products' sums take no more memory than X does, as long as the groups are few.
    if metric == "euclidean" and X.shape[1] < max(_WIDE, len(sizes), _WIDE_CELLS / len(X)):
        return silhouettes(X, [codes], n_jobs)[0]
    way = {"euclidean": by_products, "cosine": by_cosines, "precomputed": by_matrix}[metric]
    with Team(n_jobs) as team, serial_products():
        sums_of = way(X, codes, sizes, team)
        pieces = spans(len(codes), 1 + 1_000_000 // (len(sizes) + X.shape[1] * (not sparse)))
        parts = team.map(lambda s: _widths(sums_of(slice(*s)), codes[slice(*s)], sizes), pieces)
    return np.concatenate(parts)


def _group_codes(labels: Any, rows: int) -> np.ndarray:
    names, codes = as_codes(labels, rows)
    if not 1 < len(names) < rows:
        raise ValueError(
            f"Number of labels is {len(names)}. Valid values are 2 to n_samples - 1 (inclusive)."
        )
    return codes


def _widths(sums: np.ndarray, codes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """From some rows' summed distances to the rows of each group."""
    own, means = (np.arange(len(codes)), codes), sums / sizes
    inside, means[own] = sums[own] / np.maximum(sizes[codes] - 1, 1), np.inf
    nearest = means.min(axis=1)
    larger = np.maximum(inside, nearest)
    defined = (sizes[codes] > 1) & (larger > 0)
    return np.divide(nearest - inside, larger, out=np.zeros(len(codes)), where=defined)


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    **options: Any,
) -> float:
    """The mean width: of all rows, unless `sample_size` asks for a random few."""
    if sample_size is not None:
        if not isinstance(random_state, np.random.RandomState):
            random_state = np.random.RandomState(random_state)
        dense = as_square if metric == "precomputed" else np.asarray
        X = X.tocsr() if is_sparse(X) else dense(X)
        labels = as_codes(labels, X.shape[0])[1]
        chosen = random_state.permutation(len(labels))[:sample_size]
        X, labels = X[np.ix_(chosen, chosen) if metric == "precomputed" else chosen], labels[chosen]
    return float(silhouette_samples(X, labels, metric=metric, n_jobs=n_jobs, **options).mean())


def silhouettes(X: Any, labelings: Sequence[Any], n_jobs: int | None = None) -> np.ndarray:
    """The widths under each of several labelings, for little more than the cost of one."""
    (X,), _ = in_safe_range(as_matrix(X))
    codes = np.stack([_group_codes(labels, len(X)) for labels in labelings])
    counts = codes.max(axis=1) + 1
    # Sorted, rows that agree under every labeling form runs, and a run's distances add up once.
    order = np.lexsort(codes)
    firsts = np.concatenate([[0], counts.cumsum()])
    groups = (codes[:, order] + firsts[:-1, None]).T.copy()
    ends_run = np.append((groups[1:] != groups[:-1]).any(axis=1), True)
    sizes = np.bincount(groups.ravel()).astype(np.float64)
    rows = read_only(X[order])
    panels = as_panels(rows, rows.dtype.type)
    widths = np.empty(codes.shape)

    def measure(span: tuple[int, int]) -> None:
        sums = np.empty((len(sizes), LANES))
        _measure(rows, panels, groups, ends_run, firsts, sizes, order, sums, widths, *span)

    with Team(n_jobs) as team:
        team.map(measure, spans(len(panels), max(1, 500_000 // (len(X) * (X.shape[1] + 8)))))
    return widths


@kernel
def _measure(
    X: np.ndarray,
    panels: np.ndarray,
    groups: np.ndarray,
    ends_run: np.ndarray,
    firsts: np.ndarray,
    sizes: np.ndarray,
    order: np.ndarray,
    sums: np.ndarray,
    widths: np.ndarray,
    start: int,
    stop: int,
) -> None:
    zero = simd.splat(0.0)
    for index in range(start, stop):
        for group in range(len(sums)):
            simd.store(sums, group * LANES, zero)
        run = zero
        for first in range(0, len(X), AT_ONCE):
            squared, second = to_two_rows(pointer(panels, index * X.shape[1] * LANES), X, first)
            for other in range(first, first + AT_ONCE):
                if other < len(X):
                    run = run + simd.convert(simd.sqrt(squared), np.float64)
                    if ends_run[other]:
                        for labeling in range(len(widths)):
                            at = groups[other, labeling] * LANES
                            simd.store(sums, at, simd.load(sums, at) + run)
                        run = zero
                squared = second
        for row in range(index * LANES, (index + 1) * LANES):
            for labeling in range(len(widths) if row < len(X) else 0):
                own, nearest = groups[row, labeling], np.inf
                for group in range(firsts[labeling], firsts[labeling + 1]):
                    mean = sums[group, row % LANES] / sizes[group]
                    nearest = mean if group != own and mean < nearest else nearest
                inside = sums[own, row % LANES] / (sizes[own] - 1)
                larger = inside if inside > nearest else nearest
                defined = sizes[own] > 1 and larger > 0
                widths[labeling, order[row]] = (nearest - inside) / larger if defined else 0.0

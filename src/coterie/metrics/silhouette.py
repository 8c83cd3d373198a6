"""Silhouette widths (Rousseeuw, 1987), in linear memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from coterie.compute import simd
from coterie.compute.checks import as_codes, as_matrix, read_only
from coterie.compute.jit import kernel
from coterie.compute.pairwise import AT_ONCE, in_safe_range, to_two_rows
from coterie.compute.panels import as_panels
from coterie.compute.simd import LANES, pointer
from coterie.compute.threads import Team, spans


def silhouette_samples(
    X: Any, labels: Any, *, metric: Any = "euclidean", n_jobs: int | None = None, **options: Any
) -> np.ndarray:
    """Each row's width, from -1 to 1; 0 for a row alone in its group, as in R.

    Metrics other than Euclidean, "precomputed" among them, go to scikit-learn with `options`.
    """
    if metric != "euclidean" or options:
        from sklearn import metrics

        return metrics.silhouette_samples(X, labels, metric=metric, n_jobs=n_jobs, **options)
    return silhouettes(X, [labels], n_jobs)[0]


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
        X, labels = np.asarray(X), np.asarray(labels)
        as_codes(labels, len(X))
        chosen = random_state.permutation(len(X))[:sample_size]
        X, labels = X[np.ix_(chosen, chosen) if metric == "precomputed" else chosen], labels[chosen]
    return float(silhouette_samples(X, labels, metric=metric, n_jobs=n_jobs, **options).mean())


def silhouettes(X: Any, labelings: Sequence[Any], n_jobs: int | None = None) -> np.ndarray:
    """The widths under each of several labelings, for little more than the cost of one."""
    (X,), _ = in_safe_range(as_matrix(X))
    codes = np.stack([as_codes(labels, len(X))[1] for labels in labelings])
    counts = codes.max(axis=1) + 1
    for count in counts:
        if not 1 < count < len(X):
            raise ValueError(
                f"Number of labels is {count}. Valid values are 2 to n_samples - 1 (inclusive)."
            )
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

"""A whole k-means fit, from checked input to labels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from coterie.compute import progress
from coterie.compute.checks import as_matrix, as_weights, require_finite
from coterie.compute.threads import Team
from coterie.kmeans.lloyd import Descent, Ending, lloyd
from coterie.kmeans.predict import nearest_centres
from coterie.kmeans.rows.memory import MemoryRows
from coterie.kmeans.sampling import distinct_rows
from coterie.kmeans.search import search
from coterie.kmeans.starts import METHODS, given_start, random_start

_RANDOM_STARTS = 10  # what n_init="auto" means for starts weaker than k-means++
_MOST_ROWS_TO_SORT = 1024


@dataclass(frozen=True)
class KMeansFit:
    centres: np.ndarray
    labels: np.ndarray
    inertia: float
    iterations: int
    ending: Ending
    found: int  # labels run from 0 to found - 1; any further centres repeat the first

    @property
    def converged(self) -> bool:
        return self.ending != "max_iter"


def fit_kmeans(
    X: Any,
    k: int,
    *,
    weights: Any = None,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    seed: int | np.random.Generator | None = None,
    n_jobs: int | None = None,
    log: Callable[[int, float], None] | None = None,
) -> KMeansFit:
    """Cluster the rows of X.

    `init` is one of `METHODS`, centres, a label for each row, or a function that gives either.
    `log` hears the number and the error of each iteration on all rows.
    """
    X = as_matrix(X)
    if not 1 <= k <= len(X):
        raise ValueError(f"n_samples={len(X)} should be >= n_clusters={k}, and that at least 1.")
    if isinstance(init, str) and init not in METHODS:
        raise ValueError(f"init must be one of {', '.join(METHODS)}, or an array; not {init!r}.")
    weights = as_weights(weights, len(X))
    count = _RANDOM_STARTS if n_init == "auto" else int(n_init)
    given = None
    if callable(init):
        given = [given_start(init(), X, weights, k) for _ in range(count)]
    elif not isinstance(init, str):
        given = [given_start(init, X, weights, k)]

    kept, kept_weights, weight_unit = _rows_that_count(X, weights, merge=given is None)
    with Team(n_jobs) as team:
        rows = MemoryRows(kept, kept_weights, team, np.concatenate(given) if given else None)

        def in_callers_units(error: float) -> float:
            return error / rows.scale / rows.scale * weight_unit

        def observe(iteration: int) -> None:
            progress.report("Settling the centres", iteration)
            if log:
                log(iteration, in_callers_units(rows.error()))

        best: tuple[float, Descent, np.ndarray] | None = None
        for start in given or _starts(
            rows, k, init, n_init == "auto", count, np.random.default_rng(seed)
        ):
            rows.forget()
            descent = lloyd(rows, start, max_iter, tol, observe)
            if best is None or rows.error() < best[0]:
                best = rows.error(), descent, rows.labels
    assert best
    error, descent, labels = best
    centres, found = descent.centres, np.count_nonzero(descent.weights)
    if found < k:
        centres = padded_to(k, centres[descent.weights > 0])
    if found < k or kept is not X:
        labels = nearest_centres(X, centres, n_jobs)
    inertia = in_callers_units(error)
    return KMeansFit(
        centres.astype(X.dtype), labels, inertia, descent.iterations, descent.ending, int(found)
    )


def padded_to(k: int, centres: np.ndarray) -> np.ndarray:
    """k centres, of which the spare ones repeat the first. Ties go to it, so they stay unused."""
    return np.concatenate([centres, centres[:1].repeat(k - len(centres), axis=0)])


def _starts(
    rows: MemoryRows, k: int, method: str, auto: bool, count: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    if auto and method == "k-means++":
        yield search(rows, k, rng)
        return
    for _ in range(count):
        yield random_start(method, rows, k, rng)


def _rows_that_count(
    X: np.ndarray, weights: np.ndarray | None, merge: bool
) -> tuple[np.ndarray, np.ndarray | None, float]:
    """The rows of positive weight, their weights scaled to at most 1, and the scale.

    With `merge`, a small table is sorted and its copies merged, so that random starts do not depend
    on row order or on whether copies came as weights.
    """
    if merge and len(X) <= _MOST_ROWS_TO_SORT:
        require_finite(X)
        X, weights = distinct_rows(X, weights)
    if weights is None:
        return X, None, 1.0
    unit = 2.0 ** min(np.frexp(weights.max())[1].item(), 1023)
    weights = weights / unit
    if not weights.all():
        require_finite(X)
        X, weights = X[weights > 0], weights[weights > 0]
    if weights.min() == weights.max():
        return X, None, unit * float(weights[0])
    return X, weights, unit

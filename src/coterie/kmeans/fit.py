"""A whole k-means fit, from checked input to labels."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from coterie.compute.checks import as_matrix, as_weights, is_sparse, require_finite
from coterie.compute.exact import unit_rows
from coterie.compute.large_arrays import LargeArray
from coterie.compute.threads import Team
from coterie.kmeans.predict import nearest_centres
from coterie.kmeans.rows.memory import MemoryRows
from coterie.kmeans.rows.sphere import without_blank_rows
from coterie.kmeans.runs import KMeansFit as KMeansFit
from coterie.kmeans.runs import Plan, best_run, weight_unit
from coterie.kmeans.runs import padded_to as padded_to
from coterie.kmeans.sampling import MOST_ROWS_TO_SORT, distinct_rows
from coterie.kmeans.starts import given_start

_MOST_CELLS_TO_FILL = 100_000  # so small a sparse matrix is quicker dense


def fit_kmeans(
    X: Any,
    k: int,
    *,
    weights: Any = None,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    cosine: bool = False,
    seed: int | np.random.Generator | None = None,
    n_jobs: int | None = None,
    log: Callable[[int, float], None] | None = None,
) -> KMeansFit:
    """Cluster the rows of an array, a sparse matrix or a `LargeArray`.

    `init` is one of `METHODS`, centres, a label for each row, or a function that gives either.
    `log` hears the number and the error of each iteration on all rows.
    """
    plan = Plan(k, init, n_init, max_iter, tol, cosine, seed, n_jobs, log)
    if isinstance(X, LargeArray):
        from coterie.kmeans.fit_parts import fit_parts

        return fit_parts(X, weights, plan)
    if is_sparse(X) and math.prod(X.shape) <= _MOST_CELLS_TO_FILL:
        X = X.toarray()
    if is_sparse(X):
        from coterie.kmeans.sparse.fit import fit_sparse

        return fit_sparse(X, weights, plan)
    X = as_matrix(X)
    plan.check(len(X))
    weights = as_weights(weights, len(X))
    with Team(n_jobs) as team:
        if not cosine:
            return _fit_rows(X, weights, plan, team)
        X, lengths = unit_rows(X, team)
        weights, lost = without_blank_rows(weights, lengths)
        fit = _fit_rows(as_matrix(X), weights, plan, team)
    fit.labels[lengths == 0] = 0
    return replace(fit, inertia=fit.inertia + lost)


def _fit_rows(X: np.ndarray, weights: np.ndarray | None, plan: Plan, team: Team) -> KMeansFit:
    given = plan.given_starts(lambda init: given_start(init, X, weights, plan.k))
    kept, kept_weights, unit = _rows_that_count(X, weights, merge=not given)
    rows = MemoryRows(kept, kept_weights, team, np.concatenate(given) if given else None)
    starts = given or plan.drawn_starts(rows, np.random.default_rng(plan.seed))
    fit = best_run(rows, starts, plan, unit, X.dtype, team)
    if fit.found < plan.k or kept is not X:
        del rows  # their bounds make room
        team.recall()
        return replace(fit, labels=nearest_centres(X, fit.centres, plan.n_jobs))
    return fit


def _rows_that_count(
    X: np.ndarray, weights: np.ndarray | None, merge: bool
) -> tuple[np.ndarray, np.ndarray | None, float]:
    """The rows of positive weight, their weights scaled to at most 1, and the scale.

    With `merge`, a small table is sorted and its copies merged, so that random starts do not depend
    on row order or on whether copies came as weights.
    """
    if merge and len(X) <= MOST_ROWS_TO_SORT:
        require_finite(X)
        X, weights = distinct_rows(X, weights)
    if weights is None:
        return X, None, 1.0
    unit = weight_unit(weights.max())
    weights = weights / unit
    if not weights.all():
        require_finite(X)
        X, weights = X[weights > 0], weights[weights > 0]
    if weights.min() == weights.max():
        return X, None, unit * float(weights[0])
    return X, weights, unit

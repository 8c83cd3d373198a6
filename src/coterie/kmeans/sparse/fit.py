"""A whole fit on sparse rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from coterie.compute.checks import as_codes, as_weights, read_only
from coterie.compute.sparse_rows import Sparse, as_sparse, unit_sparse_rows
from coterie.compute.threads import Team
from coterie.kmeans.rows.sphere import without_blank_rows
from coterie.kmeans.runs import KMeansFit, Plan, best_run, weight_unit
from coterie.kmeans.sparse.predict import nearest_to_sparse
from coterie.kmeans.sparse.rows import SparseRows
from coterie.kmeans.sparse.starts import means_of, sparse_starts
from coterie.kmeans.starts import check_label_count, given_centres, holds_labels


def fit_sparse(matrix: Any, weights: Any, plan: Plan) -> KMeansFit:
    X = as_sparse(matrix)
    plan.check(X.height)
    weights, lost, unit = as_weights(weights, X.height), 0.0, 1.0
    if plan.cosine:
        X, lengths = unit_sparse_rows(X)
        weights, lost = without_blank_rows(weights, lengths)
    if weights is not None:
        weights = weights / (unit := weight_unit(weights.max()))
    dtype = X.values.dtype
    with Team(plan.n_jobs) as team:

        def as_centres(init: Any) -> np.ndarray:
            if not holds_labels(init, X.height):
                return given_centres(init, plan.k, X.width, dtype)
            names, labels = as_codes(init, X.height)
            check_label_count(len(names), plan.k)
            return means_of(SparseRows(X, weights, plan.k, X.largest, team), labels)

        given = plan.given_starts(as_centres)
        narrow, used = _used_columns(X, given)
        largest = max([X.largest, *(float(max(-start.min(), start.max())) for start in given)])
        rows = SparseRows(narrow, weights, plan.k, largest, team)
        given = [np.ascontiguousarray(start[:, used]) for start in given]
        fit = best_run(rows, given or sparse_starts(rows, plan), plan, unit, dtype, team)
        labels = fit.labels if fit.found == plan.k else nearest_to_sparse(narrow, fit.centres, team)
    if plan.cosine:
        labels[lengths == 0] = 0
    centres = fit.centres
    if narrow is not X:
        centres = np.zeros((plan.k, X.width), dtype)
        centres[:, used] = fit.centres
    return replace(fit, centres=centres, labels=labels, inertia=fit.inertia + lost)


def _used_columns(X: Sparse, starts: list[np.ndarray]) -> tuple[Sparse, slice | np.ndarray]:
    """The rows without their empty columns, if those are many, as hashed features leave them."""
    if 20 * X.width < len(X.values):
        return X, slice(None)
    used = np.zeros(X.width, bool)
    used[X.columns] = used[0] = True
    for start in starts:
        used |= start.any(axis=0)
    if used.mean() > 0.7:
        return X, slice(None)
    columns = (used.cumsum(dtype=np.int32) - 1)[X.columns]
    return X._replace(columns=read_only(columns), width=int(used.sum())), np.flatnonzero(used)

"""`linkage`: the agglomerative tree of rows or distances."""

from functools import partial
from typing import Any

import numpy as np

from coterie.compute.checks import as_weights, require_finite
from coterie.compute.memory import require_memory
from coterie.compute.threads import Team
from coterie.hierarchy.choice import join_points
from coterie.hierarchy.direct import span_directly
from coterie.hierarchy.distances import Distances, Metric
from coterie.hierarchy.inputs import (
    Points,
    all_distances,
    as_array,
    as_rows,
    is_euclidean,
    prepare,
    restore,
    scipy_metric,
)
from coterie.hierarchy.joins import as_linkage
from coterie.hierarchy.matrix import join_distances
from coterie.hierarchy.measures import MEASURES
from coterie.hierarchy.methods import (
    AVERAGE,
    GEOMETRIC,
    INVERTING,
    METHODS,
    SINGLE,
    WARD,
    WEIGHTED,
    method_code,
)
from coterie.hierarchy.passes import join_by_passes
from coterie.hierarchy.weights import in_safe_units, without_weightless


def linkage(
    y: Any,
    method: str = "single",
    metric: Metric = "euclidean",
    optimal_ordering: bool = False,
    *,
    weights: Any = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """The exact agglomerative tree, as `scipy.cluster.hierarchy.linkage` returns it.

    Parameters
    ----------
    y : rows (n × d), or the condensed distances between them
    method : "single", "complete", "average", "weighted", "ward", "centroid" or "median"
    metric : any that SciPy's `pdist` takes, or "precomputed" for a square matrix of distances.
        Ward, centroid and median need Euclidean distances.
    optimal_ordering : flip branches so that neighbouring leaves are close, as SciPy orders them
    weights : a row of weight 3 counts as three copies. A row of weight 0 joins its nearest
        weighted row at height 0 and changes nothing else.
    n_jobs : threads; by default all usable cores. The result does not depend on it.

    Returns
    -------
    Z : (n − 1) × 4. Row i merges clusters Z[i, 0] and Z[i, 1] at height Z[i, 2] into cluster
        n + i, which holds Z[i, 3] rows. Clusters below n are the rows themselves.
    """
    code, y = method_code(method), as_array(y)
    if code in GEOMETRIC and not is_euclidean(metric) and metric != "precomputed" and y.ndim > 1:
        raise ValueError(
            f"method={method!r} requires the distance metric to be Euclidean, not {metric!r}. "
            "Average and complete linkage take any metric."
        )
    plain = code == SINGLE and y.ndim == 2 and weights is None and not optimal_ordering
    if plain and (name := str(scipy_metric(metric))) in MEASURES:  # this needs no matrix
        require_finite(rows := as_rows(y))
        return as_linkage(span_directly(rows, len(rows), name), rising=True)
    with Team(n_jobs) as team:
        source = prepare(y, metric, team)
        if optimal_ordering:
            job = f"Ordering the leaves of {source.count:,} rows"
            require_memory(12 * source.count**2, job, "Leave out optimal_ordering.")
        weights, unit = in_safe_units(as_weights(weights, source.count))
        joins = without_weightless(source, weights, partial(_join, code, team), team)
        restore(joins, source, unit // 2 if code == WARD else 0)
        Z = as_linkage(joins, rising=code not in INVERTING)
        if optimal_ordering:
            from coterie.hierarchy.leaf_order import order_leaves

            return order_leaves(Z, all_distances(source, team), team)
    return Z


def _join(method: int, team: Team, source: Points | Distances, weights: np.ndarray) -> np.ndarray:
    if isinstance(source, Points):
        squared = bool(source.squared) and method in (AVERAGE, WEIGHTED)
        return join_points(source.rows, method, squared, weights, team)
    if source.negative and method in GEOMETRIC:
        raise ValueError(f"method={METHODS[method]!r} needs distances that are not negative.")
    if method == SINGLE:
        return join_by_passes(source.y, source.count, team)
    return join_distances(source.y, method, weights, team)

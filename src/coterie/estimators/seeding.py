"""`kmeans_plusplus`, with scikit-learn's interface."""

from typing import Any

import numpy as np

from coterie.compute.checks import as_matrix, as_weights, is_sparse, require_finite
from coterie.compute.sparse_rows import as_sparse
from coterie.compute.threads import Team
from coterie.estimators.validation import seed_from
from coterie.kmeans.plus_plus import plus_plus_rows
from coterie.kmeans.rows.memory import MemoryRows
from coterie.kmeans.runs import check_cluster_count
from coterie.kmeans.sparse.rows import SparseRows
from coterie.kmeans.sparse.starts import sparse_plus_plus


def kmeans_plusplus(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    x_squared_norms: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Starting centres by greedy k-means++, and their positions among the rows of X.

    `x_squared_norms` has no effect.
    """
    X = X.tocsr() if is_sparse(X) else as_matrix(X)
    check_cluster_count(n_clusters, X.shape[0])
    weights = as_weights(sample_weight, X.shape[0])
    weights = None if weights is None else weights / weights.max()
    rng = np.random.default_rng(seed_from(random_state))
    with Team(n_jobs) as team:
        if is_sparse(X):
            held = as_sparse(X, team)
            chosen = sparse_plus_plus(
                SparseRows(held, weights, n_clusters, held.largest, team), rng
            )
            return X[chosen].toarray().astype(held.values.dtype), chosen
        if weights is None or weights.all():
            chosen = plus_plus_rows(MemoryRows(X, weights, team), n_clusters, rng)[0]
        else:
            require_finite(X)
            rows = MemoryRows(X[kept := np.flatnonzero(weights)], weights[weights > 0], team)
            chosen = kept[plus_plus_rows(rows, n_clusters, rng)[0]]
    return X[chosen], chosen

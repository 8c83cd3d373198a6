"""Sparse rows against fitted centres."""

import numpy as np

from coterie.compute.exact import exact_scale_for
from coterie.compute.sparse_rows import Sparse
from coterie.compute.threads import Team
from coterie.kmeans.sparse.distances import (
    Table,
    nearest,
    tabulate,
    to_all_centres,
    to_own_centres,
)

_LONGEST = 2.0**30


def _table(X: Sparse, centres: np.ndarray, dtype: type, team: Team) -> Table:
    centres = np.ascontiguousarray(centres, np.float64)
    # The rows' own scale nearly always suits the centres too, which spares two passes over them.
    if X.largest:
        with np.errstate(all="ignore"):
            table = tabulate(X, centres, exact_scale_for(X.largest), dtype, team)
        if table.longest < _LONGEST:
            return table
    scale = exact_scale_for(max(X.largest, -centres.min(), centres.max()))
    return tabulate(X, centres, scale, dtype, team)


def nearest_to_sparse(X: Sparse, centres: np.ndarray, team: Team) -> np.ndarray:
    return nearest(X, _table(X, centres, np.float32, team), team)


def sparse_distances(X: Sparse, centres: np.ndarray, team: Team) -> np.ndarray:
    table = _table(X, centres, X.values.dtype.type, team)
    return to_all_centres(X, table, team, 1 / table.scale)


def sparse_error(X: Sparse, centres: np.ndarray, weights: np.ndarray | None, team: Team) -> float:
    table = _table(X, centres, np.float32, team)
    errors = to_own_centres(X, table, nearest(X, table, team), team)
    errors = errors / table.exact_scale / table.exact_scale
    return float((errors if weights is None else errors * weights).sum())

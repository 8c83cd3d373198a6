"""The ways to choose starting centres."""

from typing import Any

import numpy as np

from coterie.compute.checks import is_sparse
from coterie.kmeans.plus_plus import plus_plus
from coterie.kmeans.rows.memory import MemoryRows
from coterie.metrics.squares import sums_of_squares

METHODS = ("k-means++", "random", "random-partition")


def random_start(method: str, rows: MemoryRows, k: int, rng: np.random.Generator) -> np.ndarray:
    count, weights = len(rows.X), rows.weights if rows.weights.size else None
    if method == "k-means++":
        return plus_plus(rows, k, rng)[0]
    if method == "random":
        shares = None if weights is None else weights / weights.sum()
        drawn = rng.choice(count, min(k, count), replace=False, p=shares)
        return rows.X[np.resize(drawn, k)].astype(np.float64)
    return _means(rows.X, rng.permutation(count) % k, weights, k)


def given_start(init: Any, X: np.ndarray, weights: np.ndarray | None, k: int) -> np.ndarray:
    """The caller's centres, or the means of the caller's labels."""
    if holds_labels(init, len(X)):
        check_label_count(len(np.unique(np.asarray(init))), k)
        return _means(X, init, weights, k)
    return given_centres(init, k, X.shape[1], X.dtype)


def holds_labels(init: Any, count: int) -> bool:
    return np.ndim(init) == 1 and len(init) == count


def check_label_count(found: int, k: int) -> None:
    if found != k:
        raise ValueError(f"init holds {found} distinct labels, but n_clusters is {k}.")


def given_centres(init: Any, k: int, columns: int, dtype: Any) -> np.ndarray:
    init = init.toarray() if is_sparse(init) else init
    centres = np.array(init, dtype=dtype).astype(np.float64, order="C")
    mismatch = f"The shape of the initial centers {centres.shape} does not match the number of"
    if centres.ndim != 2:
        raise ValueError(
            f"init must be {k} centres or, for rows in memory, a label for each; "
            f"not shape {centres.shape}."
        )
    if len(centres) != k:
        raise ValueError(f"{mismatch} clusters {k}.")
    if centres.shape[1] != columns:
        raise ValueError(f"{mismatch} features of the data {columns}.")
    if not np.isfinite(centres).all():
        raise ValueError("init contains NaN or infinity.")
    return centres


def _means(X: np.ndarray, labels: Any, weights: np.ndarray | None, k: int) -> np.ndarray:
    squares = sums_of_squares(X, labels, weights)
    # A group with no weight repeats another's centre, and so starts empty and is repaired.
    means = np.resize(squares.centers[squares.size > 0], (k, X.shape[1]))
    return means.astype(X.dtype).astype(np.float64)

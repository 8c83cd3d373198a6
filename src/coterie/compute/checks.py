"""Turning what users pass into the arrays that kernels take."""

import sys
from typing import Any

import numpy as np


def read_only(array: np.ndarray) -> np.ndarray:
    """A view that cannot be written. Kernels then compile once, whatever the caller's flags."""
    view = array.view()
    view.flags.writeable = False
    return view


# Kernels take an empty array for "no weights", so that they compile once for both cases.
EQUAL_WEIGHTS = read_only(np.empty(0))
ALL_ZERO = "All weights are zero: at least one weight must be a non-zero number."


def is_sparse(X: Any) -> bool:
    """Nobody can hold a sparse matrix before SciPy, which is slow to import, has been."""
    sparse = sys.modules.get("scipy.sparse")
    return type(X) is not np.ndarray and sparse is not None and sparse.issparse(X)


def as_matrix(X: Any) -> np.ndarray:
    """Rows as a read-only, C-contiguous matrix: float32 if they came so, otherwise float64."""
    if hasattr(X, "toarray"):
        raise TypeError("Sparse input is not supported: pass a dense array, such as X.toarray().")
    X = np.asarray(X)
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X must be a table of at least one row and column, not shape {X.shape}.")
    return read_only(np.require(X, float_type(X.dtype), ["C", "A", "E"]))


def float_type(dtype: np.dtype) -> type:
    return np.float32 if dtype.kind == "f" and dtype.itemsize == 4 else np.float64


def require_finite(X: np.ndarray, first_row: int = 0) -> None:
    """Refuse NaN and infinity, naming the first such cell."""
    if np.isfinite(X.min()) and np.isfinite(X.max()):
        return
    row, column = np.unravel_index(np.argmin(np.isfinite(X)), X.shape)
    raise not_finite(X[row, column], first_row + int(row), int(column))


def not_finite(value: float, row: int, column: int) -> ValueError:
    found = "NaN" if np.isnan(value) else "infinity"
    return ValueError(
        f"Input X contains {found} at row {row}, column {column} (counting from 0). "
        "Fill or drop such values first."
    )


def as_weights(weights: Any, rows: int) -> np.ndarray | None:
    """One finite, non-negative float64 weight for each row, not all of them zero."""
    if weights is None:
        return None
    weights = np.asarray(weights, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise ValueError(f"Expected one weight for each of {rows} rows, not shape {weights.shape}.")
    require_weights(weights)
    if not weights.any():
        raise ValueError(ALL_ZERO)
    return read_only(np.require(weights, requirements=["C", "A"]))


def require_weights(weights: np.ndarray, first_row: int = 0) -> None:
    valid = np.isfinite(weights) & (weights >= 0)
    if not valid.all():
        row = int(np.argmin(valid))
        raise ValueError(
            f"Weights must be finite and not negative: row {first_row + row} has {weights[row]}."
        )


def as_codes(labels: Any, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels in order, and each row's position among them."""
    labels = np.asarray(labels)
    if labels.shape != (rows,):
        raise ValueError(f"Expected one label for each of {rows} rows, not shape {labels.shape}.")
    if labels.dtype.kind == "i" and labels.min() >= 0 and labels.max() <= rows:
        present = np.bincount(labels) > 0  # far quicker than sorting
        return np.flatnonzero(present), (present.cumsum() - 1)[labels]
    return np.unique(labels, return_inverse=True)

"""Checks on what is passed to an estimator."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from coterie.compute.checks import as_matrix
from coterie.compute.large_arrays import as_large_array

MOST_DENSE_CELLS = 250_000_000


def checked_rows(estimator: Any, X: Any, *, fitting: bool) -> np.ndarray:
    """X as kernels take it, with its column count and names recorded or checked.

    NaN and infinity pass: the kernels find them in a pass that they make anyway.
    """
    # scikit-learn's checks take longer than a small fit, and a plain array needs none of them.
    plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind == "f"
    if plain and not hasattr(estimator, "feature_names_in_"):
        if fitting:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == getattr(estimator, "n_features_in_", X.shape[1]):
            return as_matrix(X)
    if sparse.issparse(X):
        if np.prod(X.shape, dtype=float) > MOST_DENSE_CELLS:
            raise ValueError(
                f"Sparse input is made dense, up to {MOST_DENSE_CELLS:,} cells; X has shape "
                f"{X.shape}. Reduce its columns first, as TruncatedSVD does."
            )
        X = X.toarray()
    floats = [np.float64, np.float32, np.dtype(np.float32).newbyteorder()]
    return as_matrix(
        validate_data(estimator, X, reset=fitting, dtype=floats, ensure_all_finite=False)
    )


def any_rows(estimator: Any, X: Any, *, fitting: bool) -> Any:
    """Like `checked_rows`, but a sparse matrix stays sparse and a large array stays where it is."""
    if type(X) is not np.ndarray:
        large = as_large_array(X, estimator.n_jobs)
        if large or (sparse.issparse(X) and X.ndim == 2):
            # Only the columns are looked at, and a Dask frame keeps those in an empty pandas one.
            columns = X._meta if hasattr(X, "columns") else X
            validate_data(estimator, columns, reset=fitting, skip_check_array=True)
            return large or X
    return checked_rows(estimator, X, fitting=fitting)


def require(estimator: Any, name: str, valid: bool, expected: str) -> None:
    if not valid:
        raise ValueError(
            f"The {name!r} parameter of {type(estimator).__name__} must be {expected}. "
            f"Got {getattr(estimator, name)!r} instead."
        )


def seed_from(random_state: Any) -> int | np.random.Generator:
    """A seed for NumPy's generator. None follows `np.random.seed`, as in scikit-learn."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))

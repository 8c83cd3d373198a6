"""Checks on what is passed to an estimator."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from coterie.compute.checks import as_matrix
from coterie.compute.frames import Columns, frame_numbers
from coterie.compute.large_arrays import as_large_array
from coterie.compute.threads import Team

MOST_DENSE_CELLS = 250_000_000


def checked_rows(estimator: Any, X: Any, *, fitting: bool) -> np.ndarray:
    """X as kernels take it, with its column count and names recorded or checked.

    NaN and infinity pass: the kernels find them in a pass that they make anyway.
    """
    rows = _without_ado(estimator, X, fitting)
    if isinstance(rows, Columns):
        with Team(getattr(estimator, "n_jobs", None)) as team:
            return rows.matrix(team)
    return _with_all_checks(estimator, X, fitting) if rows is None else rows


def _without_ado(estimator: Any, X: Any, fitting: bool) -> np.ndarray | Columns | None:
    """The rows of a plain array or frame that has just the columns that are expected.

    scikit-learn's checks take longer than a small fit, and these need none of them.
    """
    names, kind = None, type(X)
    if kind is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiu":
        rows = frame_numbers(X) if X.flags.f_contiguous and X.shape[1] > 1 else X
    elif kind.__name__ == "DataFrame" and kind.__module__.startswith(("pandas", "polars")):
        names = X.columns if isinstance(X.columns, list) else X.columns.tolist()
        texts = {type(name) is str for name in names}
        if len(texts) != 1 or len(set(names)) < len(names):
            return None
        rows, names = frame_numbers(X), names if texts.pop() else None
    else:
        return None
    if rows is None or not _has_columns(estimator, X.shape[1], names, fitting):
        return None
    return rows if isinstance(rows, Columns) else as_matrix(rows)


def _has_columns(estimator: Any, count: int, names: list[str] | None, fitting: bool) -> bool:
    """Record the columns of a fit, or tell whether these are the ones that were recorded."""
    if not fitting:
        fitted = getattr(estimator, "feature_names_in_", None)
        same = names == (fitted if fitted is None else fitted.tolist())
        return same and count == getattr(estimator, "n_features_in_", count)
    estimator.n_features_in_ = count
    vars(estimator).pop("feature_names_in_", None)
    if names:
        estimator.feature_names_in_ = np.array(names, object)
    return True


def _with_all_checks(estimator: Any, X: Any, fitting: bool) -> np.ndarray:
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
    """Like `checked_rows`, but sparse and large input stays as it is; so do new rows' `Columns`."""
    if type(X) is not np.ndarray:
        large = as_large_array(X, estimator.n_jobs)
        if large or (sparse.issparse(X) and X.ndim == 2):
            # Only the columns are looked at, and a Dask frame keeps those in an empty pandas one.
            named = hasattr(X, "columns")
            if named or not _has_columns(estimator, X.shape[1], None, fitting):
                columns = X._meta if named else X
                validate_data(estimator, columns, reset=fitting, skip_check_array=True)
            return large or X
    if fitting:
        return checked_rows(estimator, X, fitting=True)
    rows = _without_ado(estimator, X, fitting)
    return _with_all_checks(estimator, X, fitting) if rows is None else rows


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

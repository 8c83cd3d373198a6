"""Choosing the number of groups in a matrix."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from coterie.compute.checks import as_matrix, as_weights, require_finite
from coterie.compute.samples import sample_rows
from coterie.compute.threads import Team
from coterie.selection.choice import KChoice
from coterie.selection.methods import build_tree, check_method
from coterie.selection.survey import FIT_ROWS, Survey
from coterie.selection.verdict import judge


def choose_k(
    X: Any,
    ks: Iterable[int] | None = None,
    *,
    method: str = "kmeans",
    weights: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> KChoice:
    """Cluster the rows of X at each k, pick one, and say how far to trust it.

    X is used as it is, so scale its columns first. By default k runs from 2 to 8, and on to 25
    if more groups than that stand apart. `method` is "kmeans", a linkage, or "divisive".
    """
    check_method(method)
    X = as_matrix(X)
    require_finite(X)
    weights = as_weights(weights, len(X))
    wanted = None if ks is None else checked_ks(ks)
    rows = sample_rows(len(X), FIT_ROWS, weights)
    tree = None if method == "kmeans" else build_tree(X, method, weights, n_jobs)
    sample_weights = None if weights is None else weights[rows]
    with Team(n_jobs) as team:
        sample = X[rows].astype(np.float64)
        return judge(Survey(sample, rows, len(X), sample_weights, method, seed, team, tree), wanted)


def checked_ks(ks: Iterable[int]) -> list[int]:
    """Whole numbers from 2 up. A range may start at 1, where there is nothing to measure."""
    given = list(ks) if isinstance(ks, Iterable) else [ks]
    if not all(isinstance(k, Integral) and k >= 1 for k in given) or max(given, default=0) < 2:
        raise ValueError("k must be a whole number from 2 up, or a range of them such as 3..12.")
    return sorted({int(k) for k in given if k > 1})

"""The clustering methods by name, behind one call that gives labels for several k."""

from collections.abc import Sequence

import numpy as np

from coterie import hierarchy
from coterie.kmeans.fit import fit_kmeans

METHODS = ("kmeans", *hierarchy.METHODS, "divisive")


def check_method(method: str) -> None:
    if method not in METHODS:
        raise ValueError(f"The method must be one of {', '.join(METHODS)}; not {method!r}.")


def build_tree(
    X: np.ndarray,
    method: str,
    weights: np.ndarray | None,
    n_jobs: int | None,
    most: int | None = None,
) -> np.ndarray:
    """A linkage matrix. With `most`, it need only be right for cuts into that many groups."""
    if method == "divisive":
        return hierarchy.divisive(X, weights=weights, splits=most and most - 1, n_jobs=n_jobs)
    return hierarchy.linkage(X, method, weights=weights, n_jobs=n_jobs)


def partitions(
    X: np.ndarray,
    ks: Sequence[int],
    method: str,
    weights: np.ndarray | None,
    seed: int,
    n_jobs: int | None,
) -> list[np.ndarray]:
    """Labels for each k; fewer groups where there are fewer rows."""
    ks = [min(k, len(X)) for k in ks]
    if len(X) == 1:
        return [np.zeros(1, np.int32) for _ in ks]
    if method == "kmeans":
        return [fit_kmeans(X, k, weights=weights, seed=seed, n_jobs=n_jobs).labels for k in ks]
    tree = build_tree(X, method, weights, n_jobs, max(ks))
    return [hierarchy.cut(tree, k) for k in ks]

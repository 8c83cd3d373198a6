"""`AgglomerativeClustering`, with scikit-learn's interface, and `DivisiveClustering` to match."""

import heapq
import warnings
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, check_memory

from coterie.compute.checks import as_weights
from coterie.estimators.validation import checked_rows, require
from coterie.hierarchy import METHODS, cut, divisive, divisive_coefficient, linkage
from coterie.hierarchy.assignment import make_rule
from coterie.hierarchy.cutting import group_roots
from coterie.hierarchy.inputs import is_euclidean
from coterie.hierarchy.methods import AVERAGE, GEOMETRIC


class _TreeClustering(ClusterMixin, BaseEstimator):
    n_clusters: int | None
    metric: Any
    distance_threshold: float | None
    compute_full_tree: bool | str
    n_jobs: int | None

    def _grow(self, X: np.ndarray, metric: str, weights: np.ndarray | None) -> np.ndarray:
        raise NotImplementedError

    def _method(self) -> int:
        """The linkage by which new rows are placed."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Build the tree and cut it. A row of weight 0 gets a label and has no other effect."""
        self._check_parameters()
        method, X = self._method(), checked_rows(self, X, fitting=True)
        if self.n_clusters is not None and self.n_clusters > len(X) > 1:
            raise ValueError(
                f"Cannot extract more clusters than samples: n_clusters={self.n_clusters} for a "
                f"tree with n_samples={len(X)} leaves."
            )
        weights, metric = as_weights(sample_weight, len(X)), self.metric
        if callable(metric):
            X, metric = np.asarray(metric(X)), "precomputed"
        Z = self.linkage_matrix_ = self._grow(X, metric, weights)
        self.labels_ = self._cut(Z)
        self.n_clusters_, self.n_leaves_ = int(self.labels_.max()) + 1, len(X)
        self.children_, self.distances_ = Z[:, :2].astype(np.intp), Z[:, 2].copy()
        self.n_connected_components_ = 1
        self._rule = make_rule(X, Z, self.labels_, method, metric, weights)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Any) -> np.ndarray:
        """The cluster that each new row would merge with first, by the tree's linkage.

        With a precomputed metric, X holds each new row's distances to the training rows.
        A training row that is passed again may be placed outside its cluster in `labels_`,
        since clusters grow after their rows have joined them.
        """
        check_is_fitted(self)
        if callable(self.metric):
            raise ValueError(
                "predict cannot use a callable metric, which measures one table against itself. "
                "Use metric='precomputed', and pass the distances to the training rows."
            )
        return self._rule.assign(checked_rows(self, X, fitting=False), self.n_jobs)

    def _cut(self, Z: np.ndarray) -> np.ndarray:
        count, k = len(Z) + 1, self.n_clusters
        if self.distance_threshold is not None:
            if (np.diff(Z[:, 2]) < 0).any():
                return cut(Z, height=np.nextafter(self.distance_threshold, -np.inf))
            k = 1 + int((Z[:, 2] >= self.distance_threshold).sum())
        elif k and k > (distinct := 1 + np.count_nonzero(Z[:, 2])):
            warnings.warn(
                f"Number of distinct clusters ({distinct}) found smaller than n_clusters ({k}). "
                "Equal rows are kept together.",
                ConvergenceWarning,
                stacklevel=3,
            )
            k = int(distinct)
        # Clusters are numbered by their places in this heap, which gives scikit-learn's labels.
        tops = [2 - 2 * count]
        while len(tops) != k:
            left, right = Z[-tops[0] - count, :2]
            heapq.heappush(tops, -int(left))
            heapq.heappushpop(tops, -int(right))
        label_of = np.empty(2 * count - 1, np.intp)
        label_of[np.negative(tops)] = np.arange(len(tops))
        return label_of[group_roots(Z, k, None)[:count]]

    def _check_parameters(self) -> None:
        k, threshold, full = self.n_clusters, self.distance_threshold, self.compute_full_tree
        counts = k is None or (isinstance(k, Integral) and not k < 1)
        require(self, "n_clusters", counts, "an int of at least 1, or None")
        reaches = threshold is None or (isinstance(threshold, Real) and 0 <= threshold < np.inf)
        require(self, "distance_threshold", reaches, "a number of at least 0, or None")
        require(self, "compute_full_tree", full in ("auto", True, False), "'auto' or a bool")
        named = isinstance(self.metric, str) or callable(self.metric)
        require(self, "metric", named, "a metric's name or a callable")
        require(self, "n_jobs", isinstance(self.n_jobs, Integral | None), "an int or None")
        if (k is None) == (threshold is None):
            raise ValueError(
                "Exactly one of n_clusters and distance_threshold has to be set, and the other "
                "needs to be None."
            )
        if threshold is not None and not full:
            raise ValueError("compute_full_tree must be True if distance_threshold is set.")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.sparse = True
        return tags


class AgglomerativeClustering(_TreeClustering):
    """Exact bottom-up clustering: a stand-in for scikit-learn's class of this name.

    Parameters
    ----------
    n_clusters : int or None, default=2
    metric : str or callable, default="euclidean"
        Any of SciPy's, "l1", "l2", "manhattan", "precomputed" for a square matrix of distances,
        or a function from X to such a matrix.
    memory : str or joblib.Memory, default=None
        Where to cache the tree.
    connectivity : None
        Not supported.
    compute_full_tree, compute_distances
        Have no effect: the whole tree and its heights are always kept.
    linkage : str, default="ward"
        Or "single", "complete", "average", "weighted", "centroid" or "median". Ward, centroid
        and median need the Euclidean metric.
    distance_threshold : float or None, default=None
        Clusters at or above this distance are not merged. It needs `n_clusters=None`.
    n_jobs : int or None, default=None
        Threads. None is every usable core. It does not change the result.

    Attributes
    ----------
    labels_, n_clusters_, n_leaves_, n_connected_components_, children_, distances_
        As in scikit-learn.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        The tree, as `hierarchy.linkage` returns it.
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: Any = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: bool | str = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.n_jobs = n_jobs

    def _method(self) -> int:
        require(self, "linkage", self.linkage in METHODS, f"one of {', '.join(METHODS)}")
        method = METHODS.index(self.linkage)
        if method in GEOMETRIC and not is_euclidean(self.metric):
            raise ValueError(
                f"{self.metric} was provided as metric. {self.linkage.capitalize()} can only work "
                "with euclidean distances."
            )
        if self.connectivity is not None:
            raise ValueError(
                "connectivity is not supported. Leave it out, since large tables do not need it "
                "here, or use scikit-learn's AgglomerativeClustering to constrain the merges."
            )
        return method

    def _grow(self, X: np.ndarray, metric: str, weights: np.ndarray | None) -> np.ndarray:
        grow = linkage if self.memory is None else check_memory(self.memory).cache(linkage)
        return grow(X, self.linkage, metric, weights=weights, n_jobs=self.n_jobs)


class DivisiveClustering(_TreeClustering):
    """Top-down clustering by DIANA, as in R's `cluster::diana`.

    New rows go to the cluster with the least mean distance, the figure by which DIANA moves rows.
    Splits that tie in height stay in the order they were made: see `like_r` in `divisive`.

    Parameters
    ----------
    n_clusters, metric, distance_threshold, n_jobs
        As for `AgglomerativeClustering`. A cluster as wide as the threshold is split.
    compute_full_tree : "auto" or bool, default="auto"
        False stops after the splits that `n_clusters` needs.

    Attributes
    ----------
    labels_, n_clusters_, n_leaves_, children_, distances_, linkage_matrix_
        As for `AgglomerativeClustering`.
    divisive_coefficient_ : float
        See `hierarchy.divisive_coefficient`. NaN if the tree was stopped early.
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: Any = "euclidean",
        compute_full_tree: bool | str = "auto",
        distance_threshold: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.compute_full_tree = compute_full_tree
        self.distance_threshold = distance_threshold
        self.n_jobs = n_jobs

    def _method(self) -> int:
        return AVERAGE

    def _grow(self, X: np.ndarray, metric: str, weights: np.ndarray | None) -> np.ndarray:
        splits = None if self.compute_full_tree or not self.n_clusters else self.n_clusters - 1
        Z = divisive(X, metric, weights=weights, splits=splits, like_r=False, n_jobs=self.n_jobs)
        self.divisive_coefficient_ = divisive_coefficient(Z) if splits is None else np.nan
        return Z

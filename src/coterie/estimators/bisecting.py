"""`BisectingKMeans`, with scikit-learn's interface."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from coterie.compute.checks import as_weights
from coterie.compute.threads import Team
from coterie.estimators.kmeans import KMeans
from coterie.estimators.validation import checked_rows, require, seed_from
from coterie.hierarchy.bisecting import Splitting, bisect
from coterie.kmeans.runs import KMeansFit, padded_to
from coterie.kmeans.starts import given_centres

_STRATEGIES = ("biggest_inertia", "largest_cluster")


class BisectingKMeans(KMeans):
    """Top-down clustering by repeated 2-means: a stand-in for scikit-learn's class of this name.

    Parameters
    ----------
    n_clusters : int, default=8
    init : "random", "k-means++" or callable, default="random"
    n_init : int, default=1
        Starts for each split, of which the best is kept.
    bisecting_strategy : {"biggest_inertia", "largest_cluster"}, default="biggest_inertia"
        Which cluster to split next. The largest is the one of most weight.
    random_state, max_iter, verbose, tol, copy_x, algorithm, n_jobs
        As for `KMeans`.

    Attributes
    ----------
    cluster_centers_, inertia_, converged_, n_features_in_, feature_names_in_
        As for `KMeans`.
    n_iter_ : int
        The most iterations that any split took.
    labels_ : ndarray of shape (n_samples,)
        Numbered from left to right in the tree. It always equals `predict(X)`.
    linkage_matrix_ : ndarray of shape (n_clusters - 1, 4)
        The tree as a SciPy linkage matrix whose leaves are the clusters. A height is the sum of
        squares of the cluster that was split. `cut(linkage_matrix_, k)[labels_]` is the
        clustering that there was after k - 1 splits.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "random",
        n_init: int = 1,
        random_state: Any = None,
        max_iter: int = 300,
        verbose: int = 0,
        tol: float = 1e-4,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        bisecting_strategy: str = "biggest_inertia",
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_clusters,
            init=init,
            n_init=n_init,
            max_iter=max_iter,
            tol=tol,
            verbose=verbose,
            random_state=random_state,
            copy_x=copy_x,
            algorithm=algorithm,
            n_jobs=n_jobs,
        )
        self.bisecting_strategy = bisecting_strategy

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X. A row of weight 0 gets a label and has no other effect."""
        named = isinstance(self.init, str) and self.init in ("random", "k-means++")
        require(self, "init", named or callable(self.init), "'random', 'k-means++' or a callable")
        require(self, "n_init", isinstance(self.n_init, Integral), "an int of at least 1")
        strategy = self.bisecting_strategy
        require(self, "bisecting_strategy", strategy in _STRATEGIES, f"one of {_STRATEGIES}")
        self._check_parameters()
        X, k = checked_rows(self, X, fitting=True), int(self.n_clusters)
        if len(X) < k:
            raise ValueError(f"n_samples={len(X)} should be >= n_clusters={k}.")
        rng = np.random.default_rng(seed_from(self.random_state))

        def start(rows: np.ndarray) -> np.ndarray:
            given = self.init(rows, 2, random_state=check_random_state(rng.integers(2**31)))
            return given_centres(given, 2, X.shape[1], X.dtype)

        counts = int(self.n_init), int(self.max_iter)
        by_size, init = strategy == "largest_cluster", self.init if named else start
        how = Splitting(by_size, init, *counts, float(self.tol), rng)
        with Team(self.n_jobs) as team:
            tree, labels = bisect(X, k, as_weights(sample_weight, len(X)), how, team)
        for descent in tree.descents if self.verbose else ():
            print(f"New centroids from bisection: {descent.centres}")  # noqa: T201
        endings = [(own.iterations, own.ending) for own in tree.descents] or [(1, "fixed point")]
        worst = max(endings, key=lambda end: (end[1] == "max_iter", end[0]))
        whole = KMeansFit(tree.centres, labels, tree.inertia, *worst, len(tree.centres))
        self._tree, self.cluster_centers_ = tree, padded_to(k, tree.centres)
        self.labels_, self.inertia_, self.converged_ = labels, whole.inertia, whole.converged
        self.n_iter_ = whole.iterations
        self.linkage_matrix_ = tree.linkage_matrix()
        self._report(whole)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Send each row down the tree. That need not end at its nearest centre of all."""
        self._centres()  # refuses if there are none yet
        with Team(self.n_jobs) as team:
            return self._tree.assign(checked_rows(self, X, fitting=False), team)

"""`KMeans`, with scikit-learn's interface."""

import warnings
from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_random_state

from coterie.compute.large_arrays import LargeArray
from coterie.compute.parts import is_dask
from coterie.estimators.validation import any_rows, checked_rows, require, seed_from
from coterie.kmeans.centres import Centres
from coterie.kmeans.fit import KMeansFit, fit_kmeans
from coterie.kmeans.sizes.lifts import nearest_lifted

_ENDINGS = {
    "fixed point": "Converged at iteration {}: strict convergence.",
    "tolerance": "Converged at iteration {}: center shift and gain within tolerance.",
    "max_iter": "Stopped at iteration {} without converging.",
}


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """K-means clustering: a faster, exact stand-in for `sklearn.cluster.KMeans`.

    X may be an array, a pandas or Polars frame, a SciPy sparse matrix, a NumPy memmap, or a Dask
    array or frame. For Dask input, `labels_`, `predict` and `transform` are lazy Dask arrays.

    Parameters
    ----------
    n_clusters : int, default=8
    init : str, array or callable, default="k-means++"
        "k-means++" (greedy), "random" (rows), "random-partition", centres of shape
        (n_clusters, n_features), one label for each row, or `init(X, n_clusters, random_state)`.
    n_init : "auto" or int, default="auto"
        With "k-means++", "auto" is a search that escapes local optima. With other random starts
        it is 10. A number is that many plain starts, of which the best is kept.
    max_iter : int, default=300
        The most iterations of one run on all rows.
    tol : float, default=1e-4
        Stop when the centres' squared shift is within `tol` of the variance, as scikit-learn does,
        and the gain is also within `tol` of the error. 0 runs until no label changes.
    verbose : int, default=0
    random_state : int, RandomState, Generator or None, default=None
    copy_x : bool, default=True
        Has no effect: X is never changed.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Has no effect: distance bounds are chosen from the shape of the job.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" compares directions, as suits text and embeddings. Centres then have length 1,
        and `inertia_` and `transform` are in cosine distance.
    min_size, max_size : int or None, default=None
        The fewest and the most rows in a cluster. Each row of positive weight counts as one.
    n_jobs : int or None, default=None
        Threads. None is every usable core, or OMP_NUM_THREADS. It changes no bit of the result.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest centre. It always equals `predict(X)`. Under size limits, see `lifts_`.
    inertia_ : float
        The weighted sum of squared distances to those centres.
    lifts_ : ndarray of shape (n_clusters,)
        Zero unless size limits bind. A row goes where its squared distance plus the squared lift
        is least, so `predict(X)` equals `labels_` but for ties and unequal weights.
    n_iter_ : int
    converged_ : bool
        False if `max_iter` ended the run, which also warns.
    n_features_in_ : int
    feature_names_in_ : ndarray, if X had text column names
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: str = "euclidean",
        min_size: int | None = None,
        max_size: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.min_size = min_size
        self.max_size = max_size
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X. A row of weight 0 gets a label and has no other effect."""
        self._check_parameters()
        (rows, fitter), init = self._rows_and_fitter(X), self.init
        if callable(init):
            state = self.random_state
            if not isinstance(state, np.random.Generator):
                state = check_random_state(state)
            X = X if isinstance(rows, LargeArray) else rows
            init = lambda: self.init(X, self.n_clusters, random_state=state)  # noqa: E731
        fit = fitter(
            rows,
            int(self.n_clusters),
            weights=sample_weight,
            init=init,
            n_init=self.n_init,
            max_iter=int(self.max_iter),
            tol=float(self.tol),
            cosine=self.metric == "cosine",
            seed=seed_from(self.random_state) if isinstance(init, str) else None,
            n_jobs=self.n_jobs,
            log=_print_iteration if self.verbose else None,
        )
        self.cluster_centers_ = fit.centres
        self.labels_ = fit.labels
        self.inertia_ = fit.inertia
        self.lifts_ = getattr(fit, "lifts", np.zeros(len(fit.centres)))
        self.n_iter_ = fit.iterations
        self.converged_ = fit.converged
        self._report(fit)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The nearest centre to each row."""
        if hasattr(self, "lifts_") and self.lifts_.any():
            rows = self._rows_in_memory(X, fitting=False)
            return nearest_lifted(rows, self.cluster_centers_, self.lifts_, self.n_jobs)
        return self._centres().nearest(any_rows(self, X, fitting=False))

    def transform(self, X: Any) -> np.ndarray:
        """The distance from each row to each centre."""
        return self._centres().distances(any_rows(self, X, fitting=False))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus what `inertia_` would be for these rows."""
        return -self._centres().error(any_rows(self, X, fitting=False), sample_weight)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        return self.fit(X, sample_weight=sample_weight).transform(X)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _rows_and_fitter(self, X: Any) -> tuple[Any, Callable[..., KMeansFit]]:
        if self.min_size is None and self.max_size is None:
            return any_rows(self, X, fitting=True), fit_kmeans
        from coterie.kmeans.sizes.fit import fit_limited

        fitter = partial(fit_limited, min_size=self.min_size, max_size=self.max_size)
        return self._rows_in_memory(X, fitting=True), fitter

    def _rows_in_memory(self, X: Any, fitting: bool) -> np.ndarray:
        if is_dask(X):
            raise TypeError("Size limits need the rows in memory: pass X.compute().")
        return checked_rows(self, X, fitting=fitting)

    def _centres(self) -> Centres:
        if not hasattr(self, "cluster_centers_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return Centres(self.cluster_centers_, self.metric == "cosine", self.n_jobs)

    def _check_parameters(self) -> None:
        def is_count(value: Any) -> bool:
            return isinstance(value, int | Integral) and not value < 1

        require(self, "n_clusters", is_count(self.n_clusters), "an int of at least 1")
        require(self, "max_iter", is_count(self.max_iter), "an int of at least 1")
        require(
            self,
            "n_init",
            is_count(self.n_init) or str(self.n_init) == "auto",
            "'auto' or an int of at least 1",
        )
        require(
            self,
            "tol",
            isinstance(self.tol, float | Real) and self.tol >= 0,
            "a number of at least 0",
        )
        require(self, "algorithm", self.algorithm in ("lloyd", "elkan"), "'lloyd' or 'elkan'")
        require(self, "metric", self.metric in ("euclidean", "cosine"), "'euclidean' or 'cosine'")
        for limit in ("min_size", "max_size"):
            size = getattr(self, limit)
            valid = size is None or (isinstance(size, int | Integral) and not size < 0)
            require(self, limit, valid, "None or a whole number of rows")
        require(self, "n_jobs", isinstance(self.n_jobs, Integral | None), "an int or None")
        if self.n_init not in ("auto", 1) and not (
            isinstance(self.init, str) or callable(self.init)
        ):
            warnings.warn(
                "Explicit initial center position passed: performing only one init in KMeans "
                f"instead of n_init={self.n_init}.",
                RuntimeWarning,
                stacklevel=3,
            )

    def _report(self, fit: KMeansFit) -> None:
        if self.verbose:
            print(_ENDINGS[fit.ending].format(fit.iterations - 1))  # noqa: T201
        if not fit.converged:
            warnings.warn(
                f"k-means did not converge in max_iter={self.max_iter} iterations; raise it.",
                ConvergenceWarning,
                stacklevel=3,
            )
        elif fit.found < self.n_clusters:
            warnings.warn(
                f"Number of distinct clusters ({fit.found}) found smaller than n_clusters "
                f"({self.n_clusters}). Possibly due to duplicate points in X.",
                ConvergenceWarning,
                stacklevel=3,
            )


def _print_iteration(iteration: int, inertia: float) -> None:
    heading = "Initialization complete\n" if iteration == 1 else ""
    print(f"{heading}Iteration {iteration - 1}, inertia {inertia}.")  # noqa: T201

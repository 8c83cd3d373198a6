"""Whole `fit` from the same centres, for the same iterations, against the fastest peer."""

from functools import partial
from importlib.util import find_spec

import numpy as np
from sklearn.cluster import KMeans as ScikitKMeans

import coterie
from benchmarks.harness import best_time, duration, geometric_mean, print_header, print_row
from benchmarks.kmeans_cases import LLOYD_CASES, make_rows

ITERATIONS = 20


def fit(estimator, X, start, iterations, **options):
    return estimator(len(start), init=start, n_init=1, max_iter=iterations, tol=0, **options).fit(X)


def fit_faiss(X, start, iterations):
    import faiss

    model = faiss.Kmeans(
        X.shape[1],
        len(start),
        niter=iterations,
        min_points_per_centroid=1,
        max_points_per_centroid=len(X),
    )
    model.train(X, init_centroids=start)
    return model.assign(X)


def peers(dtype):
    found = {
        "lloyd": partial(fit, ScikitKMeans),
        "elkan": partial(fit, ScikitKMeans, algorithm="elkan"),
    }
    if find_spec("sklearnex"):
        from sklearnex.cluster import KMeans as IntelKMeans

        found["intelex"] = partial(fit, IntelKMeans)
    if find_spec("faiss") and dtype == "float32":
        found["faiss"] = fit_faiss
    return found


def starting_centres(X, k):
    """Distinct random rows, nudged so that integer data has no exact ties."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.unique(X[rng.integers(len(X), size=4 * k)], axis=0))[:k]
    return (rows + rng.normal(0, 1e-3, rows.shape)).astype(X.dtype)


def main(cases=LLOYD_CASES):
    print_header("data", "n", "d", "k", "dtype", "passes", "coterie", "fastest peer", "ratio")
    ratios = []
    for source, n, d, k, dtype in cases:
        if (X := make_rows(source, n, d, k, dtype)) is None:
            continue
        start = starting_centres(X, k)
        # faiss never stops early, so everyone is given the iterations that the fit needs.
        passes = fit(coterie.KMeans, X, start, ITERATIONS).n_iter_
        ours = best_time(partial(fit, coterie.KMeans, X, start, passes), 0.5)
        theirs, name = min(
            (best_time(partial(peer, X, start, passes), 0.5), name)
            for name, peer in peers(dtype).items()
        )
        ratios.append(theirs / ours)
        cells = source.split("/")[-1], f"{n:,}", d, k, dtype, passes, duration(ours)
        print_row(*cells, f"{duration(theirs)} ({name})", f"{ratios[-1]:.1f}×")
    print(f"\nGeometric mean {geometric_mean(ratios):.1f}×, lowest {min(ratios):.1f}×.")

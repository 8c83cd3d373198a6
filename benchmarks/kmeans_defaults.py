"""The default search against scikit-learn's starts: error, time and true clusters."""

import json
import time
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans as ScikitKMeans
from sklearn.datasets import load_iris

import coterie
from benchmarks.harness import duration, geometric_mean, outside_array, print_header, print_row
from benchmarks.kmeans_cases import DEFAULT_CASES, make_rows

KNOWN_GROUPS = "a1 a2 a3 s1 s2 s3 s4 birch1 birch2 d31 unbalance"
REFERENCE = Path(__file__).parents[1] / "tests" / "reference"


def mean_error_and_time(estimator, X, k, budget, **options):
    """Over as many seeds as fit in `budget` seconds, up to 30. The error is measured here."""
    time.sleep(0.2)
    errors, times = [], []
    while len(times) < 30 and sum(times) < budget:
        start = time.perf_counter()
        model = estimator(k, random_state=len(times), **options).fit(X)
        times.append(time.perf_counter() - start)
        errors.append(((X - model.cluster_centers_.astype(float)[model.labels_]) ** 2).sum())
    return np.mean(errors), np.mean(times)


def against_ten_starts(cases):
    titles = "coterie", "error ÷ ten starts'", "speed, ten starts", "speed, one start"
    print_header("data", "n", "d", "k", *titles)
    figures = []
    for source, n, d, k, dtype in cases:
        if (X := make_rows(source, n, d, k, dtype)) is None:
            continue
        coterie.KMeans(k).fit(X)  # loads the kernels
        error, ours = mean_error_and_time(coterie.KMeans, X, k, 0.6)
        their_error, ten = mean_error_and_time(ScikitKMeans, X, k, 1.5, n_init=10)
        _, one = mean_error_and_time(ScikitKMeans, X, k, 0.6)
        figures.append((error / their_error, ten / ours, one / ours))
        ratios = "{:.4f} {:.1f}× {:.1f}×".format(*figures[-1]).split()
        print_row(source.split("/")[-1], f"{n:,}", d, k, duration(ours), *ratios)
    errors, tens, ones = zip(*figures, strict=True)
    print(
        f"\nHighest error ratio {max(errors):.4f}. Against ten starts: lowest {min(tens):.1f}×. "
        f"Against one start: geometric mean {geometric_mean(ones):.1f}×."
    )


def finds_every_cluster(centres, truth):
    """Fränti's centroid index is 0: nearest neighbours pair the two sets off, both ways."""
    distances = cdist(centres, truth)
    return all(len(set(distances.argmin(axis))) == len(truth) for axis in (0, 1))


def true_clusters(runs=50):
    print_header("set", "k", f"coterie, of {runs}", "scikit-learn, of 10")
    for name in KNOWN_GROUPS.split():
        if (X := outside_array(f"labelled/{name}")) is None:
            continue
        X, y = X.astype(float), outside_array(f"labelled/{name}", "y")
        truth = coterie.metrics.sums_of_squares(X, y).centers
        counts = []
        for estimator, seeds in ((coterie.KMeans, runs), (ScikitKMeans, 10)):
            fits = (estimator(len(truth), random_state=seed).fit(X) for seed in range(seeds))
            counts.append(sum(finds_every_cluster(fit.cluster_centers_, truth) for fit in fits))
        print_row(name, len(truth), *counts)


def known_optima(runs=100):
    print_header("data", *(f"k = {k}" for k in range(2, 11)))
    reference = json.loads((REFERENCE / "kmeans.json").read_text())
    for name, X in (
        ("iris", load_iris().data),
        ("ruspini", np.array(reference["data"]["ruspini"])),
    ):
        hits = [
            sum(
                coterie.KMeans(k, random_state=s).fit(X).inertia_ < optimum * (1 + 1e-7)
                for s in range(runs)
            )
            for k, optimum in enumerate(reference["optima"][name], 2)
        ]
        print_row(name, *hits)
    print(f"\nRuns, of {runs}, that reach the known optimum.")


def main(cases=DEFAULT_CASES):
    against_ten_starts(cases)
    true_clusters()
    known_optima()

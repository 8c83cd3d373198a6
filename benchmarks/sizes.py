"""Size limits against k-means-constrained: `python -m benchmarks.sizes [MOST_ROWS]`."""

import math
import sys
import time

from k_means_constrained import KMeansConstrained

import coterie
from benchmarks.harness import best_time, duration, print_header, print_row
from benchmarks.kmeans_cases import make_rows

# source, rows, columns, k, and the limits as shares of an equal size
CASES = [
    ("lognormal", 60, 3, 4, 0.8, 1.2),
    ("gaussian", 200, 5, 6, 1, 1),
    ("overlapping", 500, 12, 25, 0.5, 25),
    ("uniform", 1_500, 2, 12, 1, 1),
    ("lognormal", 2_000, 4, 6, 0.6, 1.5),
    ("overlapping", 4_000, 8, 10, 0.9, 1.1),
    ("arrays/shuttle", 10_000, 9, 4, 0.5, 4),
    ("blobs", 30_000, 5, 4, 1, 1),
]


def timed_fit(model, X):
    """The error is measured here, about each cluster's own mean."""
    start = time.perf_counter()
    labels = model.fit(X).labels_
    return time.perf_counter() - start, coterie.metrics.sums_of_squares(X, labels).tot_withinss


def compare(X, k, least, most):
    def ours(**options):
        return coterie.KMeans(k, min_size=least, max_size=most, random_state=0, **options)

    def theirs(**options):
        return KMeansConstrained(k, size_min=least, size_max=most, random_state=0, **options)

    cells = []
    for options in ({}, {"init": X[:k], "n_init": 1}):
        error = timed_fit(ours(**options), X)[1]  # also loads the kernels
        our_time = best_time(lambda options=options: ours(**options).fit(X), 0.3)
        their_time, their_error = timed_fit(theirs(**options), X)
        if their_time < 0.3:
            their_time = best_time(lambda options=options: theirs(**options).fit(X), 0.3)
        cells += [duration(our_time), f"{their_time / our_time:.1f}×", f"{error / their_error:.4f}"]
    return cells


def main(most_rows=math.inf):
    figures = "speed", "error ratio"
    print_header("data", "n", "d", "k", "sizes", "defaults", *figures, "same start", *figures)
    for source, n, d, k, low, high in CASES:
        if n <= most_rows and (X := make_rows(source, n, d, k, "float64")) is not None:
            least, most = int(low * n / k), min(n, math.ceil(high * n / k))
            shape = source.split("/")[-1], f"{n:,}", d, k, f"{least:,}–{most:,}"
            print_row(*shape, *compare(X, k, least, most))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

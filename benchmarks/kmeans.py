"""The k-means targets as tables of ratios: `python -m benchmarks.kmeans [PART ...]`."""

import sys
import tracemalloc
import warnings

import coterie
from benchmarks import kmeans_defaults, kmeans_lloyd
from benchmarks.harness import print_header, print_row
from benchmarks.kmeans_cases import make_rows


def memory():
    print_header("n", "d", "k", "float32 copy of X", "peak beyond X, labels included")
    for n, d, k in [(2_000_000, 2, 8), (1_000_000, 16, 8), (100_000, 384, 20), (500_000, 32, 512)]:
        X = make_rows("blobs", n, d, k, "float64")
        coterie.KMeans(k).fit(X[:70_000])  # loads the kernels
        tracemalloc.start()
        coterie.KMeans(k).fit(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print_row(f"{n:,}", d, k, f"{X.size * 4 / 1e6:.0f} MB", f"{peak / 1e6:.0f} MB")


PARTS = {
    "lloyd": kmeans_lloyd.main,
    "defaults": kmeans_defaults.main,
    "memory": memory,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")  # runs of a few iterations do not converge
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()

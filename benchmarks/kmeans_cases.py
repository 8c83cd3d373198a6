"""The data that the k-means benchmarks run on."""

import numpy as np

from benchmarks.harness import outside_array


def make_rows(source, n, d, k, dtype):
    """Synthetic rows by name, or an outside array (None where that is absent)."""
    rng = np.random.default_rng(n + d + k)
    if source == "blobs":
        X = rng.uniform(-10, 10, (k, d))[rng.integers(k, size=n)] + rng.standard_normal((n, d))
    elif source == "overlapping":
        centres = rng.standard_normal((20, d)) * 3 / np.sqrt(d)
        X = centres[rng.integers(20, size=n)] + rng.standard_normal((n, d))
    elif source == "uniform":
        X = rng.random((n, d))
    elif source == "gaussian":
        X = rng.standard_normal((n, d))
    elif source == "lognormal":
        X = rng.lognormal(0, 1.5, (n, d))
    elif (X := outside_array(source)) is None:
        return None
    return np.ascontiguousarray(X[:n], dtype)


# source, rows, columns, k, dtype
LLOYD_CASES = [
    ("blobs", 5_000, 2, 4, "float64"),
    ("uniform", 5_000, 2, 4, "float32"),
    ("gaussian", 5_003, 13, 7, "float64"),
    ("overlapping", 5_000, 100, 10, "float32"),
    ("gaussian", 5_000, 32, 256, "float32"),
    ("gaussian", 10_000, 784, 10, "float32"),
    ("overlapping", 30_011, 37, 53, "float64"),
    ("uniform", 50_000, 128, 1024, "float32"),
    ("gaussian", 50_000, 256, 64, "float32"),
    ("uniform", 100_000, 2, 1024, "float32"),
    ("gaussian", 100_000, 16, 16, "float32"),
    ("uniform", 100_000, 32, 100, "float32"),
    ("blobs", 100_000, 64, 64, "float32"),
    ("gaussian", 100_000, 128, 4, "float32"),
    ("lognormal", 200_003, 7, 19, "float64"),
    ("blobs", 200_000, 16, 256, "float64"),
    ("overlapping", 1_000_000, 8, 8, "float32"),
    ("uniform", 1_000_000, 3, 64, "float64"),
    ("blobs", 5_000_000, 2, 4, "float32"),
    ("overlapping", 5_000_000, 5, 12, "float64"),
    ("arrays/letter", 20_000, 16, 26, "float32"),
    ("arrays/shuttle", 58_000, 9, 7, "float64"),
    ("arrays/skin", 245_057, 3, 32, "float32"),
    ("arrays/flights", 327_346, 8, 100, "float64"),
    ("arrays/fashion20k", 20_000, 784, 10, "float64"),
    ("arrays/fashion20k", 20_000, 784, 256, "float32"),
]

DEFAULT_CASES = [
    ("blobs", 200, 2, 4, "float64"),
    ("gaussian", 300, 10, 8, "float64"),
    ("lognormal", 1_000, 6, 5, "float64"),
    ("uniform", 1_000, 2, 30, "float64"),
    ("overlapping", 2_000, 50, 40, "float32"),
    ("gaussian", 5_000, 13, 7, "float64"),
    ("uniform", 5_000, 2, 3, "float32"),
    ("blobs", 5_000, 30, 10, "float32"),
    ("overlapping", 5_000, 100, 10, "float32"),
    ("gaussian", 5_000, 32, 256, "float32"),
    ("uniform", 10_000, 5, 12, "float64"),
    ("blobs", 20_000, 16, 8, "float64"),
    ("gaussian", 20_000, 64, 4, "float32"),
    ("overlapping", 30_011, 37, 53, "float64"),
    ("blobs", 50_000, 8, 200, "float32"),
    ("uniform", 100_000, 2, 8, "float64"),
    ("lognormal", 100_003, 7, 19, "float64"),
    ("overlapping", 500_000, 8, 8, "float32"),
    ("labelled/s3", 5_000, 2, 15, "float64"),
    ("labelled/a3", 7_500, 2, 50, "float64"),
    ("labelled/birch1", 100_000, 2, 100, "float64"),
    ("arrays/letter", 20_000, 16, 5, "float32"),
    ("arrays/letter", 20_000, 16, 26, "float32"),
    ("arrays/shuttle", 58_000, 9, 7, "float64"),
    ("arrays/shuttle", 58_000, 9, 40, "float64"),
    ("arrays/skin", 245_057, 3, 6, "float32"),
    ("arrays/skin", 245_057, 3, 32, "float32"),
    ("arrays/flights", 327_346, 8, 10, "float64"),
    ("arrays/fashion20k", 10_000, 784, 10, "float32"),
    ("arrays/fashion20k", 5_000, 784, 50, "float32"),
]

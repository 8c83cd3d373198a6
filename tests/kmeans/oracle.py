"""Slow, obvious k-means, and data that is hard to get right."""

import json
from pathlib import Path

import numpy as np

REFERENCE = json.loads((Path(__file__).parents[1] / "reference" / "kmeans.json").read_text())


def squared_distances(X, centres):
    X = np.asarray(X, np.float64)
    return np.stack([((X - centre) ** 2).sum(axis=1) for centre in centres.astype(float)], axis=1)


def assert_nearest(X, centres, labels):
    """No centre is nearer than a row's own, beyond the rounding of a float64 sum."""
    distances = squared_distances(X, centres)
    own = distances[np.arange(len(X)), labels]
    assert (own <= distances.min(axis=1) * (1 + 1e-14)).all()


def lloyd(X, centres, passes, weights=None):
    weights = np.ones(len(X)) if weights is None else weights
    for _ in range(passes):
        labels = squared_distances(X, centres).argmin(axis=1)
        centres = np.stack(
            [np.average(X[labels == j], 0, weights[labels == j]) for j in range(len(centres))]
        )
    return centres, squared_distances(X, centres).argmin(axis=1)


def same_groups(labels, others):
    pairs = set(zip(labels, others, strict=True))
    return len(pairs) == len(set(labels)) == len(set(others))


def blobs(rows, columns, k, seed=0, spread=0.3):
    rng = np.random.default_rng(seed)
    truth = np.arange(rows) % k
    centres = rng.uniform(-10, 10, (k, columns))
    return centres[truth] + rng.normal(0, spread, (rows, columns)), truth


def awkward(kind, rng, rows, columns):
    noise = rng.standard_normal((rows, columns))
    match kind:
        case "noise":
            return noise
        case "ties":
            return rng.integers(0, 4, (rows, columns)).astype(float)
        case "offset":
            return noise * 50 + 5_400_000
        case "two sites":
            return noise + 1e6 * rng.integers(0, 2, (rows, 1))
        case "heavy tails":
            return noise * rng.lognormal(0, 4, (rows, 1))
        case "mixed units":
            return noise * 10.0 ** rng.integers(-6, 7, columns)
        case "sentinel":
            noise[rng.integers(rows)] = 9.97e36
            return noise
        case "sparse":
            return noise * (rng.random((rows, columns)) < 0.1)


AWKWARD = "noise", "ties", "offset", "two sites", "heavy tails", "mixed units", "sentinel", "sparse"

"""Slow, obvious answers, and data that is hard in one way or another."""

import json

import numpy as np
from scipy.cluster.hierarchy import is_valid_linkage
from scipy.spatial.distance import squareform

from tests.shared_data import outside

# Rows A to F of the worked example in Ayyadevara, Pro Machine Learning Algorithms, chapter 11.
SIX_POINTS = np.array([[1, 1], [1.5, 1.5], [5, 5], [3, 4], [4, 4], [3, 3.5]])


def reference(name):
    return json.loads(outside(f"reference/{name}.json").read_text())


def sample(kind, rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(rows, columns))
    blobs = noise + rng.uniform(-10, 10, (5, columns))[rng.integers(5, size=rows)]
    return {
        "noise": noise,
        "blobs": blobs,
        "outliers": noise * np.exp(3 * rng.normal(size=(rows, 1))),
        "far sites": noise + 1e4 * rng.integers(2, size=(rows, 1)),
        "survey": rng.integers(1, 6, (rows, columns)).astype(float),
        "grid": (np.arange(rows)[:, None] // 9 ** np.arange(columns, dtype=float)) % 9,
        "copies": blobs[rng.integers(1 + rows // 3, size=rows)],
        "chain": np.arange(rows)[:, None] ** 2.0 * np.ones(columns),
        "one-hot": np.eye(columns)[rng.integers(columns, size=(rows, 3))].reshape(rows, -1),
    }[kind]


def replay(Z, y, method, weights=None):
    """Check that each merge joined a closest pair at its true height, on a full matrix."""
    assert is_valid_linkage(Z)
    count = len(Z) + 1
    w = np.ones(count) if weights is None else np.array(weights, dtype=float)
    D = squareform(y)
    if method == "ward":
        D *= np.sqrt(2 * np.outer(w, w) / np.add.outer(w, w))
    np.fill_diagonal(D, np.inf)
    slot, sizes = list(range(count)), [1] * count
    for left, right, height, size in Z:
        a, b = slot[int(left)], slot[int(right)]
        assert abs(D[a, b] - height) <= 1e-9 * height, "the height is not the pair's distance"
        assert D[a, b] <= D.min() * (1 + 1e-9), "a closer pair was passed over"
        D[a] = D[:, a] = _merged(method, D[a], D[b], D[a, b], w[a], w[b], w)
        D[b] = D[:, b] = D[a, a] = np.inf
        w[a] += w[b]
        slot.append(a)
        sizes.append(sizes[int(left)] + sizes[int(right)])
        assert size == sizes[-1]


def _merged(method, a, b, between, wa, wb, w):
    if method in ("single", "complete"):
        return np.minimum(a, b) if method == "single" else np.maximum(a, b)
    if method == "ward":
        return np.sqrt(((w + wa) * a**2 + (w + wb) * b**2 - w * between**2) / (w + wa + wb))
    p = 0.5 if method in ("weighted", "median") else wa / (wa + wb)
    if method in ("average", "weighted"):
        return p * a + (1 - p) * b
    return np.sqrt(p * a**2 + (1 - p) * b**2 - p * (1 - p) * between**2)


def diana_heights(y):
    """For each pair, the diameter of the last cluster that held both, recomputing every mean."""
    D = squareform(y)
    heights, pending = np.zeros_like(D), [list(range(len(D)))]
    while pending:
        rest, splinter = pending.pop(), []
        heights[np.ix_(rest, rest)] = D[np.ix_(rest, rest)].max()
        while len(rest) > 1:
            gains = D[np.ix_(rest, rest)].sum(axis=1) / (len(rest) - 1)
            if splinter:
                gains -= D[np.ix_(rest, splinter)].mean(axis=1)
                if gains.max() <= 0:
                    break
            splinter.append(rest.pop(gains.argmax()))
        pending += [rest, splinter] if splinter else []
    return squareform(heights, checks=False)

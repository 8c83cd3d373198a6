"""Tables with no groups in them, to compare a clustering with.

After Tibshirani, Walther and Hastie's gap statistic (2001), with two references, because either
alone is fooled: skew beats a Gaussian, and correlation beats shuffled columns.
"""

import numpy as np


def gaussian_like(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One Gaussian cloud with the spread of X along each of its principal axes."""
    centred = X - X.mean(axis=0)
    gram = centred.T @ centred if X.shape[1] <= len(X) else centred @ centred.T
    variances = np.linalg.eigvalsh(gram)[::-1] / len(X)
    spreads = np.sqrt(variances[variances >= 1e-9 * variances[0]])
    return rng.standard_normal((len(spreads), len(X))).T * spreads


def shuffled(X: np.ndarray, blocks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """X with each block of features, such as the levels of one category, in its own order."""
    mixed = np.empty_like(X)
    for block in np.unique(blocks):
        features = np.flatnonzero(blocks == block)
        mixed[:, features] = X[:, features][rng.permutation(len(X))]
    return mixed

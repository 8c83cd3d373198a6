"""Small weighted stand-ins for the rows."""

import numpy as np

from coterie.compute.threads import Team
from coterie.kmeans.plus_plus import plus_plus
from coterie.kmeans.rows.memory import MemoryRows

_ROUGH_ROWS = 1000
_ROUGH_CENTRES = 16


def distinct_rows(X: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Copies merged into weights, in an order that does not depend on the order given."""
    X = X + X.dtype.type(0)  # -0.0 becomes 0.0
    # Any fixed mix of the columns sorts copies together; one of bits is the same at any scale.
    order = (
        np.lexsort(X.T)
        if X.shape[1] <= 4
        else np.einsum("ij,j->i", X, np.sqrt(np.arange(2.0, X.shape[1] + 2))).argsort()
    )
    X = X[order]
    firsts = np.flatnonzero(np.concatenate([[True], (X[1:] != X[:-1]).any(axis=1)]))
    return X[firsts], np.add.reduceat(
        np.ones(len(X)) if weights is None else weights[order], firsts
    )


class Sampler:
    """Draws samples on which any centres have about the error that they have on all rows.

    Half the odds follow weight and half follow error under a few rough centres (Bachem et al.,
    "Scalable k-means clustering via lightweight coresets", 2018), so small far groups are kept.
    """

    def __init__(self, rows: MemoryRows, k: int, rng: np.random.Generator) -> None:
        self._rows = rows
        rough = MemoryRows(rows.X[rng.integers(len(rows.X), size=_ROUGH_ROWS)], None, Team(1))
        labels, self._errors = rows.nearest(plus_plus(rough, min(k, _ROUGH_CENTRES), rng)[0])
        weights = rows.weights if rows.weights.size else None
        # A rough centre can land in a small far group, whose rows then have little error.
        sizes = np.bincount(labels, weights)
        sizes[sizes == 0] = np.inf
        self._shares = (0.75 / sizes[sizes < np.inf].sum() + 0.25 / len(sizes) / sizes).take(labels)
        if weights is not None:
            self._errors *= weights
            self._shares *= weights

    def draw(
        self, size: int, count: int, rng: np.random.Generator
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """`count` independent samples of at most about `size` rows, with their weights."""
        X, weights = self._rows.X, self._rows.weights
        expected = _expected_draws(self._errors, size / 2)
        expected += self._shares * (size / 2)
        certain = np.flatnonzero(expected >= 1)
        expected[certain] = 0
        cumulative = expected.cumsum()
        strata = np.arange(np.ceil(cumulative[-1]))
        samples = []
        for _ in range(count):
            points = strata + rng.random(len(strata))
            drawn = cumulative.searchsorted(points[points < cumulative[-1]], "right")
            chosen = np.concatenate([certain, drawn])
            stands_for = np.concatenate([np.ones(len(certain)), 1 / expected[drawn]])
            samples.append(
                (
                    X.take(chosen, axis=0),
                    stands_for * weights[chosen] if weights.size else stands_for,
                )
            )
        return samples


def _expected_draws(errors: np.ndarray, size: float) -> np.ndarray:
    """In proportion to error, but at most 1 each, so that a few far rows cannot take all draws."""
    capped, total = 0, errors.sum()
    if not total > 0:
        return np.zeros(len(errors))
    cap = total / size
    for _ in range(20):
        below = errors < cap
        count = len(errors) - np.count_nonzero(below)
        if count <= capped or count >= size:
            break
        lower = errors.sum(where=below) / (size - count)
        capped, previous, cap = count, cap, lower or cap
        if cap > 0.8 * previous:
            break
    expected = np.minimum(errors, cap)
    expected /= cap
    return expected

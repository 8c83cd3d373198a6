"""Small weighted stand-ins for the rows."""

from typing import NamedTuple

import numpy as np

from coterie.compute.threads import Team, spans
from coterie.kmeans.plus_plus import plus_plus
from coterie.kmeans.rows.memory import MemoryRows

_ROUGH_ROWS = 1000
_ROUGH_CENTRES = 16
_CHUNK_ROWS = 1 << 16  # temporary arrays stay this small


class Sample(NamedTuple):
    positions: np.ndarray
    weights: np.ndarray

    def rows_of(self, X: np.ndarray, team: Team) -> MemoryRows:
        return MemoryRows(X.take(self.positions, axis=0), self.weights, team)


def distinct_rows(X: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Copies merged into weights, in an order that does not depend on the order given."""
    order = np.einsum("ij,j->i", X, np.sin(np.arange(1, X.shape[1] + 1))).argsort()
    X = X[order]
    firsts = np.flatnonzero(np.concatenate([[True], (X[1:] != X[:-1]).any(axis=1)]))
    weights = np.ones(len(X)) if weights is None else weights[order]
    return X[firsts], np.add.reduceat(weights, firsts)


def draw_samples(
    rows: MemoryRows, k: int, size: int, count: int, rng: np.random.Generator
) -> list[Sample]:
    """Samples of about `size` rows, on which any centres have about their error on all rows.

    Half the draws follow weight and half follow error under a few rough centres (after Bachem et
    al., "Scalable k-means clustering via lightweight coresets", 2018), which keeps far groups.
    """
    X, chunks = rows.X, [slice(*span) for span in spans(len(rows.X), _CHUNK_ROWS)]
    weights = rows.weights if rows.weights.size else np.broadcast_to(1.0, len(X))
    rough = MemoryRows(X[rng.integers(len(X), size=_ROUGH_ROWS)], None, Team(1))
    labels, errors = rows.nearest(plus_plus(rough, min(k, _ROUGH_CENTRES), rng)[0])
    if rows.weights.size:
        errors *= weights
    certain_error = _error_worth_a_draw(errors, size / 2)
    # A rough centre can land in a small far group, whose rows then have little error.
    sizes = np.sum([np.bincount(labels[c], weights[c], _ROUGH_CENTRES) for c in chunks], axis=0)
    shares = 0.75 / sizes.sum() + 0.25 / np.count_nonzero(sizes) / np.where(sizes, sizes, 1)

    drawn: list[list[Sample]] = [[] for _ in range(count)]
    for chunk in chunks:
        expected = (
            errors[chunk] / certain_error + (shares * size / 2).take(labels[chunk]) * weights[chunk]
        )
        np.minimum(expected, 1, out=expected)
        for parts, chosen in zip(drawn, _stratified(expected, count, rng), strict=True):
            parts.append(Sample(chunk.start + chosen, weights[chunk][chosen] / expected[chosen]))
    return [Sample(*map(np.concatenate, zip(*parts, strict=True))) for parts in drawn]


def _stratified(expected: np.ndarray, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Positions, each drawn as often as expected: surely where that is 1, and otherwise evenly."""
    certain = np.flatnonzero(expected == 1)
    cumulative = np.where(expected < 1, expected, 0).cumsum()
    points = np.arange(np.ceil(cumulative[-1])) + rng.random((count, int(np.ceil(cumulative[-1]))))
    return [
        np.concatenate([certain, cumulative.searchsorted(row[row < cumulative[-1]], "right")])
        for row in points
    ]


def _error_worth_a_draw(errors: np.ndarray, draws: float) -> float:
    """No row is drawn twice, so what a few far rows cannot use is shared among the others."""
    worth = float(errors.sum()) / draws
    for _ in range(20):
        below = errors < worth
        left = draws - (len(errors) - np.count_nonzero(below))
        lower = float(errors.sum(where=below)) / left if left > 0 else 0
        if not 0 < lower < 0.8 * worth:
            break
        worth = lower
    return worth or np.inf

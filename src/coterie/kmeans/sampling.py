"""Small weighted stand-ins for the rows."""

from functools import partial
from itertools import count as counter
from typing import NamedTuple

import numpy as np

from coterie.compute.threads import Team
from coterie.kmeans.plus_plus import plus_plus
from coterie.kmeans.rows.memory import MemoryRows
from coterie.kmeans.rows.protocol import Assigned, DrawableRows

MOST_ROWS_TO_SORT = 1024  # up to here, a fit from random starts first takes `distinct_rows`
_ROUGH_ROWS = 1000
_ROUGH_CENTRES = 16
# Errors are tallied in bins, by the exponent and first two binary digits of their float64.
_BIN_SHIFT = 50
_BINS = 1 << (63 - _BIN_SHIFT)


class Sample(NamedTuple):
    positions: np.ndarray
    weights: np.ndarray

    def rows_of(self, X: np.ndarray, team: Team) -> MemoryRows:
        return MemoryRows(X.take(self.positions, axis=0), self.weights, team)


def distinct_rows(X: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Copies merged into weights, in an order that does not depend on the order given."""
    order, firsts = runs_of_copies(X)
    weights = np.ones(len(X)) if weights is None else weights[order]
    return X[order[firsts]], np.add.reduceat(weights, firsts)


def runs_of_copies(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order that puts equal rows together, and where each run of them starts in it."""
    order = np.einsum("ij,j->i", X, np.sin(np.arange(1, X.shape[1] + 1))).argsort()
    X = X[order]
    return order, np.flatnonzero(np.concatenate([[True], (X[1:] != X[:-1]).any(axis=1)]))


def draw_samples(
    rows: DrawableRows, k: int, size: int, count: int, rng: np.random.Generator
) -> list[Sample]:
    """Samples of about `size` rows, on which any centres have about their error on all rows.

    Half the draws follow weight and half follow error under a few rough centres (after Bachem et
    al., "Scalable k-means clustering via lightweight coresets", 2018), which keeps far groups.
    """
    rough = MemoryRows(rows.take(rng.integers(len(rows), size=_ROUGH_ROWS)), None, Team(1))
    parts = rows.assigned(plus_plus(rough, min(k, _ROUGH_CENTRES), rng)[0])
    sizes, counts, errors, starts = np.zeros(_ROUGH_CENTRES), np.zeros(_BINS), np.zeros(_BINS), [0]
    for own_sizes, bins, own_counts, own_errors in parts.map(_tally):
        sizes += own_sizes
        counts[bins] += own_counts
        errors[bins] += own_errors
        starts.append(starts[-1] + int(own_counts.sum()))
    certain_error = _error_worth_a_draw(counts, errors, size / 2)
    # A rough centre can land in a small far group, whose rows then have little error.
    shares = 0.75 / sizes.sum() + 0.25 / np.count_nonzero(sizes) / np.where(sizes, sizes, 1)
    draw = partial(_draw, shares * size / 2, certain_error, count, int(rng.integers(2**63)))
    drawn = zip(*parts.map(draw, starts, counter()), strict=True)
    return [Sample(*map(np.concatenate, zip(*pieces, strict=True))) for pieces in drawn]


def _errors(part: Assigned) -> np.ndarray:
    return part.distances * part.weights if part.weights.size else part.distances


def _tally(part: Assigned) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The weight of each rough cluster; the bins that hold errors, their counts and sums."""
    errors = _errors(part)
    sizes = np.bincount(part.labels, part.weights if part.weights.size else None, _ROUGH_CENTRES)
    bins = errors.view(np.int64) >> _BIN_SHIFT
    counts = np.bincount(bins)
    used = np.flatnonzero(counts)
    return sizes, used, counts[used], np.bincount(bins, errors)[used]


def _draw(
    per_weight: np.ndarray,
    certain_error: float,
    count: int,
    seed: int,
    part: Assigned,
    start: int,
    index: int,
) -> list[Sample]:
    weights = part.weights if part.weights.size else np.broadcast_to(1.0, len(part.labels))
    expected = _errors(part) / certain_error + per_weight.take(part.labels) * weights
    np.minimum(expected, 1, out=expected)
    draws = _stratified(expected, count, np.random.default_rng([seed, index]))
    return [Sample(start + chosen, weights[chosen] / expected[chosen]) for chosen in draws]


def _stratified(expected: np.ndarray, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Positions, each drawn as often as expected: surely where that is 1, and otherwise evenly."""
    certain = np.flatnonzero(expected == 1)
    cumulative = np.where(expected < 1, expected, 0).cumsum()
    total = cumulative[-1] if len(cumulative) else 0.0
    points = np.arange(np.ceil(total)) + rng.random((count, int(np.ceil(total))))
    return [
        np.concatenate([certain, cumulative.searchsorted(row[row < total], "right")])
        for row in points
    ]


def _error_worth_a_draw(counts: np.ndarray, errors: np.ndarray, draws: float) -> float:
    """No row is drawn twice, so what a few far rows cannot use is shared among the others."""
    counts, errors = counts[counts > 0], errors[counts > 0]
    worth = float(errors.sum()) / draws
    for _ in range(20):
        below = errors < worth * counts
        left = draws - counts[~below].sum()
        lower = float(errors[below].sum()) / left if left > 0 else 0
        if not 0 < lower < 0.8 * worth:
            break
        worth = lower
    return worth or np.inf

"""Which context columns matter to the measure, and how much: a stepwise additive regression.

It sets no benchmark. It only shapes the space in which rows count as alike.
"""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from coterie.studies.peers.context import Context

_KNOTS = (0.15, 0.5, 0.85)
_ROWS_PER_KNOT = 25
_SLIGHT = 0.005  # of the error that is left: a gain below this is not worth a factor
_MOST_FACTORS = 12
_MOST_CROSSED = 4


class Basis(NamedTuple):
    """Regressors: the features, and then for each number the hinges that let its line bend."""

    hinged: np.ndarray  # the feature of each hinge
    knots: np.ndarray
    owners: np.ndarray  # the context column of each regressor
    blocks: list[np.ndarray]  # those that enter together: a line, a curve or a category

    def of(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([X, np.maximum(X[:, self.hinged] - self.knots, 0)])


@dataclass(frozen=True)
class Factors:
    basis: Basis
    columns: np.ndarray  # those that matter, the strongest first
    strengths: np.ndarray  # the standard deviation of each one's effect
    slopes: np.ndarray  # regressors × columns
    offsets: np.ndarray
    crossing: np.ndarray | None  # weights for `_crossed`, where effects do not simply add
    error: float  # mean squared, allowing for what was fitted

    def effects(self, regressors: np.ndarray) -> np.ndarray:
        return regressors @ self.slopes - self.offsets

    def combined(self, regressors: np.ndarray) -> np.ndarray:
        """What all the factors together lead one to expect, but for a constant."""
        effects = self.effects(regressors)
        return effects.sum(axis=1) if self.crossing is None else _crossed(effects) @ self.crossing


def make_basis(context: Context, rows: np.ndarray) -> Basis:
    shares = _KNOTS if len(rows) >= 4 * _ROWS_PER_KNOT else _KNOTS[1:2]
    hinged: list[int] = []
    knots: list[float] = []
    blocks, width = [], len(context.owners)
    numbers = np.sort(context.X[rows, : context.numbers], axis=0)
    for feature, values in enumerate(numbers.T):
        inner = {values[int(share * len(rows))] for share in shares} - {values[0], values[-1]}
        hinges = width + len(knots) + np.arange(len(inner))
        blocks += [np.array([feature]), *[np.append(feature, hinges)] * bool(inner)]
        hinged += [feature] * len(inner)
        knots += sorted(inner)
    for column in range(context.numbers, len(context.columns)):
        blocks.append(np.flatnonzero(context.owners == column))
    owners = np.append(context.owners, hinged).astype(np.intp)
    return Basis(np.array(hinged, np.intp), np.array(knots), owners, blocks)


def find_factors(basis: Basis, regressors: np.ndarray, y: np.ndarray) -> Factors:
    means = regressors.mean(axis=0)
    centred = np.column_stack([regressors - means, y - y.mean()])
    moments = centred.T @ centred
    chosen = _prune(moments, _grow(moments, basis, len(y)), basis, len(y))
    fitted, left, rank = _solve(moments, chosen)
    columns = np.unique(basis.owners[chosen])
    slopes = np.zeros((len(means), len(columns)))
    slopes[chosen, columns.searchsorted(basis.owners[chosen])] = fitted
    effects = centred[:, :-1] @ slopes
    order = np.argsort(-(strengths := effects.std(axis=0)), kind="stable")
    slopes, crossing = slopes[:, order], None
    if len(columns) > 1:
        crossed = _crossed(effects[:, order])
        crossed = np.column_stack([crossed - crossed.mean(axis=0), centred[:, -1]])
        weights, less, more = _solve(crossed.T @ crossed, np.arange(crossed.shape[1] - 1))
        more -= len(columns)
        if _worth(left, less, more, len(y) - rank - more, 1) > 0:
            crossing, left, rank = weights, less, rank + more
    error = left / max(1, len(y) - 1 - rank)
    return Factors(basis, columns[order], strengths[order], slopes, means @ slopes, crossing, error)


def _crossed(effects: np.ndarray) -> np.ndarray:
    pairs = combinations(effects.T[:_MOST_CROSSED], 2)
    return np.column_stack([effects, *(a * b for a, b in pairs)])


def _worth(before: float, after: float, terms: int, free: int, rivals: int) -> float:
    """Above 0 where the fall in error is more than the best of so many rivals gets by luck."""
    if not terms or free < 4 or before - after <= _SLIGHT * before:
        return 0.0
    return free * math.log(before / max(after, 1e-9 * before)) - 2 * (terms + math.log(2 * rivals))


def _grow(moments: np.ndarray, basis: Basis, count: int) -> np.ndarray:
    """Add the best block while one is worth it. `left` holds the moments of what is unexplained."""
    left, chosen, rank = moments.copy(), np.zeros(len(basis.owners), bool), 0
    widths = sorted({len(block) for block in basis.blocks})
    batches = [np.array([own for own in basis.blocks if len(own) == width]) for width in widths]
    while len(set(basis.owners[chosen])) < _MOST_FACTORS and left[-1, -1] > 1e-9 * moments[-1, -1]:
        best, error = (0.0, batches[0][0], np.empty(0), 0), float(left[-1, -1])
        for batch in batches:
            whiteners, ranks = _whiteners(left[batch[:, :, None], batch[:, None, :]], count)
            gains = (np.einsum("bij,bi->bj", whiteners, left[batch, -1]) ** 2).sum(axis=1)
            for place, (gain, terms) in enumerate(zip(gains.tolist(), ranks.tolist(), strict=True)):
                free = count - 1 - rank - terms
                if (worth := _worth(error, error - gain, terms, free, len(basis.blocks))) > best[0]:
                    best = worth, batch[place], whiteners[place], terms
        worth, block, whitener, terms = best
        if not worth:
            break
        explained = left[:, block] @ whitener
        left -= explained @ explained.T
        chosen[block], rank = True, rank + terms
    return np.flatnonzero(chosen)


def _prune(moments: np.ndarray, chosen: np.ndarray, basis: Basis, count: int) -> np.ndarray:
    """A column that entered early may only have stood in for those that followed."""
    _, left, rank = _solve(moments, chosen)
    for column in np.unique(basis.owners[chosen]):
        rest = chosen[basis.owners[chosen] != column]
        _, without, fewer = _solve(moments, rest)
        if _worth(without, left, rank - fewer, count - 1 - rank, 1) <= 0:
            chosen, left, rank = rest, without, fewer
    return chosen


def _whiteners(moments: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    """Matrices that make each block orthonormal, and their ranks. Levels sum to 1, so lose one."""
    values, vectors = np.linalg.eigh(moments)
    real = values > 1e-8 * size
    return vectors * (real / np.sqrt(np.where(real, values, 1)))[..., None, :], real.sum(axis=-1)


def _solve(moments: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, float, int]:
    """The slopes of these regressors, the squared error that they leave, and their rank."""
    own = moments[chosen[:, None], chosen]
    whitener, rank = _whiteners(own, own.max(initial=0))
    projected = moments[chosen, -1] @ whitener
    return whitener @ projected, max(0.0, float(moments[-1, -1] - projected @ projected)), int(rank)

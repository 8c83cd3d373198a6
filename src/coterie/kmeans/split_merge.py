"""A search for many clusters, on Lloyd's loop.

Each round merges the pairs of clusters that are cheapest to merge and splits as many of those that
gain most, then keeps the result if it is better. Like breathing k-means (Fritzke, 2020) it starts
with many changes at once and narrows as they stop paying; k stays fixed, so the rows' bounds last.
"""

import math

import numpy as np

from coterie.compute import progress
from coterie.compute.jit import kernel
from coterie.compute.simd import pointer
from coterie.compute.threads import spans
from coterie.kmeans.lloyd import Descent, lloyd
from coterie.kmeans.merging import cheapest_merge
from coterie.kmeans.rows.memory import MemoryRows
from coterie.kmeans.splitting import best_splits

_ITERATIONS, _MOST_STRETCHES = 3, 20  # the error is measured after each stretch of iterations
_LEVEL = 2e-4
_HOPE = 5
_MOST_ROUNDS = 50
# As single changes fail, this many of the likeliest splits and merges are passed over.
_SKIPS = (0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (0, 2), (3, 1), (2, 3)
_WORTHWHILE = 0.01  # the share of an average cluster's error that each change should save


def split_merge_search(rows: MemoryRows, start: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    k, best = len(start), _descend(rows, start, math.inf)
    error, survey = rows.error(), _Survey(rows, best, rng)
    changes, failures = max(2, k // 10), 0
    for round_number in range(_MOST_ROUNDS):
        if failures == len(_SKIPS) or error == 0:
            break
        progress.report("Searching for centres", round_number)
        trial = _descend(rows, survey.proposal(changes, *_SKIPS[failures]), error)
        paid = rows.error() < error * (1 - _WORTHWHILE * changes / k)
        if rows.error() < error:
            best, error, survey = trial, rows.error(), _Survey(rows, trial, rng)
        failures = 0 if paid else failures + (changes == 1)
        changes = changes if paid else max(1, changes // 2)
    return best.centres


def _descend(rows: MemoryRows, centres: np.ndarray, to_beat: float) -> Descent:
    """Iterate until the error levels off, or until it falls too slowly to beat `to_beat`."""
    before = math.inf
    for _ in range(_MOST_STRETCHES):
        descent = lloyd(rows, centres, _ITERATIONS, 0)
        centres, error = descent.centres, rows.error()
        saved, before = before - error, error
        if (
            descent.ending != "max_iter"
            or saved < _LEVEL * error
            or error - _HOPE * saved > to_beat
        ):
            break
    return descent


class _Survey:
    """What each cluster would gain by a split, and what it would cost to merge it away."""

    def __init__(self, rows: MemoryRows, descent: Descent, rng: np.random.Generator) -> None:
        self._centres, self._weights = descent.centres, descent.weights
        self._halves, self._gains = best_splits(rows, descent, rng)
        k, columns = self._centres.shape
        self._partners, self._costs = np.empty(k, np.intp), np.empty(k)
        arguments = self._centres, self._weights, rows.scale, self._partners, self._costs
        pieces = spans(k, max(1, 2_000_000 // (k * (columns + 16))))
        rows.team.map(lambda span: _find_merges(*arguments, *span), pieces)

    def proposal(self, changes: int, splits_skipped: int, merges_skipped: int) -> np.ndarray:
        """Centres with that many merges and splits, no two of which share a cluster."""
        centres, weights = self._centres.copy(), self._weights
        to_split = iter((-self._gains).argsort(kind="stable")[splits_skipped:].tolist())
        to_spare = iter(self._costs.argsort(kind="stable")[2 * merges_skipped :].tolist())
        partners, used = self._partners.tolist(), set[int]()
        for _ in range(changes):
            crowded = next((label for label in to_split if label not in used), -1)
            used.add(crowded)
            spared = next(
                (label for label in to_spare if used.isdisjoint((label, partners[label]))), -1
            )
            if crowded < 0 or spared < 0 or self._gains[crowded] == 0:
                break
            partner = partners[spared]
            used.update((spared, partner))
            share = weights[spared] / (weights[spared] + weights[partner] or 1)
            centres[partner] += (centres[spared] - centres[partner]) * share
            centres[crowded], centres[spared] = self._halves[crowded]
        return centres


@kernel
def _find_merges(
    centres: np.ndarray,
    weights: np.ndarray,
    scale: float,
    partners: np.ndarray,
    costs: np.ndarray,
    start: int,
    stop: int,
) -> None:
    k, columns = centres.shape
    for label in range(start, stop):
        merge = cheapest_merge(pointer(centres, 0), pointer(weights, 0), k, columns, scale, label)
        partners[label], costs[label] = merge

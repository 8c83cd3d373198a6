"""A search for many clusters, on Lloyd's loop.

Each round merges the pairs of clusters that are cheapest to merge and splits as many of those with
most error, then keeps the result if it is better. Like breathing k-means (Fritzke, 2020) it starts
with many changes at once and narrows as they stop paying; k stays fixed, so the rows' bounds last.
"""

import numpy as np

from coterie.compute import progress
from coterie.compute.jit import kernel
from coterie.compute.simd import pointer
from coterie.compute.threads import spans
from coterie.kmeans.lloyd import Descent, lloyd
from coterie.kmeans.merging import cheapest_merge
from coterie.kmeans.rows.memory import MemoryRows

import os

_ITERATIONS = int(os.environ.get("SMI", 6))
_ROUNDS = int(os.environ.get("SMR", 25))
_PATIENCE = int(os.environ.get("SMP", 3))
_SHARE = float(os.environ.get("SMS", 10))
_WORTHWHILE = 1e-3


def split_merge_search(rows: MemoryRows, start: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    best = lloyd(rows, start, 2 * _ITERATIONS, 0)
    survey = _Survey(rows, best)
    changes, failures = max(2, int(len(start) / _SHARE)), 0
    for round_number in range(_ROUNDS):
        if failures >= _PATIENCE or survey.error == 0:
            break
        progress.report("Searching", round_number)
        trial = lloyd(rows, survey.proposal(changes, 0.15 * failures, rng), _ITERATIONS, 0)
        paid = rows.error() < survey.error * (1 - _WORTHWHILE * changes / len(start) * 10)
        if rows.error() < survey.error:
            best, survey = trial, _Survey(rows, trial)
        failures = 0 if paid else failures + (changes == 1)
        changes = changes if paid else max(1, changes // 2)
    return best.centres


class _Survey:
    """Where a solution has error to save, and which centres it could spare."""

    def __init__(self, rows: MemoryRows, descent: Descent) -> None:
        self._X, self._centres, self._weights = rows.X, descent.centres, descent.weights
        k, columns = self._centres.shape
        self._labels, self._row_errors = rows.labels.copy(), rows.squared_distances()
        if rows.weights.size:
            self._row_errors *= rows.weights
        self.error = rows.error()
        self._errors = np.bincount(self._labels, self._row_errors, k)
        self._partners, self._costs = np.empty(k, np.intp), np.empty(k)
        arguments = self._centres, self._weights, rows.scale, self._partners, self._costs
        pieces = spans(k, max(1, 2_000_000 // (k * (columns + 16))))
        rows.team.map(lambda span: _find_merges(*arguments, *span), pieces)

    def proposal(self, changes: int, noise: float, rng: np.random.Generator) -> np.ndarray:
        centres, k = self._centres.copy(), len(self._centres)
        jitter = rng.lognormal(0, noise, (2, k))
        to_split = iter((-self._errors * jitter[0]).argsort(kind="stable").tolist())
        used: set[int] = set()
        spared, split = [], []
        for label in (self._costs * jitter[1]).argsort(kind="stable").tolist():
            pair = [label, int(self._partners[label])]
            if used.isdisjoint(pair) and len(spared) < changes:
                used.update(pair)
                crowded = next((other for other in to_split if other not in used), None)
                if crowded is None or self._errors[crowded] == 0:
                    break
                used.add(crowded)
                share = self._weights[label] / (self._weights[pair].sum() or 1)
                centres[pair[1]] += (centres[label] - centres[pair[1]]) * share
                spared.append(label)
                split.append(crowded)
        # A cluster is cut through its mean, across the direction of a member drawn by error.
        offsets = (self._X[self._draw_members(split, rng)] - centres[split]) * 0.25
        centres[spared] = centres[split] + offsets
        centres[split] -= offsets
        return centres

    def _draw_members(self, clusters: list[int], rng: np.random.Generator) -> np.ndarray:
        position = np.full(len(self._centres), -1)
        position[clusters] = range(len(clusters))
        members = np.flatnonzero(position[self._labels] >= 0)
        owners = position[self._labels[members]]
        keys = self._row_errors[members] / (rng.standard_exponential(len(members)) + 1e-12)
        order = np.lexsort((keys, owners))
        return members[order[np.bincount(owners).cumsum() - 1]]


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

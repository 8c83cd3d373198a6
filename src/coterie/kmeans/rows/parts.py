"""Rows in parts: a memory-mapped array, a file read bit by bit, or the blocks of a Dask array.

Nothing is remembered between passes, so a part that is made again gives the same sums. A pass sends
the centres out, and brings back k × d sums from each part whatever its length.
"""

from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from coterie.compute.checks import EQUAL_WEIGHTS, read_only
from coterie.compute.exact import distances_to_own_centres, exact_scale_for
from coterie.compute.parts import Parts
from coterie.compute.threads import Team
from coterie.kmeans.rows.protocol import Assigned, Step, variance_from
from coterie.kmeans.rows.refill import equal_rows, farthest_rows
from coterie.kmeans.rows.sums import add_sums, step_from, sum_by_label


class Part(Protocol):
    def assign(self, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        """The rows that have weight, their weights unless all are 1, and their nearest centres."""


class _Moves(NamedTuple):
    """Rows whose every copy goes to a cluster other than the nearest."""

    rows: np.ndarray
    labels: list[int]


class PartRows:
    labels = np.empty(0, np.int32)  # they stay with their parts

    def __init__(self, parts: Parts[Part], largest: float, single: bool) -> None:
        """No value of a row or centre is above `largest`. `single` rounds the means to float32."""
        self._parts, self._single = parts, single
        self.scale = exact_scale_for(largest)

    def step(self, centres: np.ndarray) -> Step:
        self._centres = centres
        return self._sum(None)

    def _sum(self, moves: _Moves | None) -> Step:
        results = self._parts.map(partial(_sum_part, self._centres, self.scale, moves))
        total, self._error = next(results)
        total = total.copy()  # what comes off the network is read-only
        for sums, error in results:
            add_sums(total, read_only(sums))
            self._error += error
        return step_from(total[None], self._centres, self.scale, self._single)

    def refill(self, step: Step) -> Step:
        empty = np.flatnonzero(step.weights == 0).tolist()
        if self._error == 0:
            return step
        found = self._parts.map(partial(_farthest_in_part, self._centres, self.scale, len(empty)))
        far, distances = next(found)
        for more, theirs in found:
            far, distances = _farthest(np.vstack([far, more]), np.r_[distances, theirs], len(empty))
        return self._sum(_Moves(far, empty[: len(far)]))

    def error(self) -> float:
        return self._error

    def variance(self, step: Step) -> float:
        return variance_from(step, self._error, self.scale)

    def forget(self) -> None:
        """There is nothing to forget."""

    def assigned(self, centres: np.ndarray) -> Parts[Assigned]:
        return self._parts.then(partial(_assign, centres, self.scale))


def _assign(centres: np.ndarray, scale: float, part: Part) -> Assigned:
    X, weights, labels = part.assign(centres := centres.copy())
    distances = np.empty(len(X))
    if len(X):
        distances_to_own_centres(X, EQUAL_WEIGHTS, centres, labels, scale, Team(1), distances)
    return Assigned(X, EQUAL_WEIGHTS if weights is None else weights, labels, distances)


def _sum_part(
    centres: np.ndarray, scale: float, moves: _Moves | None, part: Part
) -> tuple[np.ndarray, float]:
    X, weights, labels = part.assign(centres := centres.copy())
    for row, label in zip(*moves, strict=True) if moves else ():
        labels[(row == X).all(axis=1)] = label
    return sum_by_label(X, EQUAL_WEIGHTS if weights is None else weights, labels, centres, scale)


def _farthest_in_part(
    centres: np.ndarray, scale: float, count: int, part: Part
) -> tuple[np.ndarray, np.ndarray]:
    assigned = _assign(centres, scale, part)
    return _farthest(assigned.X, assigned.distances, count)


def _farthest(X: np.ndarray, distances: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    rows = [own[0] for own in farthest_rows(distances.copy(), count, partial(equal_rows, X))]
    return X[rows], distances[rows]

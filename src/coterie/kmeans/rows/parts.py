"""Rows in parts: a memory-mapped array, a file read bit by bit, or the blocks of a Dask array.

Nothing is remembered between passes, so a part that is made again gives the same sums. A pass sends
the centres out, and brings back k × d sums from each part whatever its length.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from coterie.compute.checks import EQUAL_WEIGHTS, read_only
from coterie.compute.exact import distances_to_own_centres, exact_scale_for
from coterie.compute.parts import Parts
from coterie.compute.threads import Team
from coterie.kmeans.rows.protocol import Assigned, Step, variance_from
from coterie.kmeans.rows.refill import equal_rows, farthest_rows
from coterie.kmeans.rows.state import zero_sums
from coterie.kmeans.rows.sums import add_rows, add_sums, step_from


class Labelled(NamedTuple):
    X: np.ndarray
    weights: np.ndarray  # empty if all are 1
    labels: np.ndarray  # of the nearest centres


class Part(Protocol):
    def assign(self, centres: np.ndarray) -> Iterable[Labelled]:
        """The rows that have weight, in one lot or several."""


class _Moves(NamedTuple):
    """Rows whose every copy goes to a cluster other than the nearest."""

    rows: np.ndarray
    labels: list[int]


class PartRows:
    labels = np.empty(0, np.int32)  # they stay with their parts

    def __init__(
        self,
        parts: Parts[Part],
        largest: float,
        single: bool,
        watched: Callable[[Iterator[Any]], Iterator[Any]] = iter,
    ) -> None:
        """No value of a row or centre is above `largest`. `single` rounds the means to float32.

        Each step's results go through `watched`, which may report how far the pass has come.
        """
        self._parts, self._single, self._watched = parts, single, watched
        self.scale = exact_scale_for(largest)

    def step(self, centres: np.ndarray) -> Step:
        self._centres = centres
        return self._sum(None)

    def _sum(self, moves: _Moves | None) -> Step:
        task = partial(_sum_part, self._centres, self.scale, moves)
        results = self._watched(self._parts.map(task))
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
        far = _farthest_of(found, step.means.shape[1], len(empty))[0]
        return self._sum(_Moves(far, empty[: len(far)]))

    def error(self) -> float:
        return self._error

    def variance(self, step: Step) -> float:
        return variance_from(step, self._error, self.scale)

    def forget(self) -> None:
        """There is nothing to forget."""


def measured(rows: Labelled, centres: np.ndarray, scale: float) -> Assigned:
    distances = np.empty(len(rows.X))
    if len(rows.X):
        arguments = centres.copy(), rows.labels, scale, Team(1), distances
        distances_to_own_centres(rows.X, EQUAL_WEIGHTS, *arguments)
    return Assigned(*rows, distances)


def _sum_part(
    centres: np.ndarray, scale: float, moves: _Moves | None, part: Part
) -> tuple[np.ndarray, float]:
    centres, sums, error = centres.copy(), zero_sums(1, *centres.shape)[0], 0.0
    for X, weights, labels in part.assign(centres):
        for row, label in zip(*moves, strict=True) if moves else ():
            labels[(row == X).all(axis=1)] = label
        error += add_rows(X, weights, labels, centres, scale, sums)
    return sums, error


def _farthest_in_part(
    centres: np.ndarray, scale: float, count: int, part: Part
) -> tuple[np.ndarray, np.ndarray]:
    lots = (measured(rows, centres, scale) for rows in part.assign(centres))
    return _farthest_of(((lot.X, lot.distances) for lot in lots), centres.shape[1], count)


def _farthest_of(
    lots: Iterable[tuple[np.ndarray, np.ndarray]], columns: int, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """From lots of rows and their distances, the `farthest_rows` of them all."""
    X, distances = np.empty((0, columns)), np.empty(0)
    for more, theirs in lots:
        X, distances = np.concatenate([X, more]), np.concatenate([distances, theirs])
        rows = [own[0] for own in farthest_rows(distances.copy(), count, partial(equal_rows, X))]
        X, distances = X[rows], distances[rows]
    return X, distances

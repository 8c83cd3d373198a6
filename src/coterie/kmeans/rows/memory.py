"""Rows in one array."""

import math
from time import perf_counter

import numpy as np

from coterie.compute.checks import EQUAL_WEIGHTS, read_only
from coterie.compute.exact import distances_to_own_centres
from coterie.compute.quantised import quantise
from coterie.compute.threads import Team
from coterie.kmeans.rows.assigner import Assigner, group_size
from coterie.kmeans.rows.protocol import Step
from coterie.kmeans.rows.sums import ClusterSums

_SECONDS_WORTH_THREADS = 60e-6


class MemoryRows:
    """Rows with positive weights. It remembers its last step, so a nearby one costs little."""

    def __init__(
        self, X: np.ndarray, weights: np.ndarray | None, team: Team, start: np.ndarray | None = None
    ) -> None:
        """`start` is needed for centres that may lie far outside the rows."""
        self.X, self.team = read_only(X), team
        self.weights = EQUAL_WEIGHTS if weights is None else read_only(weights)
        self.quantised = quantise(self.X, self.weights, start, team)
        self.scale = self.quantised.frame.exact_scale
        self._assigner: Assigner | None = None

    @property
    def labels(self) -> np.ndarray:
        """The labels of the last step. The next step writes over them."""
        assert self._assigner
        return self._assigner.labels

    def step(self, centres: np.ndarray) -> Step:
        if self._assigner is None:
            size = group_size(*self.X.shape, len(centres))
            self._assigner = Assigner(self.X, self.quantised, centres, size)
            self._sums = ClusterSums(self.X, self.weights, self._assigner, len(centres))
            self._seconds = self._assigner.cycles / 3e9
        self._centres, self._error = centres, None
        # The choice of threads may follow the clock, because it cannot change the result.
        threaded = self._seconds > _SECONDS_WORTH_THREADS
        began = perf_counter()
        moved = self._assigner.assign(centres, self.team if threaded else None)
        self._seconds = perf_counter() - began
        self._sums.follow_moves(moved, self.team)
        return self._sums.step(centres, self.scale)

    def forget(self) -> None:
        """Drop the bounds, ahead of centres that have nothing to do with the last."""
        self._assigner = None

    def refill(self, step: Step) -> Step:
        assert self._assigner
        distances = self.squared_distances()
        empty = list(np.flatnonzero(step.weights == 0))
        if not distances.any():
            return step
        while empty and distances.any():
            threshold = np.partition(distances, -min(len(empty), len(distances)))[
                -min(len(empty), len(distances))
            ]
            far = np.flatnonzero(distances >= max(threshold, math.ulp(0)))
            while empty and len(far):
                # A row takes its copies along, as one row with their summed weight would.
                row = far[distances[far].argmax()]
                copies = far[distances[far] == distances[row]]
                copies = copies[(self.X[copies] == self.X[row]).all(axis=1)]
                self._assigner.force(copies, empty.pop(0))
                distances[copies] = 0
                far = far[distances[far] > 0]
        self._error = None
        self._sums.start_again(self.team)
        return self._sums.step(self._centres, self.scale)

    def error(self) -> float:
        if self._error is None:
            self._error = self._measure(None)
        return self._error

    def squared_distances(self) -> np.ndarray:
        """From each row to its centre in the last step."""
        distances = np.empty(len(self.X))
        self._error = self._measure(distances)
        return distances

    def _measure(self, out: np.ndarray | None) -> float:
        return distances_to_own_centres(
            self.X, self.weights, self._centres, self.labels, self.scale, self.team, out
        )

    def variance(self, step: Step) -> float:
        frame, weight = self.quantised.frame, float(step.weights.sum())
        mean = np.einsum("i,ij->j", step.weights, step.means - frame.origin) * (
            frame.scale / weight
        )
        variance = self.quantised.squares / weight - float((mean * mean).sum())
        return max(variance, 0) / len(mean) * (self.scale / frame.scale) ** 2

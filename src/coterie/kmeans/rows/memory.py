"""Rows in one array."""

from copy import copy
from functools import partial

import numpy as np

from coterie.compute.checks import EQUAL_WEIGHTS, read_only
from coterie.compute.exact import distances_to_own_centres
from coterie.compute.parts import LocalParts, Parts
from coterie.compute.quantised import quantise
from coterie.compute.threads import Team, chunk_spans
from coterie.kmeans.rows.assigner import Assigner
from coterie.kmeans.rows.protocol import Assigned, Step
from coterie.kmeans.rows.refill import equal_rows, farthest_rows
from coterie.kmeans.rows.state import zero_sums
from coterie.kmeans.rows.sums import add_rows, force, step_from, summarise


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
        self._error: float | None = None

    def alone(self) -> "MemoryRows":
        """The same rows, for one thread to work on while others use these."""
        twin = copy(self)
        twin.team, twin._assigner = Team(1), None
        return twin

    @property
    def labels(self) -> np.ndarray:
        assert self._assigner
        return self._assigner.labels

    def step(self, centres: np.ndarray) -> Step:
        if self._assigner is None:
            self._assigner = Assigner(self.X, self.weights, self.quantised, centres, self.team)
        self._centres, self._error = centres, None
        self._assigner.assign(centres)
        return summarise(self._assigner.state)

    def forget(self) -> None:
        self.team.recall()
        self._assigner = None

    def refill(self, step: Step) -> Step:
        assert self._assigner
        empty = np.flatnonzero(step.weights == 0).tolist()
        far = farthest_rows(self.squared_distances(), len(empty), partial(equal_rows, self.X))
        for label, rows in zip(empty, far, strict=False):
            force(self._assigner.state, rows, label)
        self._error = None
        return summarise(self._assigner.state)

    def means_of(self, labels: np.ndarray, k: int) -> np.ndarray:
        """Of groups of the caller's making. A group with no rows gets the first row."""
        spare, sums = self.X[[0] * k].astype(np.float64), zero_sums(1, k, self.X.shape[1])
        add_rows(self.X, self.weights, labels, spare, self.scale, sums[0])
        return step_from(sums, spare, self.scale, self.X.itemsize == 4).means

    def error(self) -> float:
        if self._error is None:
            self._error = self._measure(self._centres, self.labels, None)
        return self._error

    def squared_distances(self) -> np.ndarray:
        """From each row to its centre in the last step."""
        distances = np.empty(len(self.X))
        self._error = self._measure(self._centres, self.labels, distances)
        return distances

    def __len__(self) -> int:
        return len(self.X)

    def take(self, positions: np.ndarray) -> np.ndarray:
        return self.X.take(positions, axis=0)

    def assigned(self, centres: np.ndarray) -> Parts[Assigned]:
        """Each row's nearest centre and its squared distance, with no sums or bounds kept."""
        once = Assigner(self.X, self.weights, self.quantised, centres, self.team, once=True)
        once.assign(centres)
        labels = once.labels
        del once  # the bounds make room for the distances
        self.team.recall()
        distances = np.empty(len(self.X))
        self._measure(centres, labels, distances)
        whole = Assigned(self.X, self.weights, labels, distances)
        chunks = [slice(*span) for span in chunk_spans(*self.X.shape)]
        return LocalParts(lambda: (Assigned(*(own[c] for own in whole)) for c in chunks), 1)

    def _measure(self, centres: np.ndarray, labels: np.ndarray, out: np.ndarray | None) -> float:
        return distances_to_own_centres(
            self.X, self.weights, centres, labels, self.scale, self.team, out
        )

    def variance(self, step: Step) -> float:
        frame, weight = self.quantised.frame, float(step.weights.sum())
        mean = np.einsum("i,ij->j", step.weights, step.means - frame.origin) * (
            frame.scale / weight
        )
        variance = self.quantised.squares / weight - float((mean * mean).sum())
        return max(variance, 0) / len(mean) * (self.scale / frame.scale) ** 2

"""Sparse rows under Lloyd's loop. The sums follow the rows that move."""

import numpy as np

from coterie.compute.checks import EQUAL_WEIGHTS, read_only
from coterie.compute.exact import add_product, exact_scale_for
from coterie.compute.jit import inline, kernel
from coterie.compute.simd import SHORT, Pointer, pointer
from coterie.compute.sparse_rows import Sparse
from coterie.compute.threads import Team, spans
from coterie.kmeans.rows.protocol import Step, variance_from
from coterie.kmeans.rows.refill import farthest_rows
from coterie.kmeans.rows.state import zero_sums
from coterie.kmeans.rows.sums import step_from
from coterie.kmeans.sparse.distances import nearest, tabulate, to_own_centres


class SparseRows:
    """Rows of weight 0 get labels, and have no other effect."""

    def __init__(
        self, X: Sparse, weights: np.ndarray | None, k: int, largest: float, team: Team
    ) -> None:
        """No value of a row or centre is above `largest`."""
        self.X, self.team, self.k = X, team, k
        self.weights = EQUAL_WEIGHTS if weights is None else read_only(weights)
        self.scale = exact_scale_for(largest)
        self._sums = zero_sums(1, k, X.width)
        self.labels = np.full(X.height, -1, np.int32)
        self._error: float | None = None

    def forget(self) -> None:
        """The sums hold whatever centres come next."""

    def step(self, centres: np.ndarray) -> Step:
        self._table = tabulate(self.X, centres, self.scale, np.float32, self.team)
        return self.step_to(nearest(self.X, self._table, self.team), centres)

    def step_to(self, labels: np.ndarray, centres: np.ndarray) -> Step:
        """The step in which rows take these labels. A row labelled -1 takes no part."""
        moved = np.flatnonzero(labels != self.labels)
        arguments = self.X, self.weights, moved, self.labels, labels, self._sums
        tasks = self.team.size if len(moved) * len(self.X.values) > 2e4 * len(labels) else 1
        self.team.map(lambda span: _move(*arguments, *span), spans(self.k, -(-self.k // tasks)))
        self.labels, self._error = labels, None
        single = self.X.values.itemsize == 4
        return step_from(self._sums, centres, self.scale, single, self.team)

    def refill(self, step: Step) -> Step:
        matrix, labels = self.X.as_scipy(), self.labels.copy()

        def equal(rows: np.ndarray, row: int) -> np.ndarray:
            return abs(matrix[rows] - matrix[np.full(len(rows), row)]).sum(axis=1) == 0

        distances = to_own_centres(self.X, self._table, labels, self.team)
        if self.weights.size:
            distances[self.weights == 0] = 0
        empty = np.flatnonzero(step.weights == 0)
        for label, rows in zip(empty, farthest_rows(distances, len(empty), equal), strict=False):
            labels[rows] = label
        return self.step_to(labels, self._table.centres.copy())

    def error(self) -> float:
        if self._error is None:
            errors = to_own_centres(self.X, self._table, self.labels, self.team)
            self._error = float((errors * self.weights if self.weights.size else errors).sum())
        return self._error

    def variance(self, step: Step) -> float:
        return variance_from(step, self.error(), self.scale)


@inline
def _add_row(X: Sparse, row: int, weight: float, high: Pointer, width: int) -> None:
    low = pointer(high, width)
    high[0], low[0] = add_product(high[0], low[0], 1.0, weight)
    high[1] += 1 if weight > 0 else -1
    for at in range(X.starts[row], X.starts[row + 1]):
        place, value = SHORT + pointer(X.columns, at)[0], np.float64(pointer(X.values, at)[0])
        high[place], low[place] = add_product(high[place], low[place], value, weight)


@kernel
def _move(
    X: Sparse,
    weights: np.ndarray,
    moved: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    sums: np.ndarray,
    first: int,
    stop: int,
) -> None:
    """Update the sums of the clusters from `first` to `stop`."""
    width = sums.shape[3]
    for row in moved:
        weight = weights[row] if weights.size else 1.0
        for label, signed in ((before[row], -weight), (after[row], weight)):
            if first <= label < stop and weight > 0:
                _add_row(X, row, signed, pointer(sums, label * 2 * width), width)

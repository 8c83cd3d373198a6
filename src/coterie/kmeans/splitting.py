"""What each cluster would gain from a second centre."""

import numpy as np

from coterie.compute.jit import kernel, reduction
from coterie.compute.simd import Pointer, pointer
from coterie.compute.threads import spans
from coterie.kmeans.lloyd import Descent
from coterie.kmeans.rows.memory import MemoryRows

_PASSES = 3
_OUTLYING = 9  # times the mean squared distance in its cluster


def best_splits(
    rows: MemoryRows, descent: Descent, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Two centres for each cluster, shape (k, 2, columns), and the error that they would save.

    A cluster is cut across the direction of a member drawn by error: through the mean, or half way
    to the member if that is an outlier. The cut is then improved as 2-means would.
    """
    k, columns = descent.centres.shape
    row_errors = rows.squared_distances()
    if rows.weights.size:
        row_errors *= rows.weights
    errors = np.bincount(rows.labels, row_errors, k)
    draws = errors * rng.random(k)
    cuts, sides, gains = np.zeros((k, columns + 1)), np.zeros((k, 2, columns + 1)), np.zeros(k)
    cuts[:, columns] = _OUTLYING * errors / np.where(errors > 0, descent.weights, 1)
    arguments = rows.X, rows.weights, rows.labels, row_errors, draws, descent.centres, rows.scale
    tasks = max(rows.team.size if rows.X.size > 200_000 else 1, rows.X.size // 20_000_000)
    rows.team.map(
        lambda span: _split(*arguments, cuts, sides, gains, *span), spans(k, -(-k // tasks))
    )
    return descent.centres[:, None] + sides[:, :, :columns] / rows.scale, gains


@reduction
def _take_side(
    values: Pointer,
    centre: Pointer,
    columns: int,
    scale: float,
    weight: float,
    cut: Pointer,
    sides: Pointer,
) -> None:
    along = 0.0
    for column in range(columns):
        along += (values[column] - centre[column]) * scale * cut[column]
    side = pointer(sides, (columns + 1) * (along > cut[columns]))
    for column in range(columns):
        side[column] += (values[column] - centre[column]) * scale * weight
    side[columns] += weight


@kernel
def _split(
    X: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    row_errors: np.ndarray,
    draws: np.ndarray,
    centres: np.ndarray,
    scale: float,
    cuts: np.ndarray,
    sides: np.ndarray,
    gains: np.ndarray,
    first: int,
    stop: int,
) -> None:
    """A cut is a direction and a threshold. A side is a mean, from the centre, and a weight.

    On entry, the thresholds hold the squared distance past which a member is an outlier.
    """
    columns = X.shape[1]
    for row in range(len(X)):
        label = labels[row]
        if first <= label < stop and draws[label] >= 0:
            draws[label] -= row_errors[row]
            if draws[label] < 0:
                squared = 0.0
                for column in range(columns):
                    cuts[label, column] = (X[row, column] - centres[label, column]) * scale
                    squared += cuts[label, column] ** 2
                cuts[label, columns] = squared / 2 if squared > cuts[label, columns] else 0.0
    for _ in range(_PASSES):
        for at in range(first * 2 * (columns + 1), stop * 2 * (columns + 1)):
            pointer(sides, at)[0] = 0.0
        for row in range(len(X)):
            label = labels[row]
            if first <= label < stop:
                values, centre = pointer(X, row * columns), pointer(centres, label * columns)
                cut, pair = (
                    pointer(cuts, label * (columns + 1)),
                    pointer(sides, label * 2 * (columns + 1)),
                )
                _take_side(
                    values, centre, columns, scale, weights[row] if weights.size else 1.0, cut, pair
                )
        for label in range(first, stop):
            near, far = sides[label, 0, columns], sides[label, 1, columns]
            apart = threshold = 0.0
            for column in range(columns if near > 0 and far > 0 else 0):
                a, b = sides[label, 0, column] / near, sides[label, 1, column] / far
                sides[label, 0, column], sides[label, 1, column], cuts[label, column] = a, b, b - a
                apart, threshold = apart + (b - a) ** 2, threshold + (b - a) * (a + b) / 2
            cuts[label, columns] = threshold
            gains[label] = apart * (near * far / (near + far)) if apart > 0 else 0.0

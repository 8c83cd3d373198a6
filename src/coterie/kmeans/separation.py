"""Whether clusters lie so far apart that no swap can pay, and a search may stop."""

from coterie.compute.jit import inline, reduction
from coterie.compute.simd import Pointer, pointer
from coterie.kmeans.hartigan import Partition

# A split saves at most a cluster's error along its main axis. Where even cells fill a line or a
# plane, a merge costs 6 or 7.2 times that, so these factors ask for real gaps.
_TIMES_ERROR, _TIMES_AXIS = 6, 10
_POWER_STEPS = 3


@inline
def well_apart(
    partition: Partition, merge_costs: Pointer, errors: Pointer, row_errors: Pointer, axes: Pointer
) -> bool:
    """`axes` is room for two rows."""
    cheapest = merge_costs[0]
    for label in range(partition.k):
        cheapest = merge_costs[label] if merge_costs[label] < cheapest else cheapest
    for label in range(partition.k):  # the main axis holds at least its share of the error
        hopeless = cheapest <= _TIMES_AXIS * errors[label] / partition.columns
        if hopeless and cheapest <= _TIMES_ERROR * errors[label]:
            return False
    for label in range(partition.k):
        if cheapest <= _TIMES_ERROR * errors[label] and not (
            cheapest > _TIMES_AXIS * _error_along_axis(partition, label, row_errors, axes)
        ):
            return False
    return True


@reduction
def _error_along_axis(
    partition: Partition, label: int, row_errors: Pointer, axes: Pointer
) -> float:
    """By power iteration from the worst row. It falls short only where no axis stands out."""
    columns, scale, worst, most = partition.columns, partition.scale, 0, -1.0
    centre, axis, turned = pointer(partition.centres, label * columns), axes, pointer(axes, columns)
    for row in range(partition.rows):
        error = row_errors[row] if partition.labels[row] == label else -1.0
        worst, most = (row, error) if error > most else (worst, most)
    squared = 0.0
    for column in range(columns):
        turned[column] = (partition.X[worst * columns + column] - centre[column]) * scale
        squared += turned[column] ** 2
    for _ in range(_POWER_STEPS):
        factor = 1 / squared**0.5
        for column in range(columns):
            axis[column], turned[column] = turned[column] * factor, 0.0
        for row in range(partition.rows):
            if partition.labels[row] == label:
                values, along = pointer(partition.X, row * columns), 0.0
                for column in range(columns):
                    along += (values[column] - centre[column]) * axis[column]
                along = along * scale * partition.row_weights[row]
                for column in range(columns):
                    turned[column] += (values[column] - centre[column]) * scale * along
        squared = 0.0
        for column in range(columns):
            squared += turned[column] ** 2
    return squared**0.5

"""The steps of one DIANA split.

Each row's summed distance to either side is kept up to date as rows move, and is handed down to
the next split. So a split costs one pass over the cluster for each row that moves.
"""

from typing import NamedTuple

import numpy as np

from coterie.compute.condensed import row_start
from coterie.compute.jit import inline, kernel, reduction, subroutine
from coterie.compute.panels import coordinates, first_smallest, squared_distances
from coterie.compute.simd import LANES, Pointer, load, maximum, pointer, splat, sqrt, store

_TIE = 1e-12  # figures this close are equal but for rounding, and the earlier row wins
_MOST_SHRINKAGE = 256  # a running sum that has shrunk further has lost too many digits


class Members(NamedTuple):
    """Indexed by position. Each cluster is a run of positions, with its rows in order."""

    panels: np.ndarray  # the points; empty if distances were given
    y: np.ndarray
    squared: bool
    cityblock: bool
    row: np.ndarray
    weight: np.ndarray
    to_own: np.ndarray  # the weighted sum of distances to the row's own side
    to_other: np.ndarray
    fresh: np.ndarray  # `to_own` when it was last summed from scratch
    reach: np.ndarray  # minus the distance to the farthest member, or a bound below that
    farthest: np.ndarray  # that member's row
    moved: np.ndarray
    position: np.ndarray  # indexed by row


@subroutine
def _distances_from(members: Members, at: int, start: int, stop: int, out: np.ndarray) -> None:
    if len(members.panels):
        point, width = coordinates(members.panels, at), members.panels.shape[1]
        for first in range(start & -LANES, stop, LANES):
            panel, distances = pointer(members.panels, first * width), splat(0.0)
            if members.cityblock:
                for column in range(width):
                    gaps = load(panel, column * LANES) - point[column * LANES]
                    distances += maximum(gaps, 0.0 - gaps)
            else:
                distances = squared_distances(panel, point, LANES, width)
                distances = distances if members.squared else sqrt(distances)
            store(out, first, distances)
        return
    count, rows, target = len(members.row), pointer(members.row, 0), pointer(out, 0)
    y = pointer(members.y, 0)
    for other in range(start, at):
        target[other] = y[row_start(rows[other], count) + rows[at]]
    target[at] = 0.0
    for other in range(at + 1, stop):
        target[other] = y[row_start(rows[at], count) + rows[other]]


@subroutine
def _survey(members: Members, at: int, start: int, stop: int, scratch: np.ndarray) -> None:
    """Work out a member's summed distance and its farthest fellow from scratch."""
    _distances_from(members, at, start, stop, scratch)
    distances = pointer(scratch, 0)
    total = _weighted_sum(distances, pointer(members.weight, 0), start, stop)
    for other in range(start, stop):
        distances[other] = -distances[other]
    farthest = first_smallest(distances, start, stop)
    members.to_own[at] = members.fresh[at] = total
    members.reach[at], members.farthest[at] = distances[farthest], members.row[farthest]


@reduction
def _weighted_sum(values: Pointer, weight: Pointer, start: int, stop: int) -> float:
    total = 0.0
    for at in range(start, stop):
        total += weight[at] * values[at]
    return total


@kernel
def survey_all(members: Members, first: int, stop: int, scratch: np.ndarray) -> None:
    for at in range(first, stop):
        _survey(members, at, 0, len(members.row), scratch)


@kernel
def diameter_of(members: Members, start: int, stop: int, passes: int, scratch: np.ndarray) -> float:
    """A new cluster's diameter, with its sums made sound; -1 if that needs more passes."""
    for at in range(start, stop):
        if members.to_own[at] * _MOST_SHRINKAGE < members.fresh[at]:
            _survey(members, at, start, stop, scratch)
            passes -= 1
            if passes < 0:
                return -1.0
    for _ in range(passes + 1):
        at = first_smallest(pointer(members.reach, 0), start, stop)
        if start <= members.position[members.farthest[at]] < stop:
            return abs(members.reach[at])
        _survey(members, at, start, stop, scratch)
    return -1.0


@kernel
def splinter(members: Members, start: int, stop: int, passes: int, scratch: np.ndarray) -> bool:
    """Move up to `passes` rows to the splinter group, and say whether it is complete."""
    weight, moved, distances = pointer(members.weight, 0), members.moved, pointer(scratch, 0)
    to_own, to_other = pointer(members.to_own, 0), pointer(members.to_other, 0)
    for _ in range(passes):
        stayers, staying, gone = _sides(weight, pointer(moved, 0), start, stop)
        chosen = _keenest(members, start, stop, staying, gone, scratch) if stayers > 1 else -1
        if chosen < 0:
            return True
        moved[chosen] = 1
        _distances_from(members, chosen, start, stop, scratch)
        mover = weight[chosen]
        for at in range(start, stop):
            to_own[at] -= mover * distances[at]
            to_other[at] += mover * distances[at]
    return False


@reduction
def _sides(weight: Pointer, moved: Pointer, start: int, stop: int) -> tuple[int, float, float]:
    """How many members have stayed, their weight, and the weight of those that have moved."""
    stayers, staying, gone = 0, 0.0, 0.0
    for at in range(start, stop):
        own = weight[at]
        stayers += 1 - moved[at]
        staying += 0.0 if moved[at] else own
        gone += own if moved[at] else 0.0
    return stayers, staying, gone


@inline
def _keenest(
    members: Members, start: int, stop: int, staying: float, gone: float, scratch: np.ndarray
) -> int:
    """The member that gains most by moving; -1 if none gains."""
    weight, moved = pointer(members.weight, 0), pointer(members.moved, 0)
    to_own, to_other = pointer(members.to_own, 0), pointer(members.to_other, 0)
    loss = pointer(scratch, 0)
    per_gone = 1 / gone if gone else 0.0
    for at in range(start, stop):
        # A heavy row stands for copies, and one copy's company includes the others.
        company = staying - (weight[at] if weight[at] < 1 else 1.0)
        change = to_other[at] * per_gone - to_own[at] / company
        loss[at] = np.inf if moved[at] else change
    best = first_smallest(loss, start, stop)
    slack = _TIE * (2 * to_other[best] * per_gone - loss[best])
    if gone and loss[best] >= -slack:
        return -1
    while start < best and loss[start] > loss[best] + slack:
        start += 1
    return start


@kernel
def regroup(members: Members, start: int, stop: int, scratch: np.ndarray) -> int:
    """Put the first member's side before the other, and return where that starts."""
    moved = members.moved
    middle, first_moved = stop, moved[start]
    for at in range(start, stop):
        if moved[at]:
            members.to_own[at] = members.to_other[at]
        moved[at] ^= first_moved
        middle -= moved[at]
    stayed, left = start, middle
    for at in range(start, stop):
        members.position[members.row[at]] = left if moved[at] else stayed
        left, stayed = left + moved[at], stayed + 1 - moved[at]
        moved[at] = members.position[members.row[at]]
    for values in (members.weight, members.to_own, members.fresh, members.reach):
        _permute(values, moved, start, stop, scratch)
    for names in (members.row, members.farthest):
        _permute(names, moved, start, stop, scratch)
    for column in range(members.panels.shape[1] if len(members.panels) else 0):
        for at in range(start, stop):
            scratch[moved[at]] = coordinates(members.panels, at)[column * LANES]
        for at in range(start, stop):
            coordinates(members.panels, at)[column * LANES] = scratch[at]
    for at in range(start, stop):
        moved[at], members.to_other[at] = 0, 0.0
    return middle


@subroutine
def _permute(
    values: np.ndarray, targets: np.ndarray, start: int, stop: int, scratch: np.ndarray
) -> None:
    for at in range(start, stop):
        scratch[targets[at]] = values[at]
    for at in range(start, stop):
        values[at] = scratch[at]

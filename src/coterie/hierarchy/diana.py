"""Divisive analysis, DIANA (Kaufman and Rousseeuw, Finding Groups in Data, 1990, chapter 6).

The widest cluster splits first. Its most distant member starts a splinter group, which takes in,
one at a time, the member that is most nearer to it than to the rest. Each row's summed distance
to either side is kept up to date as rows move and is handed down to the next split, so a split
costs one pass over the cluster for each row that moves, in linear memory.
"""

import heapq
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from coterie.compute.checks import as_weights, read_only
from coterie.compute.condensed import row_start
from coterie.compute.jit import inline, kernel, reduction, subroutine
from coterie.compute.panels import as_panels, coordinates, first_smallest, measure
from coterie.compute.progress import report
from coterie.compute.simd import LANES, Pointer, load, pointer, sqrt, store
from coterie.compute.threads import Team, spans
from coterie.hierarchy.cutting import as_tree
from coterie.hierarchy.inputs import Distances, Metric, Points, prepare, restore
from coterie.hierarchy.joins import as_linkage, at_height
from coterie.hierarchy.weights import in_safe_units, without_weightless

_WORK_PER_CALL = 1 << 28
_TIE = 1e-12  # figures this close are equal but for rounding, and the earlier row wins
_MOST_SHRINKAGE = 256  # a running sum that has shrunk further has lost too many digits


class _Members(NamedTuple):
    """Indexed by position. Each cluster is a run of positions, with its rows in order."""

    panels: np.ndarray  # the points; empty if distances were given
    y: np.ndarray
    squared: bool
    row: np.ndarray
    weight: np.ndarray
    to_own: np.ndarray  # the weighted sum of distances to the row's own side
    to_other: np.ndarray
    fresh: np.ndarray  # `to_own` when it was last summed from scratch
    reach: np.ndarray  # minus the distance to the farthest member, or a bound below that
    farthest: np.ndarray  # that member's row
    moved: np.ndarray
    position: np.ndarray  # indexed by row


def divisive(
    y: Any,
    metric: Metric = "euclidean",
    *,
    weights: Any = None,
    splits: int | None = None,
    like_r: bool = True,
    n_jobs: int | None = None,
) -> np.ndarray:
    """The DIANA tree of rows or condensed distances, as a SciPy linkage matrix.

    The height of a split is the diameter of the cluster that it divides. With `splits`, only
    that many are made, widest first, and any that tie with the last. The rows of each undivided
    group then all join at its diameter, so cuts into at most `splits + 1` groups are those of the
    whole tree.

    A part can be as wide as the cluster that it came from, and the two splits then tie. R orders
    such ties by position, which depends on the order of the rows. `like_r=False` keeps the order
    in which the splits were made. Only a cut between the tied splits differs.
    """
    if splits is not None and (not isinstance(splits, Integral) or splits < 0):
        raise ValueError(f"splits must be a whole number from 0 up, not {splits!r}.")
    with Team(n_jobs) as team:
        source = prepare(y, metric, team)
        if isinstance(source, Distances) and source.negative:
            raise ValueError("Divisive clustering needs distances that are not negative.")
        joins = without_weightless(
            source,
            in_safe_units(as_weights(weights, source.count))[0],
            lambda part, kept: _divide(part, kept, splits, like_r, team),
            team,
        )
    restore(joins[:, 2], source)
    return as_linkage(joins, rising=True)


def divisive_coefficient(Z: Any) -> float:
    """How clear the structure is, from 0 to 1: the mean of 1 − (a row's own height / the top).

    On a tree from `linkage` the same figure is the agglomerative coefficient.
    """
    Z = as_tree(Z)
    top = Z[:, 2].max(initial=0.0)
    rows_joined = (Z[:, :2] <= len(Z)).sum(axis=1)
    return float(1 - rows_joined @ (Z[:, 2] / top) / (len(Z) + 1)) if top > 0 else 0.0


def _divide(
    source: Points | Distances, weights: np.ndarray, splits: int | None, like_r: bool, team: Team
) -> np.ndarray:
    count = source.count
    if isinstance(source, Points):
        space = as_panels(source.rows), read_only(np.empty(0)), bool(source.squared)
    else:
        space = np.empty((0, 1, LANES)), source.y, False
    own, other, fresh, reach = np.zeros((4, count))
    (farthest, moved), (row, position) = (
        np.zeros((2, count), np.int64),
        np.tile(np.arange(count), (2, 1)),
    )
    members = _Members(
        *space, row, weights.copy(), own, other, fresh, reach, farthest, moved, position
    )
    scratch = np.zeros(count + LANES)
    cost = members.panels.shape[1] + 16

    def survey(span: tuple[int, int]) -> None:
        _survey_all(members, *span, np.empty(count + LANES))
        report("Measuring distances", span[1], count)

    team.map(survey, spans(count, 1 + _WORK_PER_CALL // (4 * count * cost)))
    queue: list[tuple[float, int, int]] = []

    def enqueue(start: int, stop: int) -> None:
        if stop - start > 1:
            passes = 1 + _WORK_PER_CALL // ((stop - start) * cost)
            while (diameter := _diameter(members, start, stop, passes, scratch)) < 0:
                pass
            heapq.heappush(queue, (-diameter, start, stop))

    enqueue(0, count)
    banner = np.zeros(count)  # the height at which each position parts from the one before it
    turn, made, last = np.arange(count) + (0 if like_r else count), 0, -1.0
    while queue and queue[0][0] < 0 and (splits is None or made < splits or -queue[0][0] == last):
        key, start, stop = heapq.heappop(queue)
        passes = 1 + _WORK_PER_CALL // ((stop - start) * cost)
        while not _splinter(members, start, stop, passes, scratch):
            pass
        middle = _regroup(members, start, stop, scratch)
        banner[middle] = last = -key
        turn[middle] = middle if like_r else made
        enqueue(start, middle)
        enqueue(middle, stop)
        made += 1
        report("Splitting clusters", made, count - 1 if splits is None else max(made, splits))
    for key, start, stop in queue:
        banner[start + 1 : stop] = -key
    order = 1 + np.lexsort((-turn[1:], banner[1:]))
    joins = at_height(members.row[order - 1], members.row[order], banner[order])
    if members.squared:
        np.sqrt(joins[:, 2], out=joins[:, 2])  # `restore` takes plain distances
    return joins


@subroutine
def _distances_from(members: _Members, at: int, start: int, stop: int, out: np.ndarray) -> None:
    if len(members.panels):
        measure(members.panels, coordinates(members.panels, at), start, stop, out)
        if not members.squared:
            for first in range(start & -LANES, stop, LANES):
                store(out, first, sqrt(load(out, first)))
        return
    count, rows, target = len(members.row), pointer(members.row, 0), pointer(out, 0)
    y = pointer(members.y, 0)
    for other in range(start, at):
        target[other] = y[row_start(rows[other], count) + rows[at]]
    target[at] = 0.0
    for other in range(at + 1, stop):
        target[other] = y[row_start(rows[at], count) + rows[other]]


@subroutine
def _survey(members: _Members, at: int, start: int, stop: int, scratch: np.ndarray) -> None:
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
def _survey_all(members: _Members, first: int, stop: int, scratch: np.ndarray) -> None:
    for at in range(first, stop):
        _survey(members, at, 0, len(members.row), scratch)


@kernel
def _diameter(members: _Members, start: int, stop: int, passes: int, scratch: np.ndarray) -> float:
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
def _splinter(members: _Members, start: int, stop: int, passes: int, scratch: np.ndarray) -> bool:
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
    members: _Members, start: int, stop: int, staying: float, gone: float, scratch: np.ndarray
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
def _regroup(members: _Members, start: int, stop: int, scratch: np.ndarray) -> int:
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

"""Nearest neighbours by walking a space's tree: from the entry's own leaf up, and down any branch
that might hold something nearer, nearest first. This wins while the data span few dimensions.
"""

from typing import Any

import numpy as np

from coterie.compute.intrinsics import on_stack
from coterie.compute.jit import inline, kernel, subroutine
from coterie.compute.panels import squared_distances
from coterie.compute.simd import (
    LANES,
    Pointer,
    Vector,
    bits,
    convert,
    lane_numbers,
    load,
    lowest_bit,
    maximum,
    minimum,
    multiply_add,
    pointer,
    smallest,
    splat,
    store,
    where,
)
from coterie.hierarchy.members import Members, Workspace, squared_linkage
from coterie.hierarchy.space import LANE_BITS, Space, fetch

_TRAIL = 12 * LANES  # more levels than any tree has


@kernel
def descend_each(
    space: Space,
    members: Members | None,
    queries: np.ndarray,
    found: np.ndarray,
    costs: np.ndarray,
    work: Workspace | None,
    best_of_group: bool,
) -> int:
    """`descend` for each query. With `best_of_group`, a query need only beat its group's last."""
    wanted, cycles = found.shape[1], 0
    for at in range(len(queries)):
        own = queries[at]
        if at + 1 < len(queries):
            fetch(space, queries[at + 1])
        if best_of_group and at and space.group[own] == space.group[queries[at - 1]]:
            costs[at, 0] = min(costs[at, 0], costs[at - 1, 0])
        entries, figures = pointer(found, at * wanted), pointer(costs, at * wanted)
        cycles += descend(space, members, own, wanted, entries, figures, work)
    return cycles


@subroutine
def descend(
    space: Space,
    members: Members | None,
    own: Any,  # always int32, so that this compiles once
    wanted: int,
    found: Pointer,
    costs: Pointer,
    work: Any,  # a Workspace if there are members
) -> int:
    """List the `wanted` nearest entries that cost less than `costs` did, and estimate the cycles.

    With `members`, the space's cost is only a lower bound on the linkage between their rows.
    """
    lanes, limit, cycles = convert(lane_numbers(), np.float64), costs[wanted - 1], 0
    width, own_leaf = space.points.shape[1], own >> LANE_BITS
    untried = on_stack(np.float64, _TRAIL)  # at each level, the bounds of the branches not taken
    level = reached = 0
    node, bounds, leaves, first_leaf = own_leaf, splat(0.0), 1, own_leaf
    while True:
        # Leaves go in lane order: choosing the nearest would take longer than measuring one.
        while leaves:
            leaf = first_leaf + lowest_bit(leaves)
            leaves &= leaves - 1
            figures = _bounds(space, own, 0, leaf)
            if level == 0:
                figures = where(lanes == own & (LANES - 1), np.inf, figures)
            cycles += 40 + 7 * width
            while bits(figures < limit):
                cost, lane, figures = _take_nearest(figures, lanes)
                other = leaf * LANES + lane
                if members is not None:
                    a, b = members.names[own], members.names[other]
                    if members.following[a] >= 0 or members.following[b] >= 0:
                        cost, taken = squared_linkage(members, a, b, limit, work)
                        cycles += taken
                if cost < limit:
                    limit = insert(found, costs, wanted, other, cost)
                    leaves &= bits(bounds < limit)
        searched = -1
        while level <= 1 or not bits(bounds < limit):
            level, node, lane = level + 1, node >> LANE_BITS, node & (LANES - 1)
            if level == len(space.levels) - 1:
                return cycles
            if level > reached:
                reached, searched = level, lane
                break
            bounds = load(untried, level * LANES)
        if searched < 0:
            _, lane, rest = _take_nearest(bounds, lanes)
            store(untried, level * LANES, rest)
            level, node = level - 1, node * LANES + lane
        bounds = _bounds(space, own, level, node)
        if searched >= 0:
            bounds = where(lanes == searched, np.inf, bounds)
        cycles += 80 + 14 * width
        if level == 1:
            leaves, first_leaf = bits(bounds < limit), node * LANES


@inline
def _take_nearest(bounds: Vector, lanes: Vector) -> tuple[float, int, Vector]:
    """The lowest bound, its lane, and the bounds without it."""
    low = smallest(bounds)
    lane = lowest_bit(bits(bounds == low))
    return low, lane, where(lanes == lane, np.inf, bounds)


@inline
def insert(found: Pointer, costs: Pointer, wanted: int, entry: int, cost: float) -> float:
    """Put an entry in a sorted list, dropping the last, and return the new last cost."""
    at = wanted - 1
    while at and costs[at - 1] > cost:
        found[at], costs[at] = found[at - 1], costs[at - 1]
        at -= 1
    found[at], costs[at] = entry, cost
    return costs[wanted - 1]


@inline
def _bounds(space: Space, own: int, level: int, node: int) -> Vector:
    """The least that anything beneath each lane of a node can cost."""
    width = space.points.shape[1]
    point, first = pointer(space.points, own * width), (pointer(space.levels, 0)[level] + node)
    if level == 0:
        costs = squared_distances(pointer(space.panels, first * width * LANES), point, 1, width)
    else:
        box = pointer(space.boxes, (first - len(space.panels)) * 2 * width * LANES)
        costs = splat(0.0)
        for column in range(width):
            low, high = load(box, 2 * column * LANES), load(box, (2 * column + 1) * LANES)
            gap = maximum(minimum(point[column], high), low) - point[column]
            costs = multiply_add(gap, gap, costs)
    first *= LANES
    if len(space.ease):
        costs /= load(space.ease, first) + pointer(space.ease, 0)[own]
    if len(space.spread):
        costs += load(space.spread, first) + pointer(space.spread, 0)[own]
    if len(space.group):
        costs = where(load(space.group, first) == pointer(space.group, 0)[own], np.inf, costs)
    return costs

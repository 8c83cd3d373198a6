"""Cluster centres arranged for nearest-neighbour search.

The cost between two entries is  |gap|² / (ease + ease) + spread + spread.  With ease 1/(2·weight)
that is Ward's criterion. With spread a cluster's mean squared radius, it is the mean squared
distance between members. Entries of the same group are not neighbours.

The entries lie in k-d tree order under a tree with `LANES` children to a node, so one vector
operation bounds the cost to all of a node's children. Nodes are numbered level by level from the
leaves up. Lane j of a level describes entry j at level 0, and elsewhere node j of the level below.
"""

from typing import NamedTuple

import numpy as np

from coterie.compute.checks import read_only
from coterie.compute.intrinsics import prefetch
from coterie.compute.jit import inline, kernel, subroutine
from coterie.compute.panels import aligned, as_panels, coordinates
from coterie.compute.simd import LANES, largest, load, pointer, smallest, where

LANE_BITS = LANES.bit_length() - 1
_WIDEST_FETCH = 12  # columns
MIXED = -1  # the group of a node that holds several


class Space(NamedTuple):
    points: np.ndarray  # one entry a row; the first coordinate of a removed entry is infinite
    panels: np.ndarray  # the same, by leaf
    boxes: np.ndarray  # [node above the leaves, column, low or high, lane]
    levels: np.ndarray  # the first node of each level, and then the number of nodes
    # By lane, and empty if unused. A node's lane holds the most hopeful value beneath it.
    ease: np.ndarray
    spread: np.ndarray
    group: np.ndarray


def make_space(
    points: np.ndarray,
    ease: np.ndarray | None = None,
    spread: np.ndarray | None = None,
    group: np.ndarray | None = None,
) -> Space:
    """Take ownership of points that are in tree order."""
    sizes = [-(-len(points) // LANES)]
    while sizes[-1] > 1:
        sizes.append(-(-sizes[-1] // LANES))
    levels = np.cumsum([0, *sizes])
    boxes = aligned((sum(sizes[1:]), points.shape[1], 2, LANES))
    boxes.fill(np.inf)

    def by_lane(values: np.ndarray | None, dtype: type, unused: float) -> np.ndarray:
        if values is None:
            return np.empty(0, dtype)
        lanes = aligned((levels[-1] * LANES,), dtype)
        lanes[: len(values)], lanes[len(values) :] = values, unused
        return lanes

    space = Space(
        points,
        as_panels(read_only(points)),
        boxes,
        levels,
        by_lane(ease, np.float64, 1),
        by_lane(spread, np.float64, 0),
        by_lane(group, np.int32, MIXED),
    )
    refit(space)
    if group is not None:
        regroup(space)
    return space


@kernel
def refit(space: Space) -> None:
    """Shrink every node's box, ease and spread to fit the entries that remain."""
    panels, boxes, levels, width = space.panels, space.boxes, space.levels, space.panels.shape[1]
    for level in range(len(levels) - 2):
        for node in range(levels[level], levels[level + 1]):
            lane = levels[level + 1] * LANES + node - levels[level]
            target = pointer(boxes, _box_start(space, lane))
            if level == 0:
                lows, stride, to_highs = pointer(panels, node * width * LANES), LANES, 0
            else:
                lows = pointer(boxes, _box_start(space, node * LANES))
                stride, to_highs = 2 * LANES, LANES
            present = load(lows, 0) < np.inf
            for column in range(width):
                low, high = load(lows, column * stride), load(lows, column * stride + to_highs)
                target[2 * column * LANES] = smallest(where(present, low, np.inf))
                target[(2 * column + 1) * LANES] = largest(where(present, high, -np.inf))
            if len(space.ease):
                space.ease[lane] = largest(where(present, load(space.ease, node * LANES), 0.0))
            if len(space.spread):
                spreads = load(space.spread, node * LANES)
                space.spread[lane] = smallest(where(present, spreads, np.inf))


@kernel
def regroup(space: Space) -> None:
    """Mark the nodes that lie within one group, after the entries' groups have changed."""
    levels, group = space.levels, space.group
    for level in range(len(levels) - 2):
        for node in range(levels[level], levels[level + 1]):
            groups = load(group, node * LANES)
            lane = levels[level + 1] * LANES + node - levels[level]
            group[lane] = group[node * LANES] if smallest(groups) == largest(groups) else MIXED


@inline
def _box_start(space: Space, lane: int) -> int:
    within = lane & (LANES - 1)
    return (lane - within - len(space.panels) * LANES) * 2 * space.panels.shape[1] + within


@inline
def fetch(space: Space, entry: int) -> None:
    """Start loading an entry's leaf and the box around it, which will be needed soon."""
    width = space.points.shape[1]
    prefetch(pointer(space.points, entry * width))
    if len(space.boxes) and width <= _WIDEST_FETCH:
        leaf = coordinates(space.panels, entry)
        box = pointer(
            space.boxes, _box_start(space, space.levels[1] * LANES + (entry >> LANE_BITS))
        )
        for column in range(width):
            prefetch(pointer(leaf, column * LANES))
            prefetch(pointer(box, 2 * column * LANES))
            prefetch(pointer(box, (2 * column + 1) * LANES))


@inline
def remove(space: Space, entry: int) -> None:
    coordinates(space.panels, entry)[0] = space.points[entry, 0] = np.inf


@subroutine
def moved(space: Space, entry: int) -> None:
    """Take note of an entry's new point and spread. Its ease must not have grown."""
    width = space.points.shape[1]
    point, stored = pointer(space.points, entry * width), coordinates(space.panels, entry)
    for column in range(width):
        stored[column * LANES] = point[column]
    for level in range(1, len(space.levels) - 1):
        lane = space.levels[level] * LANES + (entry >> level * LANE_BITS)
        box = pointer(space.boxes, _box_start(space, lane))
        grown = False
        for column in range(width):
            value, low, high = point[column], 2 * column * LANES, (2 * column + 1) * LANES
            grown |= (value < box[low]) | (value > box[high])
            box[low] = value if value < box[low] else box[low]
            box[high] = value if value > box[high] else box[high]
        if len(space.spread) and space.spread[entry] < space.spread[lane]:
            space.spread[lane] = space.spread[entry]
        elif not grown:
            return

"""Single linkage as a minimum spanning tree, by Borůvka's rounds: every component takes its
shortest outgoing edge, so their number at least halves.

One search gives each point a list of its nearest few, which answers most rounds. A point whose
list has been swallowed by its own component is left with a lower bound, and searches again only if
that is below the component's best edge.
"""

from typing import NamedTuple

import numpy as np

from coterie.compute.jit import kernel
from coterie.compute.kdtree import tree_order
from coterie.compute.progress import report
from coterie.compute.simd import pointer
from coterie.compute.threads import Team
from coterie.hierarchy.joins import by_height, renamed, unite_components
from coterie.hierarchy.neighbours import Neighbours
from coterie.hierarchy.space import make_space, regroup

_SCOUTS = 64  # one in so many searches goes first, to give the others a limit


class _Forest(NamedTuple):
    # By point.
    listed: np.ndarray  # its nearest others
    listed_costs: np.ndarray
    used: np.ndarray  # how many of them have been swallowed
    partner: np.ndarray  # its nearest in another component; one of its own if that is unknown
    cost: np.ndarray  # the squared distance to that point, or a lower bound
    component: np.ndarray
    # By component, numbered from 0 in each round.
    best: np.ndarray
    best_point: np.ndarray
    parent: np.ndarray


def join_spanning(rows: np.ndarray, team: Team) -> np.ndarray:
    """Joins in merge order."""
    count, width = rows.shape
    order, everyone = tree_order(rows, team), np.arange(count, dtype=np.int32)
    space = make_space(rows.take(order, axis=0), group=everyone)
    neighbours = Neighbours(space._replace(group=space.group[:0]), team)
    listed, costs = neighbours.search(everyone, wanted=min(count - 1, 4 if width < 8 else 8))
    neighbours.space = space
    used, best_point, parent, doubtful = np.zeros((4, count), np.int32)
    forest = _Forest(
        listed,
        costs,
        used,
        everyone,
        np.zeros(count),
        space.group,
        np.empty(count),
        best_point,
        parent,
    )
    joins, components = np.empty((count - 1, 4)), count
    while components > 1:
        queries = doubtful[: _propose(forest, components, doubtful)]
        if len(queries):
            regroup(space)
        for batch in (queries[::_SCOUTS], queries) if len(queries) > 1024 else (queries,):
            limits = forest.best.take(space.group.take(batch))
            hopeful = forest.cost.take(batch) < limits
            batch = batch[hopeful]
            _accept(forest, batch, *neighbours.search(batch, limits=limits[hopeful]))
        edges = forest.best[:components], best_point, forest.partner
        components = unite_components(forest.component, *edges, parent, joins)
        report("Merging clusters", count - components, count - 1)
    np.sqrt(joins[:, 2], out=joins[:, 2])
    return by_height(renamed(joins, order))


@kernel
def _propose(forest: _Forest, components: int, doubtful: np.ndarray) -> int:
    """Find each component's best known edge, then list and count the points that might beat it."""
    count, length = forest.listed.shape
    component, best = pointer(forest.component, 0), pointer(forest.best, 0)
    partner, cost = pointer(forest.partner, 0), pointer(forest.cost, 0)
    used, size = pointer(forest.used, 0), pointer(forest.parent, 0)
    for own in range(components):
        best[own], size[own] = np.inf, 0
    for point in range(count):
        own = component[point]
        size[own] += 1
        while component[partner[point]] == own and used[point] < length:
            at = point * length + used[point]
            partner[point] = pointer(forest.listed, 0)[at]
            cost[point] = pointer(forest.listed_costs, 0)[at]
            used[point] += 1
        if (component[partner[point]] != own) & (cost[point] < best[own]):
            best[own], forest.best_point[own] = cost[point], point
    # The largest component has the most to search, and the others' edges will reach it anyway.
    largest = 0
    for own in range(components):
        largest = own if size[own] > size[largest] else largest
    best[largest] = np.nan
    doubts = 0
    for point in range(count):
        doubtful[doubts] = point
        doubts += cost[point] < best[component[point]]
    return doubts


@kernel
def _accept(forest: _Forest, queries: np.ndarray, found: np.ndarray, costs: np.ndarray) -> None:
    for at in range(len(queries)):
        point, cost = queries[at], costs[at, 0]
        forest.partner[point], forest.cost[point] = found[at, 0], cost
        own = forest.component[point]
        if found[at, 0] != point and cost < forest.best[own]:
            forest.best[own], forest.best_point[own] = cost, point

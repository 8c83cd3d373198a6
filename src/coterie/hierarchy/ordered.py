"""Centroid and median linkage, which must merge the closest pair of all at every step.

Of any two clusters, the one that searched later has a key no greater than their cost. So the
smallest key is the closest pair, unless that neighbour has since merged: then it searches again.
"""

from typing import Any

import numpy as np

from coterie.compute.jit import kernel
from coterie.compute.progress import report
from coterie.compute.threads import Team
from coterie.compute.tournament import set_key, tournament, winner
from coterie.hierarchy.clusters import (
    Clusters,
    compacted,
    is_stale,
    merge,
    remember,
    renew,
    singletons,
)
from coterie.hierarchy.neighbours import Neighbours
from coterie.hierarchy.scan import Screen, new_batch, refresh, scan
from coterie.hierarchy.space import Space

_CYCLES_PER_CALL = 1 << 27


def join_in_order(rows: np.ndarray, method: int, weights: np.ndarray, team: Team) -> np.ndarray:
    """Joins in merge order."""
    count = len(rows)
    space, clusters = singletons(rows, weights, method, False, team)
    neighbours, everyone = Neighbours(space, team), np.arange(count, dtype=np.int32)
    remember(clusters, everyone, *neighbours.search(everyone), 0)
    joins, done = np.empty((count - 1, 4)), 0
    while True:
        size, screen = len(space.points), neighbours.screen_for_lone_queries()
        query, found = np.zeros(1, np.int32), np.zeros((1, 1), np.int32)
        lone = screen and new_batch(screen, query, found, np.zeros((1, 1)))
        queue = tournament(size)
        _enter(clusters, queue)
        kept = 0.75 if screen else 0.5  # a scan pays for removed entries too
        goal = count - (int(kept * size) if size > 512 else 1)
        while done < goal:
            done = _merge_closest(space, clusters, screen, lone, queue, done, goal, joins)
            report("Merging clusters", done, count - 1)
        if done == count - 1:
            return joins
        space, clusters = compacted(space, clusters, team)
        neighbours = Neighbours(space, team)
        neighbours.probe(everyone[: len(space.points)])


@kernel
def _enter(clusters: Clusters, queue: np.ndarray) -> None:
    for entry in range(len(clusters.cost)):
        set_key(queue, entry, clusters.cost[entry])


@kernel
def _merge_closest(
    space: Space,
    clusters: Clusters,
    screen: Screen | None,
    lone: Any,  # a Batch of one query if there is a screen
    queue: np.ndarray,
    done: int,
    goal: int,
    joins: np.ndarray,
) -> int:
    cycles = 0
    while done < goal and cycles < _CYCLES_PER_CALL:
        entry = winner(queue)
        if not is_stale(clusters, entry):
            entry, removed = merge(space, clusters, None, entry, done, joins)
            set_key(queue, removed, np.inf)
            done += 1
            if screen is not None:
                for changed in (removed, entry):
                    lone.queries[0] = changed
                    refresh(screen, space, lone.queries)
        if screen is None:
            cycles += renew(space, clusters, None, entry, done, None)
        else:
            lone.queries[0], lone.found[0, 0], lone.costs[0, 0] = entry, entry, np.inf
            scan(space, screen, lone)
            remember(clusters, lone.queries, lone.found, lone.costs, done)
            cycles += screen.tiles.size // 2
        set_key(queue, entry, clusters.cost[entry])
    return done

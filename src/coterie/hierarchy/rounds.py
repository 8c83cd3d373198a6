"""Ward, complete, average and weighted linkage, in rounds of mutual nearest neighbours.

Under these linkages a merge never brings a cluster nearer to a third. So any two clusters that are
each other's nearest may merge at once, and a remembered neighbour stays right until it merges.
This is the nearest-neighbour chain with many chains under way, so that searches can share threads
(Yu et al., ParChain, arXiv 2106.04727). A cluster searches only if new or reached by a chain.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from coterie.compute.intrinsics import prefetch
from coterie.compute.jit import inline, kernel
from coterie.compute.progress import report
from coterie.compute.simd import pointer
from coterie.compute.threads import Team
from coterie.hierarchy.clusters import (
    Clusters,
    compacted,
    is_stale,
    merge,
    remember,
    renew,
    singletons,
)
from coterie.hierarchy.joins import renamed
from coterie.hierarchy.members import Members, Workspace, workspace
from coterie.hierarchy.methods import COMPLETE, WARD
from coterie.hierarchy.neighbours import Neighbours
from coterie.hierarchy.space import Space, fetch, refit

Enough = Callable[[int, int], bool]  # given the merges made and the cycles spent

_AHEAD = 3
_FEW = 128  # searches; a round with fewer is not worth a return to Python
_WORTH_THREADS = 1 << 20  # cycles
_CYCLES_PER_CALL = 1 << 25


class _Chains(NamedTuple):
    ends: np.ndarray  # the entries that have just searched
    waiting: np.ndarray  # those that must search next
    removed: np.ndarray
    passed: np.ndarray  # by entry, the last round in which a chain came through


def join_by_centres(rows: np.ndarray, method: int, weights: np.ndarray, team: Team) -> np.ndarray:
    """Ward's joins, or average or weighted joins by root mean square distance, children first."""
    space, clusters = singletons(rows, weights, method, method != WARD, team)
    return _run(space, clusters, None, lambda _done, _cycles: False, team)


def join_by_members(
    rows: np.ndarray, method: int, weights: np.ndarray, enough: Enough, team: Team
) -> np.ndarray:
    """Complete, average or weighted joins, children first, until there are `enough`.

    The distance between centres is a lower bound on the mean distance between rows, and the root
    mean square distance is one on the largest. If they cannot narrow a search, none are made.
    """
    count = len(rows)
    space, clusters = singletons(rows, weights, method, method == COMPLETE, team)
    order = clusters.names.copy()
    clusters.names[:] = np.arange(count)  # so that a cluster's rows lie close in memory
    lists = np.full(count, -1, np.int32), clusters.names.copy()
    members = Members(space.points.copy(), np.ones(count), *lists, order, method == COMPLETE)
    return renamed(_run(space, clusters, members, enough, team), order)


def _run(
    space: Space, clusters: Clusters, members: Members | None, enough: Enough, team: Team
) -> np.ndarray:
    count = len(space.points)
    joins, done, cycles = np.empty((count - 1, 4)), 0, 0
    ends = np.arange(count, dtype=np.int32)
    while True:
        size = len(space.points)
        members = members and members._replace(names=clusters.names)
        neighbours = Neighbours(space, team, members)
        neighbours.probe(ends)
        if members and neighbours.tree_fails and not done:
            return joins[:0]
        kept = 0.75 if neighbours.scanning else 0.5  # a scan pays for removed entries too
        goal = count - (int(kept * size) if size > 512 else 1)
        chains, work = _Chains(*np.zeros((4, size), np.int32)), members and workspace(members)
        fitted, turn = done, 0
        while done < goal:
            spent = neighbours.cycles
            remember(clusters, ends, *neighbours.search(ends), done)
            chains.ends[: len(ends)] = ends
            heavy = neighbours.scanning or neighbours.cycles - spent > _WORTH_THREADS
            allowed = 0 if heavy else min(_CYCLES_PER_CALL, (cycles + neighbours.cycles) // 4)
            state, before = (space, clusters, members, work, chains, joins), done
            done, waiting, turn, taken = _advance(*state, len(ends), turn, done, goal, allowed)
            report("Merging clusters", done, count - 1)
            neighbours.cycles += taken
            if done == count - 1 or enough(done, cycles + neighbours.cycles):
                return joins[:done]
            ends = chains.waiting[:waiting]
            neighbours.changed(ends, chains.removed[: done - before])
            # Chains run together and grow few. A small round wastes threads, so start more.
            if neighbours.scanning and waiting < _FEW // 2:
                ends = np.union1d(ends, _likeliest_stale(space, clusters, 2 * _FEW))
            ends.sort()
            if done - fitted > size // 32 and not neighbours.scanning:
                refit(space)
                fitted = done
        cycles += neighbours.cycles
        space, clusters = compacted(space, clusters, team)
        ends = _likeliest_stale(space, clusters, _FEW * 2 if neighbours.scanning else size)


def _likeliest_stale(space: Space, clusters: Clusters, most: int) -> np.ndarray:
    """Of the clusters that must search before they can merge, those with the lowest bounds."""
    stale = np.flatnonzero(clusters.changed.take(clusters.nearest) > clusters.searched)
    stale = stale[space.points[stale, 0] < np.inf].astype(np.int32)
    if len(stale) <= most:
        return stale
    return np.sort(stale[np.argsort(clusters.cost[stale], kind="stable")[:most]])


@kernel
def _advance(
    space: Space,
    clusters: Clusters,
    members: Members | None,
    work: Workspace | None,
    chains: _Chains,
    joins: np.ndarray,
    ends: int,
    turn: int,
    done: int,
    goal: int,
    allowed: int,
) -> tuple[int, int, int, int]:
    """Make a round's merges, and go on with further rounds while they are small."""
    before, taken = done, 0
    while True:
        turn += 1
        waiting = 0
        for at in range(ends):
            if at + 2 * _AHEAD < ends:
                _fetch(space, clusters, chains.ends[at + 2 * _AHEAD])
                _fetch(space, clusters, clusters.nearest[chains.ends[at + _AHEAD]])
            entry, mutual = _follow(clusters, chains.passed, chains.ends[at], turn)
            if mutual:
                entry, chains.removed[done - before] = merge(
                    space, clusters, members, entry, done, joins
                )
                done += 1
            if entry >= 0 and chains.passed[entry] != -turn:
                chains.waiting[waiting], chains.passed[entry] = entry, -turn
                waiting += 1
        ends = 0
        for at in range(waiting):  # on a tie, a waiting cluster may have been merged away
            entry = chains.ends[ends] = chains.waiting[ends] = chains.waiting[at]
            ends += space.points[entry, 0] < np.inf
        if ends >= _FEW or done >= goal or taken >= allowed:
            return done, ends, turn, taken
        for at in range(ends):
            taken += renew(space, clusters, members, chains.ends[at], done, work)


@inline
def _fetch(space: Space, clusters: Clusters, entry: int) -> None:
    fetch(space, entry)
    for whole in (clusters.names, clusters.nearest, clusters.searched, clusters.changed):
        prefetch(pointer(whole, entry))
    for real in (clusters.weight, clusters.cost):
        prefetch(pointer(real, entry))


@inline
def _follow(clusters: Clusters, passed: np.ndarray, entry: int, turn: int) -> tuple[int, bool]:
    """Walk a chain to a cluster that can merge (True) or must search; -1 if it joins another."""
    if is_stale(clusters, entry):
        return -1, False
    while passed[entry] != turn:
        passed[entry] = turn
        nearest = clusters.nearest[entry]
        # Even a stale cost is a lower bound, so on a tie this entry is a nearest of its nearest.
        if clusters.cost[nearest] >= clusters.cost[entry]:
            return entry, True
        if is_stale(clusters, nearest):
            return nearest, False
        entry = nearest
    return -1, False

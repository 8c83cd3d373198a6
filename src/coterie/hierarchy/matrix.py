"""Any linkage but single on condensed distances, always merging the closest pair.

This is Müllner's generic algorithm (arXiv 1109.2378) on the layout of `line.py`. A cluster's key is
its smallest distance to one behind it. Once that neighbour has merged the key is only a lower
bound, and is renewed if it comes up.
"""

from functools import partial
from typing import Any

import numpy as np

from coterie.compute import sharing
from coterie.compute.checks import read_only
from coterie.compute.condensed import row_start, row_starts
from coterie.compute.jit import inline, kernel
from coterie.compute.panels import first_smallest
from coterie.compute.progress import report
from coterie.compute.simd import (
    pointer,
)
from coterie.compute.threads import Team, spans
from coterie.compute.tournament import set_key, tournament, winner
from coterie.hierarchy.distances import require_matrix
from coterie.hierarchy.joins import record
from coterie.hierarchy.line import (
    AT_A,
    AT_B,
    FIRST_ROW,
    FOUND,
    FRONT,
    MOST_THREADS,
    PADDING,
    TABLES,
    TARGET,
    Clusters,
    as_clusters,
    own_row,
    position,
    read_own,
    shift,
    update,
)
from coterie.hierarchy.methods import WARD

_CELLS_PER_CALL = 1 << 24
# With fewer, passing cache lines between cores costs more than it saves.
_CLUSTERS_PER_THREAD = 1000


def matrix_memory(count: int) -> np.ndarray:
    """Room for `carve`. As one block, it is reused from call to call rather than paged in anew."""
    require_matrix(count, 8 * count * count)
    return np.empty(count * count)


def carve(memory: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Room for condensed distances, and the pool for merging them."""
    pairs = count * (count - 1) // 2
    return memory[:pairs], memory[pairs : pairs + count // 2 * count]


def join_distances(y: np.ndarray, method: int, weights: np.ndarray, team: Team) -> np.ndarray:
    """All joins in merge order, from the caller's distances between rows of these weights."""
    count = len(weights)
    if method == WARD and (weights != 1).any():
        costs, pool = carve(matrix_memory(count), count)
        costs[:] = y
        return join_matrix(weigh(costs, weights), pool, method, weights, team)
    require_matrix(count, 4 * count * count)
    return join_matrix(y, np.empty(count // 2 * count), method, weights, team)


def weigh(y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Turn distances between weighted rows into Ward's, in place."""
    count, ease = len(weights), 0.5 / weights
    for row, start in enumerate(row_starts(count)):
        y[start + row + 1 : start + count] /= np.sqrt(ease[row] + ease[row + 1 :])
    return y


def join_matrix(
    y: np.ndarray,
    pool: np.ndarray,
    method: int,
    weights: np.ndarray,
    team: Team,
    ceiling: float = np.inf,
) -> np.ndarray:
    """Joins in merge order, as long as they are no higher than `ceiling`.

    `pool` has room for a row of distances for every two rows, though most is never touched.
    """
    y = read_only(y)
    count = len(weights)
    table = np.zeros((TABLES, count + PADDING))
    table[-1, :count] = weights
    joins, queue = np.empty((count - 1, 4)), tournament(count)
    threads = min(team.size, MOST_THREADS, count // (2 * _CLUSTERS_PER_THREAD)) or 1
    board: Any = None if threads == 1 else sharing.new_board(threads, threads)
    state = y, pool, table, method, board
    if count < _CLUSTERS_PER_THREAD:
        _search_rows(y, table, 0, count)
    else:
        team.map(lambda span: _search_rows(y, table, *span), spans(count, 256))
    done, goal = 0, 0
    while done == goal < count - 1:
        for helper in range(1, threads):
            team.lend(partial(_assist, *state, helper, team.recalls, team.recalls[0]), helper)
        goal = min(count - 1, done + 1 + _CELLS_PER_CALL // count)
        done = _merge(*state, queue, ceiling, done, goal, joins)
        if threads > 1:
            team.recall()
        report("Merging clusters", done, count - 1)
    return joins[:done]


@kernel
def _search_rows(y: np.ndarray, table: np.ndarray, first: int, stop: int) -> None:
    clusters, count = as_clusters(y, y, table), table.shape[1] - PADDING
    for row in range(first, stop):
        clusters.line[row], clusters.start[row] = row, row_start(row, count)
        if row + 1 < count:
            clusters.nearest[row] = first_smallest(pointer(y, clusters.start[row]), row + 1, count)


@kernel
def _merge(
    y: np.ndarray,
    pool: np.ndarray,
    table: np.ndarray,
    method: int,
    board: np.ndarray | None,
    queue: np.ndarray,
    ceiling: float,
    done: int,
    goal: int,
    joins: np.ndarray,
) -> int:
    clusters, count = as_clusters(y, pool, table), table.shape[1] - PADDING
    line, start, nearest, searched, changed, spare, merge, weight, distances = clusters[:9]
    if done == 0:
        for row in range(count - 1):
            set_key(queue, row, clusters.given[start[row] + nearest[row]])
        spare[0] = count // 2
        for row in range(count // 2):
            spare[count // 2 - row] = row * count
    while done < goal and queue[1] <= ceiling:
        a, height = winner(queue), queue[1]
        b, at_a = nearest[a], position(line, done, a)
        if changed[b] > searched[a]:
            read_own(own_row(clusters, a), line, at_a + 1, count, distances)
            distances[at_a] = np.inf
            _set_nearest(clusters, queue, a, first_smallest(distances, at_a, count), done)
            continue
        at_b = position(line, at_a, b)
        for name in (a, b):
            if changed[name]:
                spare[0] += 1
                spare[spare[0]] = start[name]
        merge[FRONT], merge[AT_A], merge[AT_B] = done, at_a, at_b
        merge[TARGET] = spare[spare[0]]
        spare[0] -= 1
        weight[count] = height
        parts = 1
        if board is not None:  # noqa: SIM102  (on its own, this spares small jobs the compiling)
            if count - done > len(board) * _CLUSTERS_PER_THREAD:
                parts = len(board)
                sharing.open_round(board)
                while _take_part(clusters, count, method, board, 0):
                    pass
                sharing.close_round(board)
        if parts == 1:
            update(clusters, count, method, 0, 1)
        found = at_a
        for part in range(parts):
            at = merge[FOUND + part]
            found = at if distances[at] < distances[found] else found

        merge[FIRST_ROW] += (changed[a] == 0) + (changed[b] == 0)
        a, b = (a, b) if a < b else (b, a)
        record(joins, done, a, b, height)
        start[a], weight[a] = merge[TARGET], weight[a] + weight[b]
        changed[a] = changed[b] = done + 1
        set_key(queue, b, np.inf)
        _set_nearest(clusters, queue, a, found, done + 1)
        shift(line, at_a + 1, at_b, 1)
        shift(line, done, at_a, 2)
        done += 1
        line[done] = a
    return done


@kernel
def _assist(
    y: np.ndarray,
    pool: np.ndarray,
    table: np.ndarray,
    method: int,
    board: np.ndarray,
    helper: int,
    recalls: np.ndarray,
    recalls_before: int,
) -> None:
    """Take a part of each merge until recalled: reading a column waits on memory, not the core."""
    clusters, count, idle = as_clusters(y, pool, table), table.shape[1] - PADDING, 0
    while sharing.read(recalls, 0) == recalls_before:
        idle = 0 if _take_part(clusters, count, method, board, helper) else idle + 1
        if idle > 1000:
            sharing.give_way()


@inline
def _take_part(clusters: Clusters, count: int, method: int, board: np.ndarray, own: int) -> bool:
    stripe, part = sharing.claim(board, own)
    if part >= 0:
        update(clusters, count, method, part, len(board))
        sharing.finish(board, stripe, part)
    return part >= 0


@inline
def _set_nearest(clusters: Clusters, queue: np.ndarray, name: int, at: int, done: int) -> None:
    clusters.nearest[name], clusters.searched[name] = clusters.line[at], done
    set_key(queue, name, clusters.to_a[at])

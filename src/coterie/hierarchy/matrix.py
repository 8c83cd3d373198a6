"""Any linkage on condensed distances, always merging the closest pair.

After Müllner's generic algorithm (arXiv 1109.2378), but without ever writing down a column, which
is what makes a large matrix slow. Clusters stand in a line, newest first and then the unmerged
rows in order, and each holds its distances to those behind it: a row in the input, which is never
changed or copied, and a merged cluster in a row of its own. A cluster's key is its smallest such
distance. Once its neighbour has merged the key is only a lower bound, renewed if it comes up.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from coterie.compute import sharing
from coterie.compute.checks import read_only
from coterie.compute.condensed import row_start, row_starts
from coterie.compute.intrinsics import reinterpret
from coterie.compute.jit import inline, kernel, subroutine
from coterie.compute.panels import first_smallest
from coterie.compute.progress import report
from coterie.compute.simd import (
    LANES,
    Pointer,
    bits,
    convert,
    lane_numbers,
    load,
    lowest_bit,
    pointer,
    store,
    where,
)
from coterie.compute.threads import Team, spans
from coterie.compute.tournament import set_key, tournament, winner
from coterie.hierarchy.inputs import require_matrix
from coterie.hierarchy.joins import record
from coterie.hierarchy.methods import WARD, merged_distances

_CELLS_PER_CALL = 1 << 24
_CLUSTERS_PER_THREAD = (
    1000  # with fewer, passing cache lines between cores costs more than it saves
)
_MOST_THREADS = 8


class _Clusters(NamedTuple):
    """Indexed by a cluster's name, which is the lowest of its rows, unless noted."""

    line: Pointer  # names; after s merges the living stand at s and beyond
    start: Pointer  # where a cluster's distances start, in `given` or in `made`
    nearest: Pointer
    searched: Pointer  # the number of merges done when `nearest` was found
    changed: Pointer  # the number of merges done when the cluster last changed; 0 for a row
    spare: Pointer  # a stack of unused rows of `made`, with its depth at 0
    merge: Pointer  # the merge under way, for helpers to read: see below
    weight: Pointer
    to_a: Pointer  # these three are by position in the line
    to_b: Pointer
    lined_weights: Pointer
    given: Pointer
    made: Pointer


_TABLES = 11
_PADDING = 2 * LANES + 2 * _MOST_THREADS
# Positions in the line, where the new row starts, and each part's nearest position.
_FRONT, _FIRST_ROW, _AT_A, _AT_B, _TARGET, _FOUND = range(6)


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
    table = np.zeros((_TABLES, count + _PADDING))
    table[-1, :count] = weights
    joins, queue = np.empty((count - 1, 4)), tournament(count)
    threads = min(team.size, _MOST_THREADS, count // (2 * _CLUSTERS_PER_THREAD)) or 1
    board = None if threads == 1 else sharing.new_board(threads, threads)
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


@inline
def _clusters(y: np.ndarray, pool: np.ndarray, table: np.ndarray) -> _Clusters:
    # One array crosses from Python more cheaply than eleven, which shows on a few hundred rows.
    size, whole = table.shape[1], reinterpret(pointer(table, 0), np.int64)
    return _Clusters(
        pointer(whole, size),  # not first, since `_shift` reads a little before it
        whole,
        pointer(whole, 2 * size),
        pointer(whole, 3 * size),
        pointer(whole, 4 * size),
        pointer(whole, 5 * size),
        pointer(whole, 6 * size),
        pointer(table, 10 * size),
        pointer(table, 7 * size),
        pointer(table, 8 * size),
        pointer(table, 9 * size),
        pointer(y, 0),
        pointer(pool, 0),
    )


@kernel
def _search_rows(y: np.ndarray, table: np.ndarray, first: int, stop: int) -> None:
    clusters, count = _clusters(y, y, table), table.shape[1] - _PADDING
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
    clusters, count = _clusters(y, pool, table), table.shape[1] - _PADDING
    line, start, nearest, searched, changed, spare, merge, weight, distances = clusters[:9]
    if done == 0:
        for row in range(count - 1):
            set_key(queue, row, clusters.given[start[row] + nearest[row]])
        spare[0] = count // 2
        for row in range(count // 2):
            spare[count // 2 - row] = row * count
    while done < goal and queue[1] <= ceiling:
        a, height = winner(queue), queue[1]
        b, at_a = nearest[a], _position(line, done, a)
        if changed[b] > searched[a]:
            _read_own(_own_row(clusters, a), line, at_a + 1, count, distances)
            distances[at_a] = np.inf
            _set_nearest(clusters, queue, a, first_smallest(distances, at_a, count), done)
            continue
        at_b = _position(line, at_a, b)
        for name in (a, b):
            if changed[name]:
                spare[0] += 1
                spare[spare[0]] = start[name]
        merge[_FRONT], merge[_AT_A], merge[_AT_B] = done, at_a, at_b
        merge[_TARGET] = spare[spare[0]]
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
            _update(clusters, count, method, 0, 1)
        found = at_a
        for part in range(parts):
            at = merge[_FOUND + part]
            found = at if distances[at] < distances[found] else found

        merge[_FIRST_ROW] += (changed[a] == 0) + (changed[b] == 0)
        a, b = (a, b) if a < b else (b, a)
        record(joins, done, a, b, height)
        start[a], weight[a] = merge[_TARGET], weight[a] + weight[b]
        changed[a] = changed[b] = done + 1
        set_key(queue, b, np.inf)
        _set_nearest(clusters, queue, a, found, done + 1)
        _shift(line, at_a + 1, at_b, 1)
        _shift(line, done, at_a, 2)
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
    clusters, count, idle = _clusters(y, pool, table), table.shape[1] - _PADDING, 0
    while sharing.read(recalls, 0) == recalls_before:
        idle = 0 if _take_part(clusters, count, method, board, helper) else idle + 1
        if idle > 1000:
            sharing.give_way()


@inline
def _take_part(clusters: _Clusters, count: int, method: int, board: np.ndarray, own: int) -> bool:
    stripe, part = sharing.claim(board, own)
    if part >= 0:
        _update(clusters, count, method, part, len(board))
        sharing.finish(board, stripe, part, 0)
    return part >= 0


@subroutine
def _update(clusters: _Clusters, count: int, method: int, part: int, parts: int) -> None:
    """Work out and store the merged cluster's distances to one part of the line."""
    line, merge, to_a, to_b = clusters.line, clusters.merge, clusters.to_a, clusters.to_b
    at_a, at_b = merge[_AT_A], merge[_AT_B]
    first = _part_start(merge, count, part, parts) if part else merge[_FRONT]
    stop = _part_start(merge, count, part + 1, parts) if part + 1 < parts else count
    _read(clusters, at_a, first, stop, to_a)
    _read(clusters, at_b, first, stop, to_b)
    if method == WARD:
        _read_own(clusters.weight, line, first, stop, clusters.lined_weights)
    a, b, height = clusters.weight[line[at_a]], clusters.weight[line[at_b]], clusters.weight[count]
    for at in range(first, stop, LANES):
        others = load(clusters.lined_weights, at)
        store(
            to_a, at, merged_distances(method, load(to_a, at), load(to_b, at), height, a, b, others)
        )
    for at in (at_a, at_b):
        if first <= at < stop:
            to_a[at] = np.inf
    _write_own(to_a, line, first, stop, pointer(clusters.made, merge[_TARGET]))
    merge[_FOUND + part] = first_smallest(to_a, first, stop) if first < stop else at_a


@inline
def _part_start(merge: Pointer, count: int, part: int, parts: int) -> int:
    """Parts of equal work, in whole vectors. A column costs about three times what a row does."""
    front = merge[_FRONT]
    to_a, to_b = merge[_AT_A] - front, merge[_AT_B] - front
    work = (count - front + 2 * to_a + 2 * to_b) * part // parts
    # Work is concave in length: 5 a position before a, 3 from there to b, and then 1.
    length = max(work // 5, (work - 2 * to_a) // 3, work - 2 * to_a - 2 * to_b)
    return front + (length & -LANES)


@inline
def _position(line: Pointer, at: int, name: int) -> int:
    while not bits(load(line, at) == name):
        at += LANES
    return at + lowest_bit(bits(load(line, at) == name))


@inline
def _own_row(clusters: _Clusters, name: int) -> Pointer:
    return pointer(
        clusters.made if clusters.changed[name] else clusters.given, clusters.start[name]
    )


@inline
def _read(clusters: _Clusters, own: int, first: int, stop: int, out: Pointer) -> None:
    """Put the distances from the cluster at position `own` to those at first..stop in order."""
    line, name = clusters.line, clusters.line[own]
    ahead = own if own < stop else stop
    rows = clusters.merge[_FIRST_ROW] if clusters.merge[_FIRST_ROW] < ahead else ahead
    _read_column(pointer(clusters.made, name), clusters.start, line, first, rows, out)
    rows = rows if rows > first else first
    _read_column(pointer(clusters.given, name), clusters.start, line, rows, ahead, out)
    _read_own(_own_row(clusters, name), line, own + 1 if own >= first else first, stop, out)


@subroutine
def _read_column(
    column: Pointer, start: Pointer, line: Pointer, first: int, stop: int, out: Pointer
) -> None:
    for at in range(first, stop):
        out[at] = column[start[line[at]]]


@subroutine
def _read_own(by_name: Pointer, line: Pointer, first: int, stop: int, out: Pointer) -> None:
    for at in range(first, stop):
        out[at] = by_name[line[at]]


@subroutine
def _write_own(lined: Pointer, line: Pointer, first: int, stop: int, by_name: Pointer) -> None:
    for at in range(first, stop):
        by_name[line[at]] = lined[at]


@subroutine
def _shift(line: Pointer, first: int, stop: int, places: int) -> None:
    while stop - LANES >= first:
        stop -= LANES
        store(line, stop + places, load(line, stop))
    # What lies before `first` stays, so the last vector is blended with what it lands on.
    stop -= LANES
    moving = convert(lane_numbers(), np.float64) >= first - stop
    store(line, stop + places, where(moving, load(line, stop), load(line, stop + places)))


@inline
def _set_nearest(clusters: _Clusters, queue: np.ndarray, name: int, at: int, done: int) -> None:
    clusters.nearest[name], clusters.searched[name] = clusters.line[at], done
    set_key(queue, name, clusters.to_a[at])

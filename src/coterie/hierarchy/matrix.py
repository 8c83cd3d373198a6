"""Any linkage on condensed distances, always merging the closest pair.

After Müllner's generic algorithm (arXiv 1109.2378), but without ever writing down a column, which
is what makes a large matrix slow. Clusters stand in a line, newest first and then the unmerged
rows in order, and each holds its distances to those behind it: a row in the input, which is never
changed or copied, and a merged cluster in a row of its own. A cluster's key is its smallest such
distance. Once its neighbour has merged the key is only a lower bound, renewed if it comes up.
"""

from typing import NamedTuple

import numpy as np

from coterie.compute.checks import read_only
from coterie.compute.condensed import row_start, row_starts
from coterie.compute.jit import inline, kernel, subroutine
from coterie.compute.panels import first_smallest
from coterie.compute.progress import report
from coterie.compute.simd import LANES, Pointer, load, pointer, store
from coterie.compute.threads import Team, spans
from coterie.compute.tournament import set_key, tournament, winner
from coterie.hierarchy.inputs import require_matrix
from coterie.hierarchy.joins import record
from coterie.hierarchy.methods import WARD, merged_distances

_CELLS_PER_CALL = 1 << 24


class _Clusters(NamedTuple):
    """Indexed by a cluster's name, which is the lowest of its rows, unless noted."""

    line: np.ndarray  # names; after s merges the living stand at s and beyond
    start: np.ndarray  # where a cluster's distances start, in the input or in `pool`
    nearest: np.ndarray
    searched: np.ndarray  # the number of merges done when `nearest` was found
    changed: np.ndarray  # the number of merges done when the cluster last changed; 0 for a row
    spare: np.ndarray  # a stack of unused rows of `pool`, with its depth at 0


def _working_bytes(count: int) -> int:
    """The most that `join_matrix` takes, beyond its input."""
    return 8 * count * (count // 2 + 16)


def join_distances(y: np.ndarray, method: int, weights: np.ndarray, team: Team) -> np.ndarray:
    """All joins in merge order, from the distances between rows of these weights."""
    count = len(weights)
    require_matrix(count, _working_bytes(count))
    if method == WARD and (weights != 1).any():
        require_matrix(count, y.nbytes + _working_bytes(count))
        y, ease = y.copy(), 0.5 / weights
        for row, start in enumerate(row_starts(count)):
            y[start + row + 1 : start + count] /= np.sqrt(ease[row] + ease[row + 1 :])
    return join_matrix(read_only(y), method, weights, team)


def join_matrix(
    y: np.ndarray, method: int, weights: np.ndarray, team: Team, ceiling: float = np.inf
) -> np.ndarray:
    """Joins in merge order, as long as they are no higher than `ceiling`."""
    count = len(weights)
    table = np.empty((len(_Clusters._fields), count + 1), np.int64)
    scratch = np.zeros((4, count + LANES))
    scratch[0, :count] = weights
    pool, joins, queue = np.empty(count // 2 * count), np.empty((count - 1, 4)), tournament(count)
    if len(y) < _CELLS_PER_CALL >> 4:
        _search_rows(y, table, 0, count)
    else:
        team.map(lambda span: _search_rows(y, table, *span), spans(count, 256))
    done = 0
    while done < count - 1:
        goal = min(count - 1, done + 1 + _CELLS_PER_CALL // count)
        done = _merge(y, pool, table, scratch, queue, method, ceiling, done, goal, joins)
        if done < goal:
            break
        report("Merging clusters", done, count - 1)
    return joins[:done]


@inline
def _clusters(table: np.ndarray) -> _Clusters:
    # One array crosses from Python more cheaply than six, which shows on a few hundred rows.
    size = table.shape[1]
    return _Clusters(
        pointer(table, 0),
        pointer(table, size),
        pointer(table, 2 * size),
        pointer(table, 3 * size),
        pointer(table, 4 * size),
        pointer(table, 5 * size),
    )


@kernel
def _search_rows(y: np.ndarray, table: np.ndarray, first: int, stop: int) -> None:
    clusters, count = _clusters(table), table.shape[1] - 1
    for row in range(first, stop):
        start = row_start(row, count)
        clusters.line[row], clusters.start[row] = row, start
        clusters.searched[row] = clusters.changed[row] = 0
        if row + 1 < count:
            clusters.nearest[row] = first_smallest(pointer(y, start), row + 1, count)


@kernel
def _merge(
    y: np.ndarray,
    pool: np.ndarray,
    table: np.ndarray,
    scratch: np.ndarray,
    queue: np.ndarray,
    method: int,
    ceiling: float,
    done: int,
    goal: int,
    joins: np.ndarray,
) -> int:
    clusters, count, size = _clusters(table), table.shape[1] - 1, scratch.shape[1]
    line, start, nearest, searched, changed, spare = clusters
    weight, lined_weights = pointer(scratch, 0), pointer(scratch, size)
    to_a, to_b = pointer(scratch, 2 * size), pointer(scratch, 3 * size)
    given, made = pointer(y, 0), pointer(pool, 0)
    if done == 0:
        for row in range(count - 1):
            set_key(queue, row, given[start[row] + nearest[row]])
        spare[0] = count // 2
        for row in range(count // 2):
            spare[count // 2 - row] = row * count
    while done < goal and queue[1] <= ceiling:
        a, height = winner(queue), queue[1]
        b = nearest[a]
        if changed[b] > searched[a]:
            behind = _position(line, done, a) + 1
            _read_own(pointer(made if changed[a] else given, start[a]), line, behind, count, to_a)
            _set_nearest(clusters, queue, a, to_a, behind, count, done)
            continue
        at_a = _read(clusters, given, made, a, done, count, to_a)
        at_b = _read(clusters, given, made, b, done, count, to_b)
        if method == WARD:
            _read_own(weight, line, done, count, lined_weights)
        weight_a, weight_b = weight[a], weight[b]
        for at in range(done, count, LANES):
            before_a, before_b, others = load(to_a, at), load(to_b, at), load(lined_weights, at)
            after = merged_distances(method, before_a, before_b, height, weight_a, weight_b, others)
            store(to_a, at, after)

        for name in (a, b):
            if changed[name]:
                spare[0] += 1
                spare[spare[0]] = start[name]
        a, b = (a, b) if a < b else (b, a)
        record(joins, done, a, b, height)
        start[a] = spare[spare[0]]
        spare[0] -= 1
        _write_own(to_a, line, done, count, pointer(made, start[a]))
        weight[a] += weight[b]
        changed[a] = changed[b] = done + 1
        set_key(queue, b, np.inf)
        to_a[at_a] = to_a[at_b] = np.inf
        _set_nearest(clusters, queue, a, to_a, done, count, done + 1)
        _shift(line, at_a + 1, at_b, 1)
        _shift(line, done, at_a, 2)
        done += 1
        line[done] = a
    return done


@inline
def _position(line: Pointer, at: int, name: int) -> int:
    while line[at] != name:
        at += 1
    return at


@subroutine
def _read(
    clusters: _Clusters, given: Pointer, made: Pointer, name: int, at: int, count: int, out: Pointer
) -> int:
    """Put a cluster's distances to all the living in line order, and return its own position."""
    line, start, changed = clusters.line, clusters.start, clusters.changed
    while line[at] != name and changed[line[at]]:
        out[at] = made[start[line[at]] + name]
        at += 1
    while line[at] != name:
        out[at] = given[start[line[at]] + name]
        at += 1
    _read_own(pointer(made if changed[name] else given, start[name]), line, at + 1, count, out)
    return at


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
    while stop > first:
        stop -= 1
        line[stop + places] = line[stop]


@subroutine
def _set_nearest(
    clusters: _Clusters,
    queue: np.ndarray,
    name: int,
    distances: Pointer,
    first: int,
    stop: int,
    done: int,
) -> None:
    key = np.inf
    if first < stop:
        at = first_smallest(distances, first, stop)
        key, clusters.nearest[name] = distances[at], clusters.line[at]
    clusters.searched[name] = done
    set_key(queue, name, key)

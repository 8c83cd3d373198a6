"""A search for small jobs, wholly in one kernel.

It takes a centre that can be spared, puts it on a row that is badly served, descends by Hartigan's
method, and keeps the result if it is better. This is random swap (Fränti, 2018) with both choices
weighted towards what is likely to pay.
"""

import math
from typing import NamedTuple

import numpy as np

from coterie.compute import simd
from coterie.compute.exact import squared_distance
from coterie.compute.intrinsics import cache_aligned, on_stack, reinterpret, transpose_rows
from coterie.compute.jit import inline, kernel, subroutine
from coterie.compute.simd import LANES, Pointer, pointer
from coterie.compute.threads import Team
from coterie.compute.tiles import cycles_per_pair, tile_words
from coterie.kmeans.hartigan import Partition, joining, move, pull, saving, sweep, to_centre
from coterie.kmeans.merging import cheapest_merge
from coterie.kmeans.rows.memory import MemoryRows
from coterie.kmeans.rows.state import round_up
from coterie.kmeans.separation import well_apart

_SETTLED = 1e-4  # a sweep that saves a smaller share of the error ends a descent
_HOPE = 4  # a trial is dropped when this many more sweeps like the last would not catch up
# Now and then a sweep also makes moves that nearly pay: some rows gain only by moving together.
_SHAKE_EVERY, _SHAKE = 12, 0.8
_DESCENTS = 5
_CYCLES_PER_CALL = 2e8
_MOST_SWAPS_PER_CALL = 400


class Found(NamedTuple):
    centres: np.ndarray
    labels: np.ndarray
    error: float  # at the frame's scale
    apart: bool  # so far that there is no use in searching on


def cycles_per_sweep(rows: int, columns: int, k: int) -> float:
    return rows * (k * cycles_per_pair(columns) + 8)


def swap_search(
    rows: MemoryRows,
    start: np.ndarray,
    start_labels: np.ndarray,
    patience: int,
    sweeps: float,
    rng: np.random.Generator,
    team: Team,
) -> Found:
    """The best that swaps can make of a start.

    It stops when `patience` swaps in a row have failed, after the work of about `sweeps` sweeps,
    or when the team's call is interrupted.
    """
    (count, columns), k = rows.X.shape, len(start)
    words, frame = rows.quantised.words, rows.quantised.frame
    padded = round_up(count, LANES)
    row_values, labels = np.zeros((2, padded)), np.zeros((2, padded), np.int32)
    row_values[0, :count] = rows.weights if rows.weights.size else 1
    labels[0, :count] = start_labels
    centres, cluster_values = np.array([start, start]), np.zeros(5 * k + 2 * columns)
    centre_words = np.empty((k, words.shape[1]), np.int32)
    scratch = np.empty(k * LANES + padded // LANES * tile_words(words.shape[1]), np.int32)
    cycles = cycles_per_sweep(count, columns, k)
    calls = math.ceil(sweeps * cycles / _CYCLES_PER_CALL)
    for _ in range(calls):
        draws = rng.random((min(int(sweeps), _MOST_SWAPS_PER_CALL), 4))
        error, finished, apart = _search(
            *(rows.X, words, frame.origin, frame.scale),
            *(row_values, centres, labels, cluster_values, centre_words, scratch),
            *(draws, patience, sweeps / calls, (130 + 2.5 * columns) / cycles),
        )
        if finished or team.ended:
            break
    return Found(centres[1], labels[1, :count], error, apart)


@kernel
def _search(
    X: np.ndarray,
    words: np.ndarray,
    origin: np.ndarray,
    scale: float,
    row_values: np.ndarray,
    centres: np.ndarray,
    labels: np.ndarray,
    cluster_values: np.ndarray,
    centre_words: np.ndarray,
    scratch: np.ndarray,
    draws: np.ndarray,
    patience: int,
    budget: float,
    work_per_try: float,
) -> tuple[float, bool, bool]:
    """The first of `centres`, `labels` and `cluster_values` is the trial, the second the best."""
    (rows, columns), k, width = X.shape, centres.shape[1], words.shape[1]
    scores = cache_aligned(pointer(scratch, 0))
    trial = Partition(
        pointer(X, 0),
        pointer(row_values, 0),
        rows,
        columns,
        pointer(scores, len(centre_words) * LANES),
        (width + 3) * LANES,
        width,
        pointer(origin, 0),
        scale,
        k,
        pointer(labels, 0),
        pointer(centres, 0),
        pointer(cluster_values, 0),
        pointer(centre_words, 0),
        reinterpret(scores, np.float32),
    )
    row_errors, errors = pointer(row_values, row_values.shape[1]), pointer(cluster_values, 2 * k)
    merge_costs, partners = pointer(cluster_values, 3 * k), pointer(cluster_values, 4 * k)
    _lay_out_tiles(trial, pointer(words, 0))
    error, best = _survey(trial, row_errors, errors), np.inf
    work, laxity, swaps, failures, apart = 0.0, 1.0, 0, 0, False
    while True:
        while True:
            saved, tried = sweep(trial, laxity)
            error, work = error - saved, work + 1 + tried * work_per_try
            if laxity > 1:
                laxity = 1.0
            elif saved <= _SETTLED * error or error - _HOPE * saved > best or work > 1.5 * budget:
                break
        if swaps == 0:  # where descents are slow, the budget stretches to a few of them
            budget = min(max(budget, _DESCENTS * work), 2.5 * budget)
        improved = error < best * (1 - 1e-9)
        source = 0 if improved else 1
        if improved:
            failures = 0 if error < best * (1 - _SETTLED) else failures
            best = _survey(trial, row_errors, errors)
            for label in range(k):
                merge = cheapest_merge(trial.centres, trial.weights, k, columns, scale, label)
                partners[label], merge_costs[label] = merge
            axes = pointer(cluster_values, 5 * k)
            apart = not best > 0 or well_apart(trial, merge_costs, errors, row_errors, axes)
        _copy(trial.labels, labels.shape[1], source)
        _copy(trial.centres, k * columns, source)
        _copy(trial.weights, k, source)
        failures += 1
        finished = failures > patience or apart
        if finished or work >= budget or swaps == len(draws):
            return best, finished, apart
        first, second = draws[swaps, 0], draws[swaps, 1]
        third, fourth = draws[swaps, 2], draws[swaps, 3]
        swaps, work = swaps + 1, work + 1
        if failures % _SHAKE_EVERY == 0:
            error, laxity = best, 1 + _SHAKE * first
            continue
        # The choices are greedy at first, and grow more random as they fail.
        spared = _draw(merge_costs, k, first, -1 - 2 / failures)
        crowded = _draw(errors, k, second, 1 + 6 / failures)
        row = _draw_row(trial, crowded, row_errors, third * errors[crowded])
        rival = _draw_row(trial, crowded, trial.row_weights, fourth * trial.weights[crowded])
        _merge(trial, spared, int(partners[spared]))
        error = best + merge_costs[spared] - _split(trial, spared, row, rival if swaps % 2 else row)


@inline
def _lay_out_tiles(partition: Partition, words: Pointer) -> None:
    rows = on_stack(np.int32, LANES)
    for start in range(0, partition.rows, LANES):
        simd.store(rows, 0, simd.minimum(simd.lane_numbers() + start, partition.rows - 1))
        tile = pointer(partition.tiles, start // LANES * partition.tile_words)
        transpose_rows(words, partition.width, rows, tile)


@subroutine
def _survey(partition: Partition, row_errors: Pointer, errors: Pointer) -> float:
    """Work out the means afresh, which sheds rounding, and then each row's and cluster's error."""
    for label in range(partition.k):
        partition.weights[label] = errors[label] = 0.0
    for row in range(partition.rows):
        values = pointer(partition.X, row * partition.columns)
        pull(partition, partition.labels[row], values, partition.row_weights[row])
    total = 0.0
    for row in range(partition.rows):
        label = partition.labels[row]
        row_errors[row] = to_centre(partition, row, label) * partition.row_weights[row]
        errors[label] += row_errors[row]
        total += row_errors[row]
    return total


@inline
def _copy(pair: Pointer, size: int, source: int) -> None:
    """Copy one of two adjacent runs over the other."""
    original, target = pointer(pair, source * size), pointer(pair, (1 - source) * size)
    for at in range(size):
        target[at] = original[at]


@subroutine
def _draw(values: Pointer, count: int, draw: float, power: float) -> int:
    """A position, with odds in proportion to a power of its value."""
    extreme = 0
    for at in range(count):
        extreme = at if (values[at] - values[extreme]) * power > 0 else extreme
    if not values[extreme] > 0:
        return extreme
    total = 0.0
    for at in range(count):
        total += (values[at] / values[extreme]) ** power
    total *= draw
    for at in range(count):
        total -= (values[at] / values[extreme]) ** power
        if total < 0:
            return at
    return extreme


@inline
def _draw_row(partition: Partition, label: int, odds: Pointer, left: float) -> int:
    for row in range(partition.rows):
        left -= odds[row] if partition.labels[row] == label else 0.0
        if left < 0:
            return row
    return 0


@inline
def _merge(partition: Partition, spared: int, partner: int) -> None:
    if partition.weights[spared] > 0:
        centre = pointer(partition.centres, spared * partition.columns)
        pull(partition, partner, centre, partition.weights[spared])
    partition.weights[spared] = 0.0
    for row in range(partition.rows):
        label = partition.labels[row]
        partition.labels[row] = partner if label == spared else label


@inline
def _split(partition: Partition, empty: int, seed: int, rival: int) -> float:
    """Start a cluster with `seed` and its fellows that are nearer to it than to `rival`.

    Return the error saved. A lone seed suits a far group, and a fair cut a cluster of many clumps.
    """
    source, columns, saved = partition.labels[seed], partition.columns, 0.0
    near, far = pointer(partition.X, seed * columns), pointer(partition.X, rival * columns)
    for row in range(seed, seed + 1) if rival == seed else range(partition.rows):
        values = pointer(partition.X, row * columns)
        if partition.labels[row] == source and squared_distance(
            values, near, columns, partition.scale
        ) <= squared_distance(values, far, columns, partition.scale):
            leaving = saving(partition, row)
            if leaving > 0:
                saved += leaving - joining(partition, row, empty)
                move(partition, row, empty)
    return saved

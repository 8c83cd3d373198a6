"""The kernel that gives each row its nearest centre.

Centres lie in groups of neighbours. A row keeps an upper bound on the distance to its own centre
and, for each group, a lower bound on the distance to the others there (Ding et al., "Yinyang
k-means", 2015; one group is Hamerly's method). Rows whose bounds fail are gathered into tiles and
scanned against that group alone: first their own group, which tightens the upper bound, and then
any other that still comes within it. What the quantised scan cannot tell apart is decided in
float64, with ties going to the lowest label.

Bounds are stored net of how far the centres had travelled at the time, so a row that is skipped is
read and never written.
"""

import numpy as np

from coterie.compute import simd, tiles
from coterie.compute.intrinsics import (
    REGISTER_TABLE,
    append_set_bits,
    on_stack,
    pick_of_eight,
    transpose_rows,
)
from coterie.compute.jit import inline
from coterie.compute.simd import LANES, Pointer, Vector, pointer
from coterie.kmeans.rows.block import Block, block_at
from coterie.kmeans.rows.close_calls import Outcome, is_nearer, settle
from coterie.kmeans.rows.state import BLOCK_ROWS, FRESH, ROW_BITS, State

LIST_ROOM = BLOCK_ROWS + 2 * LANES
_THREE_BLOCKS = 3 * BLOCK_ROWS
_INFINITY = np.float32(np.inf)
# Covers the float32 rounding of a bound that has had a travelled distance added and taken off.
_MARGIN = np.float32(1 + 2.0**-21)


@inline
def assign_block(state: State, index: int, scratch: Pointer, moves: Pointer) -> int:
    """Relabel the rows of one block, list those that moved, and return their count."""
    groups, rows = state.bounds.shape[1] - 1, state.bounds.shape[2]
    upper, travel = pointer(state.bounds, index * rows * (groups + 1)), pointer(state.travel, 0)
    block = block_at(state, index, scratch, on_stack(np.float32, _THREE_BLOCKS))
    before, home = on_stack(np.int32, BLOCK_ROWS), on_stack(np.int32, BLOCK_ROWS)
    if state.round[FRESH]:
        _forget(block, upper, groups, len(state.X) - index * rows)
    _find_doubtful(block, upper, travel, groups, before, home)
    for turn in range(2 * groups if groups > 1 else 1):
        at_home = turn < groups
        group = turn if at_home else turn - groups
        _scan(block, group, at_home, moves, _list_rows(block, group, at_home, home, moves))
    return _record(block, upper, travel, before, home, moves)


@inline
def _forget(block: Block, upper: Pointer, groups: int, rows_left: int) -> None:
    for row in range(block.rows):
        block.labels[row] = 0
        upper[row] = _INFINITY if row < rows_left else -_INFINITY  # padding is never in doubt
    for position in range(groups * block.rows):
        block.lower[position] = 0


@inline
def _lower_now(block: Block, group: int, row: int) -> Vector:
    return simd.load(block.lower, group * block.rows + row) - block.group_travel[group] * _MARGIN


@inline
def _travelled(block: Block, travel: Pointer, labels: Pointer) -> Vector:
    if block.k > REGISTER_TABLE:
        return simd.gather(travel, labels)
    positions = simd.load(labels, 0)
    found = pick_of_eight(travel, positions)
    for first in range(8, block.k, 8):
        found = simd.where(
            positions < first, found, pick_of_eight(pointer(travel, first), positions)
        )
    return found


@inline
def _find_doubtful(
    block: Block, upper: Pointer, travel: Pointer, groups: int, before: Pointer, home: Pointer
) -> None:
    """Set `home` to a row's own group where its bounds fail, and elsewhere to -1."""
    for row in range(0, block.rows, LANES):
        labels = pointer(block.labels, row)
        above = simd.multiply_add(_travelled(block, travel, labels), _MARGIN, simd.load(upper, row))
        lower = _lower_now(block, 0, row)
        for group in range(1, groups):
            lower = simd.minimum(lower, _lower_now(block, group, row))
        simd.store(block.above, row, above)
        simd.store(home, row, simd.where(lower <= above, simd.splat(np.int32(0)), -1))
        simd.store(before, row, simd.load(labels, 0))
    for row in range(0, block.rows if groups > 1 else 0, LANES):
        own_group = simd.gather(block.group_of_label, pointer(block.labels, row))
        simd.store(home, row, simd.load(home, row) | own_group)


@inline
def _list_rows(block: Block, group: int, at_home: bool, home: Pointer, listed: Pointer) -> int:
    """List the doubtful rows of a group, or those from elsewhere that it may attract."""
    count = 0
    for row in range(0, block.rows, LANES):
        if at_home:
            wanted = simd.load(home, row) == group
        else:
            near = _lower_now(block, group, row) <= simd.load(block.above, row)
            wanted = near & (simd.load(home, row) != group)
        count = append_set_bits(listed, count, simd.bits(wanted), row)
    if count:  # fill the last tile, and the one that is fetched ahead of it
        simd.store(listed, count, simd.splat(listed[count - 1]))
        simd.store(listed, count + LANES, simd.splat(listed[count - 1]))
    return count


@inline
def _scan(block: Block, group: int, at_home: bool, listed: Pointer, count: int) -> None:
    """Compare the listed rows with one group of centres."""
    first_slot = group * block.group_size
    size = block.k - first_slot if first_slot + block.group_size > block.k else block.group_size
    centre_words = pointer(block.centre_words, first_slot * block.width)
    label_of_slot = pointer(block.label_of_slot, first_slot)
    lower, travel = pointer(block.lower, group * block.rows), block.group_travel[group]
    winners = on_stack(np.int32, LANES)
    below, above = on_stack(np.float32, LANES), on_stack(np.float32, LANES)
    rest, score = on_stack(np.float32, LANES), on_stack(np.float32, LANES)
    for start in range(0, count, LANES):
        rows = pointer(listed, start)
        lanes = count - start if count - start < LANES else LANES
        transpose_rows(block.words, block.width, rows, block.tile)
        lowest = tiles.score_tile(
            block.tile,
            centre_words,
            size,
            block.width,
            block.scores,
            block.words,
            pointer(rows, LANES),
        )
        length = tiles.squared_lengths(block.tile)
        shift = tiles.displacement(block.tile, block.error)
        if size < block.k:
            simd.store(below, 0, tiles.distance_below(lowest, length, shift, block.error))
        contenders = (1 << lanes) - 1
        if not at_home:
            contenders &= simd.bits(simd.load(below, 0) <= simd.gather(block.above, rows))
            for lane in range(lanes):
                lower[rows[lane]] = below[lane] + travel
            if not contenders:
                continue
        winner, runner_up = tiles.winner_and_runner_up(block.scores, size, lowest)
        nearest_above = tiles.distance_above(lowest, length, shift, block.error)
        rest_below = tiles.distance_below(runner_up, length, shift, block.error)
        simd.store(winners, 0, winner)
        simd.store(above, 0, nearest_above)
        simd.store(rest, 0, rest_below)
        simd.store(score, 0, lowest)
        close_calls = contenders & simd.bits(rest_below <= nearest_above)
        if close_calls:
            limit = tiles.score_limit(nearest_above, length, shift, block.error)
            outcome = Outcome(winners, score, below, above, rest)
            settle(block, rows, close_calls, first_slot, size, limit, outcome)
        if at_home:
            for lane in range(lanes):
                row = rows[lane]
                block.labels[row] = label_of_slot[winners[lane]]
                block.above[row], lower[row] = above[lane], rest[lane] + travel
            for lane in range(lanes if size < block.k else 0):
                block.below[rows[lane]], block.score[rows[lane]] = below[lane], score[lane]
            continue
        while contenders:
            lane = simd.lowest_bit(contenders)
            contenders &= contenders - 1
            row, rival = rows[lane], label_of_slot[winners[lane]]
            if is_nearer(block, row, rival, score[lane], below[lane], above[lane]):
                _release(block, row)
                block.labels[row], block.score[row] = rival, score[lane]
                block.above[row], block.below[row] = above[lane], below[lane]
                lower[row] = rest[lane] + travel


@inline
def _release(block: Block, row: int) -> None:
    """The row's centre is about to become one of the others in its group."""
    group = block.group_of_label[block.labels[row]]
    lower = pointer(block.lower, group * block.rows + row)
    bound = block.below[row] + block.group_travel[group]
    lower[0] = bound if bound < lower[0] else lower[0]


@inline
def _record(
    block: Block, upper: Pointer, travel: Pointer, before: Pointer, home: Pointer, moves: Pointer
) -> int:
    """Keep the new upper bounds, and list the rows that moved."""
    count = 0
    for row in range(0, block.rows, LANES):
        scanned = simd.load(home, row) >= 0
        if simd.bits(scanned):
            labels = pointer(block.labels, row)
            stored = simd.load(block.above, row) - _travelled(block, travel, labels)
            simd.store(upper, row, simd.where(scanned, stored, simd.load(upper, row)))
            changed = simd.bits(simd.load(labels, 0) != simd.load(before, row))
            count = append_set_bits(moves, count, changed, row)
    for move in range(count):
        moves[move] |= before[moves[move]] << ROW_BITS
    return count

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

import math
from typing import Any, NamedTuple

import numpy as np

from coterie.compute import simd, tiles
from coterie.compute.exact import squared_distance
from coterie.compute.intrinsics import (
    append_set_bits,
    cache_aligned,
    on_stack,
    reinterpret,
    transpose_rows,
)
from coterie.compute.jit import inline, kernel
from coterie.compute.quantised import NEGLIGIBLE
from coterie.compute.simd import LANES, Pointer, Vector, pointer

ROW_BITS = 12  # a move is recorded as the row within its block, and above that its old label
BLOCK_ROWS = 1 << ROW_BITS
_LIST_ROOM = BLOCK_ROWS + LANES
_INFINITY = np.float32(np.inf)
# Covers the float32 rounding of a bound that has had a travelled distance added and taken off.
_MARGIN = np.float32(1 + 2.0**-21)


class _Block(NamedTuple):
    """What the steps share while they work on one block. Rows count from its start."""

    X: Pointer
    words: Pointer
    labels: Pointer
    lower: Pointer
    above: Pointer  # the distance to the best centre so far is at most this
    below: Pointer  # and at least this
    rows: int
    columns: int
    width: int
    centres: Pointer
    centre_words: Pointer
    label_of_slot: Pointer
    group_of_label: Pointer
    group_travel: Pointer
    group_size: int
    k: int
    tile: Pointer
    scores: Pointer
    error: float
    exact_scale: float
    exact_to_frame: float


@kernel
def assign_blocks(
    X: np.ndarray,
    words: np.ndarray,
    labels: np.ndarray,
    bounds: np.ndarray,
    moves: np.ndarray,
    centres: np.ndarray,
    centre_words: np.ndarray,
    slots: np.ndarray,
    travel: np.ndarray,
    group_size: int,
    error: float,
    scale: float,
    exact_scale: float,
    scratch: np.ndarray,
    fresh: bool,
    first_block: int,
    stop_block: int,
) -> int:
    """Relabel the rows of some blocks, record who moved, and return how many did.

    bounds[block] holds the upper bounds and then each group's lower bounds. moves[block] starts
    with its count. `slots` holds the label in each slot and each label's group, and `travel` the
    distance that each centre, and then each group, has gone.
    """
    k, columns = centres.shape
    groups, rows = bounds.shape[1] - 1, bounds.shape[2]
    scores = cache_aligned(pointer(scratch, 0))
    listed, before = on_stack(np.int32, _LIST_ROOM), on_stack(np.int32, BLOCK_ROWS)
    home = on_stack(np.int32, BLOCK_ROWS)
    above, below = on_stack(np.float32, BLOCK_ROWS), on_stack(np.float32, BLOCK_ROWS)
    travelled = pointer(travel, 0)
    moved = 0
    for index in range(first_block, stop_block):
        start = index * rows
        upper = pointer(bounds, start * (groups + 1))
        block = _Block(
            pointer(X, start * columns),
            pointer(words, start * words.shape[1]),
            pointer(labels, start),
            pointer(upper, rows),
            above,
            below,
            rows,
            columns,
            words.shape[1],
            pointer(centres, 0),
            pointer(centre_words, 0),
            pointer(slots, 0),
            pointer(slots, k),
            pointer(travel, k),
            group_size,
            k,
            pointer(scores, group_size * LANES),
            reinterpret(scores, np.float32),
            error,
            exact_scale,
            scale / exact_scale,
        )
        if fresh:
            _forget(block, upper, groups, len(X) - start)
        _find_doubtful(block, upper, travelled, groups, before, home)
        for turn in range(2 * groups if groups > 1 else 1):
            at_home = turn < groups
            group = turn if at_home else turn - groups
            count = _list_rows(block, group, at_home, home, listed)
            _scan(block, group, at_home, listed, count)
        moved += _record(
            block, upper, travelled, before, home, pointer(moves, index * moves.shape[1])
        )
    return moved


@inline
def _forget(block: _Block, upper: Pointer, groups: int, rows_left: int) -> None:
    for row in range(block.rows):
        block.labels[row] = 0
        upper[row] = _INFINITY if row < rows_left else -_INFINITY  # padding is never in doubt
    for position in range(groups * block.rows):
        block.lower[position] = 0


@inline
def _lower_now(block: _Block, group: int, row: int) -> Vector:
    return simd.load(block.lower, group * block.rows + row) - block.group_travel[group] * _MARGIN


@inline
def _find_doubtful(
    block: _Block, upper: Pointer, travel: Pointer, groups: int, before: Pointer, home: Pointer
) -> None:
    """Set `home` to a row's own group where its bounds fail, and elsewhere to -1."""
    for row in range(0, block.rows, LANES):
        labels = pointer(block.labels, row)
        above = simd.multiply_add(simd.gather(travel, labels), _MARGIN, simd.load(upper, row))
        lower = _lower_now(block, 0, row)
        own_group = simd.splat(np.int32(0))
        if groups > 1:
            own_group = simd.gather(block.group_of_label, labels)
            for group in range(1, groups):
                lower = simd.minimum(lower, _lower_now(block, group, row))
        simd.store(block.above, row, above)
        simd.store(home, row, simd.where(lower <= above, own_group, -1))
        simd.store(before, row, simd.load(labels, 0))


@inline
def _list_rows(block: _Block, group: int, at_home: bool, home: Pointer, listed: Pointer) -> int:
    """List the doubtful rows of a group, or those from elsewhere that it may attract."""
    count = 0
    for row in range(0, block.rows, LANES):
        if at_home:
            wanted = simd.load(home, row) == group
        else:
            near = _lower_now(block, group, row) <= simd.load(block.above, row)
            wanted = near & (simd.load(home, row) != group)
        count = append_set_bits(listed, count, simd.bits(wanted), row)
    if count:
        simd.store(listed, count, simd.splat(listed[count - 1]))
    return count


@inline
def _scan(block: _Block, group: int, at_home: bool, listed: Pointer, count: int) -> None:
    """Compare the listed rows with one group of centres."""
    first_slot = group * block.group_size
    size = block.k - first_slot if first_slot + block.group_size > block.k else block.group_size
    centre_words = pointer(block.centre_words, first_slot * block.width)
    label_of_slot = pointer(block.label_of_slot, first_slot)
    lower, travel = pointer(block.lower, group * block.rows), block.group_travel[group]
    winners = on_stack(np.int32, LANES)
    below, above = on_stack(np.float32, LANES), on_stack(np.float32, LANES)
    rest = on_stack(np.float32, LANES)
    for start in range(0, count, LANES):
        rows = pointer(listed, start)
        lanes = count - start if count - start < LANES else LANES
        transpose_rows(block.words, block.width, rows, block.tile)
        lowest = tiles.score_tile(block.tile, centre_words, size, block.width, block.scores)
        length = tiles.squared_lengths(block.tile)
        shift = tiles.displacement(length, block.error)
        nearest_below = tiles.distance_below(lowest, length, shift, block.error)
        simd.store(below, 0, nearest_below)
        contenders = (1 << lanes) - 1
        if not at_home:
            contenders &= simd.bits(nearest_below <= simd.gather(block.above, rows))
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
        close_calls = contenders & simd.bits(rest_below <= nearest_above)
        while close_calls:
            lane = simd.lowest_bit(close_calls)
            close_calls &= close_calls - 1
            outcome = _settle(block, rows[lane], lane, first_slot, size, winners[lane])
            winners[lane], below[lane], above[lane], rest[lane] = outcome
        if at_home:
            for lane in range(lanes):
                row = rows[lane]
                block.labels[row] = label_of_slot[winners[lane]]
                block.above[row], block.below[row] = above[lane], below[lane]
                lower[row] = rest[lane] + travel
            continue
        while contenders:
            lane = simd.lowest_bit(contenders)
            contenders &= contenders - 1
            if _unseats(block, rows[lane], label_of_slot[winners[lane]], below[lane], above[lane]):
                lower[rows[lane]] = rest[lane] + travel


@inline
def _exact(block: _Block, row: int, label: int) -> float:
    values = pointer(block.X, row * block.columns)
    centre = pointer(block.centres, label * block.columns)
    return squared_distance(values, centre, block.columns, block.exact_scale)


@inline
def _settle(block: _Block, row: int, lane: int, first_slot: int, size: int, leader: int) -> Any:
    """The true winner in the group just scanned, its bounds, and a lower bound for the rest."""
    squared_length = np.float64(reinterpret(block.tile, np.float32)[LANES + lane])
    headers = reinterpret(pointer(block.centre_words, first_slot * block.width), np.float32)
    scores = pointer(block.scores, lane)
    limit = tiles.rival_limit(scores[leader * LANES], squared_length, block.error)
    winner = leader
    label = block.label_of_slot[first_slot + leader]
    best, second, dismissed = -1.0, np.inf, tiles.FAR
    for slot in range(size):
        score = scores[slot * LANES]
        if slot == leader:
            continue
        if score > limit or tiles.surely_nearer(
            scores[leader * LANES],
            headers[leader * block.width + 1],
            score,
            headers[slot * block.width + 1],
            squared_length,
            block.error,
        ):
            dismissed = score if score < dismissed else dismissed
            continue
        if best < 0:
            best = _exact(block, row, label)
        rival = block.label_of_slot[first_slot + slot]
        squared = _exact(block, row, rival)
        if squared < best or (squared == best and rival < label):
            winner, label, best, second = slot, rival, squared, best
        elif squared < second:
            second = squared
    below, above = tiles.distance_range(scores[leader * LANES], squared_length, block.error)
    rest = tiles.distance_range(dismissed, squared_length, block.error)[0]
    if best >= 0:
        distance = math.sqrt(best) * block.exact_to_frame
        below, above = (
            distance * (1 - tiles.ROUNDING) - NEGLIGIBLE,
            distance * (1 + tiles.ROUNDING) + NEGLIGIBLE,
        )
        runner_up = math.sqrt(second) * block.exact_to_frame * (1 - tiles.ROUNDING) - NEGLIGIBLE
        rest = runner_up if runner_up < rest else rest
    return winner, below, above, rest


@inline
def _unseats(block: _Block, row: int, rival: int, below: float, above: float) -> bool:
    """Give the row to a centre of another group if that is nearer than its best so far."""
    holder = block.labels[row]
    if above >= block.below[row]:
        if below > block.above[row]:
            return False
        held, offered = _exact(block, row, holder), _exact(block, row, rival)
        if held < offered or (held == offered and holder < rival):
            return False
    group = block.group_of_label[holder]
    lower = pointer(block.lower, group * block.rows + row)
    bound = block.below[row] + block.group_travel[group]
    lower[0] = bound if bound < lower[0] else lower[0]
    block.labels[row], block.below[row], block.above[row] = rival, below, above
    return True


@inline
def _record(
    block: _Block, upper: Pointer, travel: Pointer, before: Pointer, home: Pointer, moves: Pointer
) -> int:
    """Keep the new upper bounds, and list the rows that moved."""
    count = 0
    for row in range(0, block.rows, LANES):
        scanned = simd.load(home, row) >= 0
        if simd.bits(scanned):
            labels = pointer(block.labels, row)
            stored = simd.load(block.above, row) - simd.gather(travel, labels)
            simd.store(upper, row, simd.where(scanned, stored, simd.load(upper, row)))
            changed = simd.bits(simd.load(labels, 0) != simd.load(before, row))
            count = append_set_bits(pointer(moves, 1), count, changed, row)
    for move in range(1, count + 1):
        moves[move] |= before[moves[move]] << ROW_BITS
    moves[0] = count
    return count

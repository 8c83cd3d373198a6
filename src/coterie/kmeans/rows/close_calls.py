"""Deciding between centres that a quantised scan cannot tell apart."""

import math
from typing import NamedTuple

import numpy as np

from coterie.compute import simd, tiles
from coterie.compute.exact import squared_distance
from coterie.compute.intrinsics import on_stack, reinterpret
from coterie.compute.jit import inline
from coterie.compute.quantised import NEGLIGIBLE, STEPS
from coterie.compute.simd import LANES, Pointer, Vector, pointer
from coterie.kmeans.rows.block import Block


class Outcome(NamedTuple):
    """A tile's scan of one group, by lane."""

    winners: Pointer
    score: Pointer
    below: Pointer
    above: Pointer
    rest: Pointer  # no other centre of the group is nearer than this


@inline
def _exact(block: Block, row: int, label: int) -> float:
    values = pointer(block.X, row * block.columns)
    centre = pointer(block.centres, label * block.columns)
    return squared_distance(values, centre, block.columns, block.exact_scale)


@inline
def settle(
    block: Block,
    rows: Pointer,
    close_calls: int,
    first_slot: int,
    size: int,
    limit: Vector,
    outcome: Outcome,
) -> None:
    """Mend the outcome in the lanes where another centre of the group may be as near."""
    centre_words = pointer(block.centre_words, first_slot * block.width)
    label_of_slot = pointer(block.label_of_slot, first_slot)
    leaders, lowest = simd.load(outcome.winners, 0), simd.load(outcome.score, 0)
    offsets = on_stack(np.int32, LANES)
    simd.store(offsets, 0, leaders * block.width)
    leader_length = simd.gather(reinterpret(centre_words, np.float32), offsets) * STEPS
    row_length = tiles.lengths(block.tile)
    best, second = on_stack(np.float64, LANES), on_stack(np.float64, LANES)
    dismissed, measured = simd.splat(tiles.FAR), 0
    for slot in range(size):
        score = simd.load(block.scores, slot * LANES)
        lengths = leader_length + tiles.stored_length(pointer(centre_words, slot * block.width))
        cut_off = simd.minimum(
            limit, lowest + tiles.doubt_between(lengths, row_length, block.error)
        )
        dismissed = simd.minimum(dismissed, simd.where(score > cut_off, score, tiles.FAR))
        rivals = close_calls & simd.bits((score <= cut_off) & (leaders != slot))
        while rivals:
            lane = simd.lowest_bit(rivals)
            rivals &= rivals - 1
            holder, rival = label_of_slot[outcome.winners[lane]], label_of_slot[slot]
            if not measured >> lane & 1:
                measured |= 1 << lane
                best[lane], second[lane] = _exact(block, rows[lane], holder), np.inf
            squared = _exact(block, rows[lane], rival)
            if squared < best[lane] or (squared == best[lane] and rival < holder):
                outcome.winners[lane], outcome.score[lane] = slot, block.scores[slot * LANES + lane]
                best[lane], second[lane] = squared, best[lane]
            elif squared < second[lane]:
                second[lane] = squared
    # Exact distances make tight bounds, which spare these rows the same work next time.
    length, others = tiles.squared_lengths(block.tile), on_stack(np.float32, LANES)
    shift = tiles.displacement(block.tile, block.error)
    simd.store(others, 0, tiles.distance_below(dismissed, length, shift, block.error))
    while measured:
        lane = simd.lowest_bit(measured)
        measured &= measured - 1
        distance = math.sqrt(best[lane]) * block.exact_to_frame
        outcome.below[lane] = distance * (1 - tiles.ROUNDING) - NEGLIGIBLE
        outcome.above[lane] = distance * (1 + tiles.ROUNDING) + NEGLIGIBLE
        runner_up = (
            math.sqrt(second[lane]) * block.exact_to_frame * (1 - tiles.ROUNDING) - NEGLIGIBLE
        )
        outcome.rest[lane] = runner_up if runner_up < others[lane] else others[lane]


@inline
def is_nearer(block: Block, row: int, rival: int, score: float, below: float, above: float) -> bool:
    """Whether a centre of another group beats the row's best so far."""
    if above < block.below[row] or below > block.above[row]:
        return above < block.below[row]
    holder = block.labels[row]
    lengths = tiles.stored_length(
        pointer(block.centre_words, block.slot_of_label[holder] * block.width)
    )
    lengths += tiles.stored_length(
        pointer(block.centre_words, block.slot_of_label[rival] * block.width)
    )
    row_length = tiles.stored_length(pointer(block.words, row * block.width))
    if abs(score - block.score[row]) > tiles.doubt_between(lengths, row_length, block.error):
        return score < block.score[row]
    held, offered = _exact(block, row, holder), _exact(block, row, rival)
    return offered < held or (offered == held and rival < holder)

"""Distances from a tile of quantised rows to quantised centres, with guaranteed bounds.

A tile holds `LANES` rows, one to a lane, so no step here ever works across lanes. A score is the
squared distance less the row's own squared length.

Let e be `relative_error`. Quantising moves a row x by at most e|x| and a centre c by at most
e|c| <= e(|x| + distance). The integer dot product is exact, and the float32 steps after it err by
under 2^-20 (|x|^2 + distance^2). `distance_below` and `distance_above` allow for all three.
"""

from typing import Any

import numpy as np

from coterie.compute import simd
from coterie.compute.intrinsics import pair_products, prefetch, reinterpret
from coterie.compute.jit import inline
from coterie.compute.quantised import HEADER, NEGLIGIBLE, STEPS
from coterie.compute.simd import LANES, Pointer, Vector, pointer

CENTRES_PER_PASS = 4  # their sums fill eight registers
_LINE = 16  # words in a cache line
ROUNDING = 2.0**-20
FAR = np.float32(2.0**120)  # the score of no centre


def cycles_per_pair(columns: int) -> float:
    """Roughly what one row against one centre costs."""
    return 0.7 + columns / 26


def tile_words(width: int) -> int:
    """The int32 room that a tile of rows of `width` words needs, alignment included."""
    return (width + 3) * LANES + 16


@inline
def lengths(tile: Pointer) -> Vector:
    return simd.load(reinterpret(tile, np.float32), 0) * STEPS


@inline
def squared_lengths(tile: Pointer) -> Vector:
    return simd.load(reinterpret(tile, np.float32), LANES)


@inline
def _store_score(products: Vector, steps: Vector, centre: Pointer, scores: Pointer) -> Vector:
    header = reinterpret(centre, np.float32)
    score = simd.multiply_add(simd.convert(products, np.float32) * steps, header[0], header[1])
    simd.store(scores, 0, score)
    return score


@inline
def _add_products(
    sums: Any, tile: Pointer, four: Pointer, width: int, start: int, stop: int
) -> Any:
    a, b, c, d = sums
    for word in range(start, stop):
        rows = simd.load(tile, word * LANES)
        a = a + pair_products(rows, simd.splat(four[word]))
        b = b + pair_products(rows, simd.splat(four[width + word]))
        c = c + pair_products(rows, simd.splat(four[2 * width + word]))
        d = d + pair_products(rows, simd.splat(four[3 * width + word]))
    return a, b, c, d


@inline
def _store_four(
    sums: Any, steps: Vector, four: Pointer, width: int, scores: Pointer, lowest: Vector
) -> Vector:
    a = _store_score(sums[0], steps, four, scores)
    b = _store_score(sums[1], steps, pointer(four, width), pointer(scores, LANES))
    c = _store_score(sums[2], steps, pointer(four, 2 * width), pointer(scores, 2 * LANES))
    d = _store_score(sums[3], steps, pointer(four, 3 * width), pointer(scores, 3 * LANES))
    return simd.minimum(lowest, simd.minimum(simd.minimum(a, b), simd.minimum(c, d)))


@inline
def score_tile(
    tile: Pointer,
    centres: Pointer,
    count: int,
    width: int,
    scores: Pointer,
    words: Pointer,
    upcoming: Pointer,
) -> Vector:
    """Write a vector of scores for each of `count` centres, and return the lowest in each lane.

    Meanwhile the `upcoming` rows of `words` are fetched, a few lines at a time, so that waiting
    for memory overlaps the arithmetic.
    """
    steps = simd.load(reinterpret(tile, np.float32), 0) * -2
    lowest = simd.splat(FAR)
    zero, whole = simd.splat(np.int32(0)), count & -CENTRES_PER_PASS
    per_pass = LANES if count < 8 else LANES // 2 if count < 16 else LANES // 4
    fetching = CENTRES_PER_PASS * LANES // per_pass if width > _LINE and whole else 0
    for first in range(0, fetching, CENTRES_PER_PASS):
        four, sums = pointer(centres, first * width), (zero, zero, zero, zero)
        lanes = pointer(upcoming, first // CENTRES_PER_PASS * per_pass)
        for word in range(HEADER, width, _LINE):
            for lane in range(per_pass):
                prefetch(pointer(words, lanes[lane] * width + word))
            stop = word + _LINE if word + _LINE < width else width
            sums = _add_products(sums, tile, four, width, word, stop)
        lowest = _store_four(sums, steps, four, width, pointer(scores, first * LANES), lowest)
    for first in range(fetching, whole, CENTRES_PER_PASS):
        four = pointer(centres, first * width)
        sums = _add_products((zero, zero, zero, zero), tile, four, width, HEADER, width)
        lowest = _store_four(sums, steps, four, width, pointer(scores, first * LANES), lowest)
    for last in range(whole, count):
        a, with_a = pointer(centres, last * width), simd.splat(np.int32(0))
        for word in range(HEADER, width):
            with_a = with_a + pair_products(simd.load(tile, word * LANES), simd.splat(a[word]))
        lowest = simd.minimum(lowest, _store_score(with_a, steps, a, pointer(scores, last * LANES)))
    return lowest


@inline
def winner_and_runner_up(scores: Pointer, count: int, lowest: Vector) -> tuple[Vector, Vector]:
    """In each lane, a position of the lowest score, and the second lowest score."""
    winner = position = simd.splat(np.int32(0))
    best = runner_up = simd.splat(FAR)
    for centre in range(count):
        score = simd.load(scores, centre * LANES)
        runner_up = simd.minimum(runner_up, simd.maximum(best, score))
        best = simd.minimum(best, score)
        winner = simd.where(score == lowest, position, winner)
        position = position + 1
    return winner, runner_up


@inline
def displacement(tile: Pointer, error: float) -> Vector:
    """How much quantising can change a distance, apart from the share that grows with it."""
    return simd.multiply_add(lengths(tile), 2.02 * error, 4 * NEGLIGIBLE)


@inline
def distance_below(score: Vector, squared_length: Vector, shift: Vector, error: float) -> Vector:
    squared = simd.maximum(simd.multiply_add(squared_length, 1 - ROUNDING, score), 0)
    return simd.sqrt(squared) * (1 - 1.01 * error - 2 * ROUNDING) - shift


@inline
def distance_above(score: Vector, squared_length: Vector, shift: Vector, error: float) -> Vector:
    squared = simd.maximum(simd.multiply_add(squared_length, 1 + ROUNDING, score), 0)
    return simd.sqrt(squared) * (1 + 1.01 * error + 2 * ROUNDING) + shift


@inline
def score_limit(distance: Vector, squared_length: Vector, shift: Vector, error: float) -> Vector:
    """A centre whose score is above this limit is farther away than `distance`."""
    reach = (distance + shift) * (1 + 2 * error + 4 * ROUNDING)
    return reach * reach - squared_length * (1 - 1.25 * ROUNDING)


@inline
def stored_length(words: Pointer) -> float:
    return reinterpret(words, np.float32)[0] * STEPS


@inline
def doubt_between(centre_lengths: Any, row_length: Any, error: float) -> Any:
    """How far the difference of two scores can be off, given the sum of their centres' lengths.

    A score errs by at most 4e|x||c| + 2e|c|^2. In many dimensions the centres often lie much nearer
    to the origin than the rows do, and this is then the finer test.
    """
    reach = row_length * 4 + centre_lengths * 2 + 8 * NEGLIGIBLE
    return (centre_lengths * (1.02 * error + ROUNDING) + 4 * NEGLIGIBLE) * reach

"""Distances from a tile of quantised rows to quantised centres, with guaranteed bounds.

A tile holds `LANES` rows, one to a lane, so no step here ever works across lanes. A score is the
squared distance less the row's own squared length.

Let e be `relative_error`. Quantising moves a row x by at most e|x| and a centre c by at most
e|c| <= e(|x| + distance). The integer dot product is exact, and the float32 steps after it err by
under 2^-20 (|x|^2 + distance^2). `distance_below` and `distance_above` allow for all three.
"""

import math

import numpy as np

from coterie.compute import simd
from coterie.compute.intrinsics import pair_products, reinterpret
from coterie.compute.jit import inline
from coterie.compute.quantised import HEADER, NEGLIGIBLE
from coterie.compute.simd import LANES, Pointer, Vector, pointer

CENTRES_PER_PASS = 4  # their sums fill eight registers
ROUNDING = 2.0**-20
FAR = np.float32(2.0**120)  # the score of no centre


def tile_words(width: int) -> int:
    """The int32 room that a tile of rows of `width` words needs, alignment included."""
    return (width + 3) * LANES + 16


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
def score_tile(tile: Pointer, centres: Pointer, count: int, width: int, scores: Pointer) -> Vector:
    """Write a vector of scores for each of `count` centres, and return the lowest in each lane.

    The centres are padded to a multiple of `CENTRES_PER_PASS`.
    """
    steps = simd.load(reinterpret(tile, np.float32), 0) * -2
    lowest = simd.splat(FAR)
    for first in range(0, count, CENTRES_PER_PASS):
        a = pointer(centres, first * width)
        b, c, d = pointer(a, width), pointer(a, 2 * width), pointer(a, 3 * width)
        with_a = with_b = with_c = with_d = simd.splat(np.int32(0))
        for word in range(HEADER, width):
            rows = simd.load(tile, word * LANES)
            with_a = with_a + pair_products(rows, simd.splat(a[word]))
            with_b = with_b + pair_products(rows, simd.splat(b[word]))
            with_c = with_c + pair_products(rows, simd.splat(c[word]))
            with_d = with_d + pair_products(rows, simd.splat(d[word]))
        out = pointer(scores, first * LANES)
        lowest = simd.minimum(lowest, _store_score(with_a, steps, a, out))
        lowest = simd.minimum(lowest, _store_score(with_b, steps, b, pointer(out, LANES)))
        lowest = simd.minimum(lowest, _store_score(with_c, steps, c, pointer(out, 2 * LANES)))
        lowest = simd.minimum(lowest, _store_score(with_d, steps, d, pointer(out, 3 * LANES)))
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
def displacement(squared_length: Vector, error: float) -> Vector:
    """How much quantising can change a distance, apart from the share that grows with it."""
    return simd.multiply_add(simd.sqrt(squared_length), 2.02 * error, 4 * NEGLIGIBLE)


@inline
def distance_below(score: Vector, squared_length: Vector, shift: Vector, error: float) -> Vector:
    squared = simd.maximum(simd.multiply_add(squared_length, 1 - ROUNDING, score), 0)
    return simd.sqrt(squared) * (1 - 1.01 * error - 2 * ROUNDING) - shift


@inline
def distance_above(score: Vector, squared_length: Vector, shift: Vector, error: float) -> Vector:
    squared = simd.maximum(simd.multiply_add(squared_length, 1 + ROUNDING, score), 0)
    return simd.sqrt(squared) * (1 + 1.01 * error + 2 * ROUNDING) + shift


@inline
def distance_range(score: float, squared_length: float, error: float) -> tuple[float, float]:
    """`distance_below` and `distance_above` for a single score."""
    shift = math.sqrt(squared_length) * 2.02 * error + 4 * NEGLIGIBLE
    share = 1.01 * error + 2 * ROUNDING
    low, high = score + squared_length * (1 - ROUNDING), score + squared_length * (1 + ROUNDING)
    below = math.sqrt(low) * (1 - share) if low > 0 else 0.0
    return below - shift, math.sqrt(abs(high)) * (1 + share) + shift


@inline
def rival_limit(score: float, squared_length: float, error: float) -> float:
    """Any centre whose score is above this limit is farther than the one with `score`."""
    below, above = distance_range(score, squared_length, error)
    return (above + (above - below)) ** 2 * (1 + 4 * error) - squared_length * (1 - ROUNDING)


@inline
def surely_nearer(
    score: float,
    centre_length: float,
    rival_score: float,
    rival_length: float,
    squared_length: float,
    error: float,
) -> bool:
    """A finer test for two centres near the origin, as in many dimensions they often are.

    The row's own length then cancels, and a score errs by at most 4e|x||c| + 2e|c|^2.
    """
    centres = math.sqrt(centre_length) + math.sqrt(rival_length)
    row = math.sqrt(squared_length)
    doubt = (1.02 * error + ROUNDING) * centres * (4 * row + 2 * centres)
    return rival_score - score > doubt + 8 * NEGLIGIBLE * (row + centres + NEGLIGIBLE)

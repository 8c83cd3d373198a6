"""Distances from rows to centres, measured over the features that each row has.

Categories stay packed: what a level adds to a distance is looked up. Every step works on one row's
own values, so a row's answer is the same to the last bit whatever rows it comes with.
"""

import math

import numpy as np

from coterie.compute import simd
from coterie.compute.checks import read_only
from coterie.compute.jit import inline, kernel
from coterie.compute.simd import LANES, Pointer, Vector, pointer
from coterie.compute.threads import Team, spans
from coterie.table.preparation import Features, Preparation

# Squares this close count as equal, so that rounding, here or in SQL, does not decide a true tie.
TIE = 1e-12
_CELLS_PER_TASK = 4_000_000  # rows × points × columns


def nearest_points(
    features: Features, points: np.ndarray, n_jobs: int | None, known: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest point, or the `known` one, and its distance from that point.

    A tie goes to the earliest point. A row with gaps has its distance scaled up, to compare with
    those of whole rows.
    """
    count, width = len(features), len(features.numbers)
    nearest = np.full(count, -1, np.int32) if known is None else known.astype(np.int32)
    distances, numbers = np.empty(count), read_only(np.ascontiguousarray(features.numbers))
    costs = level_costs(features.preparation, points)
    starts = np.cumsum([0, *(cost.shape[1] for cost in costs)])
    by_point = np.hstack([points[:, :width], *costs]).astype(np.float64, order="C")

    def place(span: tuple[int, int]) -> None:
        rows, size = slice(*span), span[1] - span[0]
        levels = np.zeros((len(costs), size + LANES), np.int32)
        for own, positions, start in zip(levels, features.positions, starts, strict=False):
            np.add(positions[rows], np.int32(width + start), out=own[:size])
        scratch = np.zeros((width + len(points) + 3) * LANES)
        _place(numbers, levels, by_point, scratch, nearest, distances, *span)

    size = _CELLS_PER_TASK // (len(points) * (width + len(costs)))
    with Team(n_jobs) as team:
        team.map(place, spans(count, min(max(size, 256), 1 << 16)))
    return nearest, distances


def level_costs(preparation: Preparation, points: np.ndarray) -> list[np.ndarray]:
    """For each category, points × levels of squared distance; the last level sets no feature."""
    costs, start = [], len(preparation.numbers)
    for recipe in preparation.categories:
        own, value = points[:, start : start + recipe.width], np.sqrt(recipe.weight)
        unset = (own**2).sum(axis=1, keepdims=True)
        costs.append(np.hstack([np.maximum(unset - own**2, 0) + (own - value) ** 2, unset]))
        start += recipe.width
    return costs


@inline
def _squares(tile: Pointer, width: int, levels: np.ndarray, at: int, point: Pointer) -> Vector:
    squares = simd.splat(0.0)
    for feature in range(width):
        apart = simd.load(tile, feature * LANES) - point[feature]
        squares = squares + simd.maximum(apart * apart, 0.0)  # a gap adds nothing
    for category in range(len(levels)):
        squares = squares + simd.gather(point, pointer(levels, category * levels.shape[1] + at))
    return squares


@kernel
def _place(
    numbers: np.ndarray,
    levels: np.ndarray,
    by_point: np.ndarray,
    scratch: np.ndarray,
    nearest: np.ndarray,
    distances: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """`by_point` holds each point's numbers and then its costs, which `levels` point into."""
    (width, count), k = numbers.shape, len(by_point)
    present, winners = pointer(scratch, 0), pointer(scratch, LANES)
    tile, squares = pointer(scratch, 2 * LANES), pointer(scratch, (2 + width) * LANES)
    columns = float(width + len(levels))
    for first in range(start, stop, LANES):
        lanes, filled = LANES if first + LANES <= stop else stop - first, simd.splat(columns)
        for feature in range(width):
            values = pointer(numbers, feature * count + first)
            if lanes == LANES:
                simd.store(tile, feature * LANES, simd.load(values, 0))
            for lane in range(lanes if lanes < LANES else 0):
                tile[feature * LANES + lane] = values[lane]
            own = simd.load(tile, feature * LANES)
            filled = simd.where(own != own, filled - 1, filled)
        least = simd.splat(np.inf)
        for point in range(k):
            row = pointer(by_point, point * by_point.shape[1])
            own = _squares(tile, width, levels, first - start, row)
            simd.store(squares, point * LANES, own)
            least = simd.minimum(own, least)
        winner, reach = simd.splat(0.0), least * (1 + TIE)
        for point in range(k - 1, -1, -1):
            winner = simd.where(simd.load(squares, point * LANES) <= reach, point, winner)
        simd.store(winners, 0, winner)
        simd.store(present, 0, simd.maximum(filled, 1.0))
        labels, results = pointer(nearest, first), pointer(distances, first)
        for lane in range(lanes):
            labels[lane] = int(winners[lane]) if labels[lane] < 0 else labels[lane]
            squared = squares[labels[lane] * LANES + lane]
            results[lane] = math.sqrt(squared * columns / present[lane])

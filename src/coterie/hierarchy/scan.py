"""Nearest neighbours by measuring against every entry. This wins in many dimensions.

A copy in 16-bit integers screens out the entries that cannot be nearer, allowing for all of its
rounding. The few that pass are measured in float64, so the answers are those of the tree.
"""

import math
from typing import NamedTuple

import numpy as np

from coterie.compute.exact import squared_distance
from coterie.compute.intrinsics import pair_products, reinterpret
from coterie.compute.jit import inline, kernel, subroutine
from coterie.compute.panels import aligned, coordinates
from coterie.compute.quantised import HEADER, NEGLIGIBLE, quantise_row, relative_error
from coterie.compute.simd import (
    LANES,
    Pointer,
    Vector,
    bits,
    convert,
    load,
    lowest_bit,
    multiply_add,
    pointer,
    splat,
)
from coterie.hierarchy.descent import insert
from coterie.hierarchy.space import Space

_AT_ONCE = 4  # queries against one leaf: their sums fill eight registers
_ROUNDING = 2.0**-20  # of the float32 steps, as a share of the squared lengths


class Screen(NamedTuple):
    tiles: np.ndarray  # each leaf's points, quantised as (point − origin) · scale
    origin: np.ndarray
    scale: float
    trait_scale: float  # brings ease or spread within float32
    spare: np.ndarray  # room for one quantised point


class Batch(NamedTuple):
    """Queries, their lists of nearest entries, and room to scan for them.

    An entry passes a query's gate if its screened square is at most base + slope · trait, the
    trait being its ease or spread. Padding has a base of NaN, which nothing passes.
    """

    queries: np.ndarray
    found: np.ndarray
    costs: np.ndarray
    words: np.ndarray
    base: np.ndarray
    slope: np.ndarray
    group: np.ndarray


def new_batch(screen: Screen, queries: np.ndarray, found: np.ndarray, costs: np.ndarray) -> Batch:
    padded = len(queries) + -len(queries) % _AT_ONCE
    words = np.zeros((padded, screen.tiles.shape[1]), np.int32)
    base, slope = np.full((2, padded), np.nan, np.float32)
    return Batch(queries, found, costs, words, base, slope, np.full(padded, -2, np.int32))


def make_screen(space: Space) -> Screen:
    leaves, width, _ = space.panels.shape
    points = space.points
    if not (present := points[:, 0] < np.inf).all():
        points = points[present]
    sample = points[:: 1 + len(points) // 64]
    origin = np.sort(sample, axis=0)[len(sample) // 2]  # a median, which outliers cannot drag
    reach = max((points.max(axis=0) - origin).max(), (origin - points.min(axis=0)).max())
    scale = 2.0 ** min(45 - math.frexp(reach * math.sqrt(width))[1], 450)
    tiles = aligned((leaves, HEADER + (width + 1) // 2, LANES), np.int32)
    tiles[-1] = 0
    trait_scale = 1 / space.ease[: len(present)].max() if len(space.ease) else scale * scale
    screen = Screen(tiles, origin, scale, trait_scale, np.zeros(tiles.shape[1], np.int32))
    refresh(screen, space, np.arange(len(space.points), dtype=np.int32))
    return screen


@kernel
def refresh(screen: Screen, space: Space, entries: np.ndarray) -> None:
    """Copy these entries from the space."""
    width, origin, words = len(screen.origin), pointer(screen.origin, 0), screen.spare
    for entry in entries:
        point, stored = pointer(space.points, entry * width), coordinates(screen.tiles, entry)
        if point[0] == np.inf:
            reinterpret(stored, np.float32)[LANES] = np.inf  # its squared length
            continue
        quantise_row(point, width, origin, screen.scale, pointer(words, 0))
        for word in range(len(words)):
            stored[word * LANES] = words[word]


@kernel
def scan(space: Space, screen: Screen, batch: Batch) -> None:
    """For each query, list the nearest entries that cost less than its `costs` did."""
    (leaves, width, _), queries, words = screen.tiles.shape, batch.queries, batch.words
    base, slope, own = pointer(batch.base, 0), pointer(batch.slope, 0), pointer(batch.group, 0)
    for at in range(len(queries)):
        for word in range(width):
            words[at, word] = coordinates(screen.tiles, queries[at])[word * LANES]
        if len(space.group):
            own[at] = space.group[queries[at]]
        _set_gate(space, screen, batch, at)
    traits = space.ease if len(space.ease) else space.spread
    for step in range(leaves):
        leaf = (queries[0] // LANES + step) % leaves  # near neighbours first narrow the gates
        tile, first = pointer(screen.tiles, leaf * width * LANES), leaf * LANES
        trait = load(traits, first) * screen.trait_scale if len(traits) else splat(0.0)
        trait = convert(trait + 1e-30, np.float32)
        group = space.group[leaves * LANES + leaf] if len(space.group) > LANES else -1
        for at in range(0, len(words), _AT_ONCE):
            if group == own[at] == own[at + 1] == own[at + 2] == own[at + 3]:
                continue
            a, b, c, d = _squares(tile, pointer(words, at * width), width)
            passed = (
                bits(a <= multiply_add(trait, slope[at], base[at])),
                bits(b <= multiply_add(trait, slope[at + 1], base[at + 1])),
                bits(c <= multiply_add(trait, slope[at + 2], base[at + 2])),
                bits(d <= multiply_add(trait, slope[at + 3], base[at + 3])),
            )
            if passed[0] | passed[1] | passed[2] | passed[3]:
                for query in range(at, at + _AT_ONCE):
                    lanes = passed[query - at]
                    if lanes and _confirm(space, batch, query, first, lanes):
                        _set_gate(space, screen, batch, query)


@inline
def _squares(tile: Pointer, a: Pointer, width: int) -> tuple[Vector, Vector, Vector, Vector]:
    """Squared distances from a tile to the four quantised points that start at `a`."""
    b, c, d = pointer(a, width), pointer(a, 2 * width), pointer(a, 3 * width)
    with_a = with_b = with_c = with_d = splat(np.int32(0))
    for word in range(HEADER, width):
        values = load(tile, word * LANES)
        with_a += pair_products(values, splat(a[word]))
        with_b += pair_products(values, splat(b[word]))
        with_c += pair_products(values, splat(c[word]))
        with_d += pair_products(values, splat(d[word]))
    header = reinterpret(tile, np.float32)
    steps, lengths = load(header, 0) * -2, load(header, LANES)
    return (
        _square(with_a, steps, lengths, a),
        _square(with_b, steps, lengths, b),
        _square(with_c, steps, lengths, c),
        _square(with_d, steps, lengths, d),
    )


@inline
def _square(products: Vector, steps: Vector, lengths: Vector, point: Pointer) -> Vector:
    header = reinterpret(point, np.float32)
    return multiply_add(convert(products, np.float32) * steps, header[0], lengths + header[1])


@subroutine
def _set_gate(space: Space, screen: Screen, batch: Batch, at: int) -> None:
    own, limit = batch.queries[at], batch.costs[at, -1]
    # A point at distance r from one of length L is screened at no more than r + e(2L + r), and
    # (r + s)² <= (1 + m) r² + (1 + 1/m) s² for any margin m.
    error = relative_error(len(screen.origin) / 4)  # at most half a step in each column
    margin = 16 * error + 64 * _ROUNDING
    length = np.float64(reinterpret(coordinates(screen.tiles, own), np.float32)[LANES])
    shift = 2.02 * error * np.sqrt(length) + 4 * NEGLIGIBLE
    limit *= screen.scale * screen.scale * (1 + 1.25 * margin)
    base, slope = limit, 0.0
    if len(space.ease):
        base, slope = limit * space.ease[own], limit / screen.trait_scale
    elif len(space.spread):
        base, slope = limit - screen.trait_scale * space.spread[own], -1.0
    batch.base[at] = base + (1 + 1 / margin) * shift * shift + 4 * _ROUNDING * length
    batch.slope[at] = slope


@subroutine
def _confirm(space: Space, batch: Batch, at: int, first: int, lanes: int) -> bool:
    """Measure the entries that passed, and say whether the query's list changed."""
    points, width, wanted = space.points, space.points.shape[1], batch.found.shape[1]
    entries, figures = pointer(batch.found, at * wanted), pointer(batch.costs, at * wanted)
    own = batch.queries[at]
    if len(space.group):
        lanes &= bits(load(space.group, first) != space.group[own])
    changed = False
    while lanes:
        other = first + lowest_bit(lanes)
        lanes &= lanes - 1
        if other == own or other >= len(points):
            continue
        a, b = pointer(points, own * width), pointer(points, other * width)
        cost = squared_distance(a, b, width, 1.0)
        if len(space.ease):
            cost /= space.ease[other] + space.ease[own]
        if len(space.spread):
            cost += space.spread[other] + space.spread[own]
        if cost < figures[wanted - 1]:
            insert(entries, figures, wanted, other, cost)
            changed = True
    return changed

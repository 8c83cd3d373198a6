"""Nearest neighbours by measuring against every entry. This wins in many dimensions.

A float32 copy screens out the entries that cannot be nearer, allowing for all of its rounding.
The few that pass are measured in float64, so the answers are those of the tree.
"""

from typing import NamedTuple

import numpy as np

from coterie.compute.jit import inline, kernel, subroutine
from coterie.compute.panels import aligned, coordinates, squared_distance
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

_ROUNDING = 2.0**-23  # twice float32's relative error
_MARGIN = 2.0**-10


class Screen(NamedTuple):
    panels: np.ndarray  # (point − centre) · scale
    centre: np.ndarray
    scale: float


def make_screen(space: Space) -> Screen:
    points = space.points[space.points[:, 0] < np.inf]
    sample = points[:: 1 + len(points) // 64]
    centre = np.sort(sample, axis=0)[len(sample) // 2]  # a median, which outliers cannot drag
    reach = max((points.max(axis=0) - centre).max(), (centre - points.min(axis=0)).max())
    screen = Screen(aligned(space.panels.shape, np.float32), centre, 2.0**40 / max(reach, 1e-130))
    screen.panels[-1] = np.inf
    refresh(screen, space, np.arange(len(space.points), dtype=np.int32))
    return screen


@kernel
def refresh(screen: Screen, space: Space, entries: np.ndarray) -> None:
    """Copy these entries from the space."""
    width = len(screen.centre)
    for entry in entries:
        point, stored = pointer(space.points, entry * width), coordinates(screen.panels, entry)
        for column in range(width):
            stored[column * LANES] = (point[column] - screen.centre[column]) * screen.scale


def scan(
    space: Space, screen: Screen, queries: np.ndarray, found: np.ndarray, costs: np.ndarray
) -> None:
    """For each query, list the nearest entries that cost less than its `costs` did."""
    padded = -(-len(queries) // 4) * 4
    points = np.zeros((padded, len(screen.centre)), np.float32)
    _scan(space, screen, queries, found, costs, points, np.full((padded, 4), np.nan))


# Each query has a gate. An entry passes if its screened square is at most base + slope · trait,
# where the trait is the entry's ease or spread. Padding has a gate of NaN, which nothing passes.
_BASE, _SLOPE, _SLACK, _GROUP = range(4)


@kernel
def _scan(
    space: Space,
    screen: Screen,
    queries: np.ndarray,
    found: np.ndarray,
    costs: np.ndarray,
    points: np.ndarray,
    gates: np.ndarray,
) -> None:
    leaves, width = len(screen.panels), len(screen.centre)
    for at in range(len(queries)):
        stored, length = coordinates(screen.panels, queries[at]), 0.0
        for column in range(width):
            points[at, column] = stored[column * LANES]
            length += np.float64(points[at, column]) * np.float64(points[at, column])
        # Rounding moved this point, and any near it, by at most √length · _ROUNDING / 2.
        gates[at, _SLACK] = 2 * length * _ROUNDING * _ROUNDING / _MARGIN + 1e-30
        gates[at, _GROUP] = space.group[queries[at]] if len(space.group) else -2
        _set_gate(space, screen, queries[at], costs[at, -1], pointer(gates, 4 * at))
    traits = space.ease if len(space.ease) else space.spread
    for step in range(leaves):
        leaf = (queries[0] // LANES + step) % leaves  # near neighbours first narrow the gates
        panel, first = pointer(screen.panels, leaf * width * LANES), leaf * LANES
        trait = load(traits, first) if len(traits) else splat(0.0)
        group = space.group[leaves * LANES + leaf] if len(space.group) > LANES else -1
        for at in range(0, len(points), 4):
            gate = pointer(gates, 4 * at)
            if group == gate[_GROUP] == gate[4 + _GROUP] == gate[8 + _GROUP] == gate[12 + _GROUP]:
                continue
            a, b, c, d = _tile(panel, pointer(points, at * width), width)
            passed = (
                _passing(a, trait, gate, 0),
                _passing(b, trait, gate, 4),
                _passing(c, trait, gate, 8),
                _passing(d, trait, gate, 12),
            )
            if passed[0] | passed[1] | passed[2] | passed[3]:
                for offset in range(4):
                    if passed[offset]:
                        query = at + offset
                        limit = _confirm(space, queries, query, first, passed[offset], found, costs)
                        _set_gate(space, screen, queries[query], limit, pointer(gate, 4 * offset))


@inline
def _tile(panel: Pointer, points: Pointer, width: int) -> tuple[Vector, Vector, Vector, Vector]:
    a = b = c = d = splat(np.float32(0))
    second, third = pointer(points, width), pointer(points, 2 * width)
    fourth = pointer(points, 3 * width)
    for column in range(width):
        values = load(panel, column * LANES)
        gap = values - points[column]
        a = multiply_add(gap, gap, a)
        gap = values - second[column]
        b = multiply_add(gap, gap, b)
        gap = values - third[column]
        c = multiply_add(gap, gap, c)
        gap = values - fourth[column]
        d = multiply_add(gap, gap, d)
    return a, b, c, d


@inline
def _passing(squares: Vector, trait: Vector, gates: Pointer, at: int) -> int:
    limits = multiply_add(trait, gates[at + _SLOPE], gates[at + _BASE])
    return bits(squares <= convert(limits, np.float32))


@inline
def _set_gate(space: Space, screen: Screen, own: int, limit: float, gate: Pointer) -> None:
    unit = screen.scale * screen.scale
    limit *= unit * (1 + 2 * _MARGIN + (len(screen.centre) + 8) * _ROUNDING)
    base, slope = limit, 0.0
    if len(space.ease):
        base, slope = limit * space.ease[own], limit
    elif len(space.spread):
        base, slope = limit - unit * space.spread[own], -unit
    gate[_BASE], gate[_SLOPE] = base + gate[_SLACK], slope


@subroutine
def _confirm(
    space: Space,
    queries: np.ndarray,
    query: int,
    first: int,
    lanes: int,
    found: np.ndarray,
    costs: np.ndarray,
) -> float:
    own, width, wanted = queries[query], space.points.shape[1], found.shape[1]
    entries, figures = pointer(found, query * wanted), pointer(costs, query * wanted)
    if len(space.group):
        lanes &= bits(load(space.group, first) != space.group[own])
    while lanes:
        other = first + lowest_bit(lanes)
        lanes &= lanes - 1
        if other == own or other >= len(space.points) or space.points[other, 0] == np.inf:
            continue
        points = space.points
        cost = squared_distance(pointer(points, own * width), pointer(points, other * width), width)
        if len(space.ease):
            cost /= space.ease[other] + space.ease[own]
        if len(space.spread):
            cost += space.spread[other] + space.spread[own]
        if cost < figures[wanted - 1]:
            insert(entries, figures, wanted, other, cost)
    return figures[wanted - 1]

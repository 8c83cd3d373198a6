"""Arcs from rows to clusters: the few that are open to the solver, and the best of the rest.

An arc's cost is the row's weighted squared distance to the centre, plus the cluster's price.
"""

import math
from typing import NamedTuple

import numpy as np

from coterie.compute import simd
from coterie.compute.jit import inline, kernel
from coterie.compute.panels import coordinates, first_smallest, squared_distances
from coterie.compute.simd import LANES, Pointer, pointer

OFFERS = 2  # closed arcs that each row puts forward
_ROUNDING = 2.0**-46


class Stock(NamedTuple):
    """Distinct rows in float64, whose squares are finite."""

    X: np.ndarray
    weights: np.ndarray  # of one copy, above zero
    copies: np.ndarray


class Arcs(NamedTuple):
    """Row i has those from starts[i] to starts[i + 1]."""

    starts: np.ndarray
    targets: np.ndarray
    flows: np.ndarray  # how many of the row's copies take the arc
    extras: np.ndarray  # what it costs beyond the row's cheapest open arc


class Offers(NamedTuple):
    """Each row's cheapest closed arcs."""

    targets: np.ndarray
    extras: np.ndarray  # below zero where the arc beats every open one
    gaps: np.ndarray  # the row's distance from the boundary that it would cross, up to a factor


def room_for_arcs(rows: int, count: int) -> Arcs:
    targets, flows = np.empty((2, count), np.int64)
    return Arcs(np.empty(rows + 1, np.int64), targets, flows, np.empty(count))


@inline
def _cost_row(stock: Stock, row: int, panels: np.ndarray, prices: np.ndarray, out: Pointer) -> None:
    width = stock.X.shape[1]
    point, weight = pointer(stock.X, row * width), stock.weights[row]
    for first in range(0, len(prices), LANES):
        squares = squared_distances(pointer(panels, first * width), point, 1, width)
        simd.store(out, first, squares * weight + simd.load(pointer(prices, 0), first))


@kernel
def fill_greedily(
    stock: Stock,
    panels: np.ndarray,
    prices: np.ndarray,
    least: int,
    most: int,
    order: np.ndarray,
    sizes: np.ndarray,
    costs: np.ndarray,
    placed: np.ndarray,
) -> int:
    """Put each row in the cheapest cluster with room, as (row, cluster, copies) in `placed`.

    It uses up `prices`, and counts the entries: at most one for each row and two for each cluster.
    """
    spare, count = -least * len(sizes), 0  # copies that no cluster needs to reach its least size
    for row in order:
        spare += stock.copies[row]
    for row in order:
        left = stock.copies[row]
        _cost_row(stock, row, panels, prices, pointer(costs, 0))
        while left:
            cluster = first_smallest(pointer(costs, 0), 0, len(sizes))
            short = max(least - sizes[cluster], 0)
            taken = min(left, most - sizes[cluster], short + spare)
            if taken:
                placed[0, count], placed[1, count], placed[2, count] = row, cluster, taken
                sizes[cluster] += taken
                spare, left, count = spare - max(taken - short, 0), left - taken, count + 1
            if left:
                prices[cluster] = costs[cluster] = np.inf
    return count


@inline
def _apart(panels: np.ndarray, first: int, second: int) -> float:
    a, b, squares = coordinates(panels, first), coordinates(panels, second), 1e-300
    for column in range(0, panels.shape[1] * LANES, LANES):
        squares += (a[column] - b[column]) * (a[column] - b[column])
    return math.sqrt(squares)


@kernel
def price_arcs(
    stock: Stock,
    panels: np.ndarray,
    prices: np.ndarray,
    arcs: Arcs,
    offers: Offers,
    balance: np.ndarray,
    costs: np.ndarray,
    start: int,
    stop: int,
) -> tuple[float, int]:
    """Set the extras of these rows' open arcs, and make their offers.

    Suppose that every copy took its cheapest arc. Add each cluster's gain to `balance`, and give
    the total cost and the number of rows that would need a closed arc.
    """
    total, movers = 0.0, 0
    for row in range(start, stop):
        _cost_row(stock, row, panels, prices, pointer(costs, 0))
        home = arcs.targets[arcs.starts[row]]
        for arc in range(arcs.starts[row] + 1, arcs.starts[row + 1]):
            home = arcs.targets[arc] if costs[arcs.targets[arc]] < costs[home] else home
        base = least = costs[home]
        for arc in range(arcs.starts[row], arcs.starts[row + 1]):
            arcs.extras[arc] = costs[arcs.targets[arc]] - base
            costs[arcs.targets[arc]] = np.inf
            balance[arcs.targets[arc]] -= arcs.flows[arc]
        for offer in range(OFFERS):
            target = first_smallest(pointer(costs, 0), 0, len(costs))
            cost, costs[target] = costs[target], np.inf
            if abs(cost - base) <= _ROUNDING * (abs(base) + abs(prices[target])):
                cost = base
            if cost < least:
                least, home, movers = cost, target, movers + 1
            offers.targets[row, offer], offers.extras[row, offer] = target, cost - base
            offers.gaps[row, offer] = (cost - least) / _apart(panels, home, target)
        balance[home] += stock.copies[row]
        total += least * stock.copies[row]
    return total, movers


@kernel
def open_offers(arcs: Arcs, offers: Offers, within: float, most: int, out: Arcs) -> None:
    """The open arcs, and up to `most` offers a row whose gap is `within` this."""
    count = 0
    for row in range(len(offers.targets)):
        out.starts[row], saving = count, min(offers.extras[row, 0], 0.0)
        for arc in range(arcs.starts[row], arcs.starts[row + 1]):
            out.targets[count], out.flows[count] = arcs.targets[arc], arcs.flows[arc]
            out.extras[count] = arcs.extras[arc] - saving
            count += 1
        for offer in range(most):
            if offers.gaps[row, offer] <= within and offers.extras[row, offer] < np.inf:
                out.targets[count], out.flows[count] = offers.targets[row, offer], 0
                out.extras[count] = offers.extras[row, offer] - saving
                count += 1
    out.starts[len(offers.targets)] = count


@kernel
def close_idle(arcs: Arcs) -> None:
    """Drop, in place, the arcs that no copy takes."""
    count, start = 0, 0
    for row in range(1, len(arcs.starts)):
        for arc in range(start, arcs.starts[row]):
            arcs.targets[count], arcs.flows[count] = arcs.targets[arc], arcs.flows[arc]
            count += arcs.flows[arc] > 0
        start, arcs.starts[row] = arcs.starts[row], count

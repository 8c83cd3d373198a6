"""Arcs from rows to clusters: the few that are open to the solver, and the best of the rest.

An arc's cost is the row's weighted squared distance to the centre, plus the cluster's price.
"""

from typing import NamedTuple

import numpy as np

from coterie.compute import simd
from coterie.compute.jit import inline, kernel
from coterie.compute.panels import first_smallest, squared_distances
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


@kernel
def price_arcs(
    stock: Stock,
    panels: np.ndarray,
    prices: np.ndarray,
    arcs: Arcs,
    offers: Offers,
    costs: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Set the extras of these rows' open arcs, and make their offers."""
    for row in range(start, stop):
        _cost_row(stock, row, panels, prices, pointer(costs, 0))
        base = np.inf
        for arc in range(arcs.starts[row], arcs.starts[row + 1]):
            base = min(base, costs[arcs.targets[arc]])
        for arc in range(arcs.starts[row], arcs.starts[row + 1]):
            arcs.extras[arc] = costs[arcs.targets[arc]] - base
            costs[arcs.targets[arc]] = np.inf
        for offer in range(OFFERS):
            target = first_smallest(pointer(costs, 0), 0, len(costs))
            extra, costs[target] = costs[target] - base, np.inf
            tied = abs(extra) <= _ROUNDING * (abs(base) + abs(prices[target]))
            offers.targets[row, offer], offers.extras[row, offer] = target, 0 if tied else extra


@kernel
def take_stock(
    stock: Stock, arcs: Arcs, offers: Offers, nearness: np.ndarray, balance: np.ndarray
) -> int:
    """Count the rows that an offer would suit, and what each cluster would gain if all moved."""
    movers = 0
    for row in range(len(stock.X)):
        better = offers.extras[row, 0] < 0
        movers += better
        for offer in range(OFFERS):
            nearness[row * OFFERS + offer] = offers.extras[row, offer] - min(
                offers.extras[row, 0], 0
            )
        home = offers.targets[row, 0]
        for arc in range(arcs.starts[row], arcs.starts[row + 1]):
            balance[arcs.targets[arc]] -= arcs.flows[arc]
            if not better and arcs.extras[arc] == 0:
                home = arcs.targets[arc]
        balance[home] += stock.copies[row]
    return movers


@kernel
def open_offers(arcs: Arcs, offers: Offers, within: float, most: int, out: Arcs) -> None:
    """The open arcs, and up to `most` offers a row that come `within` this of its cheapest."""
    count = 0
    for row in range(len(offers.targets)):
        out.starts[row], saving = count, min(offers.extras[row, 0], 0.0)
        for arc in range(arcs.starts[row], arcs.starts[row + 1]):
            out.targets[count], out.flows[count] = arcs.targets[arc], arcs.flows[arc]
            out.extras[count] = arcs.extras[arc] - saving
            count += 1
        for offer in range(most):
            extra = offers.extras[row, offer] - saving
            if extra <= within and extra < np.inf:
                out.targets[count], out.flows[count] = offers.targets[row, offer], 0
                out.extras[count] = extra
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

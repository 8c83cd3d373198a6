"""Closing one site and opening another, for as long as that lowers the cost.

One pass over the points prices an option against every site that it could replace (Whitaker, 1983),
and the first swap that helps is taken (Schubert and Rousseeuw, 2021).
"""

import numpy as np

from coterie.compute.jit import inline, kernel, subroutine
from coterie.studies.sites.demand import Demand
from coterie.studies.sites.geometry import apart, at, length, put

_PAIRS_PER_CALL = 40_000_000
_MOST_PASSES = 20


def swap_down(
    demand: Demand, sites: np.ndarray, options: np.ndarray, limit: float = np.inf
) -> tuple[np.ndarray, float]:
    """Sites that no swap with one of `options` improves, and their cost.

    For "worst" the cost is the mean distance, with no point beyond the squared chord `limit`.
    """
    count, k, sites = len(demand), len(sites), sites.copy()
    rule = demand.curved, demand.objective == "squared", limit
    # For each point's nearest site and the next: which it is, the squared chord, and the cost.
    state = np.full((count, 2), -1, np.int32), np.empty((count, 2)), np.empty((count, 2))
    inputs = demand.points, demand.weights, demand.ceilings, rule, sites, options, *state
    stride, failures, cost = _PAIRS_PER_CALL // count + 1, 0, 0.0
    for start in range(0, _MOST_PASSES * len(options), stride):
        stop = min(start + stride, _MOST_PASSES * len(options))
        failures, cost = _swap(*inputs, start, stop, failures, np.empty((2, k + 1)))
        if failures >= len(options):
            break
    return sites, cost


@inline
def _price(square: float, weight: float, rule: tuple[bool, bool, float]) -> float:
    curved, squared, limit = rule
    distance = length(square, curved)
    # Weights sum to at most 1, so that no saving can pay for one point beyond the limit.
    return distance if square > limit else weight * distance * (distance if squared else 1.0)


@kernel
def _swap(
    points: np.ndarray,
    weights: np.ndarray,
    ceilings: np.ndarray,
    rule: tuple[bool, bool, float],
    sites: np.ndarray,
    options: np.ndarray,
    owners: np.ndarray,
    squares: np.ndarray,
    prices: np.ndarray,
    start: int,
    stop: int,
    failures: int,
    losses: np.ndarray,
) -> tuple[int, float]:
    k = len(sites)
    cost = _refresh(points, weights, ceilings, rule, sites, 0, owners, squares, prices, losses[0])
    for turn in range(start, stop):
        option, change = at(options, turn % len(options)), 0.0
        for site in range(k + 1):
            losses[1, site] = losses[0, site]
        for row in range(len(points)):
            square = apart(at(points, row), option)
            if square < squares[row, 1]:
                price = _price(square, weights[row], rule)
                if price < prices[row, 0]:
                    change += price - prices[row, 0]
                    price = prices[row, 0]
                losses[1, np.uint32(owners[row, 0])] += price - prices[row, 1]
        closed = 0
        for site in range(k):
            closed = site if losses[1, site] < losses[1, closed] else closed
        failures += 1
        if change + losses[1, closed] < -1e-10 * cost - 1e-13 * losses[0, closed]:
            put(sites, closed, option)
            failures = 0
            cost = _refresh(
                points, weights, ceilings, rule, sites, closed, owners, squares, prices, losses[0]
            )
        if failures >= len(options):
            break
    return failures, cost


@subroutine
def _refresh(
    points: np.ndarray,
    weights: np.ndarray,
    ceilings: np.ndarray,
    rule: tuple[bool, bool, float],
    sites: np.ndarray,
    moved: int,
    owners: np.ndarray,
    squares: np.ndarray,
    prices: np.ndarray,
    losses: np.ndarray,
) -> float:
    """Bring each point's two nearest up to date, sum what each closure would lose, and the cost."""
    k, cost = len(sites), 0.0
    for site in range(k + 1):
        losses[site] = 0.0
    for row in range(len(points)):
        point, (first, second) = at(points, row), (owners[row, 0], owners[row, 1])
        lost = first < 0 or first == moved or second == moved
        if lost or apart(point, at(sites, moved)) < squares[row, 1]:
            near, next_near = squares[row, 0], squares[row, 1]
            if lost:
                first, second, near, next_near = k, k, ceilings[row], ceilings[row]
            for site in range(0 if lost else moved, k if lost else moved + 1):
                square = apart(point, at(sites, site))
                if square < near:
                    first, second, near, next_near = site, first, square, near
                elif square < next_near:
                    second, next_near = site, square
            owners[row, 0], squares[row, 0] = first, near
            owners[row, 1], squares[row, 1] = second, next_near
            prices[row, 0] = _price(near, weights[row], rule)
            prices[row, 1] = _price(next_near, weights[row], rule)
        cost += prices[row, 0]
        losses[first] += prices[row, 1] - prices[row, 0]
    return cost

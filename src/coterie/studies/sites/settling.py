"""Moving each site to the best place for the points that it serves, by Lloyd's loop.

For the mean distance, a move is one step of Weiszfeld's iteration in the tangent plane (Fletcher,
Venkatasubramanian and Joshi, 2009), lengthened as Ostresh (1978) allows. The point that pulls
hardest is treated exactly, so a site lands on a dominant point instead of creeping towards it.
"""

import math

import numpy as np

from coterie.compute.jit import kernel, subroutine
from coterie.compute.threads import Team
from coterie.kmeans.lloyd import lloyd
from coterie.kmeans.rows.protocol import Step
from coterie.studies.sites.circles import smallest_circles
from coterie.studies.sites.demand import Demand
from coterie.studies.sites.geometry import Triple, at, dot, length, lifted, plus, put

_STRIDE = 1.8  # any length under 2 still descends
_CLOSEST = 1e-18  # stands for a distance of 0


def settle(
    demand: Demand, sites: np.ndarray, team: Team, steps: int = 100, tol: float = 1e-6
) -> tuple[np.ndarray, float]:
    """The sites after at most that many moves, and their cost."""
    rows = _ServedRows(demand, team)
    sites = lloyd(rows, sites, steps, tol).centres
    return sites, rows.error()


class _ServedRows:
    """`Rows` whose "means" are the places that the sites should move to."""

    def __init__(self, demand: Demand, team: Team) -> None:
        self._demand, self._team = demand, team

    def step(self, centres: np.ndarray) -> Step:
        demand, k = self._demand, len(centres)
        labels, self._squares = demand.nearest(centres, self._team)
        if demand.objective == "worst":
            moved, before, after = smallest_circles(demand, labels, centres)
            self._error = float(demand.costs(self._squares.max(keepdims=True))[0])
            gain, weights = float((before - after).mean()), np.bincount(labels, minlength=k)[:k]
        else:
            moved, weights, gain = self._descend(centres, labels)
        shift = float(np.square(moved - centres).sum())
        return Step(moved, weights, shift, gain, k - int(np.count_nonzero(weights)))

    def _descend(
        self, sites: np.ndarray, labels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        demand, squared = self._demand, self._demand.objective == "squared"
        points, weights, curved, k = demand.points, demand.weights, demand.curved, len(sites)
        pulls = np.zeros((len(demand.parts), k + 1, 5))
        anchors = np.full((len(demand.parts), k + 1), -1)

        def gather(part: int) -> float:
            served = points, weights, labels, self._squares, *demand.parts[part]
            return _gather(*served, sites, curved, squared, pulls[part], anchors[part])

        self._error = sum(self._team.map(gather, range(len(demand.parts))))
        moved, stiffness = np.empty_like(sites), np.empty(k)
        gain = _move(
            points, weights, self._squares, sites, curved, pulls, anchors, moved, stiffness
        )
        return moved, stiffness, gain

    def refill(self, step: Step) -> Step:
        costs, idle = self._demand.costs(self._squares), np.flatnonzero(step.weights == 0)
        rows = np.argpartition(-costs, min(len(idle), len(costs) - 1))[: len(idle)]
        rows = rows[costs[rows] > 0]
        means = step.means.copy()
        means[idle[: len(rows)]] = self._demand.points[rows]
        return step._replace(means=means, shift=math.inf, gain=math.inf) if len(rows) else step

    def error(self) -> float:
        return self._error

    def variance(self, step: Step) -> float:
        return math.inf  # so that the gain alone ends the loop


@subroutine
def _pull(point: Triple, site: Triple, square: float, curved: bool) -> Triple:
    """From the site towards the point, as long as the arc once it is laid in the tangent plane."""
    stretch = 1.0
    if curved and square > 1e-12:
        sine = math.sqrt(abs(square * (1 - square / 4)))
        stretch = length(square, curved) / sine if sine > 1e-7 else 0.0
    return plus((0.0, 0.0, 0.0), stretch, plus(point, -1.0, site))


@kernel
def _gather(
    points: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    squares: np.ndarray,
    start: int,
    stop: int,
    sites: np.ndarray,
    curved: bool,
    squared: bool,
    pulls: np.ndarray,
    anchors: np.ndarray,
) -> float:
    """Sum each site's pull (columns 0 to 2) and stiffness (3), and return the cost.

    The point of greatest stiffness (4) is the anchor, and is kept out of the sums.
    """
    cost = 0.0
    for row in range(start, stop):
        site, distance = np.uint32(labels[row]), length(squares[row], curved)
        cost += weights[row] * (distance * distance if squared else distance)
        if site == len(sites):
            continue
        added, stiffness = row, weights[row]
        if not squared:
            stiffness /= distance + _CLOSEST
            if stiffness > pulls[site, 4]:
                added, anchors[site] = anchors[site], row
                stiffness, pulls[site, 4] = pulls[site, 4], stiffness
        if added >= 0:
            pull = _pull(at(points, added), at(sites, site), squares[added], curved)
            put(pulls, site, plus(at(pulls, site), stiffness, pull))
            pulls[site, 3] += stiffness
    return cost


@kernel
def _move(
    points: np.ndarray,
    weights: np.ndarray,
    squares: np.ndarray,
    sites: np.ndarray,
    curved: bool,
    pulls: np.ndarray,
    anchors: np.ndarray,
    moved: np.ndarray,
    stiffnesses: np.ndarray,
) -> float:
    """Add up the parts, move each site, and return about what that saves."""
    gain, nothing = 0.0, (0.0, 0.0, 0.0)
    for site in range(len(sites)):
        place, pull, stiffness, hardest = at(sites, site), nothing, 0.0, 0
        for part in range(len(pulls)):
            if pulls[part, site, 4] > pulls[hardest, site, 4]:
                hardest = part
        for part in range(len(pulls)):
            pull = plus(pull, 1.0, at(pulls[part], site))
            stiffness += pulls[part, site, 3]
            row = anchors[part, site]
            if part != hardest and row >= 0:
                own = pulls[part, site, 4]
                pull = plus(pull, own, _pull(at(points, row), place, squares[row], curved))
                stiffness += own
        anchor, stiffnesses[site] = anchors[hardest, site], stiffness + pulls[hardest, site, 4]
        reach = (_STRIDE if anchor >= 0 else 1.0) / stiffness if stiffness else 0.0
        step, landed = _tangent(plus(nothing, reach, pull), place, curved), False
        if anchor >= 0:
            toward = _pull(at(points, anchor), place, squares[anchor], curved)
            toward = _tangent(toward, place, curved)
            past = plus(step, -1.0, toward)
            overshoot, hold = math.sqrt(dot(past, past)), weights[anchor] * reach
            landed = overshoot <= hold or not stiffness
            step = toward if landed else plus(step, -hold / overshoot, past)
        size = math.sqrt(dot(step, step))
        gain += size * size * stiffnesses[site] if size > _CLOSEST else 0.0
        if landed:
            place = at(points, anchor)
        elif curved and size > 0:
            place = plus(plus(nothing, math.cos(size), place), math.sin(size) / size, step)
            place = lifted(place, curved)
        else:
            place = plus(place, 1.0, step)
        put(moved, site, place)
    return gain


@subroutine
def _tangent(vector: Triple, place: Triple, curved: bool) -> Triple:
    return plus(vector, -dot(vector, place), place) if curved else vector

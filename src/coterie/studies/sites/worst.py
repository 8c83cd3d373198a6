"""The search for the least worst distance.

Few points decide it. So the search asks for a cover of just those at a smaller radius, adds the
points that the answer leaves out, and asks again (Chen and Chen, 2009).
"""

from dataclasses import replace

import numpy as np

from coterie.compute.threads import Team
from coterie.studies.sites.cells import coarsened
from coterie.studies.sites.circles import farthest_points, widest_circle
from coterie.studies.sites.covering import find_cover, rim_centres
from coterie.studies.sites.demand import Demand
from coterie.studies.sites.geometry import square_of
from coterie.studies.sites.settling import settle
from coterie.studies.sites.swaps import swap_down

_WORK = 6e8
_WORK_PER_COVER = 2e7
_MOST_PAIRS = 1e8  # of a point and an option, in one cover
_SHRINKS = (0.1, 0.02, 0.003, 1e-6)
_MOST_ROUNDS = 12
_FINISHING_VISITS = 2e7


def tightened(
    demand: Demand,
    watched: Demand,
    sites: np.ndarray,
    candidates: np.ndarray | None,
    effort: float,
    rng: np.random.Generator,
    team: Team,
) -> np.ndarray:
    """Better sites, searched for on the `watched` points and on any others that prove to matter."""
    best, least = sites, demand.cost(sites, team)
    alone = demand.curved and len(sites) == 1 and candidates is None and demand.unheld
    for turn in range(round(_MOST_ROUNDS * effort)):
        if alone and least > np.pi / 2:
            sites = widest_circle(watched.points)
        elif candidates is not None or not turn:
            sites = _search(watched, sites, candidates, effort / (1 + turn), rng, team)
        if candidates is None:
            sites = settle(watched, sites, Team(1), int(100 * effort), 1e-4)[0]
        squares = demand.nearest(sites, team)[1]
        if (cost := demand.costs(squares.max(keepdims=True))[0]) <= least:
            best, least = sites, cost
        limit = watched.nearest(sites, team)[1].max()
        if squares.max() <= limit:
            break
        watched = _joined(watched, demand, squares, limit)
    moves = int(effort**2 * min(100, _FINISHING_VISITS / len(demand)))
    return best if candidates is not None else settle(demand, best, team, moves)[0]


def nearer_within(
    demand: Demand, watched: Demand, sites: np.ndarray, candidates: np.ndarray, team: Team
) -> np.ndarray:
    """Sites with a lower mean distance, and no worse a worst."""
    limit = demand.nearest(sites, team)[1].max()
    for _ in range(_MOST_ROUNDS):
        nearer = swap_down(watched, sites, candidates, limit)[0]
        squares = demand.nearest(nearer, team)[1]
        if squares.max() <= limit:
            return nearer
        watched = _joined(watched, demand, squares, limit)
    return sites


def _joined(watched: Demand, demand: Demand, squares: np.ndarray, limit: float) -> Demand:
    """The watched points, and a spread of those beyond the limit, which bring next to no weight."""
    beyond = coarsened(demand.take(np.flatnonzero(squares > limit)), max(500, len(watched) // 10))
    parts = watched, beyond, demand.take(squares.argmax(0, keepdims=True))
    return replace(
        watched,
        points=np.concatenate([part.points for part in parts]),
        weights=np.concatenate([watched.weights, np.full(len(beyond) + 1, 1e-15)]),
        ceilings=np.concatenate([part.ceilings for part in parts]),
    )


def _search(
    demand: Demand,
    sites: np.ndarray,
    candidates: np.ndarray | None,
    effort: float,
    rng: np.random.Generator,
    team: Team,
) -> np.ndarray:
    k, alone = len(sites), Team(1)

    def finished(sites: np.ndarray) -> tuple[np.ndarray, float]:
        if candidates is None:
            return settle(demand, sites, alone, 4, 1e-3)
        return sites, demand.cost(sites, alone)

    best, radius = finished(sites) if candidates is not None else settle(demand, sites, alone)
    deciding, work = np.zeros(len(demand), bool), effort * _WORK * max(1, k / 25) ** 0.5
    # The last step costs most, and gains a side plan under 0.3% once its free sites have settled.
    for shrink in _SHRINKS if effort == 1 or candidates is not None else _SHRINKS[:-1]:
        trial = best
        while work > 0 and radius > 0 and not team.ended:
            limit = square_of(radius * (1 - shrink), demand.curved)
            deciding[_left_out(demand, trial, limit, alone)] = True
            points = demand.points[deciding & (demand.ceilings > limit)]
            options = (
                rim_centres(points, limit, demand.curved) if candidates is None else candidates
            )
            if len(points) * len(options) > _MOST_PAIRS:
                return best
            # A small question is settled long before the usual work is done.
            allowed = min(_WORK_PER_COVER * max(1, k / 25), 300 * k * len(options) + 1e4)
            cover, spent = find_cover(
                points, trial, options, limit, int(rng.integers(2**31)), allowed
            )
            work -= spent + 30 * len(demand) + 1e5
            if cover is None:
                break
            trial = cover
            if candidates is None:  # a cover's circles lean on their points
                trial = settle(demand.take(np.flatnonzero(deciding)), cover, alone, 1)[0]
            settled, reached = finished(trial)
            if reached < radius:
                best, radius = settled, reached
    return best


def _left_out(demand: Demand, sites: np.ndarray, limit: float, team: Team) -> np.ndarray:
    """The farthest point of each site, and of the held outlets, if it lies beyond `limit`."""
    labels, squares = demand.nearest(sites, team)
    rows, reaches = farthest_points(demand, labels, sites)
    return np.append(rows[reaches > limit], squares.argmax())

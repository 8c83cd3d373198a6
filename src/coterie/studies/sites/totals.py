"""The search for the least mean or squared distance.

A variable neighbourhood search (Hansen and Mladenović, 1997) kicks a few sites elsewhere, descends
and keeps the result if it is better. With many sites, most of that work would be far from the kick,
so groups of neighbouring sites are searched on their own (Taillard, 2003). Budgets count work, not
time, so a seed decides the result.
"""

import numpy as np

from coterie.compute.threads import Team
from coterie.studies.sites.demand import Demand
from coterie.studies.sites.settling import settle
from coterie.studies.sites.swaps import swap_down

_PAIRS = 4e7  # of a point and an option, for the first pass of all of one search's descents
_MOST_KICKS = 400
_GROUP = 8
_GROUP_EFFORT = 0.12
_FEW_SITES = 16


def search_totals(
    demand: Demand,
    sites: np.ndarray,
    candidates: np.ndarray | None,
    effort: float,
    rng: np.random.Generator,
    team: Team,
) -> np.ndarray:
    """Better sites than these, among the `candidates` or anywhere."""
    chains = team.map(
        lambda stream: _kick_about(demand, sites, candidates, effort, stream, team),
        rng.spawn(2 if effort == 1 and len(sites) <= 10 * _FEW_SITES else 1),
    )
    sites = min(chains, key=lambda chain: chain[1])[0]
    for _ in range(round(6 * effort) if len(sites) > _FEW_SITES else 0):
        regrouped = _search_groups(demand, sites, candidates, rng, team)
        sites = _descend(demand, regrouped, candidates, rng, 30)[0]
    return sites


def drawn(demand: Demand, squares: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Points, each as likely as what it costs at these squared chords."""
    costs = demand.costs(squares).cumsum()
    return demand.points[costs.searchsorted(rng.random(count) * costs[-1])]


def _kick_about(
    demand: Demand,
    sites: np.ndarray,
    candidates: np.ndarray | None,
    effort: float,
    rng: np.random.Generator,
    team: Team,
) -> tuple[np.ndarray, float]:
    k, alone = len(sites), Team(1)
    # Settling takes about as long as pricing so many more options.
    pairs = len(demand) * (_option_count(k) + 100 if candidates is None else len(candidates))
    best, least = _descend(demand, sites, candidates, rng)
    kicks = min(_PAIRS / pairs, _MOST_KICKS, k * (6 if candidates is None else 25))
    for kick in range(int(effort * kicks)):
        if team.ended or not least:
            break
        trial, moved = best.copy(), rng.permutation(k)[: 1 + kick % 5]
        if candidates is None:
            trial[moved] = drawn(demand, demand.nearest(best, alone)[1], len(moved), rng)
            if kick % 2:  # before swaps can undo the kick
                trial = settle(demand, trial, alone, 6, 1e-3)[0]
        else:
            trial[moved] = candidates[rng.integers(len(candidates), size=len(moved))]
        trial, cost = _descend(demand, trial, candidates, rng)
        if cost < least:
            best, least = trial, cost
    return best, least


def _option_count(k: int) -> int:
    return 32 + 8 * k


def _descend(
    demand: Demand,
    sites: np.ndarray,
    candidates: np.ndarray | None,
    rng: np.random.Generator,
    steps: int = 20,
) -> tuple[np.ndarray, float]:
    if candidates is not None:
        return swap_down(demand, sites, candidates[rng.permutation(len(candidates))])
    alone, count = Team(1), min(_option_count(len(sites)), 2 * len(demand))
    options = drawn(demand, demand.nearest(sites, alone)[1], count, rng)
    return settle(demand, swap_down(demand, sites, options)[0], alone, steps, 1e-4)


def _search_groups(
    demand: Demand,
    sites: np.ndarray,
    candidates: np.ndarray | None,
    rng: np.random.Generator,
    team: Team,
) -> np.ndarray:
    """Each group keeps its own points and candidates, so what one gains no other can lose."""
    groups, sites = _groups_of(sites, rng), sites.copy()
    served = groups[demand.nearest(sites, team)[0]]
    if candidates is not None:
        listed = Demand.unserved(candidates, demand.curved)
        offered = groups[listed.nearest(sites, team)[0]]

    def improve(job: tuple[int, np.random.Generator]) -> None:
        group, stream = job
        own, members = demand.take(np.flatnonzero(served == group)), groups[:-1] == group
        options = None if candidates is None else candidates[offered == group]
        if len(own) and (options is None or len(options)):
            sites[members] = _kick_about(own, sites[members], options, _GROUP_EFFORT, stream, team)[
                0
            ]

    team.map(improve, enumerate(rng.spawn(int(groups.max()) + 1)))
    return sites


def _groups_of(sites: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A group for each site, and -1 for the outlets that stand behind the ceilings."""
    groups = np.full(len(sites) + 1, -1)
    for seed in rng.permutation(len(sites)):
        if groups[seed] < 0:
            free = np.flatnonzero(groups[:-1] < 0)
            squares = np.square(sites[free] - sites[seed]).sum(axis=1)
            groups[free[np.argsort(squares)[:_GROUP]]] = groups.max() + 1
    return groups

"""Sites for any k: searched for on cells, and finished on all the points."""

from copy import copy
from dataclasses import replace

import numpy as np

from coterie.compute.threads import Team
from coterie.studies.sites.cells import coarsened
from coterie.studies.sites.demand import Demand
from coterie.studies.sites.geometry import on_surface
from coterie.studies.sites.settling import settle
from coterie.studies.sites.swaps import swap_down
from coterie.studies.sites.totals import drawn, search_totals
from coterie.studies.sites.worst import nearer_within, tightened

_FINISHING_PAIRS = 3e8  # of a point and a candidate
_FINISHING_VISITS = 1e8  # of a point, over all the moves of the last settling
_MOST_MOVES = 1000
SIDE_EFFORT = 0.3  # for the plans that are only compared with the one asked for


class Planner:
    """`effort` scales a search's budgets; 1 is for the plan that the user asked for."""

    def __init__(self, demand: Demand, candidates: np.ndarray | None, k: int, team: Team) -> None:
        self.demand, self._candidates, self._team = demand, candidates, team
        size = max(1500, min(60 * k, 20_000 + 10 * k)) * (3 if demand.objective == "worst" else 1)
        self._fine = coarsened(demand, max(8 * size, 50_000))
        self._cells = coarsened(self._fine, size)
        self._shortlist, self._longest = candidates, max(2000, 10 * k)
        if candidates is not None and len(candidates) > 2 * self._longest:
            listed = replace(Demand.unserved(candidates, demand.curved), objective="worst")
            wanted = self._allowed(coarsened(self._cells, self._longest).points)
            spread = coarsened(listed, self._longest).points
            self._shortlist = np.unique(np.concatenate([wanted, spread]), axis=0)

    def plan(self, k: int, rng: np.random.Generator) -> np.ndarray:
        cells, sites = self._cells, np.empty((0, 3))
        if cells.objective == "squared" and self._candidates is None and self.demand.unheld:
            from coterie.kmeans.fit import fit_kmeans

            # On the globe this minimises squared chords, which is close but not yet the objective.
            fine, threads = self._fine, self._team.size
            fit = fit_kmeans(fine.points, k, weights=fine.weights, seed=rng, n_jobs=threads)
            return self.improve(on_surface(fit.centres, cells.curved), 1.0, rng)
        sites = self.resized(sites, k, rng)
        if cells.objective == "worst" and len(cells) > 20 * k:
            # Where points fill an area, sharing it evenly is a better start than its corners.
            even = replace(cells, weights=np.full(len(cells), 1 / len(cells)), objective="squared")
            sites = search_totals(even, sites, self._shortlist, 0.1, rng, self._team)
        return self.improve(sites, 1.0, rng)

    def improve(self, sites: np.ndarray, effort: float, rng: np.random.Generator) -> np.ndarray:
        sites = self._search(sites, self._shortlist, effort, rng)
        if self._candidates is not None and self._shortlist is not self._candidates:
            sites = self._search(sites, self._around(sites), effort / 4, rng)
        return sites

    def one_more(self, sites: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The best site to add, if these stay where they are."""
        planner = copy(self)
        planner.demand, planner._fine, planner._cells = (
            own.held(sites, self._team) for own in (self.demand, self._fine, self._cells)
        )
        return planner.improve(planner.resized(sites[:0], 1, rng), SIDE_EFFORT, rng)

    def resized(self, sites: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
        """These sites less the least useful, or with more where they are most wanted."""
        cells, alone = self._cells, Team(1)
        while k < len(sites):
            costs = [cells.cost(np.delete(sites, i, axis=0), alone) for i in range(len(sites))]
            sites = np.delete(sites, np.argmin(costs), axis=0)
        squares, added = cells.nearest(sites, alone)[1], [sites]
        for _ in range(k - len(sites)):
            worst = cells.objective == "worst"
            place = cells.points[[squares.argmax()]] if worst else drawn(cells, squares, 1, rng)
            added.append(self._allowed(place))
            np.minimum(squares, cells.nearest(added[-1], alone)[1], out=squares)
        return np.concatenate(added)

    def spared(self, sites: np.ndarray) -> np.ndarray:
        """Few candidates decide the worst distance. Let the others shorten the mean."""
        if self._shortlist is None or self.demand.objective != "worst":
            return sites
        return nearer_within(self.demand, self._cells, sites, self._shortlist, self._team)

    def _search(
        self, sites: np.ndarray, options: np.ndarray | None, effort: float, rng: np.random.Generator
    ) -> np.ndarray:
        demand, fine, team = self.demand, self._fine, self._team
        if demand.objective == "worst":
            return tightened(demand, self._cells, sites, options, effort, rng, team)
        sites = search_totals(self._cells, sites, options, effort, rng, team)
        if options is not None:
            affordable = effort**2 * _FINISHING_PAIRS / len(options)
            finest = demand if len(demand) <= affordable else fine
            helps = len(self._cells) < len(finest) <= 3 * affordable
            return swap_down(finest, sites, options)[0] if helps else sites
        if len(fine) < len(demand):
            sites = settle(fine, sites, team, int(200 * effort**2), 1e-6)[0]
        moves = int(effort**2 * min(_MOST_MOVES, _FINISHING_VISITS / len(demand)))
        return settle(demand, sites, team, moves, 1e-13 if moves == _MOST_MOVES else 1e-6)[0]

    def _allowed(self, places: np.ndarray) -> np.ndarray:
        """The candidate nearest to each place."""
        if self._candidates is None:
            return places
        asked = Demand.unserved(places, self.demand.curved)
        return self._candidates[asked.nearest(self._candidates, Team(1))[0]]

    def _around(self, sites: np.ndarray) -> np.ndarray:
        """Of a list too long to search whole, the candidates closest to each site."""
        assert self._candidates is not None
        listed = Demand.unserved(self._candidates, self.demand.curved)
        labels, squares = listed.nearest(sites, Team(1))
        order = np.lexsort((squares, labels))
        ranks = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
        return self._candidates[order[ranks < self._longest // len(sites)]]

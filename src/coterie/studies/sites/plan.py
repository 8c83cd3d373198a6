"""From coordinates to a plan: the sites, who goes to which, and what other numbers would give."""

from dataclasses import dataclass, replace

import numpy as np

from coterie.compute import progress
from coterie.compute.checks import as_matrix
from coterie.compute.kdtree import tree_order
from coterie.compute.threads import Team
from coterie.studies.sites.demand import Demand, Objective
from coterie.studies.sites.geometry import Surface, lengths
from coterie.studies.sites.planner import SIDE_EFFORT, Planner

FURTHER = 3  # how many more outlets are tried
_FEWER = 7
_MOST_REPLANNED = 25  # beyond this, one outlet's gain is within the noise of two searches


@dataclass(frozen=True)
class Service:
    """How well a number of new outlets would serve the demand, in the user's distance."""

    k: int
    mean: float
    worst: float
    squared: float  # the root of the mean square, so that it is a distance too

    def judged_by(self, objective: Objective) -> float:
        return getattr(self, objective)


@dataclass(frozen=True)
class Plan:
    surface: Surface
    coordinates: np.ndarray  # the fixed outlets as given, then the new by falling demand
    fixed: int
    picks: np.ndarray | None  # each new site's row among the candidates
    labels: np.ndarray
    distances: np.ndarray
    curve: tuple[Service, ...]  # from the fewest outlets, the baseline
    replanned: bool  # whether further outlets may move the others, or are only added

    @property
    def k(self) -> int:
        return len(self.coordinates) - self.fixed

    @property
    def service(self) -> Service:
        return next(service for service in self.curve if service.k == self.k)


def make_plan(
    coordinates: np.ndarray,
    weights: np.ndarray,
    k: int,
    *,
    curved: bool,
    objective: Objective = "mean",
    fixed: np.ndarray | None = None,
    candidates: np.ndarray | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Plan:
    """At most k new sites: one that no demand would go to is left out."""
    fixed = np.empty((0, 2)) if fixed is None else fixed
    everything = np.concatenate([coordinates, fixed, fixed if candidates is None else candidates])
    surface = Surface(True) if curved else Surface.plane_around(everything)
    with Team(n_jobs) as team:
        progress.report("Sorting the points", 0)
        places, rows = _distinct(coordinates, surface, team)
        everyone, held = Demand.unserved(surface.points(places), curved), surface.points(fixed)
        shares = np.bincount(rows, weights / weights.max())
        demand = replace(everyone, weights=shares / shares.sum(), objective=objective)
        demand = demand.take(np.flatnonzero(demand.weights)).held(held, team)
        listed = None if candidates is None else surface.points(candidates)
        options = None if listed is None else np.unique(listed, axis=0)

        planner, rng = Planner(demand, options, k, team), np.random.default_rng(seed)
        progress.report("Searching for sites", 0)
        sites = _in_use(demand, _best_sites(planner, options, k, rng), team)
        progress.report("Trying other numbers of sites", 0)
        plans = [sites, *_other_plans(planner, sites, rng, team)]
        curve = sorted((_service(demand, own, surface, team) for own in plans), key=lambda s: s.k)

        labels, squares = everyone.nearest(np.concatenate([held, sites]), team)
    picks = None if listed is None else _rows_in(listed, sites)
    found = _as_typed(sites, surface, places, labels - len(held), squares)
    return Plan(
        surface,
        np.concatenate([fixed, found if candidates is None else candidates[picks]]),
        len(fixed),
        picks,
        labels[rows],
        lengths(squares, curved)[rows] * surface.unit,
        tuple(curve),
        _is_replanned(len(sites), objective),
    )


def _distinct(
    coordinates: np.ndarray, surface: Surface, team: Team
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct places with neighbours together, whatever the rows' order; and each row's."""
    pairs = coordinates[:, 0] + 1j * coordinates[:, 1]
    if surface.curved:  # -180 is 180, and a pole has no longitude
        pairs.imag[pairs.imag == -180] = 180
        pairs.imag[np.abs(pairs.real) == 90] = 0
    order = np.argsort(pairs.real)
    if (np.diff(pairs.real[order]) == 0).any():
        order = order[np.argsort(pairs[order], kind="stable")]  # quick on what is nearly sorted
    pairs = pairs[order]
    fresh = np.concatenate([[True], pairs[1:] != pairs[:-1]])
    places = pairs[fresh].view(np.float64).reshape(-1, 2)
    tree = tree_order(as_matrix(surface.points(places)), team)
    positions, rows = np.empty(len(tree), np.intp), np.empty(len(order), np.intp)
    positions[tree] = np.arange(len(tree))
    rows[order] = positions[fresh.cumsum() - 1]
    return places[tree], rows


def _best_sites(
    planner: Planner, options: np.ndarray | None, k: int, rng: np.random.Generator
) -> np.ndarray:
    demand = planner.demand
    every = demand.points[demand.ceilings > 0] if options is None else options
    if not k or k >= len(every):
        return every[:k]
    return planner.spared(planner.plan(k, rng))


def _in_use(demand: Demand, sites: np.ndarray, team: Team) -> np.ndarray:
    loads = np.bincount(demand.nearest(sites, team)[0], demand.weights, len(sites) + 1)[:-1]
    return sites[np.argsort(-loads, kind="stable")[: np.count_nonzero(loads)]]


def _is_replanned(k: int, objective: Objective) -> bool:
    # Many points share the worst distance, so an outlet that is only added seldom shortens it.
    return k <= _MOST_REPLANNED or objective == "worst"


def _other_plans(
    planner: Planner, sites: np.ndarray, rng: np.random.Generator, team: Team
) -> list[np.ndarray]:
    """The baseline, and plans with fewer and more sites. Each starts from its neighbour."""
    k, demand = len(sites), planner.demand
    fewest = int(demand.unheld)

    def chain(job: tuple[list[int], np.random.Generator]) -> list[np.ndarray]:
        (counts, stream), plans = job, [sites]
        for count in counts:
            if not count:
                plans.append(sites[:0])
            elif _is_replanned(k, demand.objective) and abs(count - len(plans[-1])) <= 1:
                start = planner.resized(plans[-1], count, stream)
                plans.append(planner.improve(start, SIDE_EFFORT, stream))
            else:
                kept = plans[-1] if count > k else sites[:0]
                plans.append(np.concatenate([kept, planner.one_more(kept, stream)]))
        return plans[1:]

    fewer = range(k - 1, max(fewest, k - 1 - _FEWER), -1) if k <= _MOST_REPLANNED else ()
    counts = [[*fewer, *[fewest] * (fewest < k)], list(range(k + 1, k + 1 + FURTHER))]
    return [plan for own in team.map(chain, zip(counts, rng.spawn(2), strict=True)) for plan in own]


def _service(demand: Demand, sites: np.ndarray, surface: Surface, team: Team) -> Service:
    distances = lengths(demand.nearest(sites, team)[1], surface.curved)
    weighted = distances * demand.weights
    figures = weighted.sum(), distances.max(), np.sqrt((weighted * distances).sum())
    return Service(len(sites), *(float(figure * surface.unit) for figure in figures))


def _rows_in(listed: np.ndarray, sites: np.ndarray) -> np.ndarray:
    return Demand.unserved(sites, False).nearest(listed, Team(1))[0] if len(sites) else np.arange(0)


def _as_typed(
    sites: np.ndarray,
    surface: Surface,
    places: np.ndarray,
    labels: np.ndarray,
    squares: np.ndarray,
) -> np.ndarray:
    """The sites' coordinates. One that stands on a point takes that point's own digits."""
    coordinates = surface.coordinates(sites)
    under = np.flatnonzero((squares == 0) & (labels >= 0))
    coordinates[labels[under]] = places[under]
    return coordinates

"""From a table and the user's options to a plan and all that is said of it."""

from dataclasses import dataclass

import numpy as np

from coterie.segments.options import command_line
from coterie.studies.sites.degrees import swapped_rows
from coterie.studies.sites.findings import Findings, Site, distance_text
from coterie.studies.sites.options import MOST_SITES, SiteOptions
from coterie.studies.sites.places import Places, read_demand, read_outlets, read_points
from coterie.studies.sites.plan import Plan, make_plan
from coterie.studies.sites.verdict import alternatives_of, judge
from coterie.table.read import Table
from coterie.table.wording import counted, find_name, listed

_MOST_DOTS = 5_000
_FARTHEST = 5
_REMOTE = 20  # times the distance within which 95% of the demand lies
_ROUND_FIGURES = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)


@dataclass(frozen=True)
class Study:
    labels: np.ndarray  # each row's site from 1, or 0 if it has no coordinates
    distances: np.ndarray
    findings: Findings


def study_sites(table: Table, options: SiteOptions) -> Study:
    points = read_points(table, options)
    demand, demand_notes = read_demand(points, options)
    promise, rows = options.promise(points.curved), points.located
    fixed, candidates = (
        None if source is None else read_outlets(source, option, points, options)
        for source, option in [(options.fixed, "--fixed"), (options.candidates, "--candidates")]
    )
    coordinates, weights = points.coordinates[rows], demand[rows]
    if min(options.k, len((candidates or points).located)) > MOST_SITES:
        raise ValueError(f"Cannot place {options.k:,} sites: the limit is {MOST_SITES:,}.")
    plan = make_plan(
        coordinates,
        weights,
        min(options.k, MOST_SITES),
        curved=points.curved,
        objective=options.objective,
        fixed=fixed.coordinates[fixed.located] if fixed else None,
        candidates=candidates.coordinates[candidates.located] if candidates else None,
        seed=options.seed,
        n_jobs=options.n_jobs,
    )

    served = np.flatnonzero(weights)
    order = served[np.argsort(plan.distances[served])]
    distances, shares = plan.distances[order], weights[order].cumsum()
    shares /= shares[-1]
    coverage = distances[shares.searchsorted(np.linspace(0, 1, 201))]

    def share_within(distance: float) -> float:
        count = distances.searchsorted(distance, "right")
        return float(shares[count - 1]) if count else 0.0

    within = _rounded_up(coverage[160]) if promise is None else promise
    bands = sorted({within, *map(_rounded_up, coverage[[50, 100, 150, 180, 198]])})
    alternatives = alternatives_of(plan, options.objective)
    verdict = judge(plan, alternatives, options.objective)
    drawn = np.union1d(_sample(len(rows)), order[-_FARTHEST:])
    remote = _REMOTE * coverage[190] or np.inf
    drawn = drawn[plan.distances[drawn] <= remote]  # or the rest would be one dot
    findings = Findings(
        source=table.name,
        rows=len(demand),
        located=len(rows),
        axes=points.headings,
        curved=points.curved,
        objective=options.objective,
        demand=options.demand and find_name(options.demand, table.cells.columns),
        candidates=len(candidates.located) if candidates else None,
        k=plan.k,
        sites=_sites(plan, weights, within, points, fixed, candidates),
        mean=plan.service.mean,
        worst=plan.service.worst,
        squared=plan.service.squared,
        within=within,
        within_share=share_within(within),
        coverage=coverage,
        bands=tuple((distance, share_within(distance)) for distance in bands),
        alternatives=alternatives,
        replanned=plan.replanned,
        helps=verdict.helps,
        more_help=verdict.more_help,
        verdict=(verdict.headline, verdict.reason),
        dots=np.column_stack([coordinates[drawn], weights[drawn], plan.labels[drawn]]),
        farthest=tuple(
            (points.name_of(rows[i]), int(plan.labels[i]), plan.distances[i], weights[i])
            for i in order[: -_FARTHEST - 1 : -1]
            if plan.distances[i]
        ),
        notes=(
            *table.notes,
            *(note for own in (points, fixed, candidates) if own for note in own.notes),
            *demand_notes,
        ),
        cautions=(
            *_swaps([own for own in (points, fixed, candidates) if own], coordinates),
            *_cautions(plan, options, points, demand, remote),
        ),
        command=command_line("sites", table, options.arguments()),
    )
    labels, all_distances = np.zeros(len(demand), np.int32), np.full(len(demand), np.nan)
    labels[rows], all_distances[rows] = plan.labels + 1, plan.distances
    return Study(labels, all_distances, findings)


def _sample(count: int) -> np.ndarray:
    return np.random.default_rng(0).choice(count, min(count, _MOST_DOTS), replace=False)


def _rounded_up(distance: float) -> float:
    power = int(np.floor(np.log10(distance))) if distance else 0
    figures = (float(f"{figure}e{power}") for figure in _ROUND_FIGURES)
    return next(figure for figure in figures if figure >= distance) if distance else 0.0


def _sites(
    plan: Plan,
    weights: np.ndarray,
    within: float,
    points: Places,
    fixed: Places | None,
    candidates: Places | None,
) -> tuple[Site, ...]:
    count, labels, distances = len(plan.coordinates), plan.labels, plan.distances
    sizes, loads = np.bincount(labels, minlength=count), np.bincount(labels, weights, count)
    with np.errstate(invalid="ignore"):  # a fixed outlet may serve nobody
        means = np.bincount(labels, weights * distances, count) / loads
        near = np.bincount(labels, weights * (distances <= within), count) / loads
    worst, least, nearest = np.full(count, np.nan), np.full(count, np.inf), np.zeros(count, int)
    np.fmax.at(worst, labels[weights > 0], distances[weights > 0])
    np.minimum.at(least, labels, distances)
    closest = np.flatnonzero(distances == least[labels])[::-1]
    nearest[labels[closest]] = points.located[closest]

    own_names = [_listed_name(fixed, row) for row in (fixed.located if fixed else ())]
    if candidates:
        own_names += [_listed_name(candidates, row) for row in candidates.located[plan.picks]]
    own_names += [""] * (count - len(own_names))
    return tuple(
        Site(
            id=i + 1,
            position=tuple(plan.coordinates[i].tolist()),
            fixed=i < plan.fixed,
            name=own_names[i] or (_listed_name(points, nearest[i]) if sizes[i] else ""),
            listed=bool(own_names[i]),
            points=int(sizes[i]),
            demand=float(loads[i]),
            share=float(loads[i] / loads.sum()),
            mean=float(means[i]),
            worst=float(worst[i]),
            within=float(near[i]),
        )
        for i in range(count)
    )


def _listed_name(places: Places | None, row: int) -> str:
    return places.name_of(row) if places and places.names is not None else ""


def _swaps(tables: list[Places], points: np.ndarray) -> list[str]:
    return [
        f"Latitude and longitude look swapped in {counted(len(rows), 'row')} of {own.table.name}, "
        f"such as data row {rows[0] + 1:,}: the other way round, they would lie among the points."
        for own in tables
        if own.curved and len(rows := swapped_rows(own.coordinates, points))
    ]


def _cautions(
    plan: Plan, options: SiteOptions, points: Places, demand: np.ndarray, remote: float
) -> list[str]:
    cautions, rows = [], points.located
    if lacking := len(demand) - len(rows):
        share = f", with {1 - demand[rows].sum() / demand.sum():.1%} of the demand,"
        cautions.append(
            f"{counted(lacking, 'row')}{share if options.demand else ''} had no coordinates and "
            "got no site."
        )
    if plan.k < options.k:
        why = "every point with demand already has a site of its own"
        if options.candidates is not None:
            why = "no other candidate would serve any demand"
        cautions.append(f"Placed {plan.k:,} of the {counted(options.k, 'site')} asked for: {why}.")
    if points.curved and np.mean(points.coordinates[rows, 0] < -60) > 0.5:
        cautions.append(
            "Most points lie in or near Antarctica. If they should not, latitude and longitude "
            "are swapped: exchange --lat and --lon."
        )
    if plan.service.worst > remote:
        far = distance_text(plan.service.worst, points.curved)
        name = points.name_of(rows[np.argmax(plan.distances * (demand[rows] > 0))])
        cautions.append(
            f"{name} is {far} from its site, far beyond the rest. Check its coordinates."
        )
    alone = (np.bincount(plan.labels)[plan.labels] == 1) & (plan.labels >= plan.fixed)
    alone &= demand[rows] < demand.sum() / (50 * len(plan.coordinates))
    if alone.any():
        names = listed(points.name_of(row) for row in rows[alone])
        cautions.append(f"A whole site serves just {names}. Check that the coordinates are right.")
    if plan.fixed and not np.bincount(plan.labels)[: plan.fixed].any():
        cautions.append("No point is nearest to a fixed outlet. Check the outlets' coordinates.")
    return cautions

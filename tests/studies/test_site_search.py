"""The sites themselves, against slow and obvious answers."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize

import coterie
from tests.shared_data import outside
from tests.studies.site_oracles import (
    by_enumeration,
    by_milp,
    circle_centres,
    euclid,
    haversine,
    judged,
    towns,
)

FIGURES = {"mean": "mean_km", "worst": "worst_km", "squared": "rms_km"}
each_objective = pytest.mark.parametrize("objective", FIGURES)


def planned(points, k, demand=None, axes=("lat", "lon"), **options):
    table = pl.DataFrame(np.array(points, float), axes, orient="row")
    demand = np.ones(len(table)) if demand is None else demand
    return coterie.sites(table.with_columns(orders=demand), k, demand="orders", **options)


def achieved(plan):
    return plan.summary[FIGURES[plan.findings.objective]]


def positions(plan):
    return plan.sites[:, 1:3].to_numpy()


def anywhere(rng, count):
    return np.column_stack(
        [np.degrees(np.arcsin(rng.uniform(-1, 1, count))), rng.uniform(-180, 180, count)]
    )


@each_objective
@pytest.mark.parametrize("middle", [(45, 10), (-15, 180), (84, 0)])
def test_every_figure_follows_from_great_circles_to_the_sites(objective, middle):
    rng = np.random.default_rng(0)
    points, demand = towns(rng, 80, middle=middle), rng.integers(0, 9, 80)
    plan = planned(points, 3, demand, objective=objective, within=300)
    matrix = haversine(points, positions(plan))
    nearest = matrix.min(axis=1)

    assert plan.labels.tolist() == (matrix.argmin(axis=1) + 1).tolist()
    assert plan.distances == pytest.approx(nearest, abs=1e-6)
    for name, figure in FIGURES.items():
        assert plan.summary[figure] == pytest.approx(judged(nearest, demand, name))
    assert plan.summary["share_within"] == pytest.approx(np.average(nearest <= 300, weights=demand))
    loads = plan.sites["demand"].to_list()
    assert loads == np.bincount(plan.labels - 1, demand).tolist() == sorted(loads, reverse=True)


@each_objective
def test_the_date_line_and_the_poles_are_like_anywhere_else(objective):
    ring = [[89, lon] for lon in range(-180, 180, 30)]
    assert positions(planned(ring, 1, objective=objective))[0, 0] == pytest.approx(90, abs=1e-4)
    square = [[1, 179], [1, -179], [-1, 179], [-1, -179]]
    found = np.abs(positions(planned(square, 1, objective=objective)))
    assert found[0] == pytest.approx([0, 180], abs=1e-4)


@each_objective
@pytest.mark.parametrize("seed", range(4))
def test_among_candidates_the_plan_is_the_optimum(objective, seed):
    rng = np.random.default_rng(seed)
    places, demand, k = towns(rng, 70), rng.lognormal(0, 1, 50), 2 + 2 * seed
    points, candidates = places[:50], places[50:]
    plan = planned(points, k, demand, objective=objective, candidates=candidates)
    assert achieved(plan) == pytest.approx(
        by_milp(haversine(points, candidates), demand, k, objective)
    )
    assert set(map(tuple, positions(plan))) <= set(map(tuple, candidates))


@each_objective
def test_fixed_outlets_stay_and_the_new_ones_are_the_best_beside_them(objective):
    rng = np.random.default_rng(5)
    points, candidates, fixed = np.split(towns(rng, 74), [60, 72])
    demand = rng.lognormal(0, 1, 60)
    plan = planned(points, 2, demand, objective=objective, candidates=candidates, fixed=fixed)
    capped = np.minimum(haversine(points, candidates), haversine(points, fixed).min(1)[:, None])
    assert achieved(plan) == pytest.approx(by_enumeration(capped, demand, 2, objective))
    assert positions(plan)[:2].tolist() == fixed.tolist()
    assert plan.sites["fixed"].to_list() == [True] * 2 + [False] * plan.k


@pytest.mark.parametrize("objective", ["mean", "squared"])
def test_one_free_site_is_where_a_general_minimiser_puts_it(objective):
    rng = np.random.default_rng(1)
    points, demand = towns(rng, 60, spread=30), rng.lognormal(0, 1, 60)

    def cost(site):
        return judged(haversine(points, [site])[:, 0], demand, objective)

    best = minimize(cost, points.mean(axis=0), method="Nelder-Mead", tol=1e-9).fun
    assert achieved(planned(points, 1, demand, objective=objective)) == pytest.approx(best)


def test_a_point_with_most_of_the_demand_gets_the_site_exactly():
    points = [[51.5074, -0.1278], [53.48, -2.24], [55.95, -3.19]]
    assert positions(planned(points, 1, np.array([10, 4, 5]))).tolist() == points[:1]


@pytest.mark.parametrize("k", [1, 2, 4])
def test_free_sites_on_a_plane_have_the_least_worst_distance(k):
    points = np.random.default_rng(k).uniform(0, 900, (13, 2)) + np.array([500_000, 5_400_000])
    best = by_milp(euclid(points, circle_centres(points)), np.ones(13), k, "worst")
    plan = planned(points, k, axes=("x", "y"), objective="worst")
    assert plan.worst_km == pytest.approx(best, rel=1e-5)


def test_one_site_for_the_whole_globe_has_the_least_worst_distance():
    rng = np.random.default_rng(2)
    points = anywhere(rng, 60)
    best = haversine(points, anywhere(rng, 5000)).max(axis=0).min()
    assert 0.98 * best < planned(points, 1, objective="worst").worst_km <= best
    equator = [[0, lon] for lon in range(-180, 180, 30)]
    assert planned(equator, 1, objective="worst").worst_km == pytest.approx(10_007.557)


def test_squared_distance_on_a_plane_is_k_means():
    points = towns(np.random.default_rng(3), 200)
    plan = planned(points, 4, axes=("x", "y"), objective="squared")
    assert 200 * achieved(plan) ** 2 == pytest.approx(coterie.KMeans(4).fit(points).inertia_)


def test_many_points_are_searched_in_cells_and_finished_on_all():
    rng = np.random.default_rng(4)
    middles = np.array([[0, 0], [9, 0], [0, 9]])
    half = rng.normal(size=(3, 10_000, 2))
    points = (np.hstack([half, -half]) + middles[:, None]).reshape(-1, 2)
    found = positions(planned(points, 3, axes=("x", "y")))
    assert euclid(middles, found).min(axis=1).max() < 1e-3


def test_many_sites_find_every_village():
    rng = np.random.default_rng(6)
    villages = 10.0 * np.indices((6, 5)).reshape(2, -1).T
    points = np.repeat(villages, 8, axis=0) + rng.normal(0, 0.3, (240, 2))
    plan = planned(points, 30, axes=("x", "y"))
    assert plan.sites["points"].to_list() == [8] * 30
    assert not plan.summary["more_sites_help"]


def test_threads_row_order_and_repeated_rows_change_nothing():
    rng = np.random.default_rng(7)
    points, demand = towns(rng, 90), rng.integers(1, 4, 90)
    expected = positions(planned(points, 4, demand, n_jobs=1))
    assert positions(planned(points, 4, demand, n_jobs=3)).tolist() == expected.tolist()
    repeated = rng.permutation(np.repeat(points, demand, axis=0))
    assert positions(planned(repeated, 4)) == pytest.approx(expected, abs=1e-4)


def test_the_gain_of_each_further_site_is_that_of_planning_for_it():
    points = towns(np.random.default_rng(8), 100)
    by_k = planned(points, 2).summary["by_k"]
    assert [own["k"] for own in by_k] == [1, 2, 3, 4, 5]
    assert by_k[2]["mean_km"] == pytest.approx(planned(points, 3).mean_km, rel=1e-3)
    assert by_k[2]["gain_km"] == pytest.approx(by_k[1]["mean_km"] - by_k[2]["mean_km"])


def test_it_says_when_sites_do_not_help():
    points = np.random.default_rng(9).normal(0, 0.001, (60, 2)) + np.repeat([[50], [51]], 30, 0)
    assert planned(points, 1).summary["more_sites_help"]
    assert planned(points, 4).summary["verdict"].startswith("More sites do not help, and fewer")
    idle = planned(points, 1, fixed=[(50, 50), (51, 51)], candidates=[(50.5, 50.5)])
    assert (idle.k, idle.summary["helps"]) == (0, False)
    assert idle.summary["verdict"].startswith("No other candidate would help")


@each_objective
def test_no_more_sites_are_placed_than_there_are_places(objective):
    plan = planned([[1, 2], [1, 2], [3, 4]], 5, objective=objective)
    assert (plan.k, plan.worst_km) == (2, 0)
    assert "Placed 2 of the 5 sites" in plan.notes[0]


def test_eight_sites_for_a_thousand_cities():
    plan = coterie.sites(outside("tables/us-cities-top-1k.csv"), 8, demand="Population")
    assert plan.mean_km < 281

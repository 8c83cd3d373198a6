"""The starts, and the search that escapes local optima."""

import numpy as np
import pytest
from sklearn.cluster import KMeans as ScikitKMeans
from sklearn.cluster import kmeans_plusplus

from coterie.compute.threads import Team
from coterie.kmeans import swaps
from coterie.kmeans.fit import fit_kmeans
from coterie.kmeans.plus_plus import plus_plus
from coterie.kmeans.rows.memory import MemoryRows
from coterie.kmeans.sampling import draw_samples
from coterie.metrics import sums_of_squares
from tests.kmeans.oracle import (
    AWKWARD,
    REFERENCE,
    assert_nearest,
    awkward,
    blobs,
    same_groups,
    squared_distances,
)
from tests.shared_data import outside


def error(X, centres, weights=1):
    return (squared_distances(X, centres).min(axis=1) * weights).sum()


@pytest.mark.parametrize("name", ["iris", "ruspini"])
@pytest.mark.parametrize("seed", range(3))
def test_reaches_the_known_optima(name, seed):
    found = [fit_kmeans(REFERENCE["data"][name], k, seed=seed).inertia for k in range(2, 11)]
    assert found == pytest.approx(REFERENCE["optima"][name], rel=1e-7)


@pytest.mark.parametrize("name", ["a3", "s4", "birch2", "d31", "unbalance"])
def test_finds_every_true_cluster(name):
    data = np.load(outside(f"labelled/{name}.npz"))
    truth = sums_of_squares(data["X"], data["y"]).centers
    for seed in range(3):
        distances = squared_distances(truth, fit_kmeans(data["X"], len(truth), seed=seed).centres)
        assert len(set(distances.argmin(0))) == len(set(distances.argmin(1))) == len(truth)


@pytest.mark.parametrize(("rows", "side"), [(2000, 5), (70_000, 5), (6000, 10), (50_000, 8)])
def test_finds_a_grid_of_groups_by_each_route(rows, side):
    truth = np.arange(rows) % side**2
    X = np.stack(np.divmod(truth, side), axis=1) + np.random.default_rng(0).uniform(
        0, 0.6, (rows, 2)
    )
    assert same_groups(fit_kmeans(X, side**2, seed=0).labels, truth)


def test_is_no_worse_than_ten_starts_on_skewed_data():
    X = np.random.default_rng(0).lognormal(0, 1.5, (15_000, 4))
    peer = ScikitKMeans(9, n_init=10, random_state=0).fit(X)
    assert fit_kmeans(X, 9, seed=0).inertia <= peer.inertia_ * 1.001


@pytest.mark.parametrize("seed", range(3))
def test_small_far_groups_survive_sampling(seed):
    X, truth = blobs(150_000, 3, 3, seed)
    for group, (size, distance) in enumerate([(1, 1e9), (4, -1e5), (12, 500)], 3):
        X[100 * group : 100 * group + size] += distance
        X[100 * group : 100 * group + size] = X[100 * group]
        truth[100 * group : 100 * group + size] = group
    assert same_groups(fit_kmeans(X, 6, seed=seed).labels, truth)


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize(("count", "k"), [(300, 6), (13_000, 4), (4000, 90)])
def test_ends_with_k_groups_of_nearest_rows_on_awkward_data(kind, count, k):
    X = awkward(kind, np.random.default_rng(0), count, 5)
    fit = fit_kmeans(X, k, seed=0)
    assert fit.converged
    assert len(set(fit.labels)) == k
    assert_nearest(X, fit.centres, fit.labels)
    assert fit.inertia == pytest.approx(error(X, fit.centres), rel=1e-9)


def test_the_swap_search_resumes_across_kernel_calls(monkeypatch):
    monkeypatch.setattr(swaps, "_CYCLES_PER_CALL", 1e5)
    X = REFERENCE["data"]["ruspini"]
    assert fit_kmeans(X, 9, seed=0).inertia == pytest.approx(REFERENCE["optima"]["ruspini"][7])


def test_samples_estimate_the_error_without_bias():
    rng = np.random.default_rng(0)
    X, weights = np.sort(rng.lognormal(0, 1.5, (70_000, 2)), axis=0), rng.random(70_000)
    samples = draw_samples(MemoryRows(X, weights, Team(1)), 5, 2000, 20, rng)
    estimates = [error(X[chosen], X[::9000], stands_for) for chosen, stands_for in samples]
    assert np.mean(estimates) == pytest.approx(error(X, X[::9000], weights), rel=0.01)
    assert all(1500 < len(sample) < 2100 for sample, _ in samples)


def test_plus_plus_is_as_good_as_scikit_learns():
    X = np.random.default_rng(0).lognormal(size=(2000, 4))
    rows = MemoryRows(X, None, Team(1))
    ours = [error(X, plus_plus(rows, 12, np.random.default_rng(s))[0]) for s in range(30)]
    theirs = [error(X, kmeans_plusplus(X, 12, random_state=s)[0]) for s in range(30)]
    assert np.mean(ours) < 1.02 * np.mean(theirs)


def test_plus_plus_draws_by_weight_and_never_repeats_a_row():
    X = np.arange(600.0).reshape(-1, 1) + 1e9 * (np.arange(600) % 2)[:, None]
    weights = np.where(np.arange(600) < 40, 1, 1e-30)
    centres, labels = plus_plus(MemoryRows(X, weights, Team(1)), 40, np.random.default_rng(0))
    assert sorted(centres.ravel()) == sorted(X[:40].ravel())
    assert np.array_equal(centres[labels[:40]], X[:40])


def is_apart(X, labels):
    centres, rng = sums_of_squares(X, labels).centers, np.random.default_rng(0)
    rows = MemoryRows(X, None, Team(1))
    return swaps.swap_search(rows, centres, labels, 0, 3, rng, rows.team).apart


def test_the_search_stops_early_only_where_no_split_could_pay():
    rng, groups = np.random.default_rng(0), np.arange(1200) % 4
    X = rng.standard_normal((1200, 40)) + 7 * np.eye(40)[groups]
    assert is_apart(X, groups)
    assert not is_apart(X, np.array([0, 0, 1, 2])[groups])
    X[5, 20] = 200
    assert not is_apart(X, groups)
    grid = np.indices((36, 36)).reshape(2, -1).T
    assert not is_apart(grid.astype(float, order="C"), grid // 12 @ [3, 1])

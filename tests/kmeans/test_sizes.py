"""Size limits: each step against a dense assignment, and whole fits against enumeration."""

import itertools

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_iris

from coterie import KMeans
from coterie.compute.threads import Team
from coterie.kmeans.sizes.arcs import Stock
from coterie.kmeans.sizes.programme import Limits, Solver
from coterie.kmeans.sizes.rows import LimitedRows

SHAPES = {
    "gaussian": lambda rng, n: rng.normal(size=(n, 3)),
    "skewed": lambda rng, n: rng.lognormal(0, 2, (n, 2)),
    "grid": lambda rng, n: rng.integers(3, size=(n, 2)).astype(float),
    "blobs": lambda rng, n: rng.normal(size=(n, 4)) + 20 * (rng.random((n, 1)) < 0.15),
    "line": lambda rng, n: rng.exponential(size=(n, 1)),
}


def least_cost(costs, least, most):
    """One column for each place in each cluster. Blank rows take up the optional places left."""
    count, k = costs.shape
    dense = np.tile(np.where(np.arange(most) < least, np.inf, 0.0), (k * most, k))
    dense[:count] = costs.repeat(most, axis=1)
    return dense[linear_sum_assignment(dense)].sum()


def sizes(model):
    return np.bincount(model.labels_, minlength=model.n_clusters)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(8))
def test_every_step_is_the_cheapest_assignment(shape, seed):
    rng = np.random.default_rng(seed)
    count, k = (400, 5) if seed < 2 else (rng.integers(25, 90), rng.integers(2, 21))
    X = SHAPES[shape](rng, count)
    weights = rng.lognormal(size=count) if seed % 3 == 1 else np.ones(count)
    copies = rng.integers(1, 5, count) if seed % 3 == 2 else np.ones(count, np.int64)
    total = copies.sum()
    least, most = max(1, total // k - seed % 4), -(-total // k) + seed // 2
    centres = X[rng.integers(count, size=k)]
    with Solver() as solver, Team(1) as team:
        rows = LimitedRows(Stock(X, weights, copies), k, Limits(least, most), solver, team)
        for _ in range(4):
            step = rows.step(centres)
            costs = (cdist(X, centres, "sqeuclidean") * weights[:, None]).repeat(copies, axis=0)
            counts = np.bincount(rows.labels, minlength=k)
            assert least <= counts.min() <= counts.max() <= most
            assert costs[np.arange(total), rows.labels].sum() == pytest.approx(rows.error())
            assert rows.error() == pytest.approx(least_cost(costs, least, most), rel=1e-10)
            centres = step.means


def test_the_default_nearly_always_finds_the_best_of_all_partitions():
    members = np.array(list(itertools.product(range(3), repeat=9)))[:, None] == [[0], [1], [2]]
    members = members[(members.sum(axis=2) == 3).all(axis=1)]
    hits = 0
    for seed in range(40):
        X = np.random.default_rng(seed).lognormal(size=(9, 2))
        best = (X**2).sum() - ((members @ X) ** 2).sum(axis=(1, 2)).max() / 3
        hits += KMeans(3, max_size=3, random_state=seed).fit(X).inertia_ == pytest.approx(best)
    assert hits >= 37


@pytest.mark.parametrize("options", [{}, {"n_init": 2}, {"init": "random-partition", "n_init": 1}])
@pytest.mark.parametrize("limits", [{"min_size": 60}, {"max_size": 90}, {"min_size": 75}])
def test_a_fit_keeps_its_limits_and_predicts_its_labels(options, limits):
    X = SHAPES["skewed"](np.random.default_rng(0), 450)
    model = KMeans(6, tol=0, random_state=0, **options, **limits).fit(X)
    assert limits.get("min_size", 1) <= sizes(model).min()
    assert sizes(model).max() <= limits.get("max_size", 450)
    means = [X[model.labels_ == label].mean(axis=0) for label in range(6)]
    np.testing.assert_allclose(model.cluster_centers_, means)
    assert model.inertia_ == pytest.approx(((X - model.cluster_centers_[model.labels_]) ** 2).sum())
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert model.converged_


def test_limits_that_do_not_bind_change_nothing():
    X = load_iris().data
    loose = KMeans(3, min_size=5, max_size=100, random_state=1).fit(X)
    np.testing.assert_array_equal(loose.labels_, KMeans(3, random_state=1).fit_predict(X))
    assert not loose.lifts_.any()


def test_a_sampled_search_is_the_same_on_any_threads_and_balances_new_rows():
    X, new = np.split(SHAPES["blobs"](np.random.default_rng(0), 26_000).astype(np.float32), 2)
    one, two = (KMeans(4, min_size=3_000, random_state=0, n_jobs=n).fit(X) for n in (1, 2))
    assert sizes(one).min() == 3_000
    assert one.cluster_centers_.dtype == np.float32
    np.testing.assert_array_equal(one.cluster_centers_, two.cluster_centers_)
    np.testing.assert_array_equal(one.labels_, two.labels_)
    assert np.bincount(one.predict(new)).min() > 2_800
    again = KMeans(4, min_size=3_000, init=one.cluster_centers_).fit(X)
    assert again.inertia_ == pytest.approx(one.inertia_, rel=1e-4)


@pytest.mark.parametrize("distinct", [1, 3])
def test_copies_are_split_where_the_limits_need_it(distinct):
    X = np.arange(distinct, dtype=float).repeat(6_000 // distinct)[:, None]
    model = KMeans(6, max_size=1_000, tol=0, random_state=0).fit(X)
    assert sizes(model).tolist() == [1_000] * 6
    assert model.inertia_ == 0


@pytest.mark.parametrize("factor", [2.0**-660, 2.0**660])
def test_the_scale_changes_no_label(factor):
    X = SHAPES["blobs"](np.random.default_rng(1), 120)
    model = KMeans(4, min_size=28, init=X[:4]).fit(X)
    scaled = KMeans(4, min_size=28, init=X[:4] * factor).fit(X * factor)
    np.testing.assert_array_equal(scaled.labels_, model.labels_)
    np.testing.assert_array_equal(scaled.predict(X * factor), model.labels_)
    assert sizes(KMeans(4, min_size=28, random_state=0).fit(X * factor)).min() == 28


def test_a_sentinel_takes_its_least_rows_and_spoils_no_other_cluster():
    X = np.vstack([np.random.default_rng(2).random((300, 2)), [[99_999, 99_999]]])
    model = KMeans(5, min_size=5, tol=0, random_state=0).fit(X)
    rest = model.labels_ != model.labels_[-1]
    assert rest.sum() == 296
    nearest = cdist(X[rest], model.cluster_centers_).argmin(axis=1)
    np.testing.assert_array_equal(model.labels_[rest], nearest)


def test_limits_count_rows_and_a_weight_of_zero_deletes_one():
    rng = np.random.default_rng(3)
    X, weights = SHAPES["blobs"](rng, 100), rng.integers(4, size=100)
    model = KMeans(3, min_size=20, init=X[:3], tol=0)
    whole = clone(model).fit(X, sample_weight=weights)
    part = model.fit(X[weights > 0], sample_weight=weights[weights > 0])
    assert sizes(part).min() == 20
    np.testing.assert_array_equal(whole.labels_[weights > 0], part.labels_)
    np.testing.assert_array_equal(whole.labels_[weights == 0], whole.predict(X[weights == 0]))
    squares = ((X - whole.cluster_centers_[whole.labels_]) ** 2).sum(axis=1)
    assert whole.inertia_ == pytest.approx(weights @ squares)


@pytest.mark.parametrize(("k", "limits"), [(1, {"min_size": 12}), (12, {"max_size": 1})])
def test_one_cluster_and_one_row_a_cluster(k, limits):
    X = np.random.default_rng(4).normal(size=(12, 2))
    assert sizes(KMeans(k, n_init=1, **limits).fit(X)).tolist() == [12 // k] * k


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_size": 51}, "need 153 rows, and there are 150"),
        ({"max_size": 49}, "hold 147 rows, and there are 150"),
        ({"min_size": 50, "max_size": 40}, "more than max_size"),
        ({"min_size": 0.2}, "whole number of rows"),
        ({"min_size": 5, "metric": "cosine"}, "need metric='euclidean'"),
    ],
)
def test_impossible_limits_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        KMeans(3, **options).fit(load_iris().data)

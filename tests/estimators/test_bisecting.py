import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import is_isomorphic, is_monotonic, is_valid_linkage
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from coterie import BisectingKMeans
from coterie.hierarchy import cut
from tests.hierarchy.oracles import sample

X = sample("blobs", 2000, 4)
STRATEGIES = ["biggest_inertia", "largest_cluster"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([BisectingKMeans(3)])
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_equals_scikit_learn_from_the_same_starts(strategy):
    options = {"init": lambda rows, k, random_state: rows[:k].copy(), "tol": 0}
    ours = BisectingKMeans(9, bisecting_strategy=strategy, **options).fit(X)
    theirs = cluster.BisectingKMeans(9, bisecting_strategy=strategy, **options).fit(X)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert_array_equal(ours.predict(X + 1), theirs.predict(X + 1))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_tree_holds_every_earlier_clustering(strategy):
    model = BisectingKMeans(8, random_state=0, bisecting_strategy=strategy).fit(X)
    Z = model.linkage_matrix_
    assert is_valid_linkage(Z)
    assert is_monotonic(Z) or strategy == "largest_cluster"
    assert Z[-1, 2] == pytest.approx(((X - X.mean(axis=0)) ** 2).sum())
    for k in range(1, 9):
        earlier = BisectingKMeans(k, random_state=0, bisecting_strategy=strategy).fit(X)
        assert is_isomorphic(cut(Z, k)[model.labels_], earlier.labels_)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_predict_equals_labels_and_inertia_is_true_far_from_the_origin(dtype):
    rows, weights = (X * 200 + 5_400_000).astype(dtype), np.arange(len(X)) % 3
    model = BisectingKMeans(12, random_state=1).fit(rows, sample_weight=weights)
    assert_array_equal(model.predict(rows), model.labels_)
    gaps = rows.astype(float) - model.cluster_centers_[model.labels_]
    assert model.inertia_ == pytest.approx(weights @ (gaps**2).sum(axis=1), rel=1e-9)


@pytest.mark.parametrize("factor", [2.0**664, 2.0**-664])
def test_values_near_1e200_and_1e_minus_200(factor):
    model = BisectingKMeans(8, random_state=0)
    assert_array_equal(model.fit_predict(X * factor), model.fit_predict(X))


def test_993_equal_rows_and_7_others():
    model = BisectingKMeans(8, random_state=0).fit(np.vstack([np.ones((993, 4)), X[:7]]))
    assert sorted(np.bincount(model.labels_)) == [*[1] * 7, 993]
    assert model.inertia_ == 0


def test_too_few_distinct_rows_and_too_few_iterations_warn():
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)"):
        labels = BisectingKMeans(5).fit_predict(X[np.arange(30) % 3])
    assert is_isomorphic(labels, np.arange(30) % 3)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = BisectingKMeans(max_iter=1, tol=0, random_state=0).fit(sample("noise", 2000, 4))
    assert not model.converged_


def test_threads_change_nothing_and_each_split_is_a_fixed_point():
    rows = sample("outliers", 30_000, 9)
    a, b = (BisectingKMeans(2, tol=0, random_state=0, n_jobs=n).fit(rows) for n in (1, 3))
    assert_array_equal(a.cluster_centers_, b.cluster_centers_)
    assert_array_equal(a.labels_, cdist(rows, a.cluster_centers_).argmin(axis=1))
    assert_allclose(a.cluster_centers_, [rows[a.labels_ == side].mean(axis=0) for side in (0, 1)])


@pytest.mark.parametrize("init", ["random", "k-means++"])
def test_the_best_of_several_starts_is_kept_with_its_own_labels(init):
    rows = sample("noise", 2000, 6)
    one, many = (BisectingKMeans(2, init=init, n_init=n, random_state=0).fit(rows) for n in (1, 9))
    assert many.inertia_ < one.inertia_
    assert many.inertia_ == pytest.approx(((rows - many.cluster_centers_[many.labels_]) ** 2).sum())


def test_a_start_that_leaves_one_side_empty_is_repaired():
    model = BisectingKMeans(4, init=lambda rows, k, random_state: np.full((2, 4), 99.0)).fit(X)
    assert np.bincount(model.labels_).min() > 0
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("k", [1, 5])
def test_nan_is_refused_with_its_place(k):
    model, rows = BisectingKMeans(k).fit(X), X.astype(np.float32)
    rows[7, 2] = np.nan
    for call in (model.predict, model.fit):
        with pytest.raises(ValueError, match="NaN at row 7, column 2"):
            call(rows)

"""Lloyd's loop against R, a worked example, scikit-learn and a slow oracle."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans as ScikitKMeans

from coterie.kmeans.fit import fit_kmeans
from coterie.metrics import sums_of_squares
from tests.kmeans import oracle
from tests.kmeans.oracle import REFERENCE


@pytest.mark.parametrize("case", REFERENCE["cases"], ids=lambda case: case["dataset"])
def test_equals_r(case):
    start = np.array(case["init_centers"])
    fit = fit_kmeans(np.array(REFERENCE["data"][case["dataset"]]), len(start), init=start, tol=0)
    assert_array_equal(fit.labels + 1, case["cluster"])
    assert_allclose(fit.centres, case["centers"], atol=1e-13)
    assert fit.inertia == pytest.approx(case["tot.withinss"], rel=1e-13)
    assert fit.iterations == case["iter"]


def test_the_ten_point_example_pass_by_pass():
    X, passes = np.array(REFERENCE["ten_points"]["X"], float), REFERENCE["ten_points"]["passes"]
    labels = np.array(passes[0]["labels_in"])
    for expected in passes:
        assert_array_equal(labels, expected["labels_in"])
        squares = sums_of_squares(X, labels)
        assert_allclose(squares.centers, expected["centres"])
        for name in ("totss", "withinss", "tot_withinss", "betweenss"):
            assert_allclose(getattr(squares, name), expected[name])
        one_pass = fit_kmeans(X, 2, init=labels, max_iter=1, tol=0)
        labels = np.array(expected["labels_out"])
        assert_allclose(one_pass.centres, sums_of_squares(X, labels).centers)
    fit = fit_kmeans(X, 2, init=passes[0]["labels_in"], tol=0)
    assert_array_equal(fit.labels + 1, labels)
    assert fit.iterations == len(passes)
    assert fit_kmeans(X, 2, seed=0).inertia == pytest.approx(REFERENCE["ten_points"]["optimum"])


@pytest.mark.parametrize("seed", range(12))
def test_follows_the_slow_oracle(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rng.integers(2000, 4000), rng.integers(1, 40)))
    k, weights = rng.choice([2, 7, 21, 90]), rng.random(len(X)) if seed % 2 else None
    centres, labels = oracle.lloyd(X, X[:k], 6, weights)
    fit = fit_kmeans(X, k, weights=weights, init=X[:k], max_iter=6, tol=0)
    assert_array_equal(fit.labels, labels)
    assert_allclose(fit.centres, centres, atol=1e-13)


@pytest.mark.parametrize("tol", [0, 1e-4])
def test_stops_where_scikit_learn_does_on_ordinary_data(tol):
    X = np.random.default_rng(0).standard_normal((20_000, 5))
    fit = fit_kmeans(X, 6, init=X[:6], tol=tol, max_iter=1000)
    peer = ScikitKMeans(6, init=X[:6], tol=tol, max_iter=1000).fit(X)
    assert fit.ending == ("tolerance" if tol else "fixed point")
    assert fit.iterations == peer.n_iter_
    assert_array_equal(fit.labels, peer.labels_)


@pytest.mark.parametrize("far", [0, 1e3, 1e30])
def test_empty_clusters_are_repaired(far):
    X, _ = oracle.blobs(500, 3, 5)
    fit = fit_kmeans(X, 5, init=np.vstack([X[0], np.full((4, 3), far)]))
    assert fit.converged
    assert fit.found == len(set(fit.labels)) == 5
    oracle.assert_nearest(X, fit.centres, fit.labels)

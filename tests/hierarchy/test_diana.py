import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import cophenet, is_isomorphic, is_monotonic, is_valid_linkage
from scipy.spatial.distance import pdist

from coterie.hierarchy import cut, diana, divisive, divisive_coefficient
from tests.hierarchy.oracles import SIX_POINTS, diana_heights, reference, sample


def test_the_six_point_example():
    # cluster::diana(cbind(c(1,1.5,5,3,4,3), c(1,1.5,5,4,4,3.5)))
    Z = divisive(SIX_POINTS)
    assert Z[:, :2].tolist() == [[3, 5], [0, 1], [4, 6], [2, 8], [7, 9]]
    assert_allclose(Z[:, 2], [0.5, 0.7071067811865476, 1.118033988749895, 2.5, 5.656854249492381])
    assert divisive_coefficient(Z) == pytest.approx(0.8222732021168747)


@pytest.mark.parametrize("name", ["book6", "random", "ruspini", "usarrests_scaled"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_equals_r(name, metric):
    case = reference(f"r_diana_{name}")
    Z = divisive(case["X"], metric)
    assert_allclose(Z, case[metric]["scipy_linkage"], rtol=1e-12)
    assert divisive_coefficient(Z) == pytest.approx(case[metric]["dc"])
    for k, labels in case[metric]["cutree"].items():
        assert_array_equal(cut(Z, int(k)) + 1, labels)


@pytest.mark.parametrize("kind", ["noise", "blobs", "outliers", "far sites", "copies"])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock"])
def test_equals_recomputing_every_mean(kind, metric):
    X = sample(kind, 130, 3)
    Z = divisive(X, metric)
    assert is_monotonic(Z)
    assert_allclose(cophenet(divisive(pdist(X, metric))), cophenet(Z), rtol=1e-10)
    assert_allclose(cophenet(Z), diana_heights(pdist(X, metric)), rtol=1e-10)


def test_a_sentinel_leaves_no_trace_in_the_running_sums():
    X = sample("blobs", 100, 2)
    Z = divisive(np.vstack([X, [1e18, 0]]))
    assert_allclose(Z[:-1, 2], divisive(X)[:, 2], rtol=1e-12)


def test_pausing_for_ctrl_c_and_threads_change_nothing(monkeypatch):
    X = sample("survey", 300, 4)
    expected = divisive(X, n_jobs=1)
    monkeypatch.setattr(diana, "_WORK_PER_CALL", 0)
    assert_array_equal(divisive(X, n_jobs=3), expected)


@pytest.mark.parametrize("kind", ["blobs", "survey"])
@pytest.mark.parametrize("splits", [0, 1, 7, 500])
def test_stopping_early_keeps_the_top_of_the_tree(kind, splits):
    X = sample(kind, 200, 3)
    top, whole = divisive(X, splits=splits), divisive(X)
    assert is_valid_linkage(top)
    for k in range(1, min(splits + 2, 30)):
        assert_array_equal(cut(top, k), cut(whole, k))


def test_in_split_order_no_cut_depends_on_the_order_of_the_rows():
    X = sample("noise", 60, 30)
    forward, backward = divisive(X, like_r=False), divisive(X[::-1], like_r=False)
    assert not np.array_equal(forward, divisive(X))
    assert_allclose(cophenet(forward), cophenet(divisive(X)))
    for k in range(1, 60):
        assert is_isomorphic(cut(forward, k), cut(backward, k)[::-1])


def test_refusals():
    with pytest.raises(ValueError, match="not negative"):
        divisive([1, -1, 2])
    with pytest.raises(ValueError, match="splits must be a whole number"):
        divisive(SIX_POINTS, splits=-1)

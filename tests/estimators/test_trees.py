import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import is_isomorphic
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from coterie import AgglomerativeClustering, DivisiveClustering
from coterie.hierarchy import METHODS, cut, divisive, divisive_coefficient, linkage
from tests.hierarchy.oracles import sample

X, NEW = sample("noise", 120, 3), sample("noise", 40, 3, seed=1)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [AgglomerativeClustering(), AgglomerativeClustering(linkage="average"), DivisiveClustering()],
)
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", ["ward", "complete", "average", "single"])
@pytest.mark.parametrize(
    "where", [{"n_clusters": 7}, {"n_clusters": None, "distance_threshold": 1}]
)
def test_equals_scikit_learn(method, where):
    ours = AgglomerativeClustering(linkage=method, **where).fit(X)
    theirs = cluster.AgglomerativeClustering(linkage=method, compute_distances=True, **where).fit(X)
    if method != "single":  # there, scikit-learn's numbering follows its unsorted children
        assert_array_equal(ours.labels_, theirs.labels_)
    assert is_isomorphic(ours.labels_, theirs.labels_)
    assert_array_equal(ours.children_, np.sort(theirs.children_))
    assert_allclose(ours.distances_, theirs.distances_)
    assert (ours.n_clusters_, ours.n_leaves_) == (theirs.n_clusters_, theirs.n_leaves_)


@pytest.mark.parametrize("method", METHODS)
def test_keeps_the_weighted_tree(method):
    weights = np.linspace(0, 3, len(X))
    model = AgglomerativeClustering(5, linkage=method).fit(X, sample_weight=weights)
    assert_array_equal(model.linkage_matrix_, linkage(X, method, weights=weights))
    assert is_isomorphic(model.labels_, cut(model.linkage_matrix_, 5))


def test_a_threshold_on_a_tree_whose_heights_fall():
    rows = [[0, 0], [1, 0], [0.5, 0.9]]  # the first two merge at 1, and then the third at 0.9
    for threshold, groups in ((0.95, 3), (1, 3), (1.01, 1)):
        model = AgglomerativeClustering(None, linkage="centroid", distance_threshold=threshold)
        assert model.fit(rows).n_clusters_ == groups


def distance_to_group(method, metric, row, members, weights):
    """From the definitions, building the group's own tree where the linkage depends on it."""
    distances = cdist([row], members, metric)[0]
    shares = weights / weights.sum()
    if method in ("weighted", "median") and len(members) > 1:
        nodes = list(np.eye(len(members)))
        for a, b, *_ in linkage(members, method, metric):
            nodes.append((nodes[int(a)] + nodes[int(b)]) / 2)
        shares = nodes[-1]
    to_centre = np.linalg.norm(row - shares @ members)
    return {
        "single": distances.min(),
        "complete": distances.max(),
        "ward": weights.sum() / (weights.sum() + 1) * to_centre**2,
        "centroid": to_centre,
        "median": to_centre,
    }.get(method, shares @ distances)


@pytest.mark.parametrize(
    ("method", "metric"),
    [
        *((method, "euclidean") for method in (*METHODS, "divisive")),
        *((method, metric) for method in METHODS[:4] for metric in ("cityblock", "cosine")),
    ],
)
def test_new_rows_go_to_the_group_that_they_would_merge_with(method, metric):
    weights = np.random.default_rng(0).integers(4, size=len(X)).astype(float)
    model = AgglomerativeClustering(6, linkage=method, metric=metric)
    model = DivisiveClustering(6) if method == "divisive" else model
    model = pickle.loads(pickle.dumps(model.fit(X, sample_weight=weights)))
    groups = [(model.labels_ == label) & (weights > 0) for label in range(6)]
    table = [[distance_to_group(method, metric, r, X[g], weights[g]) for g in groups] for r in NEW]
    assert_array_equal(model.predict(NEW), np.argmin(table, axis=1))


@pytest.mark.parametrize("rows", [900, 11_000])  # a scan, and a k-d tree
def test_single_linkage_places_a_row_with_its_nearest(rows):
    fitted = np.random.default_rng(0).normal(0, 5, (rows, NEW.shape[1]))
    model = AgglomerativeClustering(rows // 2, linkage="single").fit(fitted)
    assert_array_equal(model.predict(NEW), model.labels_[cdist(NEW, fitted).argmin(axis=1)])


def test_precomputed_distances_fit_and_predict_like_rows():
    on_rows = AgglomerativeClustering(5, linkage="average").fit(X)
    given = AgglomerativeClustering(5, linkage="average", metric="precomputed").fit(cdist(X, X))
    assert_array_equal(given.labels_, on_rows.labels_)
    assert_array_equal(given.predict(cdist(NEW, X)), on_rows.predict(NEW))


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_a_learnt_metric_does_not_depend_on_the_other_new_rows(metric):
    model = AgglomerativeClustering(5, linkage="complete", metric=metric).fit(X)
    assert_array_equal(model.predict(np.vstack([NEW, [1e3, 0, 0]]))[:-1], model.predict(NEW))


@pytest.mark.parametrize("model", [AgglomerativeClustering(5), DivisiveClustering(5)])
def test_equal_rows_are_never_split(model):
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)"):
        labels = model.fit_predict(X[np.arange(30) % 3])
    assert is_isomorphic(labels, np.arange(30) % 3)
    assert model.n_clusters_ == 3


def test_divisive_clustering_and_its_early_stop():
    Z, whole = divisive(X, like_r=False), DivisiveClustering(4).fit(X)
    assert is_isomorphic(whole.labels_, cut(Z, 4))
    assert whole.divisive_coefficient_ == divisive_coefficient(Z)
    top = DivisiveClustering(4, compute_full_tree=False).fit(X)
    assert_array_equal(top.labels_, whole.labels_)
    assert np.isnan(top.divisive_coefficient_)


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({"connectivity": np.eye(120)}, X, "connectivity is not supported"),
        ({"metric": "cityblock"}, X, "only work with euclidean"),
        ({"n_clusters": 121}, X, "more clusters than samples"),
        ({"linkage": "mean"}, X, "one of single"),
        ({}, cdist(X, X), "metric='precomputed'"),
        ({}, [[0, 1], [np.nan, 2], [3, 3]], "NaN at row 1, column 0"),
    ],
)
def test_refusals(options, rows, message):
    with pytest.raises(ValueError, match=message):
        AgglomerativeClustering(**options).fit(rows)

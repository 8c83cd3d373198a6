"""`KMeans` keeps scikit-learn's contract."""

import multiprocessing
import os
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from coterie import KMeans, kmeans_plusplus
from tests.kmeans.oracle import blobs, same_groups

X, TRUTH = blobs(300, 4, 3)


@parametrize_with_checks([KMeans(), KMeans(n_init=2)])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_keep_their_column_names(library):
    frame = library.DataFrame(dict(zip("abcd", X.T, strict=True)))
    model = KMeans(3, random_state=0).fit(frame)
    assert_array_equal(model.labels_, KMeans(3, random_state=0).fit_predict(X))
    assert list(model.feature_names_in_) == list("abcd")
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("bacd")])
    distances = model.set_output(transform=library.__name__).transform(frame)
    assert list(distances.columns) == ["kmeans0", "kmeans1", "kmeans2"]
    assert not hasattr(model.fit(X), "feature_names_in_")


def test_pickles_and_works_in_pipelines():
    pipeline = make_pipeline(StandardScaler(), KMeans(random_state=0))
    search = GridSearchCV(pipeline, {"kmeans__n_clusters": [2, 3]}, cv=2).fit(X)
    assert same_groups(pickle.loads(pickle.dumps(search)).predict(X), TRUTH)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("rows", "k"), [(1, 1), (40, 3), (101, 16), (5000, 37)])
def test_transform_and_score_measure_from_the_centres(dtype, rows, k):
    rng = np.random.default_rng(0)
    data, weights = (rng.random((rows, 7)) + 1000).astype(dtype), rng.random(rows)
    model = KMeans(k, random_state=0).fit(data)
    expected = cdist(data, model.cluster_centers_)
    assert model.cluster_centers_.dtype == model.transform(data).dtype == dtype
    assert_allclose(model.transform(data), expected, rtol=10 * np.finfo(dtype).eps)
    assert -model.score(data) == pytest.approx(model.inertia_)
    assert -model.score(data, sample_weight=weights) == pytest.approx(
        expected.min(1) ** 2 @ weights
    )


@pytest.mark.parametrize(
    "init",
    [
        "k-means++",
        "random",
        "random-partition",
        X[:3],
        TRUTH,
        np.array(list("abc"))[TRUTH],
        lambda X, k, random_state: X[random_state.choice(len(X), k)],
    ],
    ids=["k-means++", "random", "partition", "centres", "labels", "text labels", "function"],
)
def test_every_kind_of_start(init):
    assert same_groups(KMeans(3, init=init, random_state=0).fit_predict(X), TRUTH)


def test_given_labels_keep_their_numbers():
    assert_array_equal(KMeans(3, init=2 - TRUTH).fit_predict(X), 2 - TRUTH)


@pytest.mark.parametrize("state", [int, np.random.RandomState, np.random.default_rng])
def test_the_seed_decides_the_result(state):
    noise = np.random.default_rng(0).random((2000, 5))
    a, b, c = (KMeans(9, n_init=1, random_state=state(seed)).fit(noise) for seed in (1, 1, 2))
    assert a.inertia_ == b.inertia_ != c.inertia_


def test_sparse_input_equals_dense():
    model = KMeans(3, random_state=0).fit(sparse.csr_array(X))
    assert_array_equal(model.labels_, KMeans(3, random_state=0).fit_predict(X))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_clusters": 0}, "n_clusters"),
        ({"n_clusters": 2.5}, "n_clusters"),
        ({"n_clusters": 301}, "n_samples=300"),
        ({"n_init": "many"}, "n_init"),
        ({"max_iter": 0}, "max_iter"),
        ({"tol": -1}, "tol"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"init": "best"}, "init must be"),
        ({"init": TRUTH}, "3 distinct labels"),
        ({"init": np.full((8, 4), np.nan)}, "init contains NaN"),
    ],
    ids=str,
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**parameters).fit(X)


def _inertia(seed):
    return KMeans(6, random_state=seed, n_jobs=2).fit(blobs(20_000, 8, 9)[0]).inertia_


def test_several_threads_may_fit_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(_inertia, range(4))) == list(map(_inertia, range(4)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_may_fit_after_its_parent():
    expected = _inertia(0)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(_inertia(0) != expected)
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("start", [{}, {"n_init": 1}], ids=str)
def test_extra_memory_is_under_one_float32_copy(start):
    data, _ = blobs(400_000, 32, 8)
    KMeans(8, **start).fit(data[:20_000])  # loading the kernels is not the fit's memory
    tracemalloc.start()
    KMeans(8, **start).fit(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data.size * 4


@pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
def test_seeding_alone_takes_one_weighted_row_of_each_group(held):
    groups = np.arange(400) % 5
    rows = np.eye(5)[groups] * 1000 + np.random.default_rng(0).random((400, 5))
    weights = (groups > 0) * 2.0
    centres, chosen = kmeans_plusplus(held(rows), 4, sample_weight=weights, random_state=0)
    assert_array_equal(centres, rows[chosen])
    assert sorted(groups[chosen]) == [1, 2, 3, 4]
    with pytest.raises(ValueError, match="n_samples=400"):
        kmeans_plusplus(held(rows), 401)

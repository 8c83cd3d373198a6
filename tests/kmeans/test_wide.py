"""Wide and sparse rows, which are searched on their leading components."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn import cluster
from sklearn.preprocessing import normalize

from coterie import KMeans
from coterie.compute.checks import EQUAL_WEIGHTS
from coterie.compute.components import dense_components, sparse_components
from coterie.compute.quantised import quantise
from coterie.compute.simd import LANES
from coterie.compute.sparse_rows import as_sparse
from coterie.compute.threads import Team
from tests.kmeans.oracle import assert_nearest, blobs, same_groups


def topics(rows, words, k, seed=0):
    """Counts of 30 words a row, a third of them from the row's topic."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(k, size=rows)
    columns = rng.integers(words, size=(rows, 30))
    columns[:, :10] = truth[:, None] * 25 + rng.integers(25, size=(rows, 10))
    cells = np.repeat(np.arange(rows), 30), columns.ravel()
    return sparse.coo_array((np.ones(30 * rows), cells), (rows, words)), truth


@pytest.mark.parametrize("kind", ["dense", "sparse"])
@pytest.mark.parametrize("rank", [3, 150])
def test_components_hold_what_the_exact_ones_do(kind, rank):
    rng = np.random.default_rng(0)
    X = (rng.standard_normal((1001, rank)) * 0.8 ** np.arange(rank)) @ rng.normal(size=(rank, 203))
    if kind == "dense":
        quantised = quantise(X, EQUAL_WEIGHTS, None, Team(1))
        X = X - quantised.frame.origin
        scores = dense_components(quantised.words, EQUAL_WEIGHTS, LANES, rng, Team(1))
    else:
        scores = sparse_components(
            as_sparse(sparse.csr_array(X)), EQUAL_WEIGHTS, LANES, rng, Team(1)
        )
    found, exact = (np.linalg.svd(own, compute_uv=False)[:3] for own in (scores, X))
    np.testing.assert_allclose(found / found[0], exact / exact[0], rtol=2e-3)


@pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("twist", ["none", "huge", "tiny", "offset", "far row", "far half"])
def test_wide_groups_are_found_whatever_else_is_there(held, twist):
    X, truth = blobs(900, 301, 6)
    X = X * {"huge": 2.0**660, "tiny": 2.0**-660}.get(twist, 1) + 5_400_000 * (twist == "offset")
    if twist == "far row":
        X[7, 0], truth[7] = 1e9, 6
    elif twist == "far half":
        X[truth < 3, :50] += 1e5
    model = KMeans(truth.max() + 1, random_state=0).fit(held(X))
    assert same_groups(model.labels_, truth)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_text_is_clustered_as_well_as_by_ten_starts_on_any_threads(metric):
    X = topics(1500, 3000, 8)[0].tocsr()
    X = sparse.csr_matrix(normalize(X.toarray()))
    one, three = (KMeans(8, metric=metric, random_state=0, n_jobs=n).fit(X) for n in (1, 3))
    assert np.array_equal(one.cluster_centers_, three.cluster_centers_)
    assert_nearest(X[:200].toarray(), one.cluster_centers_, one.labels_[:200])
    error = KMeans(8, init=one.labels_).fit(X).inertia_
    assert error <= 1.001 * cluster.KMeans(8, n_init=10, random_state=0).fit(X).inertia_


def test_rows_of_weight_zero_do_not_steer_the_search():
    (X, truth), noise = topics(1000, 2000, 5), topics(1000, 2000, 40, seed=1)[0] * 9
    model = KMeans(5, random_state=0)
    model.fit(sparse.vstack([X, noise]), sample_weight=np.repeat([1, 0], 1000))
    assert same_groups(model.labels_[:1000], truth)


def test_a_matrix_too_large_to_be_dense_is_never_made_so():
    X, truth = topics(20_000, 500_000, 3)
    tracemalloc.start()
    try:
        model = KMeans(3, random_state=0).fit(X)
        labels, peak = model.predict(X), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert same_groups(labels, truth)
    assert peak < 300e6


@pytest.mark.parametrize("factor", [0, 1e-200, 1e-20, 1e20, 1e200])
def test_new_sparse_rows_may_be_of_any_size(factor):
    X = topics(300, 900, 4)[0].tocsr()
    model, rows = KMeans(4, random_state=0).fit(X), X[:3] * factor
    np.testing.assert_allclose(model.transform(rows), model.transform(rows.toarray()))
    if factor < 1e100:
        assert model.score(rows) == pytest.approx(model.score(rows.toarray()))


@pytest.mark.parametrize("at", [0, 17, -1])
@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, "NaN"), (-np.inf, "inf"), (-1e300, "limit")]
)
def test_a_bad_stored_value_is_named(at, value, message):
    X = topics(301, 900, 4)[0].tocsr()
    X.data[at] = value
    with pytest.raises(ValueError, match=message):
        KMeans(2).fit(X)


def test_a_cell_that_is_stored_twice_counts_as_its_sum():
    cells = topics(300, 900, 4)[0]
    twice = sparse.csr_array((cells.data, cells.col, np.arange(301) * 30), cells.shape)
    models = [KMeans(4, init=cells.toarray()[:4]).fit(own) for own in (twice, cells.toarray())]
    assert models[0].inertia_ == pytest.approx(models[1].inertia_)
    assert twice.nnz == 9000

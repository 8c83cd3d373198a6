"""What Lloyd's loop may expect of every kind of `Rows`, and a fit of every kind of input."""

import dask.array as da
import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from coterie import KMeans
from coterie.compute import large_arrays
from coterie.compute.checks import EQUAL_WEIGHTS, as_matrix, read_only
from coterie.compute.dask_parts import DaskParts
from coterie.compute.parts import LocalParts
from coterie.compute.sparse_rows import as_sparse
from coterie.compute.threads import Team
from coterie.kmeans import fit
from coterie.kmeans.fit_parts import MatrixPart
from coterie.kmeans.rows.memory import MemoryRows
from coterie.kmeans.rows.parts import PartRows
from coterie.kmeans.sparse.rows import SparseRows
from tests.kmeans import oracle
from tests.kmeans.oracle import AWKWARD, assert_nearest, awkward, blobs, squared_distances


def uneven(count):
    """Lengths of parts, some of them empty."""
    return 0, 1, count // 5, 0, count - 1 - count // 5, 0


@pytest.fixture(params=["memory", "sparse", "parts", "dask"])
def rows_of(request):
    kind = request.param
    if kind == "dask":
        request.getfixturevalue("client")

    def make(X, k, weights=None):
        largest = 2 * float(np.abs(X).max())
        if kind == "memory":
            return MemoryRows(as_matrix(X), weights, Team(1))
        if kind == "sparse":
            return SparseRows(as_sparse(sparse.csr_array(X)), weights, k, largest, Team(1))
        cuts = np.cumsum(uneven(len(X)))[:-1]
        own = np.split(EQUAL_WEIGHTS if weights is None else read_only(weights), cuts)
        parts = list(map(MatrixPart, np.split(as_matrix(X), cuts), own))
        held = DaskParts(parts) if kind == "dask" else LocalParts(lambda: parts, 2)
        return PartRows(held, largest, X.dtype == np.float32)

    return make


@pytest.mark.parametrize("shape", AWKWARD)
def test_a_step_gives_the_means_of_the_nearest_rows(rows_of, shape):
    rng = np.random.default_rng(0)
    X, weights = awkward(shape, rng, 500, 7), rng.random(500)
    rows, centres = rows_of(X, 5, weights), X[:5] * (1 + 1e-9 * rng.random((5, 7)))
    for _ in range(2):
        step, squares = rows.step(centres), squared_distances(X, centres)
        labels = squares.argmin(axis=1)
        masses = np.bincount(labels, weights, 5)
        np.testing.assert_allclose(step.weights, masses, rtol=1e-12)
        for label in np.flatnonzero(masses):
            own, size = labels == label, np.abs(X[labels == label]).max(axis=0)
            mean = np.average(X[own], 0, weights[own])
            assert (np.abs(step.means[label] - mean) <= 1e-13 * size).all()
        moves = (((step.means - centres) * rows.scale) ** 2).sum(axis=1)
        assert (step.shift, step.gain) == pytest.approx((moves.sum(), moves @ masses))
        error = rows.error() / rows.scale / rows.scale
        assert error == pytest.approx(squares.min(axis=1) @ weights, rel=1e-9)
        centres = step.means


def test_the_variance_is_that_of_the_columns(rows_of):
    X = np.random.default_rng(1).normal(1e6, [1, 2, 30], (400, 3))
    rows = rows_of(X, 4)
    variance = rows.variance(rows.step(X[:4].copy())) / rows.scale / rows.scale
    assert variance == pytest.approx(X.var(axis=0).mean())


def test_a_tie_goes_to_the_lowest_label(rows_of):
    X = np.random.default_rng(2).integers(0, 5, (300, 2)).astype(float)
    centres = np.array([[1.0, 1], [3, 1], [1, 3], [3, 3], [1, 1]])
    sizes = np.bincount(squared_distances(X, centres).argmin(axis=1), minlength=5)
    step = rows_of(X, 5).step(centres)
    assert (step.weights.tolist(), step.empty) == (sizes.tolist(), 1)


def test_empty_clusters_take_the_farthest_rows_with_their_copies(rows_of):
    X = np.random.default_rng(3).random((200, 2))
    X[[0, 30, 199]], X[120] = (9, 0), (0, 5)
    rows = rows_of(X, 3)
    step = rows.refill(rows.step(np.full((3, 2), 0.5)))
    assert (step.weights.tolist(), step.empty) == ([196, 3, 1], 0)
    assert step.means[1:].tolist() == [[9, 0], [0, 5]]


def test_the_mean_of_copies_is_the_copy(rows_of):
    X = np.repeat(np.random.default_rng(4).random((2, 9), np.float32), 77, axis=0)
    rows = rows_of(X, 2)
    means = rows.step(X[[0, 77]].astype(float) + 0.01).means
    assert np.array_equal(means, X[[0, 77]])
    assert (rows.step(means).shift, rows.error()) == (0, 0)


@pytest.fixture(params=["array", "sparse", "memmap", "dask"])
def held(request, tmp_path, monkeypatch):
    """Puts an array where the rows are to live. No size is too small to stay there."""
    monkeypatch.setattr(large_arrays, "SMALL_BYTES", 0)
    monkeypatch.setattr(fit, "_MOST_CELLS_TO_FILL", 0)
    if request.param == "dask":
        request.getfixturevalue("client")

    def mapped(X):
        np.save(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.npy", X)
        return np.load(path, mmap_mode="r")

    return {
        "array": np.asarray,
        "sparse": sparse.csr_matrix,
        "memmap": mapped,
        "dask": lambda X: da.from_array(X, (uneven(len(X)), 2)),
    }[request.param]


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
def test_given_centres_descend_as_the_textbook_does(held, dtype):
    rng = np.random.default_rng(5)
    X, weights = (rng.standard_normal((600, 5)) * 300).astype(dtype), rng.integers(0, 4, 600)
    model = KMeans(4, init=X[:4], max_iter=3, tol=0)
    with pytest.warns(ConvergenceWarning):
        model.fit(held(X), sample_weight=weights)
    centres, labels = oracle.lloyd(X.astype(float), X[:4], 3, weights)
    assert model.cluster_centers_.dtype == (np.float32 if dtype == np.float32 else np.float64)
    np.testing.assert_allclose(model.cluster_centers_, centres, rtol=1e-5)
    squares = squared_distances(X, model.cluster_centers_)
    assert np.array_equal(np.asarray(model.labels_), labels)
    assert np.array_equal(np.asarray(model.predict(held(X))), labels)
    np.testing.assert_allclose(np.asarray(model.transform(held(X))), squares**0.5, rtol=1e-4)
    assert model.inertia_ == pytest.approx(squares.min(axis=1) @ weights)
    assert model.score(held(X), sample_weight=weights) == pytest.approx(-model.inertia_)


@pytest.mark.parametrize("factor", [1, 2.0**660, 2.0**-660])
def test_the_default_finds_every_group_at_any_scale(held, factor):
    X, truth = blobs(1500, 6, 12)
    labels = np.asarray(KMeans(12, random_state=0).fit_predict(held(X * factor)))
    assert oracle.same_groups(labels, truth)


@pytest.mark.parametrize("init", ["k-means++", "random", "random-partition"])
def test_plain_starts_end_at_a_fixed_point(held, init):
    X = blobs(300, 3, 4, spread=0.5)[0] + 5_400_000
    model = KMeans(4, init=init, n_init=2, tol=0, random_state=0).fit(held(X))
    labels = np.asarray(model.labels_)
    assert_nearest(X, model.cluster_centers_, labels)
    means = [X[labels == label].mean(axis=0) for label in range(4)]
    np.testing.assert_allclose(model.cluster_centers_, means, rtol=1e-14)


def test_fewer_distinct_rows_than_clusters(held):
    X = np.random.default_rng(6).random((3, 4))[np.arange(90) % 3]
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)"):
        model = KMeans(5, random_state=0).fit(held(X))
    assert model.inertia_ == 0
    assert np.array_equal(model.cluster_centers_[np.asarray(model.labels_)], X)


def test_cosine_is_spherical_k_means(held):
    rng = np.random.default_rng(7)
    X = rng.standard_normal((400, 6)) * 10.0 ** rng.integers(-200, 200, (400, 1))
    X[[5, 300]], weights = 0, rng.random(400)
    sizes = np.abs(X).max(axis=1, keepdims=True)
    unit = X / np.where(sizes, sizes, 1)
    unit /= np.maximum(np.linalg.norm(unit, axis=1, keepdims=True), 1)
    model = KMeans(5, init=X[:5], metric="cosine", tol=0).fit(held(X), sample_weight=weights)

    centres, before = unit[:5], None
    while not np.array_equal(before, labels := (unit @ centres.T).argmax(axis=1)):
        centres = np.stack([weights[labels == j] @ unit[labels == j] for j in range(5)])
        centres, before = centres / np.linalg.norm(centres, axis=1, keepdims=True), labels
    distances = 1 - unit @ centres.T
    np.testing.assert_allclose(model.cluster_centers_, centres, atol=1e-12)
    assert np.array_equal(np.asarray(model.labels_), labels)
    assert np.array_equal(np.asarray(model.predict(held(X))), labels)
    np.testing.assert_allclose(np.asarray(model.transform(held(X))), distances, atol=1e-9)
    assert model.inertia_ == pytest.approx(distances.min(axis=1) @ weights)
    assert model.score(held(X), sample_weight=weights) == pytest.approx(-model.inertia_)


def test_bad_input_is_named(held):
    X = np.ones((50, 3))
    with pytest.raises(ValueError, match="n_samples=50"):
        KMeans(51).fit(held(X))
    with pytest.raises(ValueError, match="row 40 has -1"):
        KMeans(2).fit(held(X), sample_weight=np.where(np.arange(50) == 40, -1, 1))
    with pytest.raises(ValueError, match="All weights are zero"):
        KMeans(2).fit(held(X), sample_weight=np.zeros(50))
    with pytest.raises(ValueError, match="all zeros"):
        KMeans(2, metric="cosine").fit(held(X * 0))
    with pytest.raises(ValueError, match="expecting 3 features"):
        KMeans(1).fit(X).predict(held(np.ones((50, 4))))
    X[[33, 44], 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 33, column 1"):
        KMeans(2).fit(held(X))

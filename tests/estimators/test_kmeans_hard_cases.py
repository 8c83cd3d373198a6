"""Inputs that well-known tools get wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from coterie import KMeans
from tests.kmeans.oracle import assert_nearest, blobs, same_groups

STARTS = [{}, {"n_init": 1}, {"init": "random"}, {"init": "random-partition"}]
every_start = pytest.mark.parametrize("start", STARTS, ids=str)
small_and_large = pytest.mark.parametrize("rows", [600, 30_000])


@small_and_large
@pytest.mark.parametrize(
    ("origin", "gap", "dtype"),
    [
        ((500_000, 5_400_000), 200, np.float32),
        ((1.7e9,), 20_000, np.float32),
        ((1.7e12,), 50, float),
    ],
    ids=["map coordinates", "timestamps", "epoch milliseconds"],
)
def test_groups_far_from_zero(rows, origin, gap, dtype):
    truth = np.arange(rows) % 3
    noise = np.random.default_rng(0).normal(0, gap / 20, (rows, len(origin)))
    X = (origin + truth[:, None] * gap + noise).astype(dtype)
    model = KMeans(3, random_state=0).fit(X)
    assert same_groups(model.labels_, truth)
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(model.transform(X).argmin(axis=1), model.labels_)
    assert_nearest(X, model.cluster_centers_, model.labels_)


@small_and_large
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_two_far_sites_with_three_groups_each(rows, dtype):
    truth = np.arange(rows) % 6
    X = np.random.default_rng(0).normal(0, 5, (rows, 2)) + np.array([500_000, 5_400_000])
    X += (truth % 3 * 200 + truth // 3 * 1e6)[:, None]
    assert same_groups(KMeans(6, random_state=0).fit_predict(X.astype(dtype)), truth)


@pytest.mark.parametrize("sentinel", [9999, 1e18, 1e200])
def test_a_sentinel_does_not_end_the_fit_early(sentinel):
    X = np.random.default_rng(0).random((5000, 2))
    spoilt = np.vstack([X, [sentinel] * 2])
    clean = KMeans(8, init=X[:8]).fit(X).inertia_
    assert KMeans(9, init=spoilt[[*range(8), -1]]).fit(spoilt).inertia_ < clean * 1.002
    best = KMeans(8, random_state=0).fit(X).inertia_
    # Past a range of 1e20, the search sees the rest as one point, and the fit is one plain start.
    slack = 1.002 if sentinel < 1e20 else 1.05
    assert KMeans(9, random_state=0).fit(spoilt).inertia_ < best * slack


@every_start
@small_and_large
def test_weight_zero_equals_deleting_the_row(start, rows):
    X = np.random.default_rng(0).random((rows, 2))
    without = KMeans(5, random_state=0, **start).fit(X)
    spoilt = np.vstack([[9999, 9999], X])
    model = KMeans(5, random_state=0, **start).fit(spoilt, sample_weight=np.arange(rows + 1) > 0)
    assert_array_equal(model.cluster_centers_, without.cluster_centers_)
    assert_array_equal(model.labels_, without.predict(spoilt))
    assert model.inertia_ == without.inertia_


def test_reaching_max_iter_warns():
    X = np.random.default_rng(0).random((3000, 2))
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert not KMeans(20, init=X[:20], max_iter=2).fit(X).converged_
    assert KMeans(20, init=X[:20]).fit(X).converged_ is True


@every_start
@small_and_large
@pytest.mark.parametrize("distinct", [1, 3])
def test_fewer_distinct_rows_than_k(start, rows, distinct):
    truth = np.arange(rows) % distinct
    X = np.array([[0.1, 0.7], [0.3, 0.7], [1e6, 0.2]])[truth]
    with pytest.warns(ConvergenceWarning, match=rf"distinct clusters \({distinct}\)"):
        model = KMeans(5, random_state=0, **start).fit(X)
    assert same_groups(model.labels_, truth)
    assert set(model.labels_) == set(range(distinct))
    assert model.inertia_ == 0
    assert model.converged_
    assert all((centre == X).all(axis=1).any() for centre in model.cluster_centers_)
    assert_array_equal(model.predict(X), model.labels_)


@every_start
@pytest.mark.parametrize("rows", [1000, 80_000])
def test_many_equal_rows_and_seven_others(start, rows):
    X = np.full((rows, 3), 0.1)
    X[500:507] = np.random.default_rng(0).random((7, 3))
    model = KMeans(8, random_state=0, **start).fit(X)
    assert len(set(model.labels_)) == 8
    assert model.inertia_ == 0


@every_start
@pytest.mark.parametrize(("rows", "k"), [(600, 5), (13_000, 5), (4000, 90)])
@pytest.mark.parametrize(
    ("dtype", "power"), [(float, 664), (float, -664), (np.float32, 100), (np.float32, -90)]
)
def test_extreme_scales_give_the_labels_of_the_unscaled_data(start, rows, k, dtype, power):
    X = np.random.default_rng(0).standard_normal((rows, 3)).astype(dtype)
    plain, scaled = (KMeans(k, random_state=0, **start).fit(x) for x in (X, np.ldexp(X, power)))
    assert_array_equal(scaled.labels_, plain.labels_)
    assert_array_equal(scaled.predict(np.ldexp(X, power)), plain.labels_)
    assert_allclose(
        np.ldexp(scaled.transform(np.ldexp(X, power)), -power), plain.transform(X), 1e-6
    )


def test_one_far_row_does_not_change_the_labels_of_its_batch():
    X, _ = blobs(500, 4, 6)
    model = KMeans(6, random_state=0).fit(X)
    for far in (1e18, 1e60, 1e280):
        assert_array_equal(model.predict(np.vstack([X, [far] * 4]))[:-1], model.labels_)


@pytest.mark.parametrize("given", [False, True])
def test_integer_weights_equal_repeated_rows(given):
    rng = np.random.default_rng(0)
    X, counts = rng.random((5000 if given else 200, 3)), rng.integers(0, 5, 5000)
    counts, start = counts[: len(X)], {"init": X[:7]} if given else {"random_state": 0}
    weighted = KMeans(7, **start).fit(X, sample_weight=counts)
    repeated = KMeans(7, **start).fit(X.repeat(counts, axis=0))
    assert_array_equal(weighted.labels_.repeat(counts), repeated.labels_)
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, rtol=1e-15)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)


@pytest.mark.parametrize("factor", [1e-300, 1e300])
def test_the_scale_of_the_weights_does_not_matter(factor):
    X, truth = blobs(2000, 2, 4)
    weights = np.random.default_rng(0).random(2000) * factor
    assert same_groups(KMeans(4, random_state=0).fit_predict(X, sample_weight=weights), truth)


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, -1, 1], "row 1"), ([0, 0, 0], "zero"), ([1, 1, np.nan], "row 2"), ([1, 1], "each of 3")],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        KMeans(2).fit(np.eye(3), sample_weight=weights)


@pytest.mark.parametrize(("rows", "columns", "k"), [(900, 4, 6), (70_000, 6, 8), (25_000, 20, 70)])
@pytest.mark.parametrize("start", [{}, {"n_init": 2}], ids=str)
def test_the_thread_count_changes_no_bit(rows, columns, k, start):
    rng = np.random.default_rng(0)
    X, weights = rng.lognormal(size=(rows, columns)), rng.random(rows)
    one, *others = (
        KMeans(k, random_state=0, n_jobs=threads, **start).fit(X, sample_weight=weights)
        for threads in (1, 2, 4)
    )
    for other in others:
        assert other.cluster_centers_.tobytes() == one.cluster_centers_.tobytes()
        assert_array_equal(other.labels_, one.labels_)
        assert (other.inertia_, other.n_iter_) == (one.inertia_, one.n_iter_)


def _read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


LAYOUTS = {
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "read-only": _read_only,
    "integer": lambda X: X.astype(np.int16),
    "big-endian": lambda X: X.astype(">f8"),
    "half": lambda X: X.astype(np.float16),
    "unaligned": lambda X: np.frombuffer(b"x" + X.tobytes(), offset=1).reshape(X.shape),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("columns", [1, 3])
def test_any_layout_gives_the_same_labels_and_is_left_unchanged(layout, columns):
    X = np.random.default_rng(0).integers(0, 200, (1500, columns)).astype(float)
    given = LAYOUTS[layout](X)
    model = KMeans(4, random_state=0, copy_x=False).fit(given)
    assert_array_equal(model.labels_, KMeans(4, random_state=0).fit_predict(X))
    assert_array_equal(model.predict(given), model.labels_)
    assert_array_equal(given, X)


@pytest.mark.parametrize("rows", [50, 400_000])
@pytest.mark.parametrize(
    ("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")]
)
def test_nan_and_infinity_are_refused_with_row_and_column(rows, value, word):
    X, _ = blobs(rows, 3, 2)
    model = KMeans(2).fit(X[:50])
    X[rows - 3, 2] = value
    unweighted = np.arange(rows) != rows - 3
    calls = KMeans(2).fit, model.predict, model.transform, model.score
    for call in (*calls, lambda X: KMeans(2).fit(X, sample_weight=unweighted)):
        with pytest.raises(ValueError, match=f"{word} at row {rows - 3}, column 2"):
            call(X)


def test_values_whose_sums_would_overflow_are_refused():
    with pytest.raises(ValueError, match="limit"):
        KMeans(2).fit([[0.0], [1.0], [1.7e308], [1.7e308]])

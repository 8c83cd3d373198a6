import _thread
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy as scipy_hierarchy
from scipy.spatial.distance import pdist, squareform

from coterie.compute import memory, progress
from coterie.hierarchy import (
    METHODS,
    cut,
    direct,
    divisive,
    divisive_coefficient,
    leaf_order,
    linkage,
    measures,
)
from tests.hierarchy.oracles import SIX_POINTS, reference, replay, sample

every_method = pytest.mark.parametrize("method", METHODS)
every_tree = pytest.mark.parametrize("method", [*METHODS, "divisive"])


def tree(y, method, **options):
    return divisive(y, **options) if method == "divisive" else linkage(y, method, **options)


@every_method
@pytest.mark.parametrize(("rows", "columns"), [(2, 1), (3, 2), (17, 1), (150, 3), (90, 60)])
def test_equals_scipy_on_rows_and_on_distances(method, rows, columns):
    X = sample("blobs", rows, columns)
    expected, y = scipy_hierarchy.linkage(X, method), pdist(X)
    assert_allclose(linkage(X, method), expected, rtol=1e-12)
    assert_allclose(linkage(y, method), expected, rtol=1e-12)
    assert_allclose(linkage(squareform(y), method, "precomputed"), expected, rtol=1e-12)
    assert_array_equal(y, pdist(X))


@pytest.mark.parametrize("method", METHODS[:4])
@pytest.mark.parametrize(
    "metric",
    [
        *("braycurtis", "canberra", "chebyshev", "cityblock", "correlation", "cosine"),
        *("jensenshannon", "mahalanobis", "minkowski", "seuclidean", "sqeuclidean", "Cosine"),
        lambda a, b: np.abs(a - b).sum() ** 0.5,
    ],
)
def test_takes_scipys_metrics(method, metric):
    X = np.abs(sample("blobs", 70, 5))
    assert_allclose(linkage(X, method, metric), scipy_hierarchy.linkage(X, method, metric), 1e-9)


@pytest.mark.parametrize("metric", ["hamming", "jaccard", "dice", "yule", "russellrao"])
def test_takes_boolean_metrics(metric):
    X = sample("noise", 70, 24) > 0
    replay(linkage(X, "average", metric), pdist(X, metric), "average")


@pytest.mark.parametrize("metric", [*measures.MEASURES, "sokalsneath"])
def test_distances_are_scipys_to_the_last_digit_on_threads(metric, monkeypatch):
    monkeypatch.setattr(direct, "_CELLS_PER_CALL", 200_000)
    X = sample("noise", 700, 9).round()  # with zeros, and rows that share them
    X = X > 0 if metric == "sokalsneath" else X
    X[:, 0] = 7
    for method in ("single", "average"):
        assert_array_equal(linkage(X, method, metric), linkage(pdist(X, metric), method))


@pytest.mark.parametrize("method", ["single", "average"])
def test_a_distance_that_is_not_finite_is_refused(method):
    for X, metric in [([[0, 0], [1, 2], [0, 0]], "braycurtis"), ([[-1e308], [1e308]], "cityblock")]:
        with pytest.raises(ValueError, match="finite"):
            linkage(X, method, metric)


def test_sparse_rows_are_refused():
    with pytest.raises(TypeError, match="dense"):
        linkage(sparse.eye_array(5, 3))


def test_copies_of_a_matrix_are_refused_before_they_are_made(monkeypatch):
    y = np.ones(6000 * 5999 // 2)
    monkeypatch.setattr(memory, "available_memory", lambda: 1e8)
    for given, weights in [(y, np.arange(6000)), (y * 1e200, None), (y.astype("f4"), None)]:
        with pytest.raises(MemoryError, match=r"0\.1 GB is available"):
            linkage(given, weights=weights)


@every_method
@pytest.mark.parametrize(("rows", "columns"), [(2, 1), (3, 2), (9, 1), (40, 3), (130, 5)])
def test_optimal_ordering_equals_scipys(method, rows, columns, monkeypatch):
    monkeypatch.setattr(leaf_order, "_WORK_PER_TASK", 20_000)
    X = sample("blobs", rows, columns)
    expected = scipy_hierarchy.linkage(X, method, optimal_ordering=True)
    for y in (X, pdist(X)):
        assert_allclose(linkage(y, method, optimal_ordering=True), expected)


@pytest.mark.parametrize("metric", ["cosine", "sqeuclidean", "cityblock"])
def test_optimal_ordering_follows_the_metric_at_any_scale(metric):
    X = sample("blobs", 60, 4)
    expected = scipy_hierarchy.linkage(X, "average", metric, True)[:, :2]
    for factor in (1, 2.0**400):
        assert_array_equal(linkage(X * factor, "average", metric, True)[:, :2], expected)


def test_the_six_point_example():
    expected = [
        [3, 5, 0.5, 2],
        [0, 1, 0.5**0.5, 2],
        [4, 6, 1, 3],
        [2, 8, 2**0.5, 4],
        [7, 9, 2.5, 6],
    ]
    assert_allclose(linkage(SIX_POINTS), expected)


@pytest.mark.parametrize("name", ["r_hclust_random", "r_hclust_usarrests_scaled"])
def test_equals_rs_hclust_and_cutree(name):
    case = reference(name)
    for answer in case["methods"].values():
        if "scipy_linkage" in answer:
            Z = linkage(case["X"], answer["scipy_method"])
            assert_allclose(Z, answer["scipy_linkage"], rtol=1e-10)
            for k, labels in answer["cutree"].items():
                assert_array_equal(cut(Z, int(k)) + 1, labels)


def test_equals_rs_agnes():
    for case in reference("r_agnes")["cases"]:
        for method, answer in case["methods"].items():
            if not case["n_tied_distances"]:
                Z = linkage(case["X"], method)
                assert_allclose(Z[:, 2], answer["sorted_height"], rtol=1e-10)
                assert divisive_coefficient(Z) == pytest.approx(answer["ac"])


@every_tree
@pytest.mark.parametrize("form", [np.asarray, pdist])
def test_integer_weights_are_repeated_rows(method, form):
    X, weights = sample("blobs", 40, 3), np.random.default_rng(0).integers(1, 5, 40)
    repeated = tree(X.repeat(weights, axis=0), method)
    Z = tree(form(X), method, weights=weights)
    assert_allclose(Z[:, 2], repeated[-39:, 2], rtol=1e-10)
    assert_array_equal(cut(Z, 6).repeat(weights), cut(repeated, 6))


@every_tree
@pytest.mark.parametrize("form", [np.asarray, pdist])
def test_weight_zero_is_deleting_the_row_which_still_gets_a_label(method, form):
    X = sample("blobs", 50, 2)
    with_far = np.vstack([X, [9999, 9999], X[3] + 1e-3])
    Z = tree(form(with_far), method, weights=[1] * 50 + [0, 0])
    labels, expected = cut(Z, 4), tree(X, method)
    assert_allclose(Z[2:, 2], expected[:, 2], rtol=1e-10)
    assert_array_equal(labels[:50], cut(expected, 4))
    assert list(labels[50:]) == [labels[X.sum(axis=1).argmax()], labels[3]]


@every_method
@pytest.mark.parametrize("unit", [2.0**-1000, 2.0**1000])
def test_the_unit_of_weight_changes_only_wards_heights(method, unit):
    X, weights = sample("blobs", 40, 3), np.linspace(1, 4, 40)
    expected = linkage(X, method, weights=weights)
    expected[:, 2] *= unit**0.5 if method == "ward" else 1
    assert_allclose(linkage(X * 1e50, method, weights=weights * unit) / [1, 1, 1e50, 1], expected)


@every_tree
def test_vanishing_weights_still_give_a_tree(method):
    X, weights = sample("blobs", 3000, 8), np.exp(-np.linspace(0, 744, 3000))
    Z = tree(X, method, weights=weights)
    assert scipy_hierarchy.is_valid_linkage(Z)
    assert np.isfinite(Z).all()


def test_standardising_is_safe_at_any_scale():
    X = sample("blobs", 30, 3)
    assert_allclose(
        linkage(X * [1e200, 1, 1e-200], metric="seuclidean"), linkage(X, metric="seuclidean")
    )


@every_tree
@pytest.mark.parametrize("factor", [2.0**664, 2.0**-664])
def test_values_near_1e200_and_1e_minus_200(method, factor):
    X = sample("blobs", 60, 3)
    for y in (X, pdist(X)):
        assert_array_equal(tree(y * factor, method), tree(y, method) * [1, 1, factor, 1])


@every_tree
def test_offsets_cost_no_digits(method):
    site = np.array([500_000, 5_400_000], np.float32)
    on_map = (sample("blobs", 300, 2) * 200).astype(np.float32) + site
    milliseconds = sample("blobs", 300, 1) + 1.7e12
    for X, origin in ((on_map, site), (milliseconds, 1.7e12)):
        assert_allclose(
            tree(X, method)[:, 2], tree((X - origin).astype(float), method)[:, 2], 1e-11
        )


@every_tree
def test_two_distant_sites_keep_their_three_groups_each(method):
    truth = np.arange(300) % 6
    X = sample("noise", 300, 2) * 0.1 + np.c_[truth % 3 * 10, truth // 3 * 1e6]
    assert_array_equal(cut(tree(X, method), 6), truth)


@every_tree
@pytest.mark.parametrize("rows", [1000, 6000])
def test_equal_rows_join_at_exactly_zero(method, rows):
    X = np.full((rows, 3), 0.1)
    assert not tree(X, method)[:, 2].any()
    X[-7:] = sample("noise", 7, 3)
    Z = tree(X, method)
    assert np.count_nonzero(Z[:, 2]) == 7
    assert np.bincount(cut(Z, 8)).tolist() == [rows - 7, *[1] * 7]


@every_tree
def test_any_layout_gives_the_same_tree_and_is_not_changed(method):
    X = np.random.default_rng(0).integers(1000, size=(50, 3)).astype(float)
    expected, frozen = tree(X, method), X.copy()
    frozen.flags.writeable = False
    layouts = [np.asfortranarray(X), X.repeat(2, axis=1)[:, ::2], frozen, pd.DataFrame(X)]
    for same in (*layouts, X.astype(int), X.astype(">f8"), X.astype(np.float32), X.tolist()):
        assert_array_equal(tree(same, method), expected)
        assert_array_equal(same, X)
    y = pdist(X, "cityblock")
    for same in (y.astype(int), y.astype(">f8"), y.astype(np.float32), y.repeat(2)[::2], list(y)):
        assert_array_equal(tree(same, method), tree(y, method))


@every_tree
def test_a_chain_of_growing_gaps(method):
    X = sample("chain", 2000, 1)
    Z = tree(X, method)
    assert scipy_hierarchy.is_valid_linkage(Z)
    assert (np.diff(cut(Z, 10)) >= 0).all()  # on a line, groups are intervals


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([[0, 1], [2, np.nan], [3, 3]], {}, "NaN at row 1, column 1"),
        ([[0, 1], [2, 2], [-np.inf, 3]], {"metric": "cityblock"}, "infinity at row 2, column 0"),
        ([1, 2, 3, 4, np.nan, 6], {}, "between rows 1 and 3 is nan"),
        (np.r_[np.inf, np.ones(44)], {}, "between rows 0 and 1 is inf"),
        ([1, 2, 3, 4], {}, r"reshape\(-1, 1\)"),
        ([], {}, "not the condensed distances"),
        ([[1, 2]], {}, "at least 2 rows"),
        (np.ones((2, 2, 2)), {}, "shape"),
        (squareform([1.0, 2, 3]), {}, r"squareform\(y\), or metric='precomputed'.*pdist\(y\)"),
        (SIX_POINTS, {"metric": "precomputed"}, "should be square"),
        (SIX_POINTS, {"method": "ward", "metric": "cityblock"}, "Euclidean"),
        (SIX_POINTS, {"method": "wards"}, "Choose one of single"),
        (SIX_POINTS, {"metric": "nearness"}, "nearness"),
        ([0, 0, -1], {"method": "centroid"}, "not negative"),
        ([[1, 2], [0, 0], [2, 1]], {"metric": "cosine"}, "Row 1 is all zeros"),
        ([[1, 2], [1, 3], [1, 5]], {"metric": "seuclidean"}, "Column 0 is constant"),
        (SIX_POINTS, {"weights": [1, 1, -1, 1, 1, 1]}, "row 2"),
        (SIX_POINTS, {"weights": np.zeros(6)}, "All weights are zero"),
        ([[-1.7e308], [1.7e308]], {}, "too large"),
    ],
)
def test_refusals_name_the_cause(y, options, message):
    with pytest.raises(ValueError, match=message):
        linkage(y, **options)


def test_a_matrix_that_cannot_fit_is_refused_with_the_figure_and_a_remedy():
    with pytest.raises(MemoryError, match=r"2,000,000 rows needs 32,000.0 GB.*euclidean"):
        linkage(np.ones((2_000_000, 1)), "average", "cityblock")


def test_optimal_ordering_is_refused_before_the_work(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 1e9)
    with pytest.raises(MemoryError, match=r"1\.0 GB is available.*optimal_ordering"):
        linkage(sample("noise", 20_000, 2), optimal_ordering=True)


@pytest.mark.parametrize(
    ("method", "metric"),
    [
        *((method, "euclidean") for method in METHODS),
        ("average", "cosine"),
        ("complete", "cosine"),
        ("single", "cityblock"),
    ],
)
def test_memory_is_linear(method, metric):
    X = sample("blobs", 20_000, 3)  # its distances would take 1,600 MB
    linkage(X[:6000], method, metric)  # compiling is not to be counted
    tracemalloc.start()
    try:
        linkage(X, method, metric)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


@every_tree
def test_long_runs_report_progress_and_obey_ctrl_c(method):
    heard = []

    def interrupt(stage, done, total):
        heard.append(done / total)
        _thread.interrupt_main()

    threads = threading.active_count()
    with progress.watching(interrupt), pytest.raises(KeyboardInterrupt):
        tree(sample("blobs", 30_000, 3), method, n_jobs=2)
    assert heard[0] < 1
    assert threading.active_count() == threads


def test_euclidean_rows_need_neither_scipy_nor_scikit_learn():
    code = (
        "import sys, coterie.hierarchy as h; h.cut(h.linkage([[0], [1], [3]], 'ward'), 2); "
        "assert not {'scipy.spatial', 'scipy.cluster', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn import metrics

from coterie.metrics import silhouette_samples, silhouette_score
from coterie.metrics.silhouette import silhouettes

CASES = json.loads((Path(__file__).parents[1] / "reference" / "silhouette.json").read_text())[
    "cases"
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["labels_call"])
def test_equals_r(case):
    assert_allclose(silhouette_samples(case["X"], case["labels"]), case["sil_width"], atol=1e-13)
    assert silhouette_score(case["X"], case["labels"]) == pytest.approx(case["avg_width"])


@pytest.mark.parametrize("rows", [14, 49, 1001])
def test_several_labelings_at_once_equal_scikit_learn(rows):
    rng = np.random.default_rng(rows)
    X, labelings = rng.random((rows, 5)), [rng.integers(k, size=rows) for k in (2, 3, 9)]
    expected = [metrics.silhouette_samples(X, labels) for labels in labelings]
    assert_allclose(silhouettes(X, labelings), expected, atol=1e-12)


@pytest.mark.parametrize(("factor", "offset"), [(1e200, 0), (1e-200, 0), (1, 1e12)])
def test_scale_and_offset_change_nothing(factor, offset):
    rng = np.random.default_rng(0)
    X, labels = rng.integers(0, 50, (200, 2)), rng.integers(3, size=200)
    assert_allclose(silhouette_samples(X * factor + offset, labels), silhouette_samples(X, labels))


@pytest.mark.parametrize(
    "options", [{"metric": "manhattan"}, {"sample_size": 50, "random_state": 1}]
)
def test_takes_scikit_learns_options(options):
    rng = np.random.default_rng(0)
    X, labels = rng.random((200, 4)), rng.integers(3, size=200)
    expected = metrics.silhouette_score(X, labels, **options)
    assert silhouette_score(X, labels, **options) == pytest.approx(expected)


def test_one_group_is_refused():
    with pytest.raises(ValueError, match="Number of labels is 1"):
        silhouette_score(np.eye(4), [0] * 4)


def from_distances(X, labels):
    return metrics.silhouette_samples(squareform(pdist(X)), labels, metric="precomputed")


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-11), (np.float32, 1e-5)])
@pytest.mark.parametrize("apart", [0, 1, 1e5])
def test_wide_rows_lose_no_digits_to_offsets_copies_or_far_groups(dtype, tolerance, apart):
    rng = np.random.default_rng(0)
    labels = np.append(rng.integers(5, size=899), 7)
    X = (rng.normal(size=(900, 70)) + apart * (labels[:, None] // 2) + 1000).astype(dtype)
    X[:100] = X[100:200]
    widths = silhouette_samples(X, labels, n_jobs=1)
    assert_allclose(widths, from_distances(X, labels), atol=tolerance)
    assert widths.tolist() == silhouette_samples(X, labels, n_jobs=3).tolist()


@pytest.mark.parametrize("held", [np.asarray, sparse.csr_matrix, sparse.coo_array])
@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_cosines_and_sparse_rows_equal_scikit_learn(held, metric):
    rng = np.random.default_rng(0)
    X, labels = rng.poisson(0.3, (200, 6)), np.append(rng.integers(3, size=199), 9)
    assert not X.any(axis=1).all()
    for options in ({"metric": metric}, {"metric": metric, "sample_size": 90, "random_state": 0}):
        expected = metrics.silhouette_score(X, labels, **options)
        assert silhouette_score(held(X), labels, **options) == pytest.approx(expected)


def test_precomputed_distances_may_be_square_or_condensed():
    rng = np.random.default_rng(0)
    X, labels = rng.random((60, 2)), rng.choice(["a", "b", "c"], 60)
    for distances in (pdist(X), squareform(pdist(X))):
        widths = silhouette_samples(distances, labels, metric="precomputed")
        assert_allclose(widths, from_distances(X, labels), atol=1e-13)
    for wrong in (X, -pdist(X), pdist(X) * np.nan, squareform(pdist(X)) + 1):
        with pytest.raises(ValueError, match="Precomputed distances must"):
            silhouette_samples(wrong, labels, metric="precomputed")

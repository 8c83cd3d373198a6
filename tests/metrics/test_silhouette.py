import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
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


@pytest.mark.parametrize("options", [{"metric": "cosine"}, {"sample_size": 50, "random_state": 1}])
def test_takes_scikit_learns_options(options):
    rng = np.random.default_rng(0)
    X, labels = rng.random((200, 4)), rng.integers(3, size=200)
    expected = metrics.silhouette_score(X, labels, **options)
    assert silhouette_score(X, labels, **options) == pytest.approx(expected)


def test_one_group_is_refused():
    with pytest.raises(ValueError, match="Number of labels is 1"):
        silhouette_score(np.eye(4), [0] * 4)

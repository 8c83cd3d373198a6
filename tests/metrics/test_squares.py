import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from coterie.metrics import sums_of_squares
from tests.kmeans.oracle import REFERENCE


@pytest.mark.parametrize("case", REFERENCE["cases"], ids=lambda case: case["dataset"])
def test_equals_r(case):
    squares = sums_of_squares(REFERENCE["data"][case["dataset"]], case["cluster"])
    for name in ("totss", "withinss", "tot.withinss", "betweenss", "size", "centers"):
        assert_allclose(getattr(squares, name.replace(".", "_")), case[name], 1e-12, 1e-13)


def test_an_offset_changes_nothing():
    rng = np.random.default_rng(0)
    X, labels = rng.integers(0, 9, (50_000, 2)), rng.integers(-1, 3, 50_000)
    near, far = sums_of_squares(X, labels), sums_of_squares(X + 1.7e12, labels)
    assert_allclose(far.withinss, near.withinss, rtol=1e-11)
    assert far.betweenss == pytest.approx(near.betweenss, rel=1e-9)


def test_weights_count_as_repeats_and_labels_may_be_text():
    rng = np.random.default_rng(0)
    X, labels, counts = rng.random((60, 3)), rng.choice(["b", "a"], 60), rng.integers(0, 4, 60)
    weighted = sums_of_squares(X, labels, counts)
    repeated = sums_of_squares(X.repeat(counts, axis=0), labels.repeat(counts))
    assert_array_equal(weighted.labels, ["a", "b"])
    for name in ("totss", "withinss", "betweenss", "size", "centers"):
        assert_allclose(getattr(weighted, name), getattr(repeated, name))


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="one label for each of 3"):
        sums_of_squares(np.eye(3), [0, 1])
    with pytest.raises(ValueError, match="NaN at row 1, column 0"):
        sums_of_squares([[0.0], [np.nan]], [0, 1])

import numpy as np

from coterie.segments.distances import nearest_points
from coterie.table.numbers import NumberFormat
from coterie.table.preparation import CategoryRecipe, Features, NumberRecipe, Preparation


def test_packed_distances_equal_those_of_the_full_matrix():
    rng = np.random.default_rng(0)
    numbers = np.where(rng.random((3, 30_000)) < 0.2, np.nan, rng.normal(size=(3, 30_000)))
    preparation = Preparation(
        tuple(NumberRecipe(name, NumberFormat()) for name in "abc"),
        (CategoryRecipe("d", ("x", "y"), ("z",), 2.0), CategoryRecipe("e", ("x", "y"))),
        3.5,
    )
    positions = list(rng.integers(0, 3, (2, 30_000), np.uint8))  # in "e", 2 is a new level
    features = Features(preparation, numbers, positions, np.zeros(30_000, bool))
    points = rng.random((4, 8))

    squares = np.nansum((features.matrix()[:, None] - points) ** 2, axis=2)
    nearest, distances = nearest_points(features, points, 2)
    np.testing.assert_array_equal(nearest, squares.argmin(axis=1))
    present = 5 - np.isnan(numbers).sum(axis=0)
    np.testing.assert_allclose(distances**2, squares.min(axis=1) * 5 / present)
    assert nearest_points(features.take(np.array([77])), points, 1)[1] == distances[77]

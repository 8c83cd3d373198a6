"""Float64 distances among one set of rows, a tile at a time, at the best rate that is safe.

|a|² − 2a·b + |b|² runs twice as fast as differences do, but cancels when a and b are close. A tile
in which it could have lost more than three digits is measured again by differences.
"""

from typing import NamedTuple

import numpy as np

from coterie.compute.jit import inline
from coterie.compute.pairwise import to_two_rows
from coterie.compute.panels import as_panels
from coterie.compute.simd import LANES, Vector, bits, load, multiply_add, pointer, splat, sqrt

_NARROWEST_PRODUCT = 12  # columns; below this the square roots take the time
_CLOSE = 2.0**-9  # a squared distance, as a share of the two squared lengths


class Cloud(NamedTuple):
    rows: np.ndarray
    panels: np.ndarray
    lengths: np.ndarray  # squared, and padded to whole panels; empty if the rows are narrow


def as_cloud(rows: np.ndarray) -> Cloud:
    panels = as_panels(rows)
    if rows.shape[1] < _NARROWEST_PRODUCT:
        return Cloud(rows, panels, np.empty(0))
    return Cloud(rows, panels, np.einsum("pcl,pcl->pl", panels, panels).ravel())


@inline
def distance_tile(cloud: Cloud, first: int, a: int) -> tuple[Vector, Vector]:
    """From the panel that starts at `first` to row a and the next, or to the last row twice."""
    width, lengths = cloud.rows.shape[1], pointer(cloud.lengths, 0)
    panel, b = pointer(cloud.panels, first * width), a + (a + 1 < len(cloud.rows))
    row_a, row_b = pointer(cloud.rows, a * width), pointer(cloud.rows, b * width)
    if len(cloud.lengths):
        with_a = with_b = splat(0.0)
        for column in range(width):
            values = load(panel, column * LANES)
            with_a = multiply_add(values, row_a[column], with_a)
            with_b = multiply_add(values, row_b[column], with_b)
        to_a, close_a = _from_products(with_a, load(lengths, first) + lengths[a])
        to_b, close_b = _from_products(with_b, load(lengths, first) + lengths[b])
        if not close_a | close_b:
            return sqrt(to_a), sqrt(to_b)
    to_a, to_b = to_two_rows(panel, cloud.rows, a)
    return sqrt(to_a), sqrt(to_b)


@inline
def _from_products(products: Vector, lengths: Vector) -> tuple[Vector, int]:
    squares = multiply_add(products, -2.0, lengths)
    return squares, bits(squares < lengths * _CLOSE)

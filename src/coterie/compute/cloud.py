"""Float64 distances among one set of rows, a tile at a time, at the best rate that is safe.

|a|² − 2a·b + |b|² runs twice as fast as differences do, but cancels when a and b are close. A tile
in which it could have lost more than three digits is measured again by differences.
"""

from typing import NamedTuple

import numpy as np

from coterie.compute.jit import inline
from coterie.compute.pairwise import to_three_rows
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
def distance_tile(cloud: Cloud, first: int, row: int) -> tuple[Vector, Vector, Vector]:
    """From the panel that starts at `first` to three rows. Past the end, `row` repeats."""
    rows, lengths = cloud.rows, pointer(cloud.lengths, 0)
    count, width = rows.shape
    panel = pointer(cloud.panels, first * width)
    if len(cloud.lengths) and row + 2 < count:
        a = pointer(rows, row * width)
        b, c = pointer(a, width), pointer(a, 2 * width)
        with_a = with_b = with_c = splat(0.0)
        for column in range(width):
            values = load(panel, column * LANES)
            with_a = multiply_add(values, a[column], with_a)
            with_b = multiply_add(values, b[column], with_b)
            with_c = multiply_add(values, c[column], with_c)
        to_a, close_a = _from_products(with_a, load(lengths, first) + lengths[row])
        to_b, close_b = _from_products(with_b, load(lengths, first) + lengths[row + 1])
        to_c, close_c = _from_products(with_c, load(lengths, first) + lengths[row + 2])
        if not close_a | close_b | close_c:
            return sqrt(to_a), sqrt(to_b), sqrt(to_c)
    return to_three_rows(panel, rows, row)


@inline
def _from_products(products: Vector, lengths: Vector) -> tuple[Vector, int]:
    squares = multiply_add(products, -2.0, lengths)
    return squares, bits(squares < lengths * _CLOSE)

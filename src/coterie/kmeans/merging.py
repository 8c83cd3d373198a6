"""What it costs to do without a centre."""

import numpy as np

from coterie.compute.exact import squared_distance
from coterie.compute.jit import inline
from coterie.compute.simd import Pointer, pointer


@inline
def cheapest_merge(
    centres: Pointer, weights: Pointer, k: int, columns: int, scale: float, label: int
) -> tuple[int, float]:
    """The cluster that `label` can join for the least added error (Ward's cost), and that error."""
    partner, lowest = label, np.inf
    for other in range(k):
        a, b = pointer(centres, label * columns), pointer(centres, other * columns)
        joint = weights[label] + weights[other]
        cost = squared_distance(a, b, columns, scale) * (weights[label] * weights[other] / joint)
        if other != label and cost < lowest:
            partner, lowest = other, cost
    return partner, lowest

"""Row weights. A row of weight zero must not shape a tree, but still belongs in it."""

import math
from collections.abc import Callable

import numpy as np

from coterie.compute.condensed import row_starts
from coterie.compute.threads import Team
from coterie.hierarchy.distances import Distances
from coterie.hierarchy.inputs import Points
from coterie.hierarchy.joins import at_height, renamed


def in_safe_units(weights: np.ndarray | None) -> tuple[np.ndarray | None, int]:
    """Weights whose products with squared distances stay in range, and their unit's exponent."""
    if weights is None:
        return None, 0
    top = weights.max()
    exponent = 0 if 1e-20 < top < 1e20 else math.frexp(top)[1] // 2 * 2  # Ward's heights halve it
    # The reciprocal of a still smaller weight could overflow.
    return np.where(weights > 0, np.maximum(np.ldexp(weights, -exponent), 1e-280), 0), exponent


def without_weightless(
    source: Points | Distances,
    weights: np.ndarray | None,
    join: Callable[[Points | Distances, np.ndarray], np.ndarray],
    team: Team,
) -> np.ndarray:
    """`join` the rows that weigh something, after each other row has joined its nearest at 0."""
    if weights is None:
        ones = np.empty(source.count)
        ones.fill(1.0)
        return join(source, ones)
    if weights.all():
        return join(source, weights)
    kept, dropped = np.flatnonzero(weights), np.flatnonzero(weights == 0)
    if isinstance(source, Points):
        from coterie.hierarchy.neighbours import nearest_rows

        hosts = nearest_rows(source.rows[dropped], source.rows[kept], team)
    else:
        starts = row_starts(source.count)
        hosts = np.array([source.between(row, kept, starts).argmin() for row in dropped.tolist()])
    attached = at_height(kept[hosts], dropped, 0.0)
    if len(kept) == 1:
        return attached
    return np.concatenate([attached, renamed(join(source.select(kept), weights[kept]), kept)])

"""A few thousand cells that stand in for any number of points while a search runs.

The cell that would misjudge the objective most is halved first, so cells are small where demand is
dense, and a far point keeps a cell of its own.
"""

import numpy as np

from coterie.compute.jit import kernel
from coterie.studies.sites.demand import Demand
from coterie.studies.sites.geometry import on_surface


def coarsened(demand: Demand, count: int) -> Demand:
    """At most `count` points: the cells' centres of weight, or for "worst" a point of each."""
    if len(demand) <= count:
        return demand
    cells = _cell_of_each(demand, count)
    firsts = np.empty(cells.max() + 1, np.intp)
    firsts[cells[::-1]] = np.arange(len(cells))[::-1]
    order = np.argsort(firsts)  # keeps neighbours together

    def totals(values: np.ndarray) -> np.ndarray:
        return np.bincount(cells, values)[order]

    weights = totals(demand.weights)
    if demand.objective == "worst":
        points, ceilings = demand.points[firsts[order]], demand.ceilings[firsts[order]]
    else:
        sums = np.column_stack([totals(axis * demand.weights) for axis in demand.points.T])
        points = on_surface(sums / weights[:, None], demand.curved)
        ceilings = (totals(np.sqrt(demand.ceilings) * demand.weights) / weights) ** 2
    return Demand(points, weights, ceilings, demand.curved, demand.objective)


def _cell_of_each(demand: Demand, most: int) -> np.ndarray:
    cells, count = np.zeros(len(demand), np.int32), 1
    axes, cuts, halves = np.zeros(most, np.int32), np.full(most, np.inf), np.zeros(most, np.int32)
    while True:
        low, high = np.full((count, 3), np.inf), np.full((count, 3), -np.inf)
        weights = np.zeros(count)
        _halve(demand.points, demand.weights, cells, axes, cuts, halves, low, high, weights)
        errors = ((high - low) ** 2).sum(axis=1)
        if demand.objective != "worst":
            errors = weights * (errors if demand.objective == "squared" else np.sqrt(errors))
        room = min(most - count, count // 2 + 1, int(np.count_nonzero(errors)))
        if not room:
            return cells
        chosen = np.argsort(-errors, kind="stable")[:room]
        axes[chosen] = widest = (high - low)[chosen].argmax(axis=1)
        ends = low[chosen, widest], high[chosen, widest]
        cuts[:count] = np.inf
        cuts[chosen] = np.minimum((ends[0] + ends[1]) / 2, np.nextafter(ends[1], -np.inf))
        halves[chosen] = count + np.arange(room)
        count += room


@kernel
def _halve(
    points: np.ndarray,
    weights: np.ndarray,
    cells: np.ndarray,
    axes: np.ndarray,
    cuts: np.ndarray,
    halves: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Move the points beyond each cut to its new cell, and measure every cell."""
    for row in range(len(points)):
        cell = np.uint32(cells[row])
        if points[row, np.uint32(axes[cell])] > cuts[cell]:
            cells[row] = cell = np.uint32(halves[cell])
        totals[cell] += weights[row]
        for axis in range(3):
            value = points[row, axis]
            if value < low[cell, axis]:
                low[cell, axis] = value
            if value > high[cell, axis]:
                high[cell, axis] = value

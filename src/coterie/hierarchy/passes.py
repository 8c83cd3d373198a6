"""Single linkage on condensed distances, by Borůvka's rounds. They need no copy of the matrix,
and read it only along its rows, which is many times faster than down its columns.

A pass finds each point's nearest in another component. For a pair, the later point hears of it
through a running minimum down the columns.
"""

import numpy as np

from coterie.compute.condensed import row_start
from coterie.compute.jit import kernel
from coterie.compute.panels import aligned, keep_lowest, lowest
from coterie.compute.progress import report
from coterie.compute.simd import (
    LANES,
    bits,
    load,
    minimum,
    pointer,
    splat,
    store,
    where,
)
from coterie.compute.threads import Team
from coterie.hierarchy.direct import span_directly
from coterie.hierarchy.joins import by_height, unite_components

MOST_PRIM_ROWS = 1100  # while the matrix fits in the cache, one scattered pass beats several
_CELLS_PER_TASK = 1 << 26


def join_by_passes(y: np.ndarray, count: int, team: Team) -> np.ndarray:
    """Joins in merge order."""
    if count <= MOST_PRIM_ROWS:
        return span_directly(y, count)
    tasks = 2 + 2 * (len(y) // _CELLS_PER_TASK)
    edges = [round(count * (1 - (1 - task / tasks) ** 0.5)) for task in range(tasks + 1)]
    gaps, sources = aligned((2, tasks, count + -count % LANES))
    component, best_point, partner, parents = np.tile(np.arange(count, dtype=np.int32), (4, 1))
    best, joins, components = np.empty(count), np.empty((count - 1, 4)), count
    belongs = aligned((count,))  # as floats, so that every mask in the pass has one width

    def read(task: int) -> None:
        _pass(y, belongs, edges[task], edges[task + 1], gaps[task], sources[task])

    while components > 1:
        belongs[:] = component
        team.map(read, range(tasks))
        shortest = best[:components]
        _collect(gaps, sources, component, shortest, best_point, partner)
        components = unite_components(component, shortest, best_point, partner, parents, joins)
        report("Merging clusters", count - components, count - 1)
    return by_height(joins)


@kernel
def _pass(
    y: np.ndarray,
    component: np.ndarray,
    start: int,
    stop: int,
    gaps: np.ndarray,
    sources: np.ndarray,
) -> None:
    count, belongs = len(component), pointer(component, 0)
    gap, source = pointer(gaps, 0), pointer(sources, 0)
    for point in range(count):
        gap[point] = np.inf
    for row in range(start, stop):
        own, distances = belongs[row], pointer(y, row_start(row, count))
        first, last = row + 1, count - LANES
        if first > last:
            for other in range(first, count):
                if belongs[other] != own and distances[other] < gap[other]:
                    gap[other], source[other] = distances[other], row
                if belongs[other] != own and distances[other] < gap[row]:
                    gap[row], source[row] = distances[other], other
            continue
        lows, starts = splat(np.inf), splat(0.0)
        while True:  # the first and last vectors overlap their neighbours, which does no harm
            outward = where(load(belongs, first) == own, np.inf, load(distances, first))
            if bits(outward < load(gap, first)):
                store(source, first, where(outward < load(gap, first), row, load(source, first)))
                store(gap, first, minimum(outward, load(gap, first)))
            lows, starts = keep_lowest(lows, starts, outward, first)
            if first == last:
                break
            first = (first + LANES) & -LANES
            first = first if first < last else last
        low, other = lowest(lows, starts)
        if low < gap[row]:
            gap[row], source[row] = low, other


@kernel
def _collect(
    gaps: np.ndarray,
    sources: np.ndarray,
    component: np.ndarray,
    best: np.ndarray,
    best_point: np.ndarray,
    partner: np.ndarray,
) -> None:
    """Choose each component's shortest edge from all that the tasks found."""
    for own in range(len(best)):
        best[own] = np.inf
    for task in range(len(gaps)):
        for point in range(len(component)):
            own = component[point]
            if gaps[task, point] < best[own]:
                best[own], best_point[own] = gaps[task, point], point
                partner[point] = sources[task, point]

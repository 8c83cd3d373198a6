"""Single linkage on condensed distances, by Borůvka's rounds. They need no copy of the matrix,
and read it only along its rows, which is many times faster than down its columns.

A pass finds each point's nearest in another component. For a pair, the later point hears of it
through a running minimum down the columns.
"""

import numpy as np

from coterie.compute.condensed import row_start
from coterie.compute.jit import inline, kernel
from coterie.compute.progress import report
from coterie.compute.simd import (
    LANES,
    Pointer,
    Vector,
    lane_numbers,
    load,
    minimum,
    pointer,
    smallest,
    splat,
    store,
    where,
)
from coterie.compute.threads import Team
from coterie.hierarchy.joins import by_height, unite_components

_CELLS_PER_TASK = 1 << 20


def join_by_passes(y: np.ndarray, count: int, team: Team) -> np.ndarray:
    """Joins in merge order."""
    tasks = min(64, 1 + len(y) // _CELLS_PER_TASK)
    edges = [round(count * (1 - (1 - task / tasks) ** 0.5)) for task in range(tasks + 1)]
    gaps, sources = np.empty((tasks, count)), np.empty((tasks, count), np.int32)
    component, best_point, parents = (
        np.arange(count, dtype=np.int32),
        *np.empty((2, count), np.int32),
    )
    best, joins, components = np.empty(count), np.empty((count - 1, 4)), count

    def read(task: int) -> None:
        _pass(y, component, edges[task], edges[task + 1], gaps[task], sources[task])

    while components > 1:
        team.map(read, range(tasks)) if tasks > 1 else read(0)
        shortest = best[:components]
        _collect(gaps, sources, component, shortest, best_point)
        components = unite_components(component, shortest, best_point, sources[0], parents, joins)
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
        if row + 1 + LANES > count:
            for other in range(row + 1, count):
                if belongs[other] != own and distances[other] < gap[other]:
                    gap[other], source[other] = distances[other], row
                if belongs[other] != own and distances[other] < gap[row]:
                    gap[row], source[row] = distances[other], other
            continue
        lows, places = splat(np.inf), splat(np.int32(0))
        for first in range(row + 1, count, LANES):
            first = first if first + LANES < count else count - LANES
            outward = _outward(distances, belongs, own, first)
            store(source, first, where(outward < load(gap, first), row, load(source, first)))
            store(gap, first, minimum(outward, load(gap, first)))
            lows, places = minimum(outward, lows), where(outward < lows, first, places)
        low = smallest(lows)
        if low < gap[row]:
            gap[row], source[row] = (
                low,
                smallest(where(lows == low, places + lane_numbers(), count)),
            )


@inline
def _outward(distances: Pointer, belongs: Pointer, own: int, first: int) -> Vector:
    return where(load(belongs, first) == own, np.inf, load(distances, first))


@kernel
def _collect(
    gaps: np.ndarray,
    sources: np.ndarray,
    component: np.ndarray,
    best: np.ndarray,
    best_point: np.ndarray,
) -> None:
    """Gather the tasks' findings in sources[0], and choose each component's shortest edge."""
    for own in range(len(best)):
        best[own] = np.inf
    for task in range(len(gaps)):
        for point in range(len(component)):
            own = component[point]
            if gaps[task, point] < best[own]:
                best[own], best_point[own] = gaps[task, point], point
                sources[0, point] = sources[task, point]

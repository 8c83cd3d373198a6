"""The mean or the largest Euclidean distance between groups of rows, without storing any pair."""

from collections.abc import Callable
from threading import Lock

import numpy as np

from coterie.compute.checks import read_only
from coterie.compute.cloud import Cloud, as_cloud, distance_tile
from coterie.compute.condensed import row_starts
from coterie.compute.jit import inline, kernel
from coterie.compute.panels import aligned, first_smallest
from coterie.compute.progress import report
from coterie.compute.simd import LANES, Pointer, Vector, load, maximum, pointer, splat, store
from coterie.compute.threads import Team

_BAND = 48  # about this many rows share one pass over the others
_STRIP = 9 * LANES  # points measured before their figures are folded into groups


class GroupDistances:
    """`groups` numbers the rows' groups from 0. `shares` weight the mean, and sum to 1 in each."""

    def __init__(self, rows: np.ndarray, groups: np.ndarray, shares: np.ndarray, largest: bool):
        order = np.argsort(groups, kind="stable")
        self._points = as_cloud(read_only(rows[order])), groups[order], shares[order], largest
        self._bounds = np.concatenate([[0], np.cumsum(np.bincount(groups))])
        self.count = len(self._bounds) - 1

    def condensed(self, team: Team, out: np.ndarray) -> None:
        """Fill `out` with all pairs of groups, measuring each pair of rows once."""
        starts = row_starts(self.count)

        def keep(first: int, table: np.ndarray) -> None:
            for group, row in enumerate(table, first):
                out[starts[group] + group + 1 : starts[group] + self.count] = row[group + 1 :]

        self._visit(self.count - 1, keep, team)

    def nearest(self, queries: int, team: Team) -> tuple[np.ndarray, np.ndarray]:
        """For each of the first `queries` groups, the nearest other group, and how far."""
        found, distances = np.zeros(queries, np.int64), np.full(queries, np.inf)
        turn = Lock()

        def keep(first: int, table: np.ndarray) -> None:
            with turn:
                _keep_nearest(table, first, found, distances)

        self._visit(min(queries, self.count - 1), keep, team)
        return found, distances

    def _visit(
        self,
        count: int,
        keep: Callable[[int, np.ndarray], None],
        team: Team,
    ) -> None:
        """Hand `keep` each band of the first `count` groups, measured against later groups."""
        bounds = self._bounds
        firsts = np.unique(bounds[:count] // _BAND, return_index=True)[1].tolist()
        bands = list(zip(firsts, [*firsts[1:], count], strict=True))
        others = bounds[1:][firsts]
        pairs = np.cumsum([0, *np.diff(bounds[[*firsts, count]]) * (bounds[-1] - others)])

        def measure(band: int) -> None:
            first, last = bands[band]
            table, sums = np.zeros((last - first, self.count)), aligned((last - first, _STRIP))
            for start in range(bounds[first], bounds[last], 4 * _BAND):
                if team.ended:  # a band of one huge group can take minutes
                    return
                stop = min(start + 4 * _BAND, bounds[last])
                _fold(*self._points, start, stop, others[band], first, sums, table)
                report("Measuring between clusters", pairs[band], pairs[-1])
            keep(first, table)

        team.map(measure, range(len(bands)))


@kernel
def _keep_nearest(table: np.ndarray, first: int, found: np.ndarray, distances: np.ndarray) -> None:
    """Offer each distance to both its groups. The lower number wins a tie, whoever comes first."""
    count, queries = table.shape[1], len(found)
    nearest, least = pointer(found, 0), pointer(distances, 0)
    for own in range(first, first + len(table)):
        row = pointer(table, (own - first) * count)
        for other in range(own + 1, queries):
            _offer(nearest, least, other, own, row[other])
        other = first_smallest(row, own + 1, count)
        _offer(nearest, least, own, other, row[other])


@inline
def _offer(nearest: Pointer, least: Pointer, own: int, other: int, distance: float) -> None:
    if distance <= least[own] and (distance < least[own] or other < nearest[own]):
        nearest[own], least[own] = other, distance


@kernel
def _fold(
    cloud: Cloud,
    groups: np.ndarray,
    shares: np.ndarray,
    largest: bool,
    start: int,
    stop: int,
    others: int,
    first_group: int,
    sums: np.ndarray,
    table: np.ndarray,
) -> None:
    """Fold the distances from rows start..stop to the rows from `others` on into `table`."""
    count = len(groups)
    group, share = pointer(groups, 0), pointer(shares, 0)
    for begin in range(others & -LANES, count, _STRIP):
        end = begin + _STRIP if begin + _STRIP < count else count
        for position in range(0, sums.size, LANES):
            store(sums, position, splat(0.0))
        for first in range(begin, end, LANES):
            column = pointer(sums, first - begin - first_group * _STRIP)
            for a in range(start, stop, 2):
                to_a, to_b = distance_tile(cloud, first, a)
                _add(to_a, column, group[a], share[a], largest)
                if a + 1 < stop:
                    _add(to_b, column, group[a + 1], share[a + 1], largest)
        apart = group[end - 1] - group[begin] == end - 1 - begin  # no two share a group
        for own in range(len(table)):
            found, cells = pointer(sums, own * _STRIP - begin), pointer(table, own * table.shape[1])
            if apart:
                cells = pointer(cells, group[begin] - begin)
                for other in range(begin, end):
                    old, new = cells[other], found[other]
                    cells[other] = (
                        (new if new > old else old) if largest else old + share[other] * new
                    )
            elif largest:
                for other in range(begin, end):
                    old = cells[group[other]]
                    cells[group[other]] = found[other] if found[other] > old else old
            else:
                for other in range(begin, end):
                    cells[group[other]] += share[other] * found[other]


@inline
def _add(distances: Vector, column: Pointer, group: int, share: float, largest: bool) -> None:
    so_far = load(column, group * _STRIP)
    now = maximum(distances, so_far) if largest else so_far + distances * share
    store(column, group * _STRIP, now)

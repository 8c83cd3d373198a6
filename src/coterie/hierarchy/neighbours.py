"""Nearest neighbours for many entries at once: on threads, by whichever search is cheaper."""

import numpy as np

from coterie.compute.checks import read_only
from coterie.compute.kdtree import tree_order
from coterie.compute.progress import report
from coterie.compute.threads import Team, spans
from coterie.hierarchy.descent import descend_each
from coterie.hierarchy.members import Members, workspace
from coterie.hierarchy.scan import Screen, make_screen, new_batch, refresh, scan
from coterie.hierarchy.space import Space, make_space

_PROBES = 16
_NARROWEST_SCAN = 6  # columns; below this the tree always wins
_SCAN_BATCH = 64
_CYCLES_PER_TASK = 1 << 22


class Neighbours:
    def __init__(self, space: Space, team: Team, members: Members | None = None) -> None:
        self.space, self._team, self._members = space, team, members
        self._screen: Screen | None = None
        self.tree_fails = self.scanning = False
        self.cycles = 0  # an estimate of the work done, the same on every run
        width = space.points.shape[1]
        self._scan_cycles = len(space.panels) * (10 + 4 * width // 5) + 4000
        self._descent_cycles = 500 * width

    def probe(self, queries: np.ndarray, wanted: int = 1, limits: np.ndarray | None = None) -> None:
        """Walk the tree for a few of these queries, to learn whether a scan would be cheaper."""
        if self.space.points.shape[1] < _NARROWEST_SCAN and not self._members:
            return
        for probes in (_PROBES // 8, _PROBES):  # where the tree fails, each probe is slow
            stride = 1 + len(queries) // probes
            every = slice(stride // 3, None, stride)
            sample = queries[every].copy()
            found, costs = _lists(sample, wanted, None if limits is None else limits[every])
            self._descent_cycles = 1 + self._descend(sample, found, costs, False) // len(sample)
            if self._descent_cycles > 4 * self._scan_cycles:
                break
        wide = self.space.points.shape[1] >= _NARROWEST_SCAN
        self.tree_fails = wide and self._descent_cycles > self._scan_cycles
        self.scanning = self.tree_fails and self._members is None  # a scan knows only centres

    def search(
        self, queries: np.ndarray, wanted: int = 1, limits: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each query's nearest entries and their costs, nearest first.

        A place that nothing fills names the query itself. With `limits`, only an entry that is
        cheaper is sought, and a query may give up once it cannot beat another of its group. Its
        cost is then a lower bound.
        """
        if len(queries) >= 16 * _PROBES:
            self.probe(queries, wanted, limits)
        found, costs = _lists(queries, wanted, limits)
        if self.scanning and self._screen is None:
            self._screen = make_screen(self.space)

        def task(span: tuple[int, int]) -> int:
            part = slice(*span)
            if len(queries) * min(self._scan_cycles, self._descent_cycles) > 1 << 30:
                report("Finding neighbours", span[0], len(queries))
            if self.scanning and self._screen:
                batch = new_batch(self._screen, queries[part], found[part], costs[part])
                scan(self.space, self._screen, batch)
                return self._scan_cycles * (span[1] - span[0])
            return self._descend(queries[part], found[part], costs[part], limits is not None)

        if self.scanning:
            size = min(_SCAN_BATCH, 4 + len(queries) // 8 * 4)
        else:
            work = min(_CYCLES_PER_TASK, len(queries) * self._descent_cycles // 4)
            size = 1 + max(work, _CYCLES_PER_TASK // 16) // self._descent_cycles
        cycles = sum(self._team.map(task, spans(len(queries), size)))
        self.cycles += cycles
        if len(queries) and not self.scanning:
            self._descent_cycles = 1 + cycles // len(queries)
        return found, costs

    def screen_for_lone_queries(self) -> Screen | None:
        """A screen, if a scan beats the tree even with no other queries to share its work."""
        if self.scanning and self._descent_cycles > 3 * self._scan_cycles:
            return self._screen or make_screen(self.space)
        return None

    def changed(self, *entries: np.ndarray) -> None:
        """Take note that these entries have moved or gone."""
        if self._screen:
            refresh(self._screen, self.space, np.concatenate(entries))

    def _descend(
        self, queries: np.ndarray, found: np.ndarray, costs: np.ndarray, best_of_group: bool
    ) -> int:
        space, members = self.space, self._members
        work = members and workspace(members)
        return descend_each(space, members, queries, found, costs, work, best_of_group)


def _lists(
    queries: np.ndarray, wanted: int, limits: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    found = queries.repeat(wanted).reshape(-1, wanted)
    costs = np.full(found.shape, np.inf) if limits is None else limits.reshape(-1, 1).copy()
    return found, costs


def nearest_rows(queries: np.ndarray, targets: np.ndarray, team: Team) -> np.ndarray:
    """For each query, the number of the nearest of the targets."""
    points = np.concatenate([targets, queries])
    order = tree_order(read_only(points), team)
    groups = np.minimum(order, len(targets))  # the queries form one group, and ignore each other
    asking = np.flatnonzero(order >= len(targets)).astype(np.int32)
    found, _ = Neighbours(make_space(points[order], group=groups), team).search(asking)
    nearest = np.empty(len(queries), np.int64)
    nearest[order[asking] - len(targets)] = order[found[:, 0]]
    return nearest

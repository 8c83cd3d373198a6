"""Divisive analysis, DIANA (Kaufman and Rousseeuw, Finding Groups in Data, 1990, chapter 6).

The widest cluster splits first. Its most distant member starts a splinter group, which takes in,
one at a time, the member that gains most by being with it rather than with the rest.
"""

import heapq
from numbers import Integral
from typing import Any

import numpy as np

from coterie.compute.checks import as_weights, read_only
from coterie.compute.panels import as_panels
from coterie.compute.progress import report
from coterie.compute.simd import LANES
from coterie.compute.threads import Team, spans
from coterie.hierarchy.cutting import as_tree
from coterie.hierarchy.distances import Distances, Metric
from coterie.hierarchy.inputs import Points, prepare, restore, scipy_metric
from coterie.hierarchy.joins import as_linkage, at_height
from coterie.hierarchy.splinter import Members, diameter_of, regroup, splinter, survey_all
from coterie.hierarchy.weights import in_safe_units, without_weightless

_WORK_PER_CALL = 1 << 28


def divisive(
    y: Any,
    metric: Metric = "euclidean",
    *,
    weights: Any = None,
    splits: int | None = None,
    like_r: bool = True,
    n_jobs: int | None = None,
) -> np.ndarray:
    """The DIANA tree of rows or condensed distances, as a SciPy linkage matrix.

    The height of a split is the diameter of the cluster that it divides. With `splits`, only
    that many are made, widest first, and any that tie with the last. The rows of each undivided
    group then all join at its diameter, so cuts into at most `splits + 1` groups are those of the
    whole tree.

    A part can be as wide as the cluster that it came from, and the two splits then tie. R orders
    such ties by position, which depends on the order of the rows. `like_r=False` keeps the order
    in which the splits were made. Only a cut between the tied splits differs.
    """
    if splits is not None and (not isinstance(splits, Integral) or splits < 0):
        raise ValueError(f"splits must be a whole number from 0 up, not {splits!r}.")
    with Team(n_jobs) as team:
        # City-block distances between rows need no matrix here. Placing weightless rows would.
        cityblock = scipy_metric(metric) == "cityblock" and (
            weights is None or bool(np.all(weights))
        )
        source = prepare(y, "euclidean" if cityblock else metric, team)
        if isinstance(source, Distances) and source.negative:
            raise ValueError("Divisive clustering needs distances that are not negative.")
        joins = without_weightless(
            source,
            in_safe_units(as_weights(weights, source.count))[0],
            lambda part, kept: _divide(part, kept, cityblock, splits, like_r, team),
            team,
        )
    restore(joins, source)
    return as_linkage(joins, rising=True)


def divisive_coefficient(Z: Any) -> float:
    """How clear the structure is, from 0 to 1: the mean of 1 − (a row's own height / the top).

    On a tree from `linkage` the same figure is the agglomerative coefficient.
    """
    Z = as_tree(Z)
    top = Z[:, 2].max(initial=0.0)
    rows_joined = np.add(Z[:, 0] <= len(Z), Z[:, 1] <= len(Z), dtype=np.int8)
    return float(1 - (Z[:, 2] / top * rows_joined).sum() / (len(Z) + 1)) if top > 0 else 0.0


def _divide(
    source: Points | Distances,
    weights: np.ndarray,
    cityblock: bool,
    splits: int | None,
    like_r: bool,
    team: Team,
) -> np.ndarray:
    count = source.count
    if isinstance(source, Points):
        space = as_panels(source.rows), read_only(np.empty(0)), bool(source.squared), cityblock
    else:
        space = np.empty((0, 1, LANES)), source.y, False, False
    own, other, fresh, reach = np.zeros((4, count))
    (farthest, moved), (row, position) = (
        np.zeros((2, count), np.int64),
        np.tile(np.arange(count), (2, 1)),
    )
    members = Members(
        *space, row, weights.copy(), own, other, fresh, reach, farthest, moved, position
    )
    scratch = np.zeros(count + LANES)
    cost = members.panels.shape[1] + 16

    def survey(span: tuple[int, int]) -> None:
        survey_all(members, *span, np.empty(count + LANES))
        report("Measuring distances", span[1], count)

    team.map(survey, spans(count, 1 + _WORK_PER_CALL // (4 * count * cost)))
    queue: list[tuple[float, int, int]] = []

    def enqueue(start: int, stop: int) -> None:
        if stop - start > 1:
            passes = 1 + _WORK_PER_CALL // ((stop - start) * cost)
            while (diameter := diameter_of(members, start, stop, passes, scratch)) < 0:
                pass
            heapq.heappush(queue, (-diameter, start, stop))

    enqueue(0, count)
    banner = np.zeros(count)  # the height at which each position parts from the one before it
    turn, made, last = np.arange(count) + (0 if like_r else count), 0, -1.0
    while queue and queue[0][0] < 0 and (splits is None or made < splits or -queue[0][0] == last):
        key, start, stop = heapq.heappop(queue)
        passes = 1 + _WORK_PER_CALL // ((stop - start) * cost)
        while not splinter(members, start, stop, passes, scratch):
            pass
        middle = regroup(members, start, stop, scratch)
        banner[middle] = last = -key
        turn[middle] = middle if like_r else made
        enqueue(start, middle)
        enqueue(middle, stop)
        made += 1
        report("Splitting clusters", made, count - 1 if splits is None else max(made, splits))
    for key, start, stop in queue:
        banner[start + 1 : stop] = -key
    order = 1 + np.lexsort((-turn[1:], banner[1:]))
    joins = at_height(members.row[order - 1], members.row[order], banner[order])
    if members.squared:
        np.sqrt(joins[:, 2], out=joins[:, 2])  # `restore` takes plain distances
    return joins

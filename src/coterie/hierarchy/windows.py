"""Complete, average and weighted linkage on a matrix of bounded size.

No cluster can merge below the distance to its nearest neighbour, now or later. So take the
clusters that have the nearest neighbours, as many as the matrix holds: up to the height at which
the first of the others could merge, their tree is the true one. When few enough clusters remain,
one matrix holds them all, and filling it measures each pair of rows once.
"""

from functools import partial

import numpy as np

from coterie.compute.group_distances import GroupDistances
from coterie.compute.progress import report
from coterie.compute.threads import Team
from coterie.hierarchy.joins import partition, renamed
from coterie.hierarchy.matrix import carve, join_matrix, matrix_memory
from coterie.hierarchy.methods import COMPLETE


def finish_in_windows(
    rows: np.ndarray, method: int, weights: np.ndarray, joins: np.ndarray, window: int, team: Team
) -> np.ndarray:
    """The given joins and all that remain, children first."""
    count = len(rows)
    # By name. The key is a lower bound on the distance to the nearest, and exact if it is `fresh`.
    key, nearest, fresh = np.zeros(count), np.arange(count), np.zeros(count, bool)
    memory = matrix_memory(min(count - len(joins), window + 1 + window // 8))
    while len(joins) < count - 1:
        names, shares, totals = partition(joins, weights, method)
        living = np.flatnonzero(names == np.arange(count))

        distances = partial(_distances, rows, names, shares, method)
        sizes = np.bincount(names)
        ceiling = np.inf
        while len(living) > window:
            living = living[np.argsort(key[living], kind="stable")]
            stale = ~fresh[living]
            if stale[:window].sum() <= window // 16 and not stale[0]:
                ceiling = key[living[window]]
                # On a tie, the first cluster's neighbour may have been left outside.
                living = np.union1d(living[:window], nearest[living[: 1 + window // 8]])
                living = living[names[living] == living]
                break
            stale[3 * window :] = False
            listed = living[np.lexsort((sizes[living], ~stale))]
            asking = listed[: stale.sum()]
            found, key[asking] = distances(listed).nearest(len(asking), team)
            nearest[asking], fresh[asking] = listed[found], True

        # Small clusters first, so that threads share the work evenly. Then by key, so that
        # successive merges read neighbouring columns.
        living = living[np.lexsort((key[living], sizes[living]))]
        y, pool = carve(memory, len(living))
        distances(living).condensed(team, y)
        # The closest pair of all is inside, even if rounding puts it a hair above the ceiling.
        ceiling = max(ceiling, y.min())
        made = renamed(join_matrix(y, pool, method, totals[living], team, ceiling), living)
        joins = np.concatenate([joins, made])
        merged = np.zeros(count, bool)
        merged[made[:, :2].astype(np.int64)] = True
        fresh &= ~(merged | merged[nearest])
        report("Merging clusters", len(joins), count - 1)
    return joins


def _distances(
    rows: np.ndarray, names: np.ndarray, shares: np.ndarray, method: int, chosen: np.ndarray
) -> GroupDistances:
    """Between the chosen clusters, numbered in that order."""
    number = np.full(len(rows), -1)
    number[chosen] = np.arange(len(chosen))
    inside = np.flatnonzero(number[names] >= 0)
    return GroupDistances(rows[inside], number[names[inside]], shares[inside], method == COMPLETE)

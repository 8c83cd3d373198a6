"""Which algorithm builds the tree of Euclidean points. Each gives the same tree.

The large algorithms are imported only when chosen, so that a small job starts sooner.
"""

import numpy as np

from coterie.compute.checks import read_only
from coterie.compute.condensed import condensed_distances
from coterie.compute.memory import available_memory
from coterie.compute.threads import Team
from coterie.hierarchy.direct import join_directly
from coterie.hierarchy.joins import at_height, children_first, renamed
from coterie.hierarchy.matrix import carve, join_matrix, matrix_memory, weigh
from coterie.hierarchy.methods import COMPLETE, GEOMETRIC, INVERTING, SINGLE, WARD
from coterie.hierarchy.passes import join_by_passes

MOST_DIRECT_ROWS = 5000
MOST_DIRECT_COLUMNS = 24
MOST_MATRIX_ROWS = 2500
FEW_COLUMNS = 6  # here a tree pays on half as many rows
WINDOW = 8000  # clusters; their matrix and its merging take at most 8 · WINDOW² bytes


def join_points(
    rows: np.ndarray, method: int, squared: bool, weights: np.ndarray, team: Team
) -> np.ndarray:
    """Joins in merge order. If `squared`, a height is the root of a mean squared distance."""
    count, width = rows.shape
    narrow = width <= MOST_DIRECT_COLUMNS and (method == SINGLE or method in GEOMETRIC)
    if narrow and count <= MOST_DIRECT_ROWS:
        return join_directly(rows, method, weights)
    if count <= (MOST_MATRIX_ROWS // 2 if width <= FEW_COLUMNS else MOST_MATRIX_ROWS):
        y, pool = carve(matrix_memory(count), count)
        condensed_distances(rows, team, y)
        if method == SINGLE:
            return join_by_passes(read_only(y), count, team)
        if squared:
            np.square(y, out=y)
        elif method == WARD and (weights != 1).any():
            weigh(y, weights)
        joins = join_matrix(y, pool, method, weights, team)
        if squared:
            np.sqrt(joins[:, 2], out=joins[:, 2])
        return joins

    from coterie.hierarchy.duplicates import first_copies

    firsts = first_copies(rows)
    original = firsts == np.arange(count)
    if original.all():
        return _join_distinct(rows, method, squared, weights, team)
    kept, copies = np.flatnonzero(original), np.flatnonzero(~original)
    joins = at_height(firsts[copies], copies, 0.0)
    if len(kept) == 1:
        return joins
    weights = np.bincount(firsts, weights)[kept]
    rest = join_points(read_only(rows[kept]), method, squared, weights, team)
    return np.concatenate([joins, renamed(rest, kept)])


def _join_distinct(
    rows: np.ndarray, method: int, squared: bool, weights: np.ndarray, team: Team
) -> np.ndarray:
    from coterie.hierarchy import boruvka, ordered, rounds, windows

    if method == SINGLE:
        return boruvka.join_spanning(rows, team)
    if method in INVERTING:
        return ordered.join_in_order(rows, method, weights, team)
    if method == WARD or squared:
        return children_first(rounds.join_by_centres(rows, method, weights, team))
    count, width = rows.shape
    one_pass = count * count * (1.2 + width / 10)  # cycles to measure every pair of rows
    window, spare = WINDOW, available_memory() / 4
    while window > 500 and 8 * window * window > spare:
        window //= 2

    def matrices_are_cheaper(done: int, cycles: int) -> bool:
        if count - done > window:  # a window takes about a pass, and merges a third of its size
            return cycles > one_pass * (0.5 + 3 * done / window)
        # Complete linkage can skip most pairs. A mean needs them all, so that pass is due anyway.
        return cycles > (one_pass if method == COMPLETE else 15 * (count - done) * done)

    joins = rounds.join_by_members(rows, method, weights, matrices_are_cheaper, team)
    return children_first(windows.finish_in_windows(rows, method, weights, joins, window, team))

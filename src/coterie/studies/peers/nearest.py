"""Each row's nearest peers: the rows of its own group whose context is most like its own."""

import numpy as np

from coterie.compute.checks import as_matrix
from coterie.compute.jit import kernel
from coterie.compute.kdtree import tree_order
from coterie.compute.panels import as_panels, squared_distances
from coterie.compute.simd import LANES, bits, lowest_bit, pointer, store
from coterie.compute.threads import Team
from coterie.hierarchy.descent import insert
from coterie.studies.peers.groups import members_of

NEAREST = 5
SEARCHED_ROWS = 8_192  # a larger group is cut into k-d cells, so that time stays linear


def nearest_peers(
    X: np.ndarray, labels: np.ndarray, counts: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """Rows × `NEAREST`, nearest first, among those that `counts` marks; -1 for too few."""
    nearest = np.empty((len(X), NEAREST), np.int64)

    def search(cell: np.ndarray) -> None:
        rows, found = as_matrix(X[cell]), np.full((len(cell), NEAREST), -1)
        panels = as_panels(as_matrix(np.where(counts[cell, None], rows, np.inf)))
        _search(rows, panels, found, np.full(found.shape, np.inf), np.empty(LANES))
        nearest[cell] = np.append(cell, -1)[found]

    with Team(n_jobs if len(X) > 2_000 else 1) as team:
        cells = []
        for own in members_of(labels):
            if len(own) > SEARCHED_ROWS:
                own = own[tree_order(as_matrix(X[own]), team)]
            cells += np.split(own, range(SEARCHED_ROWS, len(own) - 100, SEARCHED_ROWS))
        team.map(search, cells)
    return nearest


@kernel
def _search(
    rows: np.ndarray, panels: np.ndarray, found: np.ndarray, costs: np.ndarray, spare: np.ndarray
) -> None:
    width = rows.shape[1]
    for row in range(len(rows)):
        entries, figures = pointer(found, row * NEAREST), pointer(costs, row * NEAREST)
        point, limit = pointer(rows, row * width), np.inf
        for panel in range(len(panels)):
            squares = squared_distances(pointer(panels, panel * width * LANES), point, 1, width)
            nearer = bits(squares < limit)
            if nearer:
                store(spare, 0, squares)
            while nearer:
                lane = lowest_bit(nearer)
                nearer &= nearer - 1
                if spare[lane] < limit and panel * LANES + lane != row:
                    limit = insert(entries, figures, NEAREST, panel * LANES + lane, spare[lane])

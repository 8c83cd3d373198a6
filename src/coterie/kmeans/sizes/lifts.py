"""The boundaries that size limits draw, as a rule for any row.

A price on a cluster acts as lifting its centre out of the rows' space, by the price's square root.
So a row's cluster is still that of its nearest centre, in one more dimension.
"""

import numpy as np

from coterie.kmeans.predict import nearest_centres
from coterie.kmeans.sizes.arcs import Arcs, Offers

_MARGINS = (1e-3, 1e-6, 1e-9)  # shares of the usual gap in cost from one row to the next
_LONGEST_CHAIN = 200


def as_lifts(prices: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Prices are for a row whatever its weight. A new row is taken to have the mean weight."""
    return np.sqrt((prices - prices.min()) / weights.mean())


def nearest_lifted(
    X: np.ndarray, centres: np.ndarray, lifts: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    raised = np.column_stack([X, np.zeros(len(X))])
    return nearest_centres(raised, np.column_stack([centres, lifts]), n_jobs)


def off_the_boundaries(prices: np.ndarray, arcs: Arcs, offers: Offers, error: float) -> np.ndarray:
    """The solver's prices put a boundary through a row. Raise them until every row is clear of one.

    This is Bellman and Ford's relaxation, on the arcs that could come within the margin.
    """
    k, count = len(prices), len(offers.extras)
    gap, unsplit = error / count * k / count, np.diff(arcs.starts) == 1
    rows, ranks = np.nonzero((offers.extras < k * gap * _MARGINS[0]) & unsplit[:, None])
    homes, targets = arcs.targets[arcs.starts[rows]], offers.targets[rows, ranks]
    for margin in _MARGINS:
        lacking, rises = margin * gap - offers.extras[rows, ranks], np.zeros(k)
        for _ in range(min(k, _LONGEST_CHAIN)):
            needed = rises[homes] + lacking
            if (needed <= rises[targets]).all():
                return prices + rises
            np.maximum.at(rises, targets, needed)
    return prices + rises  # some rows tie exactly

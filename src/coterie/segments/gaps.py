"""Stand-ins for missing numbers, where a method needs whole rows."""

import numpy as np

from coterie.compute.threads import spans

_DONORS = 500


def borrow_from_neighbours(X: np.ndarray) -> None:
    """Fill each gap, in place, from the most similar of some rows that have that feature.

    Filling with a mean would pile rows up at one value, and the pile would pass for a group.
    """
    gapped = np.flatnonzero(np.isnan(X.sum(axis=1)))
    if not len(gapped):
        return
    order = np.random.default_rng(0).permutation(len(X))
    complete = order[~np.isin(order, gapped)]
    donors = X[(complete if len(complete) >= len(X) / 4 else order)[:_DONORS]]
    has = ~np.isnan(donors)
    middle = np.nansum(donors, axis=0) / np.maximum(1, has.sum(axis=0))
    theirs = np.nan_to_num(donors - middle)
    for span in spans(len(gapped), 4_000):
        rows = gapped[slice(*span)]
        known, ours = ~np.isnan(X[rows]), np.nan_to_num(X[rows] - middle)
        squares = (ours**2) @ has.T - 2 * ours @ theirs.T + known @ (theirs**2).T
        squares /= np.maximum(known @ has.T.astype(float), 1e-9)
        for feature in np.flatnonzero(~known.all(axis=0)):
            lacking, able = ~known[:, feature], np.flatnonzero(has[:, feature])
            if len(able):
                nearest = able[squares[lacking][:, able].argmin(axis=1)]
                X[rows[lacking], feature] = donors[nearest, feature]
            else:
                X[rows[lacking], feature] = middle[feature]

"""Rows with missing numbers: measured over the features that they have."""

import numpy as np

from coterie.compute.threads import spans
from coterie.kmeans.predict import nearest_centres

_DONORS = 500


def nearest_with_gaps(X: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each row's nearest centre. A row's answer never depends on the other rows."""
    gapped = np.isnan(X.sum(axis=1))
    if not gapped.any():
        return nearest_centres(X, centres, 1)
    rows = X[gapped]
    known = ~np.isnan(rows)
    squares = [np.square(np.where(known, rows - centre, 0)).sum(axis=1) for centre in centres]
    labels = nearest_centres(np.where(gapped[:, None], centres[0], X), centres, 1)
    labels[gapped] = np.argmin(squares, axis=0)
    return labels


def distances_with_gaps(X: np.ndarray, points: np.ndarray) -> np.ndarray:
    """From each row to its own point, scaled up for the features that the row lacks."""
    differences = X - points
    squares = np.einsum("ij,ij->i", differences, differences)
    if len(gapped := np.flatnonzero(np.isnan(squares))):
        partial = differences[gapped] ** 2
        known = np.maximum(1, (~np.isnan(partial)).sum(axis=1))
        squares[gapped] = np.nansum(partial, axis=1) * X.shape[1] / known
    return np.sqrt(squares)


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

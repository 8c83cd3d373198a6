"""Labels for rows, given centres. Close calls are settled as in the fit, so the two agree."""

import math
from typing import Any

import numpy as np

from coterie.compute.checks import EQUAL_WEIGHTS, as_matrix, read_only, require_finite
from coterie.compute.exact import distances_to_own_centres
from coterie.compute.nearest import UNSURE, as_targets, cycles_per_direct_row, label_rows
from coterie.compute.quantised import quantise
from coterie.compute.threads import Team, spans
from coterie.kmeans.rows.assigner import Assigner
from coterie.kmeans.rows.state import cycles_per_row

_CELLS_PER_PART = 2_000_000
_CYCLES_PER_PART = 2e8
_CYCLES_TO_SET_UP = 4e5


def nearest_centres(X: Any, centres: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
    """The position of each row's nearest centre; the lowest, where several are equally near."""
    return _nearest(as_matrix(X), centres, None, n_jobs)[0]


def error_at(
    X: np.ndarray, centres: np.ndarray, weights: np.ndarray | None, n_jobs: int | None = None
) -> float:
    """The weighted sum of squared distances from the rows to their nearest centres."""
    return _nearest(X, centres, EQUAL_WEIGHTS if weights is None else weights, n_jobs)[1]


def _nearest(
    X: np.ndarray, centres: np.ndarray, weights: np.ndarray | None, n_jobs: int | None
) -> tuple[np.ndarray, float]:
    centres = np.array(centres, np.float64, order="C")
    if centres.shape[1] != X.shape[1]:
        raise ValueError(f"X has {X.shape[1]} columns, but the centres have {centres.shape[1]}.")
    with Team(n_jobs) as team:
        try:
            if _suits_one_pass(X, len(centres)):
                labels, error = label_rows(X, as_targets(centres, X.dtype), team, weights)
                if labels.min() != UNSURE:
                    return labels, error
                unsure = np.flatnonzero(labels == UNSURE)
                labels[unsure] = _by_tiles(read_only(X[unsure]), centres, team)
            else:
                labels = _by_tiles(X, centres, team)
        except ValueError:
            require_finite(X)  # to name the row in X, not in a part of it
            raise
        if weights is None:
            return labels, 0.0
        return labels, distances_to_own_centres(X, weights, centres, labels, 1.0, team)


def _suits_one_pass(X: np.ndarray, k: int) -> bool:
    """Quantising is a cost that is repaid only by many centres."""
    columns = X.shape[1]
    quantising = _CYCLES_TO_SET_UP / len(X) + 150 + columns * X.itemsize / 2
    return cycles_per_direct_row(columns, k) < quantising + cycles_per_row(columns, k)


def _by_tiles(X: np.ndarray, centres: np.ndarray, team: Team) -> np.ndarray:
    labels, cycles = np.empty(len(X), np.int32), cycles_per_row(X.shape[1], len(centres))

    def label(span: tuple[int, int]) -> None:
        part, alone = X[slice(*span)], Team(1)
        quantised = quantise(part, EQUAL_WEIGHTS, centres, alone)
        assigner = Assigner(part, EQUAL_WEIGHTS, quantised, centres, alone, once=True)
        assigner.assign(centres)
        labels[slice(*span)] = assigner.labels

    # A part is quantised and scanned while it is still in the cache.
    most = min(_CELLS_PER_PART // (X.shape[1] + 8), _CYCLES_PER_PART // cycles)
    size = min(most, max(len(X) / team.size, _CYCLES_TO_SET_UP / cycles))
    team.map(label, spans(len(X), math.ceil(max(size, 256))))
    return labels

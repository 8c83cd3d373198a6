"""Labels for rows, given centres. It is the same kernel that a fit uses, so the two agree."""

import math
from typing import Any

import numpy as np

from coterie.compute.checks import EQUAL_WEIGHTS, as_matrix, require_finite
from coterie.compute.exact import distances_to_own_centres
from coterie.compute.quantised import quantise
from coterie.compute.threads import Team, spans
from coterie.kmeans.rows.assigner import Assigner
from coterie.kmeans.rows.state import cycles_per_row

_CELLS_PER_PART = 2_000_000
_CYCLES_PER_PART = 2e8
_CYCLES_WORTH_A_THREAD = 5e5


def nearest_centres(X: Any, centres: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
    """The position of each row's nearest centre; the lowest, where several are equally near."""
    X, centres = as_matrix(X), np.array(centres, np.float64, order="C")
    (rows, columns), k = X.shape, len(centres)
    if centres.shape[1] != columns:
        raise ValueError(f"X has {columns} columns, but the centres have {centres.shape[1]}.")
    labels = np.empty(rows, np.int32)
    alone = Team(1)

    def label(span: tuple[int, int]) -> None:
        part = X[slice(*span)]
        quantised = quantise(part, EQUAL_WEIGHTS, centres, alone)
        assigner = Assigner(part, EQUAL_WEIGHTS, quantised, centres, alone, once=True)
        assigner.assign(centres)
        labels[slice(*span)] = assigner.labels

    with Team(n_jobs) as team:
        # A part is quantised and scanned while it is still in the cache.
        most = min(_CELLS_PER_PART // (columns + 8), _CYCLES_PER_PART // cycles_per_row(columns, k))
        size = min(most, max(rows / team.size, _CYCLES_WORTH_A_THREAD / cycles_per_row(columns, k)))
        try:
            team.map(label, spans(rows, math.ceil(max(size, 256))))
        except ValueError:
            require_finite(X)  # to name the row in X, not in the part
            raise
    return labels


def error_at(
    X: np.ndarray, centres: np.ndarray, weights: np.ndarray | None, n_jobs: int | None = None
) -> float:
    """The weighted sum of squared distances from the rows to their nearest centres."""
    centres = np.array(centres, np.float64, order="C")
    labels = nearest_centres(X, centres, n_jobs)
    with Team(n_jobs) as team:
        weights = EQUAL_WEIGHTS if weights is None else weights
        return distances_to_own_centres(X, weights, centres, labels, 1.0, team)

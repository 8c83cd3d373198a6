"""Columns that give the target away: a copy of it, or something recorded after the event."""

import numpy as np

from coterie.estimators.segmented.choice import choosing_rows
from coterie.estimators.segmented.scores import auc, score
from coterie.studies.predict.target import Target
from coterie.table.columns import Category, Column

GIVES_AWAY = 0.999
SUSPECT = 0.97
_FEWEST_ROWS = 50  # with fewer, an honest column can be perfect by luck
_BINS = 30


def strengths(columns: list[Column], target: Target) -> dict[str, float]:
    """How well each column predicts the target alone, as an AUC or an R²."""
    classes = len(target.labels)
    picked = choosing_rows(target.y, classes, np.random.default_rng(0))
    rows, y = target.known[picked], target.y[picked]
    if len(rows) < _FEWEST_ROWS:
        return {column.name: 0.0 for column in columns}
    return {column.name: _strength(column, rows, y, classes) for column in columns}


def _strength(column: Column, rows: np.ndarray, y: np.ndarray, classes: int) -> float:
    if isinstance(column, Category):
        return _by_levels(column.codes[rows], y, classes)
    values = column.values[rows]
    known = ~np.isnan(values)
    if known.sum() < len(y) / 2 or np.ptp(y[known]) == 0 or classes > 2:
        # A date of cancellation is blank for exactly those who stayed.
        distinct, levels = np.unique(values, return_inverse=True)
        cuts = np.unique(np.quantile(levels, np.linspace(0, 1, _BINS)))
        levels = (
            levels
            if len(distinct) <= 2 * _BINS
            else np.where(known, cuts.searchsorted(levels), _BINS)
        )
        return _by_levels(levels, y, classes)
    if classes:
        return max(
            0.5 + abs(auc(values[known], y[known] == 1).value - 0.5), _by_levels(known, y, 2)
        )
    if not np.ptp(values[known]):
        return 0.0
    ranks = [np.searchsorted(np.sort(own), own) for own in (values[known], y[known])]
    return float(np.corrcoef(*ranks)[0, 1] ** 2)


def _by_levels(levels: np.ndarray, y: np.ndarray, classes: int) -> float:
    """Each row gets its level's average. Small levels are pooled, or each would predict itself."""
    levels = levels.astype(np.intp)
    sizes = np.bincount(levels)
    levels = np.where(sizes[levels] >= 5, levels, len(sizes))
    outputs = [y] if classes <= 2 else [y == own for own in range(classes)]
    means = [np.bincount(levels, own) / np.maximum(np.bincount(levels), 1) for own in outputs]
    return score(np.transpose(means)[levels], y, classes).value

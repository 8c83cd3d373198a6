"""Columns that are the measure over again. Grouping on one would hide the gaps that are sought.

A strong cause also follows the measure closely, so closeness alone does not settle it.
"""

from typing import NamedTuple

import numpy as np

from coterie.compute.samples import sample_rows
from coterie.studies.peers.measure import Measure, ranks_of, tamed
from coterie.table.columns import Category, Column, Quantity
from coterie.table.formats import name_words

_CLOSE, _COPY, _SAME = 0.9, 0.99, 0.9999  # correlations
_FEWEST_ROWS = 10
_SAMPLE_ROWS = 5_000
_EXACT = 1e-5  # the share of variation that rounding may leave
_MOST_BANDS = 30
_CLEAR = 8
_RESULTS = ("revenue", "sales", "turnover", "takings", "profit", "margin", "commission", "vat")
_FILLERS = {"total", "net", "gross", "annual", "yearly", "monthly", "weekly", "daily", "average"}
_FILLERS |= {"avg", "mean", "per", "of", "in", "rate", "score", "index", "count", "num", "number"}
# "Sales area" and "competitor price" are circumstances, though they share the measure's name.
_CIRCUMSTANCES = {"area", "floor", "space", "staff", "reps", "region", "territory", "district"}
_CIRCUMSTANCES |= {"competitor", "local", "market", "catchment", "potential", "tax", "sqm", "sqft"}
# However closely a column with such a name follows the measure, it is not taken for a copy.
_CAUSES = _CIRCUMSTANCES - {"tax"} | {"size", "sq", "m2", "footage", "footfall", "traffic"}
_CAUSES |= {"population", "households", "employees", "headcount", "seats", "beds", "rooms"}


class Restatement(NamedTuple):
    column: str
    sure: bool  # if not, it may as well be a cause
    reason: str


def find_restatements(columns: list[Column], measure: Measure) -> list[Restatement]:
    rows = np.flatnonzero(measure.counts)
    rows = rows[sample_rows(len(rows), _SAMPLE_ROWS)]
    if len(rows) < _FEWEST_ROWS:
        return []
    y, found = measure.values[rows], {}
    numbers = {c.name: c.values[rows] for c in columns if isinstance(c, Quantity)}
    closeness = {name: _correlations(values, y) for name, values in numbers.items()}
    named = {name for name in numbers if _is_named_after(name, measure.name)}
    for column in columns:
        name = column.name
        if abs(closeness.get(name, (0, 0))[0]) >= _SAME:
            found[name] = Restatement(name, True, "ranks the rows just as the measure does")
        elif _is_banding(column.codes[rows] if isinstance(column, Category) else numbers[name], y):
            found[name] = Restatement(name, True, "is the measure cut into bands")
        elif name in named and "per" in name_words(name):
            found[name] = Restatement(name, True, "is a ratio of the measure")
    parts = _parts_of(y, {name: own for name, own in numbers.items() if name not in found})
    # In "area × takings per square metre", the area is a circumstance.
    for name in [own for own in parts if own in named or "per" in name_words(own)] or parts:
        found[name] = Restatement(name, True, "with other columns gives the measure exactly")

    close = [n for n, own in closeness.items() if max(map(abs, own)) >= _CLOSE and n not in found]
    others = [column for column in columns if column.name not in {*close, *found}]
    for name in close:
        lead = _lead_of_effect(numbers[name], y, others, rows)
        copy = abs(closeness[name][0]) >= _COPY and _CAUSES.isdisjoint(name_words(name))
        sure = lead > _CLEAR or (lead > -_CLEAR and copy)
        sure |= name in named or "".join(name_words(name)[-1:]) in _RESULTS
        reason = f"correlates {max(closeness[name], key=abs):.3f} with the measure"
        found[name] = Restatement(name, sure, reason)
    return [found[column.name] for column in columns if column.name in found]


def _is_named_after(name: str, measure: str) -> bool:
    words, own = name_words(name), set(name_words(measure))
    core = {word for word in own - _FILLERS if not word.isdigit()}
    subject = set(words[: words.index("per")] if "per" in words else words)
    return bool(core) and core <= subject and _CIRCUMSTANCES.isdisjoint(subject - own)


def _correlations(values: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Spearman's and Pearson's."""
    values, y = values[known := ~np.isnan(values)], y[known]
    if len(y) < _FEWEST_ROWS or not np.ptp(values) or not np.ptp(y):
        return 0.0, 0.0
    pairs = (ranks_of(values), ranks_of(y)), (tamed(values), tamed(y))
    by_rank, plain = (float(np.mean(_standard(a) * _standard(b))) for a, b in pairs)
    return by_rank, plain


def _is_banding(levels: np.ndarray, y: np.ndarray) -> bool:
    """Bands meet edge to edge. Kinds of store that never overlap have thin ground between them."""
    order = np.argsort(y, kind="stable")
    order = order[~np.isnan(levels[order])]
    ordered, edges = y[order], np.flatnonzero(np.diff(levels[order])) + 1
    if not 0 < len(edges) < min(_MOST_BANDS, len(order) / 10):
        return False
    if len(np.unique(levels[order])) != len(edges) + 1:
        return False
    bounds, touching = [0, *edges, len(order)], []
    for start, edge, stop in zip(bounds, edges, bounds[2:], strict=False):
        reach = max(1, min(edge - start, stop - edge) // 4)
        inner = ordered[start:edge], ordered[edge:stop]
        usual = max(np.median(own[reach:] - own[:-reach]) if len(own) > 1 else 0 for own in inner)
        across = ordered[edge + (reach - 1) // 2] - ordered[edge - 1 - reach // 2]
        touching.append(across <= 2 * usual)
    return np.mean(touching) > 0.5


def _lead_of_effect(
    values: np.ndarray, y: np.ndarray, others: list[Column], rows: np.ndarray
) -> float:
    """A likelihood ratio statistic: above 0 for an effect of the measure, and below for a cause.

    Given the measure, the other columns say nothing more about a noisy copy of it.
    """
    known = ~np.isnan(values)
    rows, scales = rows[known], [(values[known], y[known])]
    parts = [part for column in others for part in _regressors(column, rows)]
    if not parts or len(parts) > len(rows) / 3:
        return 0.0
    if min(own.min() for own in scales[0]) > 0:
        scales.append((np.log(values[known]), np.log(y[known])))
    a, b = min(scales, key=lambda pair: _fit(pair[0][:, None], pair[1])[1])
    unexplained = [
        _fit(np.column_stack([given, *parts]), own)[1] for own, given in ((a, b), (b, a))
    ]
    return len(rows) * float(np.log((unexplained[0] + 1e-12) / (unexplained[1] + 1e-12)))


def _regressors(column: Column, rows: np.ndarray) -> list[np.ndarray]:
    if isinstance(column, Category):
        codes = column.codes[rows]
        return [1.0 * (codes == level) for level in np.argsort(-np.bincount(codes))[1:8]]
    values = column.values[rows]
    return [np.where(np.isnan(values), len(rows) / 2, ranks_of(values))]


def _standard(values: np.ndarray) -> np.ndarray:
    values = values / (np.abs(values).max(axis=0) + 1e-300)  # so that squares cannot overflow
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-300)


def _fit(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
    """Least squares in standard units: the slopes, and the share of variation that is left."""
    X, y = _standard(X), _standard(y)
    slopes = np.linalg.lstsq(X.T @ X, X.T @ y, rcond=1e-12)[0]
    return slopes, float(np.mean((y - X @ slopes) ** 2))


def _parts_of(y: np.ndarray, numbers: dict[str, np.ndarray]) -> list[str]:
    """The columns of a sum or a product that gives the measure, such as visits × basket."""
    for logs in (False, True):
        least = 0 if logs else -np.inf
        names = [name for name, values in numbers.items() if np.mean(values > least) >= 0.9]
        X = np.column_stack([y, *(numbers[name] for name in names)])
        X = X[(least < X).all(axis=1)]
        if len(names) < 2 or len(X) < _FEWEST_ROWS + 2 * len(names) or not np.ptp(X[:, 0]):
            continue
        X = np.log(X) if logs else X
        slopes, left = _fit(X[:, 1:], X[:, 0])
        if left < _EXACT:
            return [name for name, slope in zip(names, slopes, strict=True) if abs(slope) > 0.01]
    return []

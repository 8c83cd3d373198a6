"""Working out a table's preparation: skew, outliers, scale, rare levels and repeated columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from coterie.compute.samples import LEARNING_ROWS, sample_rows
from coterie.compute.threads import Team
from coterie.table.columns import Category, Column, Quantity
from coterie.table.preparation import (
    CategoryRecipe,
    NumberRecipe,
    Preparation,
    compressed,
    row_inputs,
)
from coterie.table.roles import RARE_SHARE
from coterie.table.wording import listed, name_key, quoted

Scale = Literal["auto", "standard", "raw"]

_TAIL = 0.005
_MOST_DEVIATIONS = 3.0
_ALIKE = 0.9  # the correlation from which numbers share one column's weight
_CORRELATION_ROWS = 20_000
_MOST_SPELLINGS = 100


@dataclass(frozen=True)
class Scaling:
    scale: Scale = "auto"
    column_weights: Mapping[str, float] = field(default_factory=dict)
    centred: Sequence[str] = ()  # the rating columns to centre within each row


def learn_preparation(
    columns: Sequence[Column],
    scaling: Scaling,
    weights: np.ndarray | None = None,
    n_jobs: int | None = None,
) -> tuple[Preparation, list[str]]:
    """The recipe for these columns, and notes on what it does."""
    # In order of name, so that the order of the table's columns changes nothing.
    columns = sorted(columns, key=lambda column: (name_key(column.name), column.name))
    plain = tuple(
        NumberRecipe(
            column.name,
            column.format,
            reference_day=float(np.nanmax(column.values)) if column.is_date else None,
            row_centred=column.name in scaling.centred,
        )
        for column in columns
        if isinstance(column, Quantity)
    )
    inputs = row_inputs(plain, {column.name: column for column in columns})
    rows = _learning_rows(len(inputs[0]) if inputs else 0, scaling.scale, weights)
    inputs = [values[rows] for values in inputs]
    number_weights = None if weights is None else weights[rows]
    with Team(n_jobs if inputs and len(inputs[0]) > 50_000 else 1) as team:
        numbers = team.map(
            lambda i: _learn_number(plain[i], inputs[i], number_weights, scaling.scale),
            range(len(plain)),
        )
    notes = []
    if skewed := [quoted(recipe.column) for recipe in numbers if recipe.log_scale]:
        notes.append(f"Skewed, so compared on a log scale: {listed(skewed, 8)}.")
    if scaling.centred:
        notes.append(f"Centred on each row's mean: {listed(map(quoted, scaling.centred), 8)}.")
    if scaling.scale == "auto" and len(numbers) > 1:
        alike = np.abs(_correlations(numbers, inputs, number_weights)) >= _ALIKE
        np.fill_diagonal(alike, True)
        numbers = [
            replace(r, weight=1 / int(n)) for r, n in zip(numbers, alike.sum(1), strict=True)
        ]
        for group in dict.fromkeys(tuple(np.flatnonzero(row)) for row in alike if row.sum() > 1):
            names = listed(quoted(numbers[i].column) for i in group)
            notes.append(f"{names} say nearly the same thing, so they share one column's weight.")
    categories = [_learn_category(c, weights) for c in columns if isinstance(c, Category)]
    if pooled := [quoted(recipe.column) for recipe in categories if len(recipe.rare) > 1]:
        notes.append(f"Values under {RARE_SHARE:.0%} of rows were pooled in {listed(pooled, 8)}.")

    given = scaling.column_weights
    return Preparation(
        tuple(replace(r, weight=r.weight * given.get(r.column, 1.0)) for r in numbers),
        tuple(replace(r, weight=given.get(r.column, 1.0)) for r in categories),
        # Set so that a normal table has about one row in 500 flagged, however many columns it has.
        extreme=max(3.5, float(np.sqrt(2 * np.log(100 * max(1, len(numbers)))))),
    ), notes


def relearn_preparation(
    old: Preparation, columns: Mapping[str, Column], scale: Scale, weights: np.ndarray | None
) -> Preparation:
    """The same columns, logarithms and weights, with these rows' averages, limits and levels."""
    dated = []
    for recipe in old.numbers:
        quantity = columns[recipe.column]
        assert isinstance(quantity, Quantity)
        day = recipe.reference_day
        if day is not None and not np.isnan(quantity.values).all():
            day = float(np.nanmax(quantity.values))
        dated.append(replace(recipe, format=quantity.format, reference_day=day))
    numbers, categories = [], []
    for recipe, inputs in zip(dated, row_inputs(tuple(dated), columns), strict=True):
        rows = _learning_rows(len(inputs), scale, weights)
        values, own = _sorted_known(inputs[rows], None if weights is None else weights[rows])
        if scale != "raw" and len(values) and values[0] < values[-1]:
            values = compressed(values, recipe.log_scale) if recipe.log_scale else values
            recipe = _standardising(recipe, values, own, scale)
        numbers.append(recipe)
    for levelled in old.categories:
        category = columns[levelled.column]
        assert isinstance(category, Category)
        categories.append(replace(_learn_category(category, weights), weight=levelled.weight))
    return Preparation(tuple(numbers), tuple(categories), old.extreme)


def _learning_rows(count: int, scale: Scale, weights: np.ndarray | None) -> slice | np.ndarray:
    sampled = scale == "auto" and count > LEARNING_ROWS
    return sample_rows(count, LEARNING_ROWS, weights) if sampled else slice(None)


def rating_columns(columns: Sequence[Column]) -> list[str]:
    """The largest set of columns that share a short whole-number scale, such as 1 to 5."""
    tops = {}
    for column in columns:
        if isinstance(column, Quantity):
            low, high = np.nanmin(column.values), np.nanmax(column.values)
            if low >= -5 and high <= 10 and not np.nansum(column.values % 1):
                tops[column.name] = high
    top = Counter(tops.values()).most_common(1)[0][0] if tops else 0
    return [name for name, high in tops.items() if top - 1 <= high <= top]


def _learn_number(
    recipe: NumberRecipe, values: np.ndarray, weights: np.ndarray | None, scale: Scale
) -> NumberRecipe:
    values, weights = _sorted_known(values, weights)
    if scale == "raw":
        if len(values) and max(-values[0], values[-1]) > 1e100:
            raise ValueError(f"{quoted(recipe.column)} is too large to square. Drop --scale raw.")
        return recipe
    if not len(values):
        return recipe
    skew = _skew(values, weights) if scale == "auto" else 0
    if abs(skew) > 1 and np.count_nonzero(values[1:] != values[:-1]) >= 10:
        nonzero = values != 0
        sizes = _sorted_known(
            np.abs(values[nonzero]), None if weights is None else weights[nonzero]
        )
        log_scale = _quantiles(*sizes, [0.5])[0]
        logs = compressed(values, log_scale)
        if abs(_skew(logs, weights)) < abs(skew):
            recipe, values = replace(recipe, log_scale=log_scale), logs
    return _standardising(recipe, values, weights, scale)


def _standardising(
    recipe: NumberRecipe, values: np.ndarray, weights: np.ndarray | None, scale: Scale
) -> NumberRecipe:
    """`values` are sorted, and have been through any logarithm."""
    if scale == "standard":
        mean, deviation = _moments(values, weights)
        return replace(recipe, mean=mean, deviation=deviation)
    low, high = _quantiles(values, weights, [_TAIL, 1 - _TAIL])
    if low == high:
        low, high = float(values[0]), float(values[-1])
    mean, deviation = _moments(np.clip(values, low, high), weights)
    return replace(
        recipe,
        mean=mean,
        deviation=deviation,
        low=max((low - mean) / deviation, -_MOST_DEVIATIONS),
        high=min((high - mean) / deviation, _MOST_DEVIATIONS),
    )


def _sorted_known(
    values: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    if weights is None:
        ordered = np.sort(values)
        return ordered[: np.searchsorted(ordered, np.nan)], None
    counted = np.flatnonzero(~np.isnan(values) & (weights > 0))
    order = counted[np.argsort(values[counted])]
    return values[order], weights[order]


def _quantiles(ordered: np.ndarray, weights: np.ndarray | None, shares: list[float]) -> list[float]:
    """Values that rows really have, so that a weight of two equals a repeated row."""
    if weights is None:
        positions = np.ceil(np.multiply(shares, len(ordered))).astype(int) - 1
    else:
        totals = np.cumsum(weights)
        positions = np.searchsorted(totals, np.multiply(shares, totals[-1]))
    return ordered[positions].tolist()


def _moments(values: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
    """Mean and standard deviation of sorted values, safe from overflow; 1 if they are all equal."""
    if values[0] == values[-1]:
        return float(values[0]), 1.0
    size = np.ldexp(1.0, int(np.frexp(max(-values[0], values[-1]))[1]) - 1)
    scaled = values / size
    mean = np.average(scaled, weights=weights)
    scaled -= mean
    scaled *= scaled
    return float(mean * size), float(np.sqrt(np.average(scaled, weights=weights)) * size)


def _skew(ordered: np.ndarray, weights: np.ndarray | None) -> float:
    """Skewness between the 1st and 99th percentiles, which a few wild values cannot move."""
    low, high = _quantiles(ordered, weights, [0.01, 0.99])
    inner = slice(np.searchsorted(ordered, low), np.searchsorted(ordered, high, side="right"))
    values, weights = ordered[inner], None if weights is None else weights[inner]
    mean, deviation = _moments(values, weights)
    scores = (values - mean) / deviation
    return float(np.average(scores * scores * scores, weights=weights))


def _correlations(
    recipes: list[NumberRecipe], inputs: list[np.ndarray], weights: np.ndarray | None
) -> np.ndarray:
    """Between the clipped features, each pair over the rows that have both."""
    rows: slice | np.ndarray = slice(None)
    if len(inputs[0]) > _CORRELATION_ROWS:
        rows = np.random.default_rng(0).integers(0, len(inputs[0]), _CORRELATION_ROWS)
    pairs = zip(recipes, inputs, strict=True)
    scores = np.array([np.clip(r.standardised(values[rows]), r.low, r.high) for r, values in pairs])
    known = (~np.isnan(scores)).astype(float)
    scores = np.nan_to_num(scores)
    counted = known if weights is None else known * weights[rows]
    weighted = scores * counted
    count = np.maximum(counted @ known.T, 1e-300)
    means = weighted @ known.T / count
    variances = (weighted * scores) @ known.T / count - means**2
    covariances = weighted @ scores.T / count - means * means.T
    spread = np.sqrt(np.maximum(variances * variances.T, 1e-12))
    return np.where(known @ known.T >= 8, covariances / spread, 0)


def _learn_category(category: Category, weights: np.ndarray | None) -> CategoryRecipe:
    counts = np.bincount(category.codes, weights, len(category.keys))
    common = counts >= RARE_SHARE * counts.sum()
    keys = np.array(category.keys, object)
    spellings = tuple(category.spellings[i][:_MOST_SPELLINGS] for i in np.flatnonzero(common))
    return CategoryRecipe(category.name, tuple(keys[common]), tuple(keys[~common]), 1.0, spellings)

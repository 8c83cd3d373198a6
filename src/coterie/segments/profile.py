"""How each segment compares with the whole table, column by column, in original units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coterie.segments.sums import segment_sums
from coterie.table.columns import BLANK, NO_AND_YES, Category, Column, Quantity
from coterie.table.display import Display, display_for

_MOST_LEVELS = 30
_QUANTILES = [0.05, 0.25, 0.5, 0.75, 0.95]


@dataclass(frozen=True)
class Measure:
    """The mean of a quantity, or the share of rows at one level of a category."""

    column: str
    level: str | None
    display: Display
    means: np.ndarray  # for each segment
    overall: float
    effects: np.ndarray  # each segment's distance from the overall, in standard deviations
    indexed: bool  # whether a ratio to the overall means anything
    scores: np.ndarray  # the sampled rows' values, standardised, to tell when two say the same

    @property
    def label(self) -> str:
        return self.column if self.level is None else f"{self.column}: {self.level}"

    @property
    def shades(self) -> np.ndarray:
        """Like `effects` at the two extremes, and in proportion to the means between them."""
        away, shades = np.nan_to_num(self.means - self.overall), np.zeros(len(self.means))
        for side in (away > 0, away < 0):
            if side.any():
                strongest = np.abs(self.effects[side]).max()
                shades[side] = away[side] / np.abs(away[side]).max() * strongest
        return shades


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    described: bool  # it played no part in forming the segments
    separation: float  # the share of its variation that lies between segments
    measures: tuple[Measure, ...]  # a quantity's one, or a category's levels, commonest first
    quantiles: np.ndarray | None = None  # segments × (5%, 25%, 50%, 75%, 95%)
    gaps: int = 0


@dataclass(frozen=True)
class Grouping:
    """The rows' segments and weights, and the rows that stand in where all would be slow."""

    segments: np.ndarray
    k: int
    weights: np.ndarray | None
    sample: np.ndarray

    @property
    def sample_weights(self) -> np.ndarray:
        return np.ones(len(self.sample)) if self.weights is None else self.weights[self.sample]

    @property
    def masses(self) -> np.ndarray:
        return np.bincount(self.segments, self.weights, self.k)


@dataclass(frozen=True)
class ColumnTotals:
    """What a profile needs from every row. Those of batches add up."""

    # For each segment: a quantity's weight and weighted sum; or the weight at each of a category's
    # levels, and then at all others.
    sums: np.ndarray
    gaps: int

    def __add__(self, later: "ColumnTotals") -> "ColumnTotals":
        return ColumnTotals(self.sums + later.sums, self.gaps + later.gaps)


def column_totals(
    column: Column, grouping: Grouping, keys: Sequence[str] | None = None
) -> ColumnTotals:
    """`keys` are the levels to count, if not just those of this category."""
    segments, k, weights = grouping.segments, grouping.k, grouping.weights
    if isinstance(column, Quantity):
        sums = segment_sums(column.values, segments, np.zeros(k), weights)[:2].T
        known = sums[:, 0].sum() if weights is None else np.count_nonzero(~np.isnan(column.values))
        return ColumnTotals(sums, len(segments) - int(known))
    places = {key: place for place, key in enumerate(keys or column.keys)}
    codes = np.array([places.get(key, len(places)) for key in column.keys], np.intp)[column.codes]
    width = len(places) + 1
    counts = np.bincount(segments.astype(np.intp) * width + codes, weights, k * width)
    blank = np.array([key == BLANK for key in column.keys], bool)
    gaps = np.count_nonzero(blank[column.codes]) if blank.any() else 0
    return ColumnTotals(counts.reshape(k, width), int(gaps))


def profile_column(
    column: Column, described: bool, grouping: Grouping, totals: ColumnTotals | None = None
) -> ColumnProfile:
    """`totals` are those of all rows, if the column holds only a sample."""
    totals = totals or column_totals(column, grouping)
    with np.errstate(invalid="ignore", divide="ignore"):
        if isinstance(column, Category):
            return _profile_category(column, described, grouping, totals)
        return _profile_quantity(column, described, grouping, totals)


def _profile_quantity(
    quantity: Quantity, described: bool, grouping: Grouping, totals: ColumnTotals
) -> ColumnProfile:
    (sizes, sums), gaps = totals.sums.T, totals.gaps
    means, overall = sums / sizes, float(sums.sum() / sizes.sum())

    # Effects are measured on ranks, which a few huge values cannot sway.
    present = ~np.isnan(quantity.values[grouping.sample])
    rows, weights = grouping.sample[present], grouping.sample_weights[present]
    values, segments = quantity.values[rows], grouping.segments[rows]
    _, positions, copies = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(copies) - copies / 2)[positions]
    ranks -= ranks @ weights / weights.sum()
    ranks = np.nan_to_num(ranks / np.sqrt(ranks**2 @ weights / weights.sum()))
    masses = np.bincount(segments, weights, grouping.k)
    effects = np.nan_to_num(np.bincount(segments, ranks * weights, grouping.k) / masses)
    scores = np.zeros(len(grouping.sample))
    scores[present] = ranks

    display = display_for(quantity, values)
    indexed = display.kind not in ("date", "year") and overall > 0 and not (means < 0).any()
    # A reader sees the means, so an effect counts only as far as they bear it out.
    spread = np.ptp(np.quantile(values, [0.16, 0.84])) / 2 if len(values) else 0
    borne_out = np.nan_to_num(2 * (means - overall) / spread)
    agreeing = np.clip(effects, np.minimum(borne_out, 0), np.maximum(borne_out, 0))
    measure = Measure(quantity.name, None, display, means, overall, agreeing, indexed, scores)
    separation = float(np.nan_to_num(masses @ effects**2 / masses.sum()))
    quantiles = _quantiles(values, segments, weights, grouping.k)
    return ColumnProfile(quantity.name, described, separation, (measure,), quantiles, gaps)


def _quantiles(values: np.ndarray, segments: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    quantiles = np.full((k, len(_QUANTILES)), np.nan)
    order = np.argsort(values)
    for segment in np.unique(segments):
        rows = order[segments[order] == segment]
        totals = np.cumsum(weights[rows])
        quantiles[segment] = values[
            rows[np.searchsorted(totals, totals[-1] * np.array(_QUANTILES))]
        ]
    return quantiles


def _profile_category(
    category: Category, described: bool, grouping: Grouping, totals: ColumnTotals
) -> ColumnProfile:
    counts = totals.sums
    shares = np.nan_to_num(counts / counts.sum(axis=1, keepdims=True))
    overall, masses = counts.sum(axis=0) / counts.sum(), counts.sum(axis=1) / counts.sum()
    spreads = np.sqrt(overall * (1 - overall))
    effects = np.nan_to_num((shares - overall) / spreads)
    separation = np.nan_to_num(masses @ ((shares - overall) ** 2).sum(axis=1) / (spreads**2).sum())

    order, labels = np.argsort(-overall[:-1], kind="stable")[:_MOST_LEVELS], category.labels
    if category.keys in NO_AND_YES:
        order, labels = np.array([1, 0]), ("no", "yes")
    sampled = category.codes[grouping.sample]
    measures = tuple(
        Measure(
            category.name,
            labels[level],
            Display("share"),
            shares[:, level],
            float(overall[level]),
            effects[:, level],
            overall[level] > 0,
            np.nan_to_num(((sampled == level) - overall[level]) / spreads[level]),
        )
        for level in order
    )
    return ColumnProfile(category.name, described, float(separation), measures, gaps=totals.gaps)

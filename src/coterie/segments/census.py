"""How rows spread over segments, and over the values of each column. Counts of batches add up."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from coterie.segments.sums import count_above, segment_sums
from coterie.table.columns import Category, Column, Quantity
from coterie.table.preparation import Preparation

_QUANTILES = np.array([1, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99]) / 100
_EDGE_ROWS = 20_000


@dataclass(frozen=True)
class Census:
    """Numbers and categories are in the order of a preparation's, and in their original units."""

    sizes: np.ndarray  # rows in each segment
    known: np.ndarray  # numbers × segments: the rows that have a value
    sums: np.ndarray  # numbers × segments
    edges: tuple[np.ndarray, ...]  # for each number, rising
    above: tuple[np.ndarray, ...]  # the rows above each edge
    levels: tuple[np.ndarray, ...]  # for each category, segments × (its levels, rare, unseen)

    def __add__(self, other: "Census") -> "Census":
        return Census(
            self.sizes + other.sizes,
            self.known + other.known,
            self.sums + other.sums,
            self.edges,
            tuple(map(np.add, self.above, other.above)),
            tuple(map(np.add, self.levels, other.levels)),
        )

    @property
    def rows(self) -> int:
        return int(self.sizes.sum())

    @property
    def means(self) -> np.ndarray:
        """NaN where a segment has no value."""
        return self.sums / np.where(self.known, self.known, np.nan)


def take_census(
    preparation: Preparation,
    columns: Mapping[str, Column],
    segments: np.ndarray,
    k: int,
    edges: Sequence[np.ndarray] | None = None,
) -> Census:
    """`edges` are those of the census that this one will be compared with, if there is one."""
    sizes, numbers = np.bincount(segments, minlength=k), []
    for recipe in preparation.numbers:
        quantity = columns[recipe.column]
        assert isinstance(quantity, Quantity)
        numbers.append(quantity.values)
    edges = tuple(map(_edges, numbers) if edges is None else edges)
    known, sums = np.zeros((len(numbers), k), sizes.dtype), np.zeros((len(numbers), k))
    for position, values in enumerate(numbers):
        known[position], sums[position], _ = segment_sums(values, segments, np.zeros(k))
    above = list(map(count_above, numbers, edges))
    levels = []
    for levelled in preparation.categories:
        category = columns[levelled.column]
        assert isinstance(category, Category)
        count = len(levelled.levels)
        places = dict.fromkeys(levelled.rare, count) | {n: i for i, n in enumerate(levelled.levels)}
        cells = np.array([places.get(key, count + 1) * k for key in category.keys], np.intp)
        levels.append(
            np.bincount(cells[category.codes] + segments, None, (count + 2) * k).reshape(-1, k).T
        )
    return Census(sizes, known, np.nan_to_num(sums), edges, tuple(above), tuple(levels))


def _edges(values: np.ndarray) -> np.ndarray:
    """Round figures near some quantiles. Only a whole one may equal a value, as it has no noise."""
    if len(values) > _EDGE_ROWS:
        values = values[np.random.default_rng(0).integers(0, len(values), _EDGE_ROWS)]
    ordered = np.sort(values[~np.isnan(values)])
    if not len(ordered):
        return ordered
    distinct, whole = np.unique(ordered), not (ordered % 1).any()
    lows, highs = (
        ordered[np.clip((_QUANTILES + margin) * len(ordered), 0, len(ordered) - 1).astype(int)]
        for margin in (-0.004, 0.004)
    )
    edges = []
    for low, high in zip(lows.tolist(), highs.tolist(), strict=True):
        position = min(int(np.searchsorted(distinct, low)), len(distinct) - 2)
        if position >= 0 and whole:
            edges.append(
                _roundest(distinct[position] - 0.5, max(high, low) + 0.5 - (high == ordered[-1]))
            )
        elif position >= 0:
            rough = _roundest(distinct[position], max(high, distinct[position + 1]))
            below = min(int(np.searchsorted(distinct, rough, "right")), len(distinct) - 1) - 1
            edges.append(_roundest(distinct[below], distinct[below + 1]))
    return np.unique(edges)


def _roundest(low: float, high: float) -> float:
    """The figure with fewest digits that lies strictly between two others."""
    low, high = float(low), float(high)
    middle = low / 2 + high / 2
    coarsest = -math.ceil(math.log10(max(abs(low), abs(high), 1e-300)))
    rounded = (round(middle, places) for places in range(max(coarsest, -307), coarsest + 17))
    return next((value + 0.0 for value in rounded if low < value < high), middle)

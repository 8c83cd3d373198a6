"""The frozen recipe that turns columns into the features that distances are measured on.

It is plain data, and each step is arithmetic on one row, so a row gets the same features whatever
rows it arrives with.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from coterie.compute.threads import Team
from coterie.table.columns import Category, Column, Quantity
from coterie.table.dates import DateFormat
from coterie.table.numbers import NumberFormat


@dataclass(frozen=True)
class NumberRecipe:
    """One feature, made by these steps in this order. A step whose value is None is skipped."""

    column: str
    format: NumberFormat | DateFormat
    reference_day: float | None = None  # a date becomes the days before this one
    row_centred: bool = False  # less the row's mean over all such columns
    log_scale: float | None = None  # sign(x) ln(1 + |x| / log_scale)
    mean: float = 0.0
    deviation: float = 1.0  # (x - mean) / deviation
    low: float | None = None
    high: float | None = None  # held between low and high
    weight: float = 1.0  # times the square root of this

    def standardised(self, values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        if self.log_scale is not None:
            values = compressed(values, self.log_scale)
        return np.divide(np.subtract(values, self.mean, out=out), self.deviation, out=out)


@dataclass(frozen=True)
class CategoryRecipe:
    """A 0/1 feature for each level and one for the rare levels together, if there were any."""

    column: str
    levels: tuple[str, ...]
    rare: tuple[str, ...] = ()
    weight: float = 1.0
    spellings: tuple[tuple[str, ...], ...] = ()  # of each level, for SQL, which tidies text less

    @property
    def width(self) -> int:
        return len(self.levels) + bool(self.rare)

    def positions(self, category: Category) -> np.ndarray:
        """Each row's feature. A new level counts as rare, or if none was, sets no feature."""
        position = {level: i for i, level in enumerate(self.levels)}
        table = [position.get(key, len(self.levels)) for key in category.keys]
        return np.array(table, np.min_scalar_type(len(self.levels)))[category.codes]

    def unseen(self, category: Category) -> np.ndarray:
        """For each of the category's keys, whether this recipe has never met it."""
        met = {*self.levels, *self.rare}
        return np.array([key not in met for key in category.keys])


@dataclass(frozen=True)
class Preparation:
    numbers: tuple[NumberRecipe, ...]
    categories: tuple[CategoryRecipe, ...]
    extreme: float  # a row is flagged when a number lies this many deviations out

    @property
    def sources(self) -> list[str]:
        """The column that each feature comes from."""
        levels = [recipe.column for recipe in self.categories for _ in range(recipe.width)]
        return [*(recipe.column for recipe in self.numbers), *levels]


@dataclass(frozen=True)
class Features:
    """A table's features, with each category still packed into one small integer a row."""

    preparation: Preparation
    numbers: np.ndarray  # features × rows, NaN for a gap
    positions: list[np.ndarray]
    extreme: np.ndarray  # the rows that held a number far out, before it was clipped

    def __len__(self) -> int:
        return len(self.extreme)

    def take(self, rows: np.ndarray) -> "Features":
        positions = [own[rows] for own in self.positions]
        return Features(self.preparation, self.numbers[:, rows], positions, self.extreme[rows])

    def matrix(self, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        numbers = self.numbers[:, rows]
        start, count = numbers.shape
        width = len(self.preparation.sources)
        X = np.zeros((count, width))
        X[:, :start] = numbers.T
        cells, row_starts = X.reshape(-1), np.arange(0, X.size, width)
        for recipe, positions in zip(self.preparation.categories, self.positions, strict=True):
            targets = row_starts + positions[rows] + start
            if not recipe.rare:
                targets = targets[positions[rows] < recipe.width]
            cells[targets] = np.sqrt(recipe.weight)
            start += recipe.width
        return X


def prepare(
    preparation: Preparation, columns: Mapping[str, Column], n_jobs: int | None = None
) -> Features:
    recipes = preparation.numbers
    inputs = row_inputs(recipes, columns)
    first = next(iter(columns.values()))
    count = len(first.values if isinstance(first, Quantity) else first.codes)
    numbers, extreme = np.empty((len(recipes), count)), np.zeros(count, bool)

    def scale(position: int) -> np.ndarray:
        recipe, out = recipes[position], numbers[position]
        scores = recipe.standardised(inputs[position], out)
        far = preparation.extreme if recipe.low is not None and recipe.weight > 0 else np.inf
        low = -np.inf if recipe.low is None else recipe.low
        high = np.inf if recipe.high is None else recipe.high
        # Two quick passes spare most columns the slower ones.
        least, most = np.fmin.reduce(scores, initial=0), np.fmax.reduce(scores, initial=0)
        rows = np.flatnonzero(np.abs(scores) > far if max(most, -least) > far else [])
        if least < low or most > high:
            np.clip(scores, low, high, out=out)
        if recipe.weight != 1:
            out *= np.sqrt(recipe.weight)
        return rows

    with Team(n_jobs if count > 50_000 else 1) as team:
        for rows in team.map(scale, range(len(recipes))):
            extreme[rows] = True
    positions = []
    for recipe in preparation.categories:
        category = columns[recipe.column]
        assert isinstance(category, Category)
        positions.append(recipe.positions(category))
    return Features(preparation, numbers, positions, extreme)


def row_inputs(
    recipes: tuple[NumberRecipe, ...], columns: Mapping[str, Column]
) -> list[np.ndarray]:
    """Each number after the steps that come before any scaling."""
    inputs = []
    for recipe in recipes:
        quantity = columns[recipe.column]
        assert isinstance(quantity, Quantity)
        day = recipe.reference_day
        inputs.append(quantity.values if day is None else day - quantity.values)
    if centred := [i for i, recipe in enumerate(recipes) if recipe.row_centred]:
        answered = sum(~np.isnan(inputs[i]) for i in centred)
        means = sum(np.nan_to_num(inputs[i]) for i in centred) / np.maximum(answered, 1)
        for i in centred:
            inputs[i] = inputs[i] - means
    return inputs


def compressed(values: np.ndarray, scale: float) -> np.ndarray:
    return np.copysign(np.log1p(np.abs(values) / scale), values)

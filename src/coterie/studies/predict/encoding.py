"""From columns to what the models see, and to the space that the segments are found in.

Segments use the preparation of `coterie segment`. Models see each number unbent: if they saw only
its logarithm, segments would "gain" by undoing that on a table that is plainly linear.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from coterie.estimators.segmented.parts import Rows
from coterie.table.columns import Category, Column
from coterie.table.preparation import CategoryRecipe, NumberRecipe, Preparation, prepare, row_inputs
from coterie.table.scaling import Scaling, learn_preparation

_WILD = 10  # deviations out, from where one value would flatten a plain column
_LEVEL_ROWS = 30  # a level too rare to shape a segment may still say much about the target
_MOST_LEVELS = 100


@dataclass(frozen=True)
class Encoding:
    plain: Preparation
    tamed: Preparation
    bent: tuple[str, ...]  # numbers that the models see tamed as well as plain
    gapped: tuple[str, ...]  # numbers that the models are told are blank
    segment_on: tuple[str, ...]

    @property
    def sources(self) -> list[str]:
        """The column behind each of the models' inputs, before the last, which is always 1."""
        return [*self.plain.sources, *self.bent, *self.gapped]

    @property
    def axes(self) -> list[int]:
        return [i for i, name in enumerate(self.tamed.sources) if name in self.segment_on]

    def rows(self, columns: Mapping[str, Column]) -> Rows:
        plain, tamed = (prepare(own, columns, 1) for own in (self.plain, self.tamed))
        names = [recipe.column for recipe in self.plain.numbers]
        gaps = np.isnan(plain.numbers)
        plain.numbers[gaps] = tamed.numbers[gaps] = 0
        extra = [
            *(tamed.numbers[names.index(name)] for name in self.bent),
            *(gaps[names.index(name)] for name in self.gapped),
            np.ones(len(plain)),
        ]
        space = tamed.matrix()
        if len(axes := self.axes) < space.shape[1]:
            space = space.take(axes, axis=1)
        return Rows(np.hstack([plain.matrix(), np.array(extra).T]), space)


def learn_encoding(columns: Sequence[Column], segment_on: tuple[str, ...]) -> Encoding:
    by_name = {column.name: column for column in columns}
    tamed, _ = learn_preparation(columns, Scaling(), None, 1)
    numbers, bent, gapped = [], [], []
    for recipe, values in zip(tamed.numbers, row_inputs(tamed.numbers, by_name), strict=True):
        known = values[~np.isnan(values)]
        numbers.append(_plain_number(recipe, known))
        ends = np.array([known.min(initial=recipe.mean), known.max(initial=recipe.mean)])
        if recipe.log_scale or np.abs(recipe.standardised(ends)).max() > _WILD:
            bent.append(recipe.column)
        if len(known) < len(values):
            gapped.append(recipe.column)
    categories = [_plain_category(by_name[recipe.column]) for recipe in tamed.categories]
    plain = replace(tamed, numbers=tuple(numbers), categories=tuple(categories))
    return Encoding(plain, tamed, tuple(bent), tuple(gapped), segment_on)


def _plain_number(tamed: NumberRecipe, known: np.ndarray) -> NumberRecipe:
    """Standardised, and held within one more range on either side, against mistyped values."""
    recipe = NumberRecipe(tamed.column, tamed.format, tamed.reference_day, low=0.0, high=0.0)
    if not len(known) or (low := known.min()) == (high := known.max()):
        return recipe
    reach = high - low
    shares = (known - low) / reach
    mean, deviation = float(shares.mean()), float(shares.std())
    return replace(
        recipe,
        mean=float(low + mean * reach),
        deviation=float(deviation * reach),
        low=(-1 - mean) / deviation,
        high=(2 - mean) / deviation,
    )


def _plain_category(category: Column) -> CategoryRecipe:
    assert isinstance(category, Category)
    counts = np.bincount(category.codes, minlength=len(category.keys))
    common = counts >= min(_LEVEL_ROWS, max(2, len(category.codes) / 100))
    common[np.argsort(-counts, kind="stable")[_MOST_LEVELS:]] = False
    keys = np.array(category.keys, object)
    spellings = ((),) * int(common.sum())
    return CategoryRecipe(category.name, tuple(keys[common]), tuple(keys[~common]), 1.0, spellings)

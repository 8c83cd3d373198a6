"""From a row's values to its segment in SQL: the twin of `prepare` and `nearest_points`."""

import math
from collections.abc import Mapping

from coterie.segments.distances import TIE, level_costs
from coterie.segments.model import Model
from coterie.segments.sql.steps import Steps, case, double, least, total
from coterie.table.preparation import NumberRecipe


def segment_number(step: Steps, model: Model, values: Mapping[str, str]) -> str:
    """`values` has a step for each column: a number, a count of days, or a level's position."""
    preparation, squares = model.preparation, []
    features = _features(step, preparation.numbers, values)
    costs = level_costs(preparation, model.points)
    for position, point in enumerate(model.points):
        pairs = zip(features, point, strict=False)
        terms = [_square(f"({feature} - {double(at)})") for feature, at in pairs]
        for recipe, cost in zip(preparation.categories, costs, strict=True):
            *common, other = map(double, cost[position, : len(recipe.levels) + 1])
            terms.append(case(enumerate(common), other, values[recipe.column]))
        squares.append(step(total(terms)))
    reach = step(f"{least(squares)} * {double(1 + TIE)}")
    owners = (model.owners + 1).tolist()
    return step(
        case((f"{own} <= {reach}", owner) for own, owner in zip(squares, owners, strict=True))
    )


def _square(difference: str) -> str:
    return f"COALESCE({difference} * {difference}, 0)"  # POWER takes ten times as long


def _features(
    step: Steps, recipes: tuple[NumberRecipe, ...], values: Mapping[str, str]
) -> list[str]:
    inputs = [
        values[r.column]
        if r.reference_day is None
        else step(f"{double(r.reference_day)} - {values[r.column]}")
        for r in recipes
    ]
    if centred := [own for own, recipe in zip(inputs, recipes, strict=True) if recipe.row_centred]:
        answered = total([case([(f"{own} IS NULL", 0)], "1e0") for own in centred])
        mean = step(
            f"({total([f'COALESCE({own}, 0)' for own in centred])}) / NULLIF({answered}, 0)"
        )
        inputs = [step(f"{own} - {mean}") if own in centred else own for own in inputs]
    return [_scaled(step, recipe, own) for recipe, own in zip(recipes, inputs, strict=True)]


def _scaled(step: Steps, recipe: NumberRecipe, value: str) -> str:
    if recipe.log_scale is not None:
        value = f"SIGN({value}) * LN(1 + ABS({value}) / {double(recipe.log_scale)})"
    value = f"({value} - {double(recipe.mean)}) / {double(recipe.deviation)}"
    if recipe.low is not None and recipe.high is not None:
        # Not LEAST and GREATEST, which turn a NULL into the limit in some databases.
        value, low, high = step(value), double(recipe.low), double(recipe.high)
        value = case([(f"{value} < {low}", low), (f"{value} > {high}", high)], value)
    return step(value if recipe.weight == 1 else f"{value} * {double(math.sqrt(recipe.weight))}")

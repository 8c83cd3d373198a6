"""A roll-up in SQL: the twin of `add_up` and `rolled_cells`."""

from collections.abc import Callable
from dataclasses import dataclass

from coterie.segments.sql.dialects import Dialect
from coterie.segments.sql.levels import level_position, level_tests, lowered
from coterie.segments.sql.steps import Steps, case, double, literal, literals, total
from coterie.table.columns import BLANK, BLANK_TEXTS
from coterie.table.preparation import CategoryRecipe, Preparation
from coterie.table.rollup import (
    AVERAGE_ORDER,
    FREQUENCY,
    MONETARY,
    RECENCY,
    TENURE,
    Purchases,
    RollUp,
    Shares,
)


@dataclass(frozen=True)
class Grouped:
    """The first of `after`'s SELECTs is of aggregates, grouped by `key`, a step of the lines."""

    key: str
    after: Steps
    columns: dict[str, str]  # a step of `after` for each column of the rolled-up table


def roll_up(
    step: Steps,
    dialect: Dialect,
    recipe: RollUp,
    preparation: Preparation,
    column: Callable[[str], str],
    quantity: Callable[[str], str],
    as_of: int | None,
) -> Grouped:
    """`column` gives a column of the lines as it is, and `quantity` a step for its value."""
    after, bought = Steps(step), recipe.purchases
    key = _plain_key(step, dialect, column(recipe.per))
    key = step(case([(f"LOWER({key}) NOT IN ({literals(['', *recipe.no_key])})", key)]))
    columns = {recipe.per: after(dialect.any_value(step(column(recipe.per))))}
    if bought:
        day = quantity(bought.date) if bought.date else None
        if day:
            end = _as_of(step, bought, key, day, as_of)
            key = step(case([(f"{day} IS NULL OR {day} <= {end}", key)]))
        amount = " * ".join([*map(quantity, bought.amount), *["-1"] * (bought.sign < 0)])
        amount = step(f"COALESCE({amount}, 0)")
        invoice = _plain_key(step, dialect, column(bought.invoice)) if bought.invoice else None
        measures = _money(after, amount, day, invoice)
        measures |= _dated(after, amount, day, end) if day else {}
        if shares := bought.shares:
            level = level_position(
                step, dialect, column(shares.column), shares.levels, shares.spellings
            )
            measures |= _shares(after, shares, amount, level, bought.decimals)
        columns |= {name: measures[name] for name in bought.outputs}
    for name in recipe.means:
        if name in preparation.sources:
            mean = f"AVG({quantity(name)})"
            columns[name] = after(f"FLOOR({mean})" if recipe.is_date(name) else mean)
    for levelled in preparation.categories:
        if levelled.column in recipe.modes:
            best = _commonest(step, dialect, levelled, key, column(levelled.column))
            columns[levelled.column] = after(f"MIN({best})")
    return Grouped(key, after, columns)


def _plain_key(step: Steps, dialect: Dialect, value: str) -> str:
    text = step(dialect.tidy(value))
    if not dialect.executed:
        return text
    whole = f"{dialect.matches(text, '[0-9]*[.,]0')} AND NOT {dialect.matches(text, '*[^0-9]*??')}"
    return step(case([(whole, f"SUBSTRING({text}, 1, LENGTH({text}) - 2)")], text))


def _as_of(step: Steps, bought: Purchases, key: str, day: str, given: int | None) -> str:
    """The model's own day, unless one is given or there are later lines than were fitted."""
    if given is not None:
        return str(given)
    assert bought.as_of is not None
    assert bought.last_day is not None
    latest = step(f"MAX({case([(f'{key} IS NOT NULL', day)])}) OVER ()")
    return step(case([(f"{latest} > {max(bought.as_of, bought.last_day)}", latest)], bought.as_of))


def _money(after: Steps, amount: str, day: str | None, invoice: str | None) -> dict[str, str]:
    loose, counts = f"{amount} >= 0", []
    if invoice:
        counts.append(f"DISTINCT {case([(f'{loose} AND {invoice} <> {literal(BLANK)}', invoice)])}")
        loose += f" AND COALESCE({invoice}, '') = ''"
    if day:
        counts.append(f"DISTINCT {case([(loose, day)])}")
        loose += f" AND {day} IS NULL"
    orders = after(total([f"COUNT({counted})" for counted in [*counts, case([(loose, 1)])]]))
    money = after(f"SUM({amount})")
    average = after(f"{money} / {case([(f'{orders} > 0', orders)], 1)}")
    return {FREQUENCY: orders, MONETARY: money, AVERAGE_ORDER: average}


def _dated(after: Steps, amount: str, day: str, end: str) -> dict[str, str]:
    bought = case([(f"{amount} >= 0", day)])
    return {
        name: after(f"MAX({end}) - COALESCE({pick}({bought}), {pick}({day}))")
        for name, pick in [(RECENCY, "MAX"), (TENURE, "MIN")]
    }


def _shares(after: Steps, shares: Shares, amount: str, level: str, decimals: int) -> dict[str, str]:
    parts = []
    for position in range(len(shares.levels) + 1):
        net = after(f"SUM({case([(f'{level} = {position}', amount)], 0)})")
        parts.append(after(case([(f"{net} > {double(0.5 * 10.0**-decimals)}", net)], 0)))
    whole = after(f"NULLIF({total(parts)}, 0)")
    return {
        name: after(f"{part} / {whole}") for name, part in zip(shares.names, parts, strict=False)
    }


def _commonest(step: Steps, dialect: Dialect, recipe: CategoryRecipe, key: str, value: str) -> str:
    """On each line, its key's commonest value that is not blank."""
    text = lowered(step, dialect, value)
    tests = level_tests(step, dialect, text, recipe.levels, recipe.spellings, recipe.rare)
    results = [*map(literal, recipe.levels), text]
    blank = f"{text} IN ({literals(BLANK_TEXTS)})", "''"
    level = step(case([blank, *((test, results[at]) for test, at in tests)], text))
    times = step(f"COUNT(NULLIF({level}, '')) OVER (PARTITION BY {key}, {level})")
    order = f"{times} DESC, {dialect.in_code_point_order(level)}"
    return step(f"FIRST_VALUE({level}) OVER (PARTITION BY {key} ORDER BY {order})")

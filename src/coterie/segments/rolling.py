"""`--per`: from the user's options or a saved model, to a table with one row for each key."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from coterie.compute import progress
from coterie.segments.options import Options
from coterie.segments.planning import plan_roll_up
from coterie.segments.rolled_options import balanced, options_for_rolled
from coterie.table.dates import Order, day_of, day_text
from coterie.table.formats import Format, Spelling
from coterie.table.ledger import Ledger, add_up
from coterie.table.numbers import NumberFormat
from coterie.table.read import Table
from coterie.table.reading import Flaws, Reading, settle_reading
from coterie.table.rolled import (
    choose_shares,
    last_days,
    ledger_notes,
    ledger_summary,
    rolled_cells,
)
from coterie.table.rollup import AVERAGE_ORDER, MONETARY, RollUp
from coterie.table.wording import counted, match_name, quoted

_STRAY_DAYS = 730


@dataclass(frozen=True)
class Rolled:
    """The table to segment. Without `--per`, it is the one that was read."""

    table: Table
    options: Options = field(default_factory=Options)  # as they apply to `table`
    recipe: RollUp | None = None
    formats: Mapping[str, Format] = field(default_factory=dict)  # for showing its values
    summary: Mapping[str, object] | None = None
    flaws: Flaws = field(default_factory=Flaws)


def roll_up(table: Table, options: Options) -> Rolled:
    if options.per is None:
        return Rolled(table, options)
    progress.report("Rolling up the lines", 0)
    recipe, notes = plan_roll_up(table, options)
    reading = Reading({name: name for name in table.cells.columns}, recipe.formats)
    as_of = _as_of(options.as_of, recipe, options.date_order)
    ledger = add_up(table, recipe, reading, as_of, options.n_jobs)
    _require_keys(ledger, recipe, table)
    if bought := recipe.purchases:
        if bought.date:
            as_of = _latest_day(ledger, bought.date, None) if as_of is None else as_of
            bought = replace(bought, as_of=as_of, last_day=int(ledger.latest))
        if bought.shares:
            bought = replace(bought, shares=choose_shares(bought.shares.column, ledger))
        recipe = replace(recipe, purchases=bought)
    rolled = _rolled(table, recipe, ledger, notes)
    table = rolled.table
    options = options_for_rolled(options, recipe, ledger, table.cells)
    if bought:
        options, notes = balanced(options, bought, table.cells)
        table = replace(table, notes=(*table.notes, *notes))
    return replace(rolled, table=table, options=options)


def roll_again(
    recipe: RollUp | None,
    table: Table,
    needed: Collection[str],
    spelling: Spelling,
    as_of: Any = None,
    n_jobs: int | None = None,
) -> Rolled:
    """New lines by a model's recipe, which must give the `needed` columns.

    The as-of date is the model's own, unless it is given or there are later lines than were fitted.
    """
    columns = table.cells.columns
    if recipe is None or not are_lines(recipe, needed, columns):
        if as_of is not None:
            raise ValueError("--as-of is for transactions that a model rolls up with --per.")
        return Rolled(table)
    progress.report("Rolling up the lines", 0)
    absent = [n for n in recipe.outputs if n not in needed and match_name(n, columns) is None]
    present = recipe.without(absent)
    reading = settle_reading(table, present.formats, present.texts, spelling)
    day, bought = _as_of(as_of, recipe, spelling.date_order), recipe.purchases
    if not bought or not bought.date or bought.as_of is None or bought.last_day is None:
        _require_keys(ledger := add_up(table, present, reading, None, n_jobs), recipe, table)
        return _rolled(table, present, ledger, [])

    cut_short = day is None and bought.as_of < bought.last_day  # the fit left its last lines out
    ledger = add_up(table, present, reading, bought.as_of if cut_short else day, n_jobs)
    if day is None and ledger.latest > max(bought.last_day, bought.as_of):
        if cut_short:
            ledger = add_up(table, present, reading, None, n_jobs)
        day = _latest_day(ledger, bought.date, bought.last_day)
    _require_keys(ledger, recipe, table)
    last_day = int(max(ledger.latest, bought.last_day if day is None else -np.inf, -1e6))
    bought = replace(bought, as_of=bought.as_of if day is None else day, last_day=last_day)
    return _rolled(table, replace(present, purchases=bought), ledger, [])


def are_lines(recipe: RollUp | None, needed: Collection[str], columns: list[str]) -> bool:
    """Whether a table is to be rolled up. segments.csv has recency and the rest already."""

    def has(names: Collection[str]) -> bool:
        return all(match_name(name, columns) is not None for name in names)

    return bool(recipe and (not recipe.purchases or has(recipe.formats) or not has(needed)))


def _require_keys(ledger: Ledger, recipe: RollUp, table: Table) -> None:
    if len(ledger.keys):
        return
    if ledger.counts["later"]:
        raise ValueError(
            f"Every line of {table.name} is after the as-of date. Pass a later --as-of."
        )
    raise ValueError(f"{quoted(recipe.per)} is blank on every line of {table.name}.")


def _as_of(given: Any, recipe: RollUp, order: Order | None) -> int | None:
    if given is None:
        return None
    if not recipe.purchases or not recipe.purchases.date:
        raise ValueError("--as-of is for transactions, so it needs --amount and --date.")
    return day_of(given, order, "--as-of")


def _latest_day(ledger: Ledger, column: str, fitted: int | None) -> int:
    """The last day, unless it is a slip such as 2204 that would make everybody look long gone."""
    days = np.sort(last_days(ledger))
    days = days[np.isfinite(days)]
    if not len(days):
        raise ValueError(f"No line with a key has a date in {quoted(column)}.")
    few = max(1, len(days) // 100)
    top = days[-few - 1 :]
    # A long wait is no slip if others like it are common.
    usual = days[-few - 1] - days[len(days) // 10] if len(days) >= 10 else np.inf
    for position in np.flatnonzero(np.diff(top) > max(_STRAY_DAYS, usual)).tolist():
        if fitted is None or top[position + 1] > fitted + _STRAY_DAYS:
            sound, stray = day_text(top[position]), day_text(top[-1])
            raise ValueError(
                f"{quoted(column)} runs to {stray} for {counted(len(top) - position - 1, 'key')} "
                f"and ends on {sound} for all others. Correct it, or pass --as-of {sound} to "
                "leave the later lines out."
            )
    return int(days[-1])


def _rolled(table: Table, recipe: RollUp, ledger: Ledger, notes: list[str]) -> Rolled:
    formats = {name: recipe.formats[name] for name in recipe.means}
    if bought := recipe.purchases:
        unit = getattr(recipe.formats[bought.amount[-1]], "unit", "")
        formats |= dict.fromkeys([MONETARY, AVERAGE_ORDER], NumberFormat(unit=unit))
        share = NumberFormat(unit="%", hundredths=True)
        formats |= dict.fromkeys(bought.shares.names if bought.shares else (), share)
    noted = (*table.notes, *ledger.notes, *ledger_notes(recipe, ledger), *notes)
    rolled = replace(table, cells=rolled_cells(recipe, ledger), notes=noted, index=(), stream=None)
    summary = ledger_summary(recipe, ledger)
    return Rolled(rolled, Options(), recipe, formats, summary, ledger.flaws)

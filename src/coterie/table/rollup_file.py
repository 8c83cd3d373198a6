"""A roll-up as part of a model's JSON. docs/model.md describes each field."""

from dataclasses import asdict
from datetime import date
from typing import Any

from coterie.table.dates import day_text
from coterie.table.fields import Field
from coterie.table.preparation import Preparation
from coterie.table.preparation_file import format_entry, read_format, read_spellings
from coterie.table.rollup import Purchases, RollUp, Shares


def roll_up_entry(recipe: RollUp) -> dict[str, Any]:
    entry: dict[str, Any] = asdict(recipe) | {
        "formats": {n: format_entry(f) for n, f in recipe.formats.items()}
    }
    if bought := entry["purchases"]:
        for name in ("as_of", "last_day"):
            bought[name] = None if bought[name] is None else day_text(bought[name])
    return entry


def read_roll_up(entry: Field, preparation: Preparation) -> RollUp:
    recipe = RollUp(
        per=entry["per"].name(),
        no_key=entry["no_key"].texts(),
        purchases=entry["purchases"].optional(_read_purchases),
        means=entry["means"].texts(),
        modes=entry["modes"].texts(),
        formats={name: read_format(style) for name, style in entry["formats"].entries()},
    )
    bought = recipe.purchases
    amounts, dates = (bought.amount, [bought.date] * bool(bought.date)) if bought else ((), [])
    if (
        recipe.formats.keys() != {*recipe.means, *amounts, *dates}
        or any(map(recipe.is_date, amounts))
        or not all(recipe.is_date(name) for name in dates if name)
    ):
        raise entry["formats"].wrong("must fit the amount, the date and the means")
    outputs = [recipe.per, *recipe.outputs]
    if len(set(outputs)) < len(outputs) or not set(preparation.sources) <= set(outputs[1:]):
        raise entry.wrong("must give each column that the segments are based on, once")
    return recipe


def _read_purchases(entry: Field) -> Purchases:
    dated = entry["date"].optional(Field.name)
    return Purchases(
        amount=tuple(name.name() for name in entry["amount"].items(1, 2)),
        date=dated,
        invoice=entry["invoice"].optional(Field.name),
        shares=entry["shares"].optional(_read_shares),
        sign=entry["sign"].choice(1, -1),
        decimals=entry["decimals"].whole(0, 30),
        as_of=_read_day(entry["as_of"]) if dated else None,
        last_day=_read_day(entry["last_day"]) if dated else None,
    )


def _read_shares(entry: Field) -> Shares:
    levels = tuple(level.text() for level in entry["levels"].items(1))
    names = tuple(name.name() for name in entry["names"].items(len(levels), len(levels) + 1))
    spellings = read_spellings(entry["spellings"], len(levels))
    return Shares(entry["column"].name(), levels, spellings, names)


def _read_day(entry: Field) -> int:
    text = entry.text()
    try:
        return date.fromisoformat(text).toordinal() - date(1970, 1, 1).toordinal()
    except ValueError:
        raise entry.wrong("must be a date such as 2024-12-31") from None

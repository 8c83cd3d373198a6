"""A preparation as part of a model's JSON. docs/model.md describes each field."""

from dataclasses import asdict
from typing import Any

from coterie.table.dates import COUNTS, DateFormat
from coterie.table.fields import Field
from coterie.table.formats import Format
from coterie.table.numbers import NumberFormat
from coterie.table.preparation import CategoryRecipe, NumberRecipe, Preparation

MOST_WEIGHT = 1e100
_NUMBER_FLAGS = ("hundredths", "labelled", "abbreviated", "bounded", "duration")


def preparation_entries(preparation: Preparation) -> dict[str, Any]:
    """The keys "numbers", "categories" and "extreme", for `document_text`."""
    return {
        "numbers": [asdict(r) | {"format": format_entry(r.format)} for r in preparation.numbers],
        "categories": [asdict(recipe) for recipe in preparation.categories],
        "extreme": preparation.extreme,
    }


def read_preparation(entries: Field) -> Preparation:
    """From the object that holds the keys of `preparation_entries`."""
    numbers = tuple(map(_read_number, entries["numbers"]))
    categories = tuple(map(_read_category, entries["categories"]))
    columns = [*(r.column for r in numbers), *(r.column for r in categories)]
    if not columns or len(set(columns)) < len(columns):
        raise entries["numbers"].wrong("and categories must name a column or more, each once")
    return Preparation(numbers, categories, entries["extreme"].positive())


def format_entry(style: Format) -> dict[str, Any]:
    if isinstance(style, DateFormat):
        return {"kind": "date", **asdict(style)}
    return {"kind": "number", **asdict(style), "words": dict(style.words)}


def read_format(entry: Field) -> Format:
    if entry["kind"].choice("number", "date") == "date":
        order, count = entry["order"].choice(None, "dmy", "mdy"), entry["count"]
        return DateFormat(order, count.choice(None, *COUNTS))
    return NumberFormat(
        decimal=entry["decimal"].choice(".", ","),
        unit=entry["unit"].text(),
        words=tuple((word, at.whole(-100, 100)) for word, at in entry["words"].entries()),
        **{name: entry[name].flag() for name in _NUMBER_FLAGS},
    )


def read_spellings(entry: Field, levels: int) -> tuple[tuple[str, ...], ...]:
    return tuple(item.texts() for item in entry.items(levels, levels))


def _read_number(entry: Field) -> NumberRecipe:
    recipe = NumberRecipe(
        column=entry["column"].name(),
        format=read_format(entry["format"]),
        reference_day=entry["reference_day"].optional(Field.number),
        row_centred=entry["row_centred"].flag(),
        log_scale=entry["log_scale"].optional(Field.positive),
        mean=entry["mean"].number(),
        deviation=entry["deviation"].positive(),
        low=entry["low"].optional(Field.number),
        high=entry["high"].optional(Field.number),
        weight=entry["weight"].number(0, MOST_WEIGHT),
    )
    if isinstance(recipe.format, DateFormat) == (recipe.reference_day is None):
        raise entry["reference_day"].wrong("must be a number for a date, and null otherwise")
    if (recipe.low is None) != (recipe.high is None) or (recipe.low or 0) > (recipe.high or 0):
        raise entry["low"].wrong("and high must be in order, or both null")
    return recipe


def _read_category(entry: Field) -> CategoryRecipe:
    levels, rare = entry["levels"].texts(), entry["rare"].texts()
    if not levels + rare or len({*levels, *rare}) < len(levels + rare):
        raise entry["levels"].wrong("and rare must hold a value or more, each once")
    return CategoryRecipe(
        column=entry["column"].name(),
        levels=levels,
        rare=rare,
        weight=entry["weight"].number(0, MOST_WEIGHT),
        spellings=read_spellings(entry["spellings"], len(levels)),
    )

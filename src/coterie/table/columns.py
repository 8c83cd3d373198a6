"""A column's cells as values: a quantity (number or date) or a category."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl

from coterie.table.cells import is_missing, tidied
from coterie.table.dates import DateFormat
from coterie.table.numbers import NumberFormat

BLANK = ""  # the key of the level that empty cells form
BLANK_TEXTS = ["n/a", "#n/a", "nan", "null", "<na>"]  # not "NA" or "None", which can be answers
NO_AND_YES = [("no", "yes"), ("0", "1"), ("n", "y")]
SYNONYMS = {"true": "yes", "false": "no"}


@dataclass(frozen=True)
class Quantity:
    name: str
    format: NumberFormat | DateFormat
    values: np.ndarray  # float64, NaN for a gap; dates are days since 1970
    unread: int = 0  # cells that held something other than a value or a blank
    example: str = ""  # the first of them

    @property
    def is_date(self) -> bool:
        return isinstance(self.format, DateFormat)


@dataclass(frozen=True)
class Category:
    name: str
    codes: np.ndarray  # each row's position in `keys`
    keys: tuple[str, ...]  # sorted; the same however the value was capitalised or padded
    labels: tuple[str, ...]  # the commonest spelling of each
    respelt: int = 0  # cells whose spelling differs from their label
    spellings: tuple[tuple[str, ...], ...] = ()  # of each key, as typed, the commonest first


Column = Quantity | Category


def read_quantity(cells: pl.Series, style: NumberFormat | DateFormat) -> Quantity:
    values = style.parse(cells)
    gaps = np.isnan(values)
    if np.count_nonzero(gaps) == cells.null_count():
        return Quantity(cells.name, style, values)
    texts = tidied(cells.filter(gaps).drop_nulls().cast(pl.String))
    unread = texts.filter(~is_missing(texts))
    return Quantity(cells.name, style, values, len(unread), unread[0] if len(unread) else "")


def read_category(cells: pl.Series) -> Category:
    texts = cells.cast(pl.String).alias("text")
    texts = texts.fill_null("") if texts.has_nulls() else texts
    spellings = sorted(texts.value_counts().rows(), key=lambda own: (-own[1], own[0]))
    distinct = tuple(text for text, _ in spellings)
    labels, keys = (_remembered if len(distinct) <= 100 else _labels_and_keys)(distinct)
    label_of: dict[str, str] = {}
    typed: dict[str, list[str]] = {}
    respelt = 0
    for key, label, (text, count) in zip(keys, labels, spellings, strict=True):
        typed.setdefault(key, []).append(text)
        if label_of.setdefault(key, label) != label and key != BLANK:
            respelt += count
    order = {key: code for code, key in enumerate(sorted(label_of))}
    positions = texts.cast(pl.Enum(distinct)).to_physical().to_numpy()
    codes = np.array([order[key] for key in keys], np.min_scalar_type(len(order)))[positions]
    shown = [key if _is_number(key) else label_of[key] for key in order]
    shown = ["(blank)" if key == BLANK else label for key, label in zip(order, shown, strict=True)]
    spelt = tuple(tuple(typed[key]) for key in order)
    return Category(cells.name, codes, tuple(order), tuple(shown), respelt, spelt)


def _labels_and_keys(spellings: tuple[str, ...]) -> tuple[list[str], list[str]]:
    labels = tidied(pl.Series(spellings, dtype=pl.String))
    return labels.to_list(), level_keys(labels).to_list()


_remembered = lru_cache(64)(_labels_and_keys)  # batch after batch holds the same few


def level_keys(labels: pl.Series) -> pl.Series:
    """One key for the ways that a value gets typed and saved: Yes, YES and TRUE; 1 and 1.0."""
    keys = labels.str.to_lowercase().str.replace_many(list("\u2018\u2019“”–—"), list("''\"\"--"))
    keys = keys.str.replace(r"^(-?\d+)[.,]0+$|^(.*\p{L}\p{L})\.$", "${1}${2}")
    return keys.replace({**dict.fromkeys(BLANK_TEXTS, BLANK), **SYNONYMS})


def _is_number(key: str) -> bool:
    return key.removeprefix("-").isdecimal()

"""Which columns hold numbers or dates, and how they are written.

A column that cannot settle its own decimal mark, or its order of day and month, follows the others.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from coterie.compute.threads import Team
from coterie.table.cells import PARSED_SHARE, are_plain_numbers, known_sample
from coterie.table.dates import DateFormat, Order, OrderEvidence, detect_dates, weigh_orders
from coterie.table.notations import are_durations
from coterie.table.numbers import MarkEvidence, NumberFormat, detect_numbers, weigh_marks
from coterie.table.wording import quoted

Format = NumberFormat | DateFormat

_DATE_WORDS = {
    *("date", "dt", "datum", "fecha", "dob", "birthday", "timestamp", "datetime"),
    *("created", "updated", "joined", "opened", "seen", "signup"),
}
_EITHER_ORDER = "could have the day or the month first, and no other date settles it. Pass"
_SAY_WHICH = "--date-order dmy or --date-order mdy."
_FORCED_SHARE = 0.01  # a column that the user calls a number or a date is read as far as it goes


@dataclass(frozen=True)
class Spelling:
    """What the user said about how values are written."""

    decimal: str | None = None
    date_order: Order | None = None


def name_words(name: str) -> list[str]:
    """ "CustomerID" and "customer_id" are both ["customer", "id"]."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return re.findall(r"[^\W\d_]+|\d+|#", parted.casefold())


def detect_format(cells: pl.Series, forced: str | None = None) -> Format | None:
    """A column's format from its own cells. `forced` is "number" or "date", if the user said."""
    share = _FORCED_SHARE if forced else PARSED_SHARE
    if cells.dtype == pl.Boolean:
        return NumberFormat() if forced == "number" else None
    if forced != "number":
        dated = forced == "date" or not _DATE_WORDS.isdisjoint(name_words(cells.name))
        # Try the usual share first, so that a few stray cells do not decide the format.
        for needed in dict.fromkeys([PARSED_SHARE, share]):
            if style := detect_dates(cells, dated, needed):
                return style
    if forced == "date":
        return None
    if cells.dtype.is_numeric():
        return NumberFormat()
    if cells.dtype != pl.String:
        return None
    sample, words = known_sample(cells), ["duration"] if forced else name_words(cells.name)
    if len(sample) and are_plain_numbers(sample):
        return NumberFormat()
    if sample.str.contains(":").sum() > len(sample) / 2 and are_durations(sample, words, share):
        return NumberFormat(duration=True)
    return detect_numbers(cells, share)


def settle_formats(
    cells: pl.DataFrame,
    formats: dict[str, Format],
    separator: str | None,
    spelling: Spelling,
    team: Team,
) -> tuple[dict[str, Format], list[str], dict[str, str]]:
    """The formats made to agree, notes on each guess, and why any date column cannot be read."""
    texts = [
        name
        for name, style in formats.items()
        if isinstance(style, NumberFormat) and cells[name].dtype == pl.String
    ]
    marks = dict(zip(texts, team.map(lambda name: weigh_marks(cells[name]), texts), strict=True))
    orders = {
        name: weigh_orders(cells[name])
        for name, style in formats.items()
        if isinstance(style, DateFormat)
    }
    settled, notes, undecided = dict(formats), [], {}
    table_mark, sure = _table_mark(list(marks.values()), separator, spelling)
    for name, evidence in marks.items():
        style = formats[name]
        assert isinstance(style, NumberFormat)
        settled[name] = style = replace(style, decimal=evidence.proven or table_mark)
        if evidence.doubtful and not sure:
            value = style.parse(pl.Series([evidence.doubtful]))[0]
            notes.append(
                f"In {quoted(name)}, {quoted(evidence.doubtful)} was read as {value:.10g}; "
                f"if that is wrong, pass --decimal '{',' if table_mark == '.' else '.'}'."
            )
    for name, found in orders.items():
        order = found.proven or spelling.date_order or _table_order(list(orders.values()))
        if found.doubtful and not order:
            order, example = found.likely, f"{quoted(found.doubtful)} in {quoted(name)}"
            if order:
                first = "day" if order == "dmy" else "month"
                notes.append(f"{example} was read {first} first; see --date-order.")
            else:
                undecided[name] = f"{example} {_EITHER_ORDER} {_SAY_WHICH}"
        style = formats[name]
        assert isinstance(style, DateFormat)
        settled[name] = replace(style, order=order)
    return settled, notes, undecided


def _table_mark(
    marks: list[MarkEvidence], separator: str | None, spelling: Spelling
) -> tuple[str, bool]:
    """The decimal mark of columns that do not prove theirs, and whether it is beyond doubt."""
    proven = [evidence.proven for evidence in marks if evidence.proven]
    if spelling.decimal or len(set(proven)) == 1:
        return spelling.decimal or proven[0], True
    doubtful = [evidence for evidence in marks if evidence.doubtful]
    commas = ["," in (evidence.doubtful or "") for evidence in doubtful]
    if separator in (",", None):
        return ".", not any(commas)
    for evidence, comma in zip(doubtful, commas, strict=True):
        if evidence.grouped:
            return "." if comma else ",", False
    return "," if separator == ";" and any(commas) else ".", False


def _table_order(orders: list[OrderEvidence]) -> Order | None:
    proven = {evidence.proven for evidence in orders if evidence.proven}
    return proven.pop() if len(proven) == 1 else None


def adapt_formats(
    cells: pl.DataFrame, formats: Mapping[str, Format], spelling: Spelling
) -> dict[str, Format]:
    """A model's formats, changed only where a new table shows that it is written another way."""
    texts = [name for name in formats if cells[name].dtype == pl.String]
    marks = {n: weigh_marks(cells[n]).proven for n in texts if isinstance(formats[n], NumberFormat)}
    orders = {n: weigh_orders(cells[n]) for n in texts if n not in marks}
    # Proof that agrees with a column's own format says nothing about the others.
    changed = {m for n, m in marks.items() if m and m != getattr(formats[n], "decimal", m)}
    adapted = {}
    for name, style in formats.items():
        found = detect_format(cells[name], "date" if isinstance(style, DateFormat) else "number")
        if isinstance(style, NumberFormat):
            mark = marks.get(name) or spelling.decimal or min(changed, default=style.decimal)
            style = replace(style, decimal=mark)
            if isinstance(found, NumberFormat) and not style.unit and not _is_stray(found, cells):
                style = replace(style, unit=found.unit, hundredths=found.hundredths)
        elif isinstance(found, DateFormat):
            own = orders.get(name, OrderEvidence(None))
            shown = _table_order(list(orders.values()))
            order = own.proven or spelling.date_order or style.order or shown or own.likely
            style = DateFormat(order, found.count)
            if own.doubtful and not style.order:
                example = f"{quoted(own.doubtful)} in {quoted(name)}"
                raise ValueError(f"{example} {_EITHER_ORDER} {_SAY_WHICH}")
        adapted[name] = style
    return adapted


def _is_stray(found: NumberFormat, cells: pl.DataFrame) -> bool:
    """A lone "12a" was no number among the training rows, and is none by itself."""
    return found.unit.isalpha() and cells.height < 3

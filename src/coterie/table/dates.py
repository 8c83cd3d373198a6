"""Dates as people write them, read as days since 1970. The time of day is left out."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import polars as pl

from coterie.table.cells import PARSED_SHARE, known_sample, parse_in_two_passes, tidied

Order = Literal["dmy", "mdy"]

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_TIME = r"(?:,?[t ]\d{1,2}:\d\d.*)?$"
_YEAR, _NAME = r"(?<y>\d{4}|\d\d)", rf"(?<m>{'|'.join(MONTHS)})[a-z]*\.?"
_DAY = r"(?<d>\d{1,2})(?:st|nd|rd|th|\.)?"
_WEEKDAY = rf"^(?:(?:{'|'.join(WEEKDAYS)})[a-z]*,? )?"
_ANY_ORDER = [
    rf"^(?<y>\d{{4}})[-/.年](?<m>\d\d?)[-/.月](?<d>\d\d?)日?{_TIME}",
    r"^(?<y>(?:19|20)\d\d)(?<m>\d\d)(?<d>\d\d)(?:\.0)?$",
    rf"{_WEEKDAY}{_DAY}[-/ ]?{_NAME}[-/, ]*{_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_NAME}[-/ ]{_DAY}[-/, ]+{_YEAR}{_TIME}",
    r"^(?<y>(?:19|20)\d\d)[-/](?<m>\d\d)(?<d>)$",
    rf"^{_NAME}[- ]{_YEAR}(?<d>)$",
]
_BY_ORDER = {
    "dmy": rf"^(?<d>\d\d?)[-/.] ?(?<m>\d\d?)[-/.] ?{_YEAR}{_TIME}",
    "mdy": rf"^(?<m>\d\d?)[-/.] ?(?<d>\d\d?)[-/.] ?{_YEAR}{_TIME}",
}
_YEAR_1000 = -354_285  # in days since 1970
LAST_SHORT_YEAR = 35  # 35 is 2035 and 36 is 1936

# Counts that stand for dates: (lowest, highest, counts in a day, the day of count 0).
COUNTS = {
    "excel": (10_000, 70_000, 1, -25_569),
    "seconds": (3e8, 4e9, 86_400, 0),
    "milliseconds": (3e11, 4e12, 86_400_000, 0),
}


@dataclass(frozen=True)
class DateFormat:
    order: Order | None = None  # how to read 01/02/2024, if anything has settled it
    count: str | None = None  # "excel", "seconds" or "milliseconds", if plain numbers are dates

    def parse(self, column: pl.Series) -> np.ndarray:
        """Days since 1970 as float64, NaN where a cell is blank or no date."""
        if column.dtype in (pl.Date, pl.Datetime):
            return column.dt.date().cast(pl.Int32).cast(pl.Float64).to_numpy()
        texts = column.cast(pl.String)
        if self.count:
            lowest, highest, per_day, origin = COUNTS[self.count]
            counts = texts.cast(pl.Float64, strict=False)
            quick = (counts // per_day + origin).set(~counts.is_between(lowest, highest), None)
        else:
            starts = texts
            if (texts.str.len_bytes() > 10).any():
                starts = texts.str.slice(0, 11).str.strip_chars_end("T ")
            quick = starts.str.to_date("%Y-%m-%d", strict=False).cast(pl.Int32)
            if (early := quick < _YEAR_1000).any():  # %Y takes the 19 of 19-02-10
                quick = quick.set(early.fill_null(False), None)
        if quick.null_count() > texts.null_count():
            texts = _without_times(texts)
        return parse_in_two_passes(texts, quick, self._parse_carefully)

    def _parse_carefully(self, texts: pl.Series) -> pl.Series:
        texts = texts.str.to_lowercase()
        days = _read(texts, _BY_ORDER[self.order or "dmy"])
        for pattern in _ANY_ORDER:
            if days.has_nulls():
                days = days.fill_null(_read(texts, pattern))
        return days


def detect_dates(column: pl.Series, dated: bool, share: float = PARSED_SHARE) -> DateFormat | None:
    """The column's format, if it holds dates. Plain counts are dates only if `dated` says so."""
    if column.dtype in (pl.Date, pl.Datetime):
        return DateFormat()
    cells = known_sample(column.cast(pl.String))
    if not len(cells):
        return None
    numbers, enough = cells.cast(pl.Float64, strict=False).to_numpy(), share * len(cells)
    if np.count_nonzero(~np.isnan(numbers)) >= enough:
        for count, (lowest, highest, _, _) in COUNTS.items() if dated else ():
            if np.count_nonzero((lowest <= numbers) & (numbers <= highest)) >= enough:
                return DateFormat(count=count)
        if np.count_nonzero((numbers >= 19_000_101) & (numbers <= 20_991_231)) < enough:
            return None
    elif cells.str.contains(r"\d{4}|\d\W+\w+\W+\d|[a-z]{2}\W\d\d").sum() < enough:
        return None
    for order in ("dmy", "mdy"):
        if np.isfinite(DateFormat(order).parse(cells)).mean() >= share:
            return DateFormat(order)
    return None


def day_text(day: float) -> str:
    return str(np.datetime64(round(day), "D"))


def day_of(given: object, order: Order | None, option: str) -> int:
    """The day of an option's value, which is a date or text."""
    cell = pl.Series([str(given)])
    readings = {DateFormat(each).parse(cell)[0] for each in ([order] if order else get_args(Order))}
    days = [day for day in readings if np.isfinite(day)]
    if len(days) != 1:
        raise ValueError(f"{option} takes a date such as 2024-12-31, not {given}.")
    return int(days[0])


@dataclass(frozen=True)
class OrderEvidence:
    """What a column's own cells say about whether the day or the month comes first."""

    proven: Order | None
    likely: Order | None = None
    doubtful: str | None = None  # a cell that reads either way, if nothing is proven


def weigh_orders(column: pl.Series) -> OrderEvidence:
    if column.dtype != pl.String or not known_sample(column).str.contains(r"^\d\d?[-/.] ?\d").any():
        return OrderEvidence(None)
    texts = tidied(_without_times(column).unique(maintain_order=True)).str.to_lowercase()
    day_first, month_first = (_read(texts, _BY_ORDER[order]) for order in ("dmy", "mdy"))
    if day_first.count() != month_first.count():
        return OrderEvidence("dmy" if day_first.count() > month_first.count() else "mdy")
    doubtful = texts.filter(day_first != month_first)
    if not len(doubtful):
        return OrderEvidence(None)
    likely: Order | None = None
    if doubtful.str.contains(r"^\d+\.|^0?1\D").all():  # 01.02.2024, or the first of each month
        likely = "dmy"
    elif doubtful.str.contains(r"^\d+\D0?1\D").all():
        likely = "mdy"
    return OrderEvidence(None, likely, doubtful[0])


def _without_times(texts: pl.Series) -> pl.Series:
    """Days recur where moments do not, and each distinct text costs a microsecond to read."""
    timed = texts.str.contains(r"^[0-9]+[-/.][0-9]+[-/.][0-9]+ [0-9][0-9]?:[0-9][0-9]")
    if not timed.any():
        return texts
    return texts.str.splitn(" ", 2).struct[0].zip_with(timed.fill_null(False), texts)


def _read(texts: pl.Series, pattern: str) -> pl.Series:
    year = pl.col("y").cast(pl.Int32, strict=False)
    century = pl.when(year > 99).then(0).when(year > LAST_SHORT_YEAR).then(1900).otherwise(2000)
    month = pl.col("m").replace(MONTHS, [str(number) for number in range(1, 13)])
    text = pl.format("{}-{}-{}", year + century, month, pl.col("d").replace("", "1"))
    days = text.str.to_date("%Y-%m-%d", strict=False).cast(pl.Int32)
    return texts.str.extract_groups(pattern).struct.unnest().select(days).to_series()

"""Numbers as people write them: 1.234,50 and $1,200 and 12% and (300)."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from coterie.table.cells import (
    PARSED_SHARE,
    SAMPLE_CELLS,
    are_plain_numbers,
    known_sample,
    parse_in_two_passes,
)
from coterie.table.notations import Words, durations, is_labelled_scale, scale_points, scale_words

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|CAD|AUD|JPY|INR|CNY|SEK|NOK|DKK|Rs\.?|kr\.?)"
FACTORS = {"k": 1e3, "m": 1e6, "mm": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9}
_BOUND = r"^(?:[<>]=?|[≤≥]) ?| ?\+$"
_MARKED = r"[.,][0-9]"
_PARTS = (
    rf"^(?<open>[(+\-−–]? ?)(?<before>{_CURRENCY})? ?(?<sign>[(+\-−–]?) ?"
    r"(?<digits>[\d.,](?:[\d.,'\u2019 ]*[\d.])?)(?<power>[eE][+-]?\d+)?(?<close>\)?) ?"
    r"(?<after>%|\p{Sc}|[\p{L}°][\p{L}/²³]{0,9}[23]?)?(?<end>[)\-]?)$"
)


@dataclass(frozen=True)
class NumberFormat:
    decimal: str = "."
    unit: str = ""  # a currency, "%" or a word such as "kg"; cells may leave it out
    hundredths: bool = False  # whether 12% is 0.12, or 12 like the column's bare numbers
    labelled: bool = False  # a scale with words on some of its points, as in "5 - Always"
    abbreviated: bool = False  # whether $25K is 25,000
    bounded: bool = False  # whether <5 is 5 and 10+ is 10
    duration: bool = False  # h:mm:ss or m:ss, in days
    words: Words = ()  # a scale such as "agree" to "disagree"

    def parse(self, column: pl.Series) -> np.ndarray:
        """Float64 values, NaN where a cell is blank or no number."""
        if column.dtype != pl.String:
            floats = column if column.dtype.is_float() else column.cast(pl.Float64, strict=False)
            infinite = np.isinf(values := floats.to_numpy().astype(np.float64, copy=False))
            return np.where(infinite, np.nan, values) if infinite.any() else values
        plain = column
        if self.decimal == ",":
            plain = column.str.replace_many([".", ","], ["?", "."])
        quick = plain.cast(pl.Float64, strict=False)
        if self.unit and quick.null_count() > len(column) // 2 and self.unit != "%":
            quick = plain.str.strip_prefix(self.unit).cast(pl.Float64, strict=False)
        return parse_in_two_passes(column, quick, self._parse_carefully)

    def _parse_carefully(self, texts: pl.Series) -> pl.Series:
        if self.labelled or self.duration or self.words:
            if self.words:
                read = texts.str.to_lowercase().replace_strict(dict(self.words), default=None)
            else:
                read = scale_points(texts) if self.labelled else durations(texts)
            return read.cast(pl.Float64).fill_null(texts.cast(pl.Float64, strict=False))
        if self.bounded:
            texts = texts.str.replace(_BOUND, "")
        digits, unit = pl.col("digits"), pl.col("unit")
        bare = digits.str.replace_all(rf"[^\d{self.decimal}]", "").str.replace(",", ".")
        number = (bare + pl.col("power").fill_null("")).cast(pl.Float64, strict=False)
        marks = pl.concat_str("open", "sign", "close", "end").str.replace_all("[ +]", "")
        sign = pl.when(marks == "").then(1).when(marks.is_in(["-", "−", "–", "()"])).then(-1)
        if self.abbreviated:
            factor = pl.col("after").str.to_lowercase().replace_strict(FACTORS, default=None)
            number = number * factor.fill_null(1)
            unit = pl.when(factor.is_null()).then(unit).otherwise(pl.col("before").fill_null(""))
        if self.hundredths:
            number = pl.when(unit == "%").then(number / 100).otherwise(number)
        valid = digits.str.contains(_pattern(self.decimal)) & unit.is_in(["", self.unit])
        return _parts(texts).select(pl.when(valid).then(sign * number)).to_series()


def detect_numbers(column: pl.Series, share: float = PARSED_SHARE) -> NumberFormat | None:
    """The format that reads the most cells, if it reads that share of them. Ties go to a point."""
    cells = known_sample(column)
    if not len(cells):
        return None
    if not cells.cast(pl.Float64, strict=False).has_nulls():
        return NumberFormat()
    if is_labelled_scale(cells.unique()):
        return NumberFormat(labelled=True)
    if words := scale_words(cells, share):
        return NumberFormat(words=words)
    # Where most cells are bounds, they name bands, such as "<=50K" and ">50K".
    bounded = cells.str.contains(_BOUND).sum() > 0 and (
        cells.unique().str.contains(_BOUND).sum() < cells.n_unique() / 2
    )
    parts = _parts(cells.str.replace(_BOUND, "") if bounded else cells)
    if parts["digits"].count() < share * len(cells):
        return None
    if abbreviated := _are_abbreviated(parts):
        scaled = pl.col("after").str.to_lowercase().is_in(list(FACTORS))
        parts = parts.with_columns(
            unit=pl.when(scaled).then(pl.col("before").fill_null("")).otherwise("unit")
        )
    units = parts["unit"].filter(parts["unit"] != "")
    unit = units.mode().sort()[0] if len(units) else ""
    # One "12a" among house numbers, or "5m" among plain lengths, is not the column's unit.
    if unit.isalpha() and (units == unit).sum() < len(cells) / 2:
        unit = ""
    styles = [
        NumberFormat(decimal, unit, abbreviated=abbreviated, bounded=bounded) for decimal in ".,"
    ]
    values = [style.parse(cells) for style in styles]
    best = int(np.isfinite(values[1]).sum() > np.isfinite(values[0]).sum())
    if np.isfinite(values[best]).mean() < share:
        return None
    if unit != "%":
        return styles[best]
    bare = np.abs(values[best][(parts["unit"] == "").fill_null(False).to_numpy()])
    return replace(styles[best], hundredths=not (bare > 1).sum() > len(bare) / 2)


@dataclass(frozen=True)
class MarkEvidence:
    """What a column's own cells say about its decimal mark."""

    proven: str | None  # the only mark that reads them all
    doubtful: str | None  # a cell such as 1.234 that either mark would read, if none is proven
    grouped: bool  # whether the doubtful cells stand among whole numbers, as thousands would


def weigh_marks(column: pl.Series) -> MarkEvidence:
    cells = known_sample(column)
    if are_plain_numbers(cells) and cells.head(20).str.contains(r"\.\d\d?$").any():
        return MarkEvidence(".", None, False)
    marked = cells.filter(cells.str.contains(_MARKED))
    if not len(marked) and len(column) > SAMPLE_CELLS:  # a lone 1,6 among whole numbers
        marked = known_sample(column.filter(column.str.contains(",", literal=True)))
        marked = marked.filter(marked.str.contains(_MARKED))
    if not len(marked):
        return MarkEvidence(None, None, False)
    digits = marked.str.extract(r"([\d.,](?:[\d.,'\u2019 ]*\d)?)")
    point, comma = (int(digits.str.contains(_pattern(mark)).sum()) for mark in ".,")
    if point != comma:
        return MarkEvidence("." if point > comma else ",", None, False)
    whole = cells.filter(~cells.str.contains("[.,]") & cells.str.contains("[1-9]"))
    return MarkEvidence(None, marked[0], len(whole) > 0 and not whole.str.contains(r"\d{4}").any())


def _are_abbreviated(parts: pl.DataFrame) -> bool:
    """K or M after money, K beside M, or K among plain figures. Otherwise: kelvins or metres."""
    letters = parts["after"].str.to_lowercase()
    scaled = letters.is_in(list(FACTORS)).fill_null(False)
    kinds = set(letters.filter(scaled))
    if not kinds or letters.filter(~scaled).str.contains(r"\p{L}").sum() > scaled.sum() / 10:
        return False
    money = parts["before"].filter(scaled).count() > 0
    return money or ("k" in kinds and (len(kinds) > 1 or not scaled.all()))


def _parts(texts: pl.Series) -> pl.DataFrame:
    unit = pl.concat_str("before", "after", ignore_nulls=True)
    texts = texts.str.replace(r"^(\p{Sc}) ?-$|^- ?(\p{Sc})$", "${1}0${2}")  # an accountant's zero
    return texts.str.extract_groups(_PARTS).struct.unnest().with_columns(unit=unit)


def _pattern(decimal: str) -> str:
    """Digits with this decimal mark, in groups of three (or of two, as in India) or not at all."""
    group = r"[,'\u2019 ]" if decimal == "." else r"[.'\u2019 ]"
    whole = rf"\d*|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    return rf"^(?:{whole})(?:[{decimal}]\d*)?$"

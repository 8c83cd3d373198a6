"""Numbers as people write them: 1.234,50 and $1,200 and 12% and (300)."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from coterie.table.cells import PARSED_SHARE, SAMPLE_CELLS, known_sample, parse_in_two_passes

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|CAD|AUD|JPY|INR|CNY|SEK|NOK|DKK|Rs\.?|kr\.?)"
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

    def parse(self, column: pl.Series) -> np.ndarray:
        """Float64 values, NaN where a cell is blank or no number."""
        if column.dtype != pl.String:
            values = column.cast(pl.Float64, strict=False).to_numpy()
            return np.where(np.isinf(values), np.nan, values)
        plain = column
        if self.decimal == ",":
            plain = column.str.replace_many([".", ","], ["?", "."])
        quick = plain.cast(pl.Float64, strict=False)
        if self.unit and quick.null_count() > len(column) // 2 and self.unit != "%":
            quick = plain.str.strip_prefix(self.unit).cast(pl.Float64, strict=False)
        return parse_in_two_passes(column, quick, self._parse_carefully)

    def _parse_carefully(self, texts: pl.Series) -> pl.Series:
        if self.labelled:
            return _scale_points(texts)
        digits, unit = pl.col("digits"), pl.col("unit")
        bare = digits.str.replace_all(rf"[^\d{self.decimal}]", "").str.replace(",", ".")
        number = (bare + pl.col("power").fill_null("")).cast(pl.Float64, strict=False)
        marks = pl.concat_str("open", "sign", "close", "end").str.replace_all("[ +]", "")
        sign = pl.when(marks == "").then(1).when(marks.is_in(["-", "−", "–", "()"])).then(-1)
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
    if _is_labelled_scale(cells.unique()):
        return NumberFormat(labelled=True)
    parts = _parts(cells)
    if parts["digits"].count() < share * len(cells):
        return None
    units = parts["unit"].filter(parts["unit"] != "")
    unit = units.mode().sort()[0] if len(units) else ""
    # One "12a" among house numbers, or "5k" among plain amounts, is not the column's unit.
    if unit.isalpha() and (units == unit).sum() < len(cells) / 2:
        unit = ""
    styles = [NumberFormat(decimal, unit) for decimal in ".,"]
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


def _scale_points(texts: pl.Series) -> pl.Series:
    found = texts.str.replace(r"^([+-]?\d\d?)(?:\D+)?$|^\D*?([+-]?\d\d?)\)?$", "${1}${2}")
    return found.cast(pl.Int32, strict=False)


def _is_labelled_scale(distinct: pl.Series) -> bool:
    """A short run of whole numbers, one spelling each, of which the middle ones are bare."""
    if not 4 <= len(distinct) <= 11 or distinct.cast(pl.Int32, strict=False).count() < 2:
        return False
    points = _scale_points(distinct).to_numpy().astype(float)
    return bool((np.diff(np.sort(points)) == 1).all())


def _parts(texts: pl.Series) -> pl.DataFrame:
    unit = pl.concat_str("before", "after", ignore_nulls=True)
    texts = texts.str.replace(r"^(\p{Sc}) ?-$|^- ?(\p{Sc})$", "${1}0${2}")  # an accountant's zero
    return texts.str.extract_groups(_PARTS).struct.unnest().with_columns(unit=unit)


def _pattern(decimal: str) -> str:
    """Digits with this decimal mark, in groups of three (or of two, as in India) or not at all."""
    group = r"[,'\u2019 ]" if decimal == "." else r"[.'\u2019 ]"
    whole = rf"\d*|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    return rf"^(?:{whole})(?:[{decimal}]\d*)?$"

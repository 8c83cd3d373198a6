"""Values as a reader would write them."""

import unicodedata
from dataclasses import dataclass

import numpy as np

from coterie.table.columns import Quantity
from coterie.table.dates import DateFormat, day_text
from coterie.table.formats import name_words


@dataclass(frozen=True)
class Display:
    kind: str = "number"  # or "date", "year", "duration", "share", or "hundredths" for a percentage
    unit: str = ""
    decimals: int = 0  # at least these, where values are large but lie close together

    def __call__(self, value: float, exact: bool = False) -> str:
        """About three digits, or with `exact` all that the value has."""
        if not np.isfinite(value):
            return "–"
        if self.kind == "date":
            return day_text(value)
        if self.kind == "year":
            return f"{value:.0f}"
        if self.kind == "duration":
            minutes, seconds = divmod(round(abs(value) * 86_400), 60)
            hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
            return f"{'−' * int(value < 0)}{hours}:{seconds:02}"
        if self.kind == "share":
            return share_text(value)
        if self.kind == "hundredths":
            value *= 100
        size = abs(value)
        if size and not 1e-4 <= size < 1e15:
            digits = f"{size:.{10 if exact else 3}g}"
        elif exact:
            digits = f"{size:,.10f}".rstrip("0").rstrip(".") if size < 1 else f"{size:,.15g}"
        else:
            places = 2 - int(np.floor(np.log10(size))) if size else 0
            places = max(0, self.decimals, min(places, self.decimals + 2))
            if places == 1 and self.unit and unicodedata.category(self.unit[-1]) == "Sc":
                places = 2 * self.decimals  # nobody writes $27.8
            digits = f"{size:,.{places}f}"
        sign = "−" if value < 0 and digits.strip("0.,") else ""
        if self.unit == "%" or (self.unit[:1].isalpha() and self.unit[-1].isalnum()):
            return f"{sign}{digits}{'' if self.unit == '%' else ' '}{self.unit}"
        return f"{sign}{self.unit}{digits}"


def display_for(quantity: Quantity, known: np.ndarray) -> Display:
    """`known` is some of the quantity's values, without gaps."""
    style = quantity.format
    if isinstance(style, DateFormat):
        return Display("date")
    if style.duration:
        return Display("duration")
    if not len(known):
        return Display(unit=style.unit)
    dated = not {"year", "yr", "birth", "born"}.isdisjoint(name_words(quantity.name))
    if dated and known.min() >= 1850 and known.max() <= 2100 and not style.unit:
        return Display("year")
    spread = float(np.ptp(np.quantile(known, [0.05, 0.95])) or np.ptp(known) or 1)
    decimals = max(0, 1 - int(np.floor(np.log10(spread * (100 if style.hundredths else 1)))))
    return Display("hundredths" if style.hundredths else "number", style.unit, min(decimals, 8))


def share_text(share: float) -> str:
    """A percentage that never rounds a few to none, or nearly all to all."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-12 else f"{share:.0%}"

"""Reading the column that is judged, and telling which of its values may set a benchmark."""

from dataclasses import dataclass

import numpy as np

from coterie.table.columns import Column, Quantity
from coterie.table.display import Display, display_for
from coterie.table.wording import counted, quoted

_WILD = 10  # times the range of all the other values
_FEWEST_FOR_WILD = 12


@dataclass(frozen=True)
class Measure:
    name: str
    values: np.ndarray  # NaN where it is not known
    counts: np.ndarray  # whether the row is a peer to others: its value is known, and not wild
    display: Display

    @property
    def wild(self) -> np.ndarray:
        return np.flatnonzero(~self.counts & ~np.isnan(self.values))


def read_measure(name: str, column: Column | None, min_size: int) -> Measure:
    if not isinstance(column, Quantity) or column.is_date:
        raise ValueError(f"{quoted(name)} must hold numbers to be the measure.")
    values = column.values
    known = np.sort(values[~np.isnan(values)])
    if len(known) < min_size:
        raise ValueError(
            f"{quoted(name)} is known in {counted(len(known), 'row')}, and a group takes "
            f"{min_size}. Add rows, or lower --min-size."
        )
    if known[0] == known[-1]:
        raise ValueError(f"{quoted(name)} has one value throughout, so there is nothing to rank.")
    if max(-known[0], known[-1]) > 1e100:
        raise ValueError(f"{quoted(name)} holds a number too large to square.")
    low, high = _sane_range(known, min_size)
    return Measure(name, values, (low <= values) & (values <= high), display_for(column, known))


def _sane_range(ordered: np.ndarray, min_size: int) -> tuple[float, float]:
    """One slip such as 99999999 would otherwise sink every row in its group."""
    few = max(1, len(ordered) // 100)
    low, high = ordered[few], ordered[-1 - few]
    if len(ordered) - 2 * few < max(_FEWEST_FOR_WILD, min_size) or low == high:
        return -np.inf, np.inf
    return low - _WILD * (high - low), high + _WILD * (high - low)


def tamed(values: np.ndarray) -> np.ndarray:
    """With the few most extreme values drawn in, so that no one row decides a choice."""
    ordered, few = np.sort(values), max(int(len(values) >= 20), len(values) // 1000)
    low, high = ordered[few], ordered[-1 - few]
    return values.clip(low, high) if low < high else values


def ranks_of(values: np.ndarray) -> np.ndarray:
    """From 0, with equal values sharing the middle of their places."""
    _, places, copies = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(copies) - (copies + 1) / 2)[places]

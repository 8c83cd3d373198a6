"""The figures of a report that must come from every row, even where the rest is from a sample."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from coterie.segments.census import Census
from coterie.segments.profile import ColumnTotals


@dataclass(frozen=True)
class Totals:
    sizes: np.ndarray
    masses: np.ndarray  # each segment's weight
    withinss: np.ndarray
    betweenss: float
    outliers: int
    columns: Mapping[str, ColumnTotals]
    census: Census  # of the rows as the model places them
    notes: tuple[str, ...]  # on how the columns were read

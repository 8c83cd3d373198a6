"""Ids as people type them, numbered so that every way to write one gets the same number."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from coterie.table.cells import detached, tidied
from coterie.table.numbering import Numbering


class Keys:
    """Numbers the ids of batch after batch. Each spelling is tidied once, when it first comes."""

    def __init__(self, no_key: Sequence[str]) -> None:
        self._no_key = list(no_key)
        self._spellings, self._plain = Numbering(), Numbering()
        self._of_spelling = np.empty(0, np.int32)
        self._typed: list[pl.Series] = []

    def __len__(self) -> int:
        return self._plain.count

    @property
    def typed(self) -> pl.Series:
        """Each id as it was first typed."""
        return pl.concat(self._typed, rechunk=True)

    def number(self, cells: pl.Series) -> np.ndarray:
        """Each row's number, or -1 where the cell stands for nobody."""
        spellings, firsts = self._spellings.number(cells)
        plain = plain_keys(typed := cells.gather(firsts))
        named = plain.is_not_null()
        if plain.dtype == pl.String:
            named &= ~plain.str.to_lowercase().is_in(self._no_key)
        somebody, known = named.arg_true().to_numpy(), self._spellings.count - len(firsts)
        if len(self._of_spelling) < self._spellings.count:
            self._of_spelling = np.append(
                self._of_spelling, np.full(self._spellings.count, -1, "i4")
            )
        self._of_spelling[known + somebody], new = self._plain.number(plain.gather(somebody))
        self._typed.append(detached(typed.gather(somebody[new]).to_frame()).to_series())
        return self._of_spelling.take(spellings)


def plain_keys(keys: pl.Series) -> pl.Series:
    """Ids without padding, or the .0 that a column with blanks gives them. Capitals count."""
    if keys.dtype != pl.String:
        return keys.cast(pl.String).str.strip_suffix(".0") if keys.dtype.is_float() else keys
    tidy = tidied(keys)
    if (tidy.str.ends_with(".0") | tidy.str.ends_with(",0")).any():
        return tidy.str.replace(r"^([0-9]+)[.,]0$", "${1}")
    return tidy

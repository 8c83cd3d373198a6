"""Matching a category's values to the levels of a model, when another program has saved them."""

import re
from collections.abc import Sequence

from coterie.table.columns import BLANK, NO_AND_YES

_PLAIN_NUMBER = r"[+-]?(?:[0-9]{1,15}(?:[.,][0-9]{1,15})?|[.,][0-9]{1,15})"


class Levels:
    """A flag is the same as Yes and No, 1 and 0, or Y and N; so is a code as 07, 7 or 7.0."""

    def __init__(self, keys: Sequence[str]) -> None:
        self.keys = frozenset(keys)
        self.flag_words: dict[str, str] = {}
        if fitted := next((pair for pair in NO_AND_YES if self.keys - {BLANK} == set(pair)), None):
            self.flag_words = {word: fitted[i] for p in NO_AND_YES for i, word in enumerate(p)}
        self.by_number: dict[float, str] = {}
        for key in keys:
            if (number := _as_number(re.sub(r"^[$€£¥] ?", "", key))) is not None:
                self.by_number.setdefault(number, key)

    def key_for(self, key: str) -> str:
        """The level that is meant, or else the key itself."""
        if key in self.keys:
            return key
        number = _as_number(key)
        return self.flag_words.get(key, key if number is None else self.by_number.get(number, key))


def _as_number(key: str) -> float | None:
    return float(key.replace(",", ".")) if re.fullmatch(_PLAIN_NUMBER, key) else None

"""Named steps of SQL, stacked into SELECTs so that each is written and computed once.

Expressions are text in SQLGlot's own dialect. It quotes every name and value, and translates the
finished query.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import count

from sqlglot import exp

_STEP = re.compile(r"\bcot_\d+\b")
_UNSEEN = re.compile(r"([\x01-\x1f\x7f-\xa0\u202f])")
_MOST_TERMS = 50  # databases limit the arguments of a function, and the depth of a sum


def literal(text: str) -> str:
    """Control codes and odd spaces are spelt out, so that no terminal or editor acts on them."""
    parts = [
        f"CHR({ord(part)})" if position % 2 else exp.Literal.string(part).sql()
        for position, part in enumerate(_UNSEEN.split(text))
        if part
    ]
    return f"({' || '.join(parts)})" if parts[1:] else "".join(parts) or "''"


def literals(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))


def identifier(name: str) -> str:
    if "\0" in name:
        raise ValueError("SQL cannot name a column or table that holds a NUL character.")
    return exp.to_identifier(name, quoted=True).sql()


def double(value: float) -> str:
    """With an exponent, without which some databases take a figure for a fixed-point decimal."""
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"


def case(branches: Iterable[tuple[object, object]], otherwise: object = None, of: str = "") -> str:
    whens = " ".join(f"WHEN {test} THEN {value}" for test, value in branches)
    if not whens:
        return str(otherwise)
    return f"CASE {of} {whens}{'' if otherwise is None else f' ELSE {otherwise}'} END"


def replaced(text: str, olds: Iterable[str], new: str = "") -> str:
    for old in olds:
        text = f"REPLACE({text}, {literal(old)}, {literal(new)})"
    return text


def total(terms: Sequence[str]) -> str:
    while len(terms) > _MOST_TERMS:
        terms = [f"({' + '.join(group)})" for group in _groups(terms)]
    return " + ".join(terms)


def least(terms: Sequence[str]) -> str:
    while len(terms) > 1:
        terms = [
            f"LEAST({', '.join(group)})" if group[1:] else group[0] for group in _groups(terms)
        ]
    return terms[0]


def _groups(terms: Sequence[str]) -> list[Sequence[str]]:
    return [terms[start : start + _MOST_TERMS] for start in range(0, len(terms), _MOST_TERMS)]


class Steps:
    """Each step goes in the first SELECT that comes after those of the steps that it uses."""

    def __init__(self, after: "Steps | None" = None) -> None:
        self._numbers: count[int] = after._numbers if after else count(1)
        self._expressions: dict[str, str] = {}
        self._depths: dict[str, int] = {}

    def __call__(self, expression: str) -> str:
        """A name for the expression."""
        if expression in self._depths:
            return expression
        name = f"cot_{next(self._numbers)}"
        used = (self._depths.get(other, -1) for other in _STEP.findall(expression))
        self._expressions[name], self._depths[name] = expression, max(used, default=-1) + 1
        return name

    def layers(self, wanted: Iterable[str]) -> list[tuple[list[str], dict[str, str]]]:
        """For each SELECT, the steps that it passes on and those that it adds.

        `wanted` are the expressions that will be selected from the last.
        """
        live = {name for expression in wanted for name in _STEP.findall(expression)}
        layers = []
        for depth in range(max(self._depths.values()), -1, -1):
            own = [name for name in self._depths if name in live and self._depths[name] <= depth]
            added = {n: self._expressions[n] for n in own if self._depths[n] == depth}
            live |= {name for expression in added.values() for name in _STEP.findall(expression)}
            if added:
                layers.append(([name for name in own if name not in added], added))
        return layers[::-1]

"""A column as a category in SQL: the twin of `level_keys` and `Levels`.

SQL tidies text less, and some databases lower only ASCII letters. So each level is listed in every
form that its fitted spellings, and the usual others, can take there.
"""

import string
import unicodedata
from collections.abc import Sequence

import polars as pl

from coterie.segments.sql.dialects import Dialect
from coterie.segments.sql.steps import Steps, case, double, literal, literals, replaced
from coterie.table.cells import tidied
from coterie.table.columns import BLANK, BLANK_TEXTS, NO_AND_YES, SYNONYMS, level_keys
from coterie.table.levels import Levels

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_SPACES = str.maketrans(dict.fromkeys("\xa0\u202f\t\n\r", " "))
_ALWAYS = [BLANK, *BLANK_TEXTS, *SYNONYMS, *(word for pair in NO_AND_YES for word in pair)]


def lowered(step: Steps, dialect: Dialect, value: str, where: str = "") -> str:
    text = replaced(f"LOWER({dialect.tidy(value)})", ["  "] * 2, " ")
    text = f"COALESCE({text}, '')"
    return step(case([(where, text)]) if where else text)


def level_tests(
    step: Steps,
    dialect: Dialect,
    text: str,
    levels: Sequence[str],
    spellings: Sequence[Sequence[str]],
    rare: Sequence[str] = (),
) -> list[tuple[str, int]]:
    """Tests of `lowered` text, to be tried in order, each with the position of its level.

    Position `len(levels)` is for a rare value that could otherwise pass for a common one.
    """
    known, position = Levels((*levels, *rare)), {level: i for i, level in enumerate(levels)}
    typed = [*(s for own in spellings for s in own), *_ALWAYS]
    typed += [form for level in levels for form in _usual_forms(level)]
    typed += [f"{number:.15g}" for number, level in known.by_number.items() if level in position]
    forms: list[dict[str, None]] = [{} for _ in levels]
    for spelling, key in zip(typed, level_keys(tidied(pl.Series(typed))), strict=True):
        if (at := position.get(known.key_for(key))) is not None and "\0" not in spelling:
            forms[at] |= dict.fromkeys(_lowered_forms(spelling))
    tests = [(f"{text} IN ({literals(own)})", at) for at, own in enumerate(forms) if own]
    numbered = {number: position[key] for number, key in known.by_number.items() if key in position}
    if numbered and dialect.executed:
        if twins := [key for key in rare if Levels(levels).key_for(key) in position]:
            tests.append((f"{text} IN ({literals(twins)})", len(levels)))
        number = step(dialect.number(step(replaced(text, ",", "."))))
        tests += [(f"{number} = {double(value)}", at) for value, at in numbered.items()]
    return tests


def level_position(
    step: Steps,
    dialect: Dialect,
    value: str,
    levels: Sequence[str],
    spellings: Sequence[Sequence[str]],
    rare: Sequence[str] = (),
) -> str:
    """The position among `levels`, or their count for any other value."""
    # Tidying is slow, so each level's commonest spelling is tried as it stands.
    usual = [
        (literal(own[0]), at) for at, own in enumerate(spellings) if own and "\0" not in own[0]
    ]
    value = step(value)
    quick = step(case(usual, None if usual else "NULL", dialect.text(value)))
    text = lowered(step, dialect, value, f"{quick} IS NULL")
    tests = level_tests(step, dialect, text, levels, spellings, rare)
    return step(f"COALESCE({quick}, {case(tests, len(levels))})")


def _usual_forms(level: str) -> list[str]:
    cases = [level, level.upper(), level.title(), level.capitalize()]
    others = [f"{level}.", level.replace("'", "\u2019"), unicodedata.normalize("NFD", level)]
    return [*cases, *others]


def _lowered_forms(spelling: str) -> list[str]:
    """What `lowered` makes of it, in a database that lowers ASCII only, or letter by letter."""
    text = spelling.translate(_SPACES).strip(" ").replace("  ", " ").replace("  ", " ")
    return [text.translate(_ASCII_LOWER), "".join(c.lower()[0] for c in text), text.lower()]

"""A column as a number in SQL: the twin of `NumberFormat.parse`."""

import re
import unicodedata
from itertools import groupby

from coterie.segments.sql.dialects import Dialect
from coterie.segments.sql.steps import Steps, case, double, literal, literals, replaced
from coterie.table.numbers import FACTORS, NumberFormat

_D = "[0-9]"
# With commas between the groups and a point at the end. India's groups of two are allowed.
_MISGROUPED = (
    *("*.*,*", "[0,]*,*", ",*", f"{_D * 4}*,*", f"*,{_D * 4}*"),
    *("*,[^0-9]*", "*,?[^0-9]*", "*,??[^0-9,]*"),
)


def number(step: Steps, dialect: Dialect, value: str, style: NumberFormat) -> str:
    if style.words:
        points = groupby(style.words, lambda pair: pair[1])
        word = step(f"LOWER({dialect.tidy(value)})")
        branches = [(f"{word} IN ({literals(w for w, _ in own)})", at) for at, own in points]
        return step(case(branches, dialect.number(word if dialect.executed else value)))
    plain = dialect.number(value)
    if dialect.typed:
        return step(plain)
    if style.decimal == ",":
        plain = case([(f"NOT {dialect.is_text(value)}", plain)])
    quick = step(plain)
    text = step(case([(f"{quick} IS NULL", dialect.tidy(step(value)))]))
    read = _labelled if style.labelled else _duration if style.duration else _written
    return step(f"COALESCE({quick}, {read(step, dialect, text, style)})")


def _written(step: Steps, dialect: Dialect, text: str, style: NumberFormat) -> str:
    bare, scale = text, ""
    if style.bounded:
        bare = f"RTRIM(LTRIM({bare}, '<>=≤≥ '), '+ ')"
    bare = replaced(replaced(bare, _unit_texts(style.unit)), "−–", "-")
    if style.hundredths or not style.unit:
        scale += " / " + case([(f"STRPOS({text}, '%') > 0", double(100))], 1)
    if style.abbreviated:
        bare = step(f"LOWER({bare})")
        ends = [(dialect.matches(bare, f"*[0-9 ]{s}", f"*[0-9 ]{s}[-)]"), s) for s in FACTORS]
        suffix = step(case([(test, literal(s)) for test, s in ends], "'?'"))
        scale += " * " + case([(literal(s), double(f)) for s, f in FACTORS.items()], 1, suffix)
        bare = f"REPLACE({bare}, {suffix}, '')"
    bare = step(bare)
    digits = f"TRIM({bare}, ' +-()')"
    grouped = replaced(digits, ["'", "\u2019", " "], "_")
    if style.decimal == ",":
        grouped = replaced(replaced(grouped, ".", "_"), ",", ".")
    grouped = step(replaced(grouped, "_", ","))
    marks = step(f"REPLACE(REPLACE({bare}, {digits}, '0'), ' ', '')")
    sign = case([(f"{marks} IN ('0', '+0')", 1), (f"{marks} IN ('-0', '0-', '(0)')", -1)])
    misgrouped = dialect.matches(f"({grouped} || '.')", *_MISGROUPED)
    ungrouped = step(case([(f"NOT {misgrouped}", replaced(grouped, ","))]))
    zero = f"{marks} = '-' AND LENGTH({text}) > 1"  # an accountant's, as in "$ -"
    return case([(zero, 0)], f"{sign} * {dialect.number(ungrouped)}{scale}")


def _unit_texts(unit: str) -> list[str]:
    """The unit's parts as they may be typed. A column may gain a unit, as in `assign`."""
    if not unit:
        return list("$€£¥%")
    parts = re.split(r"(?<=[$€£¥])", unit)
    raised = [part.translate(str.maketrans("23", "²³")) for part in parts]
    wide = [c for c in "＄￡￥％℃℉µ" if unicodedata.normalize("NFKC", c) in parts]  # noqa: RUF001
    return [text for text in dict.fromkeys([*parts, *raised, *wide]) if text]


def _labelled(step: Steps, dialect: Dialect, text: str, _: NumberFormat) -> str:
    """The figure that starts or ends the text, if it is the only one."""
    body = step(f"RTRIM({text}, ')')")
    branches = []
    for figure in (f"[+-]{_D}{_D}", f"{_D}{_D}", f"[+-]{_D}", _D):
        size = figure.count("[")
        branches.append((dialect.matches(body, f"{figure}*"), f"SUBSTRING({body}, 1, {size})"))
        end = f"SUBSTRING({body}, LENGTH({body}) - {size - 1})"
        branches.append((dialect.matches(body, f"*{figure}"), end))
    several = dialect.matches(body, f"*{_D}*[^0-9]*{_D}*", f"*{_D * 3}*")
    return dialect.number(step(case([(several, "NULL"), *branches])))


def _duration(step: Steps, dialect: Dialect, text: str, _: NumberFormat) -> str:
    """h:mm:ss or m:ss in days. An INTERVAL of under a day is written so too."""
    fits = dialect.matches(text, f"{_D}*:[0-5]{_D}", f"{_D}*:[0-5]{_D}.{_D}*")
    stray = dialect.matches(text, "*[^0-9:.]*", "*:*:*:*", "*.*:*", "*:[6-9]?:*", "*:???*:*")
    hours = case([(dialect.matches(text, "*:*:*"), "''")], "'0:'")
    rest, parts = step(case([(f"{fits} AND NOT {stray}", f"{hours} || {text} || ':'")])), []
    for _part in range(3):
        parts.append(dialect.number(step(f"SUBSTRING({rest}, 1, STRPOS({rest}, ':') - 1)")))
        rest = step(f"SUBSTRING({rest}, STRPOS({rest}, ':') + 1)")
    return "(({} * 60 + {}) * 60 + {}) / 86400".format(*parts)

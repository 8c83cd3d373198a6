"""A column as days since 1970 in SQL: the twin of `DateFormat.parse`.

Every type is cast to text and taken apart, since a database's own parser stops at the first bad
cell, and guesses the order of day and month.
"""

from coterie.segments.sql.dialects import Dialect
from coterie.segments.sql.steps import Steps, case, double, literal, literals, replaced
from coterie.table.dates import COUNTS, LAST_SHORT_YEAR, MONTHS, WEEKDAYS, DateFormat

_D = "[0-9]"


def days(step: Steps, dialect: Dialect, value: str, style: DateFormat) -> str:
    if dialect.typed:
        if dialect.name == "sqlite":
            return step(f"JULIANDAY(SUBSTRING({value}, 1, 10)) - 2440587.5")
        return step(_since_1970(value))
    # A column that holds dates already is spared the parsing.
    value, quick = step(value), "NULL"
    if dialect.name != "sqlite":
        source = value if dialect.name == "duckdb" else dialect.text(value)
        quick = step(case([(dialect.has_type(value, "^(date|timestamp)"), _since_1970(source))]))
    text = step(case([(f"{quick} IS NULL", f"LOWER({dialect.tidy(value)})")]))
    written = _days_of(step, *_year_month_day(step, dialect, text, style))
    if style.count:
        lowest, highest, per_day, origin = COUNTS[style.count]
        count = step(dialect.number(value))
        counted = f"FLOOR({count} / {double(per_day)}) + {origin}"
        written = case([(f"{count} BETWEEN {lowest} AND {highest}", counted)], written)
    return step(f"COALESCE({quick}, {written})")


def _since_1970(value: str) -> str:
    return f"CAST(DATEDIFF(CAST({value} AS DATE), CAST('1970-01-01' AS DATE), DAY) AS DOUBLE)"


def _words(step: Steps, dialect: Dialect, text: str) -> list[str]:
    """The first three, whatever parts them."""

    def spaced(*cuts: tuple[int, int]) -> str:
        return " || ' ' || ".join(f"SUBSTRING({text}, {start}, {size})" for start, size in cuts)

    compact = [f"{century}{_D * 6}{end}" for century in (19, 20) for end in ("", ".0")]
    weekday = f"SUBSTRING({text}, 1, 3) IN ({literals(WEEKDAYS)})"
    parted = case(
        [
            (dialect.matches(text, *compact), spaced((1, 4), (5, 2), (7, 2))),
            (
                dialect.matches(text, f"{_D * 2}[a-z][a-z][a-z]{_D}*"),
                spaced((1, 2), (3, 3), (6, 9)),
            ),
            (weekday, f"SUBSTRING({text}, STRPOS({text}, ' ') + 1)"),
        ],
        text,
    )
    rest, words = step(f"{replaced(parted, '-/.,年月', ' ')} || ' '"), []
    for _ in range(3):
        words.append(step(f"SUBSTRING({rest}, 1, STRPOS({rest}, ' ') - 1)"))
        rest = step(f"LTRIM(SUBSTRING({rest}, STRPOS({rest}, ' '))) || ' '")
    return words


def _year_month_day(step: Steps, dialect: Dialect, text: str, style: DateFormat) -> list[str]:
    words = _words(step, dialect, text)

    def figure(word: str) -> str:
        size = f"LENGTH({word}) - LENGTH(LTRIM({word}, '0123456789'))"
        return step(
            case([(f"{size} BETWEEN 1 AND 4", f"CAST(SUBSTRING({word}, 1, {size}) AS DOUBLE)")])
        )

    def month(word: str) -> str:
        start = f"' ' || SUBSTRING({word} || '...', 1, 3)"
        return step(f"(NULLIF(STRPOS({literal(' ' + ' '.join(MONTHS))}, {start}), 0) + 3) / 4e0")

    (a, b, c), (named_a, named_b) = map(figure, words), map(month, words[:2])
    no_day = f"{words[2]} = ''"
    day_first = {"dmy": "1 = 1", "mdy": "1 = 0"}.get(style.order or "", f"({a} > 12 OR {a} = {b})")
    ways = [
        (f"{a} > 999", (a, b, case([(no_day, 1)], c))),
        (f"{named_a} > 0 AND {no_day}", (b, named_a, 1)),
        (f"{named_a} > 0", (c, named_a, b)),
        (f"{named_b} > 0", (c, named_b, a)),
        (day_first, (c, b, a)),
    ]
    if style.order is None:
        problem = f"'Day or month first? Pass --date-order to coterie sql: ' || {text}"
        doubtful = f"{a} BETWEEN 1 AND 12 AND {b} BETWEEN 1 AND 12 AND {c} >= 0"
        ways.append((doubtful, (dialect.failure(problem), a, b)))
    return [step(case([(test, own[i]) for test, own in ways], (c, a, b)[i])) for i in range(3)]


def _days_of(step: Steps, year: str, month: str, day: str) -> str:
    """The count of days, from years that start in March, so that a leap day comes last."""
    centuries = [
        (f"{year} <= {LAST_SHORT_YEAR}", 2000),
        (f"{year} < 100", 1900),
        (f"{year} > 999", 0),
    ]
    year = step(f"{year} + {case(centuries)}")

    def first_of(month: str) -> str:
        years = step(f"{year} + FLOOR(({month} - 3) / 12e0)")
        months = f"({month} - 3 + 12 * ({year} - {years}))"
        leaps = f"FLOOR({years} / 4e0) - FLOOR({years} / 100e0) + FLOOR({years} / 400e0)"
        return step(f"365 * {years} + {leaps} + FLOOR((153 * {months} + 2) / 5e0) - 719468")

    first, following = first_of(month), first_of(f"{month} + 1")
    real = f"{month} BETWEEN 1 AND 12 AND {day} BETWEEN 1 AND {following} - {first}"
    return case([(real, f"{first} + {day} - 1")])

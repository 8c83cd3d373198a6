"""The little that SQLGlot cannot translate: safe casts, patterns, and the shape of the query."""

import re
from dataclasses import dataclass

from coterie.segments.sql.steps import case, literal, replaced
from coterie.table.wording import find_name

EXECUTED = ("duckdb", "sqlite", "postgres")  # in the tests, against `assign`
_EXCLUDING = ("duckdb", "snowflake", "bigquery", "databricks", "redshift", "clickhouse")
_LATERAL = ("postgres", "mysql", "tsql", "oracle", "trino", "athena", "spark")
DIALECTS = tuple(dict.fromkeys([*EXECUTED, *_EXCLUDING, *_LATERAL]))
_ALIASES = {"postgresql": "postgres", "sqlite3": "sqlite", "mssql": "tsql", "sqlserver": "tsql"}

# A larger figure would stop PostgreSQL with an overflow.
_PLAIN_NUMBER = (
    r"^ *[+-]?([0-9]{1,50}([.][0-9]{0,50})?|[.][0-9]{1,50})"
    r"([eE][+-]?(0?[0-9]{1,2}|1[0-9][0-9]))? *$"
)


@dataclass(frozen=True)
class Dialect:
    name: str
    typed: bool  # whether numbers and dates have their own types, so that no text is parsed

    @property
    def executed(self) -> bool:
        return self.name in EXECUTED

    @property
    def can_exclude(self) -> bool:
        """Whether it has SELECT * EXCLUDE, or the same by another name."""
        return self.name in _EXCLUDING

    def text(self, value: str) -> str:
        return f"CAST({value} AS {'VARCHAR(4000)' if self.name == 'oracle' else 'TEXT'})"

    def tidy(self, value: str) -> str:
        """As text, without padding."""
        spaces = "\t\n\r\xa0\u202f" if self.executed else ""
        return f"TRIM({replaced(self.text(value), spaces, ' ')})"

    def number(self, value: str) -> str:
        """A number, or text that is just a number, as a double. Anything else is NULL."""
        cast = f"CAST({value} AS DOUBLE)"
        if self.name == "duckdb":
            return case([(f"ABS(TRY_{cast}) < 1e308", f"TRY_{cast}")])
        if self.name == "sqlite":  # the comparison converts text only if all of it is a number
            return case([(f"{cast} = {value} AND ABS({cast}) < 1e308", cast)])
        if self.name == "postgres":
            text = self.text(value)
            plain = f"REGEXP_LIKE({text}, {literal(_PLAIN_NUMBER)})"
            return case([(plain, f"CAST({text} AS DOUBLE)")])
        return cast

    def has_type(self, value: str, pattern: str) -> str:
        """Whether the name of the value's type, in lower case, holds this regular expression."""
        kind = f"{'PG_' * (self.name == 'postgres')}TYPEOF({value})"
        return f"REGEXP_LIKE(LOWER({self.text(kind)}), {literal(pattern)})"

    def is_text(self, value: str) -> str:
        if self.name == "sqlite":
            return f"TYPEOF({value}) = 'text'"
        return self.has_type(value, "char|text")

    def matches(self, text: str, *globs: str) -> str:
        """Whether the text fits any of these patterns of *, ? and [...]. SQLite has no others."""
        if self.name == "sqlite":
            return f"({' OR '.join(f'{text} GLOB {literal(glob)}' for glob in globs)})"
        special = {"*": ".*", "?": ".", ".": "[.]"}
        patterns = [
            re.sub(r"\[.*?\]|[*?.]", lambda found: special.get(found[0], found[0]), glob)
            for glob in globs
        ]
        return f"REGEXP_LIKE({text}, {literal('^(' + '|'.join(patterns) + ')$')})"

    def failure(self, message: str) -> str:
        """A number in type, which stops the query with this text when it is reached."""
        if self.name == "sqlite":
            return f"JSON_ARRAY_LENGTH('[]', {message})"
        return f"ERROR({message})" if self.name == "duckdb" else f"CAST({message} AS DOUBLE)"

    def any_value(self, value: str) -> str:
        """PostgreSQL has no MIN of a UUID."""
        return f"(ARRAY_AGG({value}))[1]" if self.name == "postgres" else f"MIN({value})"

    def in_code_point_order(self, text: str) -> str:
        return f'{text} COLLATE "C"' if self.name == "postgres" else text

    @property
    def fence(self) -> str:
        """Keeps the planner from copying a step into each use, which grows exponentially."""
        return {"postgres": " OFFSET 0", "sqlite": " LIMIT -1 OFFSET 0"}.get(self.name, "")


def find_dialect(name: str, typed: bool) -> Dialect:
    found = find_name(_ALIASES.get(name.lower(), name), DIALECTS, "dialect")
    return Dialect(found, typed or found not in EXECUTED)

"""The whole SELECT: a table's columns, and then each row's segment and its name."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import sqlglot

from coterie.segments.model import Model
from coterie.segments.sql import dates, numbers
from coterie.segments.sql.dialects import Dialect
from coterie.segments.sql.levels import level_position
from coterie.segments.sql.rollup import roll_up
from coterie.segments.sql.scoring import segment_number
from coterie.segments.sql.steps import Steps, case, identifier, literal
from coterie.table.dates import DateFormat
from coterie.table.formats import Format, Spelling
from coterie.table.wording import quoted

# A SELECT has at most 1,664 columns in PostgreSQL and 2,000 in SQLite.
_MOST_STEPS_AT_ONCE = 1_600
_MOST_TERMS = 50_000
_TABLE_PART = r'"((?:[^"]|"")+)"|`([^`]+)`|\[([^\]]+)\]|([^.]+)'
_CASES: dict[str | None, Callable[[str], str]] = {None: str, "lower": str.lower, "upper": str.upper}


@dataclass(frozen=True)
class Request:
    table: str
    dialect: Dialect
    spelling: Spelling
    as_of: int | None = None
    rolled_up: bool = False  # the table has one row a key already
    output: str = "segment"
    case: str | None = None  # of the table's column names, if not as they were fitted


def select(model: Model, request: Request) -> str:
    _check_size(model)
    dialect, step = request.dialect, Steps()

    def column(name: str) -> str:
        return f"t.{identifier(_CASES[request.case](name))}"

    if model.roll_up and not request.rolled_up:
        text = _select_rolled(model, request, step, column)
    else:
        values = {
            r.column: _quantity(step, request, r.column, column(r.column), r.format)
            for r in model.preparation.numbers
        }
        for r in model.preparation.categories:
            values[r.column] = level_position(
                step, dialect, column(r.column), r.levels, r.spellings, r.rare
            )
        text = _select_rows(model, request, step, segment_number(step, model, values))
    return sqlglot.transpile(
        text,
        write=dialect.name,
        pretty=True,
        max_text_width=140,
        unsupported_level=sqlglot.ErrorLevel.RAISE,
    )[0]


def _check_size(model: Model) -> None:
    points, features = model.points.shape
    if points * features > _MOST_TERMS or points > _MOST_STEPS_AT_ONCE:
        remedy = "--method kmeans" if model.prototypes else "fewer segments or columns"
        raise ValueError(
            f"SQL cannot express this model: it has {points:,} points by {features:,} features, "
            f"and one SELECT can hold {_MOST_STEPS_AT_ONCE:,} points and {_MOST_TERMS:,} terms. "
            f"Use coterie assign, or refit with {remedy}."
        )


def _quantity(step: Steps, request: Request, name: str, value: str, style: Format) -> str:
    dialect, spelling = request.dialect, request.spelling
    if isinstance(style, DateFormat):
        return dates.days(
            step, dialect, value, replace(style, order=spelling.date_order or style.order)
        )
    if not dialect.executed and (style.labelled or style.duration):
        what = "durations" if style.duration else "a scale with labels"
        raise ValueError(
            f"SQL for {dialect.name} cannot express this model: {quoted(name)} holds {what}, which "
            "are parsed only for duckdb, sqlite and postgres. Refit with that column as a number."
        )
    return numbers.number(
        step, dialect, value, replace(style, decimal=spelling.decimal or style.decimal)
    )


def _select_rows(model: Model, request: Request, step: Steps, segment: str) -> str:
    """No step may be left among the columns, and the table's own are not known."""
    dialect, table = request.dialect, f"{_table(request)} AS t"
    layers = step.layers([segment])
    if dialect.can_exclude:
        inner = _stacked(dialect, [["*", *_named(added)] for _, added in layers], f" FROM {table}")
        steps = ", ".join(name for _, added in layers for name in added)
        own = f"* EXCEPT ({steps})"
        if dialect.name == "duckdb":  # which alone can rename a column that may not be there
            names = request.output, f"{request.output}_name"
            yielded = (f"{identifier(name)} AS {identifier(f'{name}_input')}" for name in names)
            own += f" RENAME ({', '.join(yielded)})"
        return f"SELECT {own}, {_outputs(model, request, segment)} FROM ({inner}) AS s"
    inner = _stacked(dialect, [[*kept, *_named(added)] for kept, added in layers], "")
    if dialect.name == "sqlite":  # whose only lateral join is to a table-valued function
        outputs = _outputs(model, request, "s.value")
        return f"SELECT t.*, {outputs} FROM {table} CROSS JOIN JSON_EACH(({inner})) AS s"
    outputs = _outputs(model, request, f"s.{segment}")
    join = "CROSS APPLY" if dialect.name in ("tsql", "oracle") else "CROSS JOIN LATERAL"
    return f"SELECT t.*, {outputs} FROM {table} {join} ({inner}) AS s"


def _select_rolled(
    model: Model, request: Request, step: Steps, column: Callable[[str], str]
) -> str:
    """One row for each key, with the rolled-up columns."""
    recipe, preparation, dialect = model.roll_up, model.preparation, request.dialect
    assert recipe

    @cache
    def quantity(name: str) -> str:
        return _quantity(step, request, name, column(name), recipe.formats[name])

    grouped = roll_up(step, dialect, recipe, preparation, column, quantity, request.as_of)
    after, values = grouped.after, dict(grouped.columns)
    for n in preparation.numbers:
        if n.column in recipe.modes:
            values[n.column] = after(dialect.number(values[n.column]))
    for r in preparation.categories:
        values[r.column] = level_position(
            after, dialect, values[r.column], r.levels, r.spellings, r.rare
        )
    segment = segment_number(after, model, values)
    shown = {
        n: own
        for n, own in grouped.columns.items()
        if n not in recipe.modes and not (n in recipe.means and recipe.is_date(n))
    }
    later = after.layers([*shown.values(), segment])
    earlier = step.layers([*later[0][1].values(), grouped.key])
    lines = _stacked(
        dialect,
        [[*kept, *_named(added)] for kept, added in earlier],
        f" FROM {_table(request)} AS t",
    )
    # HAVING, because a WHERE would be pushed down, and take a copy of every step with it.
    source = f" FROM ({lines}) AS lines_ GROUP BY {grouped.key} HAVING COUNT({grouped.key}) > 0"
    inner = _stacked(dialect, [[*kept, *_named(added)] for kept, added in later], source, "key")
    columns = ", ".join(f"{own} AS {identifier(name)}" for name, own in shown.items())
    return f"SELECT {columns}, {_outputs(model, request, segment)} FROM ({inner}) AS s"


def _stacked(dialect: Dialect, layers: Sequence[list[str]], source: str, stem: str = "row") -> str:
    """Each layer selects from the one before, and the first from `source`."""
    if (widest := max(map(len, layers))) > _MOST_STEPS_AT_ONCE and not dialect.can_exclude:
        raise ValueError(
            f"SQL for {dialect.name} cannot express this model: it needs {widest:,} values at "
            f"once, and a SELECT can hold {_MOST_STEPS_AT_ONCE:,}. Use coterie assign"
            f"{'' if dialect.typed else ', or pass --typed'}."
        )
    first, *others = (f"SELECT {', '.join(columns)}" for columns in layers)
    text = first + source
    if not dialect.executed or not others:  # some allow no inner WITH
        for position, other in enumerate(others, 1):
            text = f"{other} FROM ({text}) AS step_{position}"
        return text
    selects = [text, *(f"{other} FROM cot_{stem}_{i}" for i, other in enumerate(others, 1))]
    named = [f"cot_{stem}_{i} AS ({own}{dialect.fence})" for i, own in enumerate(selects[:-1], 1)]
    return f"WITH {', '.join(named)} {selects[-1]}{dialect.fence}"


def _named(steps: dict[str, str]) -> list[str]:
    return [f"{expression} AS {name}" for name, expression in steps.items()]


def _outputs(model: Model, request: Request, segment: str) -> str:
    name = case(enumerate(map(literal, model.names), 1), None, segment)
    first, second = identifier(request.output), identifier(f"{request.output}_name")
    return f"{segment} AS {first}, {name} AS {second}"


def _table(request: Request) -> str:
    """Points part a schema from its table. A part may be in quotes, to hold a point itself."""
    if not re.fullmatch(rf"(?:{_TABLE_PART})(?:\.(?:{_TABLE_PART})){{0,2}}", request.table):
        return identifier(request.table)
    parts = []
    for doubled, ticked, bracketed, bare in re.findall(_TABLE_PART, request.table):
        folds = request.dialect.name in ("snowflake", "oracle") and re.fullmatch(r"[a-z_]\w*", bare)
        parts.append(
            bare.upper() if folds else doubled.replace('""', '"') or ticked or bracketed or bare
        )
    return ".".join(map(identifier, parts))

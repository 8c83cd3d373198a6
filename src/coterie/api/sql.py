"""`coterie.sql`."""

from typing import Any

from coterie.api.model import SegmentModel, as_segment_model
from coterie.segments.options import Options
from coterie.segments.sql.dialects import find_dialect
from coterie.segments.sql.query import Request, select
from coterie.table.dates import Order, day_of
from coterie.table.formats import Spelling
from coterie.table.wording import quoted


def sql(
    model: Any,
    table: str,
    dialect: str = "duckdb",
    *,
    typed: bool = False,
    column: str = "segment",
    names: str | None = None,
    rolled_up: bool = False,
    as_of: Any = None,
    decimal: str | None = None,
    date_order: Order | None = None,
) -> str:
    """One SELECT that gives a database table's columns, and each row's segment and its name.

    model : a model.json or its folder, a loaded model, or the result of `segment` or `refresh`
    table : its name, or schema.name
    typed : promise that numbers and dates are not stored as text, for a shorter, quicker query
    column : what to call the added columns: this, and this with "_name"
    names : "lower" or "upper", if the database has changed the case of the column names
    rolled_up, as_of : for a model with `per`: the table has one row a key; the day to count to
    decimal, date_order : how text is written, if not as it was in the fitted table
    """
    frozen = as_segment_model(model, "sql")._model
    Options(decimal=decimal, date_order=date_order)  # refuses any other value
    if names not in (None, "lower", "upper"):
        raise ValueError(f"names must be 'lower' or 'upper', not {names!r}.")
    if not isinstance(table, str) or not table.strip() or not column.strip():
        raise ValueError("--table and --column must each be a name.")
    bought = frozen.roll_up and frozen.roll_up.purchases
    if as_of is not None and (rolled_up or not bought or not bought.date):
        raise ValueError("--as-of is for transactions that a model rolls up with --per.")
    day = None if as_of is None else day_of(as_of, date_order, "--as-of")
    target, spelling = find_dialect(dialect, typed), Spelling(decimal, date_order)
    return select(frozen, Request(table, target, spelling, day, rolled_up, column, names))


def sql_cautions(model: SegmentModel, dialect: str, column: str) -> list[str]:
    cautions, target = [], find_dialect(dialect, False)
    if not target.executed:
        cautions.append(
            f"SQL for {target.name} has not been tested on a database. It needs numbers and dates "
            "in their own types, with 12% as 0.12. Compare it with coterie assign on a sample."
        )
    if column.lower() in map(str.lower, model._model.training.roles):
        cautions.append(f"The fitted table has its own {quoted(column)}; see --column.")
    return cautions

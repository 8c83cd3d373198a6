"""The user's options, as they apply to a table that has been rolled up."""

from dataclasses import replace
from typing import Any

import polars as pl

from coterie.segments.options import Options, column_weights, named_columns
from coterie.table.ledger import Ledger
from coterie.table.numbering import COUNT, LEAST, MOST
from coterie.table.rollup import MONETARY, TENURE, Purchases, RollUp
from coterie.table.wording import quoted

_SHARES_WEIGHT = 5  # together, shares count for no more than the other measures of purchases
_TENURE_SPREAD = 0.2  # of the period; customers who arrive evenly over it have 0.29


def options_for_rolled(
    options: Options, recipe: RollUp, ledger: Ledger, cells: pl.DataFrame
) -> Options:
    """The key is the id, and what was counted or averaged is a number, however few its values."""
    names, bought = cells.columns, recipe.purchases
    own = {name: ledger.summaries[name] for name in recipe.means if not recipe.is_date(name)}
    numbers = [n for n, s in own.items() if ((s[:, COUNT] > 1) & (s[:, LEAST] < s[:, MOST])).any()]
    numbers = [name for name in numbers if 2 * cells[name].null_count() < cells.height]
    numbers += bought.outputs if bought else []
    numbers = [name for name in numbers if cells[name].min() != cells[name].max()]

    def among(given: Any) -> list[str]:
        """The columns of a list that are in the rolled-up table. Planning has checked the rest."""
        return named_columns(given, names, lax=True)

    categories = among(options.category)
    return replace(
        options,
        **dict.fromkeys(["per", "invoice", "quantity", "price", "shares", "as_of"]),  # type: ignore[arg-type]
        id=[recipe.per, *among(options.id)],
        ignore=among(options.ignore),
        number=[name for name in [*numbers, *among(options.number)] if name not in categories],
        category=categories,
        date=[name for name in among(options.date) if not bought or name not in bought.outputs],
        amount=MONETARY if bought and cells[MONETARY].sum() else None,
    )


def balanced(options: Options, bought: Purchases, cells: pl.DataFrame) -> tuple[Options, list[str]]:
    """Many shares must not drown the other measures, nor a few days of tenure count as years."""
    given, notes = column_weights(options, cells.columns), []
    used = {*named_columns(options.number, cells.columns)} - given.keys()
    used &= {*(named_columns(options.use, cells.columns) or cells.columns)}
    for aside in (options.ignore, options.describe, options.id):
        used -= {*named_columns(aside, cells.columns)}
    shares = [name for name in (bought.shares.names if bought.shares else ()) if name in used]
    weights = {name: min(1, _SHARES_WEIGHT / len(shares)) for name in shares}
    if TENURE in used and options.scale == "auto":
        tenure = cells[TENURE].drop_nulls().to_numpy()
        spread = float(tenure.std() / (_TENURE_SPREAD * tenure.max()))
        weights[TENURE] = min(1, max(0.01, round(spread**2, 2)))
        if weights[TENURE] < 0.5:
            notes.append(
                f"Most first purchases fall in a short part of the period, so {quoted(TENURE)} has "
                f"a weight of {weights[TENURE]:g}; see --column-weights."
            )
    return replace(options, column_weights=weights | given), notes

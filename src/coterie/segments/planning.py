"""Working out a roll-up from the user's options and the lines."""

from dataclasses import replace

import numpy as np
import polars as pl

from coterie.compute.threads import Team
from coterie.segments.options import Options, named_columns
from coterie.table.cells import MISSING, known_sample, spread
from coterie.table.columns import Quantity, read_quantity
from coterie.table.dates import DateFormat
from coterie.table.formats import Format, Spelling, detect_format, name_words, settle_formats
from coterie.table.read import Table
from coterie.table.roles import guess_role
from coterie.table.rollup import Purchases, RollUp, Shares
from coterie.table.schema import column_format, plain_cells
from coterie.table.wording import find_name, listed, quoted

_KINDS = ("number", "category", "date")
_SAMPLE_LINES = 100_000
_PERIODS = {"year", "quarter", "month", "week", "day", "period", "wave", "yr", "wk"}
_PERIOD_WORDS = {*_PERIODS, "fiscal", "calendar", "iso", "of", "no", "nr", "num", "number", "id"}


def plan_roll_up(table: Table, options: Options) -> tuple[RollUp, list[str]]:
    """The recipe, but for what only all the lines can tell, and notes on what it guessed."""
    cells = plain_cells(table.cells)
    names = cells.columns
    per = find_name(str(options.per), names)
    kinds = {
        name: kind
        for kind in _KINDS
        for name in named_columns(getattr(options, kind), names, lax=True)
    }
    bought, notes = _plan_purchases(cells, options)
    measured = dict.fromkeys(bought.amount, "number") if bought else {}
    if bought and bought.date:
        measured[bought.date] = "date"
    if per in measured or (bought and per in bought.outputs):
        raise ValueError(f"--per needs the column that says whose line it is, not {quoted(per)}.")

    derived = bought.outputs if bought else []
    known = list(dict.fromkeys([*derived, *names]))
    _check_names(options, known, bought)
    purposes = (options.use, options.describe, options.id, options.weight)
    asked = [name for given in purposes for name in named_columns(given, known, lax=True)]
    if bought:
        asked += [name for name in kinds if name not in measured]
    unwanted = [per, *derived, *named_columns(options.ignore, known, lax=True)]
    carried = [n for n in names if n not in unwanted and (n in asked or not bought)]
    formats, undecided = _formats(cells, carried, kinds | measured, table, options, notes)

    sample = cells.select(per, *carried)
    if sample.height > _SAMPLE_LINES:
        sample = sample[np.sort(np.random.default_rng(0).integers(0, cells.height, _SAMPLE_LINES))]
    ways = {
        name: _way(sample, name, formats.get(name), kinds.get(name), name in asked)
        for name in carried
    }
    means, modes, left = ([n for n in carried if ways[n] == way] for way in ("mean", "mode", None))
    if left:
        where = listed(map(quoted, left), 8)
        notes.append(f"Left out, as they only tell one line from another: {where}.")
    if not bought and not means + modes:
        raise ValueError(f"There is nothing to average for each {quoted(per)}. Name an --amount.")
    formats = {name: formats[name] for name in [*measured, *means]}
    for name in undecided.keys() & formats.keys():
        raise ValueError(undecided[name])
    if bought:
        bought = _with_scale(bought, cells, formats)
    return RollUp(per, _no_key(cells[per]), bought, tuple(means), tuple(modes), formats), notes


def _check_names(options: Options, known: list[str], bought: Purchases | None) -> None:
    """Catch a misspelt name before the work. Those of shares are not known until after it."""
    for option in ("use", "describe", "ignore", "id", *_KINDS):
        named_columns(getattr(options, option), known, lax=bool(bought and bought.shares))


def _plan_purchases(cells: pl.DataFrame, options: Options) -> tuple[Purchases | None, list[str]]:
    def column(given: str | None) -> str | None:
        return None if given is None else find_name(str(given), cells.columns)

    given = map(column, [options.amount, options.quantity, options.price])
    if not (amount := tuple(name for name in given if name)):
        return None, []
    dates, notes = named_columns(options.date, cells.columns), []
    if not dates:
        others = [own for own in cells if own.name not in (*amount, column(options.per))]
        dates = [own.name for own in others if isinstance(detect_format(own), DateFormat)]
        if len(dates) > 1:
            which = listed(map(quoted, dates), last="or")
            raise ValueError(f"Say which column dates a purchase with --date: {which}.")
        notes.append(
            f"Took {quoted(dates[0])} for the date of purchase; see --date."
            if dates
            else "No column holds dates, so there is no recency or tenure."
        )
    split = column(options.shares)
    shares = Shares(split) if split else None
    return Purchases(amount, dates[0] if dates else None, column(options.invoice), shares), notes


def _formats(
    cells: pl.DataFrame,
    carried: list[str],
    kinds: dict[str, str],
    table: Table,
    options: Options,
    notes: list[str],
) -> tuple[dict[str, Format], dict[str, str]]:
    """The formats of numbers and dates, and why any cannot be read. Adds to `notes`."""
    # Columns that are not used can still tell the order of day and month, or a decimal mark.
    found = {c.name: style for c in cells if (style := column_format(table, c, kinds.get(c.name)))}
    used = {*carried, *kinds}
    spelling = Spelling(options.decimal, options.date_order)
    with Team(options.n_jobs) as team:
        formats, guesses, undecided = settle_formats(cells, found, table.separator, spelling, team)
    notes += [note for note in guesses if any(quoted(name) in note for name in used)]
    return formats, undecided


def _way(
    sample: pl.DataFrame, name: str, style: Format | None, kind: str | None, asked: bool
) -> str | None:
    """How a column is carried to the rolled-up table: "mean", "mode" or not at all."""
    if kind in ("number", "category"):
        return "mean" if kind == "number" else "mode"
    quantity = read_quantity(sample[name], style) if style else None
    role = guess_role(sample[name], quantity)[0]
    values = sample.select(sample.columns[0], name).drop_nulls().unique()
    steady = values.height <= 1.05 * values.to_series().n_unique()
    words = set(name_words(name))
    period = words <= _PERIOD_WORDS and not words.isdisjoint(_PERIODS)
    dated = isinstance(style, DateFormat)
    naming = role.name == "id" or (role.name == "ignored" and not _is_plain(quantity, role.reason))
    if (period or dated or naming) and not steady and not asked:
        return None
    coded = naming or (role.name == "category" and role.reason != "")
    return "mean" if quantity and not coded else "mode"


def _is_plain(quantity: Quantity | None, reason: str) -> bool:
    return quantity is not None and reason in ("one value throughout", "empty")


def _with_scale(bought: Purchases, cells: pl.DataFrame, formats: dict[str, Format]) -> Purchases:
    lines = cells[spread(pl.int_range(cells.height, eager=True))]
    amounts = np.prod([formats[name].parse(lines[name]) for name in bought.amount], axis=0)
    amounts = amounts[np.isfinite(amounts) & (amounts != 0)]
    if not len(amounts):
        return bought
    return replace(
        bought,
        sign=-1 if np.mean(amounts < 0) > 0.5 else 1,
        decimals=int(np.clip(9 - np.floor(np.log10(np.median(np.abs(amounts)))), 2, 30)),
    )


def _no_key(keys: pl.Series) -> tuple[str, ...]:
    """NA is nobody among customer numbers, but Namibia or North America among short codes."""
    sample = known_sample(keys.cast(pl.String))
    coded = len(sample) and sample.str.contains(r"^[A-Z]{2,5}$").all()
    return tuple(sorted(MISSING - {"na"} if coded else MISSING))

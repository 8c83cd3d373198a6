"""From a table and the user's options to the measure, and the context that groups may rest on."""

import shlex
from dataclasses import dataclass, replace

import numpy as np

from coterie.compute import progress
from coterie.segments.gaps import borrow_from_neighbours
from coterie.segments.inputs import whole_matrix
from coterie.segments.options import column_wishes, named_columns
from coterie.segments.rolling import Rolled, roll_up
from coterie.studies.peers.measure import Measure, read_measure
from coterie.studies.peers.options import PeerOptions
from coterie.studies.peers.restating import Restatement, find_restatements
from coterie.table.columns import Category, Column, Quantity
from coterie.table.formats import Spelling, name_words
from coterie.table.preparation import prepare
from coterie.table.read import Table
from coterie.table.roles import REPEATED_ID, Role
from coterie.table.scaling import Scaling, learn_preparation
from coterie.table.schema import CLUSTERED, TypedTable, type_table
from coterie.table.wording import counted, find_name, listed, quoted

ADDED_COLUMNS = (
    *("group", "benchmark", "gap", "gap_percent", "percentile"),
    *("rank_before", "rank_after", "nearest_peers", "well_matched"),
)
MOST_FEATURES = 300
_MOST_DEVIATIONS = 4.0  # wider than for segments: the largest stores must be told from the large
_UNITS = {"store", "shop", "branch", "outlet", "site", "school", "hospital", "manager", "agent"}


@dataclass(frozen=True)
class Context:
    columns: list[Column]  # in the order of their features
    X: np.ndarray  # standardised numbers, and then a 0/1 feature for each level of a category
    owners: np.ndarray  # each feature's place in `columns`
    numbers: int  # how many features are numbers
    weights: np.ndarray  # of each feature, where all columns count equally


@dataclass(frozen=True)
class Material:
    table: Table  # after any roll-up
    measure: Measure
    context: Context
    roles: dict[str, Role]
    restatements: tuple[Restatement, ...]
    notes: tuple[str, ...]
    cautions: tuple[str, ...]


def gather_material(table: Table, options: PeerOptions) -> Material:
    name = find_name(options.measure, table.cells.columns)
    rolled = _rolled(table, name, options)
    table, shared = rolled.table, rolled.options
    progress.report("Preparing the columns", 0)
    wishes, kinds = column_wishes(shared, names := table.cells.columns)
    kept = named_columns(options.keep, names)
    if "use" in wishes.values():
        wishes = dict.fromkeys(kept, "use") | wishes
    if set(ADDED_COLUMNS) <= set(names):  # the output of an earlier run
        wishes = dict.fromkeys(ADDED_COLUMNS, "ignored") | wishes
    spelling, wished = Spelling(shared.decimal, shared.date_order), wishes | {name: "describe"}
    typed = type_table(table, wished, kinds, spelling, shared.n_jobs, rolled.formats)
    measure = read_measure(name, typed.columns.get(name), options.min_size)

    asked = {*kept, *(own for own, wish in wishes.items() if wish == "use")}
    restatements = find_restatements(typed.clustered, measure)
    left_out = [own for own in restatements if own.sure and own.column not in asked]
    roles = typed.roles | {name: Role("describe", "the measure")}
    roles |= {own.column: Role("ignored", "restates the measure") for own in left_out}
    columns = [column for n, column in typed.columns.items() if roles[n].name in CLUSTERED]
    if not columns:
        others = [f"{quoted(n)} ({r.reason or r.name})" for n, r in roles.items() if n != name]
        raise ValueError(
            f"No column of {table.name} says which rows are alike"
            + (f": {listed(others)}. Name some with --use." if others else "; it has only one.")
        )
    context, notes = _prepared(columns, shared.n_jobs)
    cautions = _restating_cautions(restatements, left_out, name)
    cautions += [] if options.shared.per else _panel_cautions(typed)
    notes = [*table.notes, *typed.notes, *notes]
    return Material(
        table, measure, context, roles, tuple(restatements), tuple(notes), tuple(cautions)
    )


def _rolled(table: Table, measure: str, options: PeerOptions) -> Rolled:
    shared, names = options.shared, table.cells.columns
    named = {n: getattr(shared, n) for n in ("use", "ignore", "id", "category", "date")}
    for option, given in (named | {"keep": options.keep, "per": shared.per}).items():
        if measure in named_columns(given, names):
            raise ValueError(f"{quoted(measure)} is the measure, so it cannot be in --{option}.")
    numbers = [measure, *named_columns(shared.number, names)]
    return roll_up(table, replace(shared, number=numbers, describe=[measure]))


def _prepared(columns: list[Column], n_jobs: int | None) -> tuple[Context, list[str]]:
    preparation, notes = learn_preparation(columns, Scaling(), None, n_jobs)
    if len(sources := preparation.sources) > MOST_FEATURES:
        raise ValueError(
            f"The context makes {len(sources):,} features, one for each number and each common "
            f"value of a category, and the limit is {MOST_FEATURES}. Name fewer columns with --use."
        )
    weights = np.ones(len(sources))
    weights[: len(preparation.numbers)] = [recipe.weight for recipe in preparation.numbers]
    limits = {"low": -_MOST_DEVIATIONS, "high": _MOST_DEVIATIONS, "weight": 1.0}
    numbers = tuple(replace(recipe, **limits) for recipe in preparation.numbers)  # type: ignore[arg-type]
    by_name = {column.name: column for column in columns}
    X = whole_matrix(prepare(replace(preparation, numbers=numbers), by_name, n_jobs), n_jobs)
    borrow_from_neighbours(X)
    names = list(dict.fromkeys(sources))
    owners = np.array([names.index(source) for source in sources])
    gaps = {c.name: int(np.isnan(c.values).sum()) for c in columns if isinstance(c, Quantity)}
    if gapped := [f"{quoted(n)} ({counted(count, 'row')})" for n, count in gaps.items() if count]:
        notes.append(f"Blanks in {listed(gapped)}. Each took the value of a similar row.")
    return Context([by_name[n] for n in names], X, owners, len(numbers), weights), notes


def _restating_cautions(
    found: list[Restatement], left_out: list[Restatement], name: str
) -> list[str]:
    cautions = []
    if left_out:
        which = listed((f"{quoted(own.column)} {own.reason}" for own in left_out), 8)
        cautions.append(
            f"Left out of the context, as restating {quoted(name)}: {which}. If one is a "
            "circumstance and no result, name it in --keep."
        )
    if used := [own for own in found if own not in left_out]:
        which = listed((f"{quoted(own.column)} {own.reason}" for own in used), 8)
        cautions.append(
            f"{which}, and stayed in the context. A column that only restates {quoted(name)} hides "
            "the gaps; if it does, name it in --ignore."
        )
    return cautions


def _panel_cautions(typed: TypedTable) -> list[str]:
    """Weeks of one store, taken for stores."""
    keys = [name for name, role in typed.roles.items() if role.reason == REPEATED_ID]
    for name, role in typed.roles.items():
        words = [word for word in name_words(name) if word not in ("id", "no", "name", "number")]
        repeats = isinstance(typed.columns.get(name), Category) or "too many" in role.reason
        keys += [name] * (repeats and len(words) == 1 and words[0] in _UNITS)
    if not keys or any(r.name == "id" and r.reason != REPEATED_ID for r in typed.roles.values()):
        return []
    return [
        f"Values of {quoted(keys[0])} repeat, and each row was judged by itself. To judge each "
        f"{quoted(keys[0])} on its average, pass --per {shlex.quote(keys[0])}."
    ]

"""Which columns a model may learn from."""

from dataclasses import dataclass, replace

import numpy as np

from coterie.compute import progress
from coterie.segments.options import column_wishes, named_columns
from coterie.studies.predict import leaks
from coterie.studies.predict.groups import find_groups
from coterie.studies.predict.options import PredictOptions
from coterie.studies.predict.target import Target, read_target
from coterie.table.columns import Category, Column
from coterie.table.formats import Spelling
from coterie.table.read import Table
from coterie.table.roles import Role
from coterie.table.schema import CLUSTERED, type_table
from coterie.table.wording import find_name, listed, quoted

ADDED_COLUMNS = ("prediction", "probability", "held_out_prediction", "held_out_probability")


@dataclass(frozen=True)
class Material:
    target: Target
    predictors: list[Column]
    segment_on: tuple[str, ...]
    groups: np.ndarray | None  # of the rows with a known target; a group is never split by a fold
    roles: dict[str, Role]
    notes: tuple[str, ...]
    cautions: tuple[str, ...]


def gather_material(table: Table, options: PredictOptions) -> Material:
    progress.report("Preparing the columns", 0)
    names, shared = table.cells.columns, options.shared
    name = find_name(options.target, names)
    wishes, kinds = column_wishes(shared, names)
    kept, on = (named_columns(own, names) for own in (options.keep, options.segment_on))
    if wishes.get(name) == "use" or name in kept + on:
        raise ValueError(f"{quoted(name)} is the target, so no model may learn from it.")
    if any(own in names for own in ADDED_COLUMNS[2:]):  # the output of an earlier run
        earlier = [n for n in names if n.startswith(ADDED_COLUMNS) or n == "segment"]
        wishes = dict.fromkeys(earlier, "ignored") | wishes
    if "use" in wishes.values():
        wishes = dict.fromkeys(kept + on, "use") | wishes
    spelling = Spelling(shared.decimal, shared.date_order)
    typed = type_table(table, wishes | {name: "describe"}, kinds, spelling, shared.n_jobs)
    target = read_target(
        table.cells[name], typed.columns.get(name), name in kinds, options.positive
    )

    roles = dict(typed.roles) | {name: Role("describe", "the target")}
    for other, column in typed.columns.items():
        if other != name and roles[other].name == "describe":  # no reason not to predict from it
            dated = not isinstance(column, Category) and column.is_date
            kind = "category" if isinstance(column, Category) else "date" if dated else "number"
            roles[other] = Role(kind)  # type: ignore[arg-type]
    usable = [column for n, column in typed.columns.items() if roles[n].name in CLUSTERED]
    named = {*kept, *on, *(n for n, wish in wishes.items() if wish == "use")}
    leaking, cautions = _leaks(usable, target, named)
    roles |= dict.fromkeys(leaking, Role("ignored", "gives the target away"))
    predictors = [column for column in usable if column.name not in leaking]
    if not predictors:
        others = [f"{quoted(n)} ({r.reason or r.name})" for n, r in roles.items() if n != name]
        raise ValueError(
            f"No column of {table.name} can be used to predict {quoted(name)}"
            + (f": {listed(others)}. Name some with --use." if others else ", as it has no other.")
        )
    if unused := [quoted(n) for n in on + kept if roles[n].name not in CLUSTERED]:
        raise ValueError(f"{listed(unused)} was set aside. Name it in --category or --number too.")
    groups, grouping = find_groups(table, roles, predictors, target)
    on = on or [column.name for column in predictors]
    notes = (*table.notes, *typed.notes, *target.notes, *grouping)
    return Material(target, predictors, tuple(on), groups, roles, notes, tuple(cautions))


def rows_of(column: Column, rows: np.ndarray) -> Column:
    if isinstance(column, Category):
        return replace(column, codes=column.codes[rows])
    return replace(column, values=column.values[rows])


def _leaks(usable: list[Column], target: Target, named: set[str]) -> tuple[list[str], list[str]]:
    strengths = leaks.strengths(usable, target)
    leaking = [n for n, own in strengths.items() if own >= leaks.GIVES_AWAY and n not in named]
    leaking = leaking if len(usable) > 1 else []
    cautions = []
    if leaking:
        cautions.append(
            f"Left out {listed(map(quoted, leaking))}, which alone gives {quoted(target.name)} "
            "away. If that is truly known beforehand, name it in --keep."
        )
    cautions += [
        f"{quoted(name)} alone nearly settles {quoted(target.name)} "
        f"({'AUC' if target.labels else 'R²'} {own:.3f}). If it is not known beforehand, name it "
        "in --ignore."
        for name, own in strengths.items()
        if own >= leaks.SUSPECT and name not in leaking
    ]
    return leaking, cautions[:4]

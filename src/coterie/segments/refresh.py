"""Refitting a model on new rows, so that each segment keeps its number and its name."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from coterie.compute import progress
from coterie.segments.assign import place_columns
from coterie.segments.census import take_census
from coterie.segments.changes import compare
from coterie.segments.clustering import cluster
from coterie.segments.distances import nearest_points
from coterie.segments.drift import find_drift
from coterie.segments.fit import Fitted, conclude
from coterie.segments.inputs import Inputs
from coterie.segments.model import Model, Prototypes
from coterie.segments.moves import Renewal, flow_between, pair_rows
from coterie.segments.options import Options
from coterie.segments.rolling import roll_again
from coterie.table.columns import Column
from coterie.table.formats import Format, Spelling
from coterie.table.preparation import Features, Preparation, prepare
from coterie.table.read import Table
from coterie.table.reading import Reading, model_names, read_columns, reading_for
from coterie.table.roles import Role
from coterie.table.scaling import relearn_preparation
from coterie.table.schema import TypedTable, column_role, row_weights, type_table
from coterie.table.wording import quoted

_LEAST_KEPT = 0.5


@dataclass(frozen=True)
class Refit:
    fitted: Fitted
    renewal: Renewal


def refit(
    old: Model, lines: Table, asked: Options, as_of: Any, previous: Table | None, command: str
) -> Refit:
    """`asked` says how to read the table, and may name its id."""
    spelling, n_jobs, k = Spelling(asked.decimal, asked.date_order), asked.n_jobs, len(old.names)
    rolled = roll_again(old.roll_up, lines, old.refit_columns, spelling, as_of, n_jobs)
    read = rolled.table
    pairing = previous and pair_rows(previous, read, _id_column(old, asked), k)
    progress.report("Preparing the columns", 0)
    reading = reading_for(old.preparation, read, spelling)
    columns, flaws = read_columns(old.preparation, reading, read.cells, n_jobs)
    frozen, tally = place_columns(old, columns, flaws, n_jobs)

    table = _under_model_names(read, old, reading)
    typed = _typed(table, old, columns, rolled.formats, spelling, n_jobs)
    typed = replace(
        typed, notes=(*typed.notes, *flaws.notes(False), *(pairing.notes if pairing else ()))
    )
    weight, amount = old.training.weight, old.training.amount
    weights = row_weights(typed.columns[weight]) if weight else None
    preparation = relearn_preparation(old.preparation, columns, old.training.scale, weights)
    features = prepare(preparation, columns, n_jobs)
    options = Options(
        k=max(k, 2),
        method=old.method,
        scale=old.training.scale,
        weight=weight,
        amount=amount if amount in typed.columns else None,
        centre_rows=any(recipe.row_centred for recipe in preparation.numbers),
        seed=asked.seed,
        n_jobs=n_jobs,
    )
    clustering = cluster(features, weights, options, _start(old, features, n_jobs))
    recipe = rolled.recipe or old.roll_up
    rolled = replace(rolled, table=table, options=options, recipe=recipe)
    fitted = conclude(rolled, Inputs(typed, weights, features, ()), clustering, command)

    before, segments = old.training.census, clustering.segments
    renewal = Renewal(
        drift=find_drift(old, tally.census),
        flaws=rolled.flaws + flaws,
        old_shares=before.sizes / before.rows,
        changes=compare(old, take_census(old.preparation, columns, segments, k, before.edges)),
        refit=flow_between(frozen.segments, segments, k),
        moves=pairing.moves(segments) if pairing else None,
    )
    findings = replace(
        fitted.findings, cautions=(*fitted.findings.cautions, *_cautions(old, renewal))
    )
    return Refit(replace(fitted, table=read, findings=findings).named(old.names), renewal)


def _id_column(old: Model, asked: Options) -> str:
    if asked.id is not None:
        return str(asked.id)
    if old.roll_up:
        return old.roll_up.per
    ids = [name for name, role in old.training.roles.items() if role == "id"]
    if not ids:
        raise ValueError("--previous needs --id, the column that names a row in both tables.")
    return ids[0]


def _under_model_names(table: Table, old: Model, reading: Reading) -> Table:
    """Only for describing the rows: the labelled table keeps its own headings."""
    names = model_names(table.cells.columns, old.training.roles, reading)
    taken = set(names.values())
    kept = {own: name or own for own, name in names.items() if name or own not in taken}
    return replace(table, cells=table.cells[list(kept)].rename(kept), index=())


def _typed(
    table: Table,
    old: Model,
    clustered: Mapping[str, Column],
    formats: Mapping[str, Format],
    spelling: Spelling,
    n_jobs: int | None,
) -> TypedTable:
    """Every column has the role that it had, and one that is new is set aside."""
    training, names = old.training, table.cells.columns
    if training.weight and training.weight not in names:
        raise ValueError(
            f"There is no column {quoted(training.weight)} in {table.name}, which the model "
            "weights rows by. Add it."
        )
    roles = {name: training.roles.get(name, "ignored") for name in names}
    wishes = {
        name: role if role in ("describe", "id") else "ignored" for name, role in roles.items()
    }
    numbers = [n for n in (training.weight, training.amount) if n in names and n not in clustered]
    typed = type_table(table, wishes, dict.fromkeys(numbers, "number"), spelling, n_jobs, formats)
    plain = {
        name: Role(role.name, "" if name in training.roles else "not in the model")
        for name, role in typed.roles.items()
    }
    plain |= {name: Role(column_role(column)) for name, column in clustered.items()}
    return TypedTable(plain, typed.columns | dict(clustered), typed.notes)


def _start(old: Model, features: Features, n_jobs: int | None) -> Prototypes:
    """The old points among the new features.

    They may have stayed where they were in dollars and days, as when the mix of rows changes. Or
    they may have kept their standing, as when all prices rise. The nearer to the rows is taken.
    """
    was, now = old.preparation, features.preparation
    standing = np.column_stack([old.points[:, : len(was.numbers)], _levels(was, now, old.points)])
    unmoved = standing.copy()
    for position, (before, after) in enumerate(zip(was.numbers, now.numbers, strict=True)):
        shift = np.sqrt(after.weight) * (before.mean - after.mean)
        unmoved[:, position] = (standing[:, position] * before.deviation + shift) / after.deviation
    points = min(
        (unmoved, standing),
        key=lambda own: np.square(nearest_points(features, own, n_jobs)[1]).sum(),
    )
    return Prototypes(points, old.owners, 1.0)


def _levels(was: Preparation, now: Preparation, points: np.ndarray) -> np.ndarray:
    """The points' category features under the new levels. A level that has gone is dropped."""
    parts, start = [np.empty((len(points), 0))], len(was.numbers)
    for before, after in zip(was.categories, now.categories, strict=True):
        position = {level: i for i, level in enumerate(after.levels)}
        places = [position.get(level, len(after.levels)) for level in before.levels]
        part = np.zeros((len(points), len(after.levels) + 1))
        for feature, place in enumerate([*places, len(after.levels)][: before.width]):
            part[:, place] += points[:, start + feature]
        parts.append(part[:, : after.width])
        start += before.width
    return np.hstack(parts)


def _cautions(old: Model, renewal: Renewal) -> list[str]:
    changed = np.flatnonzero(renewal.flow.stayed < _LEAST_KEPT)
    return [
        f"Segment {i + 1}, {quoted(old.names[i])}, lost most of its rows to others. Check that "
        "its name still fits."
        for i in changed[:5]
    ]

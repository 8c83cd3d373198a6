"""From a table and the user's options to the features that are clustered."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from coterie.compute import progress
from coterie.compute.memory import require_memory
from coterie.compute.threads import Team, spans
from coterie.segments.options import Options, column_weights, column_wishes, named_columns
from coterie.table.formats import Format, Spelling
from coterie.table.preparation import Features, prepare
from coterie.table.read import Table
from coterie.table.roles import Role
from coterie.table.scaling import Scaling, learn_preparation, rating_columns
from coterie.table.schema import TypedTable, row_weights, type_table
from coterie.table.wording import find_name, listed, quoted

_MOST_DOUBLE_CELLS = 80_000_000  # a larger matrix is held in float32


@dataclass(frozen=True)
class Inputs:
    typed: TypedTable
    weights: np.ndarray | None
    features: Features
    notes: tuple[str, ...]  # on the preparation; those on reading are the table's and `typed`'s


def prepare_table(
    table: Table,
    options: Options,
    held_out: Mapping[str, str] | None = None,
    formats: Mapping[str, Format] | None = None,
) -> Inputs:
    """Type the columns, learn their preparation and apply it.

    The columns in `held_out` are read but never clustered on. Each is given with its purpose, such
    as "the measure", and `options.number` or `options.category` may say how to read it.
    `formats` are those of a rolled-up table.
    """
    progress.report("Preparing the columns", 0)
    names, held_out = table.cells.columns, dict(held_out or {})
    wishes, kinds = column_wishes(options, names)
    for name, purpose in held_out.items():
        if wishes.get(name) == "use":
            raise ValueError(f"{quoted(name)} is {purpose}, so it cannot be named in --use.")
        wishes[name] = "describe"
    spelling = Spelling(options.decimal, options.date_order)
    typed = type_table(table, wishes, kinds, spelling, options.n_jobs, formats)
    roles = {name: Role("describe", purpose) for name, purpose in held_out.items()}
    weights = None
    if options.weight is not None:
        weights = row_weights(
            typed.columns[name := find_name(options.weight, names)], not table.stream
        )
        if not weights.any():
            raise ValueError(f"Nearly all the weights in {quoted(name)} are 0. Drop those rows.")
        if typed.roles[name].name == "ignored":
            roles[name] = Role("ignored", "row weights")
    typed = replace(typed, roles=typed.roles | roles)
    scaling = _scaling(typed, options, table)
    preparation, notes = learn_preparation(typed.clustered, scaling, weights, options.n_jobs)
    return Inputs(typed, weights, prepare(preparation, typed.columns, options.n_jobs), tuple(notes))


def whole_matrix(features: Features, n_jobs: int | None) -> np.ndarray:
    """Rows × features, with NaN for each gap."""
    shape = len(features), len(features.preparation.sources)
    cells = shape[0] * shape[1]
    size = 8 if cells <= _MOST_DOUBLE_CELLS else 4
    job = f"Segmenting {shape[0]:,} rows by {shape[1]:,} features"
    require_memory(cells * (size + 2), job, "Name fewer columns with --use.")
    X = np.empty(shape, f"f{size}")

    def fill(span: tuple[int, int]) -> None:
        X[slice(*span)] = features.matrix(slice(*span))

    with Team(n_jobs) as team:
        team.map(fill, spans(len(X), max(256, 250_000 // shape[1])))
    return X


def _scaling(typed: TypedTable, options: Options, table: Table) -> Scaling:
    clustered = [column.name for column in typed.clustered]
    if table.cells.height < 2:
        raise ValueError(f"There is only one row in {table.name}, so nothing to segment.")
    if not clustered:
        roles = [f"{quoted(n)} ({role.reason or role.name})" for n, role in typed.roles.items()]
        raise ValueError(
            f"No column of {table.name} can be segmented on: {listed(roles)}. Name some with --use."
        )
    weights = column_weights(options, table.cells.columns)
    ratings = named_columns(options.ratings, table.cells.columns)
    if unused := [quoted(name) for name in [*weights, *ratings] if name not in clustered]:
        raise ValueError(f"The segments are not based on {listed(unused)}; see --use.")
    if options.centre_rows or ratings:
        ratings = ratings or rating_columns(typed.clustered)
        if len(ratings) < 2:
            raise ValueError("Centring rows needs two or more columns on one scale: see --ratings.")
    return Scaling(options.scale, weights, ratings)

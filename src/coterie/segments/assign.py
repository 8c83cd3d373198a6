"""Giving rows their segments from a frozen model."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from coterie.segments.distances import nearest_points
from coterie.segments.model import Model, Prototypes
from coterie.table.columns import (
    BLANK,
    NO_AND_YES,
    Category,
    Column,
    Quantity,
    read_category,
    read_quantity,
)
from coterie.table.dates import Order
from coterie.table.formats import adapt_formats
from coterie.table.preparation import CategoryRecipe, Features, prepare
from coterie.table.read import Table
from coterie.table.schema import ADDED_COLUMNS, plain_column, reading_note
from coterie.table.wording import counted, find_name, listed, quoted


@dataclass(frozen=True)
class Placement:
    segments: np.ndarray  # from 0
    distances: np.ndarray  # to the segment's centre
    outliers: np.ndarray

    def added_columns(self, names: tuple[str, ...]) -> pl.DataFrame:
        values = [
            pl.Series(self.segments + 1, dtype=pl.Int32),
            pl.Series(names).gather(self.segments),
            pl.Series(self.distances).round_sig_figs(5),
            pl.Series(self.outliers),
        ]
        return pl.DataFrame(dict(zip(ADDED_COLUMNS, values, strict=True)))


def locate(
    features: Features, centres: np.ndarray, prototypes: Prototypes | None, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's segment, and its distance from that segment's centre."""
    known = None
    if prototypes:
        known = prototypes.segments[nearest_points(features, prototypes.points, n_jobs)[0]]
    return nearest_points(features, centres, n_jobs, known)


def assign(
    model: Model, table: Table, n_jobs: int | None = None, date_order: Order | None = None
) -> tuple[Placement, list[str]]:
    """The segments of a new table's rows, and notes on what in it the model could not use."""
    columns, notes = _read_columns(model, table, date_order)
    features = prepare(model.preparation, columns, n_jobs)
    segments, distances = locate(features, model.centres, model.prototypes, n_jobs)
    if model.prototypes:
        notes.append(
            "Rows go to the nearest of a few points that stand for each segment. On the rows that "
            f"the tree was built from, this agrees with it {model.prototypes.agreement:.1%} of "
            "the time."
        )
    return Placement(segments, distances, features.extreme | (distances > model.far)), notes


def _read_columns(
    model: Model, table: Table, date_order: Order | None
) -> tuple[dict[str, Column], list[str]]:
    preparation = model.preparation
    cells = pl.DataFrame(
        {
            name: plain_column(table.cells[find_name(name, table.cells.columns)])
            for name in dict.fromkeys(preparation.sources)
        }
    )
    fitted = {recipe.column: recipe.format for recipe in preparation.numbers}
    formats = adapt_formats(cells, fitted, date_order)
    columns: dict[str, Column] = {
        name: read_quantity(cells[name], formats[name])
        if name in formats
        else read_category(cells[name])
        for name in cells.columns
    }
    notes = [note for column in columns.values() if (note := reading_note(column))]
    gaps = {
        c.name: np.isnan(c.values).sum() - c.unread
        for c in columns.values()
        if isinstance(c, Quantity)
    }
    if gapped := [f"{quoted(name)} ({counted(int(n), 'row')})" for name, n in gaps.items() if n]:
        notes.append(f"Blanks in {listed(gapped)}. Those rows were placed by their other columns.")
    for recipe in preparation.categories:
        category = columns[recipe.column]
        assert isinstance(category, Category)
        columns[recipe.column] = category = _in_words_of(recipe, category)
        if (unseen := recipe.unseen(category)).any():
            rows = counted(int(unseen[category.codes].sum()), "row")
            notes.append(
                f"In {quoted(recipe.column)}, {rows} held a value that the model has not seen, "
                f"such as {quoted(category.labels[int(unseen.argmax())])}."
            )
    return columns, [*table.notes, *notes]


def _in_words_of(recipe: CategoryRecipe, category: Category) -> Category:
    """A flag is the same flag, whether it is saved as Yes and No, as 1 and 0, or as Y and N."""
    met = {*recipe.levels, *recipe.rare} - {BLANK}
    fitted = next((pair for pair in NO_AND_YES if met == set(pair)), None)
    saved = next((pair for pair in NO_AND_YES if set(category.keys) <= {*pair, BLANK}), None)
    if not (fitted and saved):
        return category
    words = dict(zip(saved, fitted, strict=True))
    return replace(category, keys=tuple(words.get(key, key) for key in category.keys))

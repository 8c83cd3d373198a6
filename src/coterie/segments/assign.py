"""Giving rows their segments from a frozen model."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from coterie.segments.distances import nearest_points
from coterie.segments.model import Model, Prototypes
from coterie.table.dates import Order
from coterie.table.formats import Spelling
from coterie.table.preparation import Features, prepare
from coterie.table.read import Table
from coterie.table.reading import read_columns, reading_for
from coterie.table.schema import ADDED_COLUMNS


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
    reading = reading_for(model.preparation, table, Spelling(None, date_order))
    columns, flaws = read_columns(model.preparation, reading, table.cells, n_jobs)
    notes = [*table.notes, *flaws.notes()]
    features = prepare(model.preparation, columns, n_jobs)
    segments, distances = locate(features, model.centres, model.prototypes, n_jobs)
    if model.prototypes:
        notes.append(
            "Rows go to the nearest of a few points that stand for each segment. On the rows that "
            f"the tree was built from, this agrees with it {model.prototypes.agreement:.1%} of "
            "the time."
        )
    return Placement(segments, distances, features.extreme | (distances > model.far)), notes

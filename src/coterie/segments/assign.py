"""Giving rows their segments from a frozen model, a batch at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
import polars as pl

from coterie.compute.threads import Team, spans
from coterie.segments.census import Census, take_census
from coterie.segments.distances import nearest_points
from coterie.segments.model import Model, Prototypes
from coterie.table.columns import Column
from coterie.table.preparation import Features, prepare
from coterie.table.reading import Flaws, Reading, read_columns
from coterie.table.schema import ADDED_COLUMNS

_BATCH_ROWS = 1 << 17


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


@dataclass(frozen=True)
class Tally:
    """All that is reported of some placed rows. Those of batches add up."""

    census: Census
    offsets: np.ndarray  # segments × features: the sum of row less centre, a gap counting as 0
    squares: np.ndarray  # for each segment, the sum of the squares of those differences
    outliers: int
    flaws: Flaws

    def __add__(self, later: "Tally") -> "Tally":
        return Tally(*map(add, vars(self).values(), vars(later).values()))


def place_all(
    model: Model, reading: Reading, cells: pl.DataFrame, n_jobs: int | None = None
) -> tuple[Placement, Tally]:
    """`place` for a long table, in batches that suit the cache and the threads."""
    batches = [cells.slice(start, stop - start) for start, stop in spans(cells.height, _BATCH_ROWS)]
    with Team(n_jobs) as team:
        inner = 1 if len(batches) >= team.size else team.size
        placements, tallies = zip(
            *team.map(lambda batch: place(model, reading, batch, inner), batches), strict=True
        )
    arrays = zip(*(vars(placement).values() for placement in placements), strict=True)
    return Placement(*map(np.concatenate, arrays)), reduce(add, tallies)


def place(
    model: Model, reading: Reading, batch: pl.DataFrame, n_jobs: int | None = None
) -> tuple[Placement, Tally]:
    """A row's placement depends on nothing but the row, the model and the reading."""
    return place_columns(model, *read_columns(model.preparation, reading, batch, n_jobs), n_jobs)


def place_columns(
    model: Model, columns: Mapping[str, Column], flaws: Flaws, n_jobs: int | None = None
) -> tuple[Placement, Tally]:
    k, edges = len(model.centres), model.training.census.edges
    with np.errstate(over="ignore", invalid="ignore"):  # a wild value is just infinitely far
        features = prepare(model.preparation, columns, n_jobs)
        segments, distances = locate(features, model.centres, model.prototypes, n_jobs)
        outliers = features.extreme | (distances > model.far)
        census = take_census(model.preparation, columns, segments, k, edges)
        offsets, squares = _deviations(features, segments, model.centres, census)
    tally = Tally(census, offsets, squares, int(np.count_nonzero(outliers)), flaws)
    return Placement(segments, distances, outliers), tally


def locate(
    features: Features, centres: np.ndarray, prototypes: Prototypes | None, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's segment, and its distance from that segment's centre."""
    known = None
    if prototypes:
        known = prototypes.segments[nearest_points(features, prototypes.points, n_jobs)[0]]
    return nearest_points(features, centres, n_jobs, known)


def _deviations(
    features: Features, segments: np.ndarray, centres: np.ndarray, census: Census
) -> tuple[np.ndarray, np.ndarray]:
    k, segments = len(centres), segments.astype(np.intp)
    offsets, row_squares = np.zeros_like(centres), np.zeros(len(segments))
    for position, values in enumerate(features.numbers):
        apart = values - centres[:, position].take(segments)
        if census.known[position].sum() < len(values):
            apart[np.isnan(values)] = 0
        offsets[:, position] = np.bincount(segments, apart, k)
        row_squares += np.square(apart, out=apart)
    squares, start = np.bincount(segments, row_squares, k), len(features.numbers)
    sizes = census.sizes[:, None]
    for recipe, levels in zip(features.preparation.categories, census.levels, strict=True):
        own, value = slice(start, start + recipe.width), np.sqrt(recipe.weight)
        pooled = np.column_stack([levels[:, :-2], levels[:, -2:].sum(axis=1)])[:, : recipe.width]
        centre = centres[:, own]
        offsets[:, own] = pooled * value - sizes * centre
        squares += (pooled * (value - centre) ** 2 + (sizes - pooled) * centre**2).sum(axis=1)
        start += recipe.width
    return offsets, squares

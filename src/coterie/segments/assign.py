"""Giving rows their segments from a frozen model, a batch at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np
import polars as pl

from coterie.compute.threads import Team, spans
from coterie.segments.census import Census, take_census
from coterie.segments.distances import nearest_points
from coterie.segments.model import Model, Prototypes
from coterie.segments.sums import segment_sums
from coterie.table.columns import Column
from coterie.table.preparation import Features, prepare
from coterie.table.reading import Flaws, Reading, read_columns
from coterie.table.schema import ADDED_COLUMNS
from coterie.table.stream import Stream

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
    masses: np.ndarray  # each segment's weight, by which the next two are also weighted
    offsets: np.ndarray  # segments × features: the sum of row less centre, a gap counting as 0
    squares: np.ndarray  # for each segment, the sum of the squares of those differences
    outliers: int
    flaws: Flaws

    def __add__(self, later: "Tally") -> "Tally":
        return Tally(*map(add, vars(self).values(), vars(later).values()))

    def sums_of_squares(self, centres: np.ndarray) -> tuple[np.ndarray, float]:
        """Within each segment and between them, about the means of these rows."""
        masses = self.masses
        with np.errstate(all="ignore"):
            shifts = self.offsets / np.where(masses, masses, 1)[:, None]
            withinss = np.maximum(self.squares - (self.offsets * shifts).sum(axis=1), 0)
            apart = centres - centres[masses.argmax()] + shifts
            apart -= np.average(apart, axis=0, weights=masses)
            return withinss, float(masses @ (apart**2).sum(axis=1))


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
    model: Model,
    columns: Mapping[str, Column],
    flaws: Flaws,
    n_jobs: int | None = None,
    weights: np.ndarray | None = None,
) -> tuple[Placement, Tally]:
    k, edges = len(model.centres), model.training.census.edges
    with np.errstate(over="ignore", invalid="ignore"):  # a wild value is just infinitely far
        features = prepare(model.preparation, columns, n_jobs)
        placement = _placed(model, features, n_jobs)
        census = take_census(model.preparation, columns, placement.segments, k, edges)
        deviations = _deviations(features, placement.segments, model.centres, weights)
    return placement, Tally(census, *deviations, int(np.count_nonzero(placement.outliers)), flaws)


def place_only(model: Model, reading: Reading, batch: pl.DataFrame) -> Placement:
    """Like `place` on one thread, for a pass that needs no tally."""
    with np.errstate(over="ignore", invalid="ignore"):
        columns = read_columns(model.preparation, reading, batch, 1)[0]
        return _placed(model, prepare(model.preparation, columns, 1), 1)


def tally_stream(model: Model, reading: Reading, stream: Stream) -> Tally:
    task, columns = partial(_tally, model, reading), list(reading.headings.values())
    return reduce(add, stream.each("Placing every row", task, columns))


def _tally(model: Model, reading: Reading, batch: pl.DataFrame) -> Tally:
    return place(model, reading, batch, 1)[1]


def _placed(model: Model, features: Features, n_jobs: int | None) -> Placement:
    segments, distances = locate(features, model.centres, model.prototypes, n_jobs)
    return Placement(segments, distances, features.extreme | (distances > model.far))


def locate(
    features: Features, centres: np.ndarray, prototypes: Prototypes | None, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's segment, and its distance from that segment's centre."""
    known = None
    if prototypes:
        known = prototypes.segments[nearest_points(features, prototypes.points, n_jobs)[0]]
    return nearest_points(features, centres, n_jobs, known)


def _deviations(
    features: Features, segments: np.ndarray, centres: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A tally's masses, offsets and squares."""
    k, start = len(centres), len(features.numbers)
    masses = np.bincount(segments, weights, k).astype(np.float64)
    offsets, squares = np.zeros_like(centres), np.zeros(k)
    for position, values in enumerate(features.numbers):
        _, offsets[:, position], own = segment_sums(values, segments, centres[:, position], weights)
        squares += own
    for recipe, positions in zip(features.preparation.categories, features.positions, strict=True):
        places, value, slots = (
            slice(start, start + recipe.width),
            recipe.weight**0.5,
            recipe.width + 1,
        )
        counts = np.bincount(segments * slots + positions, weights, k * slots)
        held, centre = counts.reshape(k, slots)[:, :-1], centres[:, places]
        offsets[:, places] = held * value - masses[:, None] * centre
        squares += (held * (value - centre) ** 2 + (masses[:, None] - held) * centre**2).sum(axis=1)
        start += recipe.width
    return masses, offsets, squares

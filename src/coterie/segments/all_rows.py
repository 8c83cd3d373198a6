"""The passes that carry a fit from a stream's sample to every row."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

import numpy as np
import polars as pl

from coterie.compute import progress
from coterie.compute.checks import EQUAL_WEIGHTS, read_only
from coterie.compute.threads import chunk_spans
from coterie.kmeans.lloyd import lloyd
from coterie.kmeans.rows.parts import Labelled, PartRows
from coterie.kmeans.rows.protocol import Step
from coterie.segments.assign import Tally, place_columns
from coterie.segments.distances import nearest_points
from coterie.segments.inputs import Inputs
from coterie.segments.model import Model
from coterie.segments.profile import ColumnTotals, Grouping, column_totals
from coterie.segments.sums import segment_sums
from coterie.segments.totals import Totals
from coterie.table.columns import Category, Column, Quantity, read_category
from coterie.table.preparation import Features, Preparation, prepare
from coterie.table.reading import Flaws, Reading, flaw, read_columns
from coterie.table.schema import row_weights
from coterie.table.stream import Stream

_MOST_PASSES = 30
_ENOUGH = 1e-4  # a pass that saves under this share of the error is the last
_HEADROOM = 2.0**40  # rows may be this much farther out than any in the sample


@dataclass(frozen=True)
class _Reader:
    preparation: Preparation
    reading: Reading
    weight: str | None

    @property
    def columns(self) -> list[str]:
        return [*self.preparation.sources, *([self.weight] if self.weight else [])]

    def weights(self, batch: pl.DataFrame) -> np.ndarray | None:
        if not self.weight:
            return None
        return row_weights(self.reading.quantity(batch, self.weight), whole=False)

    def __call__(self, batch: pl.DataFrame) -> "_Prepared":
        columns = read_columns(self.preparation, self.reading, batch, 1)[0]
        return _Prepared(prepare(self.preparation, columns, 1), self.weights(batch))


@dataclass(frozen=True)
class _Prepared:
    """A batch as a part of k-means' rows. A gap takes the value of its row's centre."""

    features: Features
    weights: np.ndarray | None

    def assign(self, centres: np.ndarray) -> Iterator[Labelled]:
        features, weights = self.features, self.weights
        if weights is not None and not weights.all():
            features, weights = features.take(np.flatnonzero(weights)), weights[weights > 0]
        labels = nearest_points(features, centres, 1)[0]
        gapped = np.isnan(features.numbers.sum())
        for start, stop in chunk_spans(len(features), 8 * centres.shape[1]):
            X, own = features.matrix(rows := slice(start, stop)), labels[rows]
            if gapped:
                np.copyto(X, centres[own], where=np.isnan(X))
            counted = EQUAL_WEIGHTS if weights is None else read_only(weights[rows])
            yield Labelled(read_only(X), counted, own)


class AllRows:
    def __init__(self, stream: Stream, sample: Inputs, weight: str | None) -> None:
        typed = sample.typed
        formats = {n: c.format for n, c in typed.columns.items() if isinstance(c, Quantity)}
        self.reading = Reading({name: name for name in typed.columns}, formats)
        self._reader = _Reader(sample.features.preparation, self.reading, weight)
        self._stream, self._sample, self.count = stream, sample, stream.rows

    def standardised(self) -> Preparation:
        """The sample's plain z-scores, with the means and deviations of all rows."""
        reader = self._reader
        plain = tuple(replace(recipe, weight=1.0) for recipe in reader.preparation.numbers)
        task = partial(_moments, replace(reader, preparation=Preparation(plain, (), np.inf)))
        if not plain:
            return reader.preparation
        sums = reduce(add, self._stream.each("Measuring the columns", task, reader.columns))
        numbers = []
        for recipe, (mass, first, second) in zip(reader.preparation.numbers, sums, strict=True):
            mean = first / mass if mass else 0.0
            spread = np.sqrt(max(second / mass - mean * mean, 0)) if mass else 0.0
            middle, deviation = recipe.mean + mean * recipe.deviation, spread * recipe.deviation
            numbers.append(replace(recipe, mean=float(middle), deviation=float(deviation) or 1.0))
        return replace(reader.preparation, numbers=tuple(numbers))

    def settle(self, centres: np.ndarray) -> tuple[np.ndarray, bool]:
        """Lloyd's loop from these centres; its own, heaviest first; and whether it converged."""
        descent = lloyd(self._rows("Settling the centres"), centres, _MOST_PASSES, 0, None, _ENOUGH)
        order = np.argsort(-descent.weights, kind="stable")[: np.count_nonzero(descent.weights)]
        return descent.centres[order], descent.ending != "max_iter"

    def step(self, points: np.ndarray) -> Step:
        """The weight and the mean of the rows that are nearest to each point."""
        return self._rows("Filling the micro-clusters").step(points)

    def _rows(self, stage: str) -> PartRows:
        progress.report(stage, 0)
        parts = self._stream.batches(self._reader.columns).then(self._reader)
        largest = np.nanmax(np.abs(self._sample.features.numbers), initial=1.0)
        watched = partial(self._stream.watched, stage)
        return PartRows(parts, float(largest) * _HEADROOM, single=False, watched=watched)

    def totals(self, model: Model) -> Totals:
        typed = self._sample.typed
        levels = {n: c.keys for n, c in typed.columns.items() if isinstance(c, Category)}
        task = partial(_count, model, self._reader, list(typed.columns), levels)
        found = reduce(add, self._stream.each("Placing every row", task, list(typed.columns)))
        tally = found.tally
        withinss, betweenss = tally.sums_of_squares(model.centres)
        notes = (*typed.format_notes, *tally.flaws.notes(blanks=False))
        return Totals(
            sizes=tally.census.sizes,
            masses=tally.masses,
            withinss=withinss,
            betweenss=betweenss,
            outliers=tally.outliers,
            columns=found.columns,
            census=tally.census,
            notes=notes,
        )


def _moments(reader: _Reader, batch: pl.DataFrame) -> np.ndarray:
    rows, one = reader(batch), np.zeros(batch.height, np.int32)
    sums = [segment_sums(z, one, np.zeros(1), rows.weights) for z in rows.features.numbers]
    return np.array(sums)[:, :, 0]


@dataclass(frozen=True)
class _Counted:
    tally: Tally
    columns: Mapping[str, ColumnTotals]

    def __add__(self, later: "_Counted") -> "_Counted":
        columns = {name: own + later.columns[name] for name, own in self.columns.items()}
        return _Counted(self.tally + later.tally, columns)


def _count(
    model: Model,
    reader: _Reader,
    names: list[str],
    levels: Mapping[str, tuple[str, ...]],
    batch: pl.DataFrame,
) -> _Counted:
    columns, flaws = read_columns(model.preparation, reader.reading, batch, 1)
    for name in [name for name in names if name not in columns]:
        columns[name], more = _described(reader.reading, batch, name)
        flaws += more
    placement, tally = place_columns(model, columns, flaws, 1, weights := reader.weights(batch))
    grouping = Grouping(placement.segments, len(model.centres), weights, np.empty(0, int))
    totals = {name: column_totals(columns[name], grouping, levels.get(name)) for name in names}
    return _Counted(tally, totals)


def _described(reading: Reading, batch: pl.DataFrame, name: str) -> tuple[Column, Flaws]:
    if name not in reading.formats:
        return read_category(reading.cells(batch, name)), Flaws()
    quantity = reading.quantity(batch, name)
    return quantity, flaw("unread", name, quantity.unread, quantity.example)

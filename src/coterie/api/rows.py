"""The rows of a result, with their segments: at hand, or placed again from a stream on request."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from coterie.api.model import SegmentModel
from coterie.api.results import frame_like, labelled_frame
from coterie.compute.parts import is_dask
from coterie.segments.assign import Placement, place_only
from coterie.segments.model import Model
from coterie.table.frames import frame_cells
from coterie.table.read import Table
from coterie.table.reading import Reading
from coterie.table.write import with_added
from coterie.table.write_stream import Adding


@dataclass(frozen=True, repr=False, eq=False)
class LabelledRows:
    """For a stream, each per-row result takes a pass. On Dask they are lazy Dask objects."""

    _source: Any
    _table: Table
    _placement: Placement | Reading  # for a stream, what it takes to place each batch again
    _model: Model
    _rolled_up: bool  # so that its rows are not those of `_source`

    @cached_property
    def labels(self) -> np.ndarray:
        """Each row's segment, from 1."""
        return self._per_row("segments", np.int32) + 1

    @cached_property
    def distances(self) -> np.ndarray:
        """From each row to its segment's centre, in prepared units."""
        return self._per_row("distances", np.float64)

    @cached_property
    def outliers(self) -> np.ndarray:
        return self._per_row("outliers", np.bool_)

    @property
    def table(self) -> Any:
        """The rows with segment, segment_name, distance and outlier added, as the input's kind."""
        source, table, added = self._source, self._table, self._added
        if isinstance(added, pl.DataFrame):
            if self._rolled_up or is_dask(source):
                return frame_like(source, with_added(table, added)[0])
            return labelled_frame(source, table, added)
        assert table.stream
        blank = replace(table, cells=table.cells.clear(), stream=None)
        if not is_dask(source):
            task = partial(_labelled_batch, blank, added)
            if hasattr(source, "iloc") and not self._rolled_up:
                return task(source)
            return frame_like(source, pl.concat(table.stream.each("Labelling the rows", task)))
        if not hasattr(source, "columns"):
            raise TypeError("A Dask array has no labelled table. Use .labels, or .save().")
        like = _labelled_batch(blank, added, source._meta_nonempty).iloc[:0]
        return source.map_partitions(partial(_labelled_batch, blank, added), meta=like)

    @property
    def model(self) -> SegmentModel:
        return SegmentModel(self._model)

    @property
    def k(self) -> int:
        return self.model.k

    @property
    def names(self) -> dict[int, str]:
        return self.model.names

    @property
    def file_name(self) -> str:
        """What the labelled table is saved as."""
        return f"segments.{self._table.kind}"

    @property
    def _added(self) -> pl.DataFrame | Adding:
        if isinstance(self._placement, Placement):
            return self._placement.added_columns(self._model.names)
        return partial(_added_to_batch, self._model, self._placement)

    def _per_row(self, field: str, dtype: type) -> Any:
        reading, stream = self._placement, self._table.stream
        if isinstance(reading, Placement):
            return getattr(reading, field)
        assert stream
        task = partial(_of_batch, self._model, reading, field)
        columns = [reading.headings[name] for name in self._model.preparation.sources]
        if stream.remote:
            from coterie.compute.dask_arrays import as_dask_array

            return as_dask_array(stream.batches(columns).then(task), stream.lengths, dtype)
        return np.concatenate(list(stream.each("Labelling the rows", task, columns)))


def _of_batch(model: Model, reading: Reading, field: str, batch: pl.DataFrame) -> np.ndarray:
    return getattr(place_only(model, reading, batch), field)


def _added_to_batch(model: Model, reading: Reading, batch: pl.DataFrame) -> pl.DataFrame:
    return place_only(model, reading, batch).added_columns(model.names)


def _labelled_batch(blank: Table, adding: Adding, batch: Any) -> Any:
    cells = frame_cells(batch)
    return labelled_frame(batch, replace(blank, cells=cells), adding(cells))

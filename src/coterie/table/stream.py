"""A table that is read batch by batch, as often as needed, and a uniform sample of its rows."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, chain, repeat
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np
import polars as pl

from coterie.compute import progress
from coterie.compute.parts import LocalParts, Parts
from coterie.compute.samples import sample_rows
from coterie.table.cells import detached
from coterie.table.wording import counted

Result = TypeVar("Result")

_CHANGED = "The table changed while it was being read. Run again once it is at rest."


@dataclass(frozen=True)
class Batch:
    cells: pl.DataFrame
    # Notes, each with a place for a count of rows, and those counts.
    oddities: Counter[str] = field(default_factory=Counter)


# Gives the batches, with at least the columns that are named, or with all for None.
Source = Callable[[Sequence[str] | None], Parts[Batch]]


@dataclass(frozen=True)
class Stream:
    source: Source = field(repr=False)
    schema: pl.Schema
    lengths: tuple[int, ...]  # of the batches
    positions: np.ndarray  # of the sampled rows
    glanced: bool = False  # only a few batches were sampled, so `lengths` are guesses

    @property
    def rows(self) -> int:
        return sum(self.lengths)

    def batches(self, columns: Sequence[str] | None = None) -> Parts[pl.DataFrame]:
        return self._aligned(columns).then(attrgetter("cells"))

    def _aligned(self, columns: Sequence[str] | None) -> Parts[Batch]:
        names = [name for name in self.schema if columns is None or name in columns]
        schema = {name: self.schema[name] for name in names}
        return self.source(None if columns is None else names).then(partial(_aligned, schema))

    @property
    def remote(self) -> bool:
        return not isinstance(self.source(None), LocalParts)

    def each(
        self,
        stage: str,
        task: Callable[..., Result],
        columns: Sequence[str] | None = None,
        *extras: Iterable[Any],
    ) -> Iterator[Result]:
        """One pass over the table, as `Parts.map` makes it."""
        lengths = chain(self.lengths, repeat(-1))
        results = self.batches(columns).map(partial(_checked, task), lengths, *extras)
        return self.watched(stage, results)

    def each_with_notes(
        self,
        stage: str,
        task: Callable[[pl.DataFrame], Result],
        columns: Sequence[str],
        notes: list[str],
    ) -> Iterator[Result]:
        """`each`, which also suits a glanced stream, and adds the `notes` that that still lacks."""
        if not self.glanced:
            yield from self.each(stage, task, columns)
            return
        oddities = Counter[str]()
        results = self._aligned(columns).map(lambda batch: (task(batch.cells), batch.oddities))
        for result, own in self.watched(stage, results):
            oddities += own
            yield result
        notes += _as_notes(oddities)

    def watched(self, stage: str, results: Iterator[Result]) -> Iterator[Result]:
        done = 0
        for result in _watched(stage, results, len(self.lengths)):
            done += 1
            yield result
        if done != len(self.lengths):
            raise ValueError(_CHANGED)

    def on_a_worker(self, job: Callable[[], None]) -> None:
        self.source(None).aside(job)


def _watched(stage: str, results: Iterator[Result], count: int) -> Iterator[Result]:
    progress.report(stage, 0, count)
    for done, result in enumerate(results, 1):
        progress.report(stage, done, count)
        yield result


def _checked(task: Callable[..., Result], cells: pl.DataFrame, length: int, *extras: Any) -> Result:
    if cells.height != length:
        raise ValueError(_CHANGED)
    return task(cells, *extras)


def _aligned(schema: dict[str, Any], batch: Batch) -> Batch:
    """Files of one table may differ in the order and the exact types of their columns."""
    cells, own = batch.cells, batch.cells.schema
    if list(own.items()) == list(schema.items()):
        return batch
    blank = pl.repeat(None, cells.height, eager=True)
    cast = {name: (cells[name] if name in own else blank).cast(to) for name, to in schema.items()}
    return Batch(pl.DataFrame(cast), batch.oddities)


def _as_notes(oddities: Counter[str]) -> list[str]:
    return [note.format(counted(count, "row")) for note, count in oddities.items()]


def open_stream(
    source: Source, lengths: Sequence[int], size: int
) -> tuple[Stream, pl.DataFrame, list[str]]:
    """The stream, about `size` of its rows, and notes. A wrong guess at `lengths` costs a pass."""
    for _ in range(2):
        starts = chain(accumulate(lengths, initial=0), repeat(0))
        taken = source(None).map(partial(_take, sum(lengths), size), starts)
        results = list(_watched("Sampling the table", taken, len(lengths)))
        guessed, lengths = list(lengths), [length for length, _ in results]
        if lengths == guessed:
            break
    sample = joined([batch.cells for _, batch in results]).rechunk()
    oddities = sum((batch.oddities for _, batch in results), Counter[str]())
    stream = Stream(source, sample.schema, tuple(lengths), sample_rows(sum(lengths), size))
    return stream, sample, _as_notes(oddities)


def _take(total: int, size: int, batch: Batch, start: int) -> tuple[int, Batch]:
    positions, length = sample_rows(total, size), batch.cells.height
    own = positions[slice(*positions.searchsorted([start, start + length]))] - start
    return length, Batch(detached(batch.cells[own]), batch.oddities)


def joined(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    try:
        return pl.concat(frames, how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"The parts of the table differ in their types: {reason}.") from None

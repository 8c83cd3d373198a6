"""Who moved where, between last period's labelled table and this one."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from coterie.segments.changes import Change
from coterie.segments.drift import Drift
from coterie.table.keys import plain_keys
from coterie.table.layout import distinct_names
from coterie.table.numbers import NumberFormat
from coterie.table.read import Table
from coterie.table.reading import Flaws
from coterie.table.schema import plain_column
from coterie.table.wording import counted, find_name, match_name, quoted


@dataclass(frozen=True)
class Flow:
    counts: np.ndarray  # from × to; the last row is those that joined, the last column that left

    @property
    def joined(self) -> np.ndarray:
        return self.counts[-1, :-1]

    @property
    def left(self) -> np.ndarray:
        return self.counts[:-1, -1]

    @property
    def in_both(self) -> int:
        return int(self.counts[:-1, :-1].sum())

    @property
    def kept(self) -> float:
        return float(np.trace(self.counts[:-1, :-1]) / self.in_both)

    @property
    def stayed(self) -> np.ndarray:
        """For each earlier segment, the share of its remaining rows that are still in it."""
        remaining = self.counts[:-1, :-1].sum(axis=1)
        return np.diag(self.counts)[:-1] / np.where(remaining, remaining, np.nan)


@dataclass(frozen=True)
class Moves:
    source: str
    ids: pl.Series  # this period's, and then those that have gone
    before: np.ndarray  # segments from 0, and k for none
    after: np.ndarray
    flow: Flow

    def table(self, names: tuple[str, ...]) -> pl.DataFrame:
        k, columns = len(names), [self.ids]
        for side in (self.before, self.after):
            columns.append(pl.Series([*range(1, k + 1), None], dtype=pl.Int32).gather(side))
            columns.append(pl.Series([*names, None]).gather(side))
        kinds = np.select([self.before == k, self.after == k, self.before != self.after], [1, 2, 3])
        columns.append(pl.Series(["stayed", "new", "gone", "moved"]).gather(kinds))
        headings = ["previous_segment", "previous_name", "segment", "segment_name", "move"]
        own = distinct_names([*headings, self.ids.name])[-1]
        return pl.DataFrame(dict(zip([own, *headings], columns, strict=True)))


@dataclass(frozen=True)
class Renewal:
    """How a refit compares with the model that it started from."""

    drift: Drift
    flaws: Flaws
    old_shares: np.ndarray
    changes: tuple[Change, ...]
    refit: Flow  # of the new rows, from where the old model puts them
    moves: Moves | None

    @property
    def flow(self) -> Flow:
        """Since last period if that is known, and otherwise from the old model."""
        return self.moves.flow if self.moves else self.refit


def flow_between(before: np.ndarray, after: np.ndarray, k: int) -> Flow:
    pairs = before.astype(np.intp) * (k + 1) + after
    return Flow(np.bincount(pairs, minlength=(k + 1) ** 2).reshape(k + 1, k + 1))


@dataclass(frozen=True)
class Pairing:
    """This period's rows with their earlier segments. Made before the fit, to fail early."""

    source: str
    ids: pl.Series
    before: np.ndarray
    k: int
    notes: tuple[str, ...]

    def moves(self, segments: np.ndarray) -> Moves:
        after = np.concatenate([segments, np.full(len(self.before) - len(segments), self.k)])
        return Moves(
            self.source, self.ids, self.before, after, flow_between(self.before, after, self.k)
        )


def pair_rows(previous: Table, table: Table, id_column: str, k: int) -> Pairing:
    earlier, labels = _ids(previous, id_column), _labels(previous, k)
    ids = _ids(table, id_column)
    keys = _comparable(earlier, ids)
    for own, where in zip(keys, (previous, table), strict=True):
        if len(repeated := own.filter(own.is_duplicated() & own.is_not_null())):
            raise ValueError(
                f"{quoted(repeated[0])} is in {quoted(id_column)} of {where.name} more than once. "
                "Name an --id that is different on every row."
            )
    old, new = (
        own.alias("key").to_frame().with_row_index(n) for own, n in zip(keys, "ab", strict=True)
    )
    both = new.join(old, on="key")
    if both.is_empty():
        raise ValueError(
            f"No {quoted(id_column)} is in both {previous.name} and {table.name}. Check --id."
        )
    before, gone = np.full(len(ids), k), np.ones(len(earlier), bool)
    before[both["b"].to_numpy()] = labels[both["a"].to_numpy()]
    gone[both["a"].to_numpy()] = False
    blanks = sum(own.null_count() for own in keys)
    note = f"{counted(blanks, 'row')} had no {quoted(id_column)}, and so count as new or gone."
    ids = pl.concat([ids, earlier.filter(gone)])
    return Pairing(previous.name, ids, np.append(before, labels[gone]), k, (note,) * bool(blanks))


def _ids(table: Table, name: str) -> pl.Series:
    try:
        cells = plain_column(table.cells[find_name(name, table.cells.columns)])
    except ValueError as error:
        raise ValueError(f"In {table.name}: {error}") from None
    return (plain_keys(cells) if cells.dtype.is_float() else cells).cast(pl.String)


def _labels(previous: Table, k: int) -> np.ndarray:
    heading = match_name("segment", previous.cells.columns)
    labels = NumberFormat().parse(plain_column(previous.cells[heading])) if heading else None
    if labels is None or not np.isin(labels, np.arange(1, k + 1)).all():
        raise ValueError(
            f'--previous needs a "segment" column that runs from 1 to {k}, and {previous.name} '
            "has none. Name the labelled table that this model made."
        )
    return labels.astype(np.intp) - 1


def _comparable(*columns: pl.Series) -> list[pl.Series]:
    """A spreadsheet drops the zeros of 00042, so they count only where they tell ids apart."""
    keys = [plain_keys(column).replace("", None) for column in columns]
    bare = [own.str.replace(r"^0+([0-9]+)$", "${1}") for own in keys]
    return (
        bare if all(a.n_unique() == b.n_unique() for a, b in zip(keys, bare, strict=True)) else keys
    )

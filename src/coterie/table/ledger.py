"""Lines added up by key.

Threads or workers parse the batches, and one thread enters them in order. So sums are the same to
the last bit however the lines were cut up.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from coterie.compute.parts import LocalParts
from coterie.compute.threads import thread_count
from coterie.table.keys import Keys
from coterie.table.numbering import COUNT, DistinctCodes, Summaries
from coterie.table.read import Table
from coterie.table.reading import Flaws, Reading, flaw
from coterie.table.rollup import Purchases, RollUp

# What a ledger keeps of purchases, beside what it keeps under the names of columns.
SPENT, BOUGHT, RETURNED, SPLIT = range(4)
Topic = str | int

_BATCH_ROWS = 1 << 18
_FEW_TOTALS = 1 << 21


@dataclass(frozen=True)
class Ledger:
    """An owner is a position in `keys`."""

    keys: pl.Series  # as first typed, in order of appearance
    summaries: Mapping[Topic, np.ndarray]  # owners × (count, sum, least, most)
    totals: Mapping[Topic, pl.DataFrame]  # "owner", "text" and "total", each pair once
    orders: np.ndarray
    counts: Counter[str]  # "lines", "keyless", "later" and "returns"
    latest: float  # the last day of any line with a key, counted or not
    flaws: Flaws
    notes: tuple[str, ...]  # on the reading of a stream


def add_up(
    table: Table, recipe: RollUp, reading: Reading, until: int | None, n_jobs: int | None
) -> Ledger:
    """Lines after the day `until` are left out."""
    parse = partial(_parse, recipe, reading)
    needed = [reading.headings[name] for name in [*recipe.texts, *recipe.formats]]
    notes: list[str] = []
    batches: Iterable[_Parsed]
    if table.stream:
        batches = table.stream.each_with_notes("Rolling up the lines", parse, needed, notes)
    else:
        threads = thread_count(n_jobs) if table.rows > _BATCH_ROWS else 1
        batches = LocalParts(partial(table.cells.iter_slices, _BATCH_ROWS), threads).map(parse)
    book = _Book(recipe, until)
    for lines in batches:
        book.enter(lines)
    return book.close(tuple(notes))


@dataclass(frozen=True)
class _Parsed:
    texts: Mapping[str, pl.Series]
    values: Mapping[str, np.ndarray]
    flaws: Flaws


def _parse(recipe: RollUp, reading: Reading, batch: pl.DataFrame) -> _Parsed:
    quantities = [reading.quantity(batch, name) for name in recipe.formats]
    return _Parsed(
        {name: reading.cells(batch, name) for name in recipe.texts},
        {quantity.name: quantity.values for quantity in quantities},
        sum((flaw("unread", q.name, q.unread, q.example) for q in quantities), Flaws()),
    )


class _Book:
    """A ledger in the making. A line that does not count has the owner -1."""

    def __init__(self, recipe: RollUp, until: int | None) -> None:
        self._recipe, self._until = recipe, until
        self._keys, self._invoices = Keys(recipe.no_key), Keys([""])
        self._summaries = defaultdict[Topic, Summaries](Summaries)
        self._totals = defaultdict[Topic, list[pl.DataFrame]](list)
        self._order_days, self._order_invoices = DistinctCodes(), DistinctCodes()
        self._undated = Summaries()  # each such line is an order by itself
        self._in_time = Summaries()
        self._counts, self._latest, self._flaws = Counter[str](), -np.inf, Flaws()

    def enter(self, lines: _Parsed) -> None:
        recipe, bought = self._recipe, self._recipe.purchases
        owners = self._keys.number(lines.texts[recipe.per])
        self._counts.update(lines=len(owners), keyless=_count(owners < 0))
        self._flaws += lines.flaws
        if bought and bought.date:
            self._leave_out_later(owners, lines.values[bought.date])
        for name in recipe.means:
            self._summaries[name].add(owners, lines.values[name], len(self._keys))
        for name in recipe.modes:
            self._total(name, owners, lines.texts[name], 1.0)
        if bought:
            self._enter_purchases(bought, owners, lines)

    def _leave_out_later(self, owners: np.ndarray, days: np.ndarray) -> None:
        if np.fmax.reduce(days, initial=-np.inf) > self._latest:
            self._latest = float(np.fmax.reduce(days[owners >= 0], initial=self._latest))
        if self._until is not None:
            later = (days > self._until) & (owners >= 0)
            self._counts["later"] += _count(later)
            owners[later] = -1
            self._in_time.add(owners, np.zeros(len(owners)), len(self._keys))

    def _enter_purchases(self, bought: Purchases, owners: np.ndarray, lines: _Parsed) -> None:
        count, values = len(self._keys), lines.values
        for name in filter(None, [*bought.amount, bought.date]):
            self._flaws += flaw("absent", name, _count(owners[np.isnan(values[name])] >= 0))
        amounts = values[bought.amount[0]]
        for factor in [*(values[name] for name in bought.amount[1:]), *[-1.0] * (bought.sign < 0)]:
            amounts = amounts * factor
        self._summaries[SPENT].add(owners, amounts, count)
        if bought.shares:
            self._total(SPLIT, owners, lines.texts[bought.shares.column], np.nan_to_num(amounts))

        days = values[bought.date] if bought.date else np.full(len(owners), np.nan)
        returns = np.flatnonzero(amounts < 0)
        self._counts["returns"] += _count(owners[returns] >= 0)
        self._summaries[RETURNED].add(owners[returns], days[returns], count)
        owners[returns] = -1
        self._summaries[BOUGHT].add(owners, days, count)

        if bought.invoice:
            invoices = self._invoices.number(lines.texts[bought.invoice])
            self._order_invoices.add(np.where(invoices < 0, -1, owners), invoices, count)
            if not len(loose := np.flatnonzero(invoices < 0)):
                return
            owners, days = owners[loose], days[loose]
        if len(undated := np.flatnonzero(np.isnan(days))):
            self._undated.add(owners[undated], np.zeros(len(undated)), count)
            owners[undated], days = -1, np.nan_to_num(days)
        self._order_days.add(owners, days, count)

    def _total(
        self, topic: Topic, owners: np.ndarray, texts: pl.Series, totals: np.ndarray | float
    ) -> None:
        texts = texts.cast(pl.String).fill_null("")
        entries = pl.DataFrame({"owner": owners.copy(), "text": texts})
        frames = self._totals[topic]
        frames.append(entries.with_columns(total=totals).filter(owners >= 0))
        if sum(map(len, frames)) > 2 * len(frames[0]) + _FEW_TOTALS:
            frames[:] = [_totalled(frames)]

    def close(self, notes: tuple[str, ...]) -> Ledger:
        count, keys = len(self._keys), self._keys.typed
        orders = self._order_days.of_first(count) + self._order_invoices.of_first(count)
        orders += self._undated.of_first(count)[:, COUNT].astype(np.int64)
        summaries = {topic: own.of_first(count) for topic, own in self._summaries.items()}
        totals = {topic: _totalled(frames) for topic, frames in self._totals.items()}
        if self._counts["later"]:  # some keys have no other lines
            kept = self._in_time.of_first(count)[:, COUNT] > 0
            keys, orders, renumbered = keys.filter(kept), orders[kept], np.cumsum(kept) - 1
            summaries = {topic: own[kept] for topic, own in summaries.items()}
            for topic, own in totals.items():
                totals[topic] = own.with_columns(owner=renumbered[own["owner"].to_numpy()])
        return Ledger(
            keys, summaries, totals, orders, self._counts, self._latest, self._flaws, notes
        )


def _count(marks: np.ndarray) -> int:
    return int(np.count_nonzero(marks))


def _totalled(frames: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames).lazy().group_by("owner", "text").agg(pl.col("total").sum()).collect()

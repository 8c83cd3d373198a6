"""Lines added up by key. The ledgers of batches merge into the ledger of all their lines."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from coterie.compute.threads import Team
from coterie.table.cells import tidied
from coterie.table.columns import Quantity
from coterie.table.numbering import LEAST, MOST, SUM, no_summaries, number_values, summarise
from coterie.table.reading import Flaws, Reading, flaw
from coterie.table.rollup import Purchases, RollUp
from coterie.table.stream import Stream

# What a ledger keeps of purchases, beside what it keeps under the names of columns.
SPENT, BOUGHT, RETURNED, UNDATED, INVOICES, SPLIT = range(6)
Topic = str | int

_FEW_KEYS = 250_000


@dataclass(frozen=True)
class Ledger:
    """An owner is a position in `keys`."""

    keys: pl.Series  # as first typed, in order of appearance
    summaries: Mapping[Topic, np.ndarray]  # owners × (count, sum, least, most)
    totals: Mapping[Topic, pl.DataFrame]  # "owner", "text" and "total", each pair once
    order_days: np.ndarray  # owner << 32 | day, sorted, of the orders that have no invoice
    counts: Counter[str]  # "lines", "keyless", "later" and "returns"
    latest: float  # the last day of any line, counted or not
    flaws: Flaws


@dataclass(frozen=True)
class Lines:
    """All that adding up a batch takes."""

    recipe: RollUp
    reading: Reading
    until: int | None = None  # lines after this day are left out

    def add_up(self, batch: pl.DataFrame, n_jobs: int | None = None) -> Ledger:
        with Team(n_jobs if batch.height > 50_000 else 1) as team:
            return _add_up(self, batch, team)

    def add_up_all(self, stream: Stream) -> Ledger:
        needed = [
            self.reading.headings[name] for name in [*self.recipe.texts, *self.recipe.formats]
        ]
        ledgers: list[Ledger] = []
        for ledger in stream.each("Rolling up the lines", partial(self.add_up, n_jobs=1), needed):
            ledgers.append(ledger)
            # A merge costs as much as the keys so far, so it waits until a few times more are in.
            if sum(len(own.keys) for own in ledgers) > 4 * max(len(ledgers[0].keys), _FEW_KEYS):
                ledgers = [merge(ledgers)]
        return merge(ledgers)


def _add_up(lines: Lines, batch: pl.DataFrame, team: Team) -> Ledger:
    recipe, reading, bought = lines.recipe, lines.reading, lines.recipe.purchases
    jobs: list[Callable[[], Any]] = [partial(_owners, reading.cells(batch, recipe.per), recipe)]
    jobs += [partial(reading.quantity, batch, name) for name in recipe.formats]
    (owners, keys), *read = team.map(lambda job: job(), jobs)
    values = {quantity.name: quantity.values for quantity in read}
    texts = {name: reading.cells(batch, name) for name in recipe.texts[1:]}

    kept = owners >= 0
    counts = Counter(lines=batch.height, keyless=batch.height - int(np.count_nonzero(kept)))
    latest = -np.inf
    if bought and bought.date:
        days = values[bought.date]
        latest = float(
            np.fmax.reduce(days, initial=latest, where=kept if counts["keyless"] else True)
        )
        if lines.until is not None and latest > lines.until:
            later = kept & (days > lines.until)
            counts["later"], kept = int(np.count_nonzero(later)), kept & ~later
    if not kept.all():
        owners, firsts = number_values(pl.Series(left := owners[kept]))
        keys = keys.gather(left[firsts])
        values = {name: own[kept] for name, own in values.items()}
        texts = {name: own.filter(kept) for name, own in texts.items()}

    summed: dict[Topic, tuple[np.ndarray, np.ndarray]] = {
        n: (owners, values[n]) for n in recipe.means
    }
    totalled: dict[Topic, pl.DataFrame] = {n: _entries(owners, texts[n], 1.0) for n in recipe.modes}
    orders = owners[:0], np.empty(0)
    if bought:
        orders = _enter_purchases(bought, owners, values, texts, summed, totalled, counts)
    jobs = [partial(_order_days, *orders)]
    jobs += [partial(summarise, *pair, len(keys)) for pair in summed.values()]
    order_days, *summaries = team.map(lambda job: job(), jobs)
    return Ledger(
        keys=keys,
        summaries=dict(zip(summed, summaries, strict=True)),
        totals={topic: _totalled(entries) for topic, entries in totalled.items()},
        order_days=order_days,
        counts=counts,
        latest=latest,
        flaws=sum((_flaws(quantity, bought) for quantity in read), Flaws()),
    )


def _enter_purchases(
    bought: Purchases,
    owners: np.ndarray,
    values: Mapping[str, np.ndarray],
    texts: Mapping[str, pl.Series],
    summed: dict[Topic, tuple[np.ndarray, np.ndarray]],
    totalled: dict[Topic, pl.DataFrame],
    counts: Counter[str],
) -> tuple[np.ndarray, np.ndarray]:
    """Add what is to be summed and totalled. Gives the owner and day of lines with no invoice."""
    amounts = values[bought.amount[0]]
    for factor in [*(values[name] for name in bought.amount[1:]), *[-1.0] * (bought.sign < 0)]:
        amounts = amounts * factor
    returns = np.flatnonzero(amounts < 0)
    counts["returns"] = len(returns)
    summed[SPENT] = owners, amounts
    days = values[bought.date] if bought.date else np.full(len(owners), np.nan)
    summed[RETURNED] = owners[returns], days[returns]
    if len(returns):
        days = days.copy()
        days[returns] = np.nan
    summed[BOUGHT] = owners, days
    if bought.shares:
        totalled[SPLIT] = _entries(owners, texts[bought.shares.column], np.nan_to_num(amounts))
    loose = ~(amounts < 0)
    if bought.invoice:
        invoiced = loose & ~_is_nobody(invoices := plain_keys(texts[bought.invoice]), [""])
        totalled[INVOICES] = _entries(owners, invoices, 1.0).filter(invoiced)
        loose &= ~invoiced
        days = np.where(loose, days, np.nan)
    undated = owners[loose & np.isnan(days)]  # each such line is an order by itself
    summed[UNDATED] = undated, np.zeros(len(undated))
    return owners, days


def merge(ledgers: Sequence[Ledger]) -> Ledger:
    """The ledger of several batches, given in their order."""
    keys = pl.concat([ledger.keys for ledger in ledgers])
    numbers, firsts = number_values(plain_keys(keys))
    owners = np.split(numbers, np.cumsum([len(ledger.keys) for ledger in ledgers])[:-1])
    parts = list(zip(ledgers, owners, strict=True))

    def summaries(topic: Topic) -> np.ndarray:
        merged = no_summaries(len(firsts))
        for ledger, own in parts:
            part = ledger.summaries[topic]
            merged[own, : SUM + 1] += part[:, : SUM + 1]
            merged[own, LEAST] = np.minimum(merged[own, LEAST], part[:, LEAST])
            merged[own, MOST] = np.maximum(merged[own, MOST], part[:, MOST])
        return merged

    def totals(topic: Topic) -> pl.DataFrame:
        frames = [(ledger.totals[topic], own) for ledger, own in parts]
        moved = [f.with_columns(owner=own[f["owner"].to_numpy()]) for f, own in frames]
        return _totalled(pl.concat(moved))

    days = [
        own[ledger.order_days >> 32].astype(np.int64) << 32 | ledger.order_days & 0xFFFFFFFF
        for ledger, own in parts
    ]
    return Ledger(
        keys=keys.gather(firsts),
        summaries={topic: summaries(topic) for topic in ledgers[0].summaries},
        totals={topic: totals(topic) for topic in ledgers[0].totals},
        order_days=_distinct(np.concatenate(days)),
        counts=sum((ledger.counts for ledger in ledgers), Counter()),
        latest=max(ledger.latest for ledger in ledgers),
        flaws=sum((ledger.flaws for ledger in ledgers), Flaws()),
    )


def plain_keys(keys: pl.Series) -> pl.Series:
    """Ids without padding, or the .0 that a column with blanks gives them. Capitals count."""
    if keys.dtype != pl.String:
        return keys.cast(pl.String).str.strip_suffix(".0") if keys.dtype.is_float() else keys
    return tidied(keys).str.replace(r"^([0-9]+)[.,]0$", "${1}")


def _owners(cells: pl.Series, recipe: RollUp) -> tuple[np.ndarray, pl.Series]:
    """Each line's owner, -1 for none, and the owners' keys."""
    owners, firsts = number_values(cells)
    typed = cells.gather(firsts)
    plain = plain_keys(typed)
    somebody = np.flatnonzero(~_is_nobody(plain, recipe.no_key))
    if len(somebody) == len(typed) and plain.equals(typed):
        return owners, typed
    numbers, firsts = number_values(plain.gather(somebody))
    renumbered = np.full(len(typed), -1, np.int32)
    renumbered[somebody] = numbers
    return renumbered[owners], typed.gather(somebody[firsts])


def _is_nobody(keys: pl.Series, no_key: Sequence[str]) -> np.ndarray:
    if keys.dtype != pl.String:
        return keys.is_null().to_numpy()
    return keys.str.to_lowercase().is_in(list(no_key)).fill_null(True).to_numpy()


def _entries(owners: np.ndarray, texts: pl.Series, totals: np.ndarray | float) -> pl.DataFrame:
    frame = pl.DataFrame({"owner": owners, "text": texts.cast(pl.String).fill_null("")})
    return frame.with_columns(total=totals)


def _totalled(entries: pl.DataFrame) -> pl.DataFrame:
    return entries.lazy().group_by("owner", "text").agg(pl.col("total").sum()).collect()


def _order_days(owners: np.ndarray, days: np.ndarray) -> np.ndarray:
    if not (dated := ~np.isnan(days)).all():
        owners, days = owners[dated], days[dated]
    pairs = np.empty(len(owners), [("day", "<i4"), ("owner", "<i4")])
    pairs["day"], pairs["owner"] = days, owners
    return _distinct(pairs.view("<i8"))


def _distinct(pairs: np.ndarray) -> np.ndarray:
    pairs.sort()
    first = np.ones(len(pairs), bool)
    np.not_equal(pairs[1:], pairs[:-1], out=first[1:])
    return pairs[first]


def _flaws(quantity: Quantity, bought: Purchases | None) -> Flaws:
    found = flaw("unread", quantity.name, quantity.unread, quantity.example)
    if bought and quantity.name in (*bought.amount, bought.date):
        found += flaw("absent", quantity.name, np.count_nonzero(np.isnan(quantity.values)))
    return found

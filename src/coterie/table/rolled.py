"""From a ledger to its table, with one row for each key."""

import numpy as np
import polars as pl

from coterie.table.cells import tidied
from coterie.table.columns import BLANK, level_keys
from coterie.table.dates import day_text
from coterie.table.layout import distinct_names
from coterie.table.ledger import BOUGHT, RETURNED, SPENT, SPLIT, Ledger
from coterie.table.levels import Levels
from coterie.table.numbering import COUNT, LEAST, MOST, SUM
from coterie.table.roles import RARE_SHARE
from coterie.table.rollup import (
    AVERAGE_ORDER,
    FREQUENCY,
    MONETARY,
    RECENCY,
    TENURE,
    Purchases,
    RollUp,
    Shares,
)
from coterie.table.wording import counted, listed, quoted

_MOST_SHARES = 12
_FIGURES = 12  # that a mean is rounded to, so that the order of the lines cannot show in it


def rolled_cells(recipe: RollUp, ledger: Ledger) -> pl.DataFrame:
    keys = ledger.keys.str.strip_chars() if ledger.keys.dtype == pl.String else ledger.keys
    columns = {recipe.per: keys}
    if recipe.purchases:
        columns |= _purchase_columns(recipe.purchases, ledger)
    for name in recipe.means:
        own = ledger.summaries[name]
        means = pl.Series(own[:, SUM] / np.maximum(own[:, COUNT], 1)).round_sig_figs(_FIGURES)
        means = pl.Series(np.where(own[:, LEAST] == own[:, MOST], own[:, LEAST], means))
        means = means.set(pl.Series(own[:, COUNT] == 0), None)
        columns[name] = (
            means.floor().cast(pl.Int32).cast(pl.Date) if recipe.is_date(name) else means
        )
    columns |= {name: _commonest(ledger.totals[name], len(keys)) for name in recipe.modes}
    return pl.DataFrame(columns)


def last_days(ledger: Ledger) -> np.ndarray:
    """The day of each owner's last line; -inf where none has a date."""
    return np.maximum(ledger.summaries[BOUGHT][:, MOST], ledger.summaries[RETURNED][:, MOST])


def _purchase_columns(bought: Purchases, ledger: Ledger) -> dict[str, pl.Series]:
    count, summaries, orders = len(ledger.keys), ledger.summaries, ledger.orders
    money = summaries[SPENT][:, SUM].round(bought.decimals) + 0.0  # which makes -0.0 plain
    columns = {
        FREQUENCY: pl.Series(orders),
        MONETARY: pl.Series(money),
        AVERAGE_ORDER: pl.Series(money / np.maximum(orders, 1)).round_sig_figs(_FIGURES),
    }
    if bought.as_of is not None:
        # Whoever only returned goods is dated by the returns.
        days = np.where(summaries[BOUGHT][:, [COUNT]] > 0, summaries[BOUGHT], summaries[RETURNED])
        for name, end in [(RECENCY, MOST), (TENURE, LEAST)]:
            columns[name] = pl.Series(bought.as_of - days[:, end]).cast(pl.Int64, strict=False)
    if bought.shares:
        columns |= _share_columns(bought.shares, ledger.totals[SPLIT], count, bought.decimals)
    return {name: columns[name] for name in bought.outputs}


def choose_shares(column: str, ledger: Ledger) -> Shares:
    """The levels that most is spent on."""
    spent = _with_keys(ledger.totals[SPLIT].group_by("text").agg(pl.col("total").sum()))
    spent = spent.with_columns(pl.col("total").round_sig_figs(_FIGURES))
    spent = spent.sort("total", "text", descending=[True, False])
    levels = spent.group_by("key").agg("text", pl.col("total").sum(), pl.col("label").first())
    levels = levels.sort("total", "key", descending=[True, False])
    least = RARE_SHARE * float(levels["total"].clip(0).sum())
    common = levels.filter(pl.col("total") > least).head(_MOST_SHARES)
    if levels.height < 2 or common.is_empty():
        raise ValueError(
            f"--shares needs a column with a few common values, and {quoted(column)} has "
            f"{counted(levels.height, 'value')}{', all rare' * common.is_empty()}."
        )
    labels = [label if key != BLANK else "blank" for key, label in common["key", "label"].rows()]
    labels += ["other"] * (common.height < levels.height)
    return Shares(
        column=column,
        levels=tuple(common["key"]),
        spellings=tuple(map(tuple, common["text"].to_list())),
        names=tuple(distinct_names([f"share_{label}" for label in labels])),
    )


def _share_columns(
    shares: Shares, totals: pl.DataFrame, count: int, decimals: int
) -> dict[str, pl.Series]:
    """A level in which more was returned than bought counts as nothing."""
    known, other = Levels(shares.levels), len(shares.levels)
    position = {level: i for i, level in enumerate(shares.levels)}
    texts = _with_keys(totals.select(pl.col("text").unique()))
    places = [position.get(known.key_for(key), other) for key in texts["key"]]
    cells = totals["text"].replace_strict(texts["text"], places).to_numpy() * count
    spent = np.bincount(cells + totals["owner"].to_numpy(), totals["total"], (other + 1) * count)
    spent = np.maximum(spent.reshape(other + 1, count).round(decimals), 0)
    whole = spent.sum(axis=0)
    parts = (spent / np.where(whole > 0, whole, np.nan)).round(_FIGURES)
    pairs = zip(shares.names, parts, strict=False)
    return {name: pl.Series(part, nan_to_null=True) for name, part in pairs}


def _commonest(totals: pl.DataFrame, count: int) -> pl.Series:
    """Each owner's commonest value that is not blank; of several, the first in code-point order."""
    spellings = _with_keys(totals.group_by("text").agg(pl.col("total").sum()))
    spellings = spellings.sort("total", "text", descending=[True, False])
    spellings = spellings.select("text", "key", pl.col("label").first().over("key"))
    best = (
        totals.join(spellings.filter(pl.col("key") != BLANK), on="text")
        .group_by("owner", "key")
        .agg(pl.col("total").sum(), pl.col("label").first())
        .sort("total", "key", descending=[True, False])
        .unique("owner", keep="first")
    )
    return pl.repeat(None, count, dtype=pl.String, eager=True).scatter(best["owner"], best["label"])


def _with_keys(frame: pl.DataFrame) -> pl.DataFrame:
    labels = tidied(frame["text"])
    return frame.with_columns(label=labels, key=level_keys(labels))


def ledger_notes(recipe: RollUp, ledger: Ledger) -> list[str]:
    """What became of the lines."""
    counts, bought, per = ledger.counts, recipe.purchases, quoted(recipe.per)
    used = counts["lines"] - counts["keyless"] - counts["later"]
    notes = [f"Rolled {counted(used, 'line')} up to {counted(len(ledger.keys), 'row')} by {per}."]
    if counts["keyless"]:
        notes.append(f"Left out {counted(counts['keyless'], 'line')} with no {per}.")
    if bought:
        notes += _purchase_notes(bought, ledger)
    if recipe.means:
        notes.append(f"Averaged: {listed(map(quoted, recipe.means), 8)}.")
    if recipe.modes:
        notes.append(f"Took the commonest value: {listed(map(quoted, recipe.modes), 8)}.")
    return notes + ledger.flaws.notes()


def _purchase_notes(bought: Purchases, ledger: Ledger) -> list[str]:
    counts, notes = ledger.counts, []
    if bought.as_of is not None:
        day = day_text(bought.as_of)
        notes.append(f"Recency and tenure are the days from the last and first purchase to {day}.")
        if counts["later"]:
            notes.append(f"Left out {counted(counts['later'], 'line')} after {day}; see --as-of.")
    if not bought.invoice:
        what = "day with a purchase" if bought.date else "line"
        notes.append(f"Each {what} counts as one order; see --invoice.")
    if bought.sign < 0:
        notes.append("Spending is written as negative amounts, so signs were reversed.")
    if counts["returns"]:
        notes.append(
            f"Netted {counted(counts['returns'], 'line')} of returns; they are not orders."
        )
    for name, count in ledger.flaws.by_column("absent").items():
        effect = "play no part in recency and tenure" if name == bought.date else "add no money"
        notes.append(f"{counted(count, 'line')} had no usable {quoted(name)}. Such lines {effect}.")
    return notes


def ledger_summary(recipe: RollUp, ledger: Ledger) -> dict[str, object]:
    """The roll-up's part of summary.json."""
    counts, as_of = ledger.counts, recipe.purchases.as_of if recipe.purchases else None
    return {
        "per": recipe.per,
        "lines": counts["lines"],
        "lines_without_key": counts["keyless"],
        "lines_after_as_of": counts["later"],
        "returns": counts["returns"],
        "as_of": None if as_of is None else day_text(as_of),
    }

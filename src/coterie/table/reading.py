"""Reading new rows for a model: the columns that it needs, however this table writes them.

A `Reading` is settled once, from some of the rows. It then reads each batch in the same way.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from coterie.compute.threads import Team
from coterie.table.columns import Category, Column, Quantity, read_category, read_quantity
from coterie.table.formats import Format, Spelling, adapt_formats
from coterie.table.levels import Levels
from coterie.table.preparation import Preparation
from coterie.table.read import Table
from coterie.table.schema import ADDED_COLUMNS, plain_column
from coterie.table.wording import counted, listed, match_name, name_key, near_name, quoted


@dataclass(frozen=True)
class Reading:
    headings: Mapping[str, str]  # from the model's name for a column to this table's
    formats: Mapping[str, Format]  # of those that hold numbers or dates

    def cells(self, batch: pl.DataFrame, name: str) -> pl.Series:
        return plain_column(batch[self.headings[name]]).alias(name)

    def quantity(self, batch: pl.DataFrame, name: str) -> Quantity:
        return read_quantity(self.cells(batch, name), self.formats[name])


@dataclass(frozen=True)
class Flaws:
    """Cells that could not be used as they were, by kind and column. Those of batches add up."""

    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    examples: Mapping[tuple[str, str], str] = field(default_factory=dict)

    def __add__(self, later: "Flaws") -> "Flaws":
        return Flaws(self.counts + later.counts, {**later.examples, **self.examples})

    def by_column(self, kind: str) -> dict[str, int]:
        """`kind` is "unread", "unseen", "blank", or "absent" for a line's date or amount."""
        return {column: count for (own, column), count in self.counts.items() if own == kind}

    def notes(self, blanks: bool = True) -> list[str]:
        notes = [
            f"In {quoted(column)}, {counted(count, 'cell')} such as "
            f"{quoted(self.examples['unread', column])} could not be read, and counted as blank."
            for column, count in self.by_column("unread").items()
        ]
        notes += [
            f"In {quoted(column)}, {counted(count, 'row')} held a value that the model has not "
            f"seen, such as {quoted(self.examples['unseen', column])}."
            for column, count in self.by_column("unseen").items()
        ]
        if blanks and (gaps := self.by_column("blank")):
            where = listed(f"{quoted(name)} ({counted(n, 'row')})" for name, n in gaps.items())
            notes.append(f"Blanks in {where}. Those rows were placed by their other columns.")
        return notes


def flaw(kind: str, column: str, count: int | np.integer, example: str = "") -> Flaws:
    if not count:
        return Flaws()
    return Flaws(Counter({(kind, column): int(count)}), {(kind, column): example})


def settle_reading(
    table: Table, formats: Mapping[str, Format], texts: Iterable[str], spelling: Spelling
) -> Reading:
    """How to read the columns that were fitted in these `formats`, and those named in `texts`."""
    headings = _find_columns([*formats, *texts], table)
    for heading in headings.values():
        dtype = table.cells.schema[heading]
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            raise ValueError(f"{quoted(heading)} holds lists or bytes, which a model cannot use.")
    cells = pl.DataFrame({name: plain_column(table.cells[headings[name]]) for name in formats})
    return Reading(headings, adapt_formats(cells, formats, spelling))


def reading_for(preparation: Preparation, table: Table, spelling: Spelling) -> Reading:
    formats = {recipe.column: recipe.format for recipe in preparation.numbers}
    return settle_reading(table, formats, [r.column for r in preparation.categories], spelling)


def read_columns(
    preparation: Preparation, reading: Reading, batch: pl.DataFrame, n_jobs: int | None = None
) -> tuple[dict[str, Column], Flaws]:
    """The columns that `prepare` takes, with each category in the model's own words."""
    categories = {recipe.column: recipe for recipe in preparation.categories}

    def read(name: str) -> tuple[Column, Flaws]:
        if name not in categories:
            quantity = reading.quantity(batch, name)
            blanks = np.count_nonzero(np.isnan(quantity.values)) - quantity.unread
            unread = flaw("unread", name, quantity.unread, quantity.example)
            return quantity, unread + flaw("blank", name, blanks)
        recipe, category = categories[name], read_category(reading.cells(batch, name))
        category = _in_words_of(Levels((*recipe.levels, *recipe.rare)), category)
        return category, _unseen(category, recipe.unseen(category))

    names = list(dict.fromkeys(preparation.sources))
    with Team(n_jobs if batch.height > 20_000 else 1) as team:
        columns, flaws = zip(*team.map(read, names), strict=True)
    return dict(zip(names, columns, strict=True)), sum(flaws, Flaws())


def model_names(
    headings: Sequence[str], names: Iterable[str], reading: Reading
) -> dict[str, str | None]:
    """For each of a table's headings, which of a model's column `names` it is, if any."""
    by_key = {name_key(name): name for name in names if name not in reading.headings}
    needed = {heading: name for name, heading in reading.headings.items()}
    return {own: needed.get(own) or by_key.pop(name_key(own), None) for own in headings}


def _in_words_of(levels: Levels, category: Category) -> Category:
    meant = list(map(levels.key_for, category.keys))
    if tuple(meant) == category.keys:
        return category
    position = {key: i for i, key in enumerate(sorted(set(meant)))}
    labels = [""] * len(position)
    spellings: list[tuple[str, ...]] = [()] * len(position)
    for key, label, typed in zip(meant, category.labels, category.spellings, strict=True):
        labels[position[key]] = labels[position[key]] or label
        spellings[position[key]] += typed
    codes = np.array([position[key] for key in meant], category.codes.dtype)[category.codes]
    return Category(category.name, codes, tuple(position), tuple(labels), 0, tuple(spellings))


def _unseen(category: Category, unseen: np.ndarray) -> Flaws:
    if not unseen.any():
        return Flaws()
    counts = np.bincount(category.codes, minlength=len(unseen)) * unseen
    return flaw("unseen", category.name, counts.sum(), category.labels[int(counts.argmax())])


def _find_columns(wanted: Sequence[str], table: Table) -> dict[str, str]:
    columns = table.cells.columns
    found = {name: match_name(name, columns) for name in wanted}
    # A labelled table keeps its input's own "distance" under another name.
    for name in ADDED_COLUMNS:
        if name in found and f"{name}_input" in set(columns) - set(wanted):
            found[name] = f"{name}_input"
    if missing := [name for name, heading in found.items() if heading is None]:
        spare = [column for column in columns if column not in found.values()]
        close = near_name(missing[0], spare)
        remedy = f"Add {'them' if missing[1:] else 'it'}"
        remedy += f", or rename {quoted(close)} if it is {quoted(missing[0])}." if close else "."
        raise ValueError(
            f"There is no column {listed(map(quoted, missing), 12, 'or')} in {table.name}, which "
            f"the model needs. {remedy}"
        )
    return {name: heading for name, heading in found.items() if heading}

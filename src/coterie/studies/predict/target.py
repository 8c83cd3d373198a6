"""Reading the column to predict: two classes, several, or a number."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from coterie.estimators.segmented.choice import FOLDS
from coterie.table.cells import MISSING
from coterie.table.columns import NO_AND_YES, Category, Column, Quantity, read_category
from coterie.table.display import Display, display_for
from coterie.table.formats import name_words
from coterie.table.numbers import NumberFormat
from coterie.table.schema import plain_column
from coterie.table.wording import counted, listed, quoted

MOST_CLASSES = 30
_FEWEST_ROWS = 20
_FLAG_WORDS = [{pair[side] for pair in NO_AND_YES} for side in (0, 1)]
_POSSIBLE_ANSWERS = {"none", "nil", "unknown"}  # blanks beside yes and no, and classes elsewhere
_CLASS_WORDS = {
    *("class", "label", "target", "y", "type", "category", "kind", "species", "outcome"),
    *("segment", "group", "cluster", "status", "code", "digit", "tier", "variety"),
}


@dataclass(frozen=True)
class Target:
    name: str
    labels: tuple[str, ...]  # none for a number; of two, the second is the positive class
    values: np.ndarray  # each row's number or class; NaN where it is not known
    display: Display
    notes: tuple[str, ...] = ()

    @property
    def known(self) -> np.ndarray:
        return np.flatnonzero(~np.isnan(self.values))

    @property
    def y(self) -> np.ndarray:
        """The known values, with classes as integers."""
        return self.values[self.known].astype(np.intp if self.labels else np.float64)


def read_target(cells: pl.Series, column: Column | None, forced: bool, positive: object) -> Target:
    """`column` is how the table's typing read the cells, and `forced` whether the user said how."""
    name = quoted(cells.name)
    if column is None or (isinstance(column, Quantity) and column.is_date):
        raise ValueError(f"{name} must hold numbers or classes to be the target.")
    if isinstance(column, Quantity) and (forced or not _names_classes(column)):
        target = _number(column, forced)
    else:
        category = column if isinstance(column, Category) else read_category(plain_column(cells))
        target = _classes(category, positive)
    if positive is not None and len(target.labels) != 2:
        raise ValueError(f"--positive is for a target with two classes, and {name} is not one.")
    if (count := len(target.known)) < _FEWEST_ROWS:
        raise ValueError(
            f"{name} is known in {counted(count, 'row')}. Testing a model takes {_FEWEST_ROWS}."
        )
    if not np.ptp(target.y):
        raise ValueError(f"{name} has one value throughout, so there is nothing to predict.")
    if lacking := len(cells) - count:
        note = f"{counted(lacking, 'row')} without a usable {name} got a prediction, and no score."
        target = replace(target, notes=(*target.notes, note))
    return target


def _names_classes(quantity: Quantity) -> bool:
    distinct = np.unique(quantity.values[~np.isnan(quantity.values)])
    worded = isinstance(quantity.format, NumberFormat) and bool(quantity.format.words)
    coded = len(distinct) <= 12 and not (distinct % 1).any()
    return (
        len(distinct) == 2
        or worded
        or (coded and bool(_CLASS_WORDS & set(name_words(quantity.name))))
    )


def _number(quantity: Quantity, forced: bool) -> Target:
    known = quantity.values[~np.isnan(quantity.values)]
    if np.abs(known).max(initial=0) > 1e100:
        raise ValueError(f"{quoted(quantity.name)} holds a number too large to square.")
    notes = []
    if not forced and 2 < len(np.unique(known)) <= 12:
        notes.append(
            f"{quoted(quantity.name)} is predicted as a number. For classes, pass --category."
        )
    return Target(quantity.name, (), quantity.values, display_for(quantity, known), tuple(notes))


def _classes(category: Category, positive: object) -> Target:
    name, counts = quoted(category.name), np.bincount(category.codes, minlength=len(category.keys))
    # Each class, as the positions of its spellings.
    classes = [[i] for i, key in enumerate(category.keys) if key not in MISSING - _POSSIBLE_ANSWERS]
    flags = [[i for i, key in enumerate(category.keys) if key in words] for words in _FLAG_WORDS]
    others = [own for own in classes if own[0] not in flags[0] + flags[1]]
    strays = [own for own in others if category.keys[own[0]] not in MISSING]
    flagged = all(flags) and all(counts[own].sum() < FOLDS for own in strays)
    classes = [*flags, *strays] if flagged else classes
    if len(classes) < 2:
        raise ValueError(f"{name} has one value throughout, so there is nothing to predict.")

    def label(own: list[int]) -> str:
        return category.labels[own[int(counts[own].argmax())]]

    rare = [own for own in classes if counts[own].sum() < FOLDS]
    kept = [own for own in classes if own not in rare] if len(classes) < 1000 else classes
    if len(kept) > MOST_CLASSES or (len(classes) > MOST_CLASSES and len(rare) > len(kept)):
        raise ValueError(
            f"{name} has {len(classes):,} different values, and a target may have {MOST_CLASSES} "
            "classes. Group them, or pass --number if they are quantities."
        )
    few = f"{listed(quoted(label(own)) for own in rare)} in {name}"
    if len(kept) < 2:
        raise ValueError(f"There are under {FOLDS} rows of {few}: too few to learn from and test.")
    if len(kept) == 2 and not flagged:
        kept.sort(key=lambda own: -counts[own].sum())
    if len(kept) == 2 and positive is not None:
        wanted = read_category(pl.Series([str(positive)])).keys[0]
        if flagged and any(wanted in words for words in _FLAG_WORDS):
            wanted = category.keys[flags[wanted in _FLAG_WORDS[1]][0]]
        if wanted in (category.keys[i] for i in kept[0]):
            kept.reverse()
        elif wanted not in (category.keys[i] for i in kept[1]):
            both = " or ".join(quoted(label(own)) for own in kept)
            raise ValueError(f"--positive must be {both}, not {quoted(str(positive))}.")
    codes = np.full(len(category.keys), np.nan)
    for code, own in enumerate(kept):
        codes[own] = code
    notes = (f"Left out, with under {FOLDS} rows each: {few}.",) if rare else ()
    labels = tuple(map(label, kept))
    return Target(category.name, labels, codes[category.codes], Display("share"), notes)

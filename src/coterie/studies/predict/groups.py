"""Rows that must be held out together.

Rows of one customer resemble each other, and copies of a row are the same. Testing on some after
learning from the others flatters, and flatters many small models most.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from coterie.studies.predict.target import Target
from coterie.table.columns import Category, Column
from coterie.table.read import Table
from coterie.table.roles import Role
from coterie.table.schema import plain_column
from coterie.table.wording import counted, quoted

_FEWEST_GROUPS = 25
_BEYOND_CHANCE = 10  # times as many copies as the same columns give when each is shuffled


def find_groups(
    table: Table, roles: dict[str, Role], predictors: list[Column], target: Target
) -> tuple[np.ndarray | None, list[str]]:
    """A group for each row with a known target, and a note; None if every row stands alone."""
    found = [*_by_id(table, roles, target.known), *_copies(predictors, target.known)]
    usable = [(groups, [note]) for groups, note in found if _fill_every_fold(groups, target)]
    return min(usable, key=lambda own: own[0].max(), default=(None, []))


def _by_id(
    table: Table, roles: dict[str, Role], rows: np.ndarray
) -> Iterator[tuple[np.ndarray, str]]:
    for name, role in roles.items():
        if role.name != "id":
            continue
        cells = plain_column(table.cells[name]).gather(rows)
        if cells.drop_nulls().n_unique() < cells.count():
            keys = cells.rank("dense")
            alone = pl.int_range(len(keys), eager=True) + len(keys) + 1
            _, groups = np.unique(keys.cast(pl.Int64).fill_null(alone), return_inverse=True)
            yield groups, f"Rows with the same {quoted(name)} were always held out together."


def _copies(predictors: list[Column], rows: np.ndarray) -> Iterator[tuple[np.ndarray, str]]:
    """In a few columns of few values, rows are equal by chance, as new rows will be too."""
    columns = [(own.codes if isinstance(own, Category) else own.values)[rows] for own in predictors]
    hashes = pl.DataFrame(columns, orient="col").hash_rows()
    if copies := len(rows) - hashes.n_unique():
        rng = np.random.default_rng(0)
        shuffled = pl.DataFrame([rng.permutation(own) for own in columns], orient="col")
        if copies > _BEYOND_CHANCE * (len(rows) - shuffled.n_unique()):
            # Numbered by first row, so that the folds do not depend on how Polars hashes.
            _, firsts, kinds = np.unique(hashes, return_index=True, return_inverse=True)
            note = f"Copies of a row, {counted(copies, 'row')} in all, were held out with it."
            yield firsts.argsort().argsort()[kinds], note


def _fill_every_fold(groups: np.ndarray, target: Target) -> bool:
    sizes, y = np.bincount(groups), target.y
    spread = all(len(np.unique(groups[y == own])) >= 5 for own in range(len(target.labels)))
    return _FEWEST_GROUPS <= len(sizes) < len(y) and sizes.max() < len(y) / 10 and spread

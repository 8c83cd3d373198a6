"""The rows that a report shows: typical ones, odd ones, and a map of many."""

from collections.abc import Sequence

import numpy as np

from coterie.segments.findings import Example, RowMap
from coterie.segments.profile import Grouping
from coterie.table.columns import Quantity
from coterie.table.preparation import Features
from coterie.table.read import Table
from coterie.table.roles import REPEATED_ID
from coterie.table.schema import TypedTable
from coterie.table.wording import shortened

_TYPICAL_ROWS = 3
_ODD_ROWS = 10
_MAP_ROWS = 1_500


class Examples:
    def __init__(self, table: Table, typed: TypedTable, grouping: Grouping) -> None:
        self._cells, self._typed, self._grouping = table.cells, typed, grouping
        self._positions = table.stream.positions if table.stream else range(table.rows)

        def preference(name: str) -> tuple[bool, bool, bool]:
            reason = typed.roles[name].reason
            return reason != "as asked", reason == REPEATED_ID, bool(reason)

        ids = [name for name, role in typed.roles.items() if role.name == "id"]
        self._id = min(ids, key=preference, default=None)

    def label(self, row: int) -> str:
        return self._text(self._id, row) if self._id else f"Row {self._positions[row] + 1:,}"

    def typical(
        self, segment: int, distances: np.ndarray, columns: Sequence[str]
    ) -> tuple[Example, ...]:
        """The rows nearest the centre, those with these columns filled first."""
        rows = np.flatnonzero(self._grouping.segments == segment)
        if len(rows) > 50:
            rows = rows[np.argpartition(distances[rows], 50)[:50]]
        quantities = [c for c in self._typed.clustered if isinstance(c, Quantity)]
        gaps = sum((np.isnan(c.values[rows]) for c in quantities), np.zeros(len(rows), int))
        nearest = rows[np.lexsort([rows, distances[rows].round(9), gaps])][:_TYPICAL_ROWS]
        return tuple(self._example(int(row), columns) for row in nearest)

    def furthest(self, outliers: np.ndarray, distances: np.ndarray) -> tuple[Example, ...]:
        """The oddest outliers, each with the numbers that make it so."""
        rows = np.flatnonzero(outliers)
        quantities = [c for c in self._typed.clustered if isinstance(c, Quantity)]
        scores = np.zeros((len(quantities) + 1, len(rows)))
        for position, quantity in enumerate(quantities):
            usual = quantity.values[self._grouping.sample]
            if len(usual := usual[~np.isnan(usual)]):
                low, middle, high = np.quantile(usual, [0.02, 0.5, 0.98])
                away = np.nan_to_num(quantity.values[rows] - middle)
                reach = np.where(away > 0, high - middle, middle - low)
                scores[position] = np.abs(away) / np.maximum(reach, np.ptp(usual) / 1e3 or 1)
        examples = []
        for odd in np.lexsort([-distances[rows], -scores.max(axis=0)])[:_ODD_ROWS]:
            worst = np.argsort(-scores[:, odd])[:2]
            columns = [quantities[i].name for i in worst if scores[i, odd] > 1]
            examples.append(self._example(int(rows[odd]), columns))
        return tuple(examples)

    def _example(self, row: int, columns: Sequence[str]) -> Example:
        cells = tuple((name, self._text(name, row)) for name in columns)
        return Example(self.label(row), int(self._grouping.segments[row]), cells)

    def _text(self, column: str, row: int) -> str:
        value = self._cells[column][row]
        text = f"{value:.12g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")
        return "–" if value is None else shortened(text)


def map_rows(
    features: Features, typed: TypedTable, centres: np.ndarray, grouping: Grouping
) -> RowMap:
    """Two numbers as they are; anything else on its first two principal components."""
    rows, segments = grouping.sample, grouping.segments
    if len(rows) > _MAP_ROWS:
        rows = np.random.default_rng(0).permutation(rows)
        firsts = rows[np.unique(segments[rows], return_index=True)[1]]
        rows = np.union1d(rows[:_MAP_ROWS], firsts)  # so that the smallest segment shows
    columns, preparation = typed.clustered, features.preparation
    plain = [c for c in columns if isinstance(c, Quantity) and not c.is_date]
    if len(columns) == len(plain) == 2 and not any(r.log_scale for r in preparation.numbers):
        points = np.column_stack([column.values[rows] for column in plain])
        return RowMap(points, segments[rows], (plain[0].name, plain[1].name), None)

    X = features.matrix(rows)
    X = np.where(np.isnan(X), centres[segments[rows]], X)
    X -= X.mean(axis=0)
    X /= np.abs(X).max() or 1
    variances, directions = np.linalg.eigh(X.T @ X)
    points, titles = np.zeros((len(rows), 2)), ["", ""]
    for axis, direction in enumerate(directions.T[::-1][:2]):
        direction = direction * np.sign(direction[np.abs(direction).argmax()])
        points[:, axis] = X @ direction
        titles[axis] = _axis_title(direction, preparation.sources)
    explained = float(variances[-2:].sum() / variances.sum()) if variances.any() else 1.0
    return RowMap(points, segments[rows], (titles[0], titles[1]), explained)


def _axis_title(direction: np.ndarray, sources: list[str]) -> str:
    names, owners = np.unique(sources, return_inverse=True)
    parts = np.bincount(owners, direction**2)
    leading = [
        i for i in np.argsort(-parts.round(9), kind="stable")[:2] if parts[i] >= parts.max() / 3
    ]
    return "Follows " + ", ".join(shortened(str(names[i]), 20) for i in leading)

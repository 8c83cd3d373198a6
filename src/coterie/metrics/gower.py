"""Gower's distance for tables of mixed columns with gaps (Gower, Biometrics 27, 1971)."""

from collections.abc import Collection, Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np

from coterie.compute.condensed import row_start
from coterie.compute.jit import kernel
from coterie.compute.memory import require_memory
from coterie.compute.progress import report
from coterie.compute.simd import pointer
from coterie.compute.threads import Team, spans

_STRIP = 512  # pairs whose running sums stay in the first-level cache


def gower(
    table: Any,
    *,
    weights: Mapping[Any, float] | Sequence[float] | None = None,
    categorical: Collection[Any] = (),
    asymmetric: Collection[Any] = (),
    n_jobs: int | None = None,
) -> np.ndarray:
    """Condensed distances from 0 to 1 between the rows of a table, as R's `daisy` gives them.

    A distance is the weighted mean over the columns that both rows have. It is NaN if there are
    none. Numbers, dates and ordered categories (by rank) count their difference over the column's
    range. Text, booleans and other categories count 0 if equal and 1 if not.

    Parameters
    ----------
    table : a pandas or Polars frame, a dict of columns, or rows, whose columns go by number
    weights : one for each column in order, or a dict for those that are not 1
    categorical : columns to compare only as equal or not, such as numeric codes
    asymmetric : 0/1 or boolean columns in which two zeros are no sign of likeness, and are left out
    """
    columns = _columns(table)
    named = weights if isinstance(weights, Mapping) else {}
    for name in (*categorical, *asymmetric, *named):
        if name not in columns:
            raise ValueError(f"The table has no column {name!r}.")
    if weights is None or isinstance(weights, Mapping):
        weights = [named.get(name, 1.0) for name in columns]
    shares = np.array(weights, dtype=np.float64)
    if shares.shape != (len(columns),) or not 0 <= shares.min() <= shares.max() < np.inf:
        raise ValueError(
            f"Expected a finite weight of 0 or more for each of {len(columns)} columns."
        )
    if not shares.any():
        raise ValueError("All weights are zero: at least one column must count.")
    values = np.stack(
        [
            _encode(name, column, name in categorical, name in asymmetric)
            for name, column in columns.items()
        ]
    )
    count = values.shape[1]
    pairs = count * (count - 1) // 2
    require_memory(8 * pairs, f"Gower's distance between {count:,} rows", "Use a sample of them.")
    out, presence = np.empty(pairs), np.array([name in asymmetric for name in columns])

    def fill(span: tuple[int, int]) -> None:
        _fill(values, shares, presence, *span, np.empty(2 * _STRIP), out)
        report("Measuring distances", pairs - (count - span[1]) ** 2 // 2, pairs)

    with Team(n_jobs) as team:
        team.map(fill, spans(count, 1 + (1 << 22) // (1 + values.size)))
    return out


def _columns(table: Any) -> dict[Any, Any]:
    if hasattr(table, "columns"):
        if len(set(table.columns)) < len(table.columns):
            raise ValueError("Two columns have the same name: rename one.")
        table = {name: table[name] for name in table.columns}
    elif not isinstance(table, Mapping):
        rows = table if isinstance(table, np.ndarray) else np.array(table, dtype=object)
        if rows.ndim != 2:
            raise ValueError(f"Expected a table of rows and columns, not shape {rows.shape}.")
        table = dict(enumerate(rows.T))
    if len({len(column) for column in table.values()}) != 1:
        raise ValueError("Expected at least one column, and all columns of the same length.")
    return dict(table)


def _encode(name: Any, column: Any, categorical: bool, asymmetric: bool) -> np.ndarray:
    """Numbers whose differences, capped at 1, are the column's distances. Gaps are NaN."""
    dtype = getattr(column, "dtype", None)
    cells = column.tolist() if isinstance(column, np.ndarray) else list(column)
    if hasattr(column, "isna"):
        cells = [None if gap else cell for cell, gap in zip(cells, column.isna(), strict=True)]
    present = np.array([cell is not None and cell == cell for cell in cells], dtype=bool)
    cells = [cell for cell, there in zip(cells, present, strict=True) if there]
    values = np.full(len(present), np.nan)
    if not cells:
        return values
    if asymmetric:
        if not set(cells) <= {0, 1}:
            raise ValueError(f"Column {name!r} is asymmetric, so it must hold 0 and 1 or booleans.")
        values[present] = cells
        return values
    ordered = getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum"
    quantities = None if categorical else _quantities(cells, dtype, ordered)
    if quantities is None:
        codes: dict[Any, int] = {}
        values[present] = [codes.setdefault(cell, len(codes)) for cell in cells]
        return values
    if not np.isfinite(quantities).all():
        raise ValueError(f"Column {name!r} holds infinity. Replace it, or leave a gap.")
    quantities = quantities / 2 - quantities.min() / 2  # halved, so that the range cannot overflow
    values[present] = quantities / (quantities.max() or 1)
    return values


def _quantities(cells: list[Any], dtype: Any, ordered: bool) -> np.ndarray | None:
    """The cells as numbers; None if they have no order."""
    if ordered:
        ranks = {level: rank for rank, level in enumerate(dtype.categories)}
        return np.array([ranks[cell] for cell in cells], dtype=np.float64)
    if hasattr(dtype, "categories"):
        return None
    if all(isinstance(cell, Number) for cell in cells):
        return np.array(cells, dtype=np.float64)
    if all(hasattr(cell, "toordinal") or hasattr(cell, "total_seconds") for cell in cells):
        return np.array([(cell - cells[0]).total_seconds() for cell in cells])
    return None


@kernel
def _fill(
    values: np.ndarray,
    weights: np.ndarray,
    presence: np.ndarray,
    start: int,
    stop: int,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    columns, count = values.shape
    unlike, compared = pointer(scratch, 0), pointer(scratch, _STRIP)
    for row in range(start, stop):
        for first in range(row + 1, count, _STRIP):
            size = _STRIP if first + _STRIP < count else count - first
            for at in range(size):
                unlike[at] = compared[at] = 0.0
            for column in range(columns):
                own, weight = values[column, row], weights[column]
                others = pointer(values, column * count + first)
                least = 1.0 if presence[column] and own == 0 else 0.0
                for at in range(size):
                    gap = abs(others[at] - own)
                    counts = gap >= least  # false for NaN too
                    unlike[at] += weight * (1.0 if gap > 1 else gap) if counts else 0.0
                    compared[at] += weight if counts else 0.0
            target = pointer(out, row_start(row, count) + first)
            for at in range(size):
                target[at] = unlike[at] / compared[at]

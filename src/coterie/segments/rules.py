"""A few if-then rules that imitate the segments: a small decision tree on round thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coterie.segments.profile import ColumnProfile, Grouping
from coterie.table.columns import Column, Quantity
from coterie.table.display import Display

_MOST_CONDITIONS = 4
_THRESHOLDS = 24
_MOST_COLUMNS = 30  # those that separate the segments best
_GROWN_ROWS = 5_000
_WORTHWHILE = 0.015  # the share of rows that one more rule must put right


@dataclass(frozen=True)
class Rule:
    conditions: tuple[tuple[str, str], ...]  # a column, and what must hold of it
    segment: int
    rows: int  # that meet the conditions
    right: int  # of those, how many are in the segment


@dataclass(frozen=True)
class _Test:
    """`value >= bound` for a quantity, `value == bound` for a category; or the opposite."""

    column: int
    bound: float
    holds: bool = True


@dataclass
class _Node:
    path: tuple[_Test, ...]
    counts: np.ndarray
    children: tuple["_Node", ...] = ()


def find_rules(
    columns: Sequence[Column], profiles: Sequence[ColumnProfile], grouping: Grouping
) -> list[Rule]:
    """Rules grown on a sample and then counted on every row. A blank meets no test of a number."""
    best = sorted(profiles, key=lambda p: (-round(p.separation, 9), p.name))[:_MOST_COLUMNS]
    by_name = {column.name: column for column in columns}
    columns, displays = [by_name[p.name] for p in best], [p.measures[0].display for p in best]
    rows = grouping.sample[:: -(-len(grouping.sample) // _GROWN_ROWS)]
    tests = [_Test(i, bound) for i, c in enumerate(columns) for bound in _bounds(c, rows)]
    if not tests:
        return []
    passes = np.array([_apply(test, columns, rows) for test in tests], np.float32)
    members = np.eye(grouping.k, dtype=np.float32)[grouping.segments[rows]]
    known = np.array([_known(column, rows) for column in columns], np.float32)
    root = _grow((), np.arange(len(rows)), tests, passes, known, members)
    price = max(1.0, _WORTHWHILE * len(rows) * min(1, 4 / grouping.k))

    rules = []
    for leaf in _prune(root, price)[1]:
        if leaf.path:
            met = np.logical_and.reduce([_apply(test, columns, slice(None)) for test in leaf.path])
            segment = int(leaf.counts.argmax())
            right = np.count_nonzero(met & (grouping.segments == segment))
            conditions = _describe(leaf.path, columns, displays)
            rules.append(Rule(conditions, segment, int(np.count_nonzero(met)), int(right)))
    return sorted(rules, key=lambda rule: (rule.segment, -rule.rows))


def _bounds(column: Column, rows: np.ndarray) -> list[float]:
    if not isinstance(column, Quantity):
        counts = np.bincount(column.codes[rows])
        return np.argsort(-counts, kind="stable")[: 1 if len(counts) == 2 else _THRESHOLDS].tolist()
    values = np.sort(column.values[rows])
    values = values[~np.isnan(values)]
    distinct = np.unique(values)
    if len(distinct) < 2:
        return []
    ranks = np.arange(_THRESHOLDS) * len(values) // _THRESHOLDS
    above = np.minimum(np.searchsorted(distinct, values[ranks], "right"), len(distinct) - 1)
    if len(distinct) <= _THRESHOLDS:
        return distinct[1:].tolist()
    # Groups with empty space between them are best parted there.
    above = np.union1d(above, np.argsort(np.diff(distinct))[-_THRESHOLDS // 3 :] + 1)
    middles = (distinct[above] + distinct[above - 1]) / 2
    spread = np.minimum(np.subtract(*np.quantile(distinct, [0.9, 0.1])), 3 * np.abs(middles))
    places = 1 - np.floor(np.log10(np.maximum(spread, 1e-300))).astype(int)
    if not (distinct % 1).any():
        places, middles = np.minimum(places, 0), np.ceil(middles)
    return sorted({round(float(v), int(p)) for v, p in zip(middles, places, strict=True)})


def _apply(test: _Test, columns: Sequence[Column], rows: slice | np.ndarray) -> np.ndarray:
    column = columns[test.column]
    if isinstance(column, Quantity):
        return column.values[rows] >= test.bound if test.holds else column.values[rows] < test.bound
    return (column.codes[rows] == test.bound) == test.holds


def _known(column: Column, rows: np.ndarray) -> np.ndarray:
    return ~np.isnan(column.values[rows]) if isinstance(column, Quantity) else np.ones(len(rows))


def _grow(
    path: tuple[_Test, ...],
    rows: np.ndarray,
    tests: list[_Test],
    passes: np.ndarray,
    known: np.ndarray,
    members: np.ndarray,
) -> _Node:
    """Split by the test that lowers Gini impurity most. A blank goes to neither side."""
    node = _Node(path, members[rows].sum(axis=0, dtype=float))
    deepest = max(_MOST_CONDITIONS, int(np.ceil(np.log2(len(node.counts)))) + 1)
    if len(path) == deepest or node.counts.max() >= 0.98 * len(rows):
        return node
    inside = np.zeros_like(members)
    inside[rows] = members[rows]
    yes = (passes @ inside).astype(float)
    no = (known @ inside)[[test.column for test in tests]] - yes
    purity = sum((side**2).sum(axis=1) / np.maximum(side.sum(axis=1), 1) for side in (yes, no))
    best = int(np.argmax(purity))
    rows = rows[known[tests[best].column, rows] > 0]
    passed = passes[best, rows] > 0
    if passed.any() and not passed.all():
        test = tests[best]
        node.children = tuple(
            _grow(
                (*path, _Test(test.column, test.bound, holds)),
                rows[passed == holds],
                tests,
                passes,
                known,
                members,
            )
            for holds in (True, False)
        )
    return node


def _prune(node: _Node, price: float) -> tuple[float, list[_Node]]:
    """The leaves that get the most rows right, less `price` for each leaf."""
    alone = float(node.counts.max()) - price
    below = [_prune(child, price) for child in node.children]
    if not below or sum(score for score, _ in below) <= alone:
        return alone, [node]
    return sum(score for score, _ in below), [leaf for _, leaves in below for leaf in leaves]


def _describe(
    path: tuple[_Test, ...], columns: Sequence[Column], displays: Sequence[Display]
) -> tuple[tuple[str, str], ...]:
    conditions = []
    for position in dict.fromkeys(test.column for test in path):
        column, show = columns[position], displays[position]
        held = [test.bound for test in path if test.column == position and test.holds]
        failed = [test.bound for test in path if test.column == position and not test.holds]
        if isinstance(column, Quantity):
            least, under = ("on or after", "before") if column.is_date else ("at least", "under")
            parts = [f"{least} {show(max(held), exact=True)}"] if held else []
            parts += [f"{under} {show(min(failed), exact=True)}"] if failed else []
            text = "is " + " but ".join(parts)
        elif held or len(column.labels) == 2:
            text = f"is {column.labels[int(held[0] if held else 1 - failed[0])]}"
        else:
            text = "is not " + " or ".join(column.labels[int(code)] for code in failed)
        conditions.append((column.name, text))
    return tuple(conditions)

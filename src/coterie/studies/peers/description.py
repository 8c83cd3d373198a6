"""The factors, the groups and the rows that stand out, in the table's own terms."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from coterie.studies.peers.context import Context, Material
from coterie.studies.peers.findings import Entry, Factor, Group
from coterie.studies.peers.groups import members_of
from coterie.studies.peers.measure import Measure
from coterie.studies.peers.standing import Standing
from coterie.studies.peers.trial import Trial
from coterie.table.columns import Category, Column, Quantity
from coterie.table.display import display_for
from coterie.table.schema import plain_column
from coterie.table.wording import shortened

_LISTED = 10
_MOST_FACTORS, _LEAST_SHARE = 6, 0.005
_DESCRIBED = 3  # columns in a group's description


def row_names(material: Material) -> pl.Series:
    """The id that the user named, or else the first that was found, or else the row's number."""
    cells, roles = material.table.cells, material.roles
    numbers = "row " + pl.int_range(1, cells.height + 1, eager=True).cast(pl.String)
    ids = [name for name, role in roles.items() if role.name == "id"]
    ids.sort(key=lambda name: (roles[name].reason != "as asked", "repeats" in roles[name].reason))
    if not ids or cells[ids[0]].dtype.is_nested():
        return numbers
    names = plain_column(cells[ids[0]])
    texts = names.cast(pl.String).str.strip_chars().replace("", None)
    return (texts.str.strip_suffix(".0") if names.dtype.is_float() else texts).fill_null(numbers)


def describe_factors(context: Context, trial: Trial, measure: Measure) -> tuple[Factor, ...]:
    factors = trial.factors
    effects = factors.effects(factors.basis.of(context.X[trial.rows]))

    def span(size: float) -> str:
        return measure.display(size) if trial.floor is None else f"{np.expm1(size):,.0%}"

    shares = factors.strengths**2 / (factors.strengths**2).sum()
    columns = [context.columns[place] for place in factors.columns[:_MOST_FACTORS]]
    return tuple(
        Factor(column.name, float(share), _effect_text(column, trial.rows, effect, span))
        for column, share, effect in zip(columns, shares, effects.T, strict=False)
        if share >= _LEAST_SHARE
    )


def _effect_text(
    column: Column, rows: np.ndarray, effect: np.ndarray, span: Callable[[float], str]
) -> str:
    if isinstance(column, Category):
        codes = column.codes[rows]
        sizes = np.bincount(codes)
        levels = np.flatnonzero(sizes >= min(0.02 * len(rows), np.sort(sizes)[-2:].min()))
        means = np.bincount(codes, effect)[levels] / np.maximum(sizes[levels], 1)
        low, high = (
            shortened(column.labels[levels[i]], 30) for i in (means.argmin(), means.argmax())
        )
        return f"{span(np.ptp(means))} higher for {high} than for {low}"
    known = ~np.isnan(column.values[rows])
    values, effect = column.values[rows][known], effect[known]
    if not len(values) or not np.ptp(values) or not np.ptp(effect):
        return ""
    order, shown = np.argsort(values), _display(column)
    usual = order[len(order) // 10 : len(order) - len(order) // 10]
    usual = usual if np.ptp(effect[usual]) else order
    low, high = usual[effect[usual].argmin()], usual[effect[usual].argmax()]
    size = span(effect[high] - effect[low])
    return f"{size} higher at {shown(values[high])} than at {shown(values[low])}"


def _display(column: Quantity) -> Callable[[float], str]:
    sample = column.values[:: 1 + len(column.values) // 10_000]
    sample = sample[~np.isnan(sample)]
    return partial(display_for(column, sample), exact=not (sample % 1).any())


def describe_groups(
    columns: list[Column], measure: Measure, labels: np.ndarray
) -> tuple[Group, ...]:
    """By the first few of `columns`."""
    members = members_of(labels)
    describers = [_describer(column) for column in columns[:_DESCRIBED]]
    groups = []
    for number, rows in enumerate(members, 1):
        values = measure.values[rows[measure.counts[rows]]]
        words = "; ".join(describe(rows) for describe in describers) if len(members) > 1 else "all"
        figures = float(values.mean()), float(values.min()), float(values.max())
        groups.append(Group(number, len(rows), *figures, words))
    return tuple(groups)


def _describer(column: Column) -> Callable[[np.ndarray], str]:
    name = shortened(column.name, 30)
    if isinstance(column, Quantity):
        shown = _display(column)

    def describe(rows: np.ndarray) -> str:
        """What at least four rows in five have."""
        if isinstance(column, Category):
            sizes = np.bincount(column.codes[rows])
            order = np.argsort(-sizes, kind="stable")
            common = order[: 1 + np.searchsorted(np.cumsum(sizes[order]), 0.8 * len(rows))]
            levels = " or ".join(shortened(column.labels[level], 30) for level in common[:3])
            return f"{name} {levels if len(common) <= 3 else 'mixed'}"
        values = np.sort(column.values[rows])
        values = values[~np.isnan(values)]
        if not len(values):
            return f"{name} blank"
        ends = shown(values[len(values) // 10]), shown(values[-1 - len(values) // 10])
        return f"{name} {' to '.join(dict.fromkeys(ends))}"

    return describe


def list_rows(
    measure: Measure, standing: Standing, names: pl.Series, nearest: np.ndarray, matched: np.ndarray
) -> dict[str, tuple[Entry, ...]]:
    before, after = standing.ranks_before, standing.ranks_after
    known = np.flatnonzero(~np.isnan(after))

    def entry(row: int) -> Entry:
        return Entry(
            name=names[row],
            group=int(standing.labels[row]) + 1,
            value=float(measure.values[row]),
            benchmark=float(standing.benchmarks[row]),
            gap=float(standing.gaps[row]),
            gap_share=float(standing.gap_shares[row]),
            percentile=float(standing.percentiles[row]),
            rank_before=int(before[row]),
            rank_after=int(after[row]),
            peers=tuple(names[peer] for peer in nearest[row].tolist() if peer >= 0),
            well_matched=bool(matched[row]),
        )

    def first(keys: np.ndarray, below: float = np.inf) -> tuple[Entry, ...]:
        rows = known[np.argsort(keys[known], kind="stable")[: min(_LISTED, len(known) // 2)]]
        return tuple(entry(row) for row in rows.tolist() if keys[row] < below)

    moves = after - before
    return {
        "best": first(after),
        "worst": first(-after),
        "risen": first(moves, 0),
        "fallen": first(-moves, 0),
    }

"""Whether new rows differ from those that a model was fitted on.

A change must be both real and material. Real: a two-sample test rejects chance, at a level shared
out among all the tests. Material: the share of rows in some range or level has moved far enough to
matter, since with enough rows the smallest change is real.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from coterie.segments.census import Census
from coterie.segments.model import Model
from coterie.table.columns import BLANK, Quantity
from coterie.table.display import Display, display_for, share_text
from coterie.table.preparation import CategoryRecipe, NumberRecipe
from coterie.table.wording import shortened

FALSE_ALARMS = 0.005  # at most this share of samples from an unchanged source raise an alarm
_MATERIAL, _MATERIAL_IF_DOUBLED = 0.05, 0.02  # changes in a share of rows
_MATERIAL_RANKS = 0.035  # a shift that moves 5% of rows across the median moves mean ranks this far
_LEAST_RANKED = 20
_MOST_BANDS = 5

Bands = tuple[tuple[str, float, float], ...]  # a range or level, its share then, and now


@dataclass(frozen=True)
class Shift:
    """How one column, or the segments' shares, compare with the training rows."""

    name: str
    drifted: bool
    size: float  # the change in the share of rows that `text` describes
    text: str
    bands: Bands


@dataclass(frozen=True)
class Drift:
    segments: Shift
    columns: tuple[Shift, ...]  # those that drifted first, then by size

    def __bool__(self) -> bool:
        return self.segments.drifted or any(column.drifted for column in self.columns)


@dataclass(frozen=True)
class _Events:
    """Things that may be true of a row, each counted among some rows then and now."""

    phrases: list[str]
    then: np.ndarray
    now: np.ndarray
    rows_then: np.ndarray | int
    rows_now: np.ndarray | int


def find_drift(model: Model, now: Census) -> Drift:
    then, preparation = model.training.census, model.preparation
    phrases = [f"are in segment {i}" for i in range(1, len(model.names) + 1)]
    shares = _Events(phrases, then.sizes, now.sizes, then.rows, now.rows)
    subjects: list[tuple[str, _Events, Bands, float]] = [("segments", shares, (), 0.0)]
    for position, recipe in enumerate(preparation.numbers):
        subjects.append((recipe.column, *_of_number(recipe, position, then, now)))
    for levelled, old, new in zip(preparation.categories, then.levels, now.levels, strict=True):
        subjects.append((levelled.column, *_of_category(levelled, old.sum(0), new.sum(0)), 0.0))

    # Half of the false alarms go to the shares, and half to the ranks of numbers.
    events_limit = _limit(sum(len(events.phrases) for _, events, _, _ in subjects))
    ranks_limit = _limit(len(preparation.numbers))
    segments, *columns = (
        _judge(name, events, bands, events_limit, ranks > ranks_limit)
        for name, events, bands, ranks in subjects
    )
    return Drift(segments, tuple(sorted(columns, key=lambda c: (not c.drifted, -c.size))))


def number_display(recipe: NumberRecipe, edges: np.ndarray) -> Display:
    return display_for(Quantity(recipe.column, recipe.format, edges), edges)


def level_labels(recipe: CategoryRecipe) -> list[str]:
    pairs = zip(recipe.levels, recipe.spellings, strict=True)
    return ["blank" if key == BLANK else shortened(next(iter(own), key)) for key, own in pairs]


def _limit(tests: int) -> float:
    return -NormalDist().inv_cdf(FALSE_ALARMS / 4 / max(1, tests))


def _judge(name: str, events: _Events, bands: Bands, limit: float, ranks_moved: bool) -> Shift:
    then = events.then / np.maximum(events.rows_then, 1)
    now = events.now / np.maximum(events.rows_now, 1)
    sizes = np.abs(now - then) * (np.minimum(events.rows_then, events.rows_now) > 0)
    doubled = sizes >= np.minimum(np.minimum(then, now), 1 - np.maximum(then, now))
    material = sizes >= np.where(doubled, _MATERIAL_IF_DOUBLED, _MATERIAL)
    alarms = material & (_surprise(events) > limit)
    clearest = int(np.argmax(sizes + alarms))
    text = (
        f"{share_text(now[clearest])} {events.phrases[clearest]}, "
        f"against {share_text(then[clearest])} when fitted"
    )
    return Shift(name, bool(alarms.any() or ranks_moved), float(sizes[clearest]), text, bands)


def _surprise(events: _Events) -> np.ndarray:
    """The root of each 2 × 2 table's likelihood-ratio statistic, with Yates's correction."""
    then, now = events.then.astype(float), events.now.astype(float)
    seen = np.array([[then, events.rows_then - then], [now, events.rows_now - now]])
    expected = seen.sum(0, keepdims=True) * seen.sum(1, keepdims=True) / seen.sum((0, 1)).clip(1)
    seen += np.clip(expected - seen, -0.5, 0.5)
    ratios = np.divide(seen, expected, out=np.ones_like(seen), where=(seen > 0) & (expected > 0))
    return np.sqrt(np.maximum(2 * (seen * np.log(ratios)).sum((0, 1)), 0))


def _of_number(
    recipe: NumberRecipe, position: int, then: Census, now: Census
) -> tuple[_Events, Bands, float]:
    display = number_display(recipe, then.edges[position])
    edges = [display(edge, exact=True) for edge in then.edges[position]]
    up_to, over = ("until", "after") if display.kind == "date" else ("up to", "over")
    known = [int(census.known[position].sum()) for census in (then, now)]
    above = [census.above[position] for census in (then, now)]
    events = _Events(
        ["are blank", *(f"are {over} {edge}" for edge in edges)],
        np.array([then.rows - known[0], *above[0]]),
        np.array([now.rows - known[1], *above[1]]),
        np.array([then.rows, *[known[0]] * len(edges)]),
        np.array([now.rows, *[known[1]] * len(edges)]),
    )
    wanted = known[0] * np.linspace(1, 0, _MOST_BANDS + 1)[1:-1]
    cuts = np.unique([np.abs(above[0] - count).argmin() for count in wanted] if edges else [])
    cuts = cuts.astype(int)
    labels = [*(f"{up_to} {edges[i]}" for i in cuts), *(f"{over} {edges[i]}" for i in cuts[-1:])]
    counts = [
        [*-np.diff([total, *own[cuts], 0]), census.rows - total]
        for total, own, census in zip(known, above, (then, now), strict=True)
    ]
    bins = [-np.diff([total, *own, 0]) for total, own in zip(known, above, strict=True)]
    return events, _bands([*(labels or ["any"]), "blank"], *counts), _rank_surprise(*bins)


def _rank_surprise(then: np.ndarray, now: np.ndarray) -> float:
    """Mann and Whitney's z for counts in ordered bins; 0 if the shift is not material."""
    rows_then, rows_now = then.sum(), now.sum()
    if min(rows_then, rows_now) < _LEAST_RANKED:
        return 0.0
    pooled = (then + now) / (rows_then + rows_now)
    ranks = np.cumsum(pooled) - pooled / 2
    variance = pooled @ (ranks - 0.5) ** 2
    shift = abs(ranks @ now / rows_now - ranks @ then / rows_then)
    if shift < _MATERIAL_RANKS or variance < 0.04:  # mostly one value: z is far from normal
        return 0.0
    return float(shift / np.sqrt(variance * (1 / rows_then + 1 / rows_now)))


def _of_category(
    recipe: CategoryRecipe, then: np.ndarray, now: np.ndarray
) -> tuple[_Events, Bands]:
    labels = level_labels(recipe)
    phrases = [*(f"are {label}" for label in labels), "have a rare value", "have a new value"]
    events = _Events(phrases, then, now, int(then.sum()), int(now.sum()))
    changes = np.abs(now / now.sum() - then / then.sum())[: len(labels)]
    shown = np.argsort(-changes, kind="stable")[:_MOST_BANDS]
    shown = shown[np.argsort(-then[shown], kind="stable")]
    counts = [[*own[shown], own[:-1].sum() - own[shown].sum(), own[-1]] for own in (then, now)]
    return events, _bands([*(labels[i] for i in shown), "others", "new values"], *counts)


def _bands(labels: Sequence[str], then: Sequence[int], now: Sequence[int]) -> Bands:
    return tuple(
        (label, float(old / sum(then)), float(new / sum(now)))
        for label, old, new in zip(labels, then, now, strict=True)
        if old or new
    )

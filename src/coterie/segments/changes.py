"""What is reported of new rows under a model, made from their tally alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from coterie.segments.assign import Tally
from coterie.segments.census import Census
from coterie.segments.drift import Drift, find_drift, level_labels, number_display
from coterie.segments.model import Model
from coterie.table.display import Display
from coterie.table.reading import Flaws

_MOST_LEVELS = 4


@dataclass(frozen=True)
class Change:
    """A number's mean or a level's share in each segment, when the model was fitted and now."""

    label: str
    display: Display
    then: np.ndarray
    now: np.ndarray
    effects: np.ndarray  # the change, in about the column's standard deviations


@dataclass(frozen=True)
class Assessment:
    source: str
    command: str
    model: Model
    tally: Tally
    notes: tuple[str, ...]
    roles: Mapping[str, str]
    roll_up: Mapping[str, object] | None

    @cached_property
    def drift(self) -> Drift:
        return find_drift(self.model, self.tally.census)

    @cached_property
    def changes(self) -> tuple[Change, ...]:
        return compare(self.model, self.tally.census)

    @property
    def rows(self) -> int:
        return self.tally.census.rows

    @property
    def shares(self) -> np.ndarray:
        return self.tally.census.sizes / self.rows

    @property
    def fitted_shares(self) -> np.ndarray:
        return self.model.training.census.sizes / self.model.training.census.rows

    def summary(self) -> dict[str, Any]:
        model, training, sizes = self.model, self.model.training, self.tally.census.sizes
        withinss, betweenss = self.tally.sums_of_squares(model.centres)
        segments = [
            {
                "id": i + 1,
                "name": name,
                "size": int(sizes[i]),
                "share": float(self.shares[i]),
                "fitted_share": float(self.fitted_shares[i]),
                "stability": training.stability[i],
                "withinss": float(withinss[i]),
            }
            for i, name in enumerate(model.names)
        ]
        return {
            "rows": self.rows,
            "k": len(segments),
            "method": model.method,
            "converged": training.converged,
            "totss": float(withinss.sum() + betweenss),
            "tot_withinss": float(withinss.sum()),
            "betweenss": betweenss,
            "verdict": training.verdict,
            "columns": self.roles,
            "segments": segments,
            **drift_summary(self.drift, self.tally.flaws),
            "outliers": self.tally.outliers,
            **({"roll_up": self.roll_up} if self.roll_up else {}),
            "notes": self.notes,
            "command": self.command,
        }


def assess(
    model: Model,
    tally: Tally,
    source: str,
    headings: Mapping[str, str | None],
    notes: Sequence[str],
    command: str,
    roll_up: Mapping[str, object] | None = None,
) -> Assessment:
    """`headings` gives each of the table's columns its name in the model, as `model_names` does."""
    notes = [*notes, *tally.flaws.notes()]
    if model.prototypes and model.prototypes.agreement < 1:
        notes.append(
            "Rows go to the nearest of a few points that stand for each segment. On the rows that "
            f"the tree was built from, this agrees with it {model.prototypes.agreement:.1%} of "
            "the time."
        )
    roles = {own: model.training.roles.get(name or "", "ignored") for own, name in headings.items()}
    return Assessment(source, command, model, tally, tuple(notes), roles, roll_up)


def drift_summary(drift: Drift, flaws: Flaws) -> dict[str, Any]:
    """The keys that `assign` and `refresh` add to summary.json."""

    def entry(shift: Any) -> dict[str, Any]:
        return {"drift": shift.drifted, "change": shift.size, "text": shift.text}

    return {
        "drift": bool(drift),
        "drift_in_segments": entry(drift.segments),
        "drift_in_columns": {shift.name: entry(shift) for shift in drift.columns},
        "unseen_categories": flaws.by_column("unseen"),
        "unparsed_cells": flaws.by_column("unread"),
        "blank_cells": flaws.by_column("blank"),
    }


def compare(model: Model, now: Census) -> tuple[Change, ...]:
    """Each segment's averages beside its fitted ones, with the largest changes first."""
    then, changes = model.training.census, []
    with np.errstate(all="ignore"):
        for position, recipe in enumerate(model.preparation.numbers):
            old, new, edges = then.means[position], now.means[position], then.edges[position]
            spread = np.ptp(edges[1:-1] if len(edges) > 8 else edges) / 3 if len(edges) else 0
            effects = (new - old) / max(spread, np.std(old[np.isfinite(old)]), 1e-300)
            changes.append(Change(recipe.column, number_display(recipe, edges), old, new, effects))
        for position, levelled in enumerate(model.preparation.categories):
            labels = level_labels(levelled)
            old, new = (own.levels[position].T / own.sizes for own in (then, now))
            commonest = np.argsort(-then.levels[position].sum(axis=0)[: len(labels)], kind="stable")
            for level in commonest[: 1 if len(labels) == 2 else _MOST_LEVELS]:
                label, effects = f"{levelled.column}: {labels[level]}", 2.5 * (new - old)[level]
                changes.append(Change(label, Display("share"), old[level], new[level], effects))
    changes = [
        Change(**vars(c) | {"effects": np.nan_to_num(c.effects).clip(-9, 9)}) for c in changes
    ]
    return tuple(sorted(changes, key=lambda change: -np.abs(change.effects) @ now.sizes))

"""Fitting a model to each segment, and sending rows to theirs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from coterie.kmeans.fit import fit_kmeans
from coterie.kmeans.predict import nearest_centres

FEWEST_ROWS = 30
FEWEST_OF_A_CLASS = 5
_CENTRE_ROWS = 10_000


class Learner(Protocol):
    @property
    def classes(self) -> int:
        """How many there are, or 0 for a number."""

    def take(self, X: Any, rows: np.ndarray) -> Any: ...

    def fit(self, X: Any, y: np.ndarray, overall: Any) -> Any:
        """A model of these rows. `overall` is that of all rows, or None while that is fitted."""

    def predict(self, model: Any, X: Any) -> np.ndarray:
        """Rows × outputs."""


@dataclass(frozen=True)
class Rows:
    inputs: Any  # what the models see
    space: np.ndarray  # what the segments are found in


@dataclass(frozen=True)
class Parts:
    centres: np.ndarray  # the largest segment first
    overall: Any
    models: tuple[Any, ...]  # None for a segment that falls back on the overall model

    def segments(self, rows: Rows, n_jobs: int | None = 1) -> np.ndarray:
        if len(self.centres) == 1:
            return np.zeros(len(rows.space), np.int32)
        return nearest_centres(rows.space, self.centres, n_jobs)

    def answers(
        self, learner: Learner, rows: Rows, segments: np.ndarray, ask: Callable[[Any, Any], Any]
    ) -> np.ndarray:
        """What `ask(model, inputs)` gives for each row, under the model of its segment."""
        members = _members(segments, len(self.models))
        answers = np.concatenate(
            [
                ask(self.overall if model is None else model, learner.take(rows.inputs, own))
                for model, own in zip(self.models, members, strict=True)
                if len(own)
            ]
        )
        in_order = np.empty_like(answers)
        in_order[np.concatenate(members)] = answers
        return in_order


def fit_parts(
    learner: Learner,
    rows: Rows,
    y: np.ndarray,
    ks: Sequence[int],
    seed: int,
    fewest: int = FEWEST_ROWS,
) -> list[Parts]:
    """The models for each k. Centres come from a sample, and every model sees all of its rows."""
    overall, sample = learner.fit(rows.inputs, y, None), rows.space
    if len(sample) > _CENTRE_ROWS:
        sample = sample[np.random.default_rng(seed).choice(len(y), _CENTRE_ROWS, replace=False)]

    def model_of(own: np.ndarray) -> Any:
        if len(own) == len(y) or len(own) < fewest:
            return None
        if learner.classes and np.count_nonzero(np.bincount(y[own]) >= FEWEST_OF_A_CLASS) < 2:
            return None
        return learner.fit(learner.take(rows.inputs, own), y[own], overall)

    def parts_for(k: int) -> Parts:
        if k == 1:
            return Parts(sample.mean(axis=0, keepdims=True), overall, (None,))
        fit = fit_kmeans(sample, min(k, len(sample)), seed=seed, n_jobs=1)
        centres = fit.centres[: fit.found]
        labels = fit.labels if sample is rows.space else nearest_centres(rows.space, centres, 1)
        members = _members(labels, len(centres))
        order = np.argsort([-len(own) for own in members], kind="stable")
        return Parts(centres[order], overall, tuple(model_of(members[i]) for i in order))

    return [parts_for(k) for k in ks]


def predictions_by_k(learner: Learner, fitted: Sequence[Parts], rows: Rows) -> np.ndarray:
    """k × rows × outputs."""
    return np.array([p.answers(learner, rows, p.segments(rows), learner.predict) for p in fitted])


def _members(segments: np.ndarray, k: int) -> list[np.ndarray]:
    return [np.flatnonzero(segments == segment) for segment in range(k)]

"""Dealing rows into folds, and choosing k from held-out scores."""

from collections.abc import Sequence

import numpy as np

from coterie.estimators.segmented.scores import Score

FOLDS = 5
MOST_SEGMENTS = 8
_CLEAR = 2.5  # standard errors; more than the usual 2, since several k get a try
_WORTHWHILE = 0.01  # of what the single model leaves to gain: enough rows make any gain clear
_CHOOSING_ROWS = 60_000


def candidate_ks(rows: int, features: int, most: int, fewest: int) -> list[int]:
    """From 1, for as long as an average segment has enough rows to fit a model to."""
    return list(range(1, max(1, min(most, rows // max(2 * fewest, features))) + 1))


def deal_folds(
    y: np.ndarray, count: int, rng: np.random.Generator, groups: np.ndarray | None = None
) -> np.ndarray:
    """Each row's fold. Rows are dealt in order of y, so every fold gets its share of each class."""
    if groups is not None:
        return deal_folds(np.bincount(groups, y) / np.bincount(groups), count, rng)[groups]
    shuffled = rng.permutation(len(y))
    hands = rng.permuted(np.tile(np.arange(count), (-(-len(y) // count), 1)), axis=1)
    folds = np.empty(len(y), np.intp)
    folds[shuffled[np.argsort(y[shuffled], kind="stable")]] = hands.ravel()[: len(y)]
    return folds


def choosing_rows(y: np.ndarray, classes: int, rng: np.random.Generator) -> np.ndarray:
    """Enough rows to choose k on. Common classes are thinned first, which leaves AUC as it was."""
    kinds = y if classes else np.zeros(len(y), np.intp)
    counts = np.bincount(kinds)
    kept = np.minimum(1, _CHOOSING_ROWS / len(counts) / np.maximum(counts, 1))
    return np.flatnonzero(rng.random(len(y)) < (kept[kinds] if len(y) > _CHOOSING_ROWS else 1))


def is_clear(gain: Score, single: Score, errors: float = _CLEAR) -> bool:
    return gain.value > max(errors * gain.noise, _WORTHWHILE * (1 - single.value), 1e-6)


def choose(scores: Sequence[Score], classes: int) -> int:
    """The position of the score to take. The first is the single model's, which wins by default.

    Of those that clearly beat both it and guessing, it is the first within the noise of the best.
    """
    single, guessing = scores[0], 0.5 if classes else 0.0
    clear = [
        position
        for position, own in enumerate(scores)
        if is_clear(own - single, single) and own.value - guessing > _CLEAR * own.noise
    ]
    if not clear:
        return 0
    best = max((scores[position] for position in clear), key=lambda own: own.value)
    return next(i for i in clear if (gap := best - scores[i]).value <= gap.noise)

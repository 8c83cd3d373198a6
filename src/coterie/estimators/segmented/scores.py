"""How good held-out predictions are, and how far that could be luck.

The score is AUC, averaged over each class against the rest, or R² for a number. Its noise comes
from each row's influence on it, which for AUC is the method of DeLong, DeLong and Clarke-Pearson
(1988). Two scores on the same rows share most of their luck, so their difference is far surer.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Score:
    value: float
    influence: np.ndarray  # of each row, or of each group of rows; they sum to 0

    @property
    def noise(self) -> float:
        """The standard error."""
        return float(np.linalg.norm(self.influence))

    def __sub__(self, other: "Score") -> "Score":
        return Score(self.value - other.value, self.influence - other.influence)


def score(
    predictions: np.ndarray, y: np.ndarray, classes: int, groups: np.ndarray | None = None
) -> Score:
    """`predictions` is rows × outputs. Rows of one group are lucky or unlucky together."""
    if not classes:
        parts = [_r_squared(predictions[:, 0], y)]
    elif classes == 2:
        parts = [auc(predictions[:, 0], y == 1)]
    else:
        parts = [auc(predictions[:, own], y == own) for own in np.unique(y)]
    influence = np.mean([part.influence for part in parts], axis=0)
    value = float(np.mean([part.value for part in parts]))
    return Score(value, influence if groups is None else np.bincount(groups, influence))


def auc(scores: np.ndarray, positive: np.ndarray) -> Score:
    """The chance that a positive row outranks a negative one; NaN unless both kinds occur."""
    ties, hits, misses = _ranked(scores, positive)
    if not (hits.any() and misses.any()):
        return Score(np.nan, np.zeros(len(scores)))
    beaten = (misses.cumsum() - misses / 2) / misses.sum()
    beating = 1 - (hits.cumsum() - hits / 2) / hits.sum()
    value = float(beaten @ hits / hits.sum())
    influences = (beaten - value) / hits.sum(), (beating - value) / misses.sum()
    return Score(value, np.where(positive, influences[0][ties], influences[1][ties]))


def average_precision(scores: np.ndarray, positive: np.ndarray) -> float:
    _, hits, misses = _ranked(-scores, positive)
    return float(hits @ (hits.cumsum() / (hits + misses).cumsum()) / hits.sum())


def _ranked(scores: np.ndarray, positive: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's place among the distinct scores, and the positives and negatives at each."""
    _, ties, counts = np.unique(scores, return_inverse=True, return_counts=True)
    hits = np.bincount(ties, positive, len(counts))
    return ties, hits, counts - hits


def _r_squared(predictions: np.ndarray, y: np.ndarray) -> Score:
    unit = np.ptp(y)
    if not unit:
        return Score(np.nan, np.zeros(len(y)))
    errors, spreads = ((y - predictions) / unit) ** 2, ((y - y.mean()) / unit) ** 2
    left = errors.sum() / spreads.sum()
    return Score(float(1 - left), (left * spreads - errors) / spreads.sum())

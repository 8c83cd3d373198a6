"""All that is said of a prediction, as plain data."""

from dataclasses import dataclass

import numpy as np

from coterie.table.display import Display
from coterie.table.roles import Role

NINETY_FIVE = 1.96  # standard errors


@dataclass(frozen=True)
class Quality:
    """Of some predictions. `score` is AUC for classes, and R² for a number."""

    score: float
    noise: float  # one standard error
    others: dict[str, float]  # average precision and accuracy; or rmse and mae
    caught: (
        np.ndarray | None
    )  # of two classes: the positives among each top 0.5% of rows, and so on


@dataclass(frozen=True)
class Candidate:
    k: int
    score: float
    noise: float
    gain: float  # over the single model
    gain_noise: float


@dataclass(frozen=True)
class Part:
    """A segment or a class, and how the models do on its held-out rows."""

    name: str
    size: int
    outcome: float  # the target's mean or the positive share; NaN for several classes
    falls_back: bool
    single: float  # AUC, or for a number the root mean square error
    segmented: float


@dataclass(frozen=True)
class Driver:
    label: str
    step: str  # the change that the effects are for
    effects: np.ndarray  # in the single model, then in each segment; NaN where it does not vary


@dataclass(frozen=True)
class Findings:
    source: str
    rows: int
    scored_rows: int
    target: str
    labels: tuple[str, ...]
    display: Display
    outcome: float
    spread: float  # the standard deviation of a number; 1 for classes
    k: int
    k_was_given: bool
    fold_ks: tuple[int, ...]
    candidates: tuple[Candidate, ...]
    saved: Quality
    single: Quality
    boosted: Quality
    guessed: Quality  # of always answering the mean, or the commonest class
    gain_noise: float
    helps: bool
    verdict: tuple[str, str]  # a headline and its reason
    segments: tuple[Part, ...]
    classes: tuple[Part, ...]  # if there are more than two
    drivers: tuple[Driver, ...]
    pairs: np.ndarray  # for a number: some rows' held-out prediction, and their value
    choosing_rows: int
    roles: dict[str, Role]
    notes: tuple[str, ...]
    cautions: tuple[str, ...]
    command: str

    @property
    def metric(self) -> str:
        return metric_name(self.labels)


@dataclass(frozen=True)
class Share:
    name: str
    size: int
    share: float
    fitted_share: float
    mean_prediction: float  # NaN for several classes


@dataclass(frozen=True)
class Scoring:
    """Of new rows that a saved model scored."""

    source: str
    rows: int
    target: str
    labels: tuple[str, ...]
    segments: tuple[Share, ...]
    quality: Quality | None  # if the table holds outcomes
    fitted_score: float
    drift: bool
    verdict: tuple[str, str]
    notes: tuple[str, ...]
    cautions: tuple[str, ...]
    command: str


def metric_name(labels: tuple[str, ...]) -> str:
    return "AUC" if labels else "R²"

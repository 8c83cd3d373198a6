"""All that is needed to give a row its segment, to notice drift, and to refit."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from coterie.segments.census import Census
from coterie.table.preparation import Preparation
from coterie.table.rollup import RollUp
from coterie.table.scaling import Scale


@dataclass(frozen=True)
class Prototypes:
    """Several points for each segment of a tree, whose segments need not be round."""

    points: np.ndarray
    segments: np.ndarray  # whose each point is, from 0
    agreement: float  # the share of training rows whose nearest point has the tree's segment


@dataclass(frozen=True)
class Training:
    """What the fit was asked and what it found. No label depends on it."""

    roles: Mapping[str, str]
    scale: Scale
    weight: str | None
    amount: str | None
    verdict: str
    converged: bool
    stability: tuple[float, ...]
    census: Census  # of the training rows, as this model places them


@dataclass(frozen=True)
class Model:
    method: str
    roll_up: RollUp | None
    preparation: Preparation
    centres: np.ndarray  # segments × features
    names: tuple[str, ...]
    far: float  # a row further than this from its centre is an outlier
    prototypes: Prototypes | None
    training: Training

    @property
    def refit_columns(self) -> list[str]:
        return [*self.preparation.sources, *filter(None, [self.training.weight])]

    @property
    def points(self) -> np.ndarray:
        """A row goes to the nearest of these, and so to the segment in `owners`."""
        return self.prototypes.points if self.prototypes else self.centres

    @property
    def owners(self) -> np.ndarray:
        return self.prototypes.segments if self.prototypes else np.arange(len(self.centres))

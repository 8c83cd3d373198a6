"""k-means on an array that is never whole in memory: start on a sample, finish on every row."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from coterie.compute.checks import EQUAL_WEIGHTS, read_only
from coterie.compute.exact import unit_rows
from coterie.compute.large_arrays import Block, LargeArray, survey_blocks
from coterie.compute.parts import Parts
from coterie.compute.threads import Team
from coterie.kmeans.centres import Centres
from coterie.kmeans.predict import nearest_centres
from coterie.kmeans.rows.memory import MemoryRows
from coterie.kmeans.rows.parts import Labelled, PartRows, measured
from coterie.kmeans.rows.protocol import Assigned
from coterie.kmeans.rows.sphere import ALL_BLANK
from coterie.kmeans.runs import KMeansFit, Plan, best_run, weight_unit
from coterie.kmeans.sampling import Sample, draw_samples
from coterie.kmeans.search import sample_size
from coterie.kmeans.starts import given_centres


@dataclass(frozen=True)
class MatrixPart:
    X: np.ndarray
    weights: np.ndarray  # above zero, or empty if all are 1

    def assign(self, centres: np.ndarray) -> list[Labelled]:
        labels = nearest_centres(self.X, centres, 1) if len(self.X) else np.empty(0, np.int32)
        return [Labelled(self.X, self.weights, labels)]


class MatrixRows(PartRows):
    """Rows in parts of known lengths, so that any of them can be fetched."""

    def __init__(self, parts: Parts[MatrixPart], lengths: list[int], *scales: Any) -> None:
        super().__init__(parts, *scales)
        self._matrices, self._edges = parts, np.cumsum([0, *lengths])

    def __len__(self) -> int:
        return int(self._edges[-1])

    def take(self, positions: np.ndarray) -> np.ndarray:
        order = positions.argsort(kind="stable")
        pieces = np.split(positions[order], positions[order].searchsorted(self._edges[1:-1]))
        own = (piece - start for piece, start in zip(pieces, self._edges, strict=False))
        return np.concatenate(list(self._matrices.map(_rows_at, own)))[order.argsort()]

    def assigned(self, centres: np.ndarray) -> Parts[Assigned]:
        return self._matrices.then(partial(_measured, centres, self.scale))

    def whole(self) -> Sample:
        weights = np.concatenate(list(self._matrices.map(_weights_of)))
        return Sample(np.arange(len(self)), weights)


def fit_parts(X: LargeArray, weights: Any, plan: Plan) -> KMeansFit:
    blocks = X.blocks(weights).kept()
    lengths, largest, heaviest = survey_blocks(blocks)
    plan.check(sum(lengths))
    given = plan.given_starts(lambda init: given_centres(init, plan.k, X.columns, X.dtype))
    unit = 1.0 if weights is None else weight_unit(heaviest)
    parts, counted, blank_weight = blocks.then(partial(_counted, unit, plan.cosine)), lengths, 0.0
    if weights is not None or plan.cosine:
        tallies = list(blocks.map(partial(_count, unit, plan.cosine)))
        counted, blank_weight = [own[0] for own in tallies], sum(own[1] for own in tallies)
        if not any(counted):
            raise ValueError(ALL_BLANK)
    largest = max(1.0 if plan.cosine else largest, *(np.abs(start).max() for start in given), 0)
    rows = MatrixRows(parts, counted, largest, X.dtype.itemsize == 4)
    with Team(plan.n_jobs) as team:
        starts = given or list(_starts_from_sample(rows, plan, team))
        fit = best_run(rows, starts, plan, unit, X.dtype, team)
    labels = Centres(fit.centres, plan.cosine, 1).nearest(X, lengths)
    return replace(fit, labels=labels, inertia=fit.inertia + blank_weight)


def _starts_from_sample(rows: MatrixRows, plan: Plan, team: Team) -> Iterable[np.ndarray]:
    rng, size = np.random.default_rng(plan.seed), sample_size(len(rows), plan.k)
    sample = rows.whole() if len(rows) <= size else draw_samples(rows, plan.k, size, 1, rng)[0]
    stand_in = MemoryRows(rows.take(sample.positions), sample.weights, team)
    return plan.drawn_starts(stand_in, rng, len(rows))


def _counted(unit: float, cosine: bool, block: Block) -> MatrixPart:
    X, weights = block
    weights = None if weights is None else weights / unit
    kept = np.True_ if weights is None else weights > 0
    if cosine:
        X, lengths = unit_rows(read_only(X), Team(1))
        kept = kept & (lengths > 0)
    if not kept.all():
        X, weights = X[kept], None if weights is None else weights[kept]
    return MatrixPart(read_only(X), EQUAL_WEIGHTS if weights is None else read_only(weights))


def _count(unit: float, cosine: bool, block: Block) -> tuple[int, float]:
    """The rows that count, and the weight of those that have no direction."""
    X, weights = block
    blank = ~X.any(axis=1) & cosine
    lost = blank.sum() if weights is None else weights[blank].sum()
    return len(_counted(unit, cosine, block).X), float(lost)


def _measured(centres: np.ndarray, scale: float, part: MatrixPart) -> Assigned:
    return measured(part.assign(centres)[0], centres, scale)


def _rows_at(part: MatrixPart, positions: np.ndarray) -> np.ndarray:
    return part.X[positions]


def _weights_of(part: MatrixPart) -> np.ndarray:
    return part.weights if part.weights.size else np.ones(len(part.X))

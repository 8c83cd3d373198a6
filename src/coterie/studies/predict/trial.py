"""Nested cross-validation: predictions for every row, from fits and choices that never saw it.

Each fold is held out in turn, and k is chosen by holding out each of the other four as well.
Leaving out folds i and j serves the choice for both, so ten inner fits do the work of twenty.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from coterie.compute import progress
from coterie.compute.blas import serial_products
from coterie.compute.memory import available_memory, require_memory
from coterie.compute.threads import Team, thread_count
from coterie.estimators.segmented import choice
from coterie.estimators.segmented.choice import FOLDS
from coterie.estimators.segmented.linear import Linear
from coterie.estimators.segmented.parts import FEWEST_ROWS, Parts, Rows, fit_parts, predictions_by_k
from coterie.estimators.segmented.scores import Score, score
from coterie.studies.predict.columns import Material, rows_of
from coterie.studies.predict.encoding import Encoding, learn_encoding
from coterie.studies.predict.options import PredictOptions
from coterie.studies.predict.reference import boosted_predictions

MOST_FEATURES = 1_000
_SHOWN_CLEAR = 1.96  # the interval that the report shows must lie above 0


@dataclass(frozen=True)
class Trial:
    """Predictions are rows × outputs, for the rows with a known target."""

    ks: list[int]
    scores: list[Score]  # of each k, with nothing chosen
    fold_ks: list[int]  # what each fold's training rows chose
    single: np.ndarray
    held_out: np.ndarray  # by the k that each fold chose; `single` if the answer is 1
    boosted: np.ndarray
    choosing_rows: int
    encoding: Encoding  # this and `parts` are fitted to all the rows
    parts: Parts


def run_trial(material: Material, options: PredictOptions) -> Trial:
    y, known, groups = material.target.y, material.target.known, material.groups
    learner, seed = Linear(len(material.target.labels)), options.shared.seed
    rng, everyone = np.random.default_rng(seed), np.arange(len(y))
    folds, few = (
        choice.deal_folds(y, FOLDS, rng, groups),
        choice.choosing_rows(y, learner.classes, rng),
    )

    def learnt(rows: np.ndarray) -> Encoding:
        columns = [rows_of(column, known[rows]) for column in material.predictors]
        return learn_encoding(columns, material.segment_on)

    def encoded(encoding: Encoding, rows: np.ndarray) -> Rows:
        return encoding.rows({c.name: rows_of(c, known[rows]) for c in material.predictors})

    def scored(predictions: np.ndarray, rows: np.ndarray) -> Score:
        return score(
            predictions, y[rows], learner.classes, None if groups is None else groups[rows]
        )

    final = learnt(everyone)
    ks = _candidates(len(y), len(final.sources), options)
    outputs = learner.classes if learner.classes > 2 else 1
    by_k, boosted = np.empty((len(ks), len(y), outputs)), np.empty((len(y), outputs))
    pairs = list(combinations(range(FOLDS), 2)) if len(ks) > 1 and not options.k else []
    inner = np.empty((FOLDS if pairs else 0, len(ks), len(few), outputs))
    jobs, done = [*((fold,) for fold in range(FOLDS)), *pairs], [0]

    def hold_out(out: Sequence[int]) -> None:
        rows = everyone if len(out) == 1 else few
        tested = np.isin(folds[rows], out)
        train, test = rows[~tested], rows[tested]
        encoding = learnt(train)
        old, new = encoded(encoding, train), encoded(encoding, test)
        predictions = predictions_by_k(learner, fit_parts(learner, old, y[train], ks, seed), new)
        if len(out) == 1:
            by_k[:, test] = predictions
            boosted[test] = boosted_predictions(
                old.inputs, y[train], new.inputs, learner.classes, seed
            )
        for fold in out if len(out) == 2 else ():
            inner[fold][:, tested] = np.where(
                (folds[test] != fold)[:, None], predictions, inner[fold][:, tested]
            )
        done[0] += 1
        progress.report("Testing on held-out rows", done[0], len(jobs))

    def choose_without(fold: int) -> int:
        rest = folds[few] != fold
        return choice.choose([scored(own[rest], few[rest]) for own in inner[fold]], learner.classes)

    with Team(_threads(len(y), final, options)) as team, serial_products():
        team.map(hold_out, jobs)
        scores = team.map(lambda own: scored(own, everyone), by_k)
        position = ks.index(options.k) if options.k else choice.choose(scores, learner.classes)
        chosen = team.map(choose_without, range(FOLDS)) if pairs else [position] * FOLDS
        held_out = by_k[np.array(chosen)[folds], everyone]
        gain = scored(held_out, everyone) - scores[0]
        if not options.k and not (position and choice.is_clear(gain, scores[0], _SHOWN_CLEAR)):
            position, held_out = 0, by_k[0]
        progress.report("Fitting to all the rows", 0)
        (parts,) = fit_parts(learner, encoded(final, everyone), y, [ks[position]], seed)
    fold_ks = [ks[own] for own in chosen]
    return Trial(ks, scores, fold_ks, by_k[0], held_out, boosted, len(few), final, parts)


def _candidates(rows: int, features: int, options: PredictOptions) -> list[int]:
    if features > MOST_FEATURES:
        raise ValueError(
            f"The columns and their categories make {features:,} features, and the limit is "
            f"{MOST_FEATURES:,}. Name fewer with --use."
        )
    if options.k and options.k > rows // 2:
        raise ValueError(
            f"Cannot make {options.k} segments of {rows} rows. Ask for fewer with --k."
        )
    ks = choice.candidate_ks(rows, features, options.most_segments, FEWEST_ROWS)
    return sorted({*ks, options.k or 1})


def _threads(rows: int, encoding: Encoding, options: PredictOptions) -> int:
    """Each thread holds a fold's matrices, so a large table gets only as many as fit."""
    each = 8 * rows * (3 * len(encoding.sources) + len(encoding.tamed.sources))
    require_memory(each, f"Modelling {rows:,} rows", "Name fewer columns with --use.")
    return int(max(1, min(thread_count(options.shared.n_jobs), 0.7 * available_memory() / each)))

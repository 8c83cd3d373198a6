"""`SegmentedClassifier` and `SegmentedRegressor`."""

import re
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import _safe_indexing, check_array, check_X_y, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from coterie.compute.blas import serial_products
from coterie.compute.checks import require_finite
from coterie.compute.threads import Team, spans
from coterie.estimators.segmented import choice
from coterie.estimators.segmented.learners import Wrapped, as_estimator
from coterie.estimators.segmented.linear import Linear
from coterie.estimators.segmented.parts import (
    FEWEST_ROWS,
    Learner,
    Parts,
    Rows,
    fit_parts,
    predictions_by_k,
)
from coterie.estimators.segmented.scores import score
from coterie.estimators.segmented.space import standardisation, standardised
from coterie.estimators.validation import checked_rows, require, seed_from
from coterie.kmeans.predict import nearest_centres

_PARAMETERS = """
    The rows are standardised and divided by k-means, and each segment gets a model of its own. A
    segment that is tiny, or has under five rows of a second class, uses the model of all rows.

    Parameters
    ----------
    estimator : estimator, optional
        Any scikit-learn estimator. It sees the columns as they were given, so a pipeline may encode
        a frame's text. The segments are then found in the other columns.
    k : int or "auto", default="auto"
        The number of segments. "auto" cross-validates 1 to `max_k` within the training rows, and
        takes 1 unless more score better by 2.5 standard errors.
    max_k : int, default=8
    min_size : int, default=30
        The fewest rows that get a model of their own.
    cv : int, default=5
        The number of folds.
    random_state : int, generator or None, default=0
    n_jobs : int, optional
        Threads; by default all usable cores.

    Attributes
    ----------
    k_ : int
    cluster_centers_ : ndarray of shape (k_, n_features)
        In the units of X's numeric columns, the largest segment first.
    estimators_ : list
        Each segment's model.
    overall_estimator_ : estimator
        The model of all rows.
    fallback_ : ndarray of shape (k_,)
        Whether each segment uses the model of all rows.
    cv_results_ : dict of arrays
        "k", "score", "noise", "gain" and "gain_noise" for each k that was tried. These scores chose
        k; for one that no choice saw, pass this estimator to `cross_val_score`.
"""


class _Segmented(BaseEstimator):
    def __init__(
        self,
        estimator: Any = None,
        *,
        k: int | str = "auto",
        max_k: int = choice.MOST_SEGMENTS,
        min_size: int = FEWEST_ROWS,
        cv: int = choice.FOLDS,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.k = k
        self.max_k = max_k
        self.min_size = min_size
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict_segment(self, X: Any) -> np.ndarray:
        """Each row's segment, from 0."""
        rows = self._checked_rows(X)
        return self._parts.segments(rows, self.n_jobs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.estimator is not None:
            tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        return tags

    def _validated(self, X: Any, y: Any = "no_validation", **options: Any) -> Any:
        """The matrix that the segments are found in, and y if it is given."""
        # Gaps are for the user's estimator to fill or refuse. The segments take them as average.
        finite = True if self.estimator is None else "allow-nan"
        options |= {"dtype": [np.float64, np.float32], "ensure_all_finite": finite}
        if fitting := options.pop("reset", True):
            self._numeric = None if self.estimator is None else _numbers_among_text(X)
        if self._numeric is None:
            return validate_data(self, X, y, reset=fitting, **options)
        validate_data(self, X, reset=fitting, skip_check_array=True)
        numbers = _safe_indexing(X, self._numeric, axis=1)
        return check_X_y(numbers, y, **options) if fitting else check_array(numbers, **options)

    def _inputs(self, given: Any, matrix: np.ndarray) -> Any:
        """A frame stays a frame, for a pipeline that picks its columns by name."""
        return given if self.estimator is not None and hasattr(given, "columns") else matrix

    def _fit(self, given: Any, X: np.ndarray, y: np.ndarray, labels: np.ndarray | None) -> Self:
        for name, least in [("k", 1), ("max_k", 1), ("min_size", 1), ("cv", 2)]:
            value, auto = getattr(self, name), " or 'auto'" * (name == "k")
            valid = (isinstance(value, Integral) and int(value) >= least) or (
                auto and value == "auto"
            )
            require(self, name, bool(valid), f"an int from {least} up{auto}")
        rng = np.random.default_rng(seed_from(self.random_state))
        seed = int(rng.integers(2**31))
        self._wrapped = Wrapped(self.estimator, labels, seed)
        learner: Learner = (
            self._wrapped if self.estimator is not None else Linear(self._wrapped.classes)
        )
        inputs = self._inputs(given, X)
        ks = choice.candidate_ks(len(X), X.shape[1], self.max_k, self.min_size)
        self.cv_results_ = {n: np.empty(0) for n in ("k", "score", "noise", "gain", "gain_noise")}
        with serial_products():
            k = 1 if self.k == "auto" else int(self.k)
            if self.k == "auto" and len(ks) > 1 and _can_be_folded(y, learner.classes, self.cv):
                k = self._choose(learner, inputs, X, y, ks, rng, seed)
            self._mean, self._scale = standardisation(X)
            rows = self._rows(inputs, X, self._mean, self._scale)
            (parts,) = fit_parts(learner, rows, y, [k], seed, self.min_size)

        if self.estimator is None:
            self._linear = np.array([(parts.overall if m is None else m).T for m in parts.models])
            overall, *models = (
                None if model is None else as_estimator(model, self._mean, self._scale, labels)
                for model in (parts.overall, *parts.models)
            )
            parts = replace(parts, overall=overall, models=tuple(models))
        self._parts: Parts = parts
        self.k_, self.overall_estimator_ = len(parts.models), parts.overall
        self.cluster_centers_ = parts.centres * self._scale + self._mean
        self.fallback_ = np.array([model is None for model in parts.models])
        self.estimators_ = [parts.overall if model is None else model for model in parts.models]
        return self

    def _choose(
        self,
        learner: Learner,
        inputs: Any,
        X: np.ndarray,
        y: np.ndarray,
        ks: list[int],
        rng: np.random.Generator,
        seed: int,
    ) -> int:
        chosen = choice.choosing_rows(y, learner.classes, rng)
        folds = choice.deal_folds(y[chosen], min(self.cv, len(chosen)), rng)
        tested = [chosen[folds == fold] for fold in range(folds.max() + 1)]

        def held_out(fold: int) -> np.ndarray:
            train, test = chosen[folds != fold], tested[fold]
            scaling = standardisation(X[train])
            known, new = (
                self._rows(learner.take(inputs, own), X[own], *scaling) for own in (train, test)
            )
            fitted = fit_parts(learner, known, y[train], ks, seed, self.min_size)
            return predictions_by_k(learner, fitted, new)

        with Team(self.n_jobs) as team:
            predictions = np.concatenate(team.map(held_out, range(len(tested))), axis=1)
            truth = y[np.concatenate(tested)]
            scores = team.map(lambda own: score(own, truth, learner.classes), predictions)
        figures = [(s.value, s.noise, (gain := s - scores[0]).value, gain.noise) for s in scores]
        columns = np.array(ks), *np.transpose(figures)
        self.cv_results_ = dict(zip(self.cv_results_, columns, strict=True))
        return ks[choice.choose(scores, learner.classes)]

    def _rows(self, inputs: Any, X: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> Rows:
        """For fitting. The default models see the standardised columns, and a 1."""
        space = standardised(X, mean, scale)
        if self.estimator is None:
            inputs = np.column_stack([space, np.ones(len(X))])
        return Rows(inputs, space)

    def _checked_rows(self, given: Any) -> Rows:
        check_is_fitted(self)
        X = self._validated(given, reset=False)
        return Rows(self._inputs(given, X), standardised(X, self._mean, self._scale))

    def _answers(self, X: Any, ask: Any) -> np.ndarray:
        rows = self._checked_rows(X)
        return self._parts.answers(
            self._wrapped, rows, self._parts.segments(rows, self.n_jobs), ask
        )

    def _linear_outputs(self, given: Any) -> np.ndarray:
        """Rows × outputs from the default models, a block at a time."""
        check_is_fitted(self, "k_")
        X, learner = checked_rows(self, given, fitting=False), Linear(self._wrapped.classes)

        def outputs(span: tuple[int, int]) -> np.ndarray:
            space = standardised(X[slice(*span)], self._mean, self._scale, np.nan)
            segments = nearest_centres(space, self._parts.centres, 1)  # refuses NaN
            return learner.predict_each(self._linear, segments, space)

        with Team(self.n_jobs) as team:
            try:
                return np.concatenate(team.map(outputs, spans(len(X), 1 + 200_000 // X.shape[1])))
            except ValueError:
                require_finite(X)  # to name the row in X, not in a block
                raise


def _numbers_among_text(X: Any) -> list[int] | None:
    """The positions of a frame's numeric columns, if it has those and others."""
    kinds = [str(dtype).lower() for dtype in X.dtypes] if hasattr(X, "columns") else []
    numeric = [i for i, kind in enumerate(kinds) if re.match(r"u?int\d|float|double|bool", kind)]
    return numeric if 0 < len(numeric) < len(kinds) else None


def _can_be_folded(y: np.ndarray, classes: int, folds: int) -> bool:
    """Whether every fold would hold two classes."""
    return not classes or int(np.sum(np.bincount(y) >= folds)) >= 2


def _gives_probabilities(self: "SegmentedClassifier") -> bool:
    return self.estimator is None or hasattr(self.estimator, "predict_proba")


def _gives_only_decisions(self: "SegmentedClassifier") -> bool:
    return not _gives_probabilities(self) and hasattr(self.estimator, "decision_function")


class SegmentedClassifier(ClassifierMixin, _Segmented):
    __doc__ = f"""A classifier for each segment, if that beats one for all by AUC.

    The default is logistic regression on the standardised columns.
    {_PARAMETERS}"""

    def fit(self, X: Any, y: Any) -> Self:
        matrix, y = self._validated(X, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y needs at least 2 classes, and has only one class: {y[0]!r}.")
        return self._fit(X, matrix, codes, self.classes_)

    def predict(self, X: Any) -> np.ndarray:
        if self.estimator is None:
            likeliest = self.predict_proba(X).argmax(axis=1)
            return self.classes_[likeliest]
        return self._answers(X, lambda model, own: model.predict(own))

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        if self.estimator is None:
            chances = self._linear_outputs(X)
            return chances if chances.shape[1] > 1 else np.hstack([1 - chances, chances])
        return self._answers(X, lambda model, own: self._wrapped.by_class(model, own))

    @available_if(_gives_only_decisions)
    def decision_function(self, X: Any) -> np.ndarray:
        values = self._answers(X, lambda model, own: self._wrapped.by_class(model, own))
        return values[:, 1] if values.shape[1] == 2 else values


class SegmentedRegressor(RegressorMixin, _Segmented):
    __doc__ = f"""A regressor for each segment, if that beats one for all by R².

    The default is ridge regression on the standardised columns.
    {_PARAMETERS}"""

    def fit(self, X: Any, y: Any) -> Self:
        matrix, y = self._validated(X, y, y_numeric=True)
        return self._fit(X, matrix, y.astype(np.float64), None)

    def predict(self, X: Any) -> np.ndarray:
        if self.estimator is None:
            return self._linear_outputs(X)[:, 0]
        return self._answers(X, lambda model, own: model.predict(own))

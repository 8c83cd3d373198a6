"""A scikit-learn estimator as a `Learner`, and a linear model as a scikit-learn estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils import _safe_indexing

_NEVER = -1e30  # the decision value of a class that a segment never saw


@dataclass(frozen=True)
class Wrapped:
    """Models learn the user's own labels, so that a `class_weight` by label keeps its meaning."""

    estimator: Any
    labels: np.ndarray | None  # None for a number
    seed: int

    @property
    def classes(self) -> int:
        return 0 if self.labels is None else len(self.labels)

    def take(self, X: Any, rows: np.ndarray) -> Any:
        return _safe_indexing(X, rows)

    def fit(self, X: Any, y: np.ndarray, overall: Any) -> Any:
        model = clone(self.estimator)
        settings = model.get_params().items()
        unseeded = [name for name, own in settings if name.endswith("random_state") and own is None]
        model.set_params(**dict.fromkeys(unseeded, self.seed))
        return model.fit(X, y if self.labels is None else self.labels[y])

    def predict(self, model: Any, X: Any) -> np.ndarray:
        if self.labels is None:
            return np.reshape(model.predict(X), (-1, 1))
        return self.by_class(model, X)[:, int(self.classes == 2) :]

    def by_class(self, model: Any, X: Any) -> np.ndarray:
        """Rows × all classes: probabilities, or else decision values, or else votes."""
        assert self.labels is not None
        if hasattr(model, "predict_proba"):
            own, absent = model.predict_proba(X), 0.0
        elif hasattr(model, "decision_function"):
            own, absent = model.decision_function(X), _NEVER
            own = np.column_stack([-own, own]) if own.ndim == 1 else own
        else:
            own, absent = model.predict(X)[:, None] == model.classes_, 0.0
        values = np.full((len(own), self.classes), absent)
        values[:, np.searchsorted(self.labels, model.classes_)] = own
        return values


def as_estimator(
    model: np.ndarray, mean: np.ndarray, scale: np.ndarray, labels: np.ndarray | None
) -> Any:
    """A `Linear` model of standardised columns, as a fitted estimator of the raw columns."""
    slopes = model[:-1].T / scale
    estimator = Ridge() if labels is None else LogisticRegression()
    estimator.coef_, estimator.intercept_ = slopes, model[-1] - slopes @ mean
    estimator.n_features_in_ = len(mean)
    if labels is None:
        estimator.coef_, estimator.intercept_ = slopes[0], float(estimator.intercept_[0])
    else:
        estimator.classes_ = labels
    return estimator

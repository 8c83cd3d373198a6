"""What a user would write without `coterie predict`: a grid search inside cross-validation.

python -m benchmarks.predict_script TABLE TARGET FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.cluster import KMeans
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

# The same trees as coterie's.
TREES = {"max_iter": 60, "learning_rate": 0.15, "max_leaf_nodes": 16, "l2_regularization": 5.0}


class PerCluster(BaseEstimator):
    def __init__(self, model, k=1):
        self.model, self.k = model, k

    def fit(self, X, y):
        y = np.asarray(y)
        self.clusters_ = KMeans(self.k, random_state=0).fit(X)
        overall = clone(self.model).fit(X, y)
        self.classes_ = getattr(overall, "classes_", None)
        self.models_ = [overall] * self.k
        for cluster in range(self.k if self.k > 1 else 0):
            rows = self.clusters_.labels_ == cluster
            if rows.sum() >= 30 and len(np.unique(y[rows])) > 1:
                self.models_[cluster] = clone(self.model).fit(X[rows], y[rows])
        return self

    def ask(self, X, method, shape):
        labels, answers = self.clusters_.predict(X), np.empty(shape)
        for cluster in np.unique(labels):
            answers[labels == cluster] = getattr(self.models_[cluster], method)(
                X[labels == cluster]
            )
        return answers

    def predict(self, X):
        return self.ask(X, "predict", len(X))


class ClassifierPerCluster(ClassifierMixin, PerCluster):
    def predict_proba(self, X):
        return self.ask(X, "predict_proba", (len(X), 2))


class RegressorPerCluster(RegressorMixin, PerCluster):
    pass


def searched(preparation, model, scoring="roc_auc"):
    kind = ClassifierPerCluster if scoring == "roc_auc" else RegressorPerCluster
    grid = {f"{kind.__name__.lower()}__k": range(1, 9)}
    return GridSearchCV(make_pipeline(preparation, kind(model)), grid, scoring=scoring, n_jobs=-1)


def study(frame, target):
    """The fitted search, and the scores of it, of one model and of boosted trees."""
    X, y = frame.drop(columns=target), frame[target]
    preparation = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    search = searched(preparation, LogisticRegression(max_iter=1000))
    trees = make_pipeline(preparation, HistGradientBoostingClassifier(**TREES))
    nested, boosted = (cross_val_score(m, X, y, scoring="roc_auc").mean() for m in (search, trees))
    search.fit(X, y)
    return search, (nested, search.cv_results_["mean_test_score"][0], boosted)


def main(table, target, folder):
    from matplotlib.figure import Figure

    kind = Path(table).suffix[1:].replace("xlsx", "excel")
    frame = getattr(pd, f"read_{kind}")(table)
    search, scores = study(frame, target)
    labelled = frame.assign(probability=search.predict_proba(frame)[:, 1])
    getattr(labelled, f"to_{kind}")(Path(folder, "predictions" + Path(table).suffix), index=False)
    figure, results = Figure(), search.cv_results_
    figure.subplots().errorbar(range(1, 9), results["mean_test_score"], results["std_test_score"])
    figure.savefig(Path(folder, "report.png"))
    print(search.best_params_, scores)


if __name__ == "__main__":
    main(*sys.argv[1:])

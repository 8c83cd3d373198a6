import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from coterie import SegmentedClassifier, SegmentedRegressor
from coterie.estimators.segmented.scores import auc, average_precision, score


def clumps(rows=600, seed=0, slopes=(2, -2)):
    """Clumps along the first two columns, each with its own slope on the third."""
    rng = np.random.default_rng(seed)
    X, clump = rng.normal(size=(rows, 3)), np.arange(rows) % len(slopes)
    X[:, :2] += 8 * clump[:, None]
    return X, np.take(slopes, clump) * X[:, 2] + rng.logistic(size=rows), clump


@pytest.mark.parametrize(
    "estimator",
    [
        SegmentedClassifier(),
        SegmentedRegressor(),
        SegmentedClassifier(SVC(), k=2),
        SegmentedClassifier(DecisionTreeClassifier(), max_k=2),
        SegmentedRegressor(LinearRegression(), k=3),
    ],
    ids=str,
)
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 45


@pytest.mark.parametrize("cuts", [[0], [-1, 0, 2]])
def test_the_default_classifier_is_logistic_regression_in_each_segment(cuts):
    X, signal, clump = clumps()
    y, standard = np.digitize(signal, cuts), StandardScaler().fit_transform(X)
    ours = SegmentedClassifier(k=2).fit(X, y).predict_proba(X)
    for own in (clump == 0, clump == 1):
        theirs = LogisticRegression(tol=1e-10, max_iter=1000).fit(standard[own], y[own])
        np.testing.assert_allclose(ours[own], theirs.predict_proba(standard[own]), atol=1e-3)


def test_the_default_regressor_is_ridge_regression():
    X, y, _ = clumps()
    X = X * [1, 1000, 0.001] + 1e4
    expected = make_pipeline(StandardScaler(), Ridge()).fit(X, y).predict(X)
    np.testing.assert_allclose(SegmentedRegressor(k=1).fit(X, y).predict(X), expected, atol=1e-6)


def test_segments_are_taken_where_they_help_on_new_rows():
    (X, y, clump), (new, truth, _) = clumps(), clumps(seed=1)
    regressor, classifier = SegmentedRegressor().fit(X, y), SegmentedClassifier().fit(X, y > 0)
    assert regressor.k_ == classifier.k_ == 2
    assert metrics.adjusted_rand_score(clump, classifier.predict_segment(X)) == 1
    assert regressor.score(new, truth) > 0.45 > regressor.overall_estimator_.score(new, truth)
    assert classifier.cv_results_["k"].tolist() == list(range(1, 9))


@pytest.mark.parametrize("slopes", [(0, 0), (2, 2)])
def test_one_model_wins_where_segments_add_nothing(slopes):
    for seed in range(4):
        X, y, _ = clumps(300, seed, slopes)
        assert SegmentedRegressor().fit(X, y).k_ == SegmentedClassifier().fit(X, y > 0).k_ == 1


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_a_tiny_segment_and_one_of_one_class_use_the_overall_model(estimator):
    X, signal, clump = clumps()
    X[:12, 2] += 60
    y = np.where((signal > 0) & (clump == 0), "yes", "no")
    fitted = SegmentedClassifier(estimator, k=3).fit(X, y)
    assert sorted(fitted.fallback_) == [False, True, True]
    rows = X[(clump == 1) | (np.arange(600) < 12)]
    expected = fitted.overall_estimator_.predict_proba(rows)
    np.testing.assert_allclose(fitted.predict_proba(rows), expected)


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_a_class_that_a_segment_never_saw_has_no_probability_there(estimator):
    X, signal, clump = clumps()
    y = np.where(signal > 0, "b", np.where(clump, "a", "c"))
    probabilities = SegmentedClassifier(estimator, k=2).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities[clump == 0, 0].max() == probabilities[clump == 1, 2].max() == 0


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_pipeline_may_encode_the_text_of_a_frame(frame):
    X, y, _ = clumps(200)
    shop = np.random.default_rng(1).choice(["north", "south"], 200)
    table, y = (
        frame({"shop": shop, **dict(zip("abc", X.T, strict=True))}),
        y + 9 * (shop == "north"),
    )
    encoder = make_column_transformer((OneHotEncoder(), ["shop"]), remainder="passthrough")
    fitted = SegmentedRegressor(make_pipeline(encoder, Ridge()), max_k=2, cv=3).fit(table, y)
    assert (fitted.n_features_in_, fitted.cluster_centers_.shape) == (4, (2, 3))
    assert fitted.score(table, y) > 0.85


def test_the_thread_count_changes_nothing():
    X, y, _ = clumps()
    one, many = (SegmentedRegressor(n_jobs=n).fit(X, y).predict(X) for n in (1, 3))
    assert one.tolist() == many.tolist()


def test_scores_are_scikit_learns_with_ties_too():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=300)
    chances = rng.multinomial(5, np.eye(3)[y] * 0.25 + 0.25) / 5
    assert score(chances, y, 3).value == pytest.approx(
        metrics.roc_auc_score(y, chances, multi_class="ovr")
    )
    assert average_precision(chances[:, 0], y == 0) == pytest.approx(
        metrics.average_precision_score(y == 0, chances[:, 0])
    )
    assert score(chances, y, 0).value == pytest.approx(metrics.r2_score(y, chances[:, 0]))


def test_the_noise_of_a_score_is_its_spread_over_fresh_samples():
    rng, aucs, fits = np.random.default_rng(0), [], []
    for _ in range(400):
        signal, noise = rng.normal(size=(2, 500))
        aucs.append(auc(signal, signal + noise > 1.5))
        fits.append(score(signal[:, None], signal + noise, 0))
    for scores in (aucs, fits):
        spread = np.std([own.value for own in scores])
        assert np.mean([own.noise for own in scores]) == pytest.approx(spread, rel=0.1)

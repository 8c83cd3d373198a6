"""`sites`, `predict` and the segmented estimators, beside the scripts that do the same jobs."""

from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler

import coterie
from benchmarks import predict_script, sites_script
from benchmarks.cases import FRAMES, Case
from benchmarks.files import FOLDER, FORMATS, our_command, process, saved
from benchmarks.predict import made_table
from benchmarks.sites import homes
from tests.studies import site_oracles

TITLE = "Sites and prediction"
PLACING, SEARCH = "KMeans and NumPy script", "GridSearchCV script"
K = 6


def sites_command(ending, rows):
    path = saved(homes(rows), ending)
    ours = our_command("sites", path, "--k", K, "--demand", "demand")
    return ours, process("-m", "benchmarks.sites_script", path, K, "mean", FOLDER)


def sites_call(way, objective, rows):
    table = homes(rows)
    ours = partial(coterie.sites, FRAMES[way](table), K, demand="demand", objective=objective)
    return ours, partial(sites_script.plan, table.to_pandas(), K, objective)


def sites_listed(rows):
    table, listed = homes(rows), homes(rows)[:40]
    matrix = site_oracles.haversine(table[:, :2].to_numpy(), listed[:, :2].to_numpy())
    ours = partial(coterie.sites, table, K, demand="demand", candidates=listed)
    return ours, partial(site_oracles.by_milp, matrix, table["demand"].to_numpy(), K, "mean")


def outcomes(rows, target="two classes", columns=12):
    return made_table(np.random.default_rng(rows), rows, "a line in each", target, columns)


def predict_command(ending, rows):
    path = saved(outcomes(rows), ending)
    script = process("-m", "benchmarks.predict_script", path, "y", FOLDER)
    return our_command("predict", path, "--target", "y"), script


def predict_call(way, rows, columns=12):
    table = outcomes(rows, columns=columns)
    ours = partial(coterie.predict, FRAMES[way](table), "y")
    return ours, partial(predict_script.study, table.to_pandas(), "y")


def estimator(classes, method, rows):
    table = outcomes(rows, "two classes" if classes else "a number")
    X, y = table.drop("y", "kind").to_numpy(), table["y"].to_numpy()
    ours = coterie.SegmentedClassifier() if classes else coterie.SegmentedRegressor()
    model, scoring = (LogisticRegression(), "roc_auc") if classes else (Ridge(), "r2")
    theirs = predict_script.searched(StandardScaler(), model, scoring)
    if method == "fit":
        return partial(ours.fit, X, y), partial(theirs.fit, X, y)
    theirs = theirs.estimator.set_params(**dict.fromkeys(theirs.param_grid, 3))
    fitted = (own.fit(X[:5000], y[:5000]) for own in (ours.set_params(k=3), theirs))
    return tuple(partial(getattr(own, method), X) for own in fitted)


def cases():
    for way, ending in FORMATS.items():
        sizes = (200, 2_000, 20_000) if way == "Excel" else (200, 20_000, 200_000)
        yield Case("`coterie sites`", way, PLACING, sizes, partial(sites_command, ending))
    ways = [("pandas", "mean"), ("Polars", "mean"), ("Polars", "worst"), ("Polars", "squared")]
    for way, objective in ways:
        make = partial(sites_call, way, objective)
        yield Case("`sites`", f"{way}, {objective}", PLACING, (200, 20_000, 200_000), make)
    yield Case("`sites`", "40 candidates", "SciPy's milp", (200, 1_000, None), sites_listed)

    # The script is slow at any size, and the way in is little of either time.
    every, usual = (200, 2_000, 20_000), (None, 2_000, None)
    for way, ending in FORMATS.items():
        sizes = every if way == "CSV" else usual
        yield Case("`coterie predict`", way, SEARCH, sizes, partial(predict_command, ending))
    for way in FRAMES:
        sizes = every if way == "pandas" else usual
        yield Case("`predict`", way, SEARCH, sizes, partial(predict_call, way))
    wide = partial(predict_call, "Polars", columns=120)
    yield Case("`predict`", "Polars × 120", SEARCH, usual, wide)
    for name, method in [("Classifier", "predict_proba"), ("Regressor", "predict")]:
        for own, sizes in [("fit", (200, 5_000, 50_000)), (method, (200, 50_000, 500_000))]:
            make = partial(estimator, name == "Classifier", own)
            yield Case(f"`Segmented{name}.{own}`", "float64", SEARCH, sizes, make)

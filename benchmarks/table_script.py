"""What a user would write with pandas and scikit-learn in place of each command on a table.

python -m benchmarks.table_script segment|transactions TABLE FOLDER
python -m benchmarks.table_script assign|refresh TABLE FOLDER PIPELINE
"""

import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import silhouette_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

KINDS = {".csv": "csv", ".xlsx": "excel", ".parquet": "parquet"}


def read(path):
    return getattr(pd, f"read_{KINDS[path.suffix]}")(path)


def write(table, path):
    getattr(table, f"to_{KINDS[path.suffix]}")(path, index=False)


def features(table):
    """The first column is the id."""
    columns = table.iloc[:, 1:].drop(columns="weight", errors="ignore")
    if "joined" in columns:
        columns["joined"] = (pd.to_datetime(columns["joined"]) - pd.Timestamp(0)).dt.days
    return columns


def preparation(columns):
    numbers = list(columns.select_dtypes("number"))
    return make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )


def segment(table, ks=range(2, 10)):
    """One fit for each k, and the best silhouette of 5,000 rows. Gives a pipeline and labels."""
    columns = features(table)
    X = (steps := preparation(columns)).fit_transform(columns)
    fits = [KMeans(k, random_state=0).fit(X, sample_weight=table.get("weight")) for k in ks]
    if len(fits) > 1:
        fits.sort(key=lambda fit: silhouette_score(X, fit.labels_, sample_size=5000))
    return make_pipeline(steps, fits[-1]), fits[-1].labels_


def assign(pipeline, table):
    return pipeline.predict(features(table))


def refresh(pipeline, table):
    """A warm start from the old centres, and a count of the moves."""
    columns, centres = features(table), pipeline[-1].cluster_centers_
    refitted = make_pipeline(preparation(columns), KMeans(len(centres), init=centres))
    labels = refitted.fit_predict(columns)
    pd.crosstab(pipeline.predict(columns), labels)
    return refitted, labels


def roll_up(lines):
    lines = lines.dropna(subset="shopper").assign(day=lambda own: pd.to_datetime(own["day"]))
    bought = lines[lines["total"] >= 0].groupby("shopper")["day"].agg(["min", "max", "nunique"])
    money, end = lines.groupby("shopper")["total"].sum(), lines["day"].max()
    return pd.DataFrame(
        {
            "recency": (end - bought["max"]).dt.days,
            "frequency": np.log1p(bought["nunique"]),
            "monetary": np.log1p(money.clip(0)),
            "tenure": (end - bought["min"]).dt.days,
            "average_order": np.log1p(money.clip(0) / bought["nunique"]),
        }
    ).reset_index()


def describe(table, labels, folder=None):
    """Each segment's averages and, as a command, one chart."""
    numbers = table.select_dtypes("number")
    profile = numbers.groupby(labels).mean()
    if folder:
        from matplotlib.figure import Figure

        figure = Figure()
        figure.subplots().scatter(*numbers.iloc[:1500, -2:].to_numpy().T, c=labels[:1500])
        figure.savefig(folder / "chart.png")
        profile.to_csv(folder / "profile.csv")


def main(job, path, folder, saved=None):
    table = read(path)
    if job == "assign":
        labels = assign(joblib.load(saved), table)
    else:
        if job == "transactions":
            table = roll_up(table)
        pipeline, labels = refresh(joblib.load(saved), table) if saved else segment(table)
        joblib.dump(pipeline, folder / "pipeline.joblib")
        describe(table, labels, folder)
    write(table.assign(segment=labels), folder / f"labelled{path.suffix}")


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:]))

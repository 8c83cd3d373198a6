"""What a user would write without `coterie peers`. It tries each k once, and weights no columns.

python -m benchmarks.peers_script TABLE MEASURE FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import NearestNeighbors

KS = (2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 26, 35, 50, 70, 100, 140, 200)
MIN_SIZE = 5


def benchmark(y, labels):
    grouped = y.groupby(labels)
    return ((grouped.transform("sum") - y) / (grouped.transform("size") - 1)).fillna(y.mean())


def rank(frame, measure):
    y, context = frame[measure], pd.get_dummies(frame.drop(columns=["store", measure]), dtype=float)
    X = ((context - context.mean()) / context.std()).to_numpy()
    fits = [KMeans(k, random_state=0).fit(X) for k in KS if k * MIN_SIZE <= len(X)]
    errors = [np.mean((y - benchmark(y, fit.labels_)) ** 2) for fit in fits]
    best = fits[np.argmin(errors)]
    if np.bincount(best.labels_).min() < MIN_SIZE:
        from k_means_constrained import KMeansConstrained

        centres = best.cluster_centers_
        best = KMeansConstrained(len(centres), MIN_SIZE, init=centres, n_init=1).fit(X)
    out = frame.assign(group=best.labels_, benchmark=benchmark(y, best.labels_))
    nearest = NearestNeighbors(n_neighbors=5).fit(np.c_[X, 100 * best.labels_]).kneighbors()[1]
    out = out.assign(
        gap=y - out["benchmark"],
        percentile=y.groupby(best.labels_).rank(pct=True),
        rank_before=y.rank(ascending=False),
        rank_after=(y - out["benchmark"]).rank(ascending=False),
        nearest_peers=["; ".join(own) for own in frame["store"].to_numpy()[nearest]],
    )
    return out, errors, pd.Series(LinearRegression().fit(X, y).coef_, context.columns)


def main(table, measure, folder):
    from matplotlib.figure import Figure

    kind = Path(table).suffix[1:].replace("xlsx", "excel")
    out, errors, _ = rank(getattr(pd, f"read_{kind}")(table), measure)
    out.to_csv(Path(folder, "peers.csv"), index=False)
    figure, some = Figure(), out.sample(min(len(out), 1500))
    gaps, ranks, tries = figure.subplots(3)
    gaps.scatter(some["benchmark"], some[measure])
    ranks.scatter(some["rank_before"], some["rank_after"])
    tries.plot(errors)
    figure.savefig(Path(folder, "report.png"))


if __name__ == "__main__":
    main(*sys.argv[1:])

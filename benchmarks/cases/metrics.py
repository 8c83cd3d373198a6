"""Measures of a clustering, the choice of k, charts and start-up."""

import io
import subprocess
import sys
from functools import cache, partial

import gower
import numpy as np
import pandas as pd
import polars as pl
from matplotlib.figure import Figure
from scipy.cluster import hierarchy
from sklearn import cluster, decomposition, metrics

import coterie
from benchmarks.cases import WAYS, Case

TITLE = "Measures, choosing k, charts and start-up"
SIZES, PAIR_SIZES = (200, 100_000, 1_000_000), (200, 2_000, 20_000)


@cache
def labelled(rows, columns=11):
    """Six unequal groups with skewed noise."""
    rng = np.random.default_rng([rows, columns])
    labels = rng.choice(6, rows, p=[0.3, 0.25, 0.2, 0.12, 0.08, 0.05])
    centres = rng.normal(0, 6 / columns**0.5, (6, columns))
    return centres[labels] + rng.gumbel(0, 0.8, (rows, columns)), labels


def measure(ours, theirs, held, rows, columns=11, **options):
    X, labels = labelled(rows, columns)
    X = held(X)
    return (partial(own, X, labels, **options) for own in (ours, theirs))


def squares_by_numpy(X, labels, weights=None):
    X, sizes = np.asarray(X), np.bincount(labels, weights)
    sums = [np.bincount(labels, own if weights is None else own * weights) for own in X.T]
    centres = np.transpose(sums / sizes)
    gaps, apart = X - centres[labels], centres - np.average(centres, 0, sizes)
    squares = np.einsum("ij,ij->i", gaps, gaps)
    return np.bincount(labels, squares if weights is None else squares * weights), sizes @ apart**2


def mixed(way, rows):
    X, labels = labelled(rows, 7)
    frame = pd.DataFrame(X).add_prefix("x")
    for name, levels in [("region", 9), ("plan", 3), ("member", 2)]:
        frame[name] = pd.Series((labels + np.arange(rows)) % levels).map("kind {}".format)
    table = {"pandas": frame, "Polars": pl.from_pandas(frame), "float64": X}[way]
    theirs = X if way == "float64" else frame.to_numpy(object)
    words = np.arange(theirs.shape[1]) >= X.shape[1]
    return partial(coterie.metrics.gower, table), partial(
        gower.gower_matrix, theirs, None, None, words
    )


def choose_by_loop(X, weights=None):
    """The elbow and the silhouette, from the same rows as ours; no gap and no stability."""
    X, weights = np.asarray(X)[:20_000], None if weights is None else weights[:20_000]
    fits = [cluster.KMeans(k, random_state=0).fit(X, sample_weight=weights) for k in range(2, 9)]
    return [(f.inertia_, metrics.silhouette_score(X[:5000], f.labels_[:5000])) for f in fits]


def choose_with_checks(X):
    """The same, with the gap to two references and the stability of eight resamples."""
    rng, figures, X = np.random.default_rng(0), choose_by_loop(X), X[:2000]
    for _ in range(min(3, -(-600 // len(X)))):
        for table in (rng.multivariate_normal(X[0], np.cov(X.T), len(X)), rng.permuted(X, axis=0)):
            figures += [cluster.KMeans(k).fit(table).inertia_ for k in range(2, 9)]
    for k in range(2, 9):
        labels = cluster.KMeans(k).fit_predict(X)
        for rows in rng.integers(len(X), size=(8, len(X))):
            again = cluster.KMeans(k).fit_predict(X[rows])
            figures.append(metrics.cluster.contingency_matrix(labels[rows], again))
    return figures


def choosing_with_checks(rows):
    return choosing(np.asarray, False, rows)[0], partial(choose_with_checks, labelled(rows)[0])


def choosing(held, weighted, rows):
    X, weights = held(labelled(rows)[0]), 1.0 + np.arange(rows) % 4 if weighted else None
    ours = partial(coterie.choose_k, X, range(2, 9), weights=weights)
    return ours, partial(choose_by_loop, X, weights)


def draw_map(frame, labels, ax):
    ax.scatter(*decomposition.PCA(2).fit_transform(frame).T, c=labels, s=6)


def draw_profile(frame, labels, ax):
    means = ((frame.groupby(labels).mean() - frame.mean()) / frame.std()).T
    ax.imshow(means, aspect="auto")
    ax.set_yticks(range(len(means)), means.index)
    for (row, column), value in np.ndenumerate(means):
        ax.text(column, row, f"{value:.2f}", ha="center")


def draw_dendrogram(frame, labels, ax):
    hierarchy.dendrogram(hierarchy.ward(frame[:2000]), 40, "lastp", ax=ax)


DRAWINGS = {
    "map": draw_map,
    "profile": draw_profile,
    "dendrogram": draw_dendrogram,
    "distribution": lambda frame, labels, ax: frame.assign(k=labels).boxplot("x0", "k", ax=ax),
    "curve": lambda frame, labels, ax: ax.plot(range(2, 9), 1 / np.arange(2, 9), marker="o"),
    "sizes": lambda frame, labels, ax: pd.Series(labels).value_counts().plot.barh(ax=ax),
}


@cache
def segmented(rows):
    frame = WAYS["pandas"](labelled(rows)[0])
    return frame, coterie.segment(frame, 6)


def chart(name, rows):
    def saved(draw):
        figure = Figure()
        draw(figure.subplots())
        figure.savefig(io.BytesIO(), format="png")

    frame, result = segmented(rows)
    theirs = partial(DRAWINGS[name], frame, result.labels)
    return partial(saved, getattr(result.plot, name)), partial(saved, theirs)


def started(ours, theirs, _):
    run = partial(subprocess.run, check=True, capture_output=True)
    return partial(run, [sys.executable, *ours]), partial(run, [sys.executable, "-c", theirs])


def cases():
    ours, squares = coterie.metrics, "`sums_of_squares`"
    summed = partial(measure, ours.sums_of_squares, squares_by_numpy)
    for way, held in WAYS.items():
        yield Case(squares, way, "NumPy", SIZES, partial(summed, held))
    yield Case(
        squares, "weights", "NumPy", SIZES, lambda n: summed(np.asarray, n, weights=np.ones(n))
    )

    for name, ways in [("silhouette_score", WAYS), ("silhouette_samples", ["float64"])]:
        widths = partial(measure, getattr(ours, name), getattr(metrics, name))
        for way in ways:
            yield Case(f"`{name}`", way, "scikit-learn", PAIR_SIZES, partial(widths, WAYS[way]))
    widths = partial(measure, ours.silhouette_score, metrics.silhouette_score)
    for way, make in {
        "float64 × 96": partial(widths, np.asarray, columns=96),
        "float32 × 640": partial(widths, WAYS["float32"], columns=640),
        "precomputed": partial(widths, metrics.pairwise_distances, metric="precomputed"),
        "cosine, float32 × 256": partial(widths, WAYS["float32"], columns=256, metric="cosine"),
    }.items():
        yield Case("`silhouette_score`", way, "scikit-learn", (200, 800, 8_000), make)

    for way in ("float64", "pandas", "Polars"):
        yield Case("`gower`", way, "gower", (200, 400, 4_000), partial(mixed, way))

    loop = "KMeans and silhouette loop"
    for way, held in [*WAYS.items(), ("weights", np.asarray)]:
        make = partial(choosing, held, way == "weights")
        yield Case("`choose_k`", way, loop, (200, 4_000, 40_000), make)
    checked = "the loop with gap and stability"
    yield Case("`choose_k`", "float64", checked, (200, 4_000, 40_000), choosing_with_checks)

    for name in DRAWINGS:
        make = partial(chart, name)
        yield Case(f"`plot.{name}`", "to PNG", "Matplotlib script", (200, 20_000, 200_000), make)

    fit = "import numpy; from {} import KMeans; KMeans(3).fit(numpy.random.rand(200, 4))"
    imports = "from sklearn.cluster import KMeans"
    for call, words, peer, theirs in [
        ("`import coterie`", ["-c", "import coterie"], "importing scikit-learn's KMeans", imports),
        ("`coterie --help`", ["-m", "coterie", "--help"], "importing pandas", "import pandas"),
        (
            "a first `KMeans.fit`",
            ["-c", fit.format("coterie")],
            "scikit-learn",
            fit.format("sklearn.cluster"),
        ),
    ]:
        make = partial(started, words, theirs)
        yield Case(call, "a new process", peer, ("once", None, None), make)

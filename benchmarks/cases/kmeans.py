"""`KMeans` beside scikit-learn's, through every way in."""

import re
import sysconfig
from functools import cache, partial
from pathlib import Path

import numpy as np
from sklearn import cluster
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

import coterie
from benchmarks.cases import WAYS, Case

TITLE = "k-means"
SIZES, TEXT_SIZES, WIDE_SIZES = (200, 60_000, 600_000), (200, 6_000, 60_000), (200, 8_000, 80_000)
K, COLUMNS = 7, 13
PEER = "scikit-learn"


@cache
def table(rows, columns=COLUMNS, groups=9):
    """Unequal, stretched groups that overlap, with heavy tails."""
    rng = np.random.default_rng(rows)
    labels = rng.choice(groups, rows, p=rng.dirichlet(np.full(groups, 3.0)))
    spreads = rng.uniform(0.5, 1.6, (groups, columns))
    noise = rng.standard_t(7, (rows, columns)) * spreads[labels]
    return rng.normal(0, 4.5 / columns**0.5, (groups, columns))[labels] + noise


@cache
def text(rows):
    """TF-IDF of passages from the source of Python's standard library."""
    passages = []
    for path in sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py")):
        if "site-packages" not in path.parts:
            words = re.findall(r"[A-Za-z]{2,}", path.read_text(errors="ignore"))
            passages += [" ".join(words[at : at + 120]) for at in range(0, len(words) - 60, 40)]
    chosen = np.random.default_rng(0).choice(len(passages), rows, rows > len(passages))
    return TfidfVectorizer(stop_words="english").fit_transform(passages[i] for i in chosen)


def fit(X, k=K, weights=None, **options):
    def run(estimator):
        return estimator(k, random_state=0, **options).fit(X, sample_weight=weights)

    return partial(run, coterie.KMeans), partial(run, cluster.KMeans)


def to_ten_starts(X):
    return fit(X)[0], fit(X, n_init=10)[1]


def fit_from_centres(X, k=K):
    centres = X[:k].toarray() if hasattr(X, "toarray") else X[:k]
    return fit(X, k, init=centres, n_init=1, max_iter=20, tol=0)


def fit_by_cosine(X, k):
    return (
        lambda: coterie.KMeans(k, metric="cosine", random_state=0).fit(X),
        lambda: cluster.KMeans(k, random_state=0).fit(normalize(X)),
    )


def use(method, X, k=K, rows=None):
    ours, theirs = (run() for run in fit(X[:20_000], k))
    theirs.cluster_centers_ = ours.cluster_centers_.astype(theirs.cluster_centers_.dtype)
    return partial(getattr(ours, method), X[:rows]), partial(getattr(theirs, method), X[:rows])


def seed(X, k):
    return (partial(own.kmeans_plusplus, X, k, random_state=0) for own in (coterie, cluster))


def cases():
    def case(call, way, make, sizes=SIZES, peer=PEER):
        return Case(f"`KMeans.{call}`" if call.isalpha() else call, way, peer, sizes, make)

    for way, held in WAYS.items():
        yield case("fit", way, lambda n, held=held: fit(held(table(n))))
    yield case("fit", "weights", lambda n: fit(table(n), weights=1.0 + np.arange(n) % 5))
    yield case("fit", "sparse TF-IDF, k=15", lambda n: fit(text(n), 15), TEXT_SIZES)
    yield case(
        "fit",
        "cosine, sparse TF-IDF, k=15",
        lambda n: fit_by_cosine(text(n), 15),
        TEXT_SIZES,
    )
    yield case(
        "fit",
        "cosine, float32 × 320, k=24",
        lambda n: fit_by_cosine(table(n, 320, 30).astype(np.float32), 24),
        WIDE_SIZES,
        f"normalize, {PEER}",
    )
    yield case("`KMeans(n_init=1).fit`", "float64", lambda n: fit(table(n), n_init=1))
    yield case(
        "fit",
        "float64",
        lambda n: to_ten_starts(table(n)),
        (200, 20_000, 200_000),
        f"{PEER}, ten starts",
    )
    ten, given = "`KMeans(n_init=10).fit`", "`KMeans(init=centres).fit`"
    yield case(ten, "float64", lambda n: fit(table(n), n_init=10), (200, 20_000, 200_000))
    yield case(
        ten, "sparse TF-IDF, k=15", lambda n: fit(text(n), 15, n_init=10), (200, 2_000, 20_000)
    )
    yield case(given, "float64", lambda n: fit_from_centres(table(n)))
    yield case(given, "sparse TF-IDF, k=15", lambda n: fit_from_centres(text(n), 15), TEXT_SIZES)
    yield case(
        "`kmeans_plusplus`", "float64, k=40", lambda n: seed(table(n), 40), (200, 20_000, 200_000)
    )
    yield case("`kmeans_plusplus`", "sparse TF-IDF, k=15", lambda n: seed(text(n), 15), TEXT_SIZES)
    for method in ("predict", "transform", "score"):
        for way, held in WAYS.items():
            yield case(
                method,
                way,
                lambda n, m=method, held=held: use(m, held(table(n))),
                (200, 300_000, 3_000_000),
            )
        yield case(
            method, "sparse TF-IDF, k=15", lambda n, m=method: use(m, text(n), 15), TEXT_SIZES
        )
        yield case(
            method,
            "float32 × 320, k=24",
            lambda n, m=method: use(m, table(n, 320, 30).astype(np.float32), 24),
            WIDE_SIZES,
        )
    for way, held in WAYS.items():
        yield case(
            "predict",
            f"one row, {way}",
            lambda n, held=held: use("predict", held(table(200)), rows=n),
            (1, None, None),
        )
    yield case(
        "predict", "one row, sparse", lambda n: use("predict", text(6_000), 15, n), (1, None, None)
    )

"""Trees, their cuts and their estimators, beside fastcluster, SciPy and scikit-learn."""

import io
from functools import cache, partial

import fastcluster
import numpy as np
from matplotlib.figure import Figure
from scipy.cluster import hierarchy as scipy_trees
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import cluster, neighbors

import coterie
from benchmarks.cases import WAYS, Case
from benchmarks.cases.kmeans import table
from coterie import hierarchy
from coterie.report.dendrogram import plot_dendrogram

TITLE = "Hierarchies"
SIZES, TREE_SIZES, FLAT_SIZES = (200, 1_200, 12_000), (200, 20_000, 200_000), (200, 40_000, 400_000)
COLUMNS, K = 7, 12
SKLEARN = "scikit-learn"


def rows(count):
    return table(count, COLUMNS)


@cache
def tree(count):
    return hierarchy.linkage(table(count, 3), "ward")


def linkage(y, method, metric="euclidean"):
    """fastcluster's better call: the one without a matrix, where it has one."""
    lean = len(y.shape) == 2 and method in ("single", "ward", "centroid", "median")
    theirs = fastcluster.linkage_vector if lean else fastcluster.linkage
    return partial(hierarchy.linkage, y, method, metric), partial(theirs, y, method, metric)


def weighted(count):
    X, copies = rows(count), 1 + np.arange(count) % 2
    ours = partial(hierarchy.linkage, X, "ward", weights=copies)
    return ours, lambda: fastcluster.linkage_vector(X.repeat(copies, axis=0), "ward")


def ordered(count):
    return [
        partial(own.linkage, rows(count), "ward", optimal_ordering=True)
        for own in (hierarchy, scipy_trees)
    ]


def diana_script(y):
    """The groups at each split, from a square matrix and running sums."""
    D = squareform(y if y.ndim == 1 else pdist(y))
    pending, splits = [np.arange(len(D))], []
    while pending:
        members = pending.pop()
        own, moved = D[np.ix_(members, members)], np.zeros(len(members), bool)
        stay, gone = own.sum(axis=1), np.zeros(len(members))
        for count in range(len(members) - 1):
            gains = np.where(moved, -np.inf, stay / (len(own) - count - 1) - gone / max(count, 1))
            if gains[best := gains.argmax()] <= 0 < count:
                break
            moved[best], stay, gone = True, stay - own[best], gone + own[best]
        splits.append((own.max(), members[moved], members[~moved]))
        pending += [side for side in splits[-1][1:] if len(side) > 1]
    return splits


def divisive(y, ours=hierarchy.divisive):
    return partial(ours, y), partial(diana_script, y)


def newick_script(Z):
    def text(node, above):
        inner = (
            node.id
            if node.is_leaf()
            else f"({text(node.left, node.dist)},{text(node.right, node.dist)})"
        )
        return f"{inner}:{above - node.dist}"

    return text(root := scipy_trees.to_tree(Z), root.dist) + ";"


def coefficient_script(Z):
    scipy_trees.is_valid_linkage(Z, throw=True)
    return 1 - np.concatenate([Z[Z[:, side] <= len(Z), 2] for side in (0, 1)]).mean() / Z[-1, 2]


def gap_script(Z):
    scipy_trees.is_valid_linkage(Z, throw=True)
    return 2 + np.argmax(1 - Z[-20:-1, 2][::-1] / Z[-19:, 2][::-1])


def on_tree(ours, theirs):
    return lambda count: (partial(ours, tree(count)), partial(theirs, tree(count)))


def drawn(plot, Z):
    figure = Figure()
    plot(Z, ax=figure.add_subplot())
    figure.savefig(io.BytesIO(), format="png")


def agglomerative(X, **options):
    kinds = coterie.AgglomerativeClustering, cluster.AgglomerativeClustering
    return [partial(kind(K, **options).fit, X) for kind in kinds]


def placed(model, count):
    """scikit-learn's trees cannot place new rows, so users train a classifier on the labels."""
    X, new = rows(2_000), rows(count)
    labels, method = model.fit(X).labels_, getattr(model, "linkage", "average")
    if method == "average":
        shares = np.eye(K)[labels] / np.bincount(labels)
        return partial(model.predict, new), lambda: (cdist(new, X) @ shares).argmin(axis=1)
    theirs = neighbors.NearestCentroid() if method == "ward" else neighbors.KNeighborsClassifier(1)
    return partial(model.predict, new), partial(theirs.fit(X, labels).predict, new)


def bisecting(X, method="fit", weights=None):
    models = [
        kind(K, random_state=0) for kind in (coterie.BisectingKMeans, cluster.BisectingKMeans)
    ]
    if method == "fit":
        return [partial(model.fit, X, sample_weight=weights) for model in models]
    return [partial(model.fit(X[:20_000]).predict, X) for model in models]


def linkage_cases():
    def case(way, make, peer="fastcluster", sizes=SIZES):
        return Case("`linkage`", way, peer, sizes, make)

    for method in hierarchy.METHODS:
        yield case(f"rows, {method}", lambda n, m=method: linkage(rows(n), m))
    for method in hierarchy.METHODS:
        yield case(f"condensed, {method}", lambda n, m=method: linkage(pdist(rows(n)), m))
    for way, held in list(WAYS.items())[1:]:
        yield case(f"{way}, ward", lambda n, held=held: linkage(held(rows(n)), "ward"))
    yield case("weights, ward", weighted, "fastcluster on copies")
    sizes = (200, 800, 8_000)
    for metric in ("cosine", "cityblock", "chebyshev"):
        make = lambda n, m=metric: linkage(table(n, 24), "average", m)  # noqa: E731
        yield case(f"{metric} × 24, average", make, sizes=sizes)
    make = lambda n: linkage(rows(n), "single", "cityblock")  # noqa: E731
    yield case("cityblock, single", make)
    make = lambda n: linkage(table(n, 60) > 0.5, "average", "dice")  # noqa: E731
    yield case("dice × 60, average", make, sizes=(200, 400, 4_000))
    make = lambda n: linkage(table(n, 60) > 0.5, "complete", "jaccard")  # noqa: E731
    yield case("jaccard × 60, complete", make, sizes=sizes)
    yield case("optimal_ordering, ward", ordered, "SciPy", (200, 1_000, None))


def tree_cases():
    script, sizes = "NumPy script", (200, 600, 6_000)
    yield Case("`divisive`", "rows", script, sizes, lambda n: divisive(rows(n)))
    yield Case("`divisive`", "condensed", script, sizes, lambda n: divisive(pdist(rows(n))))
    for way, criterion, value in [("k", "maxclust", K), ("height", "distance", 9.0)]:
        theirs = partial(scipy_trees.fcluster, t=value, criterion=criterion)
        make = on_tree(partial(hierarchy.cut, **{way: value}), theirs)
        yield Case("`cut`", f"by {way}", "SciPy's fcluster", TREE_SIZES, make)
    for ours, theirs in [
        (hierarchy.suggest_cut, gap_script),
        (hierarchy.divisive_coefficient, coefficient_script),
        (hierarchy.to_newick, newick_script),
    ]:
        yield Case(
            f"`{ours.__name__}`", "a tree", "SciPy script", TREE_SIZES, on_tree(ours, theirs)
        )
    theirs = partial(scipy_trees.dendrogram, p=64, truncate_mode="lastp")
    make = on_tree(partial(drawn, plot_dendrogram), partial(drawn, theirs))
    yield Case("`plot_dendrogram`", "to PNG", "SciPy's, of 64 branches", TREE_SIZES, make)


def estimator_cases():
    name, sizes = "`AgglomerativeClustering.{}`".format, (200, 800, 8_000)
    for way in ("float64", "pandas"):
        make = lambda n, held=WAYS[way]: agglomerative(held(rows(n)))  # noqa: E731
        yield Case(name("fit"), f"{way}, ward", SKLEARN, sizes, make)
    for method in ("single", "average"):
        make = lambda n, m=method: agglomerative(rows(n), linkage=m)  # noqa: E731
        yield Case(name("fit"), f"float64, {method}", SKLEARN, sizes, make)
    options = {"metric": "precomputed", "linkage": "complete"}
    make = lambda n: agglomerative(squareform(pdist(rows(n))), **options)  # noqa: E731
    yield Case(name("fit"), "precomputed, complete", SKLEARN, sizes, make)
    for method, peer, sizes in [
        ("ward", "NearestCentroid", FLAT_SIZES),
        ("single", "KNeighborsClassifier", TREE_SIZES),
        ("average", "SciPy's cdist", (200, 4_000, 40_000)),
    ]:
        make = partial(placed, coterie.AgglomerativeClustering(K, linkage=method))
        yield Case(name("predict"), method, peer, sizes, make)
    model = coterie.DivisiveClustering(K)
    make = lambda n: divisive(rows(n), model.fit)  # noqa: E731
    yield Case("`DivisiveClustering.fit`", "float64", "NumPy script", (200, 600, 6_000), make)
    make = partial(placed, model)
    yield Case(
        "`DivisiveClustering.predict`", "float64", "SciPy's cdist", (200, 4_000, 40_000), make
    )
    for method in ("fit", "predict"):
        for way, held in WAYS.items():
            make = lambda n, m=method, held=held: bisecting(held(rows(n)), m)  # noqa: E731
            yield Case(f"`BisectingKMeans.{method}`", way, SKLEARN, FLAT_SIZES, make)
    make = lambda n: bisecting(rows(n), weights=1.0 + np.arange(n) % 5)  # noqa: E731
    yield Case("`BisectingKMeans.fit`", "weights", SKLEARN, FLAT_SIZES, make)
    make = lambda n: bisecting(table(n, 120))  # noqa: E731
    yield Case("`BisectingKMeans.fit`", "float64 × 120", SKLEARN, (200, 8_000, 80_000), make)


def cases():
    yield from (*linkage_cases(), *tree_cases(), *estimator_cases())

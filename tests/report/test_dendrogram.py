import io

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list

from coterie.hierarchy import cut, linkage
from coterie.report.dendrogram import plot_dendrogram
from tests.hierarchy.oracles import SIX_POINTS, sample


def drawn(Z, **options):
    ax = plot_dendrogram(Z, Figure().subplots(), **options)
    ax.figure.savefig(io.BytesIO(), format="svg")
    return ax


def sizes(ax):
    return [int(text.get_text().replace(",", "")) for text in ax.texts]


def test_a_small_tree_has_names_colours_sizes_and_the_cut():
    Z, names = linkage(SIX_POINTS), ["A", r"$\notmath$", "_C", "D", "E", "F"]
    ax = drawn(Z, k=2, names=names, colours=["#ff0000", "#0000ff"])
    assert [tick.get_text() for tick in ax.get_xticklabels()] == [names[i] for i in leaves_list(Z)]
    assert sizes(ax) == [2, 4]
    assert ax.lines[0].get_ydata()[0] == pytest.approx((2**0.5 + 2.5) / 2)
    lines = ax.collections[0]
    stems = zip(lines.get_segments(), lines.get_colors(), strict=True)
    at_leaves = sorted((line[0, 0], to_hex(colour)) for line, colour in stems if line[0, 1] == 0)
    assert [colour for _, colour in at_leaves] == ["#ff0000"] * 2 + ["#0000ff"] * 4


@pytest.mark.parametrize("method", ["ward", "centroid"])
def test_a_large_tree_is_condensed(method):
    Z = linkage(sample("blobs", 5000, 4), method)
    height = (Z[-4, 2] + Z[-5, 2]) / 2
    ax = drawn(Z, height=height, max_leaves=25)
    assert ax.get_xlabel() == "5,000 rows, condensed to 25 branches"
    assert sorted(sizes(ax)) == sorted(np.bincount(cut(Z, height=height)))
    assert ax.lines[0].get_ydata()[0] == height


@pytest.mark.parametrize("options", [{}, {"k": 1}, {"k": 2000}, {"max_leaves": 1500}])
def test_any_depth(options):
    ax = drawn(linkage(sample("chain", 2000, 1)), **options)
    assert max(line[:, 1].max() for line in ax.collections[0].get_segments()) == 3997


def test_equal_rows_and_wrong_names():
    Z = linkage(np.ones((3, 2)))
    assert sizes(drawn(Z)) == [3]
    with pytest.raises(ValueError, match="each of 3 rows"):
        drawn(Z, names=["one"])

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.cluster.hierarchy import fcluster, is_isomorphic

from coterie.hierarchy import METHODS, cut, linkage, suggest_cut, to_newick
from tests.hierarchy.oracles import SIX_POINTS, sample


@pytest.mark.parametrize(("kind", "method"), [("noise", "centroid"), ("grid", "single")])
def test_k_undoes_the_last_merges_even_where_heights_fall_or_tie(kind, method):
    Z = linkage(sample(kind, 60, 8), method)
    assert (np.diff(Z[:, 2]) <= 0).any()
    names = np.arange(60)
    for step, k in enumerate(range(60, 0, -1)):
        labels = cut(Z, k)
        assert is_isomorphic(labels, names)
        assert list(dict.fromkeys(labels)) == list(range(k))
        if k > 1:
            names[np.isin(names, Z[step, :2])] = 60 + step


@pytest.mark.parametrize("method", METHODS)
def test_height_equals_scipys_fcluster(method):
    Z = linkage(sample("noise", 80, 8), method)
    for height in (0, *Z[::3, 2], np.inf):
        assert is_isomorphic(cut(Z, height=height), fcluster(Z, height, "distance"))


@pytest.mark.parametrize("options", [{}, {"k": 2, "height": 1}, {"k": 0}, {"k": 7}, {"k": 2.5}])
def test_a_cut_must_make_sense(options):
    with pytest.raises(ValueError, match=r"exactly one|from 1 to the 6 rows"):
        cut(linkage(SIX_POINTS), **options)


@pytest.mark.parametrize("Z", [[[0, 1, 1]], [[0, 0, 1, 2]], [[0, 3, 1, 2], [1, 2, 1, 3]], [1, 2]])
def test_what_is_not_a_tree_is_refused(Z):
    with pytest.raises(ValueError, match="linkage matrix"):
        cut(Z, 1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("k", [2, 5, 12])
def test_the_suggested_cut_finds_separate_groups(method, k):
    truth = np.arange(600) % k
    Z = linkage(sample("noise", 600, 2) + np.c_[truth % 4 * 30, truth // 4 * 40], method)
    suggestion = suggest_cut(Z)
    assert suggestion.k == k
    assert_array_equal(cut(Z, height=suggestion.height), truth)


def test_suggestions_at_the_edges():
    assert suggest_cut(linkage(np.ones((5, 2)))).k == 1
    assert suggest_cut(linkage([[0], [1]])).k == 2
    assert suggest_cut(linkage(np.arange(30)[:, None] % 3)).k == 3


def test_newick():
    Z = linkage([[0], [1], [4]])
    assert to_newick(Z) == "(2:3.0,(0:1.0,1:1.0):2.0);"
    assert to_newick(Z, ["it's", "a b", "x_(1)"]) == "('x_(1)':3.0,('it''s':1.0,'a b':1.0):2.0);"
    with pytest.raises(ValueError, match="each of 3 rows"):
        to_newick(Z, "ab")


def test_newick_at_any_depth():
    text = to_newick(linkage(sample("chain", 3000, 1)))
    assert text.startswith("(2999:5997.0,(2998:")
    assert text.count("(") == text.count(")") == 2999

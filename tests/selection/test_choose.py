import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score, silhouette_score

from benchmarks.choose_k import CLOUDS, separate_groups
from coterie import choose_k
from coterie.selection.agreement import adjusted_rand, best_jaccard, pair_off


@pytest.mark.parametrize(("k", "d"), [(2, 2), (2, 50), (3, 1), (5, 10), (12, 2), (20, 30)])
def test_separate_groups_are_counted(k, d):
    choice = choose_k(separate_groups(k, d, 10, np.random.default_rng(k)))
    assert (choice.k, choice.verdict) == (k, "natural")


def test_near_groups_in_many_dimensions_are_counted():
    assert choose_k(separate_groups(6, 50, 6, np.random.default_rng(0))).k == 6


def test_groups_within_groups_and_groups_along_one_axis():
    rng = np.random.default_rng(0)
    nested = np.repeat([[0, 0], [9, 0], [0, 9], [200, 0], [209, 0], [200, 9]], 60, axis=0)
    assert choose_k(nested + rng.normal(size=nested.shape)).k == 6
    along = np.repeat([[0, 0], [9, 0]], 100, axis=0)  # shuffling these columns changes nothing
    choice = choose_k(along + rng.normal(size=along.shape))
    assert (choice.k, choice.verdict) == (2, "natural")


@pytest.mark.parametrize("cloud", CLOUDS)
@pytest.mark.parametrize("shape", [(400, 2), (80, 12)])
def test_one_cloud_is_never_natural(cloud, shape):
    choice = choose_k(CLOUDS[cloud](np.random.default_rng(5), *shape), range(2, 7))
    assert "natural" not in choice.verdicts


@pytest.mark.parametrize(("draw", "d"), [("random", 1), ("standard_normal", 1), ("lognormal", 2)])
def test_chance_gaps_among_twenty_rows_are_not_natural(draw, d):
    for seed in range(6):
        X = getattr(np.random.default_rng(seed + 100 * d + 20), draw)(size=(20, d))
        assert "natural" not in choose_k(X, [2, 3]).verdicts


def test_real_gaps_among_a_dozen_rows_are():
    X = np.tile([[0, 0], [9, 0], [0, 9]], (4, 1)) + np.random.default_rng(0).normal(size=(12, 2))
    choice = choose_k(X)
    assert (choice.k, choice.verdict) == (3, "natural")


def test_a_range_that_stops_short_says_so():
    choice = choose_k(separate_groups(12, 5, 10, np.random.default_rng(0)), range(2, 12))
    assert choice.k <= 11
    assert "beyond the range: 12" in choice.notes[0]


def test_the_figures_match_independent_ones():
    X = np.random.default_rng(1).lognormal(size=(300, 3))
    choice = choose_k(X, range(1, 5))
    assert choice.ks.tolist() == [2, 3, 4]
    assert not choice.sampled
    for i, labels in enumerate(choice.labels):
        rows = X[choice.rows]
        within = sum(rows[labels == j].var(axis=0).sum() * (labels == j).sum() for j in set(labels))
        assert choice.elbow[i] == pytest.approx(within / (300 * X.var(axis=0).sum()))
        assert choice.silhouette[i] == pytest.approx(silhouette_score(rows, labels), abs=1e-6)
        assert choice.calinski_harabasz[i] == pytest.approx(calinski_harabasz_score(rows, labels))


def test_trees_are_judged_by_their_own_cuts():
    X = separate_groups(4, 3, 10, np.random.default_rng(2))
    choice = choose_k(X, range(2, 7), method="average")
    assert (choice.k, choice.verdict) == (4, "natural")
    theirs = fcluster(linkage(X, "average"), 6, "maxclust")[choice.rows]
    assert adjusted_rand_score(theirs, choice.labels[-1]) == 1


def test_row_order_offset_scale_and_threads_change_nothing():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(200, 3))
    first, second = choose_k(X, [3, 4], n_jobs=1), choose_k(rng.permutation(X) * 2.0**600, [3, 4])
    assert first.figures() == second.figures()


def test_large_tables_say_that_they_were_sampled():
    rng = np.random.default_rng(4)
    X = np.repeat([[0, 0], [9, 0], [0, 9]], 10_000, axis=0) + rng.normal(size=(30_000, 2))
    choice = choose_k(X, [2, 3, 4])
    assert (choice.k, choice.sampled, choice.silhouette_rows) == (3, True, 5000)


def test_k_is_capped_by_the_rows():
    choice = choose_k(np.repeat([[0.0], [1], [5], [9]], 3, axis=0), range(2, 20))
    assert choice.ks.max() == 4
    assert "no higher than 4" in choice.notes[0]
    with pytest.raises(ValueError, match="all alike"):
        choose_k(np.ones((9, 2)))


def test_measures_of_agreement():
    first, second = np.random.default_rng(0).integers(0, 4, (2, 50))
    assert adjusted_rand(first, second) == pytest.approx(adjusted_rand_score(first, second))
    first, second = np.array([0, 0, 0, 1, 1]), np.array([1, 1, 0, 0, 0])
    np.testing.assert_allclose(best_jaccard(first, second, 3), [2 / 3, 2 / 3, np.nan])
    assert pair_off(first, second).tolist() == [1, 0]

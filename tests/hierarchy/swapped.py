"""A pytest plugin that puts ours in place of SciPy's `linkage` or scikit-learn's estimators."""

import sklearn.cluster
from scipy.cluster import hierarchy

import coterie


def pytest_configure(config):
    if "scipy" in config.args[0]:
        hierarchy.linkage = _like(hierarchy.linkage)
    else:
        sklearn.cluster.AgglomerativeClustering = coterie.AgglomerativeClustering
        sklearn.cluster.BisectingKMeans = coterie.BisectingKMeans


def _like(original):
    """SciPy's tests look each function up in a table of the array libraries that it takes."""
    from scipy._lib._array_api import xp_capabilities_table

    xp_capabilities_table[coterie.hierarchy.linkage] = xp_capabilities_table[original]
    return coterie.hierarchy.linkage

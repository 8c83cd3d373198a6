"""Find the groups in a table, by k-means and by hierarchical clustering."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from coterie.compute import forks as _forks  # noqa: F401  it must see every fork

if TYPE_CHECKING:
    from coterie import hierarchy as hierarchy
    from coterie import metrics as metrics
    from coterie.api.assignment import assign as assign
    from coterie.api.model import load as load
    from coterie.api.peers import peers as peers
    from coterie.api.prediction import predict as predict
    from coterie.api.refreshing import refresh as refresh
    from coterie.api.segmentation import segment as segment
    from coterie.api.sites import sites as sites
    from coterie.api.sql import sql as sql
    from coterie.estimators.bisecting import BisectingKMeans as BisectingKMeans
    from coterie.estimators.kmeans import KMeans as KMeans
    from coterie.estimators.seeding import kmeans_plusplus as kmeans_plusplus
    from coterie.estimators.segmented.classes import SegmentedClassifier as SegmentedClassifier
    from coterie.estimators.segmented.classes import SegmentedRegressor as SegmentedRegressor
    from coterie.estimators.trees import AgglomerativeClustering as AgglomerativeClustering
    from coterie.estimators.trees import DivisiveClustering as DivisiveClustering
    from coterie.selection.choose import choose_k as choose_k

__version__ = "0.1.0"

# Exports load on first use: scikit-learn alone takes over a second to import.
_SUBPACKAGES = ("hierarchy", "metrics")
_HOMES = {
    "AgglomerativeClustering": "coterie.estimators.trees",
    "BisectingKMeans": "coterie.estimators.bisecting",
    "DivisiveClustering": "coterie.estimators.trees",
    "KMeans": "coterie.estimators.kmeans",
    "assign": "coterie.api.assignment",
    "SegmentedClassifier": "coterie.estimators.segmented.classes",
    "SegmentedRegressor": "coterie.estimators.segmented.classes",
    "choose_k": "coterie.selection.choose",
    "kmeans_plusplus": "coterie.estimators.seeding",
    "load": "coterie.api.model",
    "peers": "coterie.api.peers",
    "predict": "coterie.api.prediction",
    "refresh": "coterie.api.refreshing",
    "segment": "coterie.api.segmentation",
    "sites": "coterie.api.sites",
    "sql": "coterie.api.sql",
}

__all__ = [*_HOMES, *_SUBPACKAGES]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"coterie.{name}")
    if name in _HOMES:
        globals()[name] = getattr(import_module(_HOMES[name]), name)
        return globals()[name]
    raise AttributeError(f"module 'coterie' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)

"""Hierarchical clustering: building trees, cutting them and exporting them."""

from coterie.hierarchy.agglomerative import linkage
from coterie.hierarchy.cutting import SuggestedCut, cut, suggest_cut
from coterie.hierarchy.diana import divisive, divisive_coefficient
from coterie.hierarchy.methods import METHODS
from coterie.hierarchy.newick import to_newick

__all__ = [
    "METHODS",
    "SuggestedCut",
    "cut",
    "divisive",
    "divisive_coefficient",
    "linkage",
    "suggest_cut",
    "to_newick",
]

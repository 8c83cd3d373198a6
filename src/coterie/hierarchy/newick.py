"""A tree as Newick text, which phylogeny tools and tree viewers read."""

import re
from collections.abc import Iterable
from typing import Any

from coterie.hierarchy.cutting import as_tree

_PLAIN = re.compile(r"[^\s_()\[\]':;,]+")


def to_newick(Z: Any, names: Iterable[Any] | None = None) -> str:
    """The tree with its leaves named, by default by row number.

    A branch is as long as the difference between the heights at its ends, so every leaf lies at
    the root's height from it. Where centroid or median heights fall, a length is negative.
    """
    merges = as_tree(Z).tolist()
    count = len(merges) + 1
    leaves = [str(name) for name in (range(count) if names is None else names)]
    if len(leaves) != count:
        raise ValueError(f"Expected one name for each of {count} rows, not {len(leaves)}.")
    heights = [0.0] * count + [merge[2] for merge in merges]
    text = []
    pending: list[int | str] = [";", 2 * count - 2]  # a stack, so that any depth works
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            text.append(item)
        elif item < count:
            name = leaves[item]
            text.append(name if _PLAIN.fullmatch(name) else "'" + name.replace("'", "''") + "'")
        else:
            left, right = (int(child) for child in merges[item - count][:2])
            drops = [heights[item] - heights[child] for child in (left, right)]
            pending += [f":{drops[1]!r})", right, f":{drops[0]!r},", left, "("]
    return "".join(text)

"""The geometry of a flow chart from each earlier segment to each later one."""

from dataclasses import dataclass

import numpy as np

_GAP, _LEAST_HEIGHT = 6.0, 22.0  # pixels; a node's slot has room for its label
_THINNEST = 0.25


@dataclass(frozen=True)
class Node:
    segment: int  # k for the rows that joined or left
    rows: int
    top: float
    height: float


@dataclass(frozen=True)
class Ribbon:
    source: int
    target: int
    rows: int
    path: str  # for SVG, from x = 0 to x = 100


@dataclass(frozen=True)
class FlowChart:
    height: float
    sources: list[Node]
    targets: list[Node]
    ribbons: list[Ribbon]  # those of rows that stayed come first, to lie underneath


def flow_chart(counts: np.ndarray) -> FlowChart:
    """`counts` is from × to."""
    scale = (220 + 14 * min(len(counts), 20)) / counts.sum()
    sources, targets = _nodes(counts.sum(axis=1), scale), _nodes(counts.sum(axis=0), scale)
    leaving, arriving = (scale * (counts.cumsum(axis) - counts) for axis in (1, 0))
    ribbons = []
    for a in sources:
        for b in targets:
            pair = a.segment, b.segment
            if (height := counts[pair] * scale) >= _THINNEST / 10:
                path = _band(a.top + leaving[pair], b.top + arriving[pair], max(height, _THINNEST))
                ribbons.append(Ribbon(*pair, int(counts[pair]), path))
    ribbons.sort(key=lambda ribbon: (ribbon.source != ribbon.target, -ribbon.rows))
    height = max(n.top + (n.height + max(n.height, _LEAST_HEIGHT)) / 2 for n in sources + targets)
    return FlowChart(height, sources, targets, ribbons)


def _nodes(sizes: np.ndarray, scale: float) -> list[Node]:
    nodes, top = [], 0.0
    for segment in np.flatnonzero(sizes).tolist():
        height = float(sizes[segment] * scale)
        slot = max(height, _LEAST_HEIGHT)
        nodes.append(Node(segment, int(sizes[segment]), top + (slot - height) / 2, height))
        top += slot + _GAP
    return nodes


def _band(left: float, right: float, height: float) -> str:
    a, b, c, d = (f"{y:.1f}" for y in (left, right, right + height, left + height))
    return f"M0 {a}C50 {a} 50 {b} 100 {b}V{c}C50 {c} 50 {d} 0 {d}Z"

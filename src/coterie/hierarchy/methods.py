"""The seven linkages, and what each makes of a merge."""

from coterie.compute.jit import inline
from coterie.compute.simd import Vector, maximum, sqrt

METHODS = ("single", "complete", "average", "weighted", "ward", "centroid", "median")
SINGLE, COMPLETE, AVERAGE, WEIGHTED, WARD, CENTROID, MEDIAN = range(7)

# Defined by the clusters' centres, so meaningful for Euclidean distances only.
GEOMETRIC = (WARD, CENTROID, MEDIAN)
# A merge can bring a cluster nearer to a third, so heights can fall and merges must keep order.
INVERTING = (CENTROID, MEDIAN)


def method_code(name: str) -> int:
    if name not in METHODS:
        raise ValueError(f"Invalid method: {name!r}. Choose one of {', '.join(METHODS)}.")
    return METHODS.index(name)


@inline
def share(method: int, own: float, other: float) -> float:
    """How much a cluster of weight `own` counts when it merges with one of weight `other`."""
    return 0.5 if method == WEIGHTED or method == MEDIAN else own / (own + other)  # noqa: SIM109


@inline
def merged_distances(
    method: int,
    to_a: Vector,
    to_b: Vector,
    between: float,
    weight_a: float,
    weight_b: float,
    weights: Vector,
) -> Vector:
    """From clusters of the given `weights` to the union of a and b (Lance and Williams, 1967)."""
    if method == COMPLETE:
        return maximum(to_a, to_b)
    share_a, share_b = share(method, weight_a, weight_b), share(method, weight_b, weight_a)
    if method <= WEIGHTED:
        return to_a * share_a + to_b * share_b
    to_a, to_b, between = to_a * to_a, to_b * to_b, between * between
    if method == WARD:
        squares = to_a * (weights + weight_a) + to_b * (weights + weight_b) - weights * between
        return sqrt(squares / (weights + (weight_a + weight_b)))
    # Never negative: `between` is the smallest distance of all.
    return sqrt(to_a * share_a + to_b * share_b - share_a * share_b * between)

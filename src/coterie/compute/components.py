"""Rows' coordinates on about their leading principal directions, by subspace iteration.

The coordinates are rough, in float32 and at any scale: they guide a search and enter no result.
The products are our own because BLAS's threads ignore `n_jobs`, and spin on after each call.
"""

from collections.abc import Callable

import numpy as np

from coterie.compute import simd
from coterie.compute.intrinsics import reinterpret
from coterie.compute.jit import inline, kernel, subroutine
from coterie.compute.panels import aligned
from coterie.compute.quantised import HEADER
from coterie.compute.simd import LANES, Pointer, pointer
from coterie.compute.sparse_rows import Sparse
from coterie.compute.threads import Team, spans

_STEPS = 3
_AT_ONCE = 4  # rows of a product, whose sums fill eight registers
_BLOCK = 64  # rows that stay in the cache for both products
_MOST_TASKS = 8
_NONE = np.empty((0, 0), np.float32)

# Takes a basis B, the scores S, a sum, and a span of the rows X. Unless B is empty it sets S = XB,
# and unless the sum is empty it adds XᵀS to it, weighted.
Step = Callable[[np.ndarray, np.ndarray, np.ndarray, tuple[int, int]], None]


def dense_components(
    words: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator, team: Team
) -> np.ndarray:
    """Of quantised rows. `count` is a multiple of `LANES`."""
    words, width = words[:-1], _padded(2 * (words.shape[1] - HEADER))
    factor = 1 / np.sqrt(float(words[:, 1].view(np.float32).max()) or 1)
    shares = _shares(weights, len(words))

    def step(basis: np.ndarray, scores: np.ndarray, total: np.ndarray, span: tuple) -> None:
        block, weighted = (
            np.zeros((_BLOCK, width), np.float32),
            aligned((_BLOCK, count), np.float32),
        )
        _dense_step(words, factor, shares, basis, scores, total, block, weighted, *span)

    return _iterate(step, (len(words), width), words.size / 4, count, rng, team)


def sparse_components(
    X: Sparse, weights: np.ndarray, count: int, rng: np.random.Generator, team: Team
) -> np.ndarray:
    """About the origin, so that one direction goes on the mean."""
    factor, shares = 1 / max(X.largest, 1e-300), _shares(weights, X.height)

    def step(basis: np.ndarray, scores: np.ndarray, total: np.ndarray, span: tuple) -> None:
        _sparse_step(X, factor, shares, basis, scores, total, *span)

    return _iterate(step, (X.height, _padded(X.width)), len(X.values), count, rng, team)


def _padded(count: int) -> int:
    return -(-count // _AT_ONCE) * _AT_ONCE


def _shares(weights: np.ndarray, rows: int) -> np.ndarray:
    return (weights / weights.max() if weights.size else np.ones(rows)).astype(np.float32)


def _iterate(
    step: Step,
    shape: tuple[int, int],
    work: float,
    count: int,
    rng: np.random.Generator,
    team: Team,
) -> np.ndarray:
    rows, width = shape
    # Each task has a sum of its own, which must be small beside its work.
    tasks = 1 if work < 30_000 else min(max(int(work / width / 64) * 2, 2), _MOST_TASKS)
    pieces = spans(rows, _padded(-(-rows // tasks)))
    scores, sums = (
        aligned((_padded(rows), count), np.float32),
        aligned((len(pieces), width, count), np.float32),
    )
    scores.fill(0)
    scores[np.arange(rows), rng.integers(count, size=rows)] = rng.random(rows) - 0.5
    basis, given = aligned((width, count), np.float32), _NONE

    def run(task: int) -> None:
        sums[task].fill(0)
        step(given, scores, sums[task], pieces[task])

    for _ in range(_STEPS):
        team.map(run, range(len(pieces)))
        for other in sums[1:]:
            sums[0] += other
        given = _orthonormal(sums[0], basis, team)
    team.map(lambda span: step(basis, scores, _NONE, span), pieces)
    return scores[:rows]


def _orthonormal(columns: np.ndarray, out: np.ndarray, team: Team) -> np.ndarray:
    """Directions that are lost in rounding come out short, and later steps recover them."""
    count = columns.shape[1]
    pieces = spans(len(columns), max(4096, _padded(-(-len(columns) // _MOST_TASKS))))
    grams = np.zeros((len(pieces), count, count), np.float32)
    team.map(lambda at: _add_gram(columns[slice(*pieces[at])], grams[at]), range(len(pieces)))
    gram = grams.sum(axis=0, dtype=np.float64)
    lengths = np.sqrt(gram.diagonal()) + 1e-18
    lower = np.linalg.cholesky(gram / lengths / lengths[:, None] + 1e-4 * np.eye(count))
    whitening = np.ascontiguousarray(np.linalg.inv(lower).T / lengths[:, None], np.float32)
    team.map(lambda span: _times(columns[slice(*span)], whitening, out[slice(*span)]), pieces)
    return out


@subroutine
def _product(
    left: Pointer,
    strides: tuple[int, int],
    shape: tuple[int, int, int],
    right: Pointer,
    out: Pointer,
    adding: bool,
) -> None:
    """`shape` is the rows of `out`, the terms of each sum, and the columns of `out`."""
    (down, across), (rows, terms, columns) = strides, shape
    for row in range(0, rows, _AT_ONCE):
        for column in range(0, columns, LANES):
            own = pointer(out, row * columns + column)
            a = b = c = d = simd.splat(np.float32(0))
            if adding:
                a, b = simd.load(own, 0), simd.load(own, columns)
                c, d = simd.load(own, 2 * columns), simd.load(own, 3 * columns)
            for term in range(terms):
                line = simd.load(right, term * columns + column)
                four = pointer(left, row * down + term * across)
                a = simd.multiply_add(line, four[0], a)
                b = simd.multiply_add(line, four[down], b)
                c = simd.multiply_add(line, four[2 * down], c)
                d = simd.multiply_add(line, four[3 * down], d)
            simd.store(own, 0, a)
            simd.store(own, columns, b)
            simd.store(own, 2 * columns, c)
            simd.store(own, 3 * columns, d)


@kernel
def _add_gram(columns: np.ndarray, gram: np.ndarray) -> None:
    rows, count = columns.shape
    for first in range(0, rows, 2 * _BLOCK):
        own, shape = pointer(columns, first * count), (count, min(2 * _BLOCK, rows - first), count)
        _product(own, (1, count), shape, own, pointer(gram, 0), True)


@kernel
def _times(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    rows, count = left.shape
    shape = rows, count, count
    _product(pointer(left, 0), (count, 1), shape, pointer(right, 0), pointer(out, 0), False)


@inline
def _unpack(words: np.ndarray, row: int, factor: float, target: Pointer) -> None:
    own = pointer(words, row * words.shape[1])
    step = np.float32(reinterpret(own, np.float32)[0] * factor)
    integers = reinterpret(pointer(own, HEADER), np.int16)
    for column in range(2 * (words.shape[1] - HEADER)):
        target[column] = np.float32(integers[column]) * step


@kernel
def _dense_step(
    words: np.ndarray,
    factor: float,
    shares: np.ndarray,
    basis: np.ndarray,
    scores: np.ndarray,
    total: np.ndarray,
    block: np.ndarray,
    weighted: np.ndarray,
    start: int,
    stop: int,
) -> None:
    width, count, values = block.shape[1], scores.shape[1], pointer(block, 0)
    for first in range(start, stop, _BLOCK):
        rows, own = min(_BLOCK, stop - first), pointer(scores, first * count)
        for row in range(rows):
            _unpack(words, first + row, factor, pointer(block, row * width))
        if len(basis):
            _product(values, (width, 1), (rows, width, count), pointer(basis, 0), own, False)
        if len(total):
            for row in range(rows):
                for at in range(row * count, (row + 1) * count, LANES):
                    simd.store(weighted, at, simd.load(own, at) * shares[first + row])
            shape = width, rows, count
            _product(values, (1, width), shape, pointer(weighted, 0), pointer(total, 0), True)


@kernel
def _sparse_step(
    X: Sparse,
    factor: float,
    shares: np.ndarray,
    basis: np.ndarray,
    scores: np.ndarray,
    total: np.ndarray,
    start: int,
    stop: int,
) -> None:
    count = scores.shape[1]
    for row in range(start, stop):
        stored = X.starts[row + 1] - X.starts[row]
        values, columns = pointer(X.values, X.starts[row]), pointer(X.columns, X.starts[row])
        for first in range(0, count, LANES):
            own = (
                simd.splat(np.float32(0)) if len(basis) else simd.load(scores, row * count + first)
            )
            for at in range(stored if len(basis) else 0):
                line = simd.load(basis, columns[at] * count + first)
                own = simd.multiply_add(line, values[at] * factor, own)
            simd.store(scores, row * count + first, own)
            own = own * shares[row]
            for at in range(stored if len(total) else 0):
                line = pointer(total, columns[at] * count + first)
                simd.store(line, 0, simd.multiply_add(own, values[at] * factor, simd.load(line, 0)))

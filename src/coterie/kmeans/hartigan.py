"""Hartigan's method (Hartigan and Wong, 1979): move one row at a time while that lowers the error.

It counts the pull of a row on both centres, so it goes on where Lloyd's loop has stopped. A sweep
finds promising rows on quantised tiles, against the centres as they were when it began, and
confirms each move in float64. It is serial, and meant for a few thousand rows.
"""

from typing import NamedTuple

import numpy as np

from coterie.compute import simd, tiles
from coterie.compute.exact import squared_distance
from coterie.compute.intrinsics import on_stack
from coterie.compute.jit import inline, subroutine
from coterie.compute.quantised import quantise_row
from coterie.compute.simd import LANES, Pointer, pointer

# Quantising seldom changes a squared distance by more than this share of the row's squared length.
_NOISE = 2.0**-15


class Partition(NamedTuple):
    """Rows, their labels, and the clusters' means and weights, which always agree with them."""

    X: Pointer
    row_weights: Pointer
    rows: int
    columns: int
    tiles: Pointer
    tile_words: int
    width: int
    origin: Pointer
    scale: float
    k: int
    labels: Pointer
    centres: Pointer
    weights: Pointer
    centre_words: Pointer
    scores: Pointer


@inline
def to_centre(partition: Partition, row: int, label: int) -> float:
    columns = partition.columns
    values, centre = (
        pointer(partition.X, row * columns),
        pointer(partition.centres, label * columns),
    )
    return squared_distance(values, centre, columns, partition.scale)


@inline
def pull(partition: Partition, label: int, values: Pointer, weight: float) -> None:
    """Add a point to a cluster's mean; with a negative weight, take it out."""
    partition.weights[label] += weight
    share = weight / partition.weights[label]
    centre = pointer(partition.centres, label * partition.columns)
    for column in range(partition.columns):
        centre[column] += (values[column] - centre[column]) * share


@inline
def saving(partition: Partition, row: int) -> float:
    """The error saved by taking a row out of its cluster; 0 if it is all that is there."""
    label, weight = partition.labels[row], partition.row_weights[row]
    whole = partition.weights[label]
    if whole - weight <= 1e-9 * whole:
        return 0.0
    return to_centre(partition, row, label) * weight * whole / (whole - weight)


@inline
def joining(partition: Partition, row: int, label: int) -> float:
    """The error added by putting a row into a cluster."""
    weight, whole = partition.row_weights[row], partition.weights[label]
    return to_centre(partition, row, label) * weight * whole / (whole + weight)


@inline
def move(partition: Partition, row: int, label: int) -> None:
    values, weight = pointer(partition.X, row * partition.columns), partition.row_weights[row]
    pull(partition, partition.labels[row], values, -weight)
    pull(partition, label, values, weight)
    partition.labels[row] = label


@subroutine
def sweep(partition: Partition, laxity: float) -> tuple[float, int]:
    """Offer every row its best move. Return the error saved, and how many rows were tried.

    A row moves if joining costs less than `laxity` times what leaving saves.
    """
    k, columns, width, scores = partition.k, partition.columns, partition.width, partition.scores
    for label in range(k):
        centre = pointer(partition.centres, label * columns)
        words = pointer(partition.centre_words, label * width)
        quantise_row(centre, columns, partition.origin, partition.scale, words)
    own_scores, offsets = on_stack(np.float32, LANES), on_stack(np.float32, LANES)
    limits = on_stack(np.float32, LANES)
    saved, tried = 0.0, 0
    for start in range(0, partition.rows, LANES):
        tile = pointer(partition.tiles, start // LANES * partition.tile_words)
        labels = pointer(partition.labels, start)
        tiles.score_tile(tile, partition.centre_words, k, width, scores, tile, labels)
        for lane in range(LANES):
            own_scores[lane] = scores[labels[lane] * LANES + lane]
            scores[labels[lane] * LANES + lane] = tiles.FAR
        length = tiles.squared_lengths(tile)
        weight = simd.convert(simd.load(partition.row_weights, start), np.float32)
        whole = simd.convert(simd.gather(partition.weights, labels), np.float32)
        stay = (
            simd.multiply_add(length, 1 + _NOISE, simd.load(own_scores, 0))
            * whole
            / (whole - weight)
            * laxity
        )
        # A move pays if distance * W / (W + w) < stay, that is (distance - stay) * W < stay * w.
        offset, limit = length - stay, stay * weight
        lowest = simd.splat(tiles.FAR)
        for label in range(k):
            excess = (simd.load(scores, label * LANES) + offset) * partition.weights[label]
            lowest = simd.minimum(excess, lowest)
        hopeful = simd.bits((lowest < limit) & (simd.lane_numbers() + start < partition.rows))
        simd.store(offsets, 0, offset)
        simd.store(limits, 0, limit)
        while hopeful:
            lane = simd.lowest_bit(hopeful)
            hopeful &= hopeful - 1
            saved += _try_move(partition, start + lane, lane, offsets[lane], limits[lane], laxity)
            tried += 1
    return saved, tried


@inline
def _try_move(
    partition: Partition, row: int, lane: int, offset: float, limit: float, laxity: float
) -> float:
    own = partition.labels[row]
    stay = saving(partition, row)
    best, lowest = own, stay * (laxity - 1e-12)
    for label in range(partition.k):
        whole = partition.weights[label]
        if (partition.scores[label * LANES + lane] + offset) * whole < limit and label != own:
            cost = joining(partition, row, label)
            if cost < lowest:
                best, lowest = label, cost
    if best == own:
        return 0.0
    move(partition, row, best)
    return stay - lowest

"""One block of rows, as the steps of the assignment kernel see it."""

from typing import NamedTuple

import numpy as np

from coterie.compute.intrinsics import cache_aligned, reinterpret
from coterie.compute.jit import inline
from coterie.compute.simd import LANES, Pointer, pointer
from coterie.kmeans.rows.state import ERROR, State


class Block(NamedTuple):
    """Rows count from the start of the block."""

    X: Pointer
    words: Pointer
    labels: Pointer
    lower: Pointer
    above: Pointer  # the distance to the best centre so far is at most this
    below: Pointer  # and at least this
    score: Pointer  # and this is its score
    rows: int
    columns: int
    width: int
    centres: Pointer
    centre_words: Pointer
    label_of_slot: Pointer
    group_of_label: Pointer
    slot_of_label: Pointer
    group_travel: Pointer
    group_size: int
    k: int
    tile: Pointer
    scores: Pointer
    error: float
    exact_scale: float
    exact_to_frame: float


@inline
def block_at(state: State, index: int, scratch: Pointer, room: Pointer) -> Block:
    """`scratch` is for a tile and its scores, and `room` for three floats a row."""
    (k, columns), width, rows = state.centres.shape, state.words.shape[1], state.bounds.shape[2]
    start, scores = index * rows, cache_aligned(scratch)
    return Block(
        X=pointer(state.X, start * columns),
        words=pointer(state.words, start * width),
        labels=pointer(state.labels, start),
        lower=pointer(state.bounds, start * state.bounds.shape[1] + rows),
        above=room,
        below=pointer(room, rows),
        score=pointer(room, 2 * rows),
        rows=rows,
        columns=columns,
        width=width,
        centres=pointer(state.centres, 0),
        centre_words=pointer(state.centre_words, 0),
        label_of_slot=pointer(state.slots, 0),
        group_of_label=pointer(state.slots, k),
        slot_of_label=pointer(state.slots, 2 * k),
        group_travel=pointer(state.travel, k),
        group_size=state.group_size,
        k=k,
        tile=pointer(scores, state.group_size * LANES),
        scores=reinterpret(scores, np.float32),
        error=state.round[ERROR],
        exact_scale=state.exact_scale,
        exact_to_frame=state.scale / state.exact_scale,
    )

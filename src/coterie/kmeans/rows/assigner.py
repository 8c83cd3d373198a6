"""One pass over rows in memory: follow the centres, relabel the rows, update the sums."""

import itertools
import math
from functools import partial

import numpy as np

from coterie.compute import progress, sharing
from coterie.compute.exact import squared_distance
from coterie.compute.intrinsics import on_stack
from coterie.compute.jit import inline, kernel
from coterie.compute.quantised import Quantised, quantise_row, relative_error
from coterie.compute.simd import LANES, pointer
from coterie.compute.threads import Team
from coterie.compute.tiles import tile_words
from coterie.kmeans.rows.assignment import LIST_ROOM, assign_block
from coterie.kmeans.rows.state import ERROR, FRESH, State, cycles_per_row, new_state
from coterie.kmeans.rows.sums import follow_moves

_CYCLES_PER_CALL = 2e8  # about 0.1 s, which is how long Ctrl-C waits
_CYCLES_PER_THREAD = 7e4
_IDLE_POLLS = 1000  # a few tenths of a millisecond


class Assigner:
    """Assigns the same rows to one set of k centres after another, skipping what it can."""

    def __init__(
        self,
        X: np.ndarray,
        weights: np.ndarray,
        quantised: Quantised,
        centres: np.ndarray,
        team: Team,
        once: bool = False,
    ) -> None:
        self.state = state = new_state(X, weights, quantised, centres, once)
        self.labels = state.labels[: len(X)]
        self._origin, self._team = quantised.frame.origin, team
        blocks, _, block_rows = state.bounds.shape
        cycles = block_rows * cycles_per_row(X.shape[1], len(centres))
        self._blocks_per_call = math.ceil(_CYCLES_PER_CALL / cycles)
        threads = max(1, min(team.size, blocks, int(blocks * cycles / _CYCLES_PER_THREAD)))
        self._at_work = np.zeros(threads, np.int64)
        self._scratch = np.empty(
            (threads, state.group_size * LANES + tile_words(state.words.shape[1])), np.int32
        )

    def assign(self, centres: np.ndarray) -> None:
        """Give each row its nearest centre."""
        arguments = self._origin, self._scratch, self._at_work, self._team.recalls
        for calls in itertools.count(1):
            self._call_helpers()
            if _work(self.state, centres, *arguments, 0, 0, self._blocks_per_call):
                return
            centres = centres[:0]  # the round is open: later calls only carry it on
            progress.report("Assigning rows", calls)

    def _call_helpers(self) -> None:
        for worker in range(1, len(self._at_work)):
            if not self._at_work[worker]:
                self._at_work[worker] = 1
                state, recalls = self.state, self._team.recalls
                arguments = self._origin, self._scratch, self._at_work, recalls, int(recalls[0])
                self._team.lend(partial(_work, state, state.centres, *arguments, worker, 0), worker)


@kernel
def _work(
    state: State,
    centres: np.ndarray,
    origin: np.ndarray,
    scratch: np.ndarray,
    at_work: np.ndarray,
    recalls: np.ndarray,
    recalls_before: int,
    worker: int,
    most_blocks: int,
) -> bool:
    """Worker 0 is the caller. It opens a round if it brings centres, and says if it closed it."""
    if worker == 0 and len(centres):
        _follow(state, centres, origin)
        sharing.open_round(state.board)
    own_stripe = worker * len(state.board) // len(at_work)
    stripe, done, idle = own_stripe, 0, 0
    moves = on_stack(np.int32, LIST_ROOM)
    while done < most_blocks if worker == 0 else sharing.read(recalls, 0) == recalls_before:
        stripe, block = sharing.claim(state.board, stripe)
        if block >= 0:
            moved = assign_block(state, block, pointer(scratch, worker * scratch.shape[1]), moves)
            sharing.await_turn(state.board, stripe, block)
            if len(state.sums):
                follow_moves(state, stripe, block, moves, moved)
            sharing.finish(state.board, stripe, block)
            done, idle = done + 1, 0
        elif worker == 0:
            sharing.close_round(state.board)
            state.round[FRESH] = False
            return True
        elif idle < _IDLE_POLLS:
            sharing.give_way()
            stripe, idle = own_stripe, idle + 1
        else:
            break
    sharing.publish(at_work, worker, 0)
    return False


@inline
def _follow(state: State, centres: np.ndarray, origin: np.ndarray) -> None:
    """Take on new centres: quantise those that moved, and add to the distances travelled."""
    (k, columns), travel, size = centres.shape, state.travel, state.group_size
    farthest = worst = 0.0
    for slot in range(k):
        label = state.slots[0, slot]
        new, old = pointer(centres, label * columns), pointer(state.centres, label * columns)
        squared = squared_distance(new, old, columns, state.exact_scale)
        step = math.sqrt(squared) * (state.scale / state.exact_scale)
        if squared > 0 or state.round[FRESH]:
            for column in range(columns):
                old[column] = new[column]
            words = pointer(state.centre_words, slot * state.centre_words.shape[1])
            lost = quantise_row(old, columns, pointer(origin, 0), state.scale, words)
            # Rounding up keeps each total above the sum of its steps.
            travel[label] = (travel[label] + step) * (1 + 2.0**-22)
            farthest, worst = step if step > farthest else farthest, lost if lost > worst else worst
        if farthest > 0 and (slot % size == size - 1 or slot == k - 1):
            travel[k + slot // size] = (travel[k + slot // size] + farthest) * (1 + 2.0**-22)
            farthest = 0.0
    error = relative_error(worst)
    state.round[ERROR] = error if error > state.round[ERROR] else state.round[ERROR]

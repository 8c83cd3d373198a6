"""Threads that share blocks of work inside one kernel, round after round.

Waking a thread takes tens of microseconds, which is a whole round of a small job. So a helper
stays in the kernel between rounds and polls for more, until it has idled a while or is recalled.
The caller never depends on a helper: alone, it takes every block itself.

Blocks lie in stripes. They are claimed in order within a stripe, and `await_turn` lets the last
part of each run in that order too, so that sums do not depend on who did the work.
"""

import os
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from coterie.compute.jit import inline
from coterie.compute.simd import call_llvm, element_address

# A stripe's row in the board. A row is a cache line long, so that threads do not collide.
_FIRST, _STOP, _UNCLAIMED, _UNFINISHED = range(4)
_EAGER_POLLS = 30_000  # most waits end sooner, and a core given away may not come back for a while


def new_board(blocks: int, stripes: int) -> np.ndarray:
    """A board with no round open."""
    edges = [stripe * blocks // stripes for stripe in range(stripes + 1)]
    return np.array([[edges[at], *[edges[at + 1]] * 3, 0, 0, 0, 0] for at in range(stripes)])


@intrinsic
def read(_: Any, array: Any, position: Any) -> Any:
    """An int64 that another thread writes, and with it all that the thread wrote before."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(element_address(context, builder, array, *args), "acquire", 8)

    return types.int64(array, types.intp), emit


@intrinsic
def publish(_: Any, array: Any, position: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = element_address(context, builder, array, *args[:2])
        builder.store_atomic(args[2], address, "release", 8)

    return types.void(array, types.intp, types.int64), emit


@intrinsic
def _take_ticket(_: Any, array: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = element_address(context, builder, array, *args)
        return builder.atomic_rmw("add", address, ir.IntType(64)(1), "acq_rel")

    return types.int64(array, types.intp), emit


@intrinsic
def give_way(_: Any) -> Any:
    """Let another thread have the core, in case it is the one that is waited for."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if os.name == "posix":
            call_llvm(builder, "sched_yield", ir.IntType(32))

    return types.void(), emit


@inline
def open_round(board: np.ndarray) -> None:
    """All that the round needs must be in place: helpers start at once."""
    for stripe in range(len(board)):
        board[stripe, _UNFINISHED] = board[stripe, _FIRST]
        publish(board, stripe * board.shape[1] + _UNCLAIMED, board[stripe, _FIRST])


@inline
def claim(board: np.ndarray, stripe: int) -> tuple[int, int]:
    """A stripe and a block in it, trying this stripe first; the block is -1 if none is left."""
    for _ in range(len(board)):
        at = stripe * board.shape[1] + _UNCLAIMED
        if read(board, at) < board[stripe, _STOP]:
            block = _take_ticket(board, at)
            if block < board[stripe, _STOP]:
                return stripe, block
        stripe = stripe + 1 if stripe + 1 < len(board) else 0
    return stripe, -1


@inline
def await_turn(board: np.ndarray, stripe: int, block: int) -> None:
    polls = 0
    while read(board, stripe * board.shape[1] + _UNFINISHED) != block:
        polls += 1
        if polls > _EAGER_POLLS:
            give_way()


@inline
def finish(board: np.ndarray, stripe: int, block: int) -> None:
    """End a block's turn."""
    publish(board, stripe * board.shape[1] + _UNFINISHED, block + 1)


@inline
def close_round(board: np.ndarray) -> None:
    """Wait for the blocks that helpers still hold."""
    for stripe in range(len(board)):
        await_turn(board, stripe, board[stripe, _STOP])

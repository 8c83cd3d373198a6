"""Keeping BLAS to one thread while a `Team` fills the cores. Its sums then repeat, too."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import OpenBLASController, ThreadpoolController

_turn, _callers = Lock(), 0
_limit: Any = None


@contextmanager
def serial_products() -> Iterator[None]:
    """The limit is the whole process's: the first caller in sets it, and the last out lifts it."""
    global _callers, _limit
    with _turn:
        if not _callers:
            _limit = _libraries().limit(limits=1)
            OpenBLASController.clear_controlling_thread()  # or no other thread could lift it
        _callers += 1
    try:
        yield
    finally:
        with _turn:
            _callers -= 1
            if not _callers:
                _limit.restore_original_limits()
                OpenBLASController.clear_controlling_thread()


@cache  # looking for them takes longer than a small fit
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")

"""Keeping BLAS to one thread while a `Team` fills the cores. Its sums then repeat, too."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_thread_pools = cache(ThreadpoolController)  # looking for them takes longer than a small fit
_turn, _limit, _callers = Lock(), ExitStack(), 0


@contextmanager
def serial_products() -> Iterator[None]:
    """The limit is the whole process's: the first caller in sets it, and the last out lifts it."""
    global _callers
    pools = _thread_pools()
    with _turn:
        if not _callers:
            _limit.enter_context(pools.limit(limits=1, user_api="blas"))
        _callers += 1
    try:
        yield
    finally:
        with _turn:
            _callers -= 1
            if not _callers:
                _limit.close()

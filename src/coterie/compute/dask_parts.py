"""Parts that Dask holds and works on: the caller's client if there is one, or else its threads.

Every part comes from a task, never from the client's memory, so Dask can make it again when a
worker is lost.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from coterie.compute.parts import Parts

try:
    import dask
    import distributed
    from dask.delayed import Delayed
    from dask.utils import funcname
except ImportError:
    raise ModuleNotFoundError(
        'Work on a cluster needs Dask: pip install "coterie[dask]", or ".[dask]" in a checkout.'
    ) from None

Part = TypeVar("Part", covariant=True)
Result = TypeVar("Result")

CONNECT_SECONDS = 5
WORKER_SECONDS = 30

_clients: dict[str, Any] = {}


@dataclass(frozen=True)
class DaskParts(Parts[Part]):
    blocks: Sequence[Any]  # for each part a `Delayed`, or a small object that says where to find it
    client: Any = None  # by default the caller's

    def then(self, step: Callable[..., Result], *extras: Iterable[Any]) -> "DaskParts[Result]":
        jobs = zip(self.blocks, *extras, strict=False)
        return DaskParts([_task(step, job) for job in jobs], self.client)

    def kept(self) -> "DaskParts[Part]":
        # Without a client the parts would be held in this process, where they may not fit.
        client = self._client()
        return DaskParts(client.persist(list(self.blocks)), client) if client else self

    def map(self, task: Callable[..., Result], *extras: Iterable[Any]) -> Iterator[Result]:
        jobs, client = list(self.then(task, *extras).blocks), self._client()
        return iter(client.compute(jobs, sync=True) if client else dask.compute(*jobs))

    def aside(self, job: Callable[[], None]) -> None:
        next(DaskParts[Any]([job], self.client).map(operator.call))

    def _client(self) -> Any:
        try:
            return self.client or distributed.get_client()
        except ValueError:
            return None


def _task(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Delayed:
    waited = [argument for argument in arguments if isinstance(argument, Delayed)]
    return dask.delayed(_Call(function, arguments), pure=False, traverse=False)(*waited)


class _Call:
    """A call with its plain arguments bound, so that Dask does not search them for tasks."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._function, self._count = function, len(arguments)
        self._bound = {i: own for i, own in enumerate(arguments) if not isinstance(own, Delayed)}
        self.__name__ = funcname(function).lstrip("_")  # for dashboards

    def __call__(self, *results: Any) -> Any:
        left, bound = iter(results), self._bound
        return self._function(*(bound[i] if i in bound else next(left) for i in range(self._count)))


def connect(address: str) -> Any:
    """A client of the scheduler at this address. Lazy results need it, so it is kept and shared."""
    if address not in _clients or _clients[address].status != "running":
        _clients[address] = _new_client(address)
    return _clients[address]


def _new_client(address: str) -> Any:
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise ConnectionError(
            f"No Dask scheduler answered at {address} within {CONNECT_SECONDS} seconds. "
            "Check the address, such as tcp://HOST:8786, and that `dask scheduler` runs there."
        ) from None
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        client.close()
        raise ConnectionError(
            f"The scheduler at {address} has no workers. Start one with: dask worker {address}"
        ) from None
    return client

"""The decorators that compile kernels, and the disk cache that keeps them.

Kernels are serial, release the GIL and cannot allocate: arrays come from the caller. Without
reference counts they compile sooner, and passing arrays between them costs nothing.
"""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import caching, event, registry

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_IMPORT = re.compile(r"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and cache it on disk."""
    dispatcher = njit(fastmath=False, **_OPTIONS)(function)
    with suppress(RuntimeError, OSError):  # no source on disk: compile in each process
        dispatcher._cache = _SourceAwareCache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a step of a kernel into its callers. Python must not call it."""
    return _step(function, forceinline=True, fastmath=False)


def subroutine(function: Function) -> Function:
    """Like `inline`, for a large or rarely run step that need not be copied into each caller."""
    return _step(function, fastmath=False)


def reduction(function: Function) -> Function:
    """Like `subroutine`, but sums may be reordered and fused, so that its loops vectorise."""
    return _step(function, fastmath={"reassoc", "contract"})


def _step(function: Function, **options: Any) -> Function:
    dispatcher = njit(no_cpython_wrapper=True, **_OPTIONS, **options)(function)
    dispatcher.__class__ = _Step
    return cast(Function, dispatcher)


class _Step(registry.CPUDispatcher):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # With no wrapper compiled, Numba would jump to a null address.
        raise TypeError(f"{self.__name__} can only be called from a kernel")

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Numba would compile a step again for each constant that is passed to it.
        plain = tuple(getattr(kind, "literal_type", kind) for kind in args)
        return super().get_call_template(plain, kws)


@contextmanager
def on_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` whenever a kernel has to be compiled because the cache lacks it."""

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            notify()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


class _ReadOnlyLocator(caching.InTreeCacheLocator):
    """With nowhere to write, what the installer compiled beside the source can still be read."""

    def ensure_cache_path(self) -> None:
        pass


class _CacheFiles(caching.CompileResultCacheImpl):
    _locator_classes = (*caching.CacheImpl._locator_classes, _ReadOnlyLocator)


class _SourceAwareCache(caching.FunctionCache):
    """Numba's cache, but stale when any module that the kernel's module imports has changed."""

    _impl_class = _CacheFiles

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source = Path(function.__code__.co_filename)
        depth = function.__module__.count(".") + (source.stem == "__init__")
        self._cache_file = caching.IndexDataCacheFile(
            cache_path=self.cache_path,
            filename_base=self._impl.filename_base,
            source_stamp=_source_stamp(source, source.parents[depth]),
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        # The base class first loads all that compiling needs, which takes 0.3 s.
        try:
            compiled = self._load_overload(signature, context)
            # Processes that save at the same moment can file one signature's code under another.
            return compiled if compiled and compiled.signature.args == tuple(signature) else None
        except Exception:  # a damaged cache file must cost a compilation, not the job
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk, or a folder that can only be read
            super().save_overload(signature, compiled)


@cache
def _source_stamp(source: Path, root: Path) -> str:
    reached, pending = {source}, [source]
    while pending:
        fresh = _imported_files(pending.pop(), root) - reached
        reached |= fresh
        pending += fresh
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(reached))).hexdigest()


@cache
def _imported_files(source: Path, root: Path) -> frozenset[Path]:
    """The files of the same package that `from ... import ...` lines in `source` name."""
    package = source.relative_to(root).parts[0]
    candidates = []
    for module, names in _IMPORT.findall(source.read_text(encoding="utf-8")):
        if module.split(".")[0] == package:
            path = root.joinpath(*module.split("."))
            candidates += [path.with_suffix(".py"), path / "__init__.py"]
            candidates += [path / f"{name}.py" for name in re.findall(r"\w+", names)]
    return frozenset(path for path in candidates if path.is_file())

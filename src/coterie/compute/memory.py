"""Refusing a job that needs more memory than there is, before the system kills it."""

import os
import re
from contextlib import suppress
from pathlib import Path

_ALWAYS_FITS = 1 << 26
_CONTAINER_FILES = (
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
)


def require_memory(size: int, job: str, remedy: str) -> None:
    if size > _ALWAYS_FITS and size > (free := available_memory()):
        raise MemoryError(
            f"{job} needs {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is available. "
            + remedy
        )


def available_memory() -> float:
    """Bytes that this process may still take; infinity where the system does not say."""
    limits = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError, ValueError):
        limits.append(_figure("/proc/meminfo", "MemAvailable:") * 1024)
    with suppress(OSError, ValueError):
        taken = _figure("/proc/self/status", "VmSize:") * 1024
        limits.append(_figure("/proc/self/limits", "Max address space") - taken)
    for limit, usage, name in _CONTAINER_FILES:
        with suppress(OSError, ValueError):
            taken = _figure(f"/sys/fs/cgroup/{usage}", name)
            limits.append(_figure(f"/sys/fs/cgroup/{limit}", "") - taken)
    return max(0, min(limits))


def _figure(path: str, name: str) -> int:
    found = re.search(rf"^{name}\s*(\d+)", Path(path).read_text(), re.MULTILINE)
    if not found:
        raise ValueError(f"{path} gives no number for {name!r}")
    return int(found[1])

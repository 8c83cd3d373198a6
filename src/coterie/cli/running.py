"""Running a command's work: progress on a terminal, one-line errors, and a prompt Ctrl-C."""

import os
import re
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import click

from coterie.api.output import abandon_output, check_folder, free_folder
from coterie.compute import progress

Result = TypeVar("Result")

_COMPILE_NOTICE = "Compiling for this processor: about 20 seconds, once for each kind of job."
_QUIET_SECONDS = 0.7  # quick work shows no progress
_BAR_WIDTH = 20


def _limit_library_threads(n_jobs: int | None) -> None:
    """Polars and OpenBLAS size their pools on import, so this must come first."""
    # OpenBLAS's products here are small, and its idle threads spin on cores that the kernels need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from coterie.compute.threads import thread_count

    os.environ.setdefault("POLARS_MAX_THREADS", str(thread_count(n_jobs)))


def run(work: Callable[[], Result], n_jobs: int | None) -> Result:
    """Do the work on a second thread, so that this one hears Ctrl-C even during a compilation."""
    status, outcome = _Status(), Future[Result]()

    def attempt() -> None:
        try:
            _limit_library_threads(n_jobs)
            from coterie.compute.jit import on_compile

            with progress.watching(status.update), on_compile(status.note_compiling):
                outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    try:
        threading.Thread(target=attempt, daemon=True).start()
        while not wait([outcome], 0.1).done:
            status.show()
        status.clear()
        return outcome.result()
    except KeyboardInterrupt:
        abandon_output()
        status.clear()
        click.echo("Stopped.", err=True)
        os._exit(130)  # an orderly exit would wait for the work
    except (ValueError, OSError, MemoryError, ModuleNotFoundError) as error:
        raise click.ClickException(_explain(error)) from None


def run_and_save(
    job: str,
    arguments: Sequence[str],
    out: Path | None,
    force: bool,
    options: Mapping[str, Any],
    *,
    suffix: str,
    page: str,
) -> tuple[Any, Path]:
    """Call `job`, given as "module:function", and have its result `write_folder(folder, force)`.

    Gives what that gives, and the folder: `out`, or a new one named for the table, which is the
    last of the `arguments`, and `suffix`. `page` is the module that renders the report.
    """
    (module, function), table = job.split(":"), arguments[-1]
    name = f"{_stem(table)}-{suffix}"

    def work_and_save() -> tuple[Any, Path]:
        check_folder(out or free_folder(name), force)
        work = getattr(import_module(module), function)
        # Matplotlib loads while Polars and the kernels, which release the GIL, are at work.
        with ThreadPoolExecutor(1) as loader:
            loader.submit(import_module, page)
            result = work(*arguments, **options)
        folder = out or free_folder(name)
        return result.write_folder(folder, force and out is not None), folder

    return run(work_and_save, options["n_jobs"])


def _stem(table: str | Sequence[str]) -> str:
    """Several files go by the name of their folder."""
    if table == "-":
        return "stdin"
    path = Path(
        table.removesuffix(".gz") if isinstance(table, str) else f"{Path(table[0]).parent}/"
    )
    while re.search(r"[*?]", path.name):
        path = path.parent
    return Path(os.path.abspath(path)).stem or "table"  # noqa: PTH100


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    text = str(error) or "There is not enough memory. Try fewer rows or columns."
    return "".join(c if c.isprintable() else " " for c in text)


class _Status:
    """One line on standard error, rewritten in place. Only the main thread prints."""

    def __init__(self) -> None:
        self._latest: tuple[str, float, float | None] = ("Starting", 0, None)
        self._started, self._width = time.monotonic(), 0
        self._compiling = self._announced = False

    def update(self, stage: str, done: float, total: float | None) -> None:
        self._latest = stage, done, total

    def note_compiling(self) -> None:
        self._compiling = True

    def show(self) -> None:
        if self._compiling and not self._announced:
            self.clear()
            click.echo(_COMPILE_NOTICE, err=True)
            self._announced = True
        elapsed = time.monotonic() - self._started
        if elapsed > _QUIET_SECONDS and sys.stderr.isatty():
            stage, done, total = self._latest
            filled = round(_BAR_WIDTH * min(1, done / total)) if total else 0
            bar = f" [{'#' * filled:.<{_BAR_WIDTH}}] {done / total:.0%}" if total else "..."
            line = f"{stage}{bar} {elapsed:.0f} s"
            click.echo("\r" + line.ljust(self._width), nl=False, err=True)
            self._width = len(line)

    def clear(self) -> None:
        if self._width:
            click.echo("\r" + " " * self._width + "\r", nl=False, err=True)
            self._width = 0

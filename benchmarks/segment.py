"""What the table of timings cannot hold for `coterie segment`: its first run, memory and Ctrl-C.

python -m benchmarks.segment
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import duration, print_header, print_row

ROOT = Path(__file__).parents[1]
# In a process of its own: a child's peak memory starts from its parent's.
WRITING = """
from benchmarks.cases.tables import subscribers
for rows in (1_000, 1_000_000):
    subscribers(rows).write_csv(f"{rows}.csv")
"""


def run(folder, *arguments, **environment):
    """Seconds and peak gigabytes of one Python process."""
    # An installed package has its bytecode, so let a checkout keep its own too.
    variables = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env=variables | {"PYTHONPATH": str(ROOT)} | environment,
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def time_to_stop(folder, arguments, delay, **environment):
    """Seconds from Ctrl-C, sent after `delay`, until the process has gone."""
    with subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        time.sleep(delay)
        process.send_signal(signal.SIGINT)
        start = time.perf_counter()
    return time.perf_counter() - start


def main(folder):
    run(folder, "-c", WRITING)
    small, large = (("-m", "coterie", "segment", f"{rows}.csv") for rows in (1_000, 1_000_000))
    print_header("job", "coterie")
    caches = {name: str(folder / name) for name in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR")}
    print_row("1,000 rows, first run ever", duration(run(folder, *small, **caches)[0]))
    peak = min(run(folder, *large)[1] for _ in range(2))  # the first may compile
    print_row("1,000,000 rows × 12 columns, peak memory", f"{peak:.2f} GB")
    cold = str(folder / "cold")
    waits = [time_to_stop(folder, small, delay, NUMBA_CACHE_DIR=cold) for delay in (1.5, 2, 3)]
    waits += [time_to_stop(folder, large, delay) for delay in (0.7, 1.2, 1.7, 2.2)]
    print_row("Ctrl-C, slowest of seven, three while compiling", duration(max(waits)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

"""`coterie segment` beside the scripts that it replaces, each timed as a whole process.

python -m benchmarks.segment [small] [first] [large] [stop]
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import duration, print_header, print_row
from examples.make_customers import make_customers

# One fit with k given, the labels and one chart.
BARE_SCRIPT = """
import sys, pandas as pd, matplotlib.pyplot as plt
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler
table = pd.read_csv(sys.argv[1])
X = StandardScaler().fit_transform(table.select_dtypes("number").fillna(0))
table["segment"] = KMeans(5, random_state=0).fit_predict(X)
table.to_csv("labelled.csv", index=False)
plt.scatter(X[:, 0], X[:, 1], c=table["segment"])
plt.savefig("chart.png")
"""

# One fit for each k, the best sampled silhouette, and the labels beside the ids.
CHOOSING_SCRIPT = """
import sys, pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import StandardScaler
table = pd.read_csv(sys.argv[1], index_col="Customer ID", parse_dates=["Start date"])
table["Start date"] = table["Start date"].astype("int64")
features = pd.get_dummies(table, dtype=float)
X = StandardScaler().fit_transform(features.fillna(features.mean()))
fits = [KMeans(k, random_state=0).fit_predict(X) for k in range(2, 10)]
best = max(fits, key=lambda labels: silhouette_score(X, labels, sample_size=5000, random_state=0))
pd.Series(best, table.index, name="segment").to_csv("labels.csv")
"""


def write_large_table(path, rows=1_000_000):
    """An id, a date, nine numbers (one with gaps) and four categories."""
    import polars as pl

    rng = np.random.default_rng(0)
    make_customers(rows).with_columns(
        pl.col("Basket", "Spend", "Discount").str.replace_all("[$,%]", "").cast(float),
        Income=rng.lognormal(10.6, 0.5, rows).round(),
        Visits=rng.poisson(6, rows),
        Rating=rng.integers(1, 6, rows),
        Plan=rng.choice(["Free", "Basic", "Plus", "Family", "Business"], rows),
    ).write_csv(path)


def run(folder, *arguments, **environment):
    """Seconds and peak gigabytes of one Python process."""
    # An installed package has its bytecode, so let a checkout keep its own too.
    variables = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env=variables | {"MPLBACKEND": "agg"} | environment,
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


def main(parts, folder):
    command = "-m", "coterie", "segment"
    make_customers().write_csv(folder / "small.csv")
    run(folder, *command, "small.csv")  # compiles, if that is still to do
    print_header("job", "coterie", "script", "ratio", "target")
    if {"small", "first"} & parts:
        bare = min(run(folder, "-c", BARE_SCRIPT, "small.csv")[0] for _ in range(3))
    if "small" in parts:
        for title, options in [("k chosen", []), ("--k 5", ["--k", "5"])]:
            ours = min(run(folder, *command, "small.csv", *options)[0] for _ in range(3))
            ratio = f"{ours / bare:.2f}× its time"
            print_row(
                f"1,000 rows, {title}", duration(ours), duration(bare), ratio, "at most 1.25×"
            )
    if "first" in parts:
        caches = {name: str(folder / name) for name in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR")}
        ours = run(folder, *command, "small.csv", **caches)[0]
        ratio = f"{ours / bare:.1f}× its time"
        print_row(
            "1,000 rows, first run ever", duration(ours), duration(bare), ratio, "at most 12×"
        )
    if {"large", "stop"} & parts:
        # In a process of its own: a child's peak memory starts from its parent's.
        writing = (
            f"from benchmarks.segment import *; write_large_table({str(folder / 'large.csv')!r})"
        )
        run(Path(__file__).parents[1], "-c", writing)
    if "large" in parts:
        ours, memory = min(run(folder, *command, "large.csv") for _ in range(2))
        theirs, their_memory = run(folder, "-c", CHOOSING_SCRIPT, "large.csv")
        ratio = f"{theirs / ours:.1f}× faster"
        print_row(
            "1,000,000 × 15, k chosen", duration(ours), duration(theirs), ratio, "at least 3×"
        )
        print_row("its peak memory", f"{memory:.2f} GB", f"{their_memory:.2f} GB", "", "under 2 GB")
    if "stop" in parts:
        small, large, cold = (*command, "small.csv"), (*command, "large.csv"), str(folder / "cold")
        waits = [time_to_stop(folder, small, delay, NUMBA_CACHE_DIR=cold) for delay in (1.5, 2, 3)]
        waits += [time_to_stop(folder, large, delay) for delay in (0.7, 1.3, 2, 2.6, 3)]
        print_row("Ctrl-C, slowest of eight", duration(max(waits)), "", "", "under 1 s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(set(sys.argv[1:] or ["small", "first", "large", "stop"]), Path(scratch))

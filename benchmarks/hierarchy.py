"""Trees against fastcluster and quitefastmst, on every core.

    python -m benchmarks.hierarchy [SECTION ...]

With no section named, all run but `million`, which takes about seven minutes.
"""

import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import fastcluster
import numpy as np
import quitefastmst
from scipy.spatial.distance import pdist

from benchmarks.harness import (
    best_time,
    duration,
    geometric_mean,
    outside_array,
    print_header,
    print_row,
)
from coterie.hierarchy import METHODS, divisive, linkage

WITHOUT_MATRIX = ("single", "ward", "centroid", "median")  # those that linkage_vector offers


def made(kind, rows, columns):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(rows, columns))
    if kind == "blobs":
        return noise + rng.uniform(-10, 10, (20, columns))[rng.integers(20, size=rows)]
    if kind == "survey":
        return rng.integers(1, 6, (rows, columns)).astype(float)
    return np.arange(rows)[:, None] ** 2.0 if kind == "chain" else noise


def data(kind, rows, columns):
    if kind in ("blobs", "noise", "survey", "chain"):
        return made(kind, rows, columns)
    X = outside_array(f"arrays/{kind}")
    return None if X is None else X[:rows, :columns].astype(float, order="C")


def ours(y, method):
    linkage(y, method)  # may compile
    return best_time(lambda: linkage(y, method), 0.1 if len(y) <= 2000 else 1, 300)


def fastclusters(y, method):
    """Its better call. On thousands of narrow rows that is always the one without a matrix."""
    calls = [fastcluster.linkage_vector] if y.ndim == 2 and method in WITHOUT_MATRIX else []
    if not calls or len(y) <= 2000 or y.shape[1] > 10:
        calls.append(fastcluster.linkage)
    return min(best_time(lambda call=call: call(y, method), 0.1, 300) for call in calls)


def against_fastcluster(methods, cases, form=np.asarray):
    print_header("data", *methods)
    for kind, rows, columns in cases:
        if (X := data(kind, rows, columns)) is not None:
            y = form(X)
            times = [(ours(y, method), fastclusters(y, method)) for method in methods]
            cells = [f"{duration(own)} ({peer / own:.1f}×)" for own, peer in times]
            print_row(f"{kind} {rows:,} × {columns}", *cells)


def ward():
    shapes = [(20_000, 2), (20_000, 5), (20_000, 10), (10_000, 50), (10_000, 400)]
    cases = [(kind, *shape) for shape in shapes for kind in ("blobs", "noise")]
    against_fastcluster(["ward"], cases)


def others():
    cases = [("blobs", 20_000, 2), ("blobs", 20_000, 5)]
    cases += [("blobs", 20_000, 50), ("noise", 20_000, 50)]
    against_fastcluster([*METHODS[1:4], *METHODS[5:]], cases)


def condensed():
    against_fastcluster(METHODS, [("blobs", rows, 5) for rows in (200, 2000, 10_000)], pdist)


def small():
    shapes = [(rows, columns) for rows in (200, 600, 2000) for columns in (2, 10, 50)]
    against_fastcluster(METHODS, [("blobs", *shape) for shape in shapes])


def single():
    print_header("data", "single", "quitefastmst", "ratio")
    ratios = []
    shapes = [(200_000, 2), (200_000, 5), (200_000, 10), (1_000_000, 2), (1_000_000, 5)]
    for kind, rows, columns in [(kind, *shape) for shape in shapes for kind in ("blobs", "noise")]:
        X = made(kind, rows, columns)
        own, peer = ours(X, "single"), best_time(lambda X=X: quitefastmst.mst_euclid(X))
        ratios.append(peer / own)
        print_row(
            f"{kind} {rows:,} × {columns}", duration(own), duration(peer), f"{peer / own:.1f}×"
        )
        if (rows, columns) == (1_000_000, 5):
            own = ours(X, "ward")
            print_row("Ward of the same rows", duration(own), duration(peer), f"{peer / own:.2f}×")
    print(f"\nGeometric mean for single linkage: {geometric_mean(ratios):.1f}×")


def awkward():
    print_header("data", *METHODS)
    cases = [("skin", 245_057, 3), ("shuttle", 58_000, 9), ("letter", 20_000, 16)]
    cases += [("survey", 20_000, 5), ("survey", 20_000, 12), ("chain", 20_000, 1)]
    for kind, rows, columns in cases:
        if (X := data(kind, rows, columns)) is not None:
            print_row(f"{kind} {rows:,} × {columns}", *(duration(ours(X, m)) for m in METHODS))


def _alone(method, kind, rows, columns):
    def build(X):
        return divisive(X) if method == "divisive" else linkage(X, method)

    X = data(kind, rows, columns)
    build(made("blobs", 6000, columns))
    start = time.perf_counter()
    build(X)
    took = time.perf_counter() - start
    peak = 1.024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return duration(took), f"{peak / 1000:,.0f} MB"


def time_and_memory(cases):
    """Each in a process of its own, whose whole peak counts."""
    print_header("method", "data", "time", "peak memory")
    for method, kind, rows, columns in cases:
        if data(kind, 2, columns) is not None:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                figures = pool.submit(_alone, method, kind, rows, columns).result()
            print_row(method, f"{kind} {rows:,} × {columns}", *figures)


def top_down():
    cases = [("blobs", 4000, 5), ("blobs", 20_000, 5), ("shuttle", 20_000, 9)]
    time_and_memory([("divisive", *case) for case in cases])


def million():
    time_and_memory([(method, "blobs", 1_000_000, 2) for method in METHODS])


if __name__ == "__main__":
    sections = [ward, others, condensed, small, single, awkward, top_down]
    by_name = {section.__name__: section for section in [*sections, million]}
    for section in [by_name[name] for name in sys.argv[1:]] or sections:
        section()

"""What every benchmark shares: the clock, outside data and the table."""

import os
import time
from pathlib import Path

import numpy as np

DATA = Path(os.environ.get("COTERIE_DATA", Path(__file__).parents[2] / "shared" / "data"))


def best_time(call, budget=1.0, most=30):
    """The shortest of as many runs as fit in `budget` seconds; at least one."""
    time.sleep(0.2)  # the last library's threads may still be spinning
    times = []
    while not times or (sum(times) + min(times) < budget and len(times) < most):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def outside_array(name, key="X"):
    """An array from the outside data, such as "arrays/letter"; None where it is absent."""
    path = DATA / f"{name}.npz"
    return np.load(path)[key] if path.exists() else None


def geometric_mean(ratios):
    return float(np.exp(np.mean(np.log(ratios))))


def print_header(*titles):
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"

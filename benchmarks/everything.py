"""Every public call and command beside its usual peer, and the table in docs/performance.md.

python -m benchmarks.everything            time all cases, and rewrite the table and chart
python -m benchmarks.everything WORD...    time the rows that hold every word, and print them
python -m benchmarks.everything --write    rewrite the table and chart from the last timings
"""

import json
import os
import pkgutil
import platform
import re
import sys
import warnings
from importlib import import_module, metadata
from pathlib import Path

from benchmarks import cases
from benchmarks.harness import best_time, duration, geometric_mean

ROOT = Path(__file__).parents[1]
PAGE, CHART = ROOT / "docs" / "performance.md", ROOT / "docs" / "performance.svg"
TIMINGS = ROOT / ".timings"
LIBRARIES = "numba numpy polars pyarrow scikit-learn scipy pandas fastcluster matplotlib"
GOAL = 2


def all_cases():
    for found in pkgutil.iter_modules(cases.__path__):
        module = import_module(f"{cases.__name__}.{found.name}")
        for case in module.cases():
            yield module.TITLE, case, f"{found.name} {case.call} {case.way} {case.peer}"


def file_of(key):
    return TIMINGS / (re.sub(r"\W+", "-", key) + ".json")


def measure(case):
    """Our time and the peer's, at each size. A first run loads what each needs."""
    times = []
    for size in case.sizes:
        if size is None:
            times.append(None)
            continue
        ours, theirs = case.make(size)
        ours()  # another size may take other kernels
        if not any(times):
            theirs()
        times.append((best_time(ours, 0.3), best_time(theirs, 0.3)))
    return times


def row(case, times):
    def cell(size, pair):
        if pair is None:
            return ""
        ratio = pair[1] / pair[0]
        shown = f"{ratio:.1f}×" if ratio < 10 else f"{ratio:,.0f}×"
        shown = f"{GOAL - 0.1}×" if GOAL - 0.1 < ratio < GOAL else shown  # a miss never rounds up
        label = f"{size:,}" if isinstance(size, int) else size
        return f"{label}: {shown if ratio >= GOAL else f'**{shown}**'} ({duration(pair[0])})"

    cells = [case.call, case.way, case.peer, *map(cell, case.sizes, times)]
    return "| " + " | ".join(cells) + " |"


def machine():
    described = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    found = re.search(r"model name\s*: (.*)", described)
    vectors = [name for name in ("avx512bw", "avx2") if name in described]
    name = (found[1] if found else platform.processor()) + "".join(f" ({v})" for v in vectors[:1])
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in LIBRARIES.split())
    python = platform.python_version()
    return f"Measured on {os.cpu_count()} cores of {name}, with Python {python}, {versions}."


def write_page():
    lines, ratios, title = [machine()], {}, None
    for area, case, key in all_cases():
        times = json.loads(file_of(key).read_text())
        if area != title:
            header = "| call | way in | peer | small | usual | large |"
            lines += ["", f"### {area}", "", header, "|---" * 6 + "|"]
        title = area
        lines.append(row(case, times))
        for size, pair in enumerate(times):
            if pair:
                ratios.setdefault(case.call, []).append((size, pair[1] / pair[0]))
    every = [ratio for own in ratios.values() for _, ratio in own]
    lines[1:1] = [
        "",
        f"Of {len(every)} timings, {sum(r >= GOAL for r in every)} are at least {GOAL}× the peer "
        f"and {sum(r < 1 for r in every)} are slower than it. The geometric mean is "
        f"{geometric_mean(every):.1f}×.",
        "",
        f"![Times as fast as the peer, for each call]({CHART.name})",
    ]
    before, _, after = re.split(r"<!-- /?timings -->", PAGE.read_text())
    table = "\n".join(["<!-- timings -->", *lines, "<!-- /timings -->"])
    PAGE.write_text(before + table + after)
    draw(ratios)


def draw(ratios):
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure((8, 1 + 0.22 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    for size, (name, colour) in enumerate(
        {"small": "#e69f00", "usual": "#0072b2", "large": "#009e73"}.items()
    ):
        points = [
            (ratio, line + (size - 1) * 0.2)
            for line, own in enumerate(ratios.values())
            for at, ratio in own
            if at == size
        ]
        axes.scatter(*zip(*points, strict=True), s=14, color=colour, label=name, zorder=3)
    axes.axvline(1, color="0.3", linewidth=1)
    axes.axvline(GOAL, color="0.3", linewidth=1, linestyle=":")
    axes.set(xscale="log", xlabel="times as fast as the peer", ylim=(len(ratios) - 0.4, -0.6))
    axes.set_yticks(range(len(ratios)), [name.replace("`", "") for name in ratios], fontsize=8)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.grid(axis="y", color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(CHART, metadata={"Date": None, "Creator": None})


def main(arguments):
    warnings.simplefilter("ignore")
    TIMINGS.mkdir(exist_ok=True)
    for _, case, key in all_cases() if arguments != ["--write"] else ():
        if all(word in key for word in arguments):
            times = measure(case)
            file_of(key).write_text(json.dumps(times))
            print(row(case, times), flush=True)
    if arguments in ([], ["--write"]):
        write_page()


if __name__ == "__main__":
    main(sys.argv[1:])

"""The page of `coterie peers`, and its charts."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator, PercentFormatter

from coterie.report.axes import plain
from coterie.report.palette import ABOVE, BELOW, COLOURS, FAINT, INK, MUTED
from coterie.report.render import chart, render
from coterie.studies.peers.findings import Entry, Findings

_MARGINS = 0.85, 0.42, 0.25, 0.12


def render_peers(found: Findings) -> str:
    def drawn(plot: Callable[..., object], height: float, shown: bool) -> str:
        return chart(partial(plot, found), height, _MARGINS) if shown else ""

    return render(
        "peers.html",
        f=found,
        gap=partial(gap_text, found),
        groups_sentence=groups_sentence(found),
        gaps=drawn(plot_gaps, 3.3, found.k > 1),
        ranks=drawn(_plot_ranks, 3.3, found.k > 1),
        tries=drawn(_plot_tries, 2.3, len(found.candidates) > 2),
    )


def groups_sentence(found: Findings) -> str:
    if found.k == 1:
        return f"All {found.rows:,} rows form one group."
    sizes = dict.fromkeys(f"{own.size:,}" for own in (found.groups[-1], found.groups[0]))
    return f"There are {found.k} groups of {' to '.join(sizes)} rows."


def gap_text(found: Findings, entry: Entry) -> str:
    size = f"{abs(entry.gap_share):,.0%}" if found.relative else found.display(abs(entry.gap))
    return ("+" if entry.gap > 0 else "−" if entry.gap < 0 else "") + size


def plot_gaps(found: Findings, ax: Axes | None = None) -> Axes:
    ax, (benchmarks, values) = plain(ax), found.dots[:, :2].T
    _scatter(ax, benchmarks, values, (values >= benchmarks) != found.lower_is_better)
    ends = benchmarks.min(), benchmarks.max()
    ax.plot(ends, ends, color=INK, linewidth=0.9)
    ax.set(xlabel="Benchmark", ylabel="Actual")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(
            FuncFormatter(lambda v, _: found.display(round(v, 12), exact=True))
        )
    return ax


def _plot_ranks(found: Findings, ax: Axes) -> None:
    ax, (before, after) = plain(ax), found.dots[:, 2:].T
    _scatter(ax, before, after, after <= before)
    ax.plot([1, found.ranked], [1, found.ranked], color=INK, linewidth=0.9)
    ticks = np.unique(np.linspace(0, found.ranked, 3).round().clip(1))
    limits = 1.03 * found.ranked + 0.5, 0.5 - 0.03 * found.ranked
    ax.set(xlabel="Rank before", ylabel="Rank after", xlim=limits, ylim=limits)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks(ticks, [f"{tick:,.0f}" for tick in ticks])


def _scatter(ax: Axes, x: np.ndarray, y: np.ndarray, good: np.ndarray) -> None:
    size = float(np.clip(60 / np.sqrt(len(x)), 2.2, 5))
    for rows, colour in ((good, ABOVE), (~good, BELOW)):
        paint = tuple(part / 255 for part in colour)
        ax.plot(x[rows], y[rows], "o", color=paint, markersize=size, alpha=0.7, mew=0)
    ax.grid(axis="y", color=FAINT, linewidth=0.6)


def _plot_tries(found: Findings, ax: Axes) -> None:
    ax, places = plain(ax), np.arange(len(found.candidates))
    ks, explained, noise = np.array([[c.k, c.explained, c.noise] for c in found.candidates]).T
    low, high = explained - 2 * noise, np.minimum(explained + 2 * noise, 1)
    if not found.fairer:  # the noise is that of the difference from one group
        ax.fill_between(places, low, high, color=COLOURS[0], alpha=0.12, linewidth=0)
    ax.axhline(0, color=MUTED, linewidth=0.8)
    ax.plot(places, explained, "o-", color=INK, markersize=3.5, linewidth=1.3)
    chosen = ks == (found.best.k if found.k > 1 else 1)
    ring = {"markersize": 10, "color": COLOURS[5], "fillstyle": "none", "mew": 1.6}
    ax.plot(places[chosen], explained[chosen], "o", **ring)  # type: ignore[arg-type]
    step = -(-len(ks) // 9)
    ax.set_xticks(places[::step], [f"{k:.0f}" for k in ks[::step]])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.set(xlabel="Groups tried", ylabel="Variation predicted")
    ax.set_ylim(min(-0.1, explained.min() - 0.03), 1.04)
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.grid(axis="y", color=FAINT, linewidth=0.6)

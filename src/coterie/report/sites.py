"""The page of `coterie sites`, and its two small charts."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from coterie.report.axes import plain
from coterie.report.palette import COLOURS, FAINT, INK, MUTED
from coterie.report.render import chart, render
from coterie.report.site_map import map_shape, plot_site_map
from coterie.studies.sites.findings import MEASURES, Findings, Site, distance_text
from coterie.table.wording import counted, quoted, shortened

_MAP_WIDTH = 7.4
_MARGINS = 0.6, 0.42, 0.12, 0.12


def render_sites(found: Findings) -> str:
    height = _MAP_WIDTH * float(np.clip(map_shape(found), 0.5, 0.8))
    return render(
        "sites.html",
        f=found,
        distance=partial(distance_text, curved=found.curved),
        position=position_texts(found),
        measure=MEASURES[found.objective],
        reading=reading_sentence(found),
        map=chart(partial(plot_site_map, found), height, (0, 0, 0, 0), _MAP_WIDTH),
        coverage=chart(partial(_plot_coverage, found), 2.3, _MARGINS),
        gains=chart(partial(_plot_gains, found), 2.3, _MARGINS),
    )


def reading_sentence(found: Findings) -> str:
    first, second = map(quoted, found.axes)
    axes = f"latitude {first}, longitude {second}" if found.curved else f"x {first}, y {second}"
    demand = f"demand {quoted(found.demand)}" if found.demand else "each counting equally"
    return (
        f"Read {counted(found.rows, 'row')} from {shortened(found.source, 80)}: {axes}, {demand}."
    )


def position_texts(found: Findings) -> Callable[[Site], list[str]]:
    """A metre's precision on the globe; on a plane, a small part of the points' spread."""
    spread = float(np.ptp(found.dots[:, :2], axis=0).max()) or 1.0
    places = 5 if found.curved else int(np.clip(4 - np.floor(np.log10(spread)), 0, 12))
    return lambda site: [f"{value:z.{places}f}" for value in site.position]


def _plot_coverage(found: Findings, ax: Axes) -> None:
    ax, shares = plain(ax), np.linspace(0, 1, len(found.coverage))
    # A few remote points would squeeze everyone else against the axis.
    reach = max(min(found.worst, 1.5 * found.coverage[-5]), found.within) * 1.04 or 1
    distances, shares = np.append(found.coverage, max(reach, found.worst)), np.append(shares, 1)
    ax.fill_between(distances, shares, color=COLOURS[0], alpha=0.12, linewidth=0)
    ax.plot(distances, shares, color=COLOURS[0], linewidth=1.6)
    ax.vlines(found.within, 0, found.within_share, MUTED, "dashed", linewidth=0.9)
    ax.plot(found.within, found.within_share, "o", color=COLOURS[5], markersize=6)
    ax.set(xlim=(0, reach), ylim=(0, 1.04), xlabel=f"Distance to the site{_unit(found)}")
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_yticks([0, 0.25, 0.5, 0.75, 1])
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.grid(axis="y", color=FAINT, linewidth=0.6)


def _plot_gains(found: Findings, ax: Axes) -> None:
    ax, shown = plain(ax), found.alternatives
    shown = shown[1:] if shown[1].k > shown[0].k + 1 else shown
    ks, judged = np.array([[own.k, own.judged] for own in shown]).T
    ax.plot(ks, judged, "o-", color=INK, markersize=3.5, linewidth=1.3)
    chosen = judged[ks == found.k]
    ax.plot(found.k, chosen, "o", markersize=10, color=COLOURS[5], fillstyle="none", mew=1.6)
    ax.set_xticks(ks, [f"{k:,.0f}" for k in ks])
    ax.set_xlabel("New sites" if len(found.sites) > found.k else "Sites", labelpad=2)
    ax.set_ylabel(f"{MEASURES[found.objective].capitalize()}{_unit(found)}")
    ax.set_ylim(0, judged.max() * 1.1 or 1)
    ax.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    ax.grid(axis="y", color=FAINT, linewidth=0.6)


def _unit(found: Findings) -> str:
    return ", km" if found.curved else ""

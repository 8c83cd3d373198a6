"""Charts of a segmentation. Each draws on the Matplotlib axis that it is given, and returns it."""

from collections.abc import Sequence

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

from coterie.report.axes import plain
from coterie.report.palette import FAINT, INK, MARKERS, MUTED, colour, ink_on, shade
from coterie.segments.findings import Findings
from coterie.segments.profile import ColumnProfile, Measure
from coterie.table.display import Display, share_text
from coterie.table.wording import shortened

_LEVEL_COLOURS = ("#27374d", "#c2d3e6", "#6f8fb3", "#8c6d46", "#dcc9a6")
_MOST_PROFILE_LEVELS = 6


def plot_map(findings: Findings, ax: Axes | None = None) -> Axes:
    """The rows on a plane, with each segment's number at its middle."""
    ax, chart = plain(ax), findings.map
    size = 5.0 if len(chart.points) < 300 else 3.2
    for segment in np.unique(chart.segments):
        points, paint = chart.points[chart.segments == segment], colour(segment)
        marker = MARKERS[segment % len(MARKERS)]
        ax.plot(*points.T, marker, markersize=size, color=paint, alpha=0.6, markeredgewidth=0)
        badge = {"boxstyle": "circle", "facecolor": paint, "edgecolor": "white", "linewidth": 1.2}
        if len(points := points[np.isfinite(points).all(axis=1)]):
            x, y = np.median(points, axis=0)
            style = {"ha": "center", "va": "center", "color": ink_on(paint), "weight": "bold"}
            ax.text(x, y, str(segment + 1), style, bbox=badge)
    ax.set_xlabel(shortened(chart.axes[0], 55), parse_math=False)
    ax.set_ylabel(shortened(chart.axes[1], 50), parse_math=False)
    ax.spines["left"].set(visible=True, color=FAINT)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(5) if chart.explained is None else NullLocator())
    return ax


def plot_distribution(profile: ColumnProfile, ax: Axes | None = None) -> Axes:
    """One column by segment: ranges for a quantity, shares for a category."""
    ax = plain(ax)
    k = len(profile.measures[0].means)
    if profile.quantiles is None:
        _draw_shares(profile.measures, ax)
    else:
        _draw_ranges(profile.quantiles, profile.measures[0].display, ax)
    for segment in range(k):
        style = {"ha": "center", "va": "center", "color": INK, "weight": "bold"}
        ax.text(-0.04, segment, str(segment + 1), style, transform=ax.get_yaxis_transform())
    ax.yaxis.set_major_locator(NullLocator())
    ax.set_ylim(k - 0.4, -0.6)
    return ax


def _draw_ranges(quantiles: np.ndarray, display: Display, ax: Axes) -> None:
    rows = np.arange(len(quantiles))
    colours = [colour(segment) for segment in range(len(rows))]
    ax.hlines(rows, quantiles[:, 0], quantiles[:, 4], colours, linewidth=1.3)
    ax.hlines(rows, quantiles[:, 1], quantiles[:, 3], colours, linewidth=10)
    ax.plot(quantiles[:, 2], rows, "o", markersize=5.5, color="white", markeredgecolor=INK)
    whole = bool(np.nansum(quantiles % 1) == 0)
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=3))
    if display.kind == "date":
        ax.xaxis.set_major_locator(MaxNLocator(3, integer=True))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: _inert(display(x, exact=True))))
    ax.grid(axis="x", color=FAINT, linewidth=0.6)


def _draw_shares(measures: tuple[Measure, ...], ax: Axes) -> None:
    shown = [
        (str(m.level), m.means, paint) for m, paint in zip(measures, _LEVEL_COLOURS, strict=False)
    ]
    rest = 1 - np.sum([means for _, means, _ in shown], axis=0)
    if len(measures) > len(shown):
        shown.append(("all others", rest, "#eceef1"))
    rows, left, bars = np.arange(len(rest)), np.zeros(len(rest)), []
    for _, means, paint in shown:
        bars.append(ax.hlines(rows, left, left + means, paint, linewidth=13))
        for row in np.flatnonzero(means >= 0.15).tolist():
            style = {"ha": "center", "va": "center_baseline", "color": ink_on(paint), "size": 8}
            ax.text(left[row] + means[row] / 2, row, share_text(means[row]), style)
        left = left + means
    labels = [_inert(shortened(label, 22)) for label, _, _ in shown]
    legend = ax.legend(
        bars,
        labels,
        loc="upper left",
        bbox_to_anchor=(0, 0),
        ncols=_legend_columns(measures),
        frameon=False,
        borderpad=0,
        handlelength=0.8,
        columnspacing=1.2,
        labelspacing=0.3,
        labelcolor=MUTED,
    )
    for handle in legend.get_lines():
        handle.set_linewidth(7)
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_locator(NullLocator())
    ax.spines["bottom"].set_visible(False)


def legend_lines(profile: ColumnProfile) -> int:
    """The lines of text under a distribution."""
    count = min(len(profile.measures), len(_LEVEL_COLOURS) + 1)
    return -(-count // _legend_columns(profile.measures))


def _legend_columns(measures: tuple[Measure, ...]) -> int:
    return 3 if all(len(str(m.level)) < 13 for m in measures[: len(_LEVEL_COLOURS)]) else 2


def profile_lines(profiles: Sequence[ColumnProfile]) -> list[Measure]:
    """A line for each quantity and flag, and for the few most telling levels of a category."""
    lines, seen = [], set()
    for profile in profiles:
        if len(profile.measures) <= 2:
            lines.append(profile.measures[0])
            continue
        spreads = [np.abs(m.means - m.overall).max() for m in profile.measures]
        for position in sorted(np.argsort(spreads)[-_MOST_PROFILE_LEVELS:]):
            measure = profile.measures[position]
            # A level such as "no internet" can be the very same rows in many columns.
            if (rows := (measure.scores > 0).tobytes()) not in seen:
                seen.add(rows)
                lines.append(measure)
    return lines


def plot_profile(findings: Findings, ax: Axes | None = None, columns: int = 15) -> Axes:
    """The shaded table of averages, for the columns that separate the segments most."""
    ax = plain(ax)
    measures = profile_lines(findings.profiles[:columns])
    shades = np.array([[shade(effect) for effect in m.shades] for m in measures])
    ax.imshow(shades / [255, 255, 255, 1], aspect="auto", interpolation="nearest")
    for row, measure in enumerate(measures):
        for segment, mean in enumerate(measure.means):
            ax.text(segment, row, measure.display(mean), ha="center", va="center", parse_math=False)
    ax.set_yticks(range(len(measures)), [_inert(shortened(m.label)) for m in measures])
    ax.xaxis.set_major_locator(FixedLocator(range(len(findings.segments))))
    ax.set_xticklabels([str(segment.id) for segment in findings.segments])
    ax.xaxis.tick_top()
    return ax


def plot_sizes(findings: Findings, ax: Axes | None = None) -> Axes:
    """Each segment's share of rows, and of the amount if there is one."""
    ax, segments = plain(ax), findings.segments
    rows, colours = np.arange(len(segments)), [colour(s.id - 1) for s in segments]
    series = {"rows": [s.share for s in segments]}
    if findings.amount:
        series[findings.amount] = [s.amount_share or 0 for s in segments]
    height = 0.8 / len(series)
    for i, (name, shares) in enumerate(series.items()):
        bars = ax.barh(
            rows + (i + 0.5) * height - 0.4, shares, height, color=colours, alpha=1 - i / 2
        )
        labels = [_inert(f"{share_text(share)} of {shortened(name)}") for share in shares]
        ax.bar_label(bars, labels, padding=3, color=MUTED)
    ax.set_yticks(rows, [_inert(f"{s.id}  {shortened(s.name)}") for s in segments])
    ax.set(xticks=[], ylim=(len(rows) - 0.4, -0.6), xmargin=0.3)
    return ax


def _inert(text: str) -> str:
    """Text for places that take no `parse_math`: dollar signs must not start a formula."""
    return text.replace("$", r"\$") if rcParams["text.parse_math"] else text

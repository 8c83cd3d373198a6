"""The report of a segmentation."""

from functools import partial
from typing import Any

from markupsafe import Markup

from coterie.report.charts import legend_lines, plot_distribution, plot_map, profile_lines
from coterie.report.curves import CURVES, plot_curve, plot_splits
from coterie.report.render import chart, render
from coterie.report.tree import plot_tree
from coterie.segments.findings import Findings
from coterie.segments.profile import ColumnProfile

_DISTRIBUTIONS = 4
_PROFILE_LINES = 24  # shown at first; the rest are folded away


def render_report(
    findings: Findings, choice: Any, template: str = "segment.html", **more: Any
) -> str:
    """`choice` is the `KChoice` that the segments came from. Another template extends this one."""
    clustered = [profile for profile in findings.profiles if not profile.described]
    described = [profile for profile in findings.profiles if profile.described]
    lines = profile_lines(clustered)
    cut = len(lines) if len(lines) <= _PROFILE_LINES + 6 else _PROFILE_LINES
    below_tree = 0.4 + 0.055 * min(24, max(map(len, findings.dendrogram.names or [""])))
    return render(
        template,
        **more,
        f=findings,
        choice=choice,
        clustered=clustered,
        profile_lines=lines[:cut],
        folded_lines=lines[cut:],
        described_lines=profile_lines(described),
        distributions=[(p, _distribution(p)) for p in clustered[:_DISTRIBUTIONS]],
        map=chart(partial(plot_map, findings), 3.5, _map_margins(findings)),
        tree=chart(
            partial(plot_tree, findings.dendrogram),
            3.0 + below_tree,
            (0.6, below_tree, 0.1, 0.1),
        ),
        splits=partial(
            chart,
            lambda ax: plot_splits(choice, ax, findings.surveyed_segments),
            2.0,
            (0.05, 0.38, 0.05, 0.02),
            3.4,
        ),
        curves=[
            (
                *CURVES[name],
                partial(
                    chart, partial(plot_curve, choice, name), 2.0, (0.55, 0.38, 0.05, 0.1), 3.4
                ),
            )
            for name in CURVES
        ],
    )


def _map_margins(findings: Findings) -> tuple[float, float, float, float]:
    return (0.75, 0.45, 0.15, 0.15) if findings.map.explained is None else (0.25, 0.25, 0.1, 0.1)


def _distribution(profile: ColumnProfile) -> Markup:
    below = 0.12 + 0.17 * legend_lines(profile)
    height = below + 0.25 * len(profile.measures[0].means) + 0.1
    return chart(partial(plot_distribution, profile), height, (0.3, below, 0.35, 0.02))

"""The plain words that the report and the terminal share."""

from collections.abc import Mapping

import numpy as np

from coterie.segments.findings import Findings
from coterie.segments.moves import Renewal
from coterie.segments.profile import Measure
from coterie.table.roles import Role
from coterie.table.wording import counted, shortened

VERDICTS = {
    "natural": ("Natural groups", "The rows really do fall into separate kinds."),
    "repeatable": (
        "Repeatable segments",
        "They are a dependable way to divide the rows, though neighbours shade into each other.",
    ),
    "unstable": (
        "Unstable segments",
        "Another sample of rows could well be divided differently. Treat them as a rough guide, "
        "and try again with fewer, more telling columns.",
    ),
}

ROLES = {
    "number": "Numbers",
    "category": "Categories",
    "date": "Dates",
    "describe": "Described only",
    "id": "Identifiers",
    "ignored": "Set aside",
}

SCALES = {
    "auto": "Each number was standardised, with its extremes held within three deviations.",
    "standard": "Each number was standardised, and nothing else.",
    "raw": "Numbers were used as they are, so those with large values count most.",
}

_FEW_ROWS = 50


def stability_word(stability: float) -> str:
    """Hennig's bands for the bootstrap Jaccard overlap."""
    return "stable" if stability >= 0.75 else "shaky" if stability >= 0.6 else "unreliable"


def floor_share(stability: float) -> str:
    """Rounded down, so that a figure just short of a threshold never shows as reaching it."""
    return f"{int(100 * stability + 1e-9)}%"


def method_name(method: str) -> str:
    special = {"kmeans": "k-means", "ward": "Ward's method", "divisive": "divisive clustering"}
    return special.get(method, f"{method} linkage")


def index_of(measure: Measure, segment: int) -> str:
    """A segment's mean as a multiple of the overall, where that means anything."""
    if not measure.indexed or not np.isfinite(measure.means[segment]):
        return ""
    ratio = measure.means[segment] / measure.overall
    close = np.nanmax(np.abs(measure.means / measure.overall - 1)) < 0.25
    return f"{ratio:,.{2 if close else 1 if ratio < 9.95 else 0}f}×"


def roles_by_kind(roles: Mapping[str, Role]) -> dict[str, list[tuple[str, str]]]:
    """The columns under each role's title, each with the reason for its role."""
    grouped = {
        title: [(name, role.reason) for name, role in roles.items() if role.name == kind]
        for kind, title in ROLES.items()
    }
    return {title: columns for title, columns in grouped.items() if columns}


def drift_verdict(drifted: object, rows: int, refitted: bool = False) -> tuple[str, str]:
    if drifted and refitted:
        return "Drift", "These rows differ from the old model's, and the segments have followed."
    if drifted:
        return "Drift", (
            "These rows differ from those that the model was fitted on. Check that the export is "
            "what you meant; if the change is lasting, run coterie refresh."
        )
    if rows < _FEW_ROWS:
        return "No drift seen", "With so few rows, only a very large change would show."
    return "No drift", "These rows are like those that the model was fitted on."


def kept_sentences(renewal: Renewal) -> list[str]:
    refit = (
        f"The refit keeps {floor_share(renewal.refit.kept)} of rows where the old model puts them."
    )
    if not (moves := renewal.moves):
        return [refit, "To see who moved since last time, pass that labelled table as --previous."]
    flow = moves.flow
    return [
        f"Of {counted(flow.in_both, 'row')} that are also in {shortened(moves.source, 80)}, "
        f"{floor_share(flow.kept)} kept their segment; {flow.joined.sum():,} are new and "
        f"{flow.left.sum():,} have gone.",
        refit,
    ]


def points(change: float) -> str:
    """A difference between two shares."""
    size = round(100 * abs(change), 1)
    return f"{'+' if change > 0 else '−'}{size:.1f} points" if size else "none"


def some_rows(count: int, findings: Findings) -> str:
    """What a chart or figure covers, when that is not every row."""
    if count == findings.weighing_rows and findings.sampled_rows == findings.rows:
        return f"the {count:,} rows whose weight is above 0"
    return f"a sample of {count:,} rows"

"""The report of a refit: what changed, and then the segments as they are now."""

from typing import Any

from coterie.report.flow import flow_chart
from coterie.report.page import render_report
from coterie.segments.findings import Findings
from coterie.segments.moves import Renewal


def render_refresh(findings: Findings, choice: Any, renewal: Renewal) -> str:
    return render_report(
        findings,
        choice,
        "refresh.html",
        r=renewal,
        flow=renewal.flow,
        flow_chart=flow_chart(renewal.flow.counts),
        shares=[segment.size / findings.rows for segment in findings.segments],
        outgrown=[s for s in findings.segments if s.size and s.name != s.generated_name],
    )

"""The report on new rows under a frozen model. It has no charts that need Matplotlib."""

from coterie.report.render import render
from coterie.segments.changes import Assessment


def render_assignment(found: Assessment) -> str:
    return render("assign.html", a=found)

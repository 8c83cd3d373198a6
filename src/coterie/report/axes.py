"""What the charts share: a plain look, and the way from a figure to inline SVG."""

import io
import re
import warnings
from collections.abc import Callable
from threading import Lock
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from coterie.report.palette import FAINT, MUTED

_PAGE_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, in any script that the browser has a font for
    "svg.hashsalt": "coterie",
    "text.parse_math": False,
    "text.usetex": False,
    "text.hinting": "none",
    "font.size": 9,
    "axes.labelcolor": MUTED,
}
_drawing = Lock()  # Matplotlib's settings and the warning filters are the whole process's


def plain(ax: Axes | None) -> Axes:
    """The axis, or a new one, without its box."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(layout="constrained").add_subplot()
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(FAINT)
    ax.tick_params(length=0, colors=MUTED)
    ax.set_axisbelow(True)
    return ax


def as_svg(
    draw: Callable[[Axes], Any],
    size: tuple[float, float],
    margins: tuple[float, float, float, float],
) -> str:
    """A chart to put inside a page. Margins are left, bottom, right and top, in inches.

    They are given, because having Matplotlib work them out would draw every chart twice.
    """
    (width, height), (left, bottom, right, top) = size, margins
    box = left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height
    text = io.StringIO()
    with _drawing, matplotlib.rc_context(_PAGE_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure(size, frameon=False)
        draw(figure.add_axes(box, facecolor="none"))
        FigureCanvasSVG(figure).print_svg(text, metadata={"Date": None})
    svg = text.getvalue()
    body = re.sub(r"\s*\n\s*", " ", svg[svg.index("</metadata>") + len("</metadata>") :])
    return f'<svg viewBox="0 0 {width * 72:g} {height * 72:g}" aria-hidden="true">{body}'

"""From a template that extends base.html to one HTML file that needs nothing else."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from coterie import __version__
from coterie.report import palette, words
from coterie.table.display import Display, share_text
from coterie.table.wording import counted, shortened

_TEMPLATES = Path(__file__).with_name("templates")
_WIDE = 4.6  # inches: a chart of this width is legible on a phone


def render(template: str, **data: Any) -> str:
    return _environment().get_template(template).render(**data)


def chart(
    draw: Callable[[Any], Any],
    height: float,
    margins: tuple[float, float, float, float],
    width: float = _WIDE,
) -> Markup:
    """What `draw` puts on a Matplotlib axis, ready for a template. See `as_svg`."""
    from coterie.report.axes import as_svg  # a page without charts is spared Matplotlib's import

    return Markup(as_svg(draw, (width, height), margins))


def _breakable(text: str) -> Markup:
    """Lets a narrow cell wrap NumWebVisits or num_web_visits between their words."""
    return Markup("<wbr>").join(re.split(r"(?<=[a-z])(?=[A-Z])|(?<=_)", text))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        palette=palette,
        words=words,
        counted=counted,
        version=__version__,
        style=Markup((_TEMPLATES / "report.css").read_text(encoding="utf-8")),
    )
    environment.filters.update(
        share=share_text,
        short=shortened,
        number=Display(),
        count="{:,}".format,
        floor_share=words.floor_share,
        breakable=_breakable,
    )
    return environment

"""The options that several commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]


def together(*options: Decorator) -> Decorator:
    """Several options as one, listed in this order."""

    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def columns(name: str, text: str) -> Decorator:
    """A comma-separated list, which may be given more than once."""

    def joined(_context: Any, _option: Any, values: tuple[str, ...]) -> str | None:
        return ",".join(values) or None

    return click.option(name, metavar="COLS", multiple=True, callback=joined, help=text)


def output(suffix: str) -> Decorator:
    """--out and --force. `suffix` ends the name of the default folder."""
    return together(
        click.option(
            "--out", "-o", metavar="DIR", type=Path, help=f"Default: a new TABLE-{suffix} folder."
        ),
        click.option(
            "--force", is_flag=True, help="Replace the results in a folder that is not empty."
        ),
    )


kinds = together(
    columns("--number", "Read these as numbers."),
    columns("--category", "Read these as categories."),
    columns("--date", "Read these as dates."),
)

undated_reading = together(
    click.option("--sheet", metavar="NAME", help="The Excel sheet. Default: the fullest."),
    click.option("--encoding", metavar="NAME", help="Such as cp1250, if letters come out wrong."),
    click.option("--decimal", type=click.Choice([".", ","]), help="Where 1.234 could be either."),
)

reading = together(
    undated_reading,
    click.option(
        "--date-order", type=click.Choice(["dmy", "mdy"]), help="Where 01/02/24 could be either."
    ),
)

tables = click.argument(
    "table",
    nargs=-1,
    required=True,
    callback=lambda _context, _argument, paths: paths[0] if len(paths) == 1 else paths,
)

size = together(
    click.option(
        "--memory", metavar="SIZE", help="Past this, read the table in batches. Default: 1.5GB."
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Have a Dask cluster read and write it."),
)

as_of = click.option(
    "--as-of", metavar="DATE", help="The day that recency counts to. Later lines are left out."
)

seed = click.option(
    "--seed", type=int, default=0, metavar="N", help="For the random starts. Default: 0."
)

n_jobs = click.option("--n-jobs", type=int, metavar="N", help="Threads. Default: all cores.")

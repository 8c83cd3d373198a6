"""The `coterie` command. Nothing heavy is imported until there is work, so help comes at once."""

import gc
import io
import sys

import click

from coterie import __version__
from coterie.cli.assign import assign
from coterie.cli.peers import peers
from coterie.cli.predict import predict
from coterie.cli.refresh import refresh
from coterie.cli.segment import segment
from coterie.cli.sites import sites
from coterie.cli.sql import sql


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="coterie")
def coterie() -> None:
    """Find the groups in a table."""


coterie.add_command(segment)
coterie.add_command(assign)
coterie.add_command(refresh)
coterie.add_command(sql)
coterie.add_command(peers)
coterie.add_command(sites)
coterie.add_command(predict)


def main() -> None:
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    # Work that often lets go of the GIL must not wait 5 ms for it each time, while a report loads.
    sys.setswitchinterval(1e-4)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        code = coterie.main(standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        code = error.exit_code
    except click.ClickException as error:
        click.echo(f"Error: {error.format_message()}", err=True)
        code = error.exit_code
    except click.Abort:
        code = 130
    gc.freeze()  # spares a collection of everything on the way out
    sys.exit(code)

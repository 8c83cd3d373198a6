"""`coterie segment`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from coterie.api.output import check_folder, free_folder
from coterie.cli.running import run

_METHODS = [
    "kmeans",
    "ward",
    "single",
    "complete",
    "average",
    "weighted",
    "centroid",
    "median",
    "divisive",
]


def _columns(name: str, text: str) -> Callable[[Any], Any]:
    """A comma-separated list, which may be given more than once."""

    def joined(_context: Any, _option: Any, values: tuple[str, ...]) -> str | None:
        return ",".join(values) or None

    return click.option(name, metavar="COLS", multiple=True, callback=joined, help=text)


@click.command(no_args_is_help=True)
@click.argument("table")
@click.option("--k", "-k", metavar="N|A..B", help="How many segments, or a range to choose from.")
@click.option("--out", "-o", metavar="DIR", type=Path, help="Default: a new TABLE-segments folder.")
@click.option("--force", is_flag=True, help="Replace the results in a folder that is not empty.")
@click.option(
    "--method",
    type=click.Choice(_METHODS, False),
    default="kmeans",
    metavar="M",
    help=f"{', '.join(_METHODS)}.",
)
@click.option("--height", type=float, metavar="H", help="Cut the tree at this height.")
@_columns("--use", "Base the segments on these columns only.")
@_columns("--describe", "Profile these, but do not base the segments on them.")
@_columns("--ignore", "Leave these out.")
@_columns("--id", "What names each row.")
@_columns("--number", "Read these as numbers.")
@_columns("--category", "Read these as categories.")
@_columns("--date", "Read these as dates.")
@click.option("--amount", metavar="COL", help="Show each segment's share of this column's total.")
@click.option("--weight", metavar="COL", help="How much each row counts.")
@click.option("--column-weights", metavar="COL=W,...", help="How much columns count; 1 is usual.")
@click.option(
    "--scale",
    type=click.Choice(["auto", "standard", "raw"]),
    default="auto",
    help="auto tames skew and outliers; standard is plain z-scores.",
)
@click.option(
    "--centre-rows",
    "--center-rows",
    "centre_rows",
    is_flag=True,
    help="Compare ratings with each row's own mean.",
)
@_columns("--ratings", "The columns to centre, if not all those on one rating scale.")
@click.option("--sheet", metavar="NAME", help="The Excel sheet. Default: the fullest.")
@click.option("--encoding", metavar="NAME", help="Such as cp1250, if letters come out wrong.")
@click.option("--decimal", type=click.Choice([".", ","]), help="Where 1.234 could be either.")
@click.option(
    "--date-order", type=click.Choice(["dmy", "mdy"]), help="Where 01/02/24 could be either."
)
@click.option("--seed", type=int, default=0, metavar="N", help="For the random starts. Default: 0.")
@click.option("--n-jobs", type=int, metavar="N", help="Threads. Default: all cores.")
def segment(table: str, out: Path | None, force: bool, **options: Any) -> None:
    """Find, name and describe the segments in TABLE.

    TABLE is CSV, TSV, aligned text, Excel or Parquet, perhaps gzipped; - is standard input.
    Writes the labelled table, report.html, model.json and summary.json.
    """

    def work() -> tuple[Any, Path]:
        stem = "stdin" if table == "-" else Path(table.removesuffix(".gz")).stem
        check_folder(out or free_folder(stem), force)
        from coterie.api import segmentation

        # Matplotlib loads while Polars and the kernels, which release the GIL, are at work.
        with ThreadPoolExecutor(1) as loader:
            loader.submit(import_module, "coterie.report.page")
            result = segmentation.segment(table, **options)
        folder = out or free_folder(stem)
        return result.write_folder(folder, force and out is not None), folder

    result, folder = run(work, options["n_jobs"])
    from coterie.cli.summary import print_summary

    print_summary(result, folder)

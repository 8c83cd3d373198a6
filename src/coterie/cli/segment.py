"""`coterie segment`."""

from pathlib import Path
from typing import Any

import click

from coterie.cli import options as shared
from coterie.cli.running import run_and_save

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


@click.command(no_args_is_help=True)
@shared.tables
@click.option("--k", "-k", metavar="N|A..B", help="How many segments, or a range to choose from.")
@shared.output("segments")
@click.option(
    "--method",
    type=click.Choice(_METHODS, False),
    default="kmeans",
    metavar="M",
    help=f"{', '.join(_METHODS)}.",
)
@click.option("--height", type=float, metavar="H", help="Cut the tree at this height.")
@click.option(
    "--micro-clusters",
    type=int,
    is_flag=False,
    flag_value=1000,
    metavar="N",
    help="Build the tree on N k-means clusters, for a table past the exact range.",
)
@shared.columns("--use", "Base the segments on these columns only.")
@shared.columns("--describe", "Profile these, but do not base the segments on them.")
@shared.columns("--ignore", "Leave these out.")
@shared.columns("--id", "What names each row.")
@shared.kinds
@click.option("--per", metavar="COL", help="Roll the rows up to one for each value of this column.")
@click.option(
    "--amount",
    metavar="COL",
    help="Show each segment's share of this column's total. With --per: each line's money.",
)
@click.option("--quantity", metavar="COL", help="With --per and --price, in place of --amount.")
@click.option("--price", metavar="COL", help="The price of one unit.")
@click.option("--invoice", metavar="COL", help="Count orders by this column. Default: by day.")
@click.option("--shares", metavar="COL", help="Add the share of spending on each of its values.")
@shared.as_of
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
@shared.columns("--ratings", "The columns to centre, if not all those on one rating scale.")
@shared.reading
@shared.size
@shared.seed
@shared.n_jobs
def segment(table: str, out: Path | None, force: bool, **options: Any) -> None:
    """Find, name and describe the segments in TABLE.

    TABLE is CSV, TSV, aligned text, Excel or Parquet, perhaps gzipped, or a folder or pattern of
    such files; - is standard input.
    Writes the labelled table, report.html, model.json and summary.json.

    For transactions, --per COL --date COL --amount COL gives each customer a recency, frequency,
    monetary value, tenure and average order. --per alone averages a panel.
    """
    job, page = "coterie.api.segmentation:segment", "coterie.report.page"
    result, folder = run_and_save(job, [table], out, force, options, suffix="segments", page=page)
    from coterie.cli.summary import print_summary

    print_summary(result, folder)

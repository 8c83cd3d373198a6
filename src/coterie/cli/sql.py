"""`coterie sql`."""

from typing import Any

import click

from coterie.cli import options as shared
from coterie.cli.running import run


@click.command(no_args_is_help=True)
@click.argument("model")
@click.option("--table", required=True, metavar="NAME", help="The table, or SCHEMA.NAME.")
@click.option(
    "--dialect",
    default="duckdb",
    metavar="D",
    help="duckdb (the default), sqlite or postgres. Translated but never run: snowflake, bigquery, "
    "databricks, redshift, clickhouse, mysql, tsql, oracle, trino, athena, spark.",
)
@click.option("--typed", is_flag=True, help="No number or date is stored as text: a shorter query.")
@click.option("--column", default="segment", metavar="NAME", help="Add NAME and NAME_name.")
@click.option(
    "--names",
    type=click.Choice(["lower", "upper"]),
    help="If the database changed the case of the column names.",
)
@click.option("--rolled-up", is_flag=True, help="For a --per model: the table has one row a key.")
@shared.as_of
@click.option("--decimal", type=click.Choice([".", ","]), help="In text, if not as when fitted.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="Likewise.")
def sql(model: str, **options: Any) -> None:
    """Print one SELECT that gives a table's rows their segments from MODEL.

    It returns the table's columns, segment and segment_name, with the labels of `coterie assign`.
    """

    def work() -> tuple[str, list[str]]:
        from coterie.api.model import as_segment_model
        from coterie.api.sql import sql, sql_cautions

        held = as_segment_model(model, "sql")
        return sql(held, **options), sql_cautions(held, options["dialect"], options["column"])

    query, cautions = run(work, None)
    click.echo(query.encode())  # as bytes, so that no console's code page can change a literal
    for caution in cautions:
        click.echo(f"Note: {caution}", err=True)

"""Write examples/customers_next.csv: the invented customers of customers.csv, a quarter later.

python -m examples.make_next_quarter
"""

from pathlib import Path

import numpy as np
import polars as pl

from examples.make_customers import make_customers

LASTING = ["Customer ID", "Start date", "Age", "Region"]


def make_next_quarter() -> pl.DataFrame:
    """A few leave, join or change their habits, and many of those who used the web take the app."""
    rng, before, others = np.random.default_rng(9), make_customers(), make_customers(1_060, seed=8)
    changed = pl.Series(rng.random(before.height) < 0.1)
    stayed = before.with_columns(
        others[name][: before.height].zip_with(changed, before[name])
        for name in before.columns
        if name not in LASTING
    )
    table = pl.concat([stayed.filter(rng.random(before.height) > 0.04), others[before.height :]])
    switched = (pl.col("Channel") == "Web") & pl.Series(rng.random(table.height) < 0.35)
    idle = pl.col("Days idle") * pl.Series(rng.lognormal(0, 0.15, table.height))
    return table.with_columns(
        idle.round().clip(0, 364).cast(int),
        Channel=pl.when(switched).then(pl.lit("App")).otherwise("Channel"),
    )


if __name__ == "__main__":
    make_next_quarter().write_csv(Path(__file__).with_name("customers_next.csv"))

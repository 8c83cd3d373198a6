"""Write stores.csv: an invented chain, with a manager's effect on sales that no column shows."""

from pathlib import Path

import numpy as np
import polars as pl

# Each format's share of stores, square metres, people within reach, and pull on a shopper.
FORMATS = {
    "Village": (0.34, 110, 2_500, 1.0),
    "Suburb": (0.31, 380, 14_000, 0.9),
    "City centre": (0.21, 240, 52_000, 1.35),
    "Retail park": (0.14, 1_500, 38_000, 0.8),
}


def chain(count=600, seed=4):
    """The table, and each manager's effect as a multiple of what the store would otherwise sell."""
    rng = np.random.default_rng(seed)
    shares, *usual = np.transpose(list(FORMATS.values()))
    kind = rng.choice(len(FORMATS), count, p=shares)
    area, catchment = (own[kind] * rng.lognormal(0, 0.25, count) for own in usual[:2])
    rivals = rng.poisson(np.log10(catchment) - 2.6)
    manager = rng.lognormal(0, 0.16, count)
    sales = 2_600 * usual[2][kind] * area**0.55 * catchment**0.3 * 0.94**rivals * manager
    table = {
        "store": [f"S{number:03}" for number in range(1, count + 1)],
        "format": np.array(list(FORMATS))[kind],
        "region": rng.choice(["North", "South", "East", "West"], count),
        "floor_area": area.round().astype(int),
        "catchment": catchment.round(-2).astype(int),
        "competitors": rivals,
        "opened": np.datetime64("1998-01-01") + rng.integers(0, 9_000, count),
        "sales": sales.round(-1).astype(int),
        "gross_profit": (sales * rng.normal(0.27, 0.008, count)).round(-1).astype(int),
    }
    return pl.DataFrame(table), manager


if __name__ == "__main__":
    chain()[0].write_csv(Path(__file__).with_name("stores.csv"))

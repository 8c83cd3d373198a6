"""Write examples/sales.csv: a year of invented invoice lines from a garden shop.

python examples/make_sales.py
"""

from pathlib import Path

import numpy as np
import polars as pl

CUSTOMERS = 500
AISLES = ["Plants", "Tools", "Seeds", "Furniture"]
# Each habit's share, its orders, the days between which they fall, a usual price, and its aisle.
HABITS = [
    (0.2, 9.0, (0, 365), 14, 0),  # regulars
    (0.3, 0.5, (0, 150), 12, 2),  # came in spring only
    (0.3, 0.7, (270, 365), 13, 1),  # new
    (0.2, 1.0, (60, 330), 95, 3),  # rare, large orders
]


def make_sales() -> pl.DataFrame:
    rng = np.random.default_rng(4)
    shares, orders, seasons, prices, aisles = map(np.array, zip(*HABITS, strict=True))
    habits = rng.choice(len(HABITS), CUSTOMERS, p=shares)
    buyers = np.repeat(np.arange(CUSTOMERS), 1 + rng.poisson(orders[habits]))
    days = rng.integers(*seasons[habits[buyers]].T)
    buyers, days = buyers[np.argsort(days, kind="stable")], np.sort(days)
    invoices = np.repeat(np.arange(len(buyers)), 1 + rng.poisson(1, len(buyers)))
    count, habit = len(invoices), habits[buyers[invoices]]
    quantity = rng.integers(1, 4, count) * np.where(rng.random(count) < 0.02, -1, 1)
    price = (prices[habit] * rng.lognormal(0, 0.35, count)).round(2)
    walk_in = pl.Series((rng.random(len(buyers)) < 0.04)[invoices])
    lines = {
        "invoice": invoices + 50_001,
        "date": np.datetime64("2025-01-01") + days[invoices],
        "customer_id": pl.Series([f"SYN-{n + 1:04}" for n in buyers[invoices]]).set(walk_in, None),
        "aisle": np.array(AISLES)[(aisles[habit] + rng.poisson(0.4, count)) % len(AISLES)],
        "quantity": quantity,
        "price": price,
        "value": (quantity * price).round(2),
    }
    return pl.DataFrame(lines)


if __name__ == "__main__":
    make_sales().write_csv(Path(__file__).with_name("sales.csv"))

"""Write examples/customers.csv: synthetic customers of an online shop. No row is a real person.

python examples/make_customers.py
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

CHANNELS = ["App", "Web", "Store"]
REGIONS = ["North", "South", "East", "West"]


@dataclass(frozen=True)
class Habit:
    """The medians of one kind of customer. Individuals scatter widely around them."""

    share: float
    orders: float
    basket: float
    days_idle: float
    discount: float
    years: float
    age: float
    channels: tuple[float, float, float]


HABITS = [
    Habit(0.17, 24, 64, 9, 0.07, 4.6, 44, (0.65, 0.25, 0.10)),  # regulars
    Habit(0.30, 9, 27, 24, 0.36, 2.6, 32, (0.55, 0.40, 0.05)),  # bargain hunters
    Habit(0.15, 4, 210, 55, 0.05, 3.4, 54, (0.05, 0.35, 0.60)),  # rare, large orders
    Habit(0.23, 2, 41, 260, 0.15, 3.9, 47, (0.10, 0.65, 0.25)),  # drifting away
    Habit(0.15, 2, 48, 18, 0.14, 0.4, 29, (0.60, 0.35, 0.05)),  # new
]


def make_customers(count: int = 1_000, seed: int = 7) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    kinds = rng.choice(len(HABITS), count, p=[habit.share for habit in HABITS])

    def scattered(field: str, spread: float) -> np.ndarray:
        medians = np.array([getattr(habit, field) for habit in HABITS])[kinds]
        return medians * rng.lognormal(0, spread, count)

    orders = 1 + rng.poisson(np.maximum(scattered("orders", 0.3) - 1, 0))
    basket = scattered("basket", 0.3).round(2)
    idle = np.minimum(scattered("days_idle", 0.45), 364).astype(int)
    tenure = np.maximum(365 * scattered("years", 0.25), idle).astype("timedelta64[D]")
    odds = np.cumsum([habit.channels for habit in HABITS], axis=1)[kinds]
    age = np.clip(scattered("age", 0.2), 18, 88).round()
    age[rng.random(count) < 0.03] = np.nan
    churn_odds = 0.04 + 0.7 * idle / 365
    return pl.DataFrame(
        {
            "Customer ID": [f"SYN-{number:04}" for number in range(1, count + 1)],
            "Start date": np.datetime64("2025-12-31") - tenure,
            "Age": pl.Series(age).fill_nan(None).cast(pl.Int32),
            "Region": rng.choice(REGIONS, count, p=[0.3, 0.3, 0.22, 0.18]),
            "Channel": np.array(CHANNELS)[(rng.random((count, 1)) > odds[:, :2]).sum(axis=1)],
            "Orders": orders,
            "Basket": [f"${value:,.2f}" for value in basket],
            "Spend": [f"${value:,.2f}" for value in orders * basket],
            "Discount": [f"{value:.0%}" for value in np.minimum(scattered("discount", 0.3), 0.7)],
            "Days idle": idle,
            "Churned": np.where(rng.random(count) < churn_odds, "Yes", "No"),
        }
    )


if __name__ == "__main__":
    make_customers().write_csv(Path(__file__).with_name("customers.csv"))

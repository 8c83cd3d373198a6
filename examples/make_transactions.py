"""Write transactions.csv: invented card payments, in which fraud looks different in each habit."""

from pathlib import Path

import numpy as np
import polars as pl

ROWS = 4000
# Each habit's share, typical amount, kilometres from home and payments that day, its chance of
# being online, and what an unusually high amount, distance or pace does to the odds of fraud.
HABITS = [
    (0.45, 14, 3, 1.0, 0.05, (1.5, 1.0, 0.0)),  # errands: a large payment is odd
    (0.35, 70, 25, 5.0, 0.9, (-1.5, 0.0, 1.2)),  # online: thieves test a card with small ones
    (0.20, 240, 900, 2.0, 0.2, (0.3, -1.7, -0.8)),  # travel: the real owner is far away
]


def main():
    rng = np.random.default_rng(6)
    shares, amounts, distances, paces, online, effects = map(np.array, zip(*HABITS, strict=True))
    habit, unusual = rng.choice(len(HABITS), ROWS, p=shares), rng.normal(size=(ROWS, 3))
    card_age = rng.integers(1, 72, ROWS)
    odds = np.exp(-4.2 + (effects[habit] * unusual).sum(axis=1) + 0.8 * (card_age < 12))
    fraud = rng.random(ROWS) < odds / (1 + odds)
    amount = amounts[habit] * np.exp(0.45 * unusual[:, 0])
    table = {
        "payment_id": [f"SYN-{number:05}" for number in range(1, ROWS + 1)],
        "amount": [f"${value:,.2f}" for value in amount],
        "km_from_home": (distances[habit] * np.exp(0.5 * unusual[:, 1])).round(1),
        "payments_that_day": np.ceil(paces[habit] * np.exp(0.4 * unusual[:, 2])).astype(int),
        "channel": np.where(rng.random(ROWS) < online[habit], "online", "in person"),
        "card_age_months": card_age,
        "fraud": np.where(fraud, "yes", "no"),
        "refunded": np.where(fraud, amount, 0).round(2),  # known only afterwards
    }
    pl.DataFrame(table).write_csv(Path(__file__).with_name("transactions.csv"))


if __name__ == "__main__":
    main()

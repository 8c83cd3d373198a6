"""Small tables with known answers."""

from pathlib import Path

import numpy as np
import polars as pl

EXAMPLE = Path(__file__).parents[1] / "examples" / "customers.csv"

AWKWARD_TEXTS = [
    "<script>window.ran = 1</script>",
    '"><img src=x onerror="window.ran = 1">',
    "=SUM(A1)",
    "[red]",
    r"$x^{\frac$",
    "'; DROP TABLE t",
    "_hidden",
    "\x1b[2J東京",
]


def three_kinds(rows=150, seed=0):
    """A frame with three plain groups of falling size, and each row's group from 1."""
    rng = np.random.default_rng(seed)
    kinds = rng.permutation(
        np.repeat([0, 1, 2], [rows // 2, rows // 3, rows - rows // 2 - rows // 3])
    )
    frame = pl.DataFrame(
        {
            "name": [f"c{row:04}" for row in range(rows)],
            "spend": (np.array([1500, 4000, 6500])[kinds] + rng.normal(0, 250, rows)).round(2),
            "visits": np.array([30, 10, 32])[kinds] + rng.integers(-4, 5, rows),
            "margin": (np.array([0.1, 0.12, 0.4])[kinds] + rng.normal(0, 0.03, rows)).round(2),
            "plan": rng.choice(["basic", "plus", "pro"], rows),
        }
    )
    return frame, kinds + 1


def awkward_table():
    """Markup, formulas and control codes in every place that users' text can come from."""
    frame, kinds = three_kinds()
    script, image, formula, colour, maths, *_ = AWKWARD_TEXTS
    return pl.DataFrame(
        {
            "id": [f"{AWKWARD_TEXTS[row % 8]} {row}" for row in range(len(frame))],
            script: frame["spend"],
            maths: frame["visits"],
            formula: [AWKWARD_TEXTS[2 * kind + row % 2] for row, kind in enumerate(kinds)],
            colour: [AWKWARD_TEXTS[kind - 1] for kind in kinds],
            image + "W" * 200: frame["margin"],
            "rating": np.resize(["-3", "+2", "0", "+1"], len(frame)),
        }
    )


def sales_lines(customers=120, seed=0):
    """Invoice lines of three kinds of shopper, with returns, blanks and lines of nobody's."""
    rng = np.random.default_rng(seed)
    owners = np.repeat(np.arange(customers), 1 + rng.poisson(np.resize([1, 4, 12], customers)))
    lately = np.array([150, 330, 365])[owners % 3]
    orders = pl.DataFrame(
        {
            "customer": pl.Series([f"{17000 + owner}" for owner in owners]),
            "invoice": [f"A{number}" for number in range(len(owners))],
            "day": np.datetime64("2023-01-01") + rng.integers(0, lately),
            "owner": owners,
        }
    )
    lines = orders[rng.permutation(np.repeat(np.arange(len(owners)), 2))]
    count, own = lines.height, lines["owner"].to_numpy()
    quantities = rng.integers(1, 5, count) * np.where(rng.random(count) < 0.06, -1, 1)
    prices = rng.lognormal(2 + own % 3 / 2, 0.5).round(2)
    lines = lines.drop("owner").with_columns(
        quantity=quantities,
        price=prices,
        value=(quantities * prices).round(2),
        aisle=np.array(["Food", "Home", "Café", "Toys"])[(own + rng.poisson(0.6, count)) % 4],
    )
    for name, share in [("customer", 0.03), ("value", 0.01), ("day", 0.01), ("invoice", 0.02)]:
        lines = lines.with_columns(lines[name].set(pl.Series(rng.random(count) < share), None))
    return lines


def store_weeks(stores=40, weeks=8, seed=0):
    """A panel in which some weeks are missing, and some cells blank."""
    rng = np.random.default_rng(seed)
    store, week = np.divmod(np.arange(stores * weeks), weeks)
    count = len(store)
    panel = pl.DataFrame(
        {
            "store": store + 1,
            "week": week + 1,
            "date": np.datetime64("2024-01-01") + 7 * week,
            "sales": (rng.lognormal(9 + store % 3, 0.3)).round(2),
            "footfall": pl.Series(rng.poisson(200 + 90 * (store % 4))),
            "promo": (rng.random(count) < store % 2 / 2).astype(int),
            "format": np.array(["Mall", "High street", "Out of town"])[
                (store + (rng.random(count) < 0.3)) % 3
            ],
            "opened": np.datetime64("2010-01-01") + 101 * store,
        }
    )
    blanks = pl.Series(rng.random(count) < 0.05)
    return panel.with_columns(panel["footfall"].set(blanks, None)).filter(rng.random(count) < 0.9)

"""Invented chains of stores. Each gives its table, and the manager effect that was planted."""

import numpy as np
import polars as pl


def _chain(rng, context, usual, spread, idle):
    count = len(usual)
    manager = rng.normal(0, spread, count)
    noise = {f"idle_{i}": rng.normal(50, 10, count).round(1) for i in range(idle)}
    sales = (usual + manager + rng.normal(0, spread / 4, count)).round(2)
    names = [f"S{i:04}" for i in range(count)]
    return pl.DataFrame({"store": names, **context, **noise, "sales": sales}), manager


def kinds(rng, count, idle=2):
    """Four kinds of store, which no column names."""
    kind = rng.choice(4, count, p=[0.4, 0.3, 0.2, 0.1])
    middles = {
        "area": [100, 400, 250, 1500],
        "people": [2e3, 12e3, 60e3, 30e3],
        "rent": [5, 9, 40, 12],
    }
    context = {
        n: (np.take(m, kind) * rng.lognormal(0, 0.12, count)).round(1) for n, m in middles.items()
    }
    return _chain(rng, context, np.take([300, 700, 1500, 2400], kind), 60, idle)


def slopes(rng, count, idle=2):
    """Three numbers and a category that all add to sales, with no natural groups."""
    area, footfall, income = rng.normal(size=(3, count))
    city = rng.random(count) < 0.4
    context = {
        "area": (500 + 100 * area).round(),
        "footfall": (3000 + 600 * footfall).round(),
        "income": (40 + 8 * income).round(1),
        "setting": np.where(city, "city", "country"),
    }
    usual = 3000 + 300 * area + 200 * footfall + 120 * income + 400 * city
    return _chain(rng, context, usual, 130, idle)


def skewed(rng, count, idle=2):
    """Sales follow a product of two log-normal columns."""
    area, footfall = rng.lognormal(0, 0.45, (2, count))
    context = {"area": (400 * area).round(), "footfall": (2000 * footfall).round()}
    return _chain(rng, context, 500 + 1000 * area**0.6 * footfall**0.7, 150, idle)


def one_cause(rng, count, idle=2):
    """Footfall correlates 0.97 with sales, and is no restatement of it."""
    footfall = rng.uniform(500, 5000, count).round()
    return _chain(rng, {"footfall": footfall}, 1000 + footfall, 300, idle)


def chequered(rng, count, idle=0):
    """Two columns that matter only together."""
    east, north = rng.integers(0, 2, (2, count))
    context = {"x": east + rng.normal(0, 0.1, count), "y": north + rng.normal(0, 0.1, count)}
    return _chain(rng, context, 1000 + 500 * (east ^ north), 60, idle)


def irrelevant(rng, count, idle=3):
    """Context with clear groups and no bearing on sales."""
    table, _ = kinds(rng, count, idle)
    sales = rng.lognormal(7, rng.choice([0.1, 0.5, 1.2]), count).round(2)
    return table.with_columns(sales=sales, region=rng.choice(list("NESW"), count)), sales


PLANTED = (kinds, slopes, skewed, one_cause, chequered)

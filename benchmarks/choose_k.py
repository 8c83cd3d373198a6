"""How often `choose_k` is right: on separate groups, on single clouds, and from seed to seed.

python -m benchmarks.choose_k [groups] [clouds] [tables]
"""

import sys
from collections import Counter

import numpy as np

import coterie
from benchmarks.harness import DATA, print_header, print_row
from coterie.table.read import read_table

ENTITY_TABLES = [
    "Country-data.csv",
    "Mall_Customers.csv",
    "Telco-Customer-Churn.csv",
    "UniversalBank.csv.gz",
    "Wholesale customers data.csv",
    "bank.csv",
    "marketing_campaign.csv",
    "mcdonalds.csv",
    "penguins_raw.csv",
    "us-cities-top-1k.csv",
]


def separate_groups(k, d, apart, rng):
    """Unit Gaussians of 25 to 150 rows, whose nearest two centres are `apart` from each other."""
    centres = []
    while len(centres) < k:
        centre = rng.uniform(0, 2 * k ** (1 / d), d)
        if all(np.linalg.norm(centre - other) >= 1 for other in centres):
            centres.append(centre)
    centres = np.array(centres)
    nearest = min(np.linalg.norm(a - b) for i, a in enumerate(centres) for b in centres[:i])
    rows = np.repeat(centres * apart / nearest, rng.integers(25, 150, k), axis=0)
    return rows + rng.normal(size=rows.shape)


CLOUDS = {
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "Gaussian": lambda rng, n, d: rng.normal(size=(n, d)),
    "correlated Gaussian": lambda rng, n, d: rng.normal(size=(n, d)) @ rng.normal(size=(d, d)),
    "log-normal": lambda rng, n, d: rng.lognormal(size=(n, d)),
    "correlated log-normal": lambda rng, n, d: rng.lognormal(rng.normal(size=(n, 1)), 0.4, (n, d)),
    "exponential": lambda rng, n, d: rng.exponential(size=(n, d)),
    "ratings from 1 to 5": lambda rng, n, d: rng.integers(1, 6, (n, d)),
}


def groups():
    rng = np.random.default_rng(21)
    print_header("centres apart", "cases", "true k", "misses as (k, d, chosen)")
    for apart in (6, 10):
        cases = [(k, d) for k in (2, 3, 4, 6, 9, 12, 16, 20) for d in (2, 3, 10, 50)]
        found = [(k, d, coterie.choose_k(separate_groups(k, d, apart, rng)).k) for k, d in cases]
        misses = [case for case in found if case[0] != case[2]]
        print_row(f"{apart} deviations", len(cases), len(cases) - len(misses), misses)


def clouds():
    rng = np.random.default_rng(12)
    print_header("one cloud", "natural", "repeatable", "unstable")
    for name, make in CLOUDS.items():
        shapes = [(n, d) for n in (50, 200, 1000) for d in (1, 2, 3, 5, 20)]
        verdicts = Counter(coterie.choose_k(make(rng, n, d)).verdict for n, d in shapes)
        print_row(name, *(verdicts[v] for v in ("natural", "repeatable", "unstable")))


def tables():
    print_header("table", "k from five seeds", "k with 1% of rows left out", "verdict", "smallest")
    for name in ENTITY_TABLES:
        if (DATA / "tables" / name).exists():
            cells = read_table(DATA / "tables" / name).cells
            results = [coterie.segment(cells, seed=seed) for seed in range(5)]
            kept = [np.random.default_rng(seed).random(len(cells)) > 0.01 for seed in range(5)]
            thinned = [coterie.segment(cells.filter(rows)).k for rows in kept]
            smallest = min(result.findings.segments[-1].share for result in results)
            verdicts = ", ".join(sorted({result.verdict for result in results}))
            print_row(name, [result.k for result in results], thinned, verdicts, f"{smallest:.1%}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["groups", "clouds", "tables"]:
        {"groups": groups, "clouds": clouds, "tables": tables}[part]()

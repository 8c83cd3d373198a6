"""How well gaps recover a planted manager effect, and how often useless context passes for fair.

python -m benchmarks.peers [CHAINS]
"""

import sys

import numpy as np

import coterie
from benchmarks.harness import print_header, print_row
from tests.studies import chains

SIZES = (45, 150, 600, 4_000)


def recovery(make, count, seed):
    table, manager = make(np.random.default_rng([seed, count]), count)
    result = coterie.peers(table, "sales")
    return np.corrcoef(result.gap, manager)[0, 1], np.corrcoef(table["sales"], manager)[0, 1]


def main(repeats=5):
    print_header("chain", "sales alone", *(f"{count:,} stores" for count in SIZES))
    for make in chains.PLANTED:
        found = np.array([[recovery(make, n, seed) for seed in range(repeats)] for n in SIZES])
        cells = [f"{np.median(own):.2f} ({own.min():.2f})" for own in found[:, :, 0]]
        print_row(make.__name__, f"{found[-1, :, 1].mean():.2f}", *cells)
    alarms = []
    for count in SIZES:
        seeds = range(repeats * (40 if count < 1_000 else 10))
        tables = (chains.irrelevant(np.random.default_rng([s, count]), count)[0] for s in seeds)
        alarms.append(f"{sum(coterie.peers(t, 'sales').fairer for t in tables)} of {len(seeds)}")
    print_row("irrelevant: called fairer", "", *alarms)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

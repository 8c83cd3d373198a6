"""How near `coterie.sites` comes to the optimum, and how it scales.

python -m benchmarks.sites [optimum|cities|million] [K...]
"""

import resource
import sys
import time

import numpy as np
import polars as pl

import coterie
from benchmarks import sites_script
from benchmarks.harness import DATA, duration, print_header, print_row
from tests.studies import site_oracles as oracles

FIGURES = {"mean": "mean_km", "worst": "worst_km", "squared": "rms_km"}


def homes(rows, seed=0):
    rng = np.random.default_rng([seed, rows])
    lat, lon = oracles.towns(rng, rows).round(6).T
    return pl.DataFrame({"lat": lat, "lon": lon, "demand": rng.lognormal(2, 1, rows).round() + 1})


def optimum(instances=100):
    print_header("objective", "instances", "at the optimum", "largest gap")
    for objective, figure in FIGURES.items():
        gaps = []
        for seed in range(1000, 1000 + instances):
            rng = np.random.default_rng(seed)
            rows, listed = rng.integers(30, 150), rng.integers(12, 60)
            k = int(rng.integers(2, min(listed - 1, 21)))
            places = oracles.towns(rng, rows + listed)
            places = places if seed % 2 else rng.uniform(0, 20, places.shape)
            points, candidates, demand = places[:rows], places[rows:], rng.lognormal(0, 1, rows)
            table = pl.DataFrame({"lat": points[:, 0], "lon": points[:, 1], "demand": demand})
            plan = coterie.sites(
                table, k, demand="demand", objective=objective, candidates=candidates
            )
            best = oracles.by_milp(oracles.haversine(points, candidates), demand, k, objective)
            gaps.append(plan.summary[figure] / best - 1)
        print_row(objective, instances, sum(gap < 1e-7 for gap in gaps), f"{max(gaps):z.3%}")


def cities():
    if not (path := DATA / "tables" / "us-cities-top-1k.csv").exists():
        return
    frame = pl.read_csv(path).rename({"Population": "demand"}).to_pandas()
    print_header("8 sites by", "mean km", "worst km")
    for objective in FIGURES:
        plans = [
            coterie.sites(frame, 8, demand="demand", objective=objective, seed=s) for s in range(10)
        ]
        figures = max(
            (plan.summary[FIGURES[objective]], plan.mean_km, plan.worst_km) for plan in plans
        )
        print_row(f"`{objective}`, the poorest of 10 seeds", *(f"{km:,.1f}" for km in figures[1:]))
        script = sites_script.plan(frame, 8, objective)[2][8]
        print_row(f"the script, for {objective}", *(f"{km:,.1f}" for km in script))


def million(*ks):
    table = homes(1_000_000)
    print_header("k", *FIGURES, "mean, 2,000 candidates")
    runs = [{"objective": objective} for objective in FIGURES] + [{"candidates": table[:2000]}]
    for k in map(int, ks or (8, 50, 200, 1000)):
        times = []
        for options in runs:
            start = time.perf_counter()
            coterie.sites(table, k, demand="demand", **options)
            times.append(duration(time.perf_counter() - start))
        print_row(f"{k:,}", *times)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:,.0f} MB")


if __name__ == "__main__":
    for part in (optimum, cities, million):
        if sys.argv[1:2] in ([], [part.__name__]):
            part(*sys.argv[2:])

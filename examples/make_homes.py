"""Write homes.csv and premises.csv: an invented town's pizza orders, and its shops to let."""

from pathlib import Path

import numpy as np
import polars as pl

MIDDLE = np.array([52.4, -1.2])
KM_PER_DEGREE = np.array([111.2, 67.8])
# Each district's kilometres north and east of the middle, width, homes, and orders a home.
DISTRICTS = {
    "Old Town": (0.0, 0.0, 0.7, 380, 7),
    "Campus": (1.9, -3.2, 0.5, 190, 14),
    "Northfield": (3.2, 1.2, 0.8, 210, 5),
    "Mill Side": (-1.2, 4.4, 0.9, 300, 8),
    "Southgate": (-2.8, -1.6, 0.7, 150, 4),
    "Far Heath": (2.4, 8.0, 0.4, 45, 5),
    "Lanes": (0.3, 1.5, 2.6, 225, 3),
}


def scattered(rng, district, count):
    north, east, width = DISTRICTS[district][:3]
    offsets = rng.normal(0, width, (count, 2))
    offsets *= 1 / np.sqrt(1 + (offsets**2).sum(axis=1, keepdims=True) / 25)  # the town has an edge
    places = MIDDLE + (offsets + np.array([north, east])) / KM_PER_DEGREE
    return {"lat": places[:, 0].round(5), "lon": places[:, 1].round(5)}


def main():
    rng, homes, premises = np.random.default_rng(6), [], []
    for district, (*_, count, appetite) in DISTRICTS.items():
        addresses = [f"{number} {district}" for number in range(1, count + 1)]
        orders = rng.poisson(rng.gamma(2, appetite / 2, count))
        homes.append({"address": addresses, **scattered(rng, district, count), "orders": orders})
        units = [f"{district} unit {letter}" for letter in "ABC"]
        premises.append({"unit": units, **scattered(rng, district, len(units))})
    for name, parts in [("homes.csv", homes), ("premises.csv", premises)]:
        pl.concat(map(pl.DataFrame, parts)).write_csv(Path(__file__).with_name(name))


if __name__ == "__main__":
    main()

"""What a user would write without `coterie sites`: k-means, then Weiszfeld's steps for the mean.

python -m benchmarks.sites_script TABLE K OBJECTIVE FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

RADIUS = 6371.0088


def on_globe(frame):
    lat, lon = np.radians(frame[["lat", "lon"]].to_numpy()).T
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def nearest(points, sites):
    cosines = points @ sites.T
    labels = cosines.argmax(axis=1)
    return labels, RADIUS * np.arccos(cosines[np.arange(len(points)), labels].clip(-1, 1))


def place(points, weights, k, objective):
    pulls = None if objective == "worst" else weights
    sites = KMeans(k, random_state=0).fit(points, sample_weight=pulls).cluster_centers_
    pulls = np.ones(len(points))
    for _ in range(0 if objective == "squared" else 20):
        labels, distances = nearest(points, sites / np.linalg.norm(sites, axis=1, keepdims=True))
        if objective == "mean":
            pulls = weights / np.maximum(distances, 1e-3)
        else:  # Lawson's reweighting, which leads to the smallest circle
            pulls = pulls * distances / (np.bincount(labels, pulls * distances)[labels] + 1e-300)
            pulls += 1e-4 / len(points)
        sites = np.column_stack([np.bincount(labels, pulls * axis, k) for axis in points.T]) + 1e-30
    return sites / np.linalg.norm(sites, axis=1, keepdims=True)


def plan(frame, k, objective):
    """The sites, the labelled points, and the mean and worst distance for 1 to k + 3 sites."""
    points, weights = on_globe(frame), frame["demand"].to_numpy(float)
    curve = {}
    for count in range(1, k + 4):
        sites = place(points, weights, count, objective)
        labels, distances = nearest(points, sites)
        curve[count] = np.average(distances, weights=weights), distances.max()
        if count == k:
            lat, lon = np.degrees([np.arcsin(sites[:, 2]), np.arctan2(sites[:, 1], sites[:, 0])])
            found = pd.DataFrame({"lat": lat, "lon": lon, "load": np.bincount(labels, weights, k)})
            labelled = frame.assign(site=labels, distance_km=distances)
    return found, labelled, curve


def main(table, k, objective, folder):
    from matplotlib.figure import Figure

    kind = Path(table).suffix[1:].replace("xlsx", "excel")
    sites, labelled, curve = plan(getattr(pd, f"read_{kind}")(table), int(k), objective)
    sites.to_csv(Path(folder, "sites.csv"))
    getattr(labelled, f"to_{kind}")(Path(folder, "points" + Path(table).suffix), index=False)
    figure, some = Figure(), labelled.sample(min(len(labelled), 5000))
    where, gains, reach = figure.subplots(3)
    where.scatter(some["lon"], some["lat"], c=some["site"])
    gains.plot(curve.keys(), [mean for mean, _ in curve.values()])
    reach.ecdf(some["distance_km"].to_numpy(), weights=some["demand"].to_numpy())
    figure.savefig(Path(folder, "report.png"))


if __name__ == "__main__":
    main(*sys.argv[1:])

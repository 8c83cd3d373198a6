"""Memmaps and Dask arrays: what the contract suite cannot see on a few hundred rows."""

import os
import tracemalloc

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from coterie import KMeans
from coterie.compute import progress
from tests.kmeans.oracle import blobs, same_groups


def test_a_memmap_is_not_copied(tmp_path):
    X, truth = blobs(600_000, 16, 5)
    np.save(tmp_path / "X.npy", X[order := truth.argsort()])
    mapped, model = np.load(tmp_path / "X.npy", mmap_mode="r"), KMeans(5, n_jobs=1)
    model.fit(mapped)  # compiling takes memory too
    tracemalloc.start()
    try:
        labels = model.fit(mapped).predict(mapped)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 3
    assert same_groups(labels, truth[order])


def test_fifty_sorted_groups_are_all_found_on_dask(client):
    X, truth = blobs(60_000, 8, 50)
    X = X[truth.argsort()]
    model = KMeans(50, random_state=0).fit(da.from_array(X, (7_000, 8)))
    assert isinstance(model.labels_, da.Array)
    assert model.inertia_ == pytest.approx(KMeans(50, random_state=0).fit(X).inertia_, rel=1e-3)
    assert same_groups(model.labels_.compute(), np.sort(truth))


def test_a_dask_frame_brings_its_names_and_weights(client):
    frame = pd.DataFrame(blobs(900, 3, 4)[0], columns=list("abc")).assign(w=np.arange(900) % 3)
    held, columns = dd.from_pandas(frame, 4), list("abc")
    model = KMeans(4, random_state=0).fit(held[columns], sample_weight=held["w"])
    whole = KMeans(4, random_state=0).fit(frame[columns], sample_weight=frame["w"])
    assert list(model.feature_names_in_) == columns
    assert model.inertia_ == pytest.approx(whole.inertia_)
    assert same_groups(model.predict(held[columns]).compute(), whole.labels_)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(held[columns[::-1]])


def test_a_worker_killed_in_mid_fit_changes_no_bit(client):
    X, killed = da.random.default_rng(0).standard_normal((40_000, 4), chunks=(5_000, 4)), []

    def kill_one(stage, done, total):
        if (stage, done) == ("Settling the centres", 2):
            killed.append(min(client.run(os.getpid).values()))
            os.kill(killed[0], 9)

    model = KMeans(6, init=X[:6].compute(), tol=1e-2)
    calm = model.fit(X).cluster_centers_, model.inertia_, model.labels_.compute()
    with progress.watching(kill_one):
        model.fit(X)
    assert killed
    assert np.array_equal(model.cluster_centers_, calm[0])
    assert model.inertia_ == calm[1]
    assert np.array_equal(model.labels_.compute(), calm[2])

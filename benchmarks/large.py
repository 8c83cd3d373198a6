"""Tables larger than memory: `coterie segment` from Parquet to labelled Parquet, and Dask.

python -m benchmarks.large stream [MILLIONS...]
python -m benchmarks.large dask
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import best_time, duration, print_header, print_row

K, COLUMNS = 8, 10
SCRIPT = """
import sys
import numpy as np, pyarrow as pa, pyarrow.parquet as pq
from sklearn.cluster import MiniBatchKMeans
from sklearn.preprocessing import StandardScaler

source, target, k = pq.ParquetFile(sys.argv[1]), sys.argv[2], int(sys.argv[3])

def batches():
    for batch in source.iter_batches(1 << 17):
        yield batch, np.column_stack([column.to_numpy() for column in batch.columns])

scaler, model = StandardScaler(), MiniBatchKMeans(k, random_state=0)
for _, X in batches():
    scaler.partial_fit(X)
for _, X in batches():
    model.partial_fit(scaler.transform(X))
with pq.ParquetWriter(target, source.schema_arrow.append(pa.field("segment", pa.int32()))) as out:
    for batch, X in batches():
        labels = model.predict(scaler.transform(X))
        out.write_batch(batch.append_column("segment", pa.array(labels)))
"""


def write_table(path, millions):
    """Overlapping groups of unequal size, in row groups of a million."""
    rng = np.random.default_rng(0)
    centres, shares = rng.normal(0, 1.5, (K, COLUMNS)), rng.dirichlet(np.full(K, 5.0))
    schema = pa.schema({f"x{j}": pa.float64() for j in range(COLUMNS)})
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for _ in range(millions):
            X = centres.T[:, rng.choice(K, 10**6, p=shares)] + rng.standard_normal((COLUMNS, 10**6))
            writer.write_table(pa.table(list(X), schema=schema))


def run(*command):
    """The seconds and the peak gigabytes of a process."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def error_of(labelled):
    """Within segments, of a labelled file's z-scores; and then deletes the file."""
    sums = np.zeros((3, K + 1, COLUMNS))
    for batch in pq.ParquetFile(labelled, pre_buffer=False).iter_batches(1 << 20):
        labels = batch["segment"].to_numpy().astype(np.intp)
        for j in range(COLUMNS):
            x = batch[f"x{j}"].to_numpy()
            sums[:, :, j] += [np.bincount(labels, own, K + 1) for own in (None, x, x * x)]
    labelled.unlink()
    count, first, second = sums.sum(axis=1)
    within = second - (sums[1] ** 2 / np.maximum(sums[0], 1)).sum(axis=0)
    return float((within / (second / count - (first / count) ** 2)).sum())


def stream(sizes):
    titles = "time", "peak memory", "error ÷ in-memory", "script", "ratio", "script's error ÷ ours"
    print_header("rows", *titles)
    for millions in sizes:
        with tempfile.TemporaryDirectory() as name:
            table, out = Path(name) / "table.parquet", Path(name) / "out"
            write_table(table, millions)
            os.sync()
            command = "-m", "coterie", "segment", table, "--k", K, "--out", out, "--force"
            seconds, peak = run(*command)
            streamed = json.loads((out / "summary.json").read_text())["tot_withinss"]
            ours, cells = error_of(out / "segments.parquet"), [""] * 4
            if millions <= 30:
                theirs = run("-c", SCRIPT, table, out / "script.parquet", K)[0]
                excess = error_of(out / "script.parquet") / ours
                run(*command, "--memory", "100GB")
                whole = json.loads((out / "summary.json").read_text())["tot_withinss"]
                cells = f"{streamed / whole:.6f}", duration(theirs), f"{theirs / seconds:.1f}×"
                cells = *cells, f"{excess:.4f}"
            print_row(f"{millions * 10**6:,}", duration(seconds), f"{peak:.2f} GB", *cells)


def blobs(rows, k, spread, parts):
    import dask.array as da

    centres = np.random.default_rng(k).uniform(-10, 10, (k, COLUMNS))

    def block(block_id):
        rng = np.random.default_rng([k, block_id[0]])
        noise = rng.normal(0, spread, (rows // parts, COLUMNS))
        return centres[rng.integers(k, size=rows // parts)] + noise

    chunks = (rows // parts,) * parts, (COLUMNS,)
    return da.map_blocks(block, chunks=chunks, meta=np.empty((0, 0))).persist()


def loopback_bytes():
    """All that the client, the scheduler and the workers have sent each other."""
    import psutil

    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def on_dask():
    import dask_ml.cluster
    from distributed import Client, wait

    from coterie import KMeans

    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        print_header("rows", "k", "time", "error ÷ in-memory", "dask-ml", "ratio", "its error")
        for rows, k, spread in [(500_000, 8, 4.0), (4_000_000, 8, 4.0), (1_000_000, 50, 0.3)]:
            wait(X := blobs(rows, k, spread, 8))
            whole = KMeans(k, random_state=0).fit(X.compute())
            ours, theirs = KMeans(k, random_state=0), dask_ml.cluster.KMeans(k, random_state=0)
            ours.fit(X[:100_000])
            times = [
                best_time(lambda m=m: m.fit(X).labels_.sum().compute()) for m in (ours, theirs)
            ]
            whole_error = whole.inertia_
            whole.cluster_centers_ = np.asarray(theirs.cluster_centers_)
            errors = ours.inertia_ / whole_error, -whole.score(X) / whole_error
            cells = duration(times[0]), f"{errors[0]:.6f}", duration(times[1])
            print_row(f"{rows:,}", k, *cells, f"{times[1] / times[0]:.1f}×", f"{errors[1]:.3f}")

        print_header("rows", "blocks", "time an iteration", "bytes an iteration")
        for rows, parts in [(80_000, 8), (800_000, 8), (8_000_000, 8), (80_000, 80)]:
            wait(X := blobs(rows, K, 30.0, parts))
            costs = []
            for iterations in (2, 12):
                model = KMeans(K, init=X[:K].compute(), tol=0, max_iter=iterations)
                before = time.perf_counter(), loopback_bytes()
                assert model.fit(X).n_iter_ == iterations
                costs.append(np.subtract((time.perf_counter(), loopback_bytes()), before))
            seconds, sent = (costs[1] - costs[0]) / 10
            print_row(f"{rows:,}", parts, duration(seconds), f"{sent:,.0f}")


if __name__ == "__main__":
    import warnings

    warnings.simplefilter("ignore")
    if sys.argv[1:2] != ["dask"]:
        stream([int(size) for size in sys.argv[2:]] or [10, 30, 100])
    if sys.argv[1:2] != ["stream"]:
        on_dask()

"""The kernels are right at the vector widths that this processor does not have."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

# Claims a width while the vector type is defined. LLVM then splits it into what the host has.
SCRIPT = """\
from unittest import mock
with mock.patch("numba.core.codegen.get_host_cpu_features", lambda: {features!r}):
    from coterie.compute import intrinsics, simd
intrinsics._PAIR_PRODUCT = None
assert simd.LANES == {lanes}

import numpy as np
from coterie.kmeans.fit import fit_kmeans
from tests.kmeans import oracle

rng = np.random.default_rng(0)
for kind in oracle.AWKWARD:
    for rows, columns, k in [(1001, 3, 5), (700, 70, 99)]:
        X = oracle.awkward(kind, rng, rows, columns)
        fit = fit_kmeans(X, k, n_init=1, tol=0, seed=0)
        oracle.assert_nearest(X, fit.centres, fit.labels)
        assert np.allclose(fit.centres[0], X[fit.labels == 0].mean(axis=0))
found = fit_kmeans(oracle.REFERENCE["data"]["ruspini"], 9, seed=0).inertia
assert np.isclose(found, oracle.REFERENCE["optima"]["ruspini"][7])
"""


@pytest.mark.parametrize(("features", "lanes"), [("+neon", 8), ("+avx512bw", 32)])
def test_kmeans_is_exact_at_other_widths(features, lanes, tmp_path):
    command = [sys.executable, "-c", SCRIPT.format(features=features, lanes=lanes)]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    result = subprocess.run(
        command, cwd=Path(__file__).parents[2], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr

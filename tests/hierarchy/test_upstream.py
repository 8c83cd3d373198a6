"""SciPy's and scikit-learn's own tests, with ours swapped in. Only stated refusals may fail."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import pytest


@pytest.mark.parametrize(
    ("package", "file", "least", "refusal"),
    [
        ("scipy", "test_hierarchy.py", 150, "looks like a square matrix of distances"),
        ("sklearn", "test_hierarchical.py", 35, "connectivity is not supported"),
        ("sklearn", "test_bisect_k_means.py", 20, None),
    ],
)
def test_upstream_suite(tmp_path, package, file, least, refusal):
    path = Path(find_spec(package).origin).parent / "cluster" / "tests" / file
    if not path.exists():
        pytest.skip(f"this build of {package} has no tests")
    settings, results = tmp_path / "pytest.ini", tmp_path / "results.xml"
    settings.touch()
    options = ["-c", settings, "-p", "tests.hierarchy.swapped", f"--junitxml={results}"]
    command = [sys.executable, "-m", "pytest", "--tb=line", *options, path]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    cases = list(ElementTree.parse(results).iter("testcase"))
    faults = [fault for case in cases for fault in case if fault.tag in ("failure", "error")]
    assert all(refusal and refusal in fault.text for fault in faults), run.stdout
    assert bool(faults) == bool(refusal), "ours was not swapped in"
    assert sum(len(case) == 0 for case in cases) >= least, run.stdout

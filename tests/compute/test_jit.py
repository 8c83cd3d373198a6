"""The kernel cache survives, notices edits, and is never needed."""

import os
import subprocess
import sys

import pytest

MAIN = """\
from coterie.compute.jit import kernel
from package.helper import step

@kernel
def run(x):
    return step(x)
"""
HELPER = "from coterie.compute.jit import inline\n\n@inline\ndef step(x):\n    return x + {}\n"
SCRIPT = """\
from coterie.compute.jit import on_compile
from package.main import run
compiled = []
with on_compile(lambda: compiled.append(1)):
    print(run(1), bool(compiled))
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "package"
    folder.mkdir()
    (folder / "__init__.py").touch()
    (folder / "main.py").write_text(MAIN)
    (folder / "helper.py").write_text(HELPER.format(1))
    return folder


def run(package, **settings):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "-c", SCRIPT]
    return subprocess.check_output(
        command, cwd=package.parent, env=environment | settings, text=True
    ).strip()


def test_the_cache_lasts_until_a_helper_changes_or_it_is_damaged(package):
    assert [run(package), run(package)] == ["2 True", "2 False"]
    (package / "helper.py").write_text(HELPER.format(5))
    assert run(package) == "6 True"
    for file in package.glob("__pycache__/*.nb?"):
        file.write_bytes(file.read_bytes()[:40])
    assert [run(package), run(package)] == ["6 True", "6 False"]


def test_kernels_run_with_no_folder_to_cache_in(package):
    blocked = package / "__pycache__"
    blocked.touch()  # a file, where a folder would have to be
    assert run(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == "2 True"


def test_a_warm_cache_is_read_where_nothing_can_be_written(package, monkeypatch):
    assert run(package) == "2 True"
    # Permissions would not stop root, so the probe for a writable folder is made to fail.
    refuse = "import tempfile; tempfile.TemporaryFile = lambda **_: open('/')\n"
    monkeypatch.setitem(globals(), "SCRIPT", refuse + SCRIPT)
    assert run(package) == "2 False"

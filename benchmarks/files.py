"""Tables as files, and programs as whole processes, for the cases that time a command."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

FOLDER = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, FOLDER)
FORMATS = {"CSV": "csv", "Excel": "xlsx", "Parquet": "parquet"}


def saved(table, ending):
    path = FOLDER / f"table.{ending}"
    getattr(table, f"write_{ending.replace('xlsx', 'excel')}")(path)
    return path


def process(*words):
    # An installed package has its bytecode, so let a checkout keep its own too.
    variables = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    command = [sys.executable, *map(str, words)]
    return partial(subprocess.run, command, check=True, capture_output=True, env=variables)


def our_command(*words):
    return process("-m", "coterie", *words, "--out", FOLDER / "out", "--force")

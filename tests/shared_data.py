"""Outside data, which is not part of the project. Tests that need it skip where it is absent."""

import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("COTERIE_DATA", Path(__file__).parents[2] / "shared" / "data"))


def outside(name):
    if not (FOLDER / name).exists():
        pytest.skip(f"{name} is not under COTERIE_DATA")
    return FOLDER / name

"""Small tables with known answers."""

from pathlib import Path

import numpy as np
import polars as pl

EXAMPLE = Path(__file__).parents[1] / "examples" / "customers.csv"

AWKWARD_TEXTS = [
    "<script>window.ran = 1</script>",
    '"><img src=x onerror="window.ran = 1">',
    "=SUM(A1)",
    "[red]",
    r"$x^{\frac$",
    "'; DROP TABLE t",
    "_hidden",
    "\x1b[2J東京",
]


def three_kinds(rows=150, seed=0):
    """A frame with three plain groups of falling size, and each row's group from 1."""
    rng = np.random.default_rng(seed)
    kinds = rng.permutation(
        np.repeat([0, 1, 2], [rows // 2, rows // 3, rows - rows // 2 - rows // 3])
    )
    frame = pl.DataFrame(
        {
            "name": [f"c{row:04}" for row in range(rows)],
            "spend": (np.array([1500, 4000, 6500])[kinds] + rng.normal(0, 250, rows)).round(2),
            "visits": np.array([30, 10, 32])[kinds] + rng.integers(-4, 5, rows),
            "margin": (np.array([0.1, 0.12, 0.4])[kinds] + rng.normal(0, 0.03, rows)).round(2),
            "plan": rng.choice(["basic", "plus", "pro"], rows),
        }
    )
    return frame, kinds + 1


def awkward_table():
    """Markup, formulas and control codes in every place that users' text can come from."""
    frame, kinds = three_kinds()
    script, image, formula, colour, maths, *_ = AWKWARD_TEXTS
    return pl.DataFrame(
        {
            "id": [f"{AWKWARD_TEXTS[row % 8]} {row}" for row in range(len(frame))],
            script: frame["spend"],
            maths: frame["visits"],
            formula: [AWKWARD_TEXTS[2 * kind + row % 2] for row, kind in enumerate(kinds)],
            colour: [AWKWARD_TEXTS[kind - 1] for kind in kinds],
            image + "W" * 200: frame["margin"],
            "rating": np.resize(["-3", "+2", "0", "+1"], len(frame)),
        }
    )

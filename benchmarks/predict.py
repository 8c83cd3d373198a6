"""How often `coterie.predict` claims a gain, where there is none and where there is one.

python -m benchmarks.predict [false|true|real] [REPEATS]
"""

import sys
from unittest.mock import patch

import numpy as np
import polars as pl

import coterie
from benchmarks.harness import DATA, print_header, print_row


def made_table(rng, rows, truth, target="two classes", columns=8):
    """Three clumps of rows. The target follows "nothing", "one line", or "a line in each" clump."""
    clumps = rng.integers(3, size=rows)
    X = rng.normal(size=(rows, columns))
    within = X.copy()
    X[:, :4] += 2.5 * np.array([[1, 1, 0, -1], [-1, 0, 1, 1], [0, -1, -1, 0]])[clumps]
    X[:, -1] = np.exp(X[:, -1])
    kinds = rng.integers(3, size=rows)
    outputs = 3 if target == "three classes" else 1
    slopes = rng.normal(size=(4, columns, outputs)) / np.sqrt(columns)
    signal = {
        "nothing": np.zeros((rows, outputs)),
        "one line": (X - X.mean(axis=0)) @ slopes[3] + 0.4 * kinds[:, None],
        "a line in each": 1.5 * np.einsum("ij,ijk->ik", within, slopes[clumps]),
    }[truth]
    if target == "a number":
        y = signal[:, 0] + rng.standard_t(5, rows)
    elif target == "three classes":
        y = np.array(list("abc"))[(signal + rng.gumbel(size=signal.shape)).argmax(axis=1)]
    else:
        noisy = signal[:, 0] + rng.logistic(size=rows)
        y = (noisy > np.quantile(noisy, 0.97 if target == "a rare class" else 0.6)).astype(int)
    named = {f"x{i}": column.round(4) for i, column in enumerate(X.T)}
    return pl.DataFrame(named | {"kind": np.array(list("pqr"))[kinds], "y": y})


@patch("coterie.studies.predict.trial.boosted_predictions", lambda *_: 0.5)  # they decide nothing
def claims(truth, repeats):
    print_header(f"target follows {truth}", "rows", "`predict`", "the estimators")
    for target in ("two classes", "a rare class", "three classes", "a number"):
        for rows in (300, 3000):
            counts = np.zeros(2, int)
            for seed in range(repeats):
                table = made_table(np.random.default_rng([seed, rows]), rows, truth, target)
                kind = (
                    coterie.SegmentedRegressor
                    if target == "a number"
                    else coterie.SegmentedClassifier
                )
                fitted = kind(random_state=seed).fit(table.drop("y").to_dummies("kind"), table["y"])
                counts += [coterie.predict(table, "y", seed=seed).k > 1, fitted.k_ > 1]
            print_row(target, f"{rows:,}", *(f"{count} of {repeats}" for count in counts))


def real(repeats):
    print_header("table", "k for each seed", "one model", "saved model", "boosted trees")
    for name, target in [
        ("UniversalBank.csv.gz", "Personal Loan"),
        ("Telco-Customer-Churn.csv", "Churn"),
    ]:
        if (path := DATA / "tables" / name).exists():
            found = [coterie.predict(path, target, seed=seed).summary for seed in range(repeats)]
            keys = "single_model_score", "score", "boosted_score"
            spans = [sorted(summary[key] for summary in found) for key in keys]
            ks = " ".join(str(summary["k"]) for summary in found)
            print_row(name, ks, *(f"{own[0]:.3f} to {own[-1]:.3f}" for own in spans))


def main(part="all", repeats="10"):
    for name, truth in [("false", "nothing"), ("false", "one line"), ("true", "a line in each")]:
        if part in ("all", name):
            claims(truth, int(repeats))
    if part in ("all", "real"):
        real(int(repeats))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""`coterie.predict` and its result."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from coterie.api.predictor import PredictedRows, Scored
from coterie.api.results import PathLike
from coterie.compute import progress
from coterie.studies.predict.findings import Findings
from coterie.studies.predict.options import PredictOptions
from coterie.studies.predict.study import study_prediction
from coterie.table.read import read_table


def predict(
    table: Any, target: str, *, out: PathLike | None = None, force: bool = False, **options: Any
) -> "Prediction":
    """Find whether a model for each segment predicts `target` better than one model for all.

    `table` is a path, or a pandas or Polars frame. The options are those of `coterie predict`, with
    underscores for hyphens:

    k, max_k : the number of segments; or the most to choose from, 8 by default
    positive : of two classes, the one whose probability is given
    segment_on : the columns that the segments are found in; by default all that the models use
    use, ignore, id : lists of columns, to say what each is for
    keep : columns to use although they seem to give the target away
    number, category, date : lists of columns, to say how each is read; the target may be one
    sheet, encoding, decimal, date_order : how to read a file, where it cannot tell
    seed, n_jobs : the folds and random starts; the threads
    out, force : also save the result in this folder, as `.save` does
    """
    request = PredictOptions.named(target, options)
    progress.report("Reading the table", 0)
    read = read_table(table, sheet=request.shared.sheet, encoding=request.shared.encoding)
    study = study_prediction(read, request)
    result = Prediction(
        table, read, study.model, study.segments, study.outputs, study.findings, study.held_out
    )
    if out is not None:
        result.save(out, force=force)
    return result


@dataclass(frozen=True, repr=False, eq=False)
class Prediction(PredictedRows):
    """Scores are AUC for classes and R² for a number, on rows that no fit or choice saw."""

    findings: Findings
    _held_out: np.ndarray

    @property
    def k(self) -> int:
        return self.findings.k

    @property
    def score(self) -> float:
        return self.findings.saved.score

    @property
    def single_model_score(self) -> float:
        return self.findings.single.score

    def assign(self, table: Any, **options: Any) -> Scored:
        """Score the rows of another table, as `Predictor.assign` does."""
        return self.model.assign(table, **options)

    def _added(self) -> pl.DataFrame:
        held_out = self._answers(self._held_out)
        return super()._added().hstack(held_out.rename(lambda name: f"held_out_{name}"))

    def _summary(self) -> dict[str, Any]:
        found = self.findings
        summary: dict[str, Any] = {
            "rows": found.rows,
            "scored_rows": found.scored_rows,
            "target": found.target,
            "classes": found.labels,
            "metric": "auc" if found.labels else "r2",
            "k": found.k,
            "helps": found.helps,
            "gain": self.score - self.single_model_score,
            "gain_noise": found.gain_noise,
        }
        judged = {"": found.saved, "single_model_": found.single, "boosted_": found.boosted}
        for prefix, quality in judged.items():
            figures = {"score": quality.score, "score_noise": quality.noise, **quality.others}
            summary |= {prefix + name: value for name, value in figures.items()}
        return summary | {
            "verdict": ". ".join(found.verdict),
            "k_by_fold": found.fold_ks,
            "by_k": [asdict(candidate) for candidate in found.candidates],
            "segments": [{"id": i, **asdict(own)} for i, own in enumerate(found.segments, 1)],
            "columns": {name: role.name for name, role in found.roles.items()}
            | {found.target: "target"},
        }

    def __repr__(self) -> str:
        found = self.findings
        lines = [f"{i:3} {own.size:9,}  {own.name}" for i, own in enumerate(found.segments, 1)]
        return "\n".join([". ".join(found.verdict), *lines, *found.cautions])

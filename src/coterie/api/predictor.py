"""The saved model of `coterie predict`, and the rows that it scores."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from coterie.api import results
from coterie.api.model import save_model_text
from coterie.segments.options import Options, command_line
from coterie.studies.predict.findings import Scoring
from coterie.studies.predict.model import PredictiveModel, model_text
from coterie.studies.predict.quality import likeliest
from coterie.studies.predict.scoring import score_table
from coterie.table.layout import distinct_names
from coterie.table.read import Table, read_table
from coterie.table.wording import find_name

_READING = ("sheet", "encoding", "decimal", "date_order", "n_jobs")


@dataclass(frozen=True, repr=False, eq=False)
class Predictor:
    """The preparation, segments and coefficients from `coterie.predict`. It holds no rows."""

    _model: PredictiveModel
    _path: Path | None = None

    @property
    def k(self) -> int:
        return len(self._model.names)

    @property
    def names(self) -> dict[int, str]:
        return dict(enumerate(self._model.names, 1))

    @property
    def target(self) -> str:
        return self._model.target

    @property
    def classes(self) -> tuple[str, ...]:
        """Empty for a number. Of two, the second is the one whose probability is given."""
        return self._model.labels

    def assign(
        self,
        table: Any,
        *,
        out: results.PathLike | None = None,
        force: bool = False,
        **options: Any,
    ) -> "Scored":
        """Score the rows of a path or frame. The options are those of `coterie.assign`."""
        asked = Options(**{find_name(n, _READING, "option"): v for n, v in options.items()})
        read = read_table(table, sheet=asked.sheet, encoding=asked.encoding)
        command = command_line("assign", read, asked.arguments(), self._path or "MODEL")
        segments, outputs, found = score_table(self._model, read, asked, command)
        result = Scored(table, read, self._model, segments, outputs, found)
        return result if out is None else result.write_folder(Path(out).expanduser(), force)

    def save(self, path: results.PathLike, *, force: bool = False) -> Path:
        """Write the model to a .json file, or as model.json in a folder."""
        return save_model_text(model_text(self._model), path, force)

    def __repr__(self) -> str:
        return f"Predictor({self.target!r}, {self.names})"


@dataclass(frozen=True, repr=False, eq=False)
class PredictedRows:
    """A table's rows with their predictions. In a notebook this shows as its report."""

    _source: Any
    _table: Table
    _model: PredictiveModel
    _segments: np.ndarray
    _outputs: np.ndarray
    findings: Any  # all that the report says, as plain data

    @property
    def labels(self) -> np.ndarray:
        """Each row's segment, from 1."""
        return self._segments + 1

    @property
    def predictions(self) -> np.ndarray:
        """Each row's number, or its likeliest class."""
        return self._answers(self._outputs)["prediction"].to_numpy()

    @property
    def probabilities(self) -> np.ndarray | None:
        """Of the positive class if there are two, and rows × classes if there are more."""
        classes = len(self._model.labels)
        return None if not classes else self._outputs[:, 0] if classes == 2 else self._outputs

    @property
    def table(self) -> Any:
        """The input with each row's segment and prediction added; pandas for pandas."""
        return results.labelled_frame(self._source, self._table, self._added())

    @property
    def model(self) -> Predictor:
        return Predictor(self._model)

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.findings.cautions, *self.findings.notes)

    @property
    def file_name(self) -> str:
        """What the labelled table is saved as."""
        return f"predictions.{self._table.kind}"

    @property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds."""
        return results.json_data(
            self._summary() | {"notes": self.notes, "command": self.findings.command}
        )

    def report(self) -> str:
        """The text of report.html."""
        from coterie.report.predict import render_predictions

        return render_predictions(self.findings)

    def save(self, path: results.PathLike, *, force: bool = False) -> Path:
        """Write the predictions, model, summary and report to a folder, or the model to .json."""
        target = Path(path).expanduser()
        if target.suffix.lower() == ".json":
            return self.model.save(target, force=force)
        self.write_folder(target, force)
        return target

    def write_folder(self, folder: Path, force: bool) -> Self:
        """Write the four files. The result has this one's notes, and any on what was written."""

        def files(notes: tuple[str, ...]) -> dict[str, str]:
            result = results.with_notes(self, notes)
            return {
                "summary.json": results.json_text(result.summary),
                "model.json": model_text(self._model),
                "report.html": result.report(),
            }

        notes = results.write_results(
            folder, force, self._table, self._added(), "predictions", files
        )
        return results.with_notes(self, notes)

    def _summary(self) -> dict[str, Any]:
        raise NotImplementedError

    def _added(self) -> pl.DataFrame:
        segments = pl.Series(self.labels, dtype=pl.Int32)
        named = {
            "segment": segments,
            "segment_name": pl.Series(self._model.names).gather(segments - 1),
        }
        return pl.DataFrame(named).hstack(self._answers(self._outputs))

    def _answers(self, outputs: np.ndarray) -> pl.DataFrame:
        labels = self._model.labels
        figures = [pl.Series(own).fill_nan(None).round_sig_figs(10) for own in outputs.T]
        if not labels:
            return pl.DataFrame({"prediction": figures[0]})
        # Classes come back in the type that the table has them in, so that they can be compared.
        classes, schema = pl.Series(labels), self._table.cells.schema
        if (kind := schema.get(self._model.target, pl.String())) == pl.Boolean:
            classes = classes.str.to_lowercase().is_in(["true", "yes", "y", "1"])
        elif kind.is_numeric() and not classes.cast(kind, strict=False).has_nulls():
            classes = classes.cast(kind)
        chosen = classes.gather(likeliest(outputs)).set(figures[0].is_null(), None)
        names = ["probability"] if len(labels) == 2 else [f"probability_{own}" for own in labels]
        return pl.DataFrame(
            dict(zip(distinct_names(["prediction", *names]), [chosen, *figures], strict=True))
        )

    def _repr_html_(self) -> str:
        return results.notebook_frame(self.report(), "Predictions")


@dataclass(frozen=True, repr=False, eq=False)
class Scored(PredictedRows):
    """What `assign` returns for the model of `predict`."""

    findings: Scoring

    def _summary(self) -> dict[str, Any]:
        found = self.findings
        summary = {"rows": found.rows, "target": found.target, "k": len(found.segments)}
        summary |= {
            "score": found.quality and found.quality.score,
            "fitted_score": found.fitted_score,
        }
        return summary | {
            **(found.quality.others if found.quality else {}),
            "drift": found.drift,
            "segments": [{"id": i, **vars(own)} for i, own in enumerate(found.segments, 1)],
        }

    def __repr__(self) -> str:
        return "\n".join([". ".join(self.findings.verdict), *self.notes])

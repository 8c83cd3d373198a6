"""A saved or fitted model, which gives new rows their segments."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from coterie.api.output import staged
from coterie.api.results import PathLike, labelled_frame
from coterie.segments.assign import Placement, assign
from coterie.segments.model import Model, model_text, read_model
from coterie.segments.options import Options
from coterie.table.dates import Order
from coterie.table.read import Table, read_table


@dataclass(frozen=True, repr=False, eq=False)
class LabelledRows:
    """A table's rows with their segments."""

    _source: Any
    _table: Table
    _placement: Placement
    _model: Model

    @property
    def labels(self) -> np.ndarray:
        """Each row's segment, from 1."""
        return self._placement.segments + 1

    @property
    def distances(self) -> np.ndarray:
        """From each row to its segment's centre, in prepared units."""
        return self._placement.distances

    @property
    def outliers(self) -> np.ndarray:
        return self._placement.outliers

    @property
    def table(self) -> Any:
        """The input with segment, segment_name, distance and outlier added; pandas for pandas."""
        return labelled_frame(self._source, self._table, self._added)

    @property
    def _added(self) -> pl.DataFrame:
        return self._placement.added_columns(self._model.names)


@dataclass(frozen=True, repr=False, eq=False)
class Assignment(LabelledRows):
    """What `assign` returns. It also works as the array of labels."""

    notes: tuple[str, ...]  # on cells that could not be read, and categories never seen

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.labels, dtype)

    def __len__(self) -> int:
        return len(self._placement.segments)

    def __repr__(self) -> str:
        sizes = np.bincount(self._placement.segments, minlength=len(self._model.names)).tolist()
        return "\n".join([f"{len(self):,} rows assigned; segment sizes {sizes}", *self.notes])


@dataclass(frozen=True, repr=False, eq=False)
class SegmentModel:
    """The preparation, centres and names of a segmentation. It holds no rows."""

    _model: Model

    @property
    def k(self) -> int:
        return len(self._model.names)

    @property
    def names(self) -> dict[int, str]:
        return dict(enumerate(self._model.names, 1))

    def assign(
        self,
        table: Any,
        *,
        sheet: str | None = None,
        encoding: str | None = None,
        date_order: Order | None = None,
        n_jobs: int | None = None,
    ) -> Assignment:
        """Give the rows of a path or frame their segments. Nothing is refitted."""
        Options(date_order=date_order)  # refuses any other value
        read = read_table(table, sheet=sheet, encoding=encoding)
        placement, notes = assign(self._model, read, n_jobs, date_order)
        return Assignment(table, read, placement, self._model, tuple(notes))

    def save(self, path: PathLike, *, force: bool = False) -> Path:
        """Write the model to a .json file, or as model.json in a folder."""
        target = _model_path(path)
        if target.exists() and not force:
            raise FileExistsError(f"{target} exists. Pass force=True to replace it.")
        with staged(target.parent, force=True) as staging:
            (staging / target.name).write_text(model_text(self._model), encoding="utf-8")
        return target

    def __repr__(self) -> str:
        return f"SegmentModel({self.names})"


def load(path: PathLike) -> SegmentModel:
    """Open a model.json, or the folder that holds one."""
    file = Path(path).expanduser()
    return SegmentModel(read_model(file / "model.json" if file.is_dir() else file))


def _model_path(path: PathLike) -> Path:
    target = Path(path).expanduser()
    return target if target.suffix.lower() == ".json" else target / "model.json"

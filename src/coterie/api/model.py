"""A saved or fitted model, which gives new rows their segments."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coterie.api.output import staged
from coterie.api.results import PathLike
from coterie.segments.model import Model
from coterie.segments.model_file import model_text, read_model
from coterie.table.fields import open_document

if TYPE_CHECKING:
    from coterie.api.assignment import Assignment
    from coterie.api.refreshing import Refreshed

Renaming = Mapping[int, str] | Mapping[str, str] | Sequence[str]


@dataclass(frozen=True, repr=False, eq=False)
class SegmentModel:
    """The preparation, centres and names of a segmentation. It holds no rows."""

    _model: Model
    _path: Path | None = None  # the file that holds just this model

    @property
    def k(self) -> int:
        return len(self._model.names)

    @property
    def names(self) -> dict[int, str]:
        return dict(enumerate(self._model.names, 1))

    def rename(self, names: Renaming) -> "SegmentModel":
        """A copy with other names: a list of all, or a mapping from numbers or present names."""
        if not isinstance(names, Mapping):
            if isinstance(names, str) or len(names) != self.k:
                raise ValueError(f"Give {self.k} names, or a mapping such as {{1: 'Loyal'}}.")
            names = dict(enumerate(names, 1))
        given: dict[Any, Any] = dict(names)
        for old, new in given.items():
            if old not in self.names and old not in self._model.names:
                raise ValueError(f"There is no segment {old!r}. The segments are {self.names}.")
            if not isinstance(new, str) or not new.strip() or "\0" in new:
                raise ValueError(f"A segment's name must be text that can be seen, not {new!r}.")
        renamed = tuple(given.get(i, given.get(name, name)) for i, name in self.names.items())
        return SegmentModel(replace(self._model, names=renamed))

    def assign(self, table: Any, **options: Any) -> "Assignment":
        """Give the rows of a path or frame their segments, as `coterie.assign` does."""
        from coterie.api.assignment import assign

        return assign(self, table, **options)

    def refresh(self, table: Any, **options: Any) -> "Refreshed":
        """Refit on new rows, keeping numbers and names, as `coterie.refresh` does."""
        from coterie.api.refreshing import refresh

        return refresh(self, table, **options)

    def sql(self, table: str, dialect: str = "duckdb", **options: Any) -> str:
        """A SELECT that gives a database table's rows their segments, as `coterie.sql` does."""
        from coterie.api.sql import sql

        return sql(self, table, dialect, **options)

    def save(self, path: PathLike, *, force: bool = False) -> Path:
        """Write the model to a .json file, or as model.json in a folder."""
        return save_model_text(model_text(self._model), path, force)

    def __repr__(self) -> str:
        return f"SegmentModel({self.names})"


def save_model_text(text: str, path: PathLike, force: bool) -> Path:
    target = Path(path).expanduser()
    target = target if target.suffix.lower() == ".json" else target / "model.json"
    if target.exists() and not force:
        raise FileExistsError(f"{target} exists. Pass force=True to replace it.")
    with staged(target.parent, force=True) as staging:
        (staging / target.name).write_text(text, encoding="utf-8")
    return target


def load(path: PathLike) -> Any:
    """Open a model.json, or the folder that holds one."""
    file = Path(path).expanduser()
    file = file / "model.json" if file.is_dir() else file
    document = open_document(file)
    if document["format"].value == "coterie-predictor":
        from coterie.api.predictor import Predictor
        from coterie.studies.predict.model import read_model as read_predictor

        return Predictor(read_predictor(document), file)
    return SegmentModel(read_model(document), file)


def as_model(given: Any) -> Any:
    """The model that a path or a result stands for, or the model itself."""
    return load(given) if isinstance(given, str | os.PathLike) else getattr(given, "model", given)


def as_segment_model(given: Any, job: str) -> SegmentModel:
    if not isinstance(model := as_model(given), SegmentModel):
        raise ValueError(f"`{job}` takes the model of `segment` or `refresh`, and this is not one.")
    return model

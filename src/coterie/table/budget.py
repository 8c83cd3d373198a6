"""How much memory a run may take, and what follows for how a table is read."""

import re
from dataclasses import dataclass

from coterie.compute.memory import available_memory
from coterie.compute.samples import LEARNING_ROWS

DEFAULT_BYTES = 1_500_000_000
_PROGRAM_BYTES = 400_000_000  # Python, the libraries and the report
_LEAST_ROOM = 30_000_000
# What a cell takes on its way from a file to a label, and what each byte of text adds to that.
_CELL_BYTES, _TEXT_BYTES = 42, 2
_MOST_BATCH_CELLS = 1_500_000  # larger batches are no quicker
_WIDE_ROWS = 30_000  # but each column has a cost of its own, which short ones do not repay
_LEAST_SAMPLE_CELLS, _LEAST_SAMPLE_ROWS = 3_000_000, 20_000
_SIZE = re.compile(r"(\d+\.?\d*|\.\d+) ?(?:([kmgt])(i?)b?|b)", re.IGNORECASE)


@dataclass(frozen=True)
class Budget:
    total: float
    threads: int

    @property
    def _room(self) -> float:
        return max(self.total - _PROGRAM_BYTES, self.total / 4, _LEAST_ROOM)

    def holds(self, cells: float, text_bytes: float) -> bool:
        return cells * _CELL_BYTES + text_bytes * _TEXT_BYTES <= self._room

    def batch_cells(self, text_per_cell: float, columns: int = 1) -> int:
        """Each thread works on a batch, while one is being read and a few are being written."""
        cell_bytes = _CELL_BYTES + _TEXT_BYTES * text_per_cell
        most = max(_MOST_BATCH_CELLS * min(1, 2 * _CELL_BYTES / cell_bytes), _WIDE_ROWS * columns)
        return int(min(self._room / (self.threads + 4) / cell_bytes / 1.5, most))

    def sample_size(self, columns: int) -> int:
        cells = max(self._room / (3 * _CELL_BYTES), _LEAST_SAMPLE_CELLS)
        return int(min(max(cells / columns, _LEAST_SAMPLE_ROWS), LEARNING_ROWS))


def budget_for(memory: str | float | None, threads: int) -> Budget:
    """`memory` is a count of bytes, or text such as "2GB" or "512 MiB"."""
    if memory is None:
        return Budget(min(DEFAULT_BYTES, _PROGRAM_BYTES + available_memory() / 2), threads)
    found = _SIZE.fullmatch(text := str(memory).strip())
    if found:
        power = " kmgt".index((found[2] or " ").lower())
        total = float(found[1]) * (1024 if found[3] else 1000) ** power
    else:
        total = float(text) if re.fullmatch(r"\d+\.?\d*(e\+?\d+)?", text) else 0
    # A bare 2 or 500 could mean gigabytes or megabytes.
    if total < (1 if found else 1e6):
        raise ValueError(f"--memory takes a size with its unit, such as 2GB or 500MB; not {text}.")
    return Budget(total, threads)

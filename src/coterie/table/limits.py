"""The largest tables that are read, and the refusals of a file that is past them or unreadable."""

MOST_COLUMNS = 2_000
MOST_CELL_CHARACTERS = 1_000_000
MOST_BYTES = 4_000_000_000  # of a table that is read whole, after decompression
MOST_EMPTY_CELLS = 20_000_000  # within the reach of a sheet or text file that is nearly all empty


def check_bytes(count: int, name: str) -> None:
    if count > MOST_BYTES:
        raise ValueError(
            f"{name} holds over {MOST_BYTES / 1e9:g} GB once unpacked, which is the limit. "
            "Export fewer rows or columns."
        )


def check_columns(count: int, name: str) -> None:
    if count > MOST_COLUMNS:
        raise too_many_columns(f"{count:,}", name)


def too_many_columns(count: str, name: str) -> ValueError:
    return ValueError(
        f"{name} has {count} columns and the limit is {MOST_COLUMNS:,}. "
        "Export fewer, with one row for each thing to segment."
    )


def check_padding(rows: int, cells: int, widest: int, name: str) -> None:
    """Every row is padded out to the widest, which one stray line can make ruinous."""
    if rows * widest - cells > max(MOST_EMPTY_CELLS, 20 * cells):
        raise ValueError(
            f"A line of {name} has {widest:,} cells, where most have about {cells // rows:,}. "
            "Mend or delete that line."
        )


def too_many_empty_cells(sheet: str, corners: list[str], count: int) -> ValueError:
    return ValueError(
        f"{sheet} reaches out to {' and '.join(corners)}, across {count:,} empty cells, and the "
        f"limit is {MOST_EMPTY_CELLS:,}. Delete the stray cell, or name another --sheet."
    )


def cell_too_long(name: str) -> ValueError:
    return ValueError(
        f"{name} has a cell of over {MOST_CELL_CHARACTERS:,} characters, which is the limit. "
        "Export it without that column, or look for a quote that is never closed."
    )


def not_a_table(name: str) -> ValueError:
    return ValueError(
        f"{name} does not look like CSV, aligned text, Excel or Parquet. "
        "Save it as one of those, or name its --encoding."
    )


def damaged_gzip(name: str) -> ValueError:
    return ValueError(f"{name} is a damaged or incomplete gzip file.")


def damaged_parquet(name: str) -> ValueError:
    return ValueError(f"{name} is a damaged or incomplete Parquet file.")

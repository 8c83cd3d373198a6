"""Rows under the header that hold no data: repeated headers, headings, footnotes and totals.

Each finder takes the grid, the rows still in question and the header, and gives rows to skip.
"""

import re
from functools import reduce
from operator import and_

import numpy as np
import polars as pl

from coterie.table.cells import MISSING
from coterie.table.numbers import detect_numbers

Row = tuple[str, ...]

HEAD_ROWS = 100
NUMERIC = re.compile(r"[^\w]{0,3}\d[\d\s.,:/'+Ee-]*[^\w]{0,3}")
_FOOT_ROWS = 10
_TOTAL = (
    r"(?i)^\s*((grand |sub-? ?)?totals?|totale|totaal|total g[eé]n[eé]ral|sum|summe|gesamt\w*"
    r"|average|mean|итого|合计|合計)\s*:?\s*$|\S total\s*$"
)
_TOTAL_OF = r"(?i)^\s*(sub-? ?)?totals?( for| of)?[ :-]+"  # as in "Total North"
_TOTAL_WORDS = r"(?i)tota|sum|gesamt|average|mean|итого|合计|合計"  # one is in each of those
_OVERALL = r"(?i)\b(totals?|all|overall|sum)\b"
_STATISTIC = r"(?i)(min(imum)?|max(imum)?|median|count|avg|std?\.? ?(dev\w*)?|sd)\.?:?$"


def row_texts(cells: pl.DataFrame, rows: np.ndarray) -> list[Row]:
    return [tuple((cell or "").strip() for cell in row) for row in cells[rows].rows()]


def numeric_columns(body: list[Row]) -> list[int]:
    found = []
    for position, column in enumerate(zip(*body, strict=True)):
        known = [cell for cell in column if cell.casefold() not in MISSING]
        if known and sum(bool(NUMERIC.fullmatch(cell)) for cell in known) >= 0.8 * len(known):
            found.append(position)
    return found


def repeated_headers(cells: pl.DataFrame, rows: np.ndarray, header: Row) -> np.ndarray:
    named = [(column, text) for column, text in zip(cells, header, strict=True) if text]
    if len(named) < 2 or any(NUMERIC.fullmatch(text) for _, text in named[1:]):
        return rows[:0]
    suspects = (named[0][0] == named[0][1]).arg_true().to_numpy()
    suspects = suspects[suspects >= rows[0]]
    return suspects[np.array([row == header for row in row_texts(cells, suspects)], bool)]


def section_headings(cells: pl.DataFrame, rows: np.ndarray, header: Row) -> np.ndarray:
    """Lone cells such as "North region" that open a run of rows. A bare id is a row of data."""
    if sum(map(bool, header)) < 3 or len(rows) < 4:
        return rows[:0]
    first = next(position for position, name in enumerate(header) if name)
    others = cells.get_columns()[first + 1 :]
    if not all(column.has_nulls() for column in others):
        return rows[:0]
    lone = reduce(and_, (column.is_null() for column in others)).to_numpy()[rows]
    places = np.flatnonzero(lone[:-1] & ~lone[1:])
    if not 0 < len(places) < len(rows) / 3:
        return rows[:0]
    labels = cells.to_series(first).gather(rows[places]).fill_null("")
    usual = cells.to_series(first).gather(rows[~lone][:HEAD_ROWS]).drop_nulls()

    def shapes(texts: pl.Series) -> pl.Series:
        return texts.str.replace_all(r"\p{L}+", "a").str.replace_all(r"[\d.,]*\d", "0")

    coded = len(usual) and usual.str.contains(r"\d").all()
    unlike = ~shapes(labels).is_in(shapes(usual).implode()) & labels.str.contains(r"\p{L}{2}")
    marked = (unlike if coded else labels.str.contains(r":\s*$")).to_numpy()
    # Names can be told from headings only by their place: the first stands right under the header.
    opening = not coded and len(places) > 1 and places[0] == 0 and lone.sum() == len(places)
    return rows[places if opening else places[marked]]


def footnotes(cells: pl.DataFrame, rows: np.ndarray, header: Row) -> np.ndarray:
    """Last lines that hold nothing but a remark, such as "Source: CRM" or "(30 rows)"."""
    count = 0
    if sum(map(bool, header)) > 1:
        texts = [row[0] for row in row_texts(cells, rows[: min(len(rows) // 2, HEAD_ROWS)])]
        most_words = max((len(text.split()) for text in texts), default=1)
        foot = row_texts(cells, rows[-_FOOT_ROWS:])
        for row in reversed(foot):
            remark = len(row[0].split()) > most_words or re.search(r"^[#*(©]|: ", row[0])
            if any(row[1:]) or not remark:
                break
            count += 1
        # Lone cells that a blank row parts from the table are remarks, whatever they say.
        for back, row in enumerate(reversed(foot[1:]), 1):
            if sum(map(bool, row)) > 1 or (sum(map(bool, header)) < 3 and any(row[1:])):
                break
            if rows[-back] > rows[-back - 1] + 1:
                count = max(count, back)
    return rows[len(rows) - count :]


def statistics(cells: pl.DataFrame, rows: np.ndarray, header: Row) -> np.ndarray:
    """A closing block such as Total, Average, Min and Max. One alone can be somebody's name."""
    labels: list[str] = []
    for row in reversed(row_texts(cells, rows[-_FOOT_ROWS:])):
        if not (re.match(_STATISTIC, row[0]) or re.match(_TOTAL, row[0])):
            break
        labels.append(row[0])
    above = {row[0] for row in row_texts(cells, rows[: len(rows) - len(labels)][-HEAD_ROWS:])}
    block = len(set(labels)) == len(labels) > 1 and above and above.isdisjoint(labels)
    if block and any(re.match(_STATISTIC, label) for label in labels):
        return rows[-len(labels) :]
    return rows[:0]


def totals(cells: pl.DataFrame, rows: np.ndarray, header: Row) -> np.ndarray:
    """Rows labelled as totals, and a last row that adds up those above it."""
    head = row_texts(cells, rows[:HEAD_ROWS])
    numeric = numeric_columns(head)
    # The label stands in the first column, or in a column of text near it.
    places = [name for i, name in enumerate(cells.columns[:3]) if not i or i not in numeric]
    labelled = np.zeros(cells.height, bool)
    for column in cells[places]:
        if column.str.join().str.contains(_TOTAL_WORDS)[0]:  # one long search is the quicker
            labelled |= column.str.contains(f"{_TOTAL}|{_TOTAL_OF[4:]}").fill_null(False).to_numpy()
    suspects = rows[labelled[rows]]
    if not numeric or len(suspects) > max(3, len(rows) / 4):  # "Total" is an ordinary value here
        return rows[:0]

    usual = np.mean([[bool(cell) for cell in row] for row in head], axis=0) >= 0.8
    texts, above = row_texts(cells, suspects), row_texts(cells, suspects - 1)

    def is_total(position: int) -> bool:
        row = texts[position]
        for cell in row[:3]:
            group = re.sub(_TOTAL_OF, "", cell)
            if group and group != cell and group in above[position]:
                return True
        label = next((cell for cell in row[:3] if re.search(_TOTAL, cell)), "")
        # A firm that is called Total has a sector and a country as well.
        others = [cell for i, cell in enumerate(row) if i not in numeric and cell != label]
        if any(re.search(r"\w", cell) for cell in others) and "sub" not in label.lower():
            return False
        # "Average" can be a grade and "Colgate Total" a product, so a label alone is not enough.
        gapped = any(not cell for cell in np.array(row)[usual])
        at_the_end = suspects[position] >= rows[-3:][0] and sum(label in t for t in texts) == 1
        closes_a_group = label.lower().startswith("sub") or label[:-6] in filter(
            None, above[position]
        )
        summing = re.search(r"(?i)average|mean", label) is None
        return bool(label and (at_the_end or closes_a_group or (gapped and summing)))

    found = suspects[np.array([is_total(i) for i in range(len(suspects))], bool)]
    last = row_texts(cells, rows[-1:])[0]
    named = bool(labelled[rows[-1]] or re.search(_OVERALL, last[0]))
    unnamed = not last[0] or any(
        usual[i] and not last[i] for i in range(len(last)) if i not in numeric
    )
    if rows[-1] not in found and len(rows) > 3 and (named or unnamed):
        kept = cells[rows[~np.isin(rows, found)]]
        sums = [_adds_up(kept.to_series(i)) for i in numeric if last[i]]
        if sum(sums) >= max(2 - named, len(sums) / 2):
            return np.append(found, rows[-1])
    return found


def _adds_up(column: pl.Series) -> bool:
    style = detect_numbers(column)
    if style is None:
        return False
    values = style.parse(column)
    above = values[:-1][np.isfinite(values[:-1])]
    return bool(np.count_nonzero(above) > 1 and np.isclose(values[-1], above.sum(), rtol=1e-3))

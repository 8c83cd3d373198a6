"""Whether peer groups are fairer than one ranking, and what else a reader should be told."""

import numpy as np
import polars as pl

from coterie.studies.peers.findings import Group
from coterie.studies.peers.measure import Measure
from coterie.studies.peers.nearest import SEARCHED_ROWS
from coterie.studies.peers.options import MOST_GROUPS, PeerOptions
from coterie.studies.peers.trial import TRIAL_ROWS, Trial
from coterie.table.display import share_text
from coterie.table.wording import counted, listed, quoted, shortened


def verdict(trial: Trial, k: int, measure: str, options: PeerOptions) -> tuple[str, str]:
    """`k` is the number of groups that were made."""
    name, best = quoted(measure), trial.best
    if trial.fairer:
        return "Peer groups are fairer than one overall ranking", (
            f"For a row that is held out, its peers predict {share_text(best.explained)} of the "
            f"variation in {name}. One overall ranking would credit or blame the row for that part."
        )
    title = "Peer groups are no fairer than one overall ranking"
    if options.k == 1:
        return "One overall ranking", "No groups were tried."
    if not trial.tries:
        return title, (
            f"Two groups take {2 * options.min_size} rows, so every row is judged against all the "
            "others. For smaller groups, see --min-size."
        )
    gain = (
        f"predict only {share_text(best.explained)} of the variation in {name}, which is too "
        "little to rely on"
        if best.explained > 0
        else f"predict {name} no better than the overall average does"
    )
    if k > 1:
        return title, f"For a row that is held out, these {k} groups {gain}."
    return title, (
        f"For a row that is held out, the best groups {gain}. So every row is judged against all "
        "the others, and keeps its rank."
    )


def likeness_text(trial: Trial) -> str:
    focus, weighted = trial.best.likeness
    if not weighted:
        return "Every context column counts equally in telling which rows are alike."
    text = "Rows are alike when they agree on the factors, each counting by how much it matters"
    return text + (", and above all on what the factors add up to." if focus else ".")


def notes(trial: Trial, measure: Measure, groups: tuple[Group, ...]) -> list[str]:
    found = []
    if blank := int(np.isnan(measure.values).sum()):
        found.append(
            f"{counted(blank, 'row')} without a usable {quoted(measure.name)} got a group and a "
            "benchmark, and no gap or rank."
        )
    if len(trial.rows) == TRIAL_ROWS < measure.counts.sum():
        found.append(
            f"The factors and the number of groups come from a sample of {TRIAL_ROWS:,} rows; the "
            "groups and benchmarks, from all."
        )
    if trial.fairer and trial.best.k == MOST_GROUPS:
        found.append(f"{MOST_GROUPS} groups are the most that are tried.")
    if groups[0].size > SEARCHED_ROWS + 100:
        found.append(
            f"In a group of over {SEARCHED_ROWS:,} rows, a row's nearest peers are sought among "
            "about that many around it."
        )
    return found


def cautions(measure: Measure, names: pl.Series, matched: np.ndarray) -> list[str]:
    found = []
    if len(wild := measure.wild):
        values = (
            f"{shortened(names[row], 30)} ({measure.display(measure.values[row])})"
            for row in wild.tolist()
        )
        found.append(
            f"{quoted(measure.name)} is so far from all the rest for {listed(values)} that it may "
            "be a slip. It is ranked as given, and counts in no benchmark."
        )
    if len(strays := np.flatnonzero(~matched)):
        which = listed(shortened(name, 30) for name in names.gather(strays))
        found.append(
            f"No group is a close match for {which}, so the gap there may be down to context. "
            'See the column "well_matched".'
        )
    return found

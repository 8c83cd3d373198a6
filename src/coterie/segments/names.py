"""What sets each segment apart, and a name made of it."""

import re
from collections.abc import Sequence

import numpy as np

from coterie.segments.profile import ColumnProfile, Measure
from coterie.table.rollup import AVERAGE_ORDER, FREQUENCY, MONETARY, RECENCY, TENURE
from coterie.table.wording import shortened

_MOST_TRAITS = 5
_NOTABLE = 0.2  # standard deviations from the overall, to be a trait
_NAMEWORTHY = 0.35
_CLEAR_LEAD = 0.1
_CLOSE = 0.7  # segments this near on a measure are not told apart by it
_SAME_THING = 0.9  # the correlation at which a second trait adds nothing
_LONG_NAME = 60
# "Low recency" would be taken for its opposite.
_SHOPPERS = {
    RECENCY: ("recent buyers", "most recent buyers", "lapsed", "longest lapsed"),
    FREQUENCY: ("few orders", "fewest orders", "frequent buyers", "most frequent buyers"),
    MONETARY: ("low spenders", "lowest spenders", "big spenders", "top spenders"),
    TENURE: ("newer", "newest", "long-standing", "longest-standing"),
    AVERAGE_ORDER: ("small orders", "smallest orders", "large orders", "largest orders"),
}


def find_traits(profiles: Sequence[ColumnProfile], segment: int) -> list[Measure]:
    """The measures on which a segment stands out, one from a column.

    The first is the strongest. The second tells it from the segments that share the first.
    """

    def strength(measure: Measure) -> float:
        effect = measure.effects[segment]
        size = abs(effect)
        if measure.level is not None:
            # A level says most when most of the segment has it, and few outside do.
            size = max(0, effect) * min(1, measure.means[segment] / 0.8) ** 2
        outdone = (measure.effects * np.sign(effect) > abs(effect) + 1e-9).any()
        # Rounded, so that columns which tie are not ordered by noise in the last digit.
        return round(float(min(size, 2.5) * (0.75 if outdone else 1)), 9)

    def lead(measure: Measure) -> np.ndarray:
        return (measure.effects[segment] - measure.effects) * np.sign(measure.effects[segment])

    candidates = [max(p.measures, key=strength) for p in profiles if not p.described]
    candidates = [measure for measure in candidates if strength(measure) >= _NOTABLE]
    candidates.sort(key=lambda m: (-strength(m), len(m.label), m.column))
    traits = candidates[:1]
    if traits:
        rivals = np.setdiff1d(np.flatnonzero(lead(traits[0]) < _CLOSE), segment)
        telling = [m for m in candidates[1:] if strength(m) >= _NAMEWORTHY]
        if len(rivals) and telling:
            candidates.insert(
                1, max(telling, key=lambda m: lead(m)[rivals].min() + strength(m) / 2)
            )
    for measure in candidates[1:]:
        repeats = (abs(np.mean(measure.scores * other.scores)) >= _SAME_THING for other in traits)
        fresh = all(measure is not other for other in traits)
        if len(traits) < _MOST_TRAITS and fresh and not any(repeats):
            traits.append(measure)
    return traits


def name_segments(traits: Sequence[Sequence[Measure]], purchases: bool = False) -> list[str]:
    """A distinct name for each segment, from as few of its traits as will do.

    With `purchases`, recency and the like are known to be those of a roll-up.
    """
    phrases = [
        [_phrase(m, segment, purchases) for m in own if abs(m.effects[segment]) >= _NAMEWORTHY]
        for segment, own in enumerate(traits)
    ]
    lengths = [1 if len(", ".join(own[:2])) > _LONG_NAME else 2 for own in phrases]
    for _ in range(_MOST_TRAITS):
        chosen = [frozenset(own[:length]) for own, length in zip(phrases, lengths, strict=True)]
        lengths = [n + (chosen.count(own) > 1) for n, own in zip(lengths, chosen, strict=True)]
    names = [
        ", ".join(own[:n]) or "close to average" for own, n in zip(phrases, lengths, strict=True)
    ]
    if purchases:
        names = [re.sub(r" buyers(?=, [\w ]+ buyers)", "", name) for name in names]
    for segment, (name, own) in enumerate(zip(list(names), traits, strict=True)):
        if not phrases[segment] or not name.startswith(shortened(own[0].column)):
            names[segment] = name[0].upper() + name[1:]
    for segment in [i for i, name in enumerate(names) if names.count(name) > 1 and traits[i]]:
        first = traits[segment][0]
        if first.level is None:
            names[segment] += f" ({shortened(first.column)} {first.display(first.means[segment])})"
    return [f"{name} ({i})" if names.count(name) > 1 else name for i, name in enumerate(names, 1)]


def _phrase(measure: Measure, segment: int, purchases: bool) -> str:
    column = shortened(measure.column)
    if measure.level is not None:
        hedge = (
            ""
            if measure.means[segment] >= 0.8
            else "mostly "
            if measure.means[segment] > 0.5
            else "often "
        )
        return f"{column}: {hedge}{shortened(measure.level, 45)}"
    sign = np.sign(measure.effects[segment])
    # Where several segments lean the same way, one that leans clearly furthest is called so.
    rival = np.delete(measure.effects * sign, segment).max(initial=0)
    furthest = _NAMEWORTHY <= rival <= abs(measure.effects[segment]) - _CLEAR_LEAD
    furthest &= np.nanargmax(measure.means * sign) == segment
    strength = 2 * int(sign > 0) + int(furthest)
    if purchases and measure.column in _SHOPPERS:
        return _SHOPPERS[measure.column][strength]
    words = ("early", "earliest", "recent", "latest")
    if measure.display.kind not in ("date", "year"):
        words = ("low", "lowest", "high", "highest")
    return f"{words[strength]} {column}"

"""What sets each segment apart, and a name made of it."""

from collections.abc import Sequence

import numpy as np

from coterie.segments.profile import ColumnProfile, Measure
from coterie.table.wording import shortened

_MOST_TRAITS = 5
_NOTABLE = 0.2  # standard deviations from the overall, to be a trait
_NAMEWORTHY = 0.35
_SAME_THING = 0.9  # the correlation at which a second trait adds nothing
_LONG_NAME = 60


def find_traits(profiles: Sequence[ColumnProfile], segment: int) -> list[Measure]:
    """The measures on which a segment stands out most, one from a column, strongest first."""

    def strength(measure: Measure) -> float:
        effects = measure.effects
        effect, sign = abs(effects[segment]), np.sign(effects[segment])
        if measure.level is not None:
            # A level says most when most of the segment has it, and few outside do.
            effect = max(0, effects[segment]) * min(1, measure.means[segment] / 0.8) ** 2
        rival = np.delete(effects * sign, segment).max(initial=0)
        return float(min(effect, 2.5) * (1.0 if abs(effects[segment]) >= rival else 0.75))

    candidates = [max(p.measures, key=strength) for p in profiles if not p.described]
    traits: list[Measure] = []
    # Rounded, so that columns which tie are not ordered by noise in the last digit.
    for measure in sorted(candidates, key=lambda m: (-round(strength(m), 9), m.column)):
        if len(traits) == _MOST_TRAITS or strength(measure) < _NOTABLE:
            break
        if all(abs(np.mean(measure.scores * other.scores)) < _SAME_THING for other in traits):
            traits.append(measure)
    return traits


def name_segments(traits: Sequence[Sequence[Measure]]) -> list[str]:
    """A distinct name for each segment, from as few of its traits as will do."""
    phrases = [
        [_phrase(m, segment) for m in own if abs(m.effects[segment]) >= _NAMEWORTHY]
        for segment, own in enumerate(traits)
    ]
    lengths = [1 if len(", ".join(own[:2])) > _LONG_NAME else 2 for own in phrases]
    for _ in range(_MOST_TRAITS):
        chosen = [frozenset(own[:length]) for own, length in zip(phrases, lengths, strict=True)]
        lengths = [n + (chosen.count(own) > 1) for n, own in zip(lengths, chosen, strict=True)]
    names = [
        ", ".join(own[:n]) or "close to average" for own, n in zip(phrases, lengths, strict=True)
    ]
    for segment, (name, own) in enumerate(zip(list(names), traits, strict=True)):
        if not phrases[segment] or not name.startswith(shortened(own[0].column)):
            names[segment] = name[0].upper() + name[1:]
    return [
        f"{name} ({names[: segment + 1].count(name)})" if names.count(name) > 1 else name
        for segment, name in enumerate(names)
    ]


def _phrase(measure: Measure, segment: int) -> str:
    column = shortened(measure.column)
    if measure.level is not None:
        hedge = (
            ""
            if measure.means[segment] >= 0.8
            else "mostly "
            if measure.means[segment] > 0.5
            else "often "
        )
        return f"{column}: {hedge}{shortened(measure.level, 30)}"
    sign = np.sign(measure.effects[segment])
    # Where several segments lean the same way, the furthest is told from the rest.
    leaning = np.flatnonzero(measure.effects * sign >= _NAMEWORTHY)
    furthest = len(leaning) > 1 and leaning[np.argmax(measure.means[leaning] * sign)] == segment
    words = ("early", "earliest", "recent", "latest")
    if measure.display.kind not in ("date", "year"):
        words = ("low", "lowest", "high", "highest")
    return f"{words[2 * int(sign > 0) + int(furthest)]} {column}"

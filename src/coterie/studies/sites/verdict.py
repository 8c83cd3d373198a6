"""Whether the sites help, and whether more would."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from coterie.studies.sites.demand import Objective
from coterie.studies.sites.findings import MEASURES, Alternative, distance_text
from coterie.studies.sites.plan import Plan
from coterie.table.wording import counted

# An outlet adds little if it saves under the first share of the distance that is left, or under
# the second of the distance that there was to begin with.
_LITTLE_OF_WHAT_IS_LEFT = 0.02
_LITTLE_OF_THE_BASELINE = 0.003
_NEARLY = 0.995  # of the saving, for fewer sites to be suggested


@dataclass(frozen=True)
class Verdict:
    helps: bool
    more_help: bool
    headline: str
    reason: str


def alternatives_of(plan: Plan, objective: Objective) -> tuple[Alternative, ...]:
    judged, alternatives = {s.k: s.judged_by(objective) for s in plan.curve}, []
    for service in plan.curve:
        own, before = judged[service.k], judged.get(service.k - 1)
        gain = None if before is None else max(0.0, before - own)
        share = None if gain is None else gain / before if before else 0.0
        alternatives.append(Alternative(service.k, service.mean, service.worst, own, gain, share))
    return tuple(alternatives)


def judge(plan: Plan, alternatives: tuple[Alternative, ...], objective: Objective) -> Verdict:
    baseline, k = alternatives[0], plan.k
    chosen = next(own for own in alternatives if own.k == k)
    further = [own for own in alternatives if own.k > k]
    text = partial(distance_text, curved=plan.surface.curved)
    # Misplaced outlets or a few stray points make the baseline large, and everything look small.
    telling = not plan.fixed and np.bincount(plan.labels).min() >= len(plan.labels) / (20 * k)
    trifle = _LITTLE_OF_THE_BASELINE * baseline.judged * telling

    def pays(fewer: Alternative, more: Alternative) -> bool:
        each = (fewer.judged - more.judged) / (more.k - fewer.k)
        return bool(each > max(_LITTLE_OF_WHAT_IS_LEFT * fewer.judged, trifle))

    def sites(count: int) -> str:
        return counted(count, "new site" if plan.fixed else "site")

    helps = chosen.judged < (1 - _LITTLE_OF_WHAT_IS_LEFT) * baseline.judged
    more_help = any(pays(chosen, own) for own in further)
    saved = chosen.judged - further[0].judged
    saved = saved if saved > 1e-6 * chosen.judged else 0
    reason = f"The {MEASURES[objective]} is {text(chosen.judged)}"
    if k > baseline.k:
        before = "the fixed outlets alone" if plan.fixed else "one site"
        reason += f", against {text(baseline.judged)} with {before}"
    if not saved:
        reason += ". One more would save nothing."
    elif saved <= trifle:
        reason += f". One more would save only {text(saved)}."
    else:
        reason += f". One more would save {text(saved)} ({saved / chosen.judged:.1%})."
    if more_help and not pays(chosen, further[0]):
        reason += f" With {sites(further[-1].k)} it would be {text(further[-1].judged)}."

    enough = (1 - _NEARLY) * (baseline.judged - chosen.judged) + chosen.judged
    spare = [o for o in alternatives if o.k < k and o.judged < enough and not pays(o, chosen)]
    if k > baseline.k and not helps:
        headline = "New sites do not help" if plan.fixed else "One site does as well"
    elif more_help and k == baseline.k:
        headline = "More sites would help"
    elif more_help:
        headline = f"{sites(k)} help{'s' * (k == 1)}, and so would more"
    elif spare:
        headline = "More sites do not help, and fewer would nearly do"
        reason += f" With {sites(spare[0].k)} it is {text(spare[0].judged)}."
    elif plan.picks is not None and not saved:
        headline = "No other candidate would help"
    else:
        headline = "More sites would add little" if saved else "More sites do not help"
    return Verdict(helps, more_help, headline, reason)

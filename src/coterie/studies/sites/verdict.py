"""Whether the sites help, and whether more would."""

from dataclasses import dataclass
from functools import partial

from coterie.studies.sites.demand import Objective
from coterie.studies.sites.findings import MEASURES, Alternative, distance_text
from coterie.studies.sites.plan import Plan
from coterie.table.wording import counted

# An outlet adds little if it saves under the first share of the distance that is left, or under
# the second of the distance that there was to begin with.
_LITTLE_OF_WHAT_IS_LEFT = 0.02
_LITTLE_OF_THE_BASELINE = 0.003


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
    text, measure = partial(distance_text, curved=plan.surface.curved), MEASURES[objective]

    def pays(fewer: Alternative, more: Alternative) -> bool:
        each = (fewer.judged - more.judged) / (more.k - fewer.k)
        return each > max(
            _LITTLE_OF_WHAT_IS_LEFT * fewer.judged, _LITTLE_OF_THE_BASELINE * baseline.judged
        )

    def sites(count: int) -> str:
        return counted(count, "new site" if plan.fixed else "site")

    helps = chosen.judged < (1 - _LITTLE_OF_WHAT_IS_LEFT) * baseline.judged
    more_help = any(pays(chosen, own) for own in further)
    reason = f"The {measure} is {text(chosen.judged)}"
    if k > baseline.k:
        before = "the fixed outlets alone" if plan.fixed else "one site"
        reason += f", against {text(baseline.judged)} with {before}"
    saved = chosen.judged - further[0].judged
    if saved > 1e-6 * chosen.judged:
        reason += f". One more would save {text(saved)} ({saved / chosen.judged:.1%})."
    else:
        reason += ". One more would save nothing."
    if more_help and not pays(chosen, further[0]):
        last = further[-1]
        reason += f" With {sites(last.k)} it would be {text(last.judged)}."

    spare = [own for own in alternatives if k - 8 < own.k < k and not pays(own, chosen)]
    if k > baseline.k and not helps:
        headline = "The new sites do not help" if plan.fixed else "One site does as well"
    elif more_help:
        headline = "More sites would help" if k == baseline.k else f"These {k} sites help"
        headline = "The new site helps" if k == 1 > baseline.k else headline
        headline += ", and so would more" * (k > baseline.k)
    elif spare and spare[0].judged - chosen.judged < 0.02 * (baseline.judged - chosen.judged):
        headline = "More sites do not help, and fewer would nearly do"
        reason += f" With only {sites(spare[0].k)} it is {text(spare[0].judged)}."
    else:
        headline = "More sites would add little" if saved > 0 else "More sites do not help"
    return Verdict(helps, more_help, headline, reason)

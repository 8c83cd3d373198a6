"""The rules that pick k and say how far to trust it."""

from collections.abc import Sequence

import numpy as np

from coterie.selection.choice import KChoice, Verdict
from coterie.selection.survey import Survey, log_share

STABLE = 0.85
USUAL_KS = range(2, 9)
FURTHEST_K = 25  # how far past the range distinct groups are looked for

_USEFUL_SHARE, _LEAST_SHARE = 0.05, 0.03
_FEW_ROWS = 50
_RESAMPLES = (8, 16, 32, 48)  # every k gets the first; more go where they could change the pick


def judge(survey: Survey, ks: Sequence[int] | None, asked: int | None = None) -> KChoice:
    """Pick among `ks`, or among the usual ones if that is None. With `asked`, judge that k."""
    ks, notes = _range(survey, ks, asked)
    survey.fit(ks)
    survey.resamples.extend(ks, _RESAMPLES[0])
    elbow = np.array([survey.unexplained(k) for k in ks])
    silhouette = np.array([w.mean() for w in survey.widths([survey.labels(k) for k in ks])])
    gaps = survey.references(ks) - log_share(elbow)
    apart = {k for i, k in enumerate(ks) if _stand_apart(survey, k, i, silhouette, gaps)}

    widths = {k: silhouette[ks.index(k)] for k in apart}
    # Categories break any group into finer lumps, which count only if they are about as distinct.
    floor = 0.9 * max((widths[k] for k in apart if k > 2), default=0) if survey.has_ties else -1
    k = asked or _pick(survey, ks, [k for k in sorted(apart) if widths[k] >= floor])
    _is_stable(survey, k)
    survey.resamples.extend([k], _RESAMPLES[1])
    stability = np.array([survey.stability(each)[0] for each in ks])
    verdicts: list[Verdict] = [
        "unstable" if stable < STABLE else "natural" if each in apart else "repeatable"
        for each, stable in zip(ks, stability, strict=True)
    ]
    position = ks.index(k)
    if not asked and k == ks[-1] < _most_groups(survey) and len(ks) > 1 and not notes:
        notes.append(f"{k} is the largest k that was tried, so a better one may lie beyond it.")
    count, counts = len(survey.X), np.array(ks)
    with np.errstate(divide="ignore", invalid="ignore"):
        calinski_harabasz = (1 - elbow) / elbow * (count - counts) / (counts - 1)
    return KChoice(
        k=k,
        verdict=verdicts[position],
        reason=_reason(k, dict(zip(ks, verdicts, strict=True)), stability[position], bool(asked)),
        notes=tuple(notes),
        ks=counts,
        verdicts=tuple(verdicts),
        elbow=elbow,
        silhouette=silhouette,
        calinski_harabasz=calinski_harabasz,
        gap_gaussian=gaps[0],
        gap_shuffled=gaps[1],
        stability=stability,
        resamples=np.array([survey.resamples.count(each) for each in ks]),
        smallest=np.array([survey.shares(each).min() for each in ks]),
        rows=survey.rows,
        labels=np.array([survey.labels(each) for each in ks]),
        silhouette_rows=len(survey.checked),
        sampled=len(survey.checked) < survey.total,
    )


def _most_groups(survey: Survey) -> int:
    return min(survey.distinct, max(2, len(survey.X) - 1))


def _range(
    survey: Survey, ks: Sequence[int] | None, asked: int | None
) -> tuple[list[int], list[str]]:
    most, least = _most_groups(survey), asked or (min(ks) if ks else 2)
    if survey.distinct < 2:
        raise ValueError(
            f"Cannot make {least:,} segments: the {survey.total:,} rows are all alike. "
            "Use columns that vary."
        )
    if least > survey.distinct or (least > most and not asked):
        raise ValueError(
            f"Cannot make {least:,} segments: there are {survey.total:,} rows, and "
            f"{survey.distinct:,} that differ. Ask for fewer."
        )
    usual = [k for k in USUAL_KS if k <= max(2, min(most, len(survey.X) // 2))]
    if asked:
        near = [k for k in range(max(2, asked - 1), asked + 2) if k <= most]
        return sorted({asked, *near, *(ks or (usual if asked <= usual[-1] + 2 else []))}), []
    tried = usual if ks is None else sorted({k for k in ks if k <= most})
    if ks is not None and max(ks) > most:
        return tried, [f"With these rows, k can go no higher than {most:,}."]
    further = _groups_beyond(survey, tried[-1])
    if ks is None and not further and len(survey.X) > 6 * tried[-1]:
        further = tried[-1] if survey.valleys(tried[-1]).deep(0.5, 2).all() else None
    if further and ks is None:
        return list(range(2, min(further + 1, FURTHEST_K, most) + 1)), []
    if further:
        return tried, [f"The best k may lie beyond the range: {further} groups stand apart."]
    return tried, []


def _groups_beyond(survey: Survey, tried: int) -> int | None:
    """The largest k above `tried` at which nearly all neighbours have a valley between them."""
    ks = range(tried + 1, min(FURTHEST_K, survey.distinct, len(survey.X) // 6) + 1)
    # Cutting too finely leaves the real valleys in place, so one fit shows whether there are any.
    if not ks or survey.glimpse(ks[-1]).deep(0.35, 2).sum() < 0.7 * tried:
        return None
    survey.fit(ks)
    found = [k for k in ks if survey.valleys(k).deep(0.5, 3).all()]
    best = ks[int(np.argmax([w.mean() for w in survey.widths([survey.labels(k) for k in ks])]))]
    if survey.valleys(best).deep(0.6, 2).mean() >= 0.75:
        found.append(best)
    return max(found, default=None)


def _stand_apart(
    survey: Survey, k: int, position: int, silhouette: np.ndarray, gaps: np.ndarray
) -> bool:
    """Whether these are separate groups, and not slices of one cloud."""
    shares, width = np.sort(survey.shares(k)), silhouette[position]
    if gaps[0, position] <= 0 or shares[-2] < 0.04:
        return False
    valleys = survey.valleys(k)
    # Most tables with flags or many zeros fall in two somewhere, which alone is of little use.
    if valleys.deep(0.5, 3).all() and (k > 2 or width >= 0.4 or not survey.has_ties):
        return True
    # Among a few dozen rows, chance alone leaves gaps that the looser tests below would pass.
    if len(survey.X) < _FEW_ROWS and gaps[0, position] < 5 / np.sqrt(len(survey.X)):
        return False
    if valleys.deep(0, 1.7).all() and width >= 0.65 and shares[0] >= 0.5 / k:
        return True  # too few rows for the counts to be sure, and nothing at all in between
    if k > 3 and width == silhouette.max() and valleys.deep(0.25, 2).all():
        return True  # small groups, but so many valleys together are no accident
    # Groups that touch here and there, when the other figures all point to this k.
    gap = gaps.min(axis=0)
    peak = 0 < position < len(gap) - 1 and gap[position] >= gap[position - 1 : position + 2].max()
    clear = width >= 0.4 and width == silhouette[1:].max(initial=0) and gap[position] >= 0.1
    return bool(peak and clear and valleys.deep(0.6, 2).mean() >= 0.5)


def _pick(survey: Survey, ks: list[int], apart: list[int]) -> int:
    for k in reversed(apart):
        if _is_stable(survey, k):
            return k
    workable = [k for k in ks if k >= 3][:4] or ks
    for k in [*reversed(workable), *(k for k in ks if k > workable[-1])]:
        if survey.shares(k).min() >= _USEFUL_SHARE and _is_stable(survey, k):
            return k
    sizeable = [
        [k for k in pool if survey.shares(k).min() >= _LEAST_SHARE] for pool in (workable, ks)
    ]
    rivals = sizeable[0] or sizeable[1] or workable
    for count in _RESAMPLES[1:]:
        means, errors = np.array([survey.stability(k) for k in rivals]).T
        close = means + 2 * np.hypot(errors, errors[means.argmax()]) >= means.max()
        rivals = [k for k, is_close in zip(rivals, close, strict=True) if is_close]
        if len(rivals) > 1:
            survey.resamples.extend(rivals, count)
    return max(rivals, key=lambda k: survey.stability(k)[0])


def _is_stable(survey: Survey, k: int) -> bool:
    for count in _RESAMPLES[1:]:
        mean, error = survey.stability(k)
        # A few resamples that all agree can still have missed a rival solution.
        if abs(mean - STABLE) > 2.5 * error and (mean < STABLE or count > _RESAMPLES[1]):
            break
        survey.resamples.extend([k], count)
    return survey.stability(k)[0] >= STABLE


def _reason(k: int, verdicts: dict[int, Verdict], stability: float, asked: bool) -> str:
    overlap = f"{int(100 * stability)}% overlap when the rows are resampled"
    natural = [each for each, verdict in verdicts.items() if verdict == "natural"]
    if verdicts[k] == "natural":
        return f"These {k} groups have clear gaps between them, and they come back ({overlap})."
    if verdicts[k] == "repeatable" and asked:
        hint = f"; at k = {natural[-1]} the groups have clear gaps between them" if natural else ""
        return f"The {k} segments that you asked for come back reliably ({overlap}){hint}."
    if verdicts[k] == "repeatable":
        return (
            f"The rows form no set of clearly separate groups, so {k} was picked: a workable "
            f"number of sizeable segments that come back reliably ({overlap})."
        )
    steady = [str(each) for each, verdict in verdicts.items() if verdict != "unstable"]
    either = " or ".join(filter(None, [", ".join(steady[-3:-1]), *steady[-1:]]))
    hint = f"; k = {either} is steadier" if steady else ""
    if asked:
        return f"The {k} segments that you asked for shift with the data ({overlap}){hint}."
    return (
        f"No workable number of segments comes back reliably, and {k} came closest "
        f"({overlap}, where {STABLE:.0%} is wanted){hint}."
    )

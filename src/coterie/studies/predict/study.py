"""From a table and the user's options to a model, its predictions and all that is said of it."""

from dataclasses import dataclass

import numpy as np

from coterie.compute import progress
from coterie.compute.samples import sample_rows
from coterie.compute.threads import Team
from coterie.estimators.segmented.choice import is_clear
from coterie.estimators.segmented.scores import Score, score
from coterie.segments.options import command_line
from coterie.studies.predict import description
from coterie.studies.predict.columns import gather_material
from coterie.studies.predict.findings import NINETY_FIVE, Candidate, Findings, metric_name
from coterie.studies.predict.model import PredictiveModel, predict_rows
from coterie.studies.predict.options import PredictOptions
from coterie.studies.predict.quality import guesses, quality_of
from coterie.studies.predict.target import Target
from coterie.studies.predict.trial import Trial, run_trial
from coterie.table.read import Table
from coterie.table.wording import quoted

_MOST_DOTS = 1_500
_FEW_OF_A_CLASS = 30
_TOO_GOOD = 0.9999


@dataclass(frozen=True)
class Study:
    model: PredictiveModel
    segments: np.ndarray
    outputs: np.ndarray  # of the saved model, for every row
    held_out: np.ndarray  # NaN for a row whose target is not known
    findings: Findings


def study_prediction(table: Table, options: PredictOptions) -> Study:
    material = gather_material(table, options)
    trial, target, groups = run_trial(material, options), material.target, material.groups
    y, classes, n_jobs = target.y, len(target.labels), options.shared.n_jobs
    progress.report("Describing the models", 0)
    columns = {column.name: column for column in material.predictors}
    segments, outputs = predict_rows(
        trial.encoding, trial.parts, classes, columns, table.cells.height, n_jobs
    )
    own = segments[target.known]
    with Team(n_jobs) as team:
        answers = trial.held_out, trial.single, trial.boosted, guesses(y, classes)
        saved, single, boosted, guessed = team.map(
            lambda a: quality_of(a, y, classes, groups), answers
        )
        scores = team.map(lambda answer: score(answer, y, classes, groups), answers[:3])
    gain, parts = scores[0] - scores[1], description.describe_segments(material, trial, own)
    helps = len(parts) > 1 and is_clear(gain, scores[1], NINETY_FIVE)
    dots = sample_rows(len(y), _MOST_DOTS)
    findings = Findings(
        source=table.name,
        rows=table.cells.height,
        scored_rows=len(y),
        target=target.name,
        labels=target.labels,
        display=target.display,
        outcome=float(y.mean()) if classes <= 2 else np.nan,
        spread=1.0 if classes else float(y.std()),
        k=len(parts),
        k_was_given=options.k is not None,
        fold_ks=tuple(trial.fold_ks),
        candidates=tuple(
            Candidate(k, s.value, s.noise, (lead := s - scores[1]).value, lead.noise)
            for k, s in zip(trial.ks, trial.scores, strict=True)
        ),
        saved=saved,
        single=single,
        boosted=boosted,
        guessed=guessed,
        gain_noise=gain.noise,
        helps=helps,
        verdict=_verdict(trial, target, scores, helps, options.k is not None),
        segments=parts,
        classes=description.describe_classes(material, trial),
        drivers=description.find_drivers(material, trial, own),
        pairs=np.column_stack([trial.held_out[dots, 0], y[dots]]),
        choosing_rows=trial.choosing_rows,
        roles=material.roles,
        notes=(*material.notes, *_range_notes(len(parts), options)),
        cautions=(*material.cautions, *_cautions(target, scores, bool(material.cautions))),
        command=command_line("predict", table, options.arguments()),
    )
    names, sizes = tuple(part.name for part in parts), tuple(part.size for part in parts)
    model = PredictiveModel(
        target.name, target.labels, trial.encoding, trial.parts, names, sizes, saved.score
    )
    held_out = np.full(outputs.shape, np.nan)
    held_out[target.known] = trial.held_out
    return Study(model, segments, outputs, held_out, findings)


def _verdict(
    trial: Trial, target: Target, scores: list[Score], helps: bool, given: bool
) -> tuple[str, str]:
    (saved, single, _), k = scores, len(trial.parts.models)
    metric = metric_name(target.labels)

    def lead(own: Score) -> str:
        gain = own - single
        return f"{gain.value:+z.3f} ± {NINETY_FIVE * gain.noise:.3f}".replace("-", "−")

    if k > 1:
        reason = (
            f"On held-out rows, {metric} is {saved.value:.3f} with segments and {single.value:.3f} "
            f"with a single model: {lead(saved)}."
        )
        return (
            f"{k} segments beat one model" if helps else f"These {k} segments do not help"
        ), reason
    reason = f"A single model has {metric} {single.value:.3f} on held-out rows."
    if len(trial.ks) == 1 or given:
        return "One model for all", reason + " No segments were tried." * (len(trial.ks) == 1)
    best = max(range(1, len(trial.ks)), key=lambda i: trial.scores[i].value)
    reason += (
        f" The best try, with {trial.ks[best]} segments, changes it by {lead(trial.scores[best])}"
    )
    gain = trial.scores[best] - single
    if gain.value > NINETY_FIVE * gain.noise:
        reason += ", which is too slight or too unsteady to rely on"
    return "Segments do not help: one model does as well", reason + "."


def _range_notes(k: int, options: PredictOptions) -> list[str]:
    at_end = options.k is None and 1 < k == options.most_segments
    return [f"{k} segments were the most that were tried; see --max-k."] * at_end


def _cautions(target: Target, scores: list[Score], warned: bool) -> list[str]:
    (saved, _, boosted), name, cautions = scores, quoted(target.name), []
    guessing, metric = 0.5 if target.labels else 0.0, metric_name(target.labels)
    lead = boosted - saved
    if is_clear(lead, saved) and boosted.value - guessing > 3 * boosted.noise:
        cautions.append(
            f"Boosted trees do better ({metric} {boosted.value:.3f}), so there are patterns that "
            "these models miss. If some columns should define the segments, name them in "
            "--segment-on."
        )
    elif saved.value - guessing < NINETY_FIVE * saved.noise:
        cautions.append(f"These columns do not predict {name} any better than a guess.")
    if saved.value > _TOO_GOOD and not warned:
        cautions.append(f"The score is all but perfect. Check that no columns restate {name}.")
    if target.labels and (counts := np.bincount(target.y)).min() < _FEW_OF_A_CLASS:
        rarest = quoted(target.labels[counts.argmin()])
        cautions.append(f"Only {counts.min()} rows are {rarest}, so the scores are rough.")
    return cautions

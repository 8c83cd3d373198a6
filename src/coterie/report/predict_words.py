"""The words and figures of a prediction that the report and the terminal share."""

import numpy as np

from coterie.studies.predict.findings import NINETY_FIVE, Findings, Quality
from coterie.table.display import Display
from coterie.table.wording import quoted, shortened


def target_sentence(found: Findings) -> str:
    name = f"The target {quoted(found.target)}"
    if len(found.labels) == 2:
        return f"{name} is {quoted(found.labels[1])} in {rate_text(found.outcome)} of them."
    if found.labels:
        return f"{name} has {len(found.labels)} classes."
    return f"{name} is a number, averaging {found.display(found.outcome)}."


def comparison(found: Findings) -> list[list[str]]:
    """A table of the models' held-out figures, headings first."""

    def figures(quality: Quality) -> list[str]:
        score = f"{score_text(quality.score)} ± {NINETY_FIVE * quality.noise:.3f}"
        if not found.labels:
            return [score, *map(error_display(found), quality.others.values())]
        precision, accuracy = quality.others.values()
        return [score, f"{precision:.3f}", f"{accuracy:.{1 if accuracy < 0.99 else 2}%}"]

    others = ["Average precision", "Accuracy"] if found.labels else ["RMS error", "Mean error"]
    guess = "Always the commonest class" if found.labels else "Always the average"
    models = {f"{found.k} segments (saved)": found.saved} if found.k > 1 else {}
    models[f"One model{' (saved)' * (found.k == 1)}"] = found.single
    models |= {"Boosted trees, for reference": found.boosted, guess: found.guessed}
    return [["Model", found.metric, *others], *([n, *figures(own)] for n, own in models.items())]


def score_text(score: float) -> str:
    return f"{score:z.3f}".replace("-", "−") if np.isfinite(score) else "–"


def rate_text(rate: float) -> str:
    return f"{rate:.{0 if rate >= 0.0995 or not rate else 1 if rate >= 0.00995 else 2}%}"


def error_display(found: Findings) -> Display:
    return Display() if found.display.kind == "year" else found.display


def outcome_heading(found: Findings) -> str:
    if len(found.labels) == 2:
        return f"{shortened(found.target, 30)}: {shortened(found.labels[1], 20)}"
    return "" if found.labels else f"Mean {shortened(found.target, 30)}"


def outcome_text(found: Findings, outcome: float) -> str:
    if len(found.labels) == 2:
        return rate_text(outcome)
    return "" if found.labels else found.display(outcome)


def effect_text(found: Findings, effect: float) -> str:
    """What a step does to the odds, or to a number."""
    if np.isnan(effect):
        return "–"
    if not found.labels:
        text = error_display(found)(effect)
        return text if text.startswith("−") else f"+{text}"
    factor = float(np.exp(min(abs(effect), 10)))
    size = (
        "1,000+"
        if factor >= 1000
        else f"{factor:.{0 if factor >= 9.95 else 1 if factor >= 2 else 2}f}"
    )
    return f"{'×' if effect >= 0 else '÷'}\u2009{size}"

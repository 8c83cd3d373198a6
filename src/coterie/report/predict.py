"""The pages of `coterie predict`, and of `coterie assign` with its model."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from coterie.report import predict_words
from coterie.report.axes import plain
from coterie.report.palette import COLOURS, FAINT, INK, MUTED
from coterie.report.render import chart, render
from coterie.studies.predict.findings import NINETY_FIVE, Findings, Scoring
from coterie.table.wording import shortened

_SINGLE, _BOOSTED, _CHOSEN = COLOURS[0], COLOURS[2], COLOURS[5]


def render_predictions(found: Findings | Scoring) -> str:
    if isinstance(found, Scoring):
        return render("predict_scored.html", f=found, say=predict_words)
    second = _plot_pairs if not found.labels else _plot_catch if len(found.labels) == 2 else None
    return render(
        "predict.html",
        f=found,
        say=predict_words,
        roles={name: role for name, role in found.roles.items() if name != found.target},
        shares=[own.size / found.scored_rows for own in found.segments],
        margin=NINETY_FIVE,
        scores=chart(partial(_plot_scores, found), 2.9, (0.62, 0.42, 0.1, 0.32)),
        second=second and chart(partial(second, found), 2.9, (0.75, 0.42, 0.2, 0.32)),
    )


def _plot_scores(found: Findings, ax: Axes) -> None:
    ax, ks = plain(ax), [own.k for own in found.candidates]
    scores, noises = np.array([[own.score, own.gain_noise] for own in found.candidates]).T
    ax.axhline(found.single.score, color=_SINGLE, linewidth=1.2, label="One model")
    ax.axhline(
        found.boosted.score, color=_BOOSTED, linewidth=1.2, dashes=(4, 2), label="Boosted trees"
    )
    ax.vlines(ks, scores - NINETY_FIVE * noises, scores + NINETY_FIVE * noises, MUTED, linewidth=1)
    ax.plot(ks, scores, "o-", color=INK, markersize=3.5, linewidth=1.3, label="Segments")
    chosen = scores[np.equal(ks, found.k)]
    ax.plot([found.k] * len(chosen), chosen, "o", ms=10, color=_CHOSEN, fillstyle="none", mew=1.6)
    ax.set(xticks=ks[:: -(-len(ks) // 12)], xlabel="Number of segments", ylabel=found.metric)
    ax.margins(0.07, 0.1)
    low, high = ax.get_ylim()
    # Too narrow a range would make noise look like a gain.
    slack = max(0.0, 0.02 - (high - low)) / 2
    ax.set_ylim(low - slack, min(high + slack, 1 + 0.05 * (high - low + slack)))
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    _finish(ax)


def _plot_catch(found: Findings, ax: Axes) -> None:
    ax, shares = plain(ax), np.linspace(0, 1, 201)
    lines = [
        (found.single, "One model", _SINGLE, "-"),
        (found.boosted, "Boosted trees", _BOOSTED, "--"),
    ]
    for quality, label, paint, style in lines + [(found.saved, "Segments", INK, "-")] * (
        found.k > 1
    ):
        ax.plot(shares, np.asarray(quality.caught), style, color=paint, linewidth=1.3, label=label)
    ax.plot([0, 1], [0, 1], ":", color=MUTED, linewidth=0.9)
    # Beyond this every model has found nearly all, and the lines would only overlap.
    reach = np.clip(1.25 * shares[np.argmax(np.asarray(found.single.caught) >= 0.9)], 0.05, 1)
    ax.set(xlim=(0, reach), ylim=(0, 1.03), xlabel="Rows, likeliest first", ylabel="Found")
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    _finish(ax)


def _plot_pairs(found: Findings, ax: Axes) -> None:
    ax = plain(ax)
    ax.plot(*found.pairs.T, "o", color=_SINGLE, markersize=2.6, alpha=0.4, mew=0)
    ax.axline(
        (found.outcome, found.outcome), slope=1, color=INK, linewidth=0.9, label="Exactly right"
    )
    ax.set_xlabel(f"Predicted {shortened(found.target, 40)}")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda v, _: found.display(float(f"{v:.9g}"), True)))
    _finish(ax)


def _finish(ax: Axes) -> None:
    ax.grid(axis="y", color=FAINT, linewidth=0.6)
    ax.legend(loc="lower left", bbox_to_anchor=(-0.02, 1), ncols=3, frameon=False, fontsize=8)

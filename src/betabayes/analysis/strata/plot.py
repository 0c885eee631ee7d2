"""The forest plot of a stratified comparison."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from betabayes.analysis.strata.model import ArmEffect, StratifiedTest
from betabayes.analysis.strata.posterior import DEFAULT_EFFECT_SD
from betabayes.plotting import forest, style
from betabayes.reporting.contrast_formatting import format_odds_ratio
from betabayes.reporting.formatting import format_exact_rate

_MAX_ROWS = 40


def draw_strata(ax: Axes, tests: Sequence[StratifiedTest]) -> None:
    """Draw the odds ratio of each stratum and of all; or of each treatment, if the tests have several."""
    test, criteria = tests[0], tests[0].pooled.criteria
    effects = [(t, arm, effect) for t in tests for arm, effect in t.effects.items()]
    subtitle = f"Medians and {format_exact_rate(criteria.level)} intervals"
    if len(effects) == 1:
        ((_, arm, common),) = effects
        title = "{} against {}".format(
            *(style.truncate_label(test.counts.arms[i]) for i in (arm, test.control))
        )
        strata = np.sort(np.argsort(-common.cells.sum(0), kind="stable")[:_MAX_ROWS])
        rows = [
            (test.counts.labels[i], ArmEffect(common.cells[:, [i]], DEFAULT_EFFECT_SD, criteria))
            for i in strata
        ]
        rows, colors = [*rows, ("all strata", common)], [*[style.BLUE] * len(rows), style.RED]
        if len(strata) < len(test.counts.labels):
            subtitle += f"; the {len(strata)} largest of {len(test.counts.labels):,} strata"
    else:
        title = "Each treatment against the control, within strata"
        rows = [
            (f"{t.counts.name}: " * (len(tests) > 1) + t.counts.arms[arm], effect)
            for t, arm, effect in effects[:_MAX_ROWS]
        ]
        colors = [style.BLUE] * len(rows)
        if len(rows) < len(effects):
            subtitle += f"; the first {len(rows)} of {len(effects):,}"
    summaries = [effect.summaries["odds_ratio"] if effect.has_shared_strata else None for _, effect in rows]
    lows, medians, highs = np.array([[*s.values()] if s else [np.nan] * 3 for s in summaries]).T
    annotations = [format_odds_ratio(summary) if summary else "" for summary in summaries]
    forest.draw_rows(
        ax, [style.truncate_label(label) for label, _ in rows], medians, lows, highs, colors, annotations
    )
    ax.axvline(1.0, color=style.GRAY, lw=1)
    ax.set_xscale("log")
    format_odds_ratio_axis(ax.xaxis)
    style.set_heading(ax, title, subtitle)


def format_odds_ratio_axis(axis: Axis) -> None:
    """Label a logarithmic `axis`, whose limits are final, with plain numbers."""
    low, high = axis.get_view_interval()
    if high < 10 * low:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.10g}"))
    style.label_axis(axis, "odds ratio")

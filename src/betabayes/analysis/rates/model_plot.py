"""Plots of rates that are clustered, corrected for a judge, or overdispersed."""

from typing import Any

from matplotlib.axes import Axes

from betabayes.analysis.clustered.plot import draw_clustered_rate
from betabayes.analysis.rates.adjustment import Adjustment
from betabayes.analysis.rates.overdispersion import Overdispersion
from betabayes.analysis.rates.plot import get_highlight
from betabayes.analysis.rates.posterior import PosteriorSummary
from betabayes.plotting import style
from betabayes.plotting.density import draw_overlay, format_distribution_summary
from betabayes.plotting.forest import draw_intervals
from betabayes.plotting.updating import MAX_OVERLAID_CURVES


def draw_model_rates(
    ax: Axes, summary: PosteriorSummary, adjustment: Adjustment | None, overdispersion: Overdispersion | None
) -> None:
    """Draw one group beside its unadjusted posterior, or several groups' adjusted posteriors."""
    counts, highlight = summary.counts, get_highlight(summary.options)
    names, posteriors = list(map(style.truncate_label, counts.names)), list[Any](summary.posterior)
    if overdispersion:
        for index, fit in zip(overdispersion.indices.tolist(), overdispersion.fits, strict=True):
            names[index], posteriors[index] = (
                f"{style.truncate_label(names[index], 19)} (clustered)",
                fit.rate,
            )
    if len(counts) > MAX_OVERLAID_CURVES:
        draw_intervals(ax, names, posteriors, highlight)
    elif len(counts) > 1:
        draw_overlay(ax, list(zip(names, posteriors, strict=True)), highlight)
        title = posteriors[0].name if adjustment else "The posterior of each rate"
        style.set_heading(ax, title, "A narrow curve is a rate that is known well")
    elif adjustment and adjustment.judge:
        curves = [
            ("corrected", posteriors[0]),
            ("the judge's labels", summary.prior.compute_posterior(counts)[0]),
        ]
        draw_overlay(ax, curves, highlight, [style.BLUE, style.GRAY])
        style.set_heading(ax, posteriors[0].name, format_distribution_summary(posteriors[0], highlight))
    elif model := adjustment or overdispersion:
        draw_clustered_rate(ax, model.fits[0].rate, model.fits[0].pooled, highlight)

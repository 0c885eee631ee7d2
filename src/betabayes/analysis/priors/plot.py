"""The density plot of a prior."""

from matplotlib.axes import Axes

from betabayes.analysis.priors.statistics import PriorStatistics, RateEvent
from betabayes.plotting.density import HighlightOptions, draw_density, format_distribution_name


def draw_prior(ax: Axes, statistics: PriorStatistics) -> None:
    """Shade the event if there is exactly one, and otherwise the credible interval."""
    prior, probabilities = statistics.prior, statistics.probabilities
    event = probabilities[0][0] if len(probabilities) == 1 else RateEvent()
    highlight = HighlightOptions(statistics.level, event.above, event.below)
    draw_density(ax, f"The prior, {format_distribution_name(prior)}", prior, highlight)

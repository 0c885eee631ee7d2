"""The plot of a clustered rate."""

from matplotlib.axes import Axes

from betabayes.distributions.beta import Beta
from betabayes.distributions.tabulated import TabulatedRate
from betabayes.plotting import style
from betabayes.plotting.density import HighlightOptions, draw_overlay, format_distribution_summary


def draw_clustered_rate(ax: Axes, rate: TabulatedRate, pooled: Beta, highlight: HighlightOptions) -> None:
    """Draw the posterior of the mean over clusters, and the one that assumes independent trials."""
    draw_overlay(
        ax, [("clustered", rate), ("if trials were independent", pooled)], highlight, [style.BLUE, style.GRAY]
    )
    style.set_heading(ax, rate.name, format_distribution_summary(rate, highlight))

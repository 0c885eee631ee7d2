"""The public `plot` function."""

from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from betabayes.analysis.comparison.adjusted import adjust_table
from betabayes.analysis.comparison.counts import tabulate_counts
from betabayes.analysis.comparison.overdispersion import check_overdispersion
from betabayes.analysis.comparison.plot import prepare_table_plot
from betabayes.analysis.criteria import DecisionCriteria
from betabayes.analysis.monitoring.monitor import monitor_experiment
from betabayes.analysis.priors.prior import Prior
from betabayes.analysis.rates.estimation import estimate_rates
from betabayes.analysis.running_totals import check_daily_counts
from betabayes.core.counts import Counts
from betabayes.distributions.beta import Beta
from betabayes.io.result import Tally
from betabayes.kernels.backends.dispatch import avoid_compilation
from betabayes.plotting.dispatch import prepare_plot
from betabayes.plotting.options import DrawFunction, PlotOptions
from betabayes.plotting.style import create_axes, replace_title


def plot(
    thing: Any,
    ax: Axes | None = None,
    *,
    kind: str | None = None,
    level: float | None = None,
    above: float | None = None,
    below: float | None = None,
    draws: ArrayLike | None = None,
    quantiles: ArrayLike | None = None,
    successes: float | None = None,
    trials: float | None = None,
    failures: float | None = None,
    outcomes: ArrayLike | str | None = None,
    names: Iterable[Any] | None = None,
    horizon: int | None = None,
    prior: Beta | None = None,
    color: Any = None,
    title: str | None = None,
) -> Axes:
    """Plot a distribution or a result with Matplotlib.

    Parameters
    ----------
    thing
        A distribution, the result of an analysis, tosses such as "THHT", or a list or dictionary of scalar
        distributions and 1-D arrays of draws.
    ax
        The Axes to draw on. Default: a new pyplot figure. A plot with several panels divides the area of
        `ax`, which becomes the first panel.
    kind
        The type of plot, such as "density", "cdf", "grid", "intervals" or "steps". docs/plots.md lists the
        kinds for each type of `thing`.
    level
        Probability of the shaded interval. Default: 0.95.
    above, below
        Shade a tail, the range between both bounds, or two tails if `below` is the smaller.
    draws
        Random draws to show as a histogram under the density.
    quantiles
        Up to 20 probabilities whose quantiles are marked on a cdf.
    successes, trials, failures
        Counts with which to update the prior `thing`: `successes` and one of the other two. The plot shows
        the prior, the likelihood and the posterior.
    outcomes
        A sequence of 0 and 1, or text such as "THHT". The plot shows the posterior after each outcome.
    names
        One label per distribution or group.
    horizon
        Last period of a churn projection.
    prior
        The prior for a tally or tosses. Default: Beta(1, 1).
    color
        A Matplotlib color for the distributions in `thing`, a list with one each, or a dictionary by name.
    title
        Replaces the default title.

    Returns
    -------
    Axes
        `ax`, or the first Axes of the new figure.

    Raises
    ------
    ValueError
        If `thing` cannot be plotted, or an option is invalid or does not apply to the plot.

    Examples
    --------
    >>> import betabayes as bb
    >>> from matplotlib.figure import Figure
    >>> ax = bb.plot(bb.Beta(22, 4), Figure().add_subplot(), above=0.9)
    >>> ax.get_title(loc="left")
    'Beta(22, 4)'
    """
    option_values = {
        "kind": kind,
        "level": level,
        "above": above,
        "below": below,
        "draws": draws,
        "quantiles": quantiles,
        "successes": successes,
        "trials": trials,
        "failures": failures,
        "outcomes": outcomes,
        "names": names,
        "horizon": horizon,
        "prior": prior,
        "color": color,
    }
    options = PlotOptions(option_values, owns_figure=ax is None)
    if ax is not None and not isinstance(ax, Axes):
        raise ValueError(f"ax must be one Matplotlib Axes, not {ax!r:.60}")
    with avoid_compilation():
        draw_plot = (
            _prepare_tally_plot(thing.counts, options)
            if isinstance(thing, Tally)
            else prepare_plot(thing, options)
        )
        options.check_all_used(thing)
        ax = create_axes() if ax is None else ax
        draw_plot(ax)
    if title is not None:
        replace_title(ax, str(title))
    return ax


def _prepare_tally_plot(counts: Counts, options: PlotOptions) -> DrawFunction:
    prior = Prior.from_distribution(options.take("prior", Beta(1, 1)))
    if counts.dates is not None:
        analysis = "estimate_rates" if counts.arms is None else "monitor_experiment"
        check_daily_counts(counts, f"plot the result of {analysis}(tally, cumulative=True or False)")
    if counts.arms is None:
        highlight = options.take_highlight()
        estimates = estimate_rates(
            counts, prior=prior, level=highlight.level, above=highlight.above, below=highlight.below
        )
        return estimates.prepare_plot(options)
    criteria = DecisionCriteria(options.take_level())
    if counts.dates is None:
        table = tabulate_counts(counts, prior, criteria)
        return prepare_table_plot(
            adjust_table(table, None) if counts.cluster_name else check_overdispersion(table), options
        )
    return monitor_experiment(counts, level=criteria.level, prior=prior).prepare_plot(options)

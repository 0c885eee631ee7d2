"""`summarize_prior` and its result."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from betabayes.analysis.priors import report
from betabayes.analysis.priors.prior import SHAPE_RANGE, Prior
from betabayes.analysis.priors.statistics import PriorStatistics, RateEvent
from betabayes.analysis.priors.validation import as_bound, as_next_trials, as_quantile_pairs
from betabayes.core.validation import MAX_INTEGER, as_scalar_level
from betabayes.distributions.beta import Beta
from betabayes.distributions.forecast import compute_forecast
from betabayes.kernels.backends.dispatch import avoid_compilation
from betabayes.reporting.json import Document
from betabayes.reporting.mixin import ReportMixin
from betabayes.reporting.report import MAX_ROWS, Report
lazy from betabayes.analysis.priors.plot import draw_prior
lazy from betabayes.distributions.mixture import Mixture
lazy from betabayes.plotting.options import DrawFunction, PlotOptions

_MIN_EXPECTED_COUNT = 5


@dataclass(frozen=True, eq=False, repr=False)
class PriorSummary(ReportMixin, PriorStatistics):
    """The result of `summarize_prior`.

    Attributes
    ----------
    prior : Beta or Mixture
        The summarized distribution.
    level : float
        Probability of the credible interval, and minimum probability of the forecast interval.
    mean, sd, median : float
        Statistics of the rate.
    mode : float or None
        None for a flat or U-shaped density.
    low, high : float
        Bounds of the equal-tailed interval.
    probabilities : tuple
        A pair ((above, below), probability) for each requested event. An absent bound is None.
    forecast : Forecast
        The prior predictive `mean`, `low` and `high` of the successes in `forecast.trials` trials.
    notes : tuple of str
        Warnings about unmatched quantiles or an unbounded density.

    Examples
    --------
    >>> summarize_prior(Beta(2, 6)).mean
    0.25
    """

    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Convert to plain Python values.

        Returns
        -------
        dict
            The fields that `betabayes prior --json` adds to the common ones.

        Examples
        --------
        >>> summarize_prior(Beta(2, 6)).to_dict()["next_mean"]
        25.0
        """
        return {
            "weight": self.prior.weight,
            "mean": self.mean,
            "sd": self.sd,
            "median": self.median,
            "mode": self.mode,
            "low": self.low,
            "high": self.high,
            "stated": [{**event._asdict(), "probability": value} for event, value in self.probabilities],
            "next_trials": self.forecast.trials,
            "next_mean": self.forecast.mean.item(),
            "next_low": self.forecast.low.item(),
            "next_high": self.forecast.high.item(),
        }

    def to_document(self) -> Document:
        """Build the content of `betabayes prior --json`.

        Returns
        -------
        Document
            The prior, the level, the notes and the fields of `to_dict`.

        Examples
        --------
        >>> summarize_prior(Beta(2, 6)).to_document().prior.alpha
        2.0
        """
        return Document(Prior.from_distribution(self.prior), self.level, self.notes, self.to_dict())

    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        """Build the report that `print` and notebooks display.

        Parameters
        ----------
        max_rows
            Unused, because this report has no table.

        Returns
        -------
        Report
            A sparkline, and sentences on the statistics and the forecast.

        Examples
        --------
        >>> summarize_prior(Beta(2, 6)).to_report().headline
        ['Prior Beta(2, 6), with the weight of 8 trials.']
        """
        with avoid_compilation():
            return report.build_report(self, self.notes)

    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        """Select the plot for `betabayes.plot`.

        Parameters
        ----------
        options
            The keywords of `plot`. This plot accepts none.

        Returns
        -------
        callable
            A function that draws the prior's density on an Axes.

        Examples
        --------
        >>> ax = plot(summarize_prior(Beta(2, 6)))
        """
        return lambda ax: draw_prior(ax, self)


def summarize_prior(
    prior: Beta | Mixture,
    *,
    level: float = 0.95,
    above: float | None = None,
    below: float | None = None,
    quantiles: Mapping[float, float] | Iterable[tuple[float, float]] = (),
    next_trials: int | None = None,
) -> PriorSummary:
    """Compute the statistics and the predictive interval by which an elicited prior is checked.

    Parameters
    ----------
    prior
        One scalar `Beta` or `Mixture`.
    level
        Probability of the equal-tailed interval, and minimum probability of the forecast interval.
    above, below
        Also compute P(above < rate < below). Either bound may be omitted.
    quantiles
        The (probability, rate) pairs that `prior` was fitted to. Each probability is recomputed, and a note
        reports the largest residual if it is 0.001 or more.
    next_trials
        Sample size of the forecast. Default: the smallest power of ten, from 100, at which the rarer outcome
        has an expected count of at least 5.

    Returns
    -------
    PriorSummary
        The statistics, the event probabilities and the forecast.

    Raises
    ------
    ValueError
        If `prior` is not a scalar distribution with shapes of at most 1e15, or another argument is invalid.

    Examples
    --------
    >>> summary = summarize_prior(Beta.from_mode_bound(0.024, below=0.06), below=0.06)
    >>> round(summary.mode, 3), summary.forecast.trials
    (0.024, 1000)
    """
    components = Prior.from_distribution(prior).get_components()
    alpha, beta = components.alpha.max(), components.beta.max()
    if max(alpha, beta) > SHAPE_RANGE[1]:
        raise ValueError(
            f"the prior has alpha={alpha:.3g} and beta={beta:.3g}, but both must be at most "
            f"{SHAPE_RANGE[1]:g}; specify a wider distribution"
        )
    level, bounds = as_scalar_level(level), RateEvent(as_bound("above", above), as_bound("below", below))
    pairs = as_quantile_pairs(quantiles)
    events = [RateEvent(below=rate) for _, rate in pairs] + ([] if bounds == RateEvent() else [bounds])
    mode, (low, high) = prior.mode(), prior.interval(level)
    return PriorSummary(
        prior=prior,
        level=level,
        mean=prior.mean(),
        sd=prior.std(),
        median=prior.median(),
        mode=None if math.isnan(mode) else mode,
        low=low,
        high=high,
        probabilities=tuple((event, prior.prob(above=event.above, below=event.below)) for event in events),
        forecast=compute_forecast(prior, as_next_trials(next_trials) or _choose_forecast_size(prior), level),
        notes=(
            *report.describe_quantile_misfit(prior, pairs),
            *report.describe_unbounded_density(components),
        ),
    )


def _choose_forecast_size(prior: Beta | Mixture) -> int:
    rarer_rate = max(min(prior.mean(), 1.0 - prior.mean()), 1.0 / MAX_INTEGER)
    min_trials = min(_MIN_EXPECTED_COUNT / rarer_rate * (1.0 - 1e-12), MAX_INTEGER)  # 1e-12 absorbs rounding
    return 10 ** max(2, math.ceil(math.log10(min_trials)))

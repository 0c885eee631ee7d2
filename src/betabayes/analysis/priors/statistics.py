"""The summary statistics of a prior, and the events whose probabilities are reported."""

from dataclasses import dataclass
from typing import NamedTuple

from betabayes.distributions.beta import Beta
from betabayes.distributions.forecast import Forecast
lazy from betabayes.distributions.mixture import Mixture


class RateEvent(NamedTuple):
    """The event `above` < rate < `below`, where None stands for no bound."""

    above: float | None = None
    below: float | None = None


@dataclass(frozen=True, eq=False)
class PriorStatistics:
    """The numeric fields of `PriorSummary`, which documents them."""

    prior: Beta | Mixture
    level: float
    mean: float
    sd: float
    median: float
    mode: float | None
    low: float
    high: float
    probabilities: tuple[tuple[RateEvent, float], ...]
    forecast: Forecast

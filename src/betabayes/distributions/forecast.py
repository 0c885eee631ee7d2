"""Predictive means and intervals for the number of successes in future trials."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from betabayes.core.arrays import copy_read_only
from betabayes.distributions.beta import Beta

if TYPE_CHECKING:
    from betabayes.distributions.mixture import Mixture


@dataclass(frozen=True, eq=False)
class Forecast:
    """The predicted successes in future trials, with one element for each distribution.

    Attributes
    ----------
    trials
        The number of future trials.
    mean
        The expected number of successes.
    low, high
        The inclusive endpoints of an interval with at least the requested probability.
    """

    trials: int
    mean: NDArray[np.float64]
    low: NDArray[np.int64]
    high: NDArray[np.int64]


def compute_forecast(distributions: "Beta | Mixture", trials: int, level: float) -> Forecast:
    """Return the predictive mean and the interval of probability `level` for `trials` future trials.

    Returns
    -------
    Forecast
        One element for each of `distributions`.
    """
    predictive = distributions.predictive(trials=trials)
    low, high = predictive.interval(level)
    return Forecast(
        trials,
        copy_read_only(predictive.mean()),
        copy_read_only(low, np.int64),
        copy_read_only(high, np.int64),
    )

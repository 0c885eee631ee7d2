"""The predicted successes of each group, from its conjugate posterior or its clustered fit."""

from collections.abc import Mapping

import numpy as np

from betabayes.analysis.rates.posterior import PosteriorSummary
from betabayes.core.arrays import copy_read_only
from betabayes.distributions.forecast import Forecast, compute_forecast
from betabayes.kernels.backends.dispatch import avoid_compilation
lazy from betabayes.analysis.clustered.fit import ClusteredFit


def forecast_groups(summary: PosteriorSummary, fits: Mapping[int, ClusteredFit], trials: int) -> Forecast:
    """Predict `trials` more trials of each group, as one new cluster in the groups that have `fits`."""
    columns, level = np.zeros((3, len(summary.counts))), summary.options.level
    if not isinstance(summary.posterior, tuple):
        pooled = compute_forecast(summary.posterior, trials, level)
        columns[:] = pooled.mean, pooled.low, pooled.high
    with avoid_compilation():
        for index, fit in fits.items():
            columns[:, index] = trials * fit.rate.mean(), *fit.predictive(trials=trials).interval(level)
    mean, low, high = columns
    return Forecast(
        trials, copy_read_only(mean), copy_read_only(low, np.int64), copy_read_only(high, np.int64)
    )

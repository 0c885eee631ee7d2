"""A score test of a shared prior's assumption that the groups' rates do not depend on their trials."""

from math import erfc, sqrt
from typing import Any, NamedTuple

import numpy as np

from betabayes.core.validation import FloatArray

SIGNIFICANCE_LEVEL = 0.01


class TrialsDependence(NamedTuple):
    """The score test for log(trials) as a further covariate.

    Attributes
    ----------
    z
        The test statistic, which is positive if groups with more trials have higher rates.
    p_value
        The two-sided p-value.
    """

    z: float
    p_value: float


def compute_trials_dependence(
    successes: FloatArray,
    trials: FloatArray,
    concentration: float,
    basis: FloatArray | None = None,
    mean: Any = None,
    slope: Any = 1.0,
) -> TrialsDependence | None:
    """Compute the test for groups with positive `trials`.

    `basis` has a row per term, `mean` has the fitted prior means, and `slope` their derivatives by the linear
    predictor. By default the groups share one mean.

    Returns
    -------
    TrialsDependence or None
        None if log(trials) is in the span of `basis`, or a mean is 0 or 1.
    """
    variance_inflation = 1.0 + np.maximum(trials - 1.0, 0.0) / (concentration + 1.0)
    if basis is None:
        basis = np.ones((1, len(trials)))
        mean = (successes / variance_inflation).sum() / (trials / variance_inflation).sum()
    if np.any(mean * (1.0 - mean) <= 0.0):
        return None
    precision = slope / (mean * (1.0 - mean) * variance_inflation)
    weights, log_trials = trials * slope * precision, np.log(trials)
    weighted_basis = basis * weights
    projection = np.linalg.lstsq(weighted_basis @ basis.T, weighted_basis @ log_trials)[0]
    covariate = log_trials - projection @ basis
    if np.abs(covariate).max() < 1e-6:
        return None
    scores = covariate * precision * (successes - trials * mean)
    # The sandwich variance keeps the test's size if the concentration is overestimated or events are rare.
    z = float(scores.sum() / sqrt(max(weights @ covariate**2, scores @ scores)))
    return TrialsDependence(z, erfc(abs(z) / sqrt(2.0)))

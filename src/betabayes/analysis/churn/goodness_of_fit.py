"""Pearson's chi-squared test of a churn model against the customers who churned in each period."""

from typing import NamedTuple

import numpy as np

from betabayes.analysis.churn.life_table import LifeTable
from betabayes.core.validation import FloatArray
from betabayes.distributions.chi_squared import compute_chi_squared_tail

SIGNIFICANCE_LEVEL = 0.01
_MIN_VARIANCE = 5.0  # of a bin's count, for the normal approximation
_MAX_BINS = 100  # with more, the noise of many small bins would hide a smooth trend


class GoodnessOfFit(NamedTuple):
    """A test of whether the model explains the fitted periods.

    Attributes
    ----------
    rejected
        Whether `p_value` is below 0.01.
    p_value, statistic, degrees_of_freedom
        Pearson's chi-squared test.
    worst_period
        The period whose churn deviates most from the model.
    observed_churn, expected_churn
        The share of the customers at risk who left in that period, in the data and in the model.
    """

    rejected: bool
    p_value: float
    statistic: float
    degrees_of_freedom: int
    worst_period: int
    observed_churn: float
    expected_churn: float


def assess_fit(table: LifeTable, hazards: FloatArray, parameter_count: int) -> GoodnessOfFit | None:
    """Test the model that gives each interval of `table` the cumulative hazard in `hazards`.

    Given the customers at risk, each interval's churn is binomial.

    Returns
    -------
    GoodnessOfFit or None
        None if the bins leave no degree of freedom.
    """
    at_risk, churned = table.count_at_risk()[1:], table.churned[1:]
    if not table.has_counts:
        # A cohort has at least 100 / (its smallest drop) customers, so this scale understates the evidence.
        scale = 1.0 / max(1.0, churned[churned > 0].min())
        at_risk, churned = scale * at_risk, scale * churned
    probabilities = -np.expm1(-hazards)
    expected = at_risk * probabilities
    residuals, variances = churned - expected, expected * np.exp(-hazards)
    offsets = _find_bin_offsets(variances)
    if (degrees_of_freedom := len(offsets) - parameter_count) < 1:
        return None
    terms = np.add.reduceat(residuals, offsets) ** 2 / np.add.reduceat(variances, offsets)
    statistic = float(terms.sum())
    p_value = float(compute_chi_squared_tail(statistic, degrees_of_freedom))
    worst_bin = int(np.argmax(terms))
    rows = slice(*np.append(offsets, len(at_risk))[worst_bin : worst_bin + 2])
    index = rows.start + int(np.argmax(residuals[rows] * np.sign(residuals[rows].sum())))
    return GoodnessOfFit(
        p_value < SIGNIFICANCE_LEVEL,
        p_value,
        statistic,
        degrees_of_freedom,
        int(table.periods[index + 1]),
        float(churned[index] / at_risk[index]),
        float(probabilities[index]),
    )


def _find_bin_offsets(variances: FloatArray) -> list[int]:
    """Return the first index of each bin of consecutive intervals. The last bin takes the remainder."""
    cumulative = np.cumsum(variances)
    min_variance = max(_MIN_VARIANCE, cumulative[-1] / _MAX_BINS * (len(variances) > _MAX_BINS))
    offsets, start, binned_variance = [], 0, 0.0
    while (end := int(np.searchsorted(cumulative, binned_variance + min_variance))) < len(variances):
        offsets.append(start)
        start, binned_variance = end + 1, cumulative[end]
    return offsets

"""A test of whether the rows of each group vary more than binomial sampling allows.

Chi-squared tails are unreliable for rare events and unequal rows, so Pearson's statistic only measures the
size of the excess. Its significance comes from the likelihood ratio of a beta-binomial against the binomial.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from betabayes.core.cluster_counts import ClusterCounts
from betabayes.core.validation import FloatArray
from betabayes.distributions.beta import Beta
from betabayes.distributions.likelihood import likelihood

FALSE_ALARM_RATE = 0.01  # if family-wise, it is divided by the number of tested groups
MIN_VARIANCE_RATIO = 1.2  # below this, a pooled 95% interval still covers 92.6%
_MIN_CORRELATION, _MAX_CORRELATION = 1e-15, 0.99


class Dispersion(NamedTuple):
    """For each group, the observed over the binomial variance of its rows, and the result of the test."""

    variance_ratio: FloatArray
    is_overdispersed: NDArray[np.bool_]


def measure_dispersion(rows: ClusterCounts, group_count: int, *, is_family_wise: bool = True) -> Dispersion:
    """Test each group that has two rows, a success, a failure and a row of several trials."""

    def sum_rows(values: FloatArray | float) -> FloatArray:
        return rows.sum_by_group(values, group_count)

    row_counts, successes, trials = sum_rows(1.0), sum_rows(rows.successes), sum_rows(rows.trials)
    is_tested = (row_counts > 1) & (successes > 0) & (successes < trials) & (trials > row_counts)
    with np.errstate(divide="ignore", invalid="ignore"):
        rates = successes / trials
        squares = (rows.successes - rates[rows.groups] * rows.trials) ** 2 / (rates * (1.0 - rates))[
            rows.groups
        ]
        squared_trials = sum_rows(rows.trials**2)
        # Pearson's ratio weights rows equally. The other weights them by size, as the pooled rate does.
        ratios = np.array(
            [
                sum_rows(squares / rows.trials) / (row_counts - 1.0),
                sum_rows(squares) / (trials - squared_trials / trials),
            ]
        )
        correlations = (ratios - 1.0) / ([trials / row_counts, squared_trials / trials] - np.ones(1))
    ratios = np.where(is_tested, ratios, 1.0)
    is_candidate = ratios.max(0) >= MIN_VARIANCE_RATIO
    if is_candidate.any():
        candidate_rows = rows.select_rows(is_candidate[rows.groups])
        log_ratios = [_compute_log_likelihood_ratio(candidate_rows, rates, values) for values in correlations]
        # The correlation is at its boundary under the null, so the statistic is a one-sided normal's square.
        z = NormalDist().inv_cdf(FALSE_ALARM_RATE / (is_tested.sum() if is_family_wise else 1))
        is_candidate &= 2.0 * np.max(log_ratios, axis=0) > z * z
    return Dispersion(np.where(ratios[0] >= MIN_VARIANCE_RATIO, ratios[0], ratios.max(0)), is_candidate)


def _compute_log_likelihood_ratio(
    rows: ClusterCounts, rates: FloatArray, correlations: FloatArray
) -> FloatArray:
    """Evaluate the beta-binomial at moment estimates, which gives a lower bound of its maximum."""
    correlation = np.clip(correlations[rows.groups], _MIN_CORRELATION, _MAX_CORRELATION)
    weights, failures = 1.0 / (1.0 + (rows.trials - 1.0) * correlation), rows.trials - rows.successes
    alpha, beta = (
        rows.sum_by_group(weights * counts, len(rates))[rows.groups] for counts in (rows.successes, failures)
    )
    scale, rate = (1.0 / correlation - 1.0) / (alpha + beta), rates[rows.groups]
    beta_binomial = Beta(alpha * scale, beta * scale).marginal_likelihood(
        successes=rows.successes, failures=failures, log=True
    )
    binomial = likelihood(rate, successes=rows.successes, failures=failures, log=True)
    return rows.sum_by_group(beta_binomial - binomial, len(rates))

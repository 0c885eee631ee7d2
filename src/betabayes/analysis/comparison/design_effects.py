"""The design effect of each arm's rows of counts: the variance of its pooled rate over the binomial one.

Variation that the arms share cancels in their contrast. Rows that are matched across arms are therefore
judged by the variation of that contrast, and any others by the variation of their own rates.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from betabayes.analysis.clustered.dispersion import FALSE_ALARM_RATE, MIN_VARIANCE_RATIO, measure_dispersion
from betabayes.core.cluster_counts import ClusterCounts
from betabayes.core.counts import Counts, MatchedRows
from betabayes.core.labels import factorize_labels
from betabayes.core.validation import Values
from betabayes.distributions.chi_squared import compute_chi_squared_tail


class DesignEffects(NamedTuple):
    """Arrays with an element per arm of each test. `variance_ratio` is NaN if the test needs no adjustment.

    `rate` is the pooled rate or, for matched rows, is standardized to the same weights in every arm.
    `degrees_of_freedom` are those of the design effect, or 0 if none was estimated.
    """

    variance_ratio: Values
    is_matched: Values
    rate: Values
    effective_trials: Values
    degrees_of_freedom: Values


def estimate_design_effects(counts: Counts, *, checks_split: bool) -> DesignEffects | None:
    """Return the design effects of `counts`, or None if no test needs them.

    With `checks_split`, matched rows also need them if a split that varies by label biases the totals.
    """
    rows, size = counts.clusters, len(counts)
    if rows is None or not measure_dispersion(rows, size).is_overdispersed.any():
        return None
    # Each verdict stands alone, so once any test is overdispersed, each has the full significance level.
    ratios, is_overdispersed = measure_dispersion(rows, size, is_family_wise=False)
    tests = factorize_labels(counts.names)[1].astype(np.intp)
    ratios = _broadcast_maximum(np.where(is_overdispersed, ratios, np.nan), tests)
    with np.errstate(divide="ignore", invalid="ignore"):
        effects = _measure_unmatched_rows(counts, rows, ratios)
        if counts.match_rows and (matched_rows := counts.match_rows()):
            matched = _measure_matched_rows(counts, matched_rows, tests, ratios, checks_split)
            effects = DesignEffects(
                *map(partial(np.where, matched.is_matched), matched, effects, strict=True)
            )
    return None if np.isnan(effects.variance_ratio).all() else effects


def has_unmatched_overdispersion(counts: Counts) -> bool:
    effects = estimate_design_effects(counts, checks_split=False)
    return effects is not None and not effects.is_matched[~np.isnan(effects.variance_ratio)].all()


def _measure_unmatched_rows(counts: Counts, rows: ClusterCounts, ratios: Values) -> DesignEffects:
    """Use 1 + (m - 1) rho, for the size-weighted mean row size m, with rho from Pearson's statistic."""
    sum_rows = partial(rows.sum_by_group, group_count=len(counts))
    trials, degrees = sum_rows(rows.trials), sum_rows(1.0) - 1.0
    rates, mean_sizes = sum_rows(rows.successes) / trials, sum_rows(rows.trials**2) / trials
    squares = sum_rows((rows.successes - rates[rows.groups] * rows.trials) ** 2 / rows.trials)
    correlations = (squares / (rates * (1.0 - rates)) - degrees) / (trials - mean_sizes - degrees)
    effects = np.fmax(1.0 + (mean_sizes - 1.0) * np.minimum(correlations, 1.0), 1.0)
    effective_trials = counts.trials / np.where(degrees > 0, effects, 1.0)
    is_matched = np.zeros(len(counts), bool)
    return DesignEffects(ratios, is_matched, counts.successes / counts.trials, effective_trials, degrees)


def _measure_matched_rows(
    counts: Counts, rows: MatchedRows, tests: Values, arm_ratios: Values, checks_split: bool
) -> DesignEffects:
    """Contrast each arm with the mean of the others, within each label that has trials in every arm."""
    arm_counts, has_trials = _broadcast_sum(counts.trials > 0, tests), rows.trials > 0
    mask = has_trials & (_broadcast_sum(has_trials, rows.labels) == arm_counts[rows.groups])
    groups, labels, successes, trials = (values[mask] for values in rows)
    sum_arms, sum_labels = (
        partial(np.bincount, groups, minlength=len(counts)),
        partial(_broadcast_sum, groups=labels),
    )
    rates, other_counts, label_trials = successes / trials, arm_counts[groups] - 1.0, sum_labels(trials)
    contrasts = rates - (sum_labels(rates) - rates) / other_counts
    label_rates, weights = sum_labels(successes) / label_trials, 1.0 / sum_labels(1.0 / trials)
    # The binomial variance of a contrast is p (1 - p) times its scale.
    scales = 1.0 / trials + (1.0 / weights - 1.0 / trials) / other_counts**2
    variances = label_rates * (1.0 - label_rates) * label_trials / (label_trials - 1.0)
    precisions = np.where(variances > 0, 1.0 / (variances * scales), 0.0)

    # Cochran's Q, for the best fit of a constant difference, ratio of rates or of failures, or odds ratio
    fits = [
        sum_arms(precisions * contrasts * slopes) ** 2 / sum_arms(precisions * slopes**2)
        for slopes in (1.0, label_rates, 1.0 - label_rates, variances)
    ]
    statistics, degrees = sum_arms(precisions * contrasts**2) - np.max(fits, 0), sum_arms(variances > 0) - 1.0
    is_varying = _reject_tests(statistics, degrees, tests) & ~np.isnan(arm_ratios)
    ratios = _broadcast_maximum(np.where(is_varying, statistics / degrees, np.nan), tests)

    # The sandwich variance (HC2) of the mean contrast under Mantel-Haenszel weights, over the binomial one
    weights /= sum_arms(weights)[groups]
    residuals, mean_rates = contrasts - sum_arms(weights * contrasts)[groups], sum_arms(weights * label_rates)
    binomial_variances = mean_rates * (1.0 - mean_rates) * sum_arms(weights**2 * scales)
    effects = np.fmax(sum_arms((weights * residuals) ** 2 / (1.0 - weights)) / binomial_variances, 1.0)
    effects, degrees = np.where(
        np.isnan(ratios), [[1.0], [0.0]], [effects, np.fmax(1.0 / sum_arms(weights**2) - 1.0, 1.0)]
    )
    standardized_rates = sum_arms(weights * rates).clip(0.0, 1.0)
    if checks_split:
        is_confounded = _find_confounded_arms(counts, rows, tests, standardized_rates) & np.isnan(ratios)
        ratios = np.fmax(ratios, _broadcast_maximum(np.where(is_confounded, arm_ratios, np.nan), tests))
    is_matched = _broadcast_sum(2.0 * sum_arms(trials) - counts.trials, tests) > 0
    effective_trials = 1.0 / (effects * sum_arms(weights**2 / trials))
    return DesignEffects(ratios, is_matched, standardized_rates, effective_trials, degrees)


def _find_confounded_arms(
    counts: Counts, rows: MatchedRows, tests: Values, standardized_rates: Values
) -> Values:
    """Return whether each arm's share of the trials varies by label, and that shifts its pooled contrast."""
    sum_arms, test_trials = (
        partial(np.bincount, rows.groups, minlength=len(counts)),
        _broadcast_sum(counts.trials, tests),
    )
    shares, rates = counts.trials / test_trials, _broadcast_sum(counts.successes, tests) / test_trials
    label_shares = rows.trials / np.maximum(_broadcast_sum(rows.trials, rows.labels), 1.0)
    statistics = (sum_arms(rows.trials * label_shares) / shares - counts.trials) / (1.0 - shares)
    has_varying_share = _reject_tests(statistics, _broadcast_maximum(sum_arms(), tests) - 1.0, tests)
    shifts = np.nan_to_num(counts.successes / counts.trials - standardized_rates)
    shifts -= _broadcast_sum(shares * shifts, tests)
    binomial_variances = rates * (1.0 - rates) * (1.0 - shares) / counts.trials
    return has_varying_share & (shifts**2 > (MIN_VARIANCE_RATIO - 1.0) * binomial_variances)


def _reject_tests(statistics: Values, degrees: Values, tests: Values) -> Values:
    """Reject each arm's chi-squared statistic at its test's significance level, if any is so family-wise."""
    is_large = (degrees > 0) & (statistics >= MIN_VARIANCE_RATIO * degrees)
    p_values = compute_chi_squared_tail(np.where(is_large, statistics, 0.0), np.fmax(degrees, 1.0))
    p_values = p_values * (np.bincount(tests)[tests] - 1.0)
    return (p_values < FALSE_ALARM_RATE) & (p_values.min() < FALSE_ALARM_RATE / (tests.max() + 1))


def _broadcast_sum(values: Values, groups: Values) -> Values:
    """Return for each element the sum of `values` in its group."""
    return np.bincount(groups, values)[groups]


def _broadcast_maximum(values: Values, tests: Values) -> Values:
    """Return for each arm the maximum of `values` in its test, ignoring NaN."""
    return np.fmax.reduceat(values, np.flatnonzero(np.diff(tests, prepend=-1)))[tests]

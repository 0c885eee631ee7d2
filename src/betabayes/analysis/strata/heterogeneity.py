"""A test of whether the strata share one odds ratio, and an estimate that does not assume it."""

import numpy as np

from betabayes.analysis.strata.likelihood import compute_scores
from betabayes.analysis.strata.tables import select_shared_cells
from betabayes.core.validation import FloatArray
from betabayes.distributions.chi_squared import compute_chi_squared_tail

SIGNIFICANCE = 0.05
_STEP = 0.02  # of the finite differences in the log odds ratio
_LARGE_VARIANCE = 1e4  # Above this, the kurtosis is negligible, and its finite difference is noise.


def compute_mean_difference(cells: FloatArray) -> tuple[float, float]:
    """Return the mean of the strata's observed differences, weighted by trials, and its standard error.

    Each variance is at the stratum's pooled rate, as in the Cochran-Mantel-Haenszel test.
    """
    cells = cells[:, select_shared_cells(cells).any(0)]
    trials, control_trials, successes = cells[:2].sum(0), cells[2:].sum(0), cells[0] + cells[2]
    totals = trials + control_trials
    weights = totals / totals.sum()
    variances = successes * (totals - successes) / (np.maximum(totals - 1.0, 1.0) * trials * control_trials)
    return float(weights @ (cells[0] / trials - cells[2] / control_trials)), float(
        weights**2 @ variances
    ) ** 0.5


def compute_heterogeneity_p_value(cells: FloatArray, theta: float) -> float:
    """Return the p-value of Breslow and Day's statistic, or NaN for fewer than two informative strata.

    The statistic uses each table's exact conditional mean and variance at the common log odds ratio `theta`,
    with Tarone's correction for `theta` not being the maximum likelihood estimate. Sparse tables make it
    more or less variable than chi-squared, so the reference is scaled to its variance (Satterthwaite).
    """
    cells = cells[:, np.minimum(cells[:2], cells[:1:-1]).any(0)]
    scores = compute_scores(cells, theta + _STEP * np.arange(-2.0, 3.0)[:, None])
    variances = np.array([-1.0, 8.0, 0.0, -8.0, 1.0]) @ scores / (12.0 * _STEP)
    fourth_cumulants = np.array([1.0, -2.0, 0.0, 2.0, -1.0]) @ scores / (2.0 * _STEP**3)
    if (degrees := len(variances) - 1) < 1 or not (variances > 0).all():
        return np.nan
    statistic = (scores[2] ** 2 / variances).sum() - scores[2].sum() ** 2 / variances.sum()
    kurtoses = np.where(variances < _LARGE_VARIANCE, fourth_cumulants / variances**2, 0.0)
    # Negative kurtosis would narrow the reference, which is too liberal for a statistic with few values.
    scale = 1.0 + max(kurtoses @ (1.0 - variances / variances.sum()) ** 2, 0.0) / (2.0 * degrees)
    return float(compute_chi_squared_tail(max(statistic, 0.0) / scale, degrees / scale))

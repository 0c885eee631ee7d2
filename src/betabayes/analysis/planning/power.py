"""The probability that the best arm wins at one look."""

from betabayes.analysis.planning.allocation import Allocation
from betabayes.analysis.planning.arm_design import ArmDesign, reflect_distribution
from betabayes.analysis.planning.decision_boundary import compute_win_probability
from betabayes.analysis.planning.truncated_pmf import compute_binomial_pmf
from betabayes.distributions.arms import Arm
lazy from betabayes.analysis.planning.multi_arm import estimate_win_probability


def compute_power(
    allocation: Allocation, mean_trials: int, threshold: float, prior: Arm, lower_is_better: bool
) -> float:
    """Sum over all pairs of counts for two arms, and over quasi-random counts of the comparators for more."""
    rates, sizes = allocation.rates, allocation.compute_sizes(mean_trials)
    # Of two arms, the lower wins under `lower_is_better` exactly when the higher wins without it.
    if lower_is_better and len(rates) > 2:
        rates, prior = tuple(1.0 - rate for rate in rates), reflect_distribution(prior)
    order = sorted(range(len(rates)), key=rates.__getitem__)
    designs = [ArmDesign.from_prior(prior, sizes[arm]) for arm in order]
    pmfs = [compute_binomial_pmf(sizes[arm], rates[arm]) for arm in order]
    if len(rates) > 2:
        return estimate_win_probability(designs, pmfs, threshold)
    return compute_win_probability(designs[0], pmfs[0], designs[1], pmfs[1], threshold)

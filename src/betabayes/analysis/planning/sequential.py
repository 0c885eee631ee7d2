"""`decision_rates`: the operating characteristics and the calibration of a constant-threshold rule."""

from dataclasses import dataclass
from functools import cache
from math import log10
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from betabayes.analysis.planning import stopping_report  # noqa: F401  # registers the report
from betabayes.analysis.planning.result import PlanningResult
from betabayes.analysis.planning.search import find_smallest_integer
from betabayes.analysis.planning.stopping_models import ConstantThresholdModel, summarize_stopping
from betabayes.analysis.planning.stopping_probabilities import (
    Looks,
    compute_lattice_size,
    iterate_exact_wins,
    iterate_hybrid_wins,
    iterate_normal_wins,
    iterate_single_look_wins,
)
from betabayes.analysis.planning.validation import (
    MAX_LOOKS,
    MAX_THRESHOLD,
    RatePair,
    as_prior,
    as_rate_pair,
    as_sample_sizes,
    as_threshold,
)
from betabayes.core.arrays import copy_read_only
from betabayes.core.validation import as_scalar_level, check_condition
from betabayes.distributions.arms import Arm

type Method = Literal["auto", "exact", "normal"]

# Limits on the number of count pairs. The sum over looks bounds the time, and the last look the memory.
_MAX_AUTO_LATTICE_SIZE = 10**8
_MAX_LATTICE_SIZE = 2 * 10**9
_MAX_LOOK_LATTICE_SIZE = 6 * 10**7
# Calibration searches a logarithmic grid of 1 - threshold, rounded to three significant digits.
_GRID_POINTS_PER_DECADE = 400


@dataclass(frozen=True, eq=False, repr=False)
class DecisionRates(PlanningResult, ConstantThresholdModel):
    """The result of `decision_rates`.

    Attributes
    ----------
    rates : tuple of float
        The two true rates.
    looks : ndarray of shape (looks, 2)
        Cumulative sample size of each arm at each look.
    threshold : float
        The given or calibrated value that P(better) must exceed.
    prior : Beta or Mixture
        Prior of each arm.
    method : {"exact", "normal"}
        "normal" if any look used the normal approximation.
    stopped_by_look : ndarray of shape (looks,)
        Cumulative probability that either arm has won.
    wins_by_look : ndarray of shape (2, looks)
        Cumulative probability that each arm has won.
    expected_trials : float
        Expected total sample size of both arms when the test ends.

    Examples
    --------
    >>> round(decision_rates(rates=(0.19, 0.19), looks=[250, 500], threshold=0.95).expected_trials)
    951
    """


def decision_rates(
    *,
    rates: ArrayLike,
    looks: ArrayLike,
    threshold: float | None = None,
    false_winners: float | None = None,
    prior: Arm | None = None,
    method: Method = "auto",
) -> DecisionRates:
    """Compute the stopping probabilities of a two-arm test that stops once P(better) exceeds a constant.

    For the rule of `compare --over --looks`, use `plan_looks`.

    Parameters
    ----------
    rates
        The two true rates.
    looks
        Up to 1,000 cumulative sample sizes per arm, or pairs of sizes for unequal arms.
    threshold
        An arm wins if P(better) exceeds this value, which must be above 0.5.
    false_winners
        Instead of `threshold`, the maximum probability of a winner when both arms have the pooled rate.
        The lowest threshold that satisfies it is used.
    prior
        Prior of each arm. Default: Beta(1, 1).
    method
        "exact" sums over all pairs of counts, and "normal" uses the normal approximation. "auto" is exact
        up to 1e8 pairs; beyond that, only its early looks are exact.

    Returns
    -------
    DecisionRates
        Cumulative probabilities by look. None is simulated.

    Raises
    ------
    ValueError
        If an argument is out of range, `looks` decreases, both or neither of `threshold` and `false_winners`
        are given, no threshold satisfies `false_winners`, or the looks are too large for "exact".

    Examples
    --------
    >>> decision_rates(rates=(0.19, 0.19), looks=[250, 500, 750], threshold=0.95).stopped_by_look.round(3)
    array([0.099, 0.159, 0.201])
    """
    true_rates, sizes, prior = as_rate_pair(rates), _as_looks(looks), as_prior(prior)
    if (threshold is None) == (false_winners is None):
        raise ValueError("pass either threshold, like 0.95, or false_winners, like 0.05")
    if false_winners is not None:
        max_error_rate = as_scalar_level(false_winners, "false_winners")
        if true_rates[0] == true_rates[1]:
            return _calibrate_rule(true_rates[0], sizes, max_error_rate, prior, method)
        pooled_rate = float(np.average(true_rates, weights=sizes[-1]))
        threshold = _calibrate_rule(pooled_rate, sizes, max_error_rate, prior, method).threshold
    return _evaluate_rule(true_rates, sizes, as_threshold(threshold), prior, method)


def _as_looks(looks: ArrayLike) -> Looks:
    sizes = np.atleast_1d(as_sample_sizes("looks", looks))
    if sizes.shape[1:] not in ((), (2,)) or not 1 <= len(sizes) <= MAX_LOOKS:
        raise ValueError(
            f"looks must be from 1 to {MAX_LOOKS:,} sizes per arm, or pairs of sizes, "
            f"not an array of shape {sizes.shape}"
        )
    pairs = np.broadcast_to(sizes.reshape(len(sizes), -1), (len(sizes), 2))
    message = "looks are cumulative sizes, so they must not decrease, but {} is followed by {}"
    check_condition(pairs[1:] >= pairs[:-1], message.format, pairs[:-1], pairs[1:])
    if not pairs[-1].any():
        raise ValueError("the last of looks must have at least 1 trial, not 0")
    return [(int(first), int(second)) for first, second in pairs]


def _evaluate_rule(
    rates: RatePair, looks: Looks, threshold: float, prior: Arm, method: Method
) -> DecisionRates:
    is_exact = _should_use_exact_method(rates, looks, method)
    iterate_approximate_wins = iterate_normal_wins if method == "normal" else iterate_hybrid_wins
    iterate_wins = iterate_exact_wins if is_exact else iterate_approximate_wins
    if is_exact and len(looks) == 1:
        iterate_wins = iterate_single_look_wins
    wins_at_look = np.transpose(list(iterate_wins(rates, looks, threshold, prior)))
    return DecisionRates(
        rates=rates,
        looks=copy_read_only(looks, np.int64),
        threshold=threshold,
        prior=prior,
        method="exact" if is_exact else "normal",
        **summarize_stopping(wins_at_look, np.sum(looks, axis=1)),
    )


def _should_use_exact_method(rates: RatePair, looks: Looks, method: Method) -> bool:
    if method not in ("auto", "exact", "normal"):
        raise ValueError(f"method must be 'auto', 'exact' or 'normal', not {method!r}")
    lattice_size = compute_lattice_size(rates, looks)
    fits_in_memory = compute_lattice_size(rates, looks[-1:]) <= _MAX_LOOK_LATTICE_SIZE
    if method == "exact" and not (fits_in_memory and lattice_size <= _MAX_LATTICE_SIZE):
        raise ValueError(
            f"method='exact' supports up to {_MAX_LATTICE_SIZE:,} pairs of counts, and "
            f"{_MAX_LOOK_LATTICE_SIZE:,} at one look, but looks has {lattice_size:,}; use method='normal'"
        )
    # With rates of 0 or 1 the variance is 0, so the normal approximation is undefined.
    if method == "exact" or {*rates} <= {0.0, 1.0}:
        return True
    return method == "auto" and fits_in_memory and lattice_size <= _MAX_AUTO_LATTICE_SIZE


def _calibrate_rule(
    rate: float, looks: Looks, max_error_rate: float, prior: Arm, method: Method
) -> DecisionRates:
    # Find the lowest threshold that keeps the type I error rate within `max_error_rate`.
    min_index, max_index = (
        int(-_GRID_POINTS_PER_DECADE * log10(tail)) for tail in (0.49, 1.0 - MAX_THRESHOLD)
    )

    @cache
    def evaluate_grid_point(index: int, search_method: Method) -> DecisionRates:
        tail = float(f"{10 ** (-index / _GRID_POINTS_PER_DECADE):.3g}")
        return _evaluate_rule((rate, rate), looks, round(1.0 - tail, 12), prior, search_method)

    def find_grid_index(search_method: Method, initial_guess: float) -> int:
        def probe_index(index: int) -> tuple[bool, float]:
            error_rate = evaluate_grid_point(index, search_method).stopped_by_look[-1]
            ratio = max(error_rate, 1e-3 * max_error_rate) / max_error_rate
            return error_rate <= max_error_rate, 1.1 * _GRID_POINTS_PER_DECADE * log10(ratio)

        return find_smallest_integer(probe_index, min_index, max_index, initial_guess)

    # The normal approximation is cheap, and its solution saves most evaluations of the exact method.
    approximate_index = find_grid_index("normal", -_GRID_POINTS_PER_DECADE * log10(0.5 * max_error_rate))
    index = find_grid_index(method, approximate_index)
    if index == max_index:
        raise ValueError(
            f"no threshold up to {MAX_THRESHOLD} limits the false winner rate to {max_error_rate:g} "
            "for these looks"
        )
    return evaluate_grid_point(index, method)

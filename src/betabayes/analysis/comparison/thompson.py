"""Thompson sampling: allocate traffic to each arm in proportion to its probability of being best."""

from collections.abc import Hashable, Iterable
from functools import cache
from typing import cast

import numpy as np
from numpy.typing import NDArray

from betabayes.analysis.comparison.posteriors import compare_posteriors, get_test_shape
from betabayes.analysis.criteria import DecisionCriteria
from betabayes.core.validation import Seed, Values, as_generator, as_size
from betabayes.distributions.arms import MAX_ARMS, Arm, Arms, as_arms, generate_arm_names
from betabayes.distributions.beta import Beta
from betabayes.distributions.beta_binomial import draw_rates

_RESOLVABLE_SHAPES = (0.5, 1e10)
_MAX_ARGMAX_SIZE = 128  # for two arms and more draws than this, one comparison is faster than argmax


def traffic_shares(
    arms: Arms, *, lower_is_better: bool = False
) -> dict[Hashable, float | NDArray[np.float64]]:
    """Compute the fraction of the next trials that Thompson sampling allocates to each arm.

    Parameters
    ----------
    arms
        Posterior distributions, as for `compare`.
    lower_is_better
        If True, the best arm is the one with the lowest rate.

    Returns
    -------
    dict
        By arm name, its probability of being best.

    Raises
    ------
    ValueError
        If `arms` is invalid, as for `compare`.

    Examples
    --------
    >>> import betabayes as bb
    >>> round(bb.traffic_shares({"a": bb.Beta(1, 1), "b": bb.Beta(3, 1)})["b"], 6)
    0.75
    """
    return dict(
        compare_posteriors(as_arms(arms), DecisionCriteria(lower_is_better=lower_is_better)).prob_best
    )


def next_arm(
    arms: Arms, size: int | tuple[int, ...] | None = None, *, lower_is_better: bool = False, rng: Seed = None
) -> Hashable | NDArray[np.object_]:
    """Draw a rate from each posterior and return the best arm, which follows `traffic_shares`.

    Parameters
    ----------
    arms
        Posterior distributions, as for `compare`.
    size
        The number or shape of the draws. Default: one per test.
    lower_is_better
        If True, the best arm is the one with the lowest rate.
    rng
        A seed or a NumPy generator.

    Returns
    -------
    name or ndarray
        An arm's name; an array of names if `size` is given or the arms are arrays.

    Raises
    ------
    ValueError
        If `arms`, `size` or `rng` is invalid.

    Examples
    --------
    >>> import betabayes as bb
    >>> bb.next_arm({"a": bb.Beta(1, 99), "b": bb.Beta(99, 1)}, rng=1)
    'b'
    """
    sample_shape, generator = as_size(size), None if rng is None else as_generator(rng)
    if (
        isinstance(arms, Beta)
        and (shape := arms.shape)
        and 2 <= shape[0] <= MAX_ARMS
        and _has_resolvable_draws(arms)
    ):
        draws = arms._draw_samples(sample_shape, generator)
        if sample_shape:
            draws = np.moveaxis(draws, len(sample_shape), 0)
        return _get_default_names(shape[0]).take(_find_best_indices(draws, lower_is_better))
    named_arms = as_arms(arms)
    if all(map(_has_resolvable_draws, named_arms.values())):
        shape = sample_shape + get_test_shape(named_arms)
        betas = cast("Iterable[Beta]", named_arms.values())
        arm_draws = np.array([draw_rates(arm.alpha, arm.beta, shape, generator) for arm in betas])
        indices = _find_best_indices(arm_draws, lower_is_better)
    else:
        shares = np.cumsum(list(traffic_shares(named_arms, lower_is_better=lower_is_better).values()), axis=0)
        uniform = as_generator(generator).random(sample_shape + shares.shape[1:]) * shares[-1]
        indices = sum(uniform >= bound for bound in shares[:-1])
    return np.fromiter(named_arms, object).take(indices)


def _has_resolvable_draws(arm: Arm) -> bool:
    """Return whether `arm` is a Beta whose draws almost never round to a tie, as they do at 0 and 1."""
    return isinstance(arm, Beta) and arm._has_shapes_in(*_RESOLVABLE_SHAPES)


@cache
def _get_default_names(arm_count: int) -> NDArray[np.object_]:
    return np.fromiter(generate_arm_names(), object, arm_count)


def _find_best_indices(draws: Values, lower_is_better: bool) -> Values:
    """Return the index of the best draw along the first axis."""
    if len(draws) == 2 and draws.size > _MAX_ARGMAX_SIZE:
        return (draws[1] < draws[0] if lower_is_better else draws[1] > draws[0]).view(np.int8)
    return draws.argmin(0) if lower_is_better else draws.argmax(0)

"""Reduce observations along a last axis to counts of successes and failures."""

from typing import Any

import numpy as np

from betabayes.core.arrays import unwrap_scalar
from betabayes.core.validation import (
    Values,
    as_counts,
    as_float,
    as_fraction,
    as_integer,
    as_outcomes,
    check_condition,
    get_broadcast_shape,
    is_in_range,
)
from betabayes.kernels.integer_sum import MAX_TOTAL, sum_excess


def sum_outcomes(outcomes: Any, trials: Any) -> tuple[Values, Values]:
    """Count the successes and failures in Bernoulli `outcomes`, or binomial ones if `trials` is given."""
    if trials is not None:
        return _sum_counts(*as_counts(outcomes, trials, None))
    if (success_count := sum_excess(outcomes, 0, 1)) is not None:
        return success_count, outcomes.size - success_count
    values = as_outcomes(outcomes)
    # Without `axis`, NumPy counts several times faster.
    success_counts = np.count_nonzero(values, axis=-1 if values.ndim > 1 else None)
    return success_counts, values.shape[-1] - success_counts


def sum_waiting_times(successes: Any, trials: Any, failures: Any) -> tuple[Values, Values]:
    """Count the successes and failures in geometric or negative binomial waiting times."""
    if (trials is None) == (failures is None):
        raise ValueError(
            "give the waiting times as either trials, which count the successes, or failures, which do not"
        )
    success_counts = as_integer("successes", successes, minimum=1)
    waiting_times, min_time = (failures, 0.0) if trials is None else (trials, success_counts)
    if type(success_counts) is float and (total := _sum_integers(waiting_times, int(min_time))) is not None:
        return success_counts * waiting_times.size, float(total)
    if trials is not None:
        waiting_times = as_float("trials", trials)
        get_broadcast_shape(successes=success_counts, trials=waiting_times)
        message = "trials count the successes, so must be at least {}, not {}; did you mean failures?"
        check_condition(waiting_times >= success_counts, message.format, success_counts, waiting_times)
    return _sum_counts(*as_counts(success_counts, trials, failures))


def accumulate_counts(
    outcomes: Any, successes: Any, trials: Any, failures: Any, forget: Any
) -> tuple[Values, Values]:
    """Return successes and failures after each step t: total[t] = (1 - forget) total[t - 1] + count[t]."""
    if (outcomes is None) == (successes is None):
        raise ValueError("give either outcomes of 1 and 0, or successes with trials or failures")
    if outcomes is not None and trials is None and failures is None:
        outcomes, trials = as_outcomes(outcomes), 1.0
    success_counts, failure_counts = _broadcast_counts(
        *as_counts(successes if outcomes is None else outcomes, trials, failures)
    )
    discount = as_fraction("forget", forget)
    if np.ndim(discount) == 0 and discount == 0:
        return success_counts.cumsum(-1), failure_counts.cumsum(-1)
    discount = np.expand_dims(discount, -1)
    get_broadcast_shape(successes=success_counts, forget=discount)
    return compute_discounted_sums(success_counts, discount), compute_discounted_sums(
        failure_counts, discount
    )


def compute_discounted_sums(counts: Values, forget: Values) -> Values:
    """Return cumulative sums of `counts`, multiplied by 1 - `forget` before each step.

    `forget` may differ from step to step.
    """
    with np.errstate(divide="ignore"):
        totals, log_retention = (
            np.array(values, float) for values in np.broadcast_arrays(counts, np.log1p(-forget))
        )
    span = 1  # each pass doubles the number of steps summed in each total
    while np.any(retention := np.exp(log_retention[..., span:])):
        totals[..., span:] += retention * totals[..., :-span]
        log_retention[..., span:] += log_retention[..., :-span]
        span *= 2
    return totals


def _broadcast_counts(success_counts: Values, failure_counts: Values) -> tuple[Values, ...]:
    return tuple(np.broadcast_arrays(np.atleast_1d(success_counts), failure_counts))


def _sum_counts(success_counts: Values, failure_counts: Values) -> tuple[Values, Values]:
    success_counts, failure_counts = _broadcast_counts(success_counts, failure_counts)
    return unwrap_scalar(success_counts.sum(-1)), unwrap_scalar(failure_counts.sum(-1))


def _sum_integers(counts: Any, minimum: int) -> int | None:
    """Return the sum of `counts` - `minimum`, if those are non-negative integers that cannot overflow."""
    if not (type(counts) is np.ndarray and counts.ndim == 1 and counts.dtype.kind in "iu"):
        return None
    if (total := sum_excess(counts, minimum)) is not None:
        return total
    is_valid = is_in_range(counts, minimum, MAX_TOTAL / max(counts.size, 1))
    return int(counts.sum()) - minimum * counts.size if is_valid else None

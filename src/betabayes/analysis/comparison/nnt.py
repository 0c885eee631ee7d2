"""The number needed to treat, which is the reciprocal of the benefit over the control."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from betabayes.core.arrays import unwrap_scalar
from betabayes.core.validation import Values


class NumberNeededToTreat(NamedTuple):
    """How many subjects must get the arm in place of the control for one more good outcome.

    A negative value is a number needed to harm. Each value is an array if there are several tests.

    Attributes
    ----------
    estimate
        The reciprocal of the median benefit.
    best_case, worst_case
        The reciprocals of the ends of the benefit's interval.
    includes_infinity
        Whether the benefit's interval includes 0. If so, the interval runs from `best_case` up to infinity,
        and from minus infinity up to `worst_case`; it excludes the values between those two.

    Examples
    --------
    >>> compare([Beta(121, 881), Beta(142, 860)]).number_needed_to_treat("B")
    NumberNeededToTreat(estimate=47.7..., best_case=19.7..., worst_case=-116.7..., includes_infinity=True)
    """

    estimate: Values
    best_case: Values
    worst_case: Values
    includes_infinity: Values


def invert_difference(difference: Mapping[str, Values], lower_is_better: bool) -> NumberNeededToTreat:
    """Convert the low, median and high of an arm's rate minus the control's."""
    low, median, high = (np.asarray(difference[name]) for name in ("low", "median", "high"))
    if lower_is_better:
        low, median, high = 0.0 - high, 0.0 - median, 0.0 - low
    includes_infinity = (low <= 0) & (high >= 0)
    with np.errstate(divide="ignore", over="ignore"):
        estimate, best_case, worst_case = (unwrap_scalar(1.0 / value) for value in (median, high, low))
    return NumberNeededToTreat(
        estimate, best_case, worst_case, includes_infinity if low.shape else bool(includes_infinity)
    )


def format_nnt(value: float) -> str:
    """Format the magnitude of a number needed to treat or harm."""
    magnitude = abs(value)
    if magnitude >= 1e15:
        return "infinity"
    return f"{magnitude:,.{1 if magnitude < 9.95 else 0}f}"


def describe_nnt(nnt: NumberNeededToTreat) -> str:
    """Format a scalar `nnt`, with its interval in the order of Altman (BMJ, 1998)."""
    estimate, best_case, worst_case = map(format_nnt, nnt[:3])
    subject = "number needed to harm" if -np.inf < nnt.estimate < 0 else "number needed to treat"
    if nnt.includes_infinity:
        return (
            f"{subject} {estimate} (from {best_case} to benefit, through infinity, to {worst_case} to harm)"
        )
    low, high = (best_case, worst_case) if nnt.estimate > 0 else (worst_case, best_case)
    return f"{subject} {estimate} ({low} to {high})"

"""The distribution of the odds ratio of two independent rates."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from betabayes.core.arrays import unwrap_scalar
from betabayes.core.validation import Values
from betabayes.distributions.arms import Arm, ArmComponents, is_tabulated
from betabayes.distributions.contrast import Contrast
from betabayes.distributions.generic_types import ValueT
from betabayes.kernels.comparison.contrast_cdf import LOG_ODDS_RATIO


@dataclass(frozen=True, eq=False, repr=False)
class OddsRatio(Contrast[ValueT]):
    """The distribution of odds(arm) / odds(control), where odds(rate) = rate / (1 - rate).

    `Comparison.odds_ratio` returns it. It has the methods of `Contrast`, and 1 means equal rates.

    Examples
    --------
    >>> compare({"A": Beta(121, 881), "B": Beta(149, 853)}).odds_ratio("B").median()
    1.27255...
    """

    relative: bool = field(default=True, init=False)
    null_value = 1.0

    def mean(self) -> ValueT:
        """Compute the mean.

        Returns
        -------
        float or ndarray
            Infinite if the control has alpha <= 1 or the arm has beta <= 1; the median is always finite.

        Examples
        --------
        >>> OddsRatio(Beta(3, 4), Beta(6, 3)).mean()
        6.0
        """
        return unwrap_scalar(_compute_mean_odds(self.control, inverse=True) * _compute_mean_odds(self.arm))

    def __repr__(self) -> str:
        """Format the distribution for display.

        Returns
        -------
        str
            The parameters, with long arrays abbreviated.
        """
        return f"<odds ratio of {self.arm!r} to {self.control!r}>"

    @property
    def _kind(self) -> float:
        return LOG_ODDS_RATIO

    def _as_shift(self, name: str, value: ArrayLike) -> Values:
        with np.errstate(divide="ignore"):
            return unwrap_scalar(np.log(np.maximum(self._as_argument(name, value), 0.0)))

    def _from_shift(self, shift: Values) -> Values:
        return unwrap_scalar(np.exp(shift))


def _compute_mean_odds(arm: Arm, *, inverse: bool = False) -> Values:
    if is_tabulated(arm):
        from betabayes.distributions.tabulated_contrast import compute_mean_odds

        return compute_mean_odds(arm, inverse=inverse)
    alpha, beta, weight = ArmComponents.from_arm(arm)
    if inverse:
        alpha, beta = beta, alpha
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(weight > 0, weight * alpha / np.maximum(beta - 1.0, 0.0), 0.0).sum(-1)

"""The distribution of a stratified effect, as an odds ratio, a difference or a lift."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from betabayes.analysis.strata.baseline import Baseline
from betabayes.analysis.strata.posterior import LogOddsPosterior
from betabayes.core.arrays import unwrap_scalar
from betabayes.core.validation import FloatArray, as_float, as_level, as_probability
from betabayes.distributions.base import as_bounds

type Scale = Literal["odds_ratio", "difference", "lift"]


@dataclass(frozen=True, eq=False, repr=False)
class StratifiedEffect:
    """The posterior of an effect that is common to all strata. The methods broadcast over their arguments.

    Attributes
    ----------
    scale : {"odds_ratio", "difference", "lift"}
        A difference or lift is the odds ratio applied to each stratum's observed control rate, and averaged
        with the strata's trials as weights. 0.01 is one point, or a lift of 1%.

    Examples
    --------
    >>> result = compare_strata(successes={"A": [120], "B": [148]}, trials={"A": [1000], "B": [1000]})
    >>> round(result.odds_ratio("B").median(), 3)
    1.273
    """

    scale: Scale
    _posterior: LogOddsPosterior
    _baseline: Baseline

    def cdf(self, x: ArrayLike) -> Any:
        """Compute the cumulative distribution function.

        Parameters
        ----------
        x
            The points at which to evaluate.

        Returns
        -------
        float or ndarray
            P(effect <= x).
        """
        return _map_elements(lambda x: self._posterior.compute_tail(self._invert(x), -1.0), as_float("x", x))

    def sf(self, x: ArrayLike) -> Any:
        """Compute the survival function.

        Parameters
        ----------
        x
            The points at which to evaluate.

        Returns
        -------
        float or ndarray
            P(effect > x), accurate where 1 - cdf(x) rounds to 0.
        """
        return _map_elements(lambda x: self._posterior.compute_tail(self._invert(x), 1.0), as_float("x", x))

    def prob(self, *, above: ArrayLike | None = None, below: ArrayLike | None = None) -> Any:
        """Compute the probability of a tail or a range.

        Parameters
        ----------
        above, below
            The bounds, of which at least one is required.

        Returns
        -------
        float or ndarray
            P(above < effect < below).

        Raises
        ------
        ValueError
            If both bounds are None, or `above` exceeds `below`.
        """
        if (above is None) != (below is None):
            return self.sf(as_float("above", above)) if below is None else self.cdf(below)
        low, high = as_bounds(above, below)
        lower_tail = self.cdf(low)
        between = np.where(lower_tail < 0.5, self.cdf(high) - lower_tail, self.sf(low) - self.sf(high))
        return unwrap_scalar(np.maximum(between, 0.0))

    def ppf(self, p: ArrayLike) -> Any:
        """Compute quantiles.

        Parameters
        ----------
        p
            Probabilities of the lower tail.

        Returns
        -------
        float or ndarray
            The x at which cdf(x) is `p`.

        Raises
        ------
        ValueError
            If `p` is outside [0, 1].
        """
        probabilities = as_probability("p", as_float("p", p))
        return _map_elements(lambda p: self._convert(self._posterior.find_quantiles(p)), probabilities)

    def median(self) -> float:
        """Compute the median.

        Returns
        -------
        float
            ppf(0.5).
        """
        return float(self.ppf(0.5))

    def mean(self) -> float:
        """Compute the mean.

        Returns
        -------
        float
            The posterior mean on this scale.
        """
        return self._posterior.compute_expectation(self._convert)

    def interval(self, level: ArrayLike = 0.95) -> tuple[Any, Any]:
        """Compute the equal-tailed credible interval.

        Parameters
        ----------
        level
            The probability of the interval.

        Returns
        -------
        low, high : float or ndarray
            The endpoints.

        Raises
        ------
        ValueError
            If `level` is not between 0 and 1.
        """
        tail = 0.5 * (1.0 - as_level(level))
        low, high = self.ppf([tail, 1.0 - tail])  # one search finds both
        return unwrap_scalar(low), unwrap_scalar(high)

    def __repr__(self) -> str:
        """Format the distribution for display.

        Returns
        -------
        str
            The scale, the median and the 95% interval.
        """
        low, median, high = self.ppf([0.025, 0.5, 0.975])
        return f"<stratified {self.scale}: median {median:.4g}, 95% interval {low:.4g} to {high:.4g}>"

    def _convert(self, theta: FloatArray) -> FloatArray:
        return convert_log_odds(theta, self.scale, self._baseline)

    def _invert(self, x: FloatArray) -> FloatArray:
        if self.scale != "odds_ratio":
            return self._baseline.invert_effects(x, self.scale == "lift")
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(x, 0.0))


def convert_log_odds(theta: FloatArray, scale: Scale, baseline: Baseline) -> FloatArray:
    """Convert the log odds ratios `theta` to effects on `scale`."""
    return np.exp(theta) if scale == "odds_ratio" else baseline.convert_effects(theta, scale == "lift")


def _map_elements(function: Callable[[FloatArray], FloatArray], values: ArrayLike) -> Any:
    return unwrap_scalar(function(np.ravel(values)).reshape(np.shape(values)))

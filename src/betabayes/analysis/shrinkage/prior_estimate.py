"""The maximum-likelihood estimate of the groups' prior, with or without covariates."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import nan, sqrt

from betabayes.analysis.shrinkage.maximum_likelihood import RegressionStatus
from betabayes.analysis.shrinkage.regression_likelihood import Link
from betabayes.core.validation import as_scalar_level
from betabayes.distributions.beta import Beta


@dataclass(frozen=True, repr=False)
class PriorEstimate:
    """The fields of `PriorFit`, which documents them."""

    prior: Beta | None
    status: RegressionStatus
    mean: float
    weight: float
    log_likelihood: float
    groups: int
    coefficients: Mapping[str, float] = field(default=frozendict(), kw_only=True)
    standard_errors: Mapping[str, float] = field(default=frozendict(), kw_only=True)
    log_weight_standard_error: float = field(default=nan, kw_only=True, compare=False)
    link: Link | None = field(default=None, kw_only=True)
    degenerate_terms: tuple[str, ...] = field(default=(), kw_only=True)

    def compute_intervals(self, level: float = 0.95) -> dict[str, tuple[float, float]]:
        """Compute the coefficients' confidence intervals.

        Parameters
        ----------
        level
            The confidence level.

        Returns
        -------
        dict
            (low, high) by term. Each is a Student's t interval with groups - terms degrees of freedom, and
            the variance is multiplied by groups / (groups - terms). It is NaN without a degree of freedom.

        Raises
        ------
        ValueError
            If `level` is not in (0, 1).

        Examples
        --------
        >>> fit = fit_prior(successes=[2, 19, 14, 45], trials=60, covariates={"dose": [0, 1, 2, 3]})
        >>> [round(bound, 1) for bound in fit.compute_intervals(0.8)["dose"]]
        [0.3, 1.9]
        """
        level, residual_count, multiplier = as_scalar_level(level), self.groups - len(self.coefficients), nan
        if residual_count > 0:
            fraction = Beta(0.5, 0.5 * residual_count).ppf(level)  # t^2 / (t^2 + residual_count)
            multiplier = sqrt(self.groups * fraction / max(1.0 - fraction, 1e-300))
        radii = (multiplier * error for error in self.standard_errors.values())
        return {
            term: (value - radius, value + radius)
            for (term, value), radius in zip(self.coefficients.items(), radii, strict=True)
        }

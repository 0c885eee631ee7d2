"""The prior of an analysis: a Beta, a mixture of Betas, or the improper Haldane prior."""

from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from betabayes.core.counts import Counts
from betabayes.distributions.beta import Beta
lazy from betabayes.distributions.mixture import Mixture

# Limits on alpha and beta for a prior that is typed, saved or elicited.
SHAPE_RANGE = (1e-300, 1e15)


@dataclass(frozen=True)
class Prior:
    """A Beta prior, a mixture prior or the Haldane prior.

    Attributes
    ----------
    alpha, beta
        Shape parameters. Both are 0 for the Haldane prior, and NaN for a mixture.
    name
        "uniform", "jeffreys" or "haldane" if the prior was selected by name, and otherwise None.
    mixture
        The distribution if it is a mixture, and otherwise None.
    """

    alpha: float
    beta: float
    name: str | None = None
    mixture: Mixture[float] | None = None

    @classmethod
    def from_beta(cls, prior: object) -> Prior:
        """Convert a `prior` argument, raising `ValueError` unless it is one scalar `Beta`."""
        if not isinstance(prior, Beta) or prior.shape:
            raise ValueError(f"prior must be one Beta, like Beta(2, 2), not {prior!r:.60}")
        return cls(float(prior.alpha), float(prior.beta))

    @classmethod
    def from_distribution(cls, prior: object) -> Prior:
        """Convert a `prior` argument, raising `ValueError` unless it is one scalar `Beta` or `Mixture`."""
        if isinstance(prior, Beta):
            return cls.from_beta(prior)
        if not isinstance(prior, Mixture) or prior.shape:
            raise ValueError(f"prior must be one Beta or Mixture, like Beta(2, 2), not {prior!r:.60}")
        return cls(nan, nan, mixture=prior)

    @property
    def concentration(self) -> float:
        """The effective sample size: alpha + beta, or that of the Beta with a mixture's mean and variance."""
        return self.alpha + self.beta if self.mixture is None else self.mixture.weight

    def to_distribution(self, purpose: str) -> Beta[float] | Mixture[float]:
        """Convert to a distribution. For the Haldane prior, raise a `ValueError` that names `purpose`."""
        return self.to_beta(purpose) if self.mixture is None else self.mixture

    def to_beta(self, purpose: str) -> Beta[float]:
        """Convert to a `Beta`. For a mixture or Haldane, raise a `ValueError` that names `purpose`."""
        if self.mixture is not None:
            matched = self.match_moments()
            raise ValueError(
                f"{purpose} needs a single Beta as its prior, not a mixture; the Beta with the same mean and "
                f"variance has the shapes {matched.alpha:.4g},{matched.beta:.4g}"
            )
        if self.concentration == 0:
            raise ValueError(f"{purpose} needs a proper prior, which haldane is not; use uniform or jeffreys")
        return Beta(self.alpha, self.beta)

    def match_moments(self) -> Prior:
        """Return the Beta prior with the mean and variance of a mixture, or else this prior."""
        if self.mixture is None:
            return self
        return Prior.from_beta(Beta.from_mean_weight(self.mixture.mean(), self.mixture.weight))

    def get_components(self) -> Beta:
        """Return a proper prior's components as a 1-D array, which has one element for a Beta."""
        components: Any = Beta([self.alpha], [self.beta]) if self.mixture is None else self.mixture.components
        return components

    def compute_posterior(self, counts: Counts, discount: float = 1.0) -> Beta | Mixture:
        """Return one posterior per row of `counts`, after multiplying the counts by `discount`."""
        successes, failures = discount * counts.successes, discount * (counts.trials - counts.successes)
        if self.concentration > 0 or discount == 0:
            return self.to_distribution("a discount of 0").update(successes=successes, failures=failures)
        improper_rows = np.flatnonzero((counts.successes == 0) | (counts.successes == counts.trials))
        if improper_rows.size:
            row = improper_rows[0]
            raise ValueError(
                f"the haldane prior needs at least one success and one failure, but {counts.names[row]!r} "
                f"has {counts.successes[row]} of {counts.trials[row]}; use the uniform or jeffreys prior"
            )
        return Beta.from_counts(successes=successes, failures=failures)


UNIFORM = Prior(1.0, 1.0, "uniform")
JEFFREYS = Prior(0.5, 0.5, "jeffreys")
HALDANE = Prior(0.0, 0.0, "haldane")
NAMED_PRIORS = frozendict({str(prior.name): prior for prior in (UNIFORM, JEFFREYS, HALDANE)})


def resolve_prior(prior: Beta | Mixture | Prior | str) -> Prior:
    """Convert a `prior` argument that may also be a key of `NAMED_PRIORS`."""
    if not isinstance(prior, str):
        return prior if isinstance(prior, Prior) else Prior.from_distribution(prior)
    if prior.lower() not in NAMED_PRIORS:
        raise ValueError(
            f"prior must be one Beta or Mixture, or one of {', '.join(NAMED_PRIORS)}, not {prior!r:.60}"
        )
    return NAMED_PRIORS[prior.lower()]


def check_prior_shapes(alpha: ArrayLike, beta: ArrayLike) -> None:
    """Raise `ValueError` unless all the shapes are in `SHAPE_RANGE`."""
    low, high = SHAPE_RANGE
    for shape in np.append(alpha, beta).tolist():
        if not low <= shape <= high:
            raise ValueError(f"the prior's shapes must be positive, from {low:g} to {high:g}, not {shape:g}")


def get_alternative_priors(prior: Prior) -> list[Prior]:
    """Return the reference priors that differ from `prior`. Haldane is excluded: it fails on 0 of n."""
    return [other for other in (UNIFORM, JEFFREYS) if (other.alpha, other.beta) != (prior.alpha, prior.beta)]

"""Distributions over the shared prior's mean and spread.

Each has a spread parameter `tau`, in which its density and the likelihood are even and smooth at 0.
"""

from collections.abc import Callable, Mapping
from math import log, sqrt
from typing import Literal

import numpy as np

from betabayes.analysis.shrinkage.marginal_likelihood import MarginalLikelihood, compute_shapes
from betabayes.core.validation import FloatArray

HyperpriorName = Literal["scaled", "gelman"]

_MAX_ITERATIONS = 100
_MAX_LOGIT_STEP = 4.0
_MODE_TOLERANCE = 0.01  # in standard deviations; the mode only centers a grid
_MIN_INFORMATION = 0.25  # that of Beta(0.5, 0.5); bounds the width assumed for a flat posterior


class ScaledHyperprior:
    """mean ~ Beta(0.5, 0.5) and tau = sqrt(1 / alpha + 1 / beta) ~ HalfNormal(1), independently.

    tau is approximately the sd of the groups' logits. `tau_precision` is the reciprocal of the smallest tau
    that the counts can resolve.
    """

    max_tau = 1e3

    def __init__(self, likelihood: MarginalLikelihood) -> None:
        self._likelihood = likelihood
        successes, failures = likelihood.total_successes, likelihood.total_failures
        self.tau_precision = sqrt(successes * failures / (successes + failures) + 2.0)
        self._initial_logit = log((successes + 0.5) / (failures + 0.5))

    def compute_concentration(self, logit: FloatArray, tau: FloatArray) -> FloatArray:
        return (2.0 + 2.0 * np.cosh(logit)) / (tau * tau)

    def compute_tau(self, logit: FloatArray, concentration: FloatArray) -> FloatArray:
        return np.sqrt((2.0 + 2.0 * np.cosh(logit)) / concentration)

    def compute_log_density(self, logit: FloatArray, tau: FloatArray) -> FloatArray:
        return -np.logaddexp(0.5 * logit, -0.5 * logit) - 0.5 * tau * tau

    def find_modes(self, tau: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the posterior mode of the logit at each `tau`, and the negative second derivative there."""
        logit, information = np.full(len(tau), self._initial_logit), np.empty(len(tau))
        low, high, active = np.full(len(tau), -np.inf), np.full(len(tau), np.inf), np.arange(len(tau))
        for _ in range(_MAX_ITERATIONS):
            current = logit[active]
            gradient, curvature = self._compute_derivatives(current, tau[active])
            information[active] = np.maximum(-curvature, _MIN_INFORMATION)
            step = np.clip(gradient / np.maximum(-curvature, 1e-6), -_MAX_LOGIT_STEP, _MAX_LOGIT_STEP)
            low[active[step > 0]], high[active[step < 0]] = current[step > 0], current[step < 0]
            proposal = current + step
            out_of_bracket = (proposal != current) & ((proposal <= low[active]) | (proposal >= high[active]))
            proposal[out_of_bracket] = 0.5 * (low[active[out_of_bracket]] + high[active[out_of_bracket]])
            logit[active] = proposal
            active = active[np.abs(proposal - current) * np.sqrt(information[active]) > _MODE_TOLERANCE]
            if not active.size:
                return logit, information
        raise ArithmeticError(f"the prior's mean did not converge in {_MAX_ITERATIONS} iterations")

    def _compute_derivatives(self, logit: FloatArray, tau: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the first and second derivatives of the log posterior with respect to `logit`."""
        first_derivatives, second_derivatives = self._likelihood.compute_log_shape_derivatives(
            logit, self.compute_concentration(logit, tau)
        )
        mean, complement = compute_shapes(logit, 1.0)
        # The derivatives of log(alpha), log(beta) and log(alpha + beta) at a constant tau.
        slopes = np.column_stack([mean, -complement, mean - complement])
        curvature = mean * complement * (first_derivatives @ [1.0, 1.0, 2.0] - 1.0) + (
            slopes**2 * second_derivatives
        ).sum(axis=1)
        gradient = (slopes * first_derivatives).sum(axis=1) + 0.5 * (complement - mean)
        return gradient, curvature


class GelmanHyperprior:
    """p(alpha, beta) ~ (alpha + beta)^(-5/2), which is uniform in the mean and tau = (alpha + beta)^(-1/2).

    The posterior is proper only if a group has both successes and failures.
    """

    max_tau = 1e15

    def __init__(self, likelihood: MarginalLikelihood) -> None:
        if not likelihood.mixed_group_count:
            raise ValueError(
                "the hyperprior 'gelman' gives no posterior unless a group has both successes and failures; "
                "use the hyperprior 'scaled'"
            )
        self._likelihood = likelihood
        self.tau_precision = sqrt(max(likelihood.total_successes + likelihood.total_failures, 2.0))

    def compute_concentration(self, logit: FloatArray, tau: FloatArray) -> FloatArray:
        return tau**-2.0

    def compute_tau(self, logit: FloatArray, concentration: FloatArray) -> FloatArray:
        return concentration**-0.5

    def compute_log_density(self, logit: FloatArray, tau: FloatArray) -> FloatArray:
        return -np.logaddexp(0.0, logit) - np.logaddexp(0.0, -logit)

    def find_modes(self, tau: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the posterior mode of the logit at each `tau`, and the negative second derivative there."""
        return self._likelihood.compute_profile(tau**-2.0, pseudocount=1.0)[:2]


type Hyperprior = ScaledHyperprior | GelmanHyperprior

HYPERPRIORS: Mapping[str, Callable[[MarginalLikelihood], Hyperprior]] = frozendict(
    scaled=ScaledHyperprior, gelman=GelmanHyperprior
)

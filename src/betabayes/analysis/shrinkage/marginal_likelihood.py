"""The beta-binomial likelihood of a prior, given the successes and failures of many groups.

A prior is parameterized by `logit`, the log odds of its mean, and `concentration`, which is alpha + beta.
The log-likelihood is a sum of smooth functions of the successes, of the failures and of the trials. A Gauss
rule with ten nodes per octave of each count therefore replaces the sum over groups, except where very large
counts cause cancellation.
"""

from typing import Any, NamedTuple

import numpy as np

from betabayes.core.arrays import iterate_chunks
from betabayes.core.quadrature import compute_octave_rule
from betabayes.core.validation import FloatArray
from betabayes.kernels import likelihood_ufuncs
from betabayes.kernels.beta_binomial.likelihood import compute_remainder

# Numerically equivalent to infinity for any valid count, and its square does not overflow.
MAX_CONCENTRATION = 1e60
# Bounds the optimal logit, which is infinite if there are no successes or no failures.
MAX_LOGIT = 80.0

_EPSILON = 2e-16
_MAX_ERROR_PER_GROUP = 1e-9
_MAX_ITERATIONS = 200
_SIGNS = np.array([1.0, 1.0, -1.0])  # of the terms for successes, failures and trials


class Profile(NamedTuple):
    """The profile likelihood at each concentration.

    `logit` is the maximizer and `information` the negative second derivative there. `slope` is the derivative
    with respect to log(concentration), and `slope_error` its rounding error.
    """

    logit: FloatArray
    information: FloatArray
    slope: FloatArray
    slope_error: FloatArray


def compute_shapes(logit: Any, concentration: Any) -> tuple[Any, Any]:
    """Return alpha and beta."""
    return concentration / (1.0 + np.exp(-logit)), concentration / (1.0 + np.exp(logit))


class MarginalLikelihood:
    """The log-likelihood relative to the saturated model. Row i represents `frequencies[i]` equal groups.

    Each quantity is a leading term, which grows with the counts, plus a Stirling correction. A mixed group
    has both successes and failures.
    """

    def __init__(
        self, successes: FloatArray, failures: FloatArray, frequencies: FloatArray | None = None
    ) -> None:
        self._successes, self._failures, self._frequencies = successes, failures, frequencies
        rules = [
            _compress_counts(counts, frequencies) for counts in (successes, failures, successes + failures)
        ]
        self._nodes = np.concatenate([nodes for nodes, _ in rules])
        self._rule_indices = np.repeat(np.arange(3), [len(nodes) for nodes, _ in rules])
        self._weights = np.concatenate([weights for _, weights in rules]) * (self._rule_indices == np.c_[:3])
        self._min_count = min(1.0, float(self._nodes.min()))
        self.group_count = float(self._weights[2].sum())
        self.total_successes = float(self._sum_groups(successes))
        self.total_failures = float(self._sum_groups(failures))
        self.mixed_group_count = float(self._sum_groups((successes > 0) & (failures > 0)))
        self.fraction_with_successes = float(self._weights[0].sum()) / self.group_count
        self.max_trials = float(rules[2][0].max())
        self._error_tolerance = _MAX_ERROR_PER_GROUP * min(self.group_count, len(successes))
        with np.errstate(divide="ignore"):
            pooled_logit = np.log(self.total_successes) - np.log(self.total_failures)
        self.pooled_logit = float(np.clip(pooled_logit, -MAX_LOGIT, MAX_LOGIT))
        self._pooled_slope, self.pooled_log_likelihood = self._compute_exact_terms(
            self.pooled_logit, MAX_CONCENTRATION
        )

    def compute_saturated_log_likelihood(self) -> float:
        """Return the binomial log-likelihood with each group's rate equal to its observed rate."""
        return -float(self._apply_rules(_compute_factorial_remainders(self._nodes)[None])[0] @ _SIGNS)

    def compute_concentration_bounds(self) -> tuple[float, float]:
        """Return (low, high). The profile increases below low, and is quadratic in 1 / c for c above high."""
        low = 0.02 * self._min_count * self.mixed_group_count / self.group_count
        high = 100.0 * max(1.0, float(np.max(self._nodes / self._expand_shapes(self.pooled_logit, 1.0))))
        return low / (1.0 + np.log1p(self.max_trials)), high

    def compute_overdispersion_score(self) -> float:
        """Return the normalized score for 1 / concentration at 0. It is positive for overdispersed counts."""
        shapes = self._expand_shapes(self.pooled_logit, MAX_CONCENTRATION)
        terms = self._apply_rules(0.5 * self._nodes / shapes)[0]
        return float((-self._pooled_slope - terms @ _SIGNS) / terms.sum())

    def compute_log_likelihood(self, logit: FloatArray, concentration: FloatArray) -> FloatArray:
        """Return the log-likelihood of each prior."""
        chunks = iterate_chunks(len(logit), len(self._nodes))
        return np.concatenate([self._evaluate_chunk(logit[rows], concentration[rows]) for rows in chunks])

    def estimate_rounding_error(self, logit: float, concentration: float) -> float:
        """Return the approximate absolute error of `compute_log_likelihood` near this prior."""
        _, _, error = self._approximate_terms(np.array([logit]), np.array([concentration]))
        return min(float(error[0]), self._error_tolerance)

    def compute_profile(
        self,
        concentration: FloatArray,
        initial_logit: float | None = None,
        *,
        pseudocount: float | FloatArray = 0.0,
    ) -> Profile:
        """Maximize likelihood * (mean * (1 - mean)) ** `pseudocount` over the mean, by Newton's method.

        An array `pseudocount` of (a, b, 0) gives the mean the exponent a, and its complement b.

        The log-likelihood is concave in the mean. The iteration is not delegated to `core.root_finding`,
        because its last evaluation also supplies the information and the slope.
        """
        size = len(concentration)
        logit = np.full(size, self.pooled_logit if initial_logit is None else initial_logit)
        low, high = np.full(size, -np.inf), np.full(size, np.inf)
        for _ in range(_MAX_ITERATIONS):
            derivatives = self._compute_derivatives(logit, concentration)
            first_terms, second_terms = (self._apply_rules(terms) + pseudocount for terms in derivatives[:2])
            mean, complement = compute_shapes(logit, 1.0)
            information = complement * complement * second_terms[:, 0] + mean * mean * second_terms[:, 1]
            step = np.clip(
                (complement * first_terms[:, 0] - mean * first_terms[:, 1]) / information, -2.0, 2.0
            )
            low, high = np.where(step > 0, logit, low), np.where(step < 0, logit, high)
            next_logit = np.clip(logit + step, -MAX_LOGIT, MAX_LOGIT)
            converged = np.abs(next_logit - logit) < 1e-12 / self._min_count  # counts below 1 lose precision
            if converged.all():
                leading, correction = map(self._apply_rules, derivatives[2:])
                slope = (leading + correction) @ _SIGNS
                return Profile(next_logit, information, slope, -_EPSILON * leading.sum(axis=1))
            out_of_bracket = ~converged & ((next_logit <= low) | (next_logit >= high))
            next_logit[out_of_bracket] = 0.5 * (low[out_of_bracket] + high[out_of_bracket])
            logit = next_logit
        raise ArithmeticError(f"the prior's mean did not converge in {_MAX_ITERATIONS} iterations")

    def compute_log_shape_derivatives(
        self, logit: FloatArray, concentration: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the first and second derivatives by the logs of alpha, beta and their sum, in columns."""
        first_terms, second_terms = map(
            self._apply_rules, self._compute_derivatives(logit, concentration)[:2]
        )
        return first_terms * _SIGNS, (first_terms - second_terms) * _SIGNS

    def compute_exact_slope(self, logit: float, concentration: float) -> float:
        """Return the derivative with respect to log(concentration), summed over all groups."""
        correction = self._apply_rules(self._compute_derivatives(logit, concentration)[3])
        return self._compute_exact_terms(logit, concentration)[0] + float(correction[0] @ _SIGNS)

    def _evaluate_chunk(self, logit: FloatArray, concentration: FloatArray) -> FloatArray:
        leading, correction, error = self._approximate_terms(logit, concentration)
        inaccurate_indices = np.flatnonzero(error > self._error_tolerance)
        for rows in iterate_chunks(len(inaccurate_indices), len(self._successes)):
            indices = inaccurate_indices[rows]
            _, exact_terms = self._compute_exact_terms(logit[indices, None], concentration[indices, None])
            leading[indices] = exact_terms
        return leading + correction

    def _approximate_terms(
        self, logit: FloatArray, concentration: FloatArray
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the leading term, in the form with less cancellation, the correction and the error."""
        terms = likelihood_ufuncs.compute_log_rising_term(
            self._expand_shapes(logit, concentration), self._nodes
        )
        small_shape_form, large_shape_form, correction = map(self._apply_rules, terms)
        _, deviance = likelihood_ufuncs.compute_deviances(
            *compute_shapes(logit, MAX_CONCENTRATION), self.total_successes, self.total_failures
        )
        binomial = self.pooled_log_likelihood - deviance
        small_form_norm = small_shape_form.sum(axis=1)
        large_form_norm = large_shape_form.sum(axis=1) - binomial
        leading = np.where(
            small_form_norm < large_form_norm, small_shape_form @ _SIGNS, large_shape_form @ _SIGNS + binomial
        )
        return leading, correction @ _SIGNS, _EPSILON * np.minimum(small_form_norm, large_form_norm)

    def _compute_exact_terms(self, logit: Any, concentration: Any) -> tuple[Any, Any]:
        """Return the leading terms of the slope and of the log-likelihood, summed over all groups."""
        alpha, beta = compute_shapes(logit, concentration)
        deviances = likelihood_ufuncs.compute_deviances(alpha, beta, self._successes, self._failures)
        prior_deviance, data_deviance = map(self._sum_groups, deviances)
        return -prior_deviance, -(prior_deviance + data_deviance)

    def _compute_derivatives(self, logit: Any, concentration: Any) -> Any:
        shapes = self._expand_shapes(logit, concentration)
        return likelihood_ufuncs.compute_log_rising_derivatives(shapes, self._nodes)

    def _expand_shapes(self, logit: Any, concentration: Any) -> FloatArray:
        """Return, for each prior and node, the matching one of alpha, beta and alpha + beta."""
        shapes = np.column_stack([*compute_shapes(logit, concentration), concentration])
        return shapes.take(self._rule_indices, axis=1)

    def _apply_rules(self, terms: FloatArray) -> FloatArray:
        return np.einsum("ij,kj->ik", terms, self._weights)

    def _sum_groups(self, values: Any) -> Any:
        return (values if self._frequencies is None else values * self._frequencies).sum(axis=-1)


def compute_saturated_log_likelihood(successes: FloatArray, failures: FloatArray) -> float:
    """Return what the method of the same name does, without the cost of building a `MarginalLikelihood`."""
    columns = (successes, failures, successes + failures)
    return -float(_SIGNS @ [_compute_factorial_remainders(counts[counts > 0]).sum() for counts in columns])


def _compute_factorial_remainders(counts: FloatArray) -> FloatArray:
    """Return log(k!) - k log(k) + k for each count k."""
    return 0.5 * np.log(2.0 * np.pi * counts) + compute_remainder(counts)


def _compress_counts(counts: FloatArray, frequencies: FloatArray | None) -> tuple[FloatArray, FloatArray]:
    """Return nodes and weights that give the sum of a smooth function over the positive `counts`."""
    if frequencies is None:
        nodes, occurrences = np.unique(counts, return_counts=True)
        weights = occurrences.astype(float)
    else:
        nodes, inverse = np.unique(counts, return_inverse=True)
        weights = np.bincount(inverse, frequencies).astype(float)
    is_positive = (nodes > 0) & (weights > 0)
    nodes, weights = nodes[is_positive], weights[is_positive]
    return compute_octave_rule(nodes, weights)

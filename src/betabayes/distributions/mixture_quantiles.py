"""Quantiles of a Beta mixture, bracketed by the quantiles of its components."""

import numpy as np

from betabayes.core.arrays import broadcast_and_flatten, unwrap_scalar
from betabayes.core.root_finding import search_bracket, select_backend
from betabayes.core.validation import Values
from betabayes.distributions.beta_base import BetaBase
from betabayes.distributions.mixture_moments import compute_log_weighted_sum
from betabayes.kernels import ufuncs


def refine_quantiles(
    components: BetaBase, log_weights: Values, component_quantiles: Values, log_p: Values, upper: float
) -> Values:
    """Solve log tail(x) = `log_p` between the extremes of `component_quantiles`, along its last axis."""
    shape, component_count = component_quantiles.shape[:-1], component_quantiles.shape[-1]
    a, b, log_weights, quantiles = (
        broadcast_and_flatten(values, shape, component_count)
        for values in (components.alpha, components.beta, log_weights, component_quantiles)
    )
    log_p = broadcast_and_flatten(log_p, shape)

    def compute_step(x: Values, active_indices: Values) -> tuple[Values, Values]:
        """Apply Newton's method to the logarithm of the smaller tail."""
        arguments, target_log_p = (a[active_indices], b[active_indices], x[:, None]), log_p[active_indices]
        log_tail = compute_log_weighted_sum(
            log_weights[active_indices], ufuncs.compute_cdf(*arguments, upper, 1.0)
        )
        log_density = compute_log_weighted_sum(
            log_weights[active_indices], ufuncs.compute_pdf(*arguments, 1.0)
        )
        is_larger_tail = target_log_p > -np.log(2)
        actual, expected = (
            np.where(is_larger_tail, np.log(-np.expm1(value)), value) for value in (log_tail, target_log_p)
        )
        residual = np.where(is_larger_tail == upper, actual - expected, expected - actual)
        step = -residual * np.exp(actual - log_density)
        return residual >= 0, np.where(
            np.abs(residual) < 4e-16, 0.0, np.where(np.abs(step) > 0, step, np.nan)
        )

    initial_quantiles = np.take_along_axis(quantiles, log_weights.argmax(-1)[:, None], -1)[:, 0]
    with select_backend(shape):
        roots = search_bracket(compute_step, quantiles.min(-1), quantiles.max(-1), initial_quantiles)
        return unwrap_scalar(roots.reshape(shape))

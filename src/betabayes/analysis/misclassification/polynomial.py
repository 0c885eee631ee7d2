"""The exact likelihood of a true rate for moderate counts, as a polynomial in the rate.

Expanding the binomial likelihood over the i true positives and j false negatives, and integrating out the
sensitivity and the specificity, gives terms u(i) v(j) h(i + j) rate^(i + j) (1 - rate)^(trials - i - j).
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from betabayes.core.arrays import iterate_chunks
from betabayes.core.density_table import LogDensity
from betabayes.core.peak_quadrature import sum_log_terms
from betabayes.core.validation import FloatArray

_MAX_TERM_COUNT = 8_000_000  # above this, quadrature is faster
_TYPICAL_EVALUATION_COUNT = 250


def is_polynomial_faster(positives: float, negatives: float) -> bool:
    """Return whether the counts are integers for which the expansion takes less time than quadrature."""
    term_count = (positives + negatives + 1.0) * (min(positives, negatives) + _TYPICAL_EVALUATION_COUNT)
    return positives.is_integer() and negatives.is_integer() and term_count <= _MAX_TERM_COUNT


def build_log_likelihood(
    positives: int, negatives: int, sensitivity: tuple[float, float], specificity: tuple[float, float]
) -> LogDensity:
    """Return the log likelihood as a function of logit(rate), given the shapes of the two Betas."""
    trials = positives + negatives

    def compute_log_splits(count: int, first_shape: float, second_shape: float) -> FloatArray:
        log_factorials = _compute_log_rising(1.0, count)
        first, second = (
            _compute_log_rising(shape, count) - log_factorials for shape in (first_shape, second_shape)
        )
        return first + second[::-1]

    log_coefficients = _convolve_logs(
        compute_log_splits(positives, sensitivity[0], specificity[1]),
        compute_log_splits(negatives, sensitivity[1], specificity[0]),
    )
    log_coefficients -= _compute_log_rising(sum(sensitivity), trials)
    log_coefficients -= _compute_log_rising(sum(specificity), trials)[::-1]
    powers = np.arange(trials + 1.0)

    def compute_log_likelihood(logits: FloatArray) -> FloatArray:
        log_rates, log_complements = -np.logaddexp(0.0, [-logits, logits])[..., None]
        return np.concatenate(
            [
                sum_log_terms(
                    log_coefficients + powers * log_rates[rows] + powers[::-1] * log_complements[rows]
                )
                for rows in iterate_chunks(len(logits), trials + 1, 32_768)
            ]
        )

    return compute_log_likelihood


def _compute_log_rising(shape: float, count: int) -> FloatArray:
    """Return log(Gamma(`shape` + k) / Gamma(`shape`)) for k from 0 to `count`."""
    return np.concatenate([[0.0], np.cumsum(np.log(shape + np.arange(count)))])


def _convolve_logs(first: FloatArray, second: FloatArray) -> FloatArray:
    shorter, longer = sorted((first, second), key=len)
    windows = sliding_window_view(np.pad(longer, len(shorter) - 1, constant_values=-np.inf), len(shorter))
    chunks = iterate_chunks(len(windows), len(shorter), 32_768)
    return np.concatenate([sum_log_terms(windows[rows] + shorter[::-1]) for rows in chunks])

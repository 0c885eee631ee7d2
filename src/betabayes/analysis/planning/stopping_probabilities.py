"""The probability that each of two arms wins at each look, when a test stops at the first win."""

from collections.abc import Generator, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from math import ceil, erfc, inf, prod, sqrt
from typing import NamedTuple

import numpy as np

from betabayes.analysis.planning.arm_design import ArmDesign
from betabayes.analysis.planning.decision_boundary import compute_win_probability, find_win_boundary
from betabayes.analysis.planning.normal_bounds import compute_normal_bounds
from betabayes.analysis.planning.truncated_pmf import TruncatedPmf, compute_binomial_pmf, get_binomial_support
from betabayes.analysis.planning.validation import RatePair
from betabayes.core.validation import Values
from betabayes.distributions.arms import Arm
from betabayes.kernels.coefficients import PANEL_INTEGRALS, PANEL_NODES

type SizePair = tuple[int, int]
type Looks = Sequence[SizePair]
type WinProbabilityPair = tuple[float, float]

_MAX_HYBRID_LATTICE_SIZE = 10**7
_MAX_Z_SCORE = 8.0
# A look whose increment has a smaller standardized sd is treated as a repeat of the previous look.
_MIN_INCREMENT_SD = 3e-3


class ContinuationState(NamedTuple):
    """For each pair of counts in `supports`, the probability of reaching it at `sizes` without stopping."""

    probabilities: Values
    supports: Sequence[range]
    sizes: SizePair


def compute_lattice_size(rates: RatePair, looks: Looks) -> int:
    """Return the number of count pairs that `iterate_exact_wins` evaluates."""
    return sum(prod(map(len, map(get_binomial_support, sizes, rates, strict=True))) for sizes in looks)


def iterate_hybrid_wins(
    rates: RatePair, looks: Looks, threshold: float, prior: Arm
) -> Iterator[WinProbabilityPair]:
    """Use the exact method for early looks, whose counts may be small, and then the normal approximation."""
    cumulative_sizes = accumulate(compute_lattice_size(rates, [sizes]) for sizes in looks)
    exact_count = sum(size <= _MAX_HYBRID_LATTICE_SIZE for size in cumulative_sizes)
    if exact_count and 0.0 < _compute_difference_variance(rates, looks[exact_count - 1]) < inf:
        state = yield from iterate_exact_wins(rates, looks[:exact_count], threshold, prior)
        yield from iterate_normal_wins(rates, looks[exact_count:], threshold, prior, state)
    else:
        yield from iterate_normal_wins(rates, looks, threshold, prior)


def iterate_single_look_wins(
    rates: RatePair, looks: Looks, threshold: float, prior: Arm
) -> Iterator[WinProbabilityPair]:
    """Sum along the boundary, since the counts of one look are independent and need no joint pmf."""
    first, second = (
        (ArmDesign.from_prior(prior, size), compute_binomial_pmf(size, rate))
        for size, rate in zip(looks[0], rates, strict=True)
    )
    first_wins = compute_win_probability(*second, *first, threshold)
    is_symmetric = rates[0] == rates[1] and looks[0][0] == looks[0][1]
    yield first_wins, first_wins if is_symmetric else compute_win_probability(*first, *second, threshold)


def iterate_exact_wins(
    rates: RatePair, looks: Looks, threshold: float, prior: Arm
) -> Generator[WinProbabilityPair, None, ContinuationState]:
    """Propagate the joint pmf of the counts between looks, removing the mass of the pairs that stop."""
    find_boundary = lru_cache(2)(find_win_boundary)  # arms of equal size and rate share one boundary
    state = ContinuationState(np.ones((1, 1)), (range(1), range(1)), (0, 0))
    for sizes in looks:
        state = _advance_state(state, rates, sizes)
        first, second = (ArmDesign.from_prior(prior, size) for size in sizes)
        first_counts, second_counts = (np.arange(support.start, support.stop) for support in state.supports)
        first_wins = first_counts[:, None] >= find_boundary(second, first, state.supports[1], threshold)
        second_wins = second_counts >= find_boundary(first, second, state.supports[0], threshold)[:, None]
        yield float(state.probabilities[first_wins].sum()), float(state.probabilities[second_wins].sum())
        state.probabilities[first_wins | second_wins] = 0.0
    return state


def _advance_state(state: ContinuationState, rates: RatePair, sizes: SizePair) -> ContinuationState:
    """Convolve each axis with the binomial pmf of that arm's new trials.

    The convolution is circular, but the mass that wraps around lies outside the supports, so is negligible.
    """
    supports = list(map(get_binomial_support, sizes, rates, strict=True))
    row_kernel, column_kernel = (
        _build_kernel(
            compute_binomial_pmf(sizes[arm] - state.sizes[arm], rates[arm]),
            state.supports[arm],
            supports[arm],
        )
        for arm in range(2)
    )
    column_spectrum = np.fft.rfft(column_kernel)
    # A smooth kernel attenuates all but the lowest frequencies.
    bandwidth = np.flatnonzero(np.abs(column_spectrum) > 1e-13)[-1] + 1
    spectrum = (
        np.fft.rfft(state.probabilities, len(column_kernel))[:, :bandwidth] * column_spectrum[:bandwidth]
    )
    spectrum = np.fft.fft(spectrum, len(row_kernel), axis=0) * np.fft.fft(row_kernel)[:, None]
    spectrum = np.fft.ifft(spectrum, axis=0)[: len(supports[0])]
    return ContinuationState(
        np.fft.irfft(spectrum, len(column_kernel))[:, : len(supports[1])], supports, sizes
    )


def _build_kernel(increment: TruncatedPmf, old_support: range, new_support: range) -> Values:
    """Pad `increment` to an FFT length, and shift it so that the convolution starts at `new_support`."""
    length = _choose_fft_length(max(len(old_support), len(increment.support), len(new_support)))
    padded = np.pad(increment.compute_probabilities(), (0, length - len(increment.support)))
    return np.roll(padded, old_support.start + increment.support.start - new_support.start)


def _choose_fft_length(min_length: int) -> int:
    return min(factor << (ceil(min_length / factor) - 1).bit_length() for factor in (1, 3, 5, 9, 15))


def iterate_normal_wins(
    rates: RatePair,
    looks: Looks,
    threshold: float,
    prior: Arm,
    initial_state: ContinuationState | None = None,
) -> Iterator[WinProbabilityPair]:
    """Use the large-sample limit, in which the standardized difference is a Gaussian Markov chain.

    Its density is propagated on Gauss-Legendre nodes (the recursion of Armitage, McPherson and Rowe, 1969).
    """
    nodes, masses, previous_variance = np.zeros(1), np.ones(1), inf
    if initial_state is not None:
        nodes, masses = _standardize_state(rates, initial_state)
        previous_variance = _compute_difference_variance(rates, initial_state.sizes)
    bounds, previous_sd = None, 1.0
    all_bounds = compute_normal_bounds(rates, np.array(looks, float).reshape(-1, 2), threshold, prior)
    for sizes, look_bounds in zip(looks, all_bounds.tolist(), strict=True):
        variance = _compute_difference_variance(rates, sizes)
        if not 0.0 < variance < previous_variance * (1.0 - _MIN_INCREMENT_SD**2):
            yield 0.0, 0.0
            continue
        correlation, sd = sqrt(variance / previous_variance), sqrt(1.0 - variance / previous_variance)
        if bounds is not None:
            resolution = min(sd / correlation, previous_sd)
            nodes, masses = _discretize_mixture(nodes, masses, previous_sd, bounds, resolution)
        bounds = look_bounds
        nodes, previous_variance, previous_sd = correlation * nodes, variance, sd
        yield (
            _sum_normal_tails(masses, (nodes - bounds[0]) / sd),
            _sum_normal_tails(masses, (bounds[1] - nodes) / sd),
        )


def _compute_difference_variance(rates: RatePair, sizes: SizePair) -> float:
    """Return the sampling variance of the difference between the observed rates."""
    return sum(rate * (1.0 - rate) / size if size else inf for rate, size in zip(rates, sizes, strict=True))


def _standardize_state(rates: RatePair, state: ContinuationState) -> tuple[Values, Values]:
    """Bin the standardized differences, and return each bin's centroid and mass."""
    first_errors, second_errors = (
        np.arange(support.start, support.stop) / size - rate
        for support, size, rate in zip(state.supports, state.sizes, rates, strict=True)
    )
    has_mass = state.probabilities > 1e-15  # smaller values are FFT rounding error
    probabilities = state.probabilities[has_mass]
    standard_error = sqrt(_compute_difference_variance(rates, state.sizes))
    z_scores = (second_errors - first_errors[:, None])[has_mass] / standard_error
    _, bins = np.unique(np.rint(z_scores / _MIN_INCREMENT_SD), return_inverse=True)
    masses = np.bincount(bins, probabilities)
    return np.bincount(bins, probabilities * z_scores) / masses, masses


def _discretize_mixture(
    means: Values, weights: Values, sd: float, bounds: tuple[float, float], resolution: float
) -> tuple[Values, Values]:
    """Return quadrature nodes within `bounds` and their masses under a normal mixture.

    The panels are narrow enough to integrate features of width `resolution`.
    """
    low, high = np.clip(bounds, -_MAX_Z_SCORE, _MAX_Z_SCORE)
    panel_count = max(1, ceil((high - low) / (6.0 * resolution)))
    panel_width = (high - low) / panel_count
    nodes = low + panel_width * (np.arange(panel_count)[:, None] + PANEL_NODES).ravel()
    # The floor on the exponent avoids underflow, which is slow.
    exponents = np.maximum(np.subtract.outer(nodes, means) ** 2 * (-0.5 / sd**2), -100.0)
    density = np.exp(exponents) @ weights / (sd * sqrt(2.0 * np.pi))
    return nodes, density * np.tile(PANEL_INTEGRALS[-1], panel_count) * panel_width


def _sum_normal_tails(masses: Values, z_scores: Values) -> float:
    """Return the sum of mass * P(Z > z_score)."""
    pairs = zip(masses.tolist(), (z_scores / sqrt(2.0)).tolist(), strict=True)
    return 0.5 * sum(mass * erfc(argument) for mass, argument in pairs)

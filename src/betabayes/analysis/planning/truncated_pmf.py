"""Distributions of success counts, truncated to the counts whose probability is not negligible."""

from dataclasses import dataclass
from math import ceil, floor, sqrt

import numpy as np

from betabayes.core.validation import FloatArray, Values
from betabayes.distributions.arms import Arm, ArmComponents
from betabayes.distributions.beta import Beta
from betabayes.kernels.backends.dispatch import avoid_compilation

_TRUNCATED_TAIL_MASS = 1e-14
_BLOCK_SIZE = 2**15  # fits in the processor's cache, and bounds the rounding error of a recurrence


@dataclass(frozen=True, eq=False)
class TruncatedPmf:
    """A distribution on a `support` that omits a mass of less than 1e-13.

    `upper_tails` has P(X >= count) for each count of the support, and then 0.
    """

    support: range
    upper_tails: FloatArray

    @classmethod
    def from_buffer(cls, support: range, probabilities: FloatArray) -> TruncatedPmf:
        """Accumulate `probabilities`, which end with an extra 0, in place."""
        tail = 0.0
        for stop in range(len(probabilities), 0, -_BLOCK_SIZE):
            block = probabilities[max(0, stop - _BLOCK_SIZE) : stop]
            block[::-1] = block[::-1].cumsum() + tail
            tail = block[0]
        return cls(support, probabilities)

    def compute_probabilities(self, counts: range | None = None) -> FloatArray:
        """Return P(X = count) for `counts` within the support, by default all of it."""
        counts = self.support if counts is None else counts
        tails = self.upper_tails[counts.start - self.support.start : counts.stop - self.support.start + 1]
        return tails[:-1] - tails[1:]

    def get_upper_tails(self, counts: Values) -> Values:
        """Return P(X >= count) for each of `counts`."""
        return self.upper_tails.take(counts - self.support.start, mode="clip")

    def find_quantiles(self, upper_tails: FloatArray) -> Values:
        """Return the largest counts for which P(X >= count) is at least `upper_tails`."""
        return self.support.stop - np.searchsorted(self.upper_tails[::-1], upper_tails)


def get_binomial_support(trials: int, rate: float) -> range:
    mean, half_width = trials * rate, 7.5 * sqrt(trials * rate * (1.0 - rate)) + 12.0
    return range(max(0, floor(mean - half_width)), min(trials, ceil(mean + half_width)) + 1)


def compute_binomial_pmf(trials: int, rate: float) -> TruncatedPmf:
    support = get_binomial_support(trials, rate)
    successes = np.arange(support.start, support.stop)
    with avoid_compilation():  # a plan has scalar inputs, so compilation would dominate its time
        probabilities = Beta(successes + 1, trials - successes + 1).pdf(rate) / (trials + 1)
    return TruncatedPmf.from_buffer(support, np.append(probabilities, 0.0))


def compute_predictive_pmf(posterior: Arm, trials: int) -> TruncatedPmf:
    predictive = posterior.predictive(trials=trials)
    support = range(int(predictive.ppf(_TRUNCATED_TAIL_MASS)), int(predictive.isf(_TRUNCATED_TAIL_MASS)) + 1)
    probabilities = np.zeros(len(support) + 1)
    for alpha, beta, weight in zip(*ArmComponents.from_arm(posterior), strict=True):
        for start in range(0, len(support), _BLOCK_SIZE):
            counts = support[start : start + _BLOCK_SIZE]
            _add_component(probabilities[start : start + len(counts)], counts, trials, alpha, beta, weight)
    return TruncatedPmf.from_buffer(support, probabilities)


def _add_component(
    probabilities: FloatArray, counts: range, trials: int, alpha: float, beta: float, weight: float
) -> None:
    """Add a weighted beta-binomial pmf, by its term ratios outward from the count nearest to its mean."""
    successes = np.arange(counts.start, counts.stop - 1, dtype=float)
    failures = (trials - 1) - successes
    ratios = (alpha + successes) * (failures + 1.0)
    successes += 1.0
    failures += beta
    ratios /= np.multiply(successes, failures, out=successes)
    index = min(max(round(trials * alpha / (alpha + beta)) - counts.start, 0), len(counts) - 1)
    anchor = weight * Beta(alpha, beta).predictive(trials=trials).pmf(counts[index])
    probabilities[index] += anchor
    probabilities[index + 1 :] += anchor * ratios[index:].cumprod()
    probabilities[:index] += anchor * (1.0 / ratios[:index][::-1]).cumprod()[::-1]

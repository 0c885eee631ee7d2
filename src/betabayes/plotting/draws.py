"""Random draws, such as those of a sampled posterior, as a distribution that can be plotted."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
lazy from scipy.ndimage import gaussian_filter1d

from betabayes.core.validation import FloatArray

_BIN_COUNT = 256


@dataclass(frozen=True, eq=False)
class EmpiricalDistribution:
    """The distribution of the sorted `draws`.

    `reference` is a distribution in the same unit, or None if the draws are plain numbers.
    """

    draws: FloatArray
    reference: Any
    shape: ClassVar[tuple[int, ...]] = ()

    def cdf(self, x: Any) -> Any:
        return np.searchsorted(self.draws, x, side="right") / len(self.draws)

    def pmf(self, count: Any) -> Any:
        return self.cdf(count) - self.cdf(count - 1)

    def ppf(self, probability: Any) -> Any:
        return np.quantile(self.draws, probability, method="inverted_cdf")

    def mean(self) -> float:
        return float(self.draws.mean())

    def median(self) -> float:
        return float(self.ppf(0.5))

    def interval(self, level: float) -> tuple[float, float]:
        return self.ppf((1 - level) / 2), self.ppf((1 + level) / 2)


def get_unit_reference(distribution: Any) -> Any:
    """Return the distribution whose type determines the unit of the axis of `distribution`."""
    return distribution.reference if isinstance(distribution, EmpiricalDistribution) else distribution


def estimate_density(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return (x, density) of a histogram smoothed with Silverman's bandwidth and reflected at its ends."""
    lower, upper = np.quantile(values, [0.25, 0.75])
    max_distance = 8 * (upper - lower) or np.inf  # truncate heavy tails, to keep the bins narrow
    counts, edges = np.histogram(
        values, _BIN_COUNT, (max(values.min(), lower - max_distance), min(values.max(), upper + max_distance))
    )
    bandwidth = 0.9 * min(values.std(), (upper - lower) / 1.34 or np.inf) * len(values) ** -0.2
    bin_width = edges[1] - edges[0]
    density = gaussian_filter1d(counts / (len(values) * bin_width), bandwidth / bin_width)
    return edges[:-1] + bin_width / 2, density

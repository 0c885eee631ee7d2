"""Beta densities binned for display in one line of characters each."""

from collections.abc import Sequence

import numpy as np

from betabayes.distributions.beta import Beta
from betabayes.reporting.formatting import format_rate
from betabayes.reporting.report import Sparklines
lazy from betabayes.distributions.mixture import Mixture
lazy from betabayes.distributions.tabulated_array import TabulatedRates

_BIN_COUNT = 48
_SHOWN_MASS = 0.998


def build_sparklines(
    labels: Sequence[str], distributions: Beta | Mixture | TabulatedRates
) -> Sparklines | None:
    """Bin a 1-D array on a shared axis. Return None if an element is narrower than float resolution."""
    lows, highs = distributions.interval(_SHOWN_MASS)
    low, high = float(np.min(lows)), float(np.max(highs))
    edges = np.linspace(low, high, _BIN_COUNT + 1)
    # Bin masses stay finite where the density does not, and include narrow peaks.
    masses = np.diff(distributions.cdf(edges[:, np.newaxis]), axis=0).T
    peaks = masses.max(axis=1, keepdims=True)
    if not np.all(peaks > 0):
        return None
    return Sparklines(
        labels, (masses / peaks).tolist(), *(format_rate(end, high - low) for end in (low, high))
    )

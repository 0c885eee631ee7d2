"""The distribution of a treatment arm's successes, given the margins of a sequence of 2 x 2 tables.

Each table contributes an independent noncentral hypergeometric count. Every array has one row per sequence.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from betabayes.core.validation import FloatArray, Values

# A pmf has one point per integer up to this standard deviation. Above it, the spacing doubles as needed.
_MAX_SD_IN_STEPS = 256.0
_NEGLIGIBLE_MASS = 1e-18
_MAX_VECTORIZED_PRODUCT_COUNT = 2500  # per row; above it, `np.convolve` on each row is faster


class Margins(NamedTuple):
    """The trials of each arm, and the successes of both together. The arrays have one shape."""

    control_trials: FloatArray
    treatment_trials: FloatArray
    successes: FloatArray

    def select_look(self, index: int) -> Margins:
        """Index the last axis."""
        return Margins(*(values[..., index] for values in self))

    def compute_null_moments(self) -> tuple[FloatArray, FloatArray]:
        """Return the mean and the variance of the treatment's successes when both rates are equal."""
        trials = np.maximum(self.control_trials + self.treatment_trials, 1.0)
        mean = self.treatment_trials * self.successes / trials
        variance = mean * self.control_trials / trials * (trials - self.successes) / np.maximum(trials - 1, 1)
        return mean, variance


@dataclass(frozen=True, eq=False)
class GridPmf:
    """Row r has the mass `masses[r, i]` at the count `origin[r] + i * step[r]`."""

    masses: FloatArray
    origin: FloatArray
    step: FloatArray

    @classmethod
    def from_row_count(cls, row_count: int) -> Self:
        """Return the distribution before the first table: all mass at 0."""
        return cls(np.ones((row_count, 1)), np.zeros(row_count), np.ones(row_count))

    def add_table(self, margins: Margins, step: FloatArray, log_odds_ratio: float = 0.0) -> GridPmf:
        """Return the distribution after one more table, on a grid of spacing `step`."""
        increment = _compute_table_pmf(margins, step, log_odds_ratio)._coarsen(step)
        masses = _convolve_rows(self._coarsen(step).masses, increment.masses)
        return GridPmf(masses, self.origin + increment.origin, step)

    def remove_tails(self, lower: FloatArray, upper: FloatArray) -> tuple[GridPmf, FloatArray, FloatArray]:
        """Return the distribution between the bounds, the mass below `lower` and the mass above `upper`.

        The mass of a point is uniform over its grid cell, so a half-integer bound is exact when `step` is 1.
        """
        indices = np.arange(self.masses.shape[1])
        low_index, high_index = (((bound - self.origin) / self.step)[:, None] for bound in (lower, upper))
        below = self.masses * (low_index + 0.5 - indices).clip(0.0, 1.0)
        above = self.masses * (indices + 0.5 - high_index).clip(0.0, 1.0)
        remaining = GridPmf(self.masses - below - above, self.origin, self.step)
        return remaining._trim(), below.sum(1), above.sum(1)

    def _coarsen(self, step: FloatArray) -> GridPmf:
        """Divide each mass between the two nearest points of the coarser grid, which preserves the mean."""
        if (step == self.step).all():
            return self
        positions = np.arange(self.masses.shape[1]) * (self.step / step)[:, None]
        row_count, width = len(step), int(positions.max()) + 2
        indices = (positions.astype(np.int64) + width * np.arange(row_count)[:, None]).ravel()
        upper_masses = self.masses * (positions % 1.0)
        masses = np.bincount(indices, (self.masses - upper_masses).ravel(), row_count * width)
        masses += np.bincount(indices + 1, upper_masses.ravel(), row_count * width)
        return GridPmf(masses.reshape(row_count, width), self.origin, step)

    def _trim(self) -> GridPmf:
        """Drop the negligible masses at both ends of each row."""
        has_mass, old_width = self.masses > _NEGLIGIBLE_MASS, self.masses.shape[1]
        start, stop = has_mass.argmax(1), old_width - has_mass[:, ::-1].argmax(1)
        width = int(((stop - start) * has_mass.any(1)).max(initial=1))
        start = np.minimum(start, old_width - width)
        masses = self.masses[np.arange(len(start))[:, None], start[:, None] + np.arange(width)]
        return GridPmf(masses, self.origin + start * self.step, self.step)


def choose_grid_steps(variance: FloatArray) -> FloatArray:
    """Return the grid spacing, a power of 2, for a count with this `variance`."""
    return 2.0 ** np.ceil(0.5 * np.log2(np.maximum(variance / _MAX_SD_IN_STEPS**2, 1.0)))


def _compute_table_pmf(margins: Margins, max_step: FloatArray, log_odds_ratio: float) -> GridPmf:
    """Accumulate log(pmf(x + 1) / pmf(x)), by the midpoint rule if the step is above 1."""
    control_trials, trials, successes = margins
    mean, variance = _estimate_moments(margins, log_odds_ratio)
    sd = np.sqrt(variance)
    step = np.minimum(2.0 ** np.floor(np.log2(np.maximum(sd / 4.0, 1.0))), max_step)
    low = np.maximum(np.floor(mean - 8.5 * sd - 14.0), np.maximum(successes - control_trials, 0.0))
    high = np.minimum(np.ceil(mean + 8.5 * sd + 14.0), np.minimum(successes, trials))
    step_counts = (high - low) // step
    indices = np.arange(int(step_counts.max()))
    in_support = indices < step_counts[:, None]
    counts = (low + 0.5 * (step - 1.0))[:, None] + indices * step[:, None]
    ratios = np.divide(
        (trials[:, None] - counts) * (successes[:, None] - counts),
        (counts + 1.0) * ((control_trials - successes + 1.0)[:, None] + counts),
        out=np.ones_like(counts),
        where=in_support,
    )
    log_masses = np.zeros((len(low), len(indices) + 1))
    log_ratios = np.where(in_support, step[:, None] * (np.log(ratios) + log_odds_ratio), -np.inf)
    log_ratios.cumsum(1, out=log_masses[:, 1:])
    masses = np.exp(log_masses - log_masses.max(1, keepdims=True))
    return GridPmf(masses / masses.sum(1, keepdims=True), low, step)


def _estimate_moments(margins: Margins, log_odds_ratio: float) -> tuple[FloatArray, FloatArray]:
    """Return the mean and the variance in Cornfield's approximation, which only locate the support."""
    if log_odds_ratio == 0.0:
        return margins.compute_null_moments()
    control_trials, trials, successes = margins
    if log_odds_ratio < 0.0:
        mean, variance = _estimate_moments(Margins(trials, control_trials, successes), -log_odds_ratio)
        return successes - mean, variance
    # The mean x solves (trials - x) (successes - x) = ratio * x (control_trials - successes + x).
    ratio = np.exp(-log_odds_ratio)
    linear_term = trials + successes + ratio * (control_trials - successes)
    discriminant = np.maximum(linear_term**2 - 4.0 * (1.0 - ratio) * trials * successes, 0.0)
    mean = 2.0 * trials * successes / np.maximum(linear_term + np.sqrt(discriminant), 1e-300)
    cells: Values = np.array([mean, trials - mean, successes - mean, control_trials - successes + mean])
    return mean, 1.0 / (1.0 / np.maximum(cells, 1e-9)).sum(0)


def _convolve_rows(first: FloatArray, second: FloatArray) -> FloatArray:
    """Sum directly, because an FFT would lose the relative accuracy of the tails."""
    (row_count, width), tap_count = first.shape, second.shape[1]
    if row_count < tap_count or width * tap_count > _MAX_VECTORIZED_PRODUCT_COUNT:
        return np.array(list(map(np.convolve, first, second, strict=True)))
    result = np.zeros((row_count, width + tap_count - 1))
    for tap in range(tap_count):
        result[:, tap : tap + width] += first * second[:, tap, None]
    return result

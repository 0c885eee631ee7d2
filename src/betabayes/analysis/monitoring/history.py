"""The statistics of one test at each look. Each depends only on the data up to its look."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from betabayes.analysis.criteria import DecisionCriteria
from betabayes.analysis.monitoring.e_process import EffectSequence, compute_effect_sequence
from betabayes.analysis.monitoring.scales import convert_sequence
from betabayes.analysis.monitoring.snapshots import find_last_indices
from betabayes.analysis.monitoring.split import find_split_change
from betabayes.analysis.strata.effect import Scale
from betabayes.analysis.strata.tables import StratumCounts, select_shared_cells
from betabayes.core.validation import FloatArray, Values

_MAX_LOG = 700.0


@dataclass(frozen=True, eq=False)
class EffectHistory:
    """Each treatment against the control. Arrays have shape (treatments, looks) unless stated otherwise.

    `increments` has each date's own counts, and `totals` their running totals. For a cumulative file,
    `has_snapshot`, of shape (looks, arms), says which of `totals` it gave; otherwise it is None.
    """

    increments: StratumCounts
    totals: StratumCounts
    has_snapshot: Values | None
    control: int
    criteria: DecisionCriteria
    effect_sd: float | None

    @property
    def look_count(self) -> int:
        return len(self.totals.labels)

    @cached_property
    def treatments(self) -> list[int]:
        return [arm for arm in range(len(self.totals.keys)) if arm != self.control]

    @cached_property
    def has_started(self) -> Values:
        return self.totals.trials.T[self.treatments] > 0

    @cached_property
    def error_rates(self) -> FloatArray:
        """By look, each comparison's share of the error rate. An arm counts from its first trial."""
        return np.asarray((1.0 - self.criteria.level) / np.maximum(self.has_started.sum(0), 1))

    @cached_property
    def new_trials(self) -> FloatArray:
        """The trials that began on each date, of shape (looks, arms)."""
        return np.diff(np.maximum.accumulate(self.totals.trials), axis=0, prepend=0.0)

    @cached_property
    def split_change(self) -> int | None:
        """The first look at which the allocation has changed by enough to bias the totals, or None."""
        successes, trials = self.totals.successes.sum(1) + 0.5, self.totals.trials.sum(1) + 1.0
        # If all trials that moved had the rate 0, this many would shift a z-score by about 1/4.
        return find_split_change(self.new_trials, np.sqrt(trials * (trials - successes) / successes) / 8.0)

    @cached_property
    def suspended_from(self) -> int | None:
        """The look of a cumulative file from which no comparison is fair, or None.

        Snapshots need a constant split, and their differences need conversions that are not late.
        """
        if self.has_snapshot is None or self.split_change is None:
            return None
        has_fallen = (np.diff(self.totals.trials - self.totals.successes, axis=0) < 0).any(1)
        return max(int(has_fallen.argmax()) + 1, self.split_change) if has_fallen.any() else None

    @cached_property
    def cells(self) -> FloatArray:
        return self.increments.build_cells(self.treatments, self.control)

    @cached_property
    def has_shared_trials(self) -> Values:
        """By treatment, whether the latest look compares it with the control on some date."""
        return select_shared_cells(self.cells).any((0, 2)) & (self.suspended_from is None)

    @cached_property
    def sequence(self) -> EffectSequence:
        """The anytime-valid statistics of the log odds ratio."""
        if self.has_snapshot is None:
            return compute_effect_sequence(self.cells, "running", self.error_rates, self.effect_sd)
        # Compare snapshots of the same date only, since late conversions favor the newer one.
        looks = find_last_indices(self.has_snapshot.T[self.treatments] & self.has_snapshot[:, self.control])
        cells = np.take_along_axis(self.totals.build_cells(self.treatments, self.control), looks[None], -1)
        values = np.array(compute_effect_sequence(cells, "separate", self.error_rates, self.effect_sd))
        if (start := self.split_change) is not None:
            stratified = compute_effect_sequence(self.cells, "running", self.error_rates, self.effect_sd)
            values[..., start:] = np.array(stratified)[..., start:]
        if self.suspended_from is not None:
            values[..., self.suspended_from :] = np.reshape([0.0, np.nan, -np.inf, np.inf], (4, 1, 1))
        return EffectSequence(*values)

    @cached_property
    def e_values(self) -> FloatArray:
        return np.exp(np.minimum(self.sequence.log_e_value, _MAX_LOG))

    @cached_property
    def intervals(self) -> dict[Scale, FloatArray]:
        """On each scale, the low bound, the estimate and the high bound, stacked on a first axis."""
        return convert_sequence(
            self.sequence, select_shared_cells(self.cells).cumsum(-1), self.criteria.level
        )

    def compute_later_intervals(self, treatment: int, look: int) -> dict[Scale, FloatArray]:
        """Return the latest `intervals` of row `treatment`, from the dates after `look` alone."""
        cells = select_shared_cells(self.cells[:, treatment, look + 1 :])
        sequence = compute_effect_sequence(cells, "total", self.error_rates[-1], self.effect_sd)
        return convert_sequence(sequence, cells.sum(-1), self.criteria.level)

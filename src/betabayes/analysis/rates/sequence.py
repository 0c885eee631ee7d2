"""The confidence sequence of rates that are followed by date, and the gate that stays valid over reruns."""

from dataclasses import dataclass, replace

import numpy as np

from betabayes.analysis.priors.prior import UNIFORM
from betabayes.analysis.rates.confidence_sequence import (
    compute_confidence_sequence,
    compute_one_sided_log_e_value,
)
from betabayes.analysis.rates.posterior import PosteriorSummary
from betabayes.core.arrays import copy_read_only
from betabayes.core.validation import FloatArray, Values

_MAX_LOG = 700.0


@dataclass(frozen=True, eq=False)
class RateSequence:
    """The anytime-valid statistics after each step of a `RateHistory`.

    Attributes
    ----------
    low, high
        The confidence sequence.
    e_value
        The evidence that the requirement holds (with two bounds, the smaller), or None without one.
    """

    low: FloatArray
    high: FloatArray
    e_value: FloatArray | None

    @classmethod
    def from_summary(cls, summary: PosteriorSummary) -> RateSequence:
        """Evaluate the running totals of `summary`. The uniform prior stands in for the improper Haldane."""
        options, successes, trials = summary.options, summary.counts.successes, summary.counts.trials
        prior = (summary.prior if summary.prior.concentration else UNIFORM).to_distribution("a sequence")
        bounds = compute_confidence_sequence(
            successes=successes, trials=trials, prior=prior, level=options.level
        )
        log_e_values = [
            compute_one_sided_log_e_value(successes, trials, rate, prior, above=above)
            for rate, above in ((options.require_above, True), (options.require_below, False))
            if rate is not None
        ]
        e_value = copy_read_only(np.exp(np.min(log_e_values, 0).clip(max=_MAX_LOG))) if log_e_values else None
        return cls(copy_read_only(bounds[0]), copy_read_only(bounds[1]), e_value)

    def apply_requirement(self, summary: PosteriorSummary, rows: Values = slice(None)) -> PosteriorSummary:
        """Return `summary`, which describes `rows`, with the requirement met only if the e-value agrees."""
        if self.e_value is None or summary.meets_requirement is None:
            return summary
        is_met = summary.meets_requirement & (
            self.e_value[rows] > get_e_value_threshold(summary.options.level)
        )
        return replace(summary, meets_requirement=copy_read_only(is_met, np.bool_))

    def get_columns(self, rows: Values = slice(None)) -> dict[str, FloatArray]:
        columns = {"anytime_low": self.low, "anytime_high": self.high, "e_value": self.e_value}
        return {name: values[rows] for name, values in columns.items() if values is not None}


def get_e_value_threshold(level: float) -> float:
    return 1.0 / (1.0 - level)

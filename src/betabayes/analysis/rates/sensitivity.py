"""The sensitivity of rate estimates to the choice of prior."""

from typing import NamedTuple

import numpy as np

from betabayes.analysis.priors.prior import get_alternative_priors
from betabayes.analysis.rates.posterior import PosteriorSummary, get_event_probabilities, summarize_posteriors
from betabayes.core.counts import Counts
from betabayes.core.validation import FloatArray

_CHANGE_THRESHOLD = 0.05


class PriorSensitivity(NamedTuple):
    """The `alternative` summary under the reference prior that changes any group's estimates most."""

    alternative: PosteriorSummary
    changed_group_count: int
    most_changed_index: int


def find_prior_sensitivity(summary: PosteriorSummary) -> PriorSensitivity | None:
    """Return None unless a reference prior changes a group with data by more than `_CHANGE_THRESHOLD`."""
    counts = summary.counts
    has_data = counts.trials > 0
    if not has_data.any():
        return None
    # Set `trials` to 1 for groups with no data, so that their posterior is not U-shaped under the Jeffreys
    # prior. `has_data` masks these groups afterwards.
    padded_counts = Counts.from_columns(
        counts.names, successes=counts.successes, trials=np.where(has_data, counts.trials, 1)
    )
    alternatives = [
        summarize_posteriors(padded_counts, prior, summary.options)
        for prior in get_alternative_priors(summary.prior)
    ]
    changes = [np.where(has_data, _measure_change(summary, alternative), 0.0) for alternative in alternatives]
    change, alternative = max(zip(changes, alternatives, strict=True), key=lambda pair: pair[0].max())
    changed_count = int(np.count_nonzero(change > _CHANGE_THRESHOLD))
    return PriorSensitivity(alternative, changed_count, int(change.argmax())) if changed_count else None


def _measure_change(original: PosteriorSummary, alternative: PosteriorSummary) -> FloatArray:
    """Return each group's largest change, in [0, 1], plus 1 if `meets_requirement` differs.

    Changes in the mean and the interval bounds are relative to the interval width. Changes in event
    probabilities are absolute.
    """
    shift = np.abs(
        [alternative.mean - original.mean, alternative.low - original.low, alternative.high - original.high]
    ).max(axis=0)
    width = original.high - original.low
    change = np.divide(shift, np.maximum(width, shift), out=np.zeros_like(shift), where=shift > 0)
    alternative_probabilities = get_event_probabilities(alternative)
    for event, probabilities in get_event_probabilities(original).items():
        change = np.maximum(change, np.abs(alternative_probabilities[event] - probabilities))
    if original.meets_requirement is not None:
        change = change + (original.meets_requirement != alternative.meets_requirement)
    return change

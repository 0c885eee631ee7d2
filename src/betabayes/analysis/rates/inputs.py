"""Conversion and validation of the data arguments of `estimate_rates`."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from betabayes.core.alignment import align_labels
from betabayes.core.counts import Counts
from betabayes.core.errors import Option, OptionError
from betabayes.core.validation import MAX_INTEGER, as_count, as_counts, as_outcomes, check_condition
from betabayes.distributions.beta import Beta
lazy from betabayes.analysis.misclassification.correction import Judge
lazy from betabayes.analysis.running_totals import check_daily_counts, difference_groups


def convert_arrays(
    successes: ArrayLike, trials: ArrayLike | None, failures: ArrayLike | None, names: Iterable[object] | None
) -> Counts:
    """Return one row per element of the broadcast arguments, named by `names` or by index."""
    align_labels(successes=successes, trials=trials, failures=failures, names=names)
    success_counts, failure_counts = as_counts(successes, trials, failures)
    trial_counts = success_counts + failure_counts if trials is None else as_count("trials", trials)
    message = f"trials must be at most {MAX_INTEGER:g}, not {{}}"
    check_condition(trial_counts <= MAX_INTEGER, message.format, trial_counts)
    success_counts, trial_counts = np.broadcast_arrays(np.atleast_1d(success_counts), trial_counts)
    if success_counts.ndim != 1:
        raise ValueError(f"the counts must be scalars or 1-D arrays, not of shape {success_counts.shape}")
    if names is None:
        names = range(len(success_counts))
    labels = [names] if isinstance(names, str) else list(map(str, names))
    if len(labels) != len(success_counts):
        raise ValueError(f"names must have length {len(success_counts):,}, not {len(labels):,}")
    return Counts.from_columns(labels, successes=success_counts, trials=trial_counts)


def convert_outcomes(outcomes: ArrayLike | Mapping[Any, ArrayLike]) -> Counts:
    """Return one row per Bernoulli outcome, with its 1-based position in `dates`."""
    groups = outcomes if isinstance(outcomes, Mapping) else {"all": outcomes}
    sequences = {str(name): as_outcomes(values) for name, values in groups.items()}
    if len(sequences) < len(groups):
        raise ValueError(f"the keys of outcomes must be distinct as strings, not {list(groups)!r:.60}")
    for name, values in sequences.items():
        if values.ndim != 1 or not values.size:
            raise ValueError(f"outcomes for {name!r} must be non-empty and 1-D, not of shape {values.shape}")
    successes = [outcome for values in sequences.values() for outcome in values.tolist()]
    return Counts.from_columns(
        (name for name, values in sequences.items() for _ in values),
        successes=successes,
        trials=np.ones(len(successes)),
        dates=(str(index + 1) for values in sequences.values() for index in range(len(values))),
    )


def convert_snapshots(
    counts: Counts, cumulative: bool | None, forget: float, *, has_dates: bool
) -> tuple[Counts, bool]:
    """Return each date's own counts, and whether they are valid alone, which late conversions can prevent."""
    if cumulative and not has_dates:
        raise ValueError("cumulative=True requires a tally with over")
    if cumulative is None and has_dates:
        check_daily_counts(counts, "pass cumulative=True if they are, or else cumulative=False")
    if not cumulative:
        return counts, True
    counts = difference_groups(counts)
    is_valid = bool(np.all((counts.successes >= 0) & (counts.successes <= counts.trials)))
    if forget and not is_valid:
        raise OptionError(
            Option("forget"), " needs each date's own counts, but these running totals revise earlier dates"
        )
    return counts, is_valid


def as_judge(
    sensitivity: Beta | None, specificity: Beta | None, counts: Counts, next_trials: int | None
) -> Judge | None:
    """Validate the calibration of a judge, and that the other arguments allow one."""
    if sensitivity is None and specificity is None:
        return None
    if sensitivity is None or specificity is None:
        raise OptionError("give both ", Option("sensitivity"), " and ", Option("specificity"), ", or neither")
    if counts.dates is not None or next_trials:
        subject = "a prediction" if next_trials else "tosses or dates"
        raise OptionError(
            Option("sensitivity"), f" corrects one total per group, and cannot be combined with {subject}"
        )
    return Judge(sensitivity, specificity)


def check_row_sample(counts: Counts, *, pooled: bool, is_decision: bool) -> bool:
    """Return whether the reader kept only some of the rows of counts, which is too few for a decision."""
    if pooled and counts.cluster_name:
        raise OptionError(Option("pooled", True), " cannot be combined with ", Option("cluster"))
    if pooled or counts.cluster_name or counts.clusters is None or counts.has_all_clusters:
        return False
    if is_decision:
        raise ValueError(
            "a requirement needs the overdispersion test of every row, but the tally kept only some; "
            "pass check_all_rows=True to tally(), or pooled=True to skip the test"
        )
    return True

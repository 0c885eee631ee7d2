"""Each group's posterior after every step, which is a toss or a date."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from betabayes.analysis.priors.prior import Prior
from betabayes.analysis.rates.posterior import EstimationOptions, PosteriorSummary, summarize_posteriors
from betabayes.analysis.rates.sequence import RateSequence
from betabayes.core.arrays import copy_read_only
from betabayes.core.counts import Counts
from betabayes.distributions.sequences import compute_discounted_sums

type StepUnit = Literal["toss", "date"]


@dataclass(frozen=True, eq=False)
class RateHistory:
    """The sequential updates behind a `RateEstimates`.

    Attributes
    ----------
    steps
        One row per step of each group, with that step's own counts. `steps.dates` labels the steps.
    step_unit
        "toss" or "date".
    forget
        Fraction of their weight that earlier counts lose at each step.
    summary
        The `posterior`, `mean`, `low`, `high` and event probabilities after each row of `steps`.
    first_rows, last_rows
        Indices into `steps` of each group's first and last step.
    totals
        Each group's counts over all steps, without forgetting.
    discounted_totals
        Each group's counts after its last step, with forgetting.
    sequence
        The confidence sequence and e-value after each date; None for tosses, or with forgetting.
    """

    steps: Counts
    step_unit: StepUnit
    forget: float
    summary: PosteriorSummary
    first_rows: NDArray[np.int64]
    last_rows: NDArray[np.int64]
    totals: Counts
    discounted_totals: Counts
    sequence: RateSequence | None


def compute_history(
    steps: Counts, step_unit: StepUnit, prior: Prior, options: EstimationOptions, forget: float
) -> RateHistory:
    """Update `prior` sequentially. Each group's rows in `steps` must be contiguous and in time order."""
    names = np.array(steps.names, dtype=object)
    is_first_row = np.concatenate([[True], names[1:] != names[:-1]])
    first_rows = np.flatnonzero(is_first_row)
    last_rows = np.append(first_rows[1:], len(steps)) - 1
    group_names = names[first_rows].tolist()
    # Forgetting everything at a group's first row resets the running sums.
    forget_by_row = np.where(is_first_row, 1.0, forget)
    successes = compute_discounted_sums(steps.successes, forget_by_row)
    trials = compute_discounted_sums(steps.trials, forget_by_row)
    cumulative_counts = Counts.from_columns(steps.names, successes=successes, trials=trials)
    summary = summarize_posteriors(cumulative_counts, prior, options)
    sequence = RateSequence.from_summary(summary) if step_unit == "date" and not forget else None
    return RateHistory(
        steps=steps,
        step_unit=step_unit,
        forget=forget,
        summary=sequence.apply_requirement(summary) if sequence else summary,
        sequence=sequence,
        first_rows=copy_read_only(first_rows, np.int64),
        last_rows=copy_read_only(last_rows, np.int64),
        totals=Counts.from_columns(
            group_names,
            successes=np.add.reduceat(steps.successes, first_rows),
            trials=np.add.reduceat(steps.trials, first_rows),
        ),
        discounted_totals=Counts.from_columns(
            group_names, successes=successes[last_rows], trials=trials[last_rows]
        ),
    )

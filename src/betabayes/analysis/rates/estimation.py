"""`estimate_rates` and its result."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from betabayes.analysis.priors.description import describe_prior_conflict
from betabayes.analysis.priors.prior import Prior, resolve_prior
from betabayes.analysis.priors.validation import as_next_trials
from betabayes.analysis.rates.history import RateHistory, StepUnit, compute_history
from betabayes.analysis.rates.inputs import (
    as_judge,
    check_row_sample,
    convert_arrays,
    convert_outcomes,
    convert_snapshots,
)
from betabayes.analysis.rates.posterior import (
    EstimationOptions,
    PosteriorSummary,
    get_columns,
    intersect_requirements,
    summarize_posteriors,
)
from betabayes.analysis.rates.report import build_report, describe_prior_sensitivity
from betabayes.core.counts import Counts
from betabayes.core.validation import as_fraction, as_scalar
from betabayes.distributions.beta import Beta
from betabayes.distributions.forecast import Forecast
from betabayes.io.report import format_read_notes
from betabayes.io.result import Tally
from betabayes.kernels.backends.dispatch import avoid_compilation
from betabayes.reporting.json import Document, as_records, replace_nonfinite
from betabayes.reporting.mixin import ReportMixin
from betabayes.reporting.report import MAX_ROWS, Report
lazy from betabayes.analysis.clustered.fit import ClusteredFit
lazy from betabayes.analysis.rates.adjustment import Adjustment, adjust_posteriors
lazy from betabayes.analysis.rates.forecast import forecast_groups
lazy from betabayes.analysis.rates.model_plot import draw_model_rates
lazy from betabayes.analysis.rates.model_report import describe_overdispersion
lazy from betabayes.analysis.rates.overdispersion import Overdispersion, find_overdispersion, select_rows
lazy from betabayes.analysis.rates.plot import draw_history, draw_rates
lazy from betabayes.distributions.mixture import Mixture
lazy from betabayes.plotting.options import DrawFunction, PlotOptions

# `dataclass` would resolve a lazy import in a field's annotation, but not in an alias.
type _OptionalAdjustment = Adjustment | None
type _OptionalOverdispersion = Overdispersion | None

# Up to this row count, evaluation in Python is faster than loading the compiled kernels.
_MAX_INTERPRETED_ROWS = 64


@dataclass(frozen=True, eq=False, repr=False)
class RateEstimates(ReportMixin, PosteriorSummary):
    """The result of `estimate_rates`. Each array is read-only, with one element per group.

    Attributes
    ----------
    counts : Counts
        The groups' `names`, `successes` and `trials`, after any forgetting.
    prior : Prior
        The prior's `alpha` and `beta`, or its `mixture`.
    options : EstimationOptions
        The arguments `level`, `hdi`, `above`, `below`, `require_above` and `require_below`.
    posterior : Beta, Mixture or tuple of TabulatedRate
        The array of posteriors, or a tuple with clusters or a judge.
    mean, sd, low, high : ndarray
        Posterior means, standard deviations and interval bounds.
    prob_above, prob_below, prob_between : ndarray or None
        Probabilities for `above`, for `below`, and for both; None if not requested.
    prob_required, meets_requirement : ndarray or None
        The probability of the required range, and whether it is at least `level`; None if not requested.
        For an overdispersed group it is the smaller of the pooled and the clustered probability.
    forecast : Forecast or None
        The predictive `mean`, `low` and `high` of the successes in `next_trials` trials.
    history : RateHistory or None
        The posterior after each step, for `outcomes` or a tally with `over`.
    fits : tuple of ClusteredFit
        Each group's fit for a tally with `cluster`; otherwise empty.
    adjustment : Adjustment or None
        The `cluster_name`, `fits` and `judge`, if there are clusters or a judge.
    overdispersion : Overdispersion or None
        `is_overdispersed` by group and the clustered `summary`, if rows of counts reject the binomial model.
    notes : tuple of str
        Warnings about the data source, prior-data conflict and sensitivity to the prior.

    Examples
    --------
    >>> estimate_rates(successes=[1, 5], trials=8).mean
    array([0.2, 0.6])
    """

    forecast: Forecast | None
    history: RateHistory | None
    adjustment: _OptionalAdjustment
    overdispersion: _OptionalOverdispersion
    notes: tuple[str, ...]

    @property
    def fits(self) -> tuple[ClusteredFit, ...]:
        """Each group's fit for a tally with `cluster`; otherwise empty."""
        return self.adjustment.fits if self.adjustment else ()

    def to_dict(self) -> dict[str, Any]:
        """Convert to plain Python values, with the fields of `betabayes rate --json`.

        Returns
        -------
        dict
            "rates" has a record per group. A history adds "forget", and "steps" with a record per step.

        Examples
        --------
        >>> estimate_rates(successes=5, trials=8).to_dict()["rates"][0]["alpha"]
        6.0
        """
        columns = self._get_group_columns()
        for name in [name for name in columns if name.startswith("clustered_")]:
            columns[name] = list(map(replace_nonfinite, columns[name].tolist()))
        fields: dict[str, Any] = {"rates": as_records(columns)}
        if self.adjustment:
            fields |= self.adjustment.get_fields()
        if self.history:
            fields |= {"forget": self.history.forget, "steps": as_records(self.to_columns())}
        return fields

    def to_columns(self) -> dict[str, Any]:
        """Return the table that `betabayes rate --out` writes.

        Returns
        -------
        dict
            Columns by name, with one row per step if there is a history, and otherwise one per group.

        Examples
        --------
        >>> estimate_rates(outcomes=[0, 1, 1]).to_columns()["alpha"]
        array([1., 2., 3.])
        """
        if not self.history:
            return self._get_group_columns()
        steps = self.history.steps
        step_counts = {"successes": steps.successes, "trials": steps.trials}
        columns = {"name": steps.names, "step": steps.dates} | get_columns(self.history.summary) | step_counts
        return columns | (self.history.sequence.get_columns() if self.history.sequence else {})

    def to_document(self) -> Document:
        """Build the content of `betabayes rate --json`.

        Returns
        -------
        Document
            The prior, the level, the notes and the fields of `to_dict`.

        Examples
        --------
        >>> estimate_rates(successes=5, trials=8).to_document().level
        0.95
        """
        return Document(self.prior, self.options.level, self.notes, self.to_dict())

    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        """Build the report that `print` and notebooks display.

        Parameters
        ----------
        max_rows
            Tables with more rows than this are truncated.

        Returns
        -------
        Report
            The tables, findings, notes and the verdict of `require_above`.

        Examples
        --------
        >>> estimate_rates(successes=5, trials=8).to_report().headline[0]
        'The rate is about 60.0%.'
        """
        with _select_backend(self.counts):
            return build_report(
                self, self.forecast, self.history, self.notes, max_rows, self.adjustment, self.overdispersion
            )

    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        """Select the plot for `betabayes.plot`.

        Parameters
        ----------
        options
            The keywords of `plot`. This plot accepts none.

        Returns
        -------
        callable
            A function that draws the history, or else the posteriors, on an Axes.

        Examples
        --------
        >>> ax = plot(estimate_rates(successes=5, trials=8))
        """
        if history := self.history:
            return lambda ax: draw_history(ax, history)
        if self.adjustment or (self.overdispersion and len(self.counts) <= MAX_ROWS):
            return lambda ax: draw_model_rates(ax, self, self.adjustment, self.overdispersion)
        return lambda ax: draw_rates(ax, self)

    def _get_group_columns(self) -> dict[str, Any]:
        columns = get_columns(self)
        columns |= self.adjustment.get_columns(self.options.level) if self.adjustment else {}
        columns |= self.overdispersion.get_columns() if self.overdispersion else {}
        if self.history and self.history.sequence:
            columns |= self.history.sequence.get_columns(self.history.last_rows)
        if not self.forecast:
            return columns
        return columns | {
            "next_trials": np.full(len(self.counts), self.forecast.trials),
            "next_mean": self.forecast.mean,
            "next_low": self.forecast.low,
            "next_high": self.forecast.high,
        }


def estimate_rates(
    data: Tally | Counts | None = None,
    *,
    successes: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    failures: ArrayLike | None = None,
    names: Iterable[object] | None = None,
    outcomes: ArrayLike | Mapping[Any, ArrayLike] | None = None,
    prior: Beta | Mixture | Prior | str = "uniform",
    level: float = 0.95,
    hdi: bool = False,
    above: float | None = None,
    below: float | None = None,
    require_above: float | None = None,
    require_below: float | None = None,
    next_trials: int | None = None,
    forget: float = 0.0,
    cumulative: bool | None = None,
    sensitivity: Beta | None = None,
    specificity: Beta | None = None,
    pooled: bool = False,
) -> RateEstimates:
    """Estimate each group's rate independently, from exactly one of `data`, `successes` and `outcomes`.

    Parameters
    ----------
    data
        The result of `tally`, without `arm`. With `over`, each date is a step of the history. With
        `cluster`, each group is fitted as in `fit_clustered`.
    successes, trials, failures
        Scalars or 1-D arrays with one element per group. Pass `trials` or `failures`, not both.
    names
        Group names for `successes`. Default: the indices.
    outcomes
        A sequence of 0 and 1, or a mapping from group name to such a sequence. Each outcome is a step.
    prior
        One `Beta` or `Mixture`, or "uniform", "jeffreys" or "haldane".
    level
        Probability of the credible intervals, and the threshold of the requirement.
    hdi
        If True, compute highest-density intervals instead of equal-tailed ones.
    above, below
        Also compute P(rate > above) and P(rate < below) and, if above < below, P(above < rate < below).
    require_above, require_below
        Test whether the rate is above, below or between these with a probability of at least `level`.
        Under the uniform or Jeffreys prior, the observed rate must be in that range too.
        They are also the defaults of `above` and `below`.
    next_trials
        Also forecast the successes in this many further trials.
    forget
        Fraction of their weight that earlier counts lose at each step. The prior keeps its weight.
    cumulative
        Whether the dates of `data` hold running totals. If None, data that look like it raise `ValueError`.
    sensitivity, specificity
        The calibration of an imperfect judge that labelled the successes, as in `correct_misclassification`.
    pooled
        If True, skip the test of whether a tally's rows of counts vary more than binomial sampling allows.

    Returns
    -------
    RateEstimates
        Arrays with one element per group.

    Raises
    ------
    ValueError
        If an argument is out of range, the data have arms or no groups, `forget` is set without steps, a
        posterior is improper under "haldane", or a posterior is U-shaped with `hdi`.

    Examples
    --------
    >>> result = estimate_rates(successes=[197, 88], trials=[200, 96], require_above=0.9)
    >>> result.mean.round(3), result.meets_requirement
    (array([0.98 , 0.908]), array([ True, False]))
    """
    if sum(argument is not None for argument in (data, successes, outcomes)) != 1:
        raise ValueError("pass exactly one of data, successes and outcomes")
    if successes is not None:
        data = convert_arrays(successes, trials, failures, names)
    elif any(argument is not None for argument in (trials, failures, names)):
        raise ValueError("trials, failures and names require successes")
    elif outcomes is not None:
        data = convert_outcomes(outcomes)
    counts = _get_counts(data)
    prior, next_trials = resolve_prior(prior), as_next_trials(next_trials)
    forget = as_scalar("forget", as_fraction("forget", forget))
    if forget and counts.dates is None:
        raise ValueError(f"forget={forget:g} requires steps: pass outcomes, or a tally with over")
    counts, has_valid_steps = convert_snapshots(
        counts, cumulative, forget, has_dates=bool(counts.dates) and outcomes is None
    )
    options = EstimationOptions.from_arguments(level, hdi, above, below, require_above, require_below)
    judge = as_judge(sensitivity, specificity, counts, next_trials)
    notes = list(format_read_notes(data.left_out, data.notes) if isinstance(data, Tally) else ())
    is_sampled = check_row_sample(counts, pooled=pooled, is_decision=options.required_event is not None)
    step_unit: StepUnit = "date" if outcomes is None else "toss"
    with _select_backend(counts):
        history = compute_history(counts, step_unit, prior, options, forget) if counts.dates else None
        has_rows = has_valid_steps and not pooled and (counts.clusters or counts.dates) and outcomes is None
        rows = select_rows(counts, history) if has_rows else None
        adjustment = overdispersion = None
        fits: dict[int, ClusteredFit] = {}
        if judge or counts.cluster_name:
            adjustment = adjust_posteriors(
                counts, prior, judge, rows, is_decision=bool(options.required_event)
            )
            summary, requirement_notes = adjustment.summarize_rates(counts, prior, options)
            fits = dict(enumerate(adjustment.fits))
            notes += [*adjustment.notes, *requirement_notes]
        else:
            summary = summarize_posteriors(history.discounted_totals if history else counts, prior, options)
            notes += describe_prior_conflict(prior, history.totals if history else counts)
            overdispersion = find_overdispersion(rows, summary, fit_all=bool(next_trials)) if rows else None
            if overdispersion:
                fits = dict(zip(overdispersion.indices.tolist(), overdispersion.fits, strict=True))
                summary = intersect_requirements(summary, overdispersion.summary, overdispersion.indices)
                notes += describe_overdispersion(overdispersion, summary, bool(next_trials), is_sampled)
            else:
                notes += describe_prior_sensitivity(summary)
        if history and history.sequence:
            summary = history.sequence.apply_requirement(summary, history.last_rows)
        forecast = forecast_groups(summary, fits, next_trials) if next_trials else None
    return RateEstimates(
        **vars(summary),
        forecast=forecast,
        history=history,
        adjustment=adjustment,
        overdispersion=overdispersion,
        notes=tuple(notes),
    )


def _get_counts(data: object) -> Counts:
    counts = data.counts if isinstance(data, Tally) else data
    if not isinstance(counts, Counts):
        raise ValueError(f"data must be the result of tally(), not {data!r:.60}; pass counts as successes=")
    if counts.arms is not None:
        raise ValueError("data must be a tally without arm; pass that column to tally() as by")
    if not len(counts):
        raise ValueError("the data must have at least 1 group, not 0")
    return counts


def _select_backend(counts: Counts) -> AbstractContextManager[None]:
    return avoid_compilation() if len(counts) <= _MAX_INTERPRETED_ROWS else nullcontext()

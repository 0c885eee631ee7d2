"""The report of rate estimates."""

from collections.abc import Sequence

import numpy as np

from betabayes.analysis.decision import reaches_threshold
from betabayes.analysis.priors.description import (
    describe_event,
    describe_forecast,
    describe_interval,
    describe_prior,
    format_event,
    format_forecast,
    format_prior,
)
from betabayes.analysis.rates.history import RateHistory
from betabayes.analysis.rates.posterior import PosteriorSummary, get_event_probabilities
from betabayes.analysis.rates.sensitivity import find_prior_sensitivity
from betabayes.analysis.rates.sequence import get_e_value_threshold
from betabayes.core.counts import Counts
from betabayes.distributions.beta import Beta
from betabayes.distributions.forecast import Forecast
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import (
    describe_columns,
    describe_omitted_rows,
    format_beta,
    format_count,
    format_e_value,
    format_exact_rate,
    format_interval,
    format_probability,
    format_probability_below,
    format_rate,
)
from betabayes.reporting.report import Column, Report, Table, count_shown_rows
from betabayes.reporting.sparkline import build_sparklines
lazy from betabayes.analysis.clustered.report import build_cluster_columns
lazy from betabayes.analysis.rates.adjustment import Adjustment
lazy from betabayes.analysis.rates.model_report import build_clustered_columns, describe_adjustment
lazy from betabayes.analysis.rates.overdispersion import Overdispersion

_MAX_SPARKLINES = 12


def build_report(
    summary: PosteriorSummary,
    forecast: Forecast | None,
    history: RateHistory | None,
    notes: Sequence[str],
    max_rows: int,
    adjustment: Adjustment | None,
    overdispersion: Overdispersion | None,
) -> Report:
    group_count = len(summary.counts)
    # The headline of a single group does not quote a model that its rows reject.
    headline_summary = overdispersion.summary if overdispersion and group_count == 1 else summary
    if group_count == 1:
        subject = "The rate" if headline_summary is summary else "The mean rate over rows"
        if adjustment:
            subject = "The true rate" if adjustment.judge else "The mean rate over clusters"
        title, headline, sentences = (
            "An estimate of a rate",
            _describe_single_rate(headline_summary, forecast, subject),
            [],
        )
    else:
        title, headline = f"The rates of {group_count:,} groups", [_describe_mean_range(summary)]
        sentences = _describe_group_table(summary, forecast)
    if adjustment:
        sentences += describe_adjustment(adjustment, summary.prior, summary.options.level)
        sentences += ["The prediction is for one new cluster."] if forecast else []
    else:
        sentences.append(describe_prior(summary.prior, group_count))
    tables = [_build_group_table(summary, forecast, max_rows, adjustment, overdispersion)]
    if history:
        tables.insert(0, _build_history_table(history, max_rows))
        sentences += _describe_history(history)
    sparklines = None
    if group_count <= _MAX_SPARKLINES:
        sparklines = build_sparklines(
            list(map(format_label, summary.counts.names)), headline_summary.posterior
        )
    return Report(
        title=title,
        tables=tables,
        sparklines=sparklines,
        headline=headline,
        sentences=sentences,
        notes=notes,
        verdict=_describe_e_value_shortfall(summary, history) or describe_requirement(summary),
    )


def describe_prior_sensitivity(summary: PosteriorSummary) -> list[str]:
    """Return one note if a reference prior changes the estimates materially, and otherwise none."""
    sensitivity = find_prior_sensitivity(summary)
    if sensitivity is None:
        return []
    alternative, changed_count, row = sensitivity
    scope = group = ""
    if len(summary.counts) > 1:
        scope = f" for {format_count(changed_count)} of {format_count(len(summary.counts))} groups"
        group = f" of {format_label(summary.counts.names[row])}"
    interval = format_interval(alternative.low[row], alternative.high[row])
    clauses = [f"the rate{group} would be {_format_mean(alternative, row)} ({interval})"]
    for event, probabilities in get_event_probabilities(alternative).items():
        clauses.append(f"{format_event(event)} would be {format_probability(probabilities[row])}")
    is_met, would_be_met = summary.meets_requirement, alternative.meets_requirement
    if is_met is not None and would_be_met is not None and is_met[row] != would_be_met[row]:
        clauses.append(f"it would {'meet' if would_be_met[row] else 'miss'} the requirement")
    return [f"the prior matters{scope}. With {format_prior(alternative.prior)}, {'; '.join(clauses)}."]


def describe_requirement(summary: PosteriorSummary, quantity: str = "rate", unit: str = "group") -> list[str]:
    """Return one sentence with the verdict on `quantity` in each `unit`, or none without a requirement."""
    probabilities, is_met = summary.prob_required, summary.meets_requirement
    if probabilities is None or is_met is None or summary.options.required_event is None:
        return []
    event = format_event(summary.options.required_event).replace("rate", quantity)
    level, group_count = format_exact_rate(summary.options.level), len(summary.counts)
    failing_rows = np.flatnonzero(~is_met)
    if not failing_rows.size:
        return [
            f"Requirement met: {event} is at least {level}{f' in every {unit}' if group_count > 1 else ''}."
        ]
    lowest_row = failing_rows[probabilities[failing_rows].argmin()]
    if reaches_threshold(1.0 - probabilities[lowest_row], summary.options.level):
        scope = f" in {format_label(summary.counts.names[lowest_row])}" if group_count > 1 else ""
        return [
            f"Requirement not met: {event} reaches {level}{scope} only because of the prior; "
            "the observed outcomes do not support it."
        ]
    lowest_probability = format_probability_below(probabilities[lowest_row], summary.options.level)
    if group_count == 1:
        return [f"Requirement not met: {event} is {lowest_probability}, short of {level}."]
    lowest_name = format_label(summary.counts.names[lowest_row])
    return [
        f"Requirement not met: {event} is short of {level} in {format_count(failing_rows.size)} of "
        f"{format_count(group_count)} {unit}s; the lowest is {lowest_name}, at {lowest_probability}."
    ]


def _describe_e_value_shortfall(summary: PosteriorSummary, history: RateHistory | None) -> list[str]:
    """Return the verdict if a group fails by its e-value, and otherwise no sentence."""
    if history is None or history.sequence is None or history.sequence.e_value is None:
        return []
    e_values, threshold = (
        history.sequence.e_value[history.last_rows],
        get_e_value_threshold(summary.options.level),
    )
    if e_values.min() > threshold:
        return []
    lowest, limit = format_e_value(e_values.min()), f"{threshold:,.6g}"
    name = format_label(summary.counts.names[e_values.argmin()])
    if len(e_values) == 1:
        return [f"Requirement not met: the e-value is {lowest}, and repeated looks need more than {limit}."]
    return [
        f"Requirement not met: the e-value is not above {limit} in {np.sum(e_values <= threshold):,} of "
        f"{len(e_values):,} groups; the lowest is {name}, at {lowest}."
    ]


def _describe_single_rate(summary: PosteriorSummary, forecast: Forecast | None, subject: str) -> list[str]:
    level = summary.options.level
    subject = subject if summary.counts.trials[0] else "With no data, the prior says that the rate"
    return [
        f"{subject} is about {_format_mean(summary, 0)}.",
        describe_interval("It", summary.low[0], summary.high[0], level, _get_interval_kind(summary)),
        *(
            describe_event("It", event, values[0])
            for event, values in get_event_probabilities(summary).items()
        ),
        *([describe_forecast(forecast, level)] if forecast else []),
    ]


def _describe_mean_range(summary: PosteriorSummary) -> str:
    minimum, maximum = (
        f"{_format_mean(summary, row)} ({format_label(summary.counts.names[row])})"
        for row in (int(summary.mean.argmin()), int(summary.mean.argmax()))
    )
    return f"The estimates run from {minimum} to {maximum}."


def _describe_group_table(summary: PosteriorSummary, forecast: Forecast | None) -> list[str]:
    sentences = [describe_columns(_get_interval_kind(summary), summary.options.level)]
    if forecast:
        level = format_exact_rate(summary.options.level)
        sentences.append(
            f"The last column is the expected successes, in a range of probability {level} or more."
        )
    return sentences


def _describe_history(history: RateHistory) -> list[str]:
    if sequence := history.sequence:
        options = history.summary.options
        threshold = f"{get_e_value_threshold(options.level):,.6g}"
        return [
            f"The {format_exact_rate(options.level)} confidence sequence holds however often you look, "
            "if the rate is constant.",
            *(
                []
                if sequence.e_value is None
                else [f"The requirement also takes an e-value above {threshold}."]
            ),
        ]
    if not history.forget:
        return []
    return [
        f"At each step, the earlier data lose {format_exact_rate(history.forget)} of their weight; "
        "the final successes and trials are what is left."
    ]


def _build_group_table(
    summary: PosteriorSummary,
    forecast: Forecast | None,
    max_rows: int,
    adjustment: Adjustment | None,
    overdispersion: Overdispersion | None,
) -> Table:
    counts = summary.counts
    rows = range(count_shown_rows(len(counts), max_rows))
    columns = [
        _build_name_column(counts, rows),
        *_build_count_columns(counts, rows),
        Column("observed", [_format_observed_rate(summary, row) for row in rows]),
        *(
            build_cluster_columns([adjustment.fits[row].posterior for row in rows])
            if adjustment and adjustment.fits
            else []
        ),
        *_build_posterior_columns(summary, rows)[bool(adjustment) :],
        *(build_clustered_columns(overdispersion, rows) if overdispersion else []),
    ]
    if forecast and len(counts) > 1:
        cells = ["{} ({})".format(*format_forecast(forecast, row)) for row in rows]
        columns.append(Column(f"in the next {format_count(forecast.trials)}", cells, align_right=False))
    return Table(columns, describe_omitted_rows(len(counts) - len(rows)) if len(rows) < len(counts) else "")


def _build_history_table(history: RateHistory, max_rows: int) -> Table:
    steps = history.steps
    rows = _select_history_rows(history, max_rows)
    columns = [
        *([_build_name_column(steps, rows)] if len(history.totals) > 1 else []),
        Column(history.step_unit, [format_label((steps.dates or ())[row]) for row in rows]),
        *_build_count_columns(steps, rows),
        *_build_posterior_columns(history.summary, rows),
    ]
    if sequence := history.sequence:
        cells = [format_interval(sequence.low[row], sequence.high[row]) for row in rows]
        columns.append(Column("confidence sequence", cells, align_right=False))
        if sequence.e_value is not None:
            columns.append(Column("e-value", list(map(format_e_value, sequence.e_value[list(rows)]))))
    caption = f"{len(rows):,} of {len(steps):,} steps are shown. --out or --json gives them all."
    return Table(columns, caption if len(rows) < len(steps) else "")


def _select_history_rows(history: RateHistory, max_rows: int) -> Sequence[int]:
    """Return all rows if they fit `max_rows`, or else evenly spaced rows of the first groups."""
    if len(history.steps) <= max_rows:
        return range(len(history.steps))
    limit = max(1, count_shown_rows(len(history.steps), max_rows))
    first_rows, last_rows = history.first_rows[:limit], history.last_rows[:limit]
    rows_per_group = min(limit, max_rows // len(first_rows))
    return np.unique(np.linspace(first_rows, last_rows, rows_per_group).round().astype(int)).tolist()


def _build_name_column(counts: Counts, rows: Sequence[int]) -> Column:
    return Column("group", [format_label(counts.names[row]) for row in rows], align_right=False)


def _build_count_columns(counts: Counts, rows: Sequence[int]) -> list[Column]:
    def format_cell(count: float) -> str:
        return format_count(round(count)) if count % 1 == 0 else f"{count:,.2f}"

    return [
        Column("successes", [format_cell(counts.successes[row]) for row in rows]),
        Column("trials", [format_cell(counts.trials[row]) for row in rows]),
    ]


def _build_posterior_columns(summary: PosteriorSummary, rows: Sequence[int]) -> list[Column]:
    posterior, names = summary.posterior, ["mixture"] * len(rows)
    if isinstance(posterior, Beta):
        names = [format_beta(posterior.alpha[row], posterior.beta[row]) for row in rows]
    interval_heading = (
        f"{format_exact_rate(summary.options.level)} {'HDI' if summary.options.hdi else 'interval'}"
    )
    intervals = [format_interval(summary.low[row], summary.high[row]) for row in rows]
    return [
        Column("posterior", names, align_right=False),
        Column("rate", [_format_mean(summary, row) for row in rows]),
        Column(interval_heading, intervals, align_right=False),
        *(
            Column(format_event(event), [format_probability(probabilities[row]) for row in rows])
            for event, probabilities in get_event_probabilities(summary).items()
        ),
    ]


def _get_interval_kind(summary: PosteriorSummary) -> str:
    return "highest-density" if summary.options.hdi else "equal-tailed"


def _format_mean(summary: PosteriorSummary, row: int) -> str:
    return format_rate(summary.mean[row], summary.high[row] - summary.low[row])


def _format_observed_rate(summary: PosteriorSummary, row: int) -> str:
    successes, trials = summary.counts.successes[row], summary.counts.trials[row]
    return format_rate(successes / trials, summary.high[row] - summary.low[row]) if trials else "-"

"""The report of a ranking."""

import numpy as np
from numpy.typing import NDArray

from betabayes.analysis.shrinkage.fit_report import (
    build_coefficient_tables,
    describe_fitted_groups,
    describe_trials_dependence,
)
from betabayes.analysis.shrinkage.posteriors import ShrinkageSummary
from betabayes.analysis.shrinkage.ranked_groups import (
    RankedGroups,
    compute_ranking_columns,
    select_rank_indices,
)
from betabayes.analysis.shrinkage.rate_formatter import RateFormatter
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import (
    describe_columns,
    format_beta,
    format_exact_rate,
    format_probability,
    format_quantity,
)
from betabayes.reporting.report import Column, Report, Table

_MAX_LISTED_NAMES = 8


def build_ranking_report(ranking: RankedGroups, summary: ShrinkageSummary, max_rows: int) -> Report:
    formatter, fit = RateFormatter(ranking.per), summary.fit
    group_count = int(np.count_nonzero(ranking.posteriors.trials))
    fit_sentences = [describe_fitted_groups(fit, group_count, formatter)] if fit else []
    # A degenerate fit is the main finding, because it makes the order uninformative.
    if fit and fit.status != "ok":
        headline, fit_sentences = fit_sentences, []
    else:
        headline = [_describe_extremes(ranking, formatter)] if ranking.names else []
    sentences = [
        describe_columns("equal-tailed", ranking.level, formatter.unit),
        *fit_sentences,
        _describe_method(summary),
    ]
    estimate = formatter.format_estimate(
        summary.new_group.median(), *summary.new_group.interval(ranking.level)
    )
    scope = ", over the observed covariates" if fit and fit.link else ""
    sentences.append(f"A new group's median rate is {estimate}{scope}.")
    sentences += _describe_selection(ranking, formatter)
    if summary.fit_min_trials:
        minimum = format_quantity(summary.fit_min_trials, "trial")
        sentences.append(f"The prior was fitted to the groups with at least {minimum}; all are ranked.")
    return Report(
        title=format_ranking_title(ranking),
        tables=[
            _build_table(ranking, select_rank_indices(ranking, max_rows), formatter),
            *build_coefficient_tables(fit, ranking.level),
        ],
        headline=headline,
        sentences=sentences,
        notes=describe_trials_dependence(summary.trials_dependence),
    )


def format_ranking_title(ranking: RankedGroups) -> str:
    return f"A ranking of {format_quantity(len(ranking.names), 'group')}"


def list_json_notes(ranking: RankedGroups, summary: ShrinkageSummary) -> list[str]:
    """Return the degenerate fit's description, if any, and the report's notes."""
    fit, notes = summary.fit, describe_trials_dependence(summary.trials_dependence)
    if fit is None or fit.status == "ok":
        return notes
    return [describe_fitted_groups(fit, int(np.count_nonzero(ranking.posteriors.trials))), *notes]


def _build_table(ranking: RankedGroups, rank_indices: NDArray[np.intp], formatter: RateFormatter) -> Table:
    arrays = compute_ranking_columns(ranking, rank_indices)
    fields = {name: np.asarray(values).tolist() for name, values in arrays.items()}
    widths = np.subtract(fields["high"], fields["low"]).tolist()
    observed = [
        formatter.format_rate(successes / trials, width) if trials else "-"
        for successes, trials, width in zip(fields["successes"], fields["trials"], widths, strict=True)
    ]
    intervals = list(map(formatter.format_interval, fields["low"], fields["high"], strict=True))
    columns = [
        Column("rank", [f"{rank:,}" for rank in fields["rank"]]),
        Column("group", list(map(format_label, fields["name"])), align_right=False),
        *(Column(name, [f"{count:,.15g}" for count in fields[name]]) for name in ("successes", "trials")),
        Column("observed", observed),
        Column("rate", list(map(formatter.format_rate, fields["mean"], widths, strict=True))),
        Column(f"{format_exact_rate(ranking.level)} interval", intervals, align_right=False),
    ]
    if ranking.above is not None:
        heading = f"P(rate > {formatter.format_threshold(ranking.above)})"
        columns.append(Column(heading, list(map(format_probability, fields["prob_above"]))))
    if ranking.fdr is not None:
        columns.append(Column("selected", ["yes" if selected else "no" for selected in fields["selected"]]))
    if omitted_count := len(ranking.names) - len(rank_indices):
        # The omitted ranks are contiguous, and follow the rows whose rank index equals their row index.
        row = int(np.count_nonzero(rank_indices == np.arange(len(rank_indices))))
        placeholders = {"rank": "...", "group": f"{omitted_count:,} more"}
        columns = [
            Column(heading, [*cells[:row], placeholders.get(heading, ""), *cells[row:]], align_right)
            for heading, cells, align_right in columns
        ]
    return Table(columns)


def _describe_extremes(ranking: RankedGroups, formatter: RateFormatter) -> str:
    columns = compute_ranking_columns(ranking, np.array([0, len(ranking.names) - 1]))
    highest, lowest = (
        f"{format_label(name)}, at {formatter.format_estimate(mean, low, high)}"
        for name, mean, low, high in zip(
            *map(columns.__getitem__, ("name", "mean", "low", "high")), strict=True
        )
    )
    if len(ranking.names) == 1:
        return f"The only estimate is for {highest}."
    return f"The highest estimate is for {highest}, and the lowest for {lowest}."


def _describe_method(summary: ShrinkageSummary) -> str:
    if summary.method == "hierarchical":
        model = f"hierarchical, {summary.hyperprior} hyperprior"
        return f"The rates and intervals carry the uncertainty about the prior ({model})."
    if summary.fit is None and summary.prior is not None:
        prior = format_beta(summary.prior.alpha, summary.prior.beta)
        return f"The prior {prior} was given, and is held fixed."
    if summary.fixing_error is None:
        return "That prior is held fixed, as requested; with few groups, this makes the intervals too narrow."
    return "That prior is held fixed, which changes no mean or sd by more than 0.1% of the sd."


def _describe_selection(ranking: RankedGroups, formatter: RateFormatter) -> list[str]:
    if ranking.selected is None or ranking.above is None or ranking.fdr is None:
        return []
    indices = ranking.order[ranking.selected[ranking.order]]
    threshold = formatter.format_threshold(ranking.above) + formatter.unit
    selection_clause = (
        f"be called above {threshold} at a false discovery rate of {format_exact_rate(ranking.fdr)}"
    )
    if not indices.size:
        return [f"No group can {selection_clause}."]
    names = ", ".join(format_label(ranking.names[index]) for index in indices[:_MAX_LISTED_NAMES])
    suffix = f" and {indices.size - _MAX_LISTED_NAMES:,} more" if indices.size > _MAX_LISTED_NAMES else ""
    return [f"{format_quantity(indices.size, 'group')} can {selection_clause}: {names}{suffix}."]

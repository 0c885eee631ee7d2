"""The parts of a report on rates that concern clusters, judges and overdispersed rows."""

from collections.abc import Sequence

import numpy as np

from betabayes.analysis.clustered.report import describe_design_effect, describe_model
from betabayes.analysis.priors.description import format_event, format_prior
from betabayes.analysis.priors.prior import Prior
from betabayes.analysis.rates.overdispersion import Overdispersion
from betabayes.analysis.rates.posterior import PosteriorSummary, get_event_probabilities
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import (
    count_decimals,
    format_count,
    format_exact_rate,
    format_interval,
    format_probability,
    format_quantity,
)
from betabayes.reporting.report import Column
lazy from betabayes.analysis.misclassification.report import describe_judge
lazy from betabayes.analysis.rates.adjustment import Adjustment


def describe_adjustment(adjustment: Adjustment, prior: Prior, level: float) -> list[str]:
    """Return the sentences that state the model and the prior, and the design effect of a single group."""
    cluster_name = format_label(adjustment.cluster_name or "")
    if adjustment.judge is None:
        fits = adjustment.fits
        return [
            *(describe_design_effect(fits[0].posterior, level) if len(fits) == 1 else []),
            describe_model(prior, cluster_name, is_rescaled=any(fit.posterior.is_rescaled for fit in fits)),
        ]
    sentences = [describe_judge(adjustment.judge), f"Prior {format_prior(prior)} on the true rate."]
    if adjustment.cluster_name:
        sentences.insert(
            1, f"The labels are clustered by {cluster_name}; the rate is the mean over clusters."
        )
    return sentences


def build_clustered_columns(overdispersion: Overdispersion, rows: Sequence[int]) -> list[Column]:
    """Return the clustered interval and probabilities of `rows`, with "-" where there is no refit."""
    summary = overdispersion.summary
    positions = [np.flatnonzero(overdispersion.indices == row) for row in rows]
    heading = (
        f"clustered {format_exact_rate(summary.options.level)} {'HDI' if summary.options.hdi else 'interval'}"
    )
    intervals = [format_interval(summary.low[i[0]], summary.high[i[0]]) if i.size else "-" for i in positions]
    return [
        Column(heading, intervals, align_right=False),
        *(
            Column(
                f"clustered {format_event(event)}",
                [format_probability(values[i[0]]) if i.size else "-" for i in positions],
            )
            for event, values in get_event_probabilities(summary).items()
        ),
    ]


def describe_overdispersion(
    overdispersion: Overdispersion, pooled: PosteriorSummary, has_forecast: bool, is_sampled: bool
) -> list[str]:
    """Return the note that reports the test, and what follows from it."""
    indices = np.flatnonzero(overdispersion.is_overdispersed)
    worst = int(indices[overdispersion.variance_ratio[indices].argmax()])
    ratio = overdispersion.variance_ratio[worst]
    excess, scope = f"{ratio:,.{count_decimals(ratio)}f} times the variance", ""
    if len(pooled.counts) > 1:
        scope = f" of {format_count(len(indices))} of {format_quantity(len(pooled.counts), 'group')}"
        excess += f" in {format_label(pooled.counts.names[worst])}"
    sentences = [
        f"the rows{scope} vary more than binomial sampling allows ({excess}),",
        "so the pooled interval is too narrow.",
        "The clustered one gives each row its own rate, and estimates their mean.",
    ]
    if is_sampled:
        sentences.append("It uses a sample of this large table's rows, which widens it.")
    if pooled.meets_requirement is not None:
        sentences.append("The requirement must hold under both models, unless --pooled is given.")
    if has_forecast:
        sentences.append("The prediction is for one new row.")
    if len(overdispersion.indices) < len(indices):
        sentences.append(f"It is computed for {format_count(len(overdispersion.indices))} of these groups.")
    return [" ".join(sentences)]

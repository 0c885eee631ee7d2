"""The report of pass@k and pass^k."""

from collections.abc import Sequence

from betabayes.analysis.pass_at_k.curve import ItemGroup, PassCurve, format_quantity_name
from betabayes.analysis.priors.description import format_event
from betabayes.analysis.rates.posterior import PosteriorSummary, get_event_probabilities
from betabayes.analysis.rates.report import describe_requirement
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import (
    describe_omitted_rows,
    format_count,
    format_exact_rate,
    format_interval,
    format_probability,
    format_quantity,
    format_rate,
)
from betabayes.reporting.report import Column, Report, Table, count_shown_rows


def build_report(
    groups: Sequence[ItemGroup],
    k_values: Sequence[int],
    curves: tuple[PassCurve, PassCurve],
    events: PosteriorSummary,
    require_all: bool,
    max_rows: int,
) -> Report:
    """`curves` are pass@k and pass^k, and `events` summarizes the one that `require_all` selects."""
    row_count, is_extrapolated = len(groups) * len(k_values), curves[0].is_extrapolated
    rows = range(count_shown_rows(row_count, max_rows))
    quantity = format_quantity_name(k_values[0] if len(k_values) == 1 else "k", require_all)
    columns = [Column("k", [format_count(k_values[row % len(k_values)]) for row in rows])]
    if len(groups) > 1:
        shown_groups = [groups[row // len(k_values)] for row in rows]
        columns[:0] = [
            Column("group", [format_label(group.name) for group in shown_groups], align_right=False),
            Column("items", [format_count(group.items.cluster_count) for group in shown_groups]),
        ]
    for flag, (estimate, low, high, *_) in zip((False, True), curves, strict=True):
        intervals = [format_interval(low[row], high[row]) for row in rows]
        columns += [
            Column(
                format_quantity_name("k", flag),
                [format_rate(estimate[row], high[row] - low[row]) for row in rows],
            ),
            Column(f"{format_exact_rate(events.options.level)} interval", intervals, align_right=False),
        ]
    for event, values in get_event_probabilities(events).items():
        cells = [format_probability(values[row]) for row in rows]
        columns.append(Column(format_event(event).replace("rate", quantity), cells))
    bases = ["extrapolation" if is_extrapolated[row] else "samples" for row in rows]
    columns.append(Column("basis", bases, align_right=False))
    sentences = [_describe_items(groups)]
    if not is_extrapolated.all():
        sentences.append(
            "Estimates from samples are unbiased; their intervals are a Bayesian bootstrap of the items."
        )
    if is_extrapolated.any():
        sentences.append(
            "Where k exceeds an item's samples, the estimate is an extrapolation. It assumes that the "
            "items' rates follow a Beta distribution, with uniform priors; its interval does not allow for "
            "other distributions."
        )
    return Report(
        title="pass@k and pass^k",
        tables=[
            Table(columns, describe_omitted_rows(row_count - len(rows)) if len(rows) < row_count else "")
        ],
        headline=[
            *_describe_estimate(curves[require_all], quantity, events.options.level),
            "pass@k is the probability that any of k attempts at a new item passes; pass^k, that all k pass.",
        ],
        sentences=sentences,
        verdict=describe_requirement(events, quantity, "row"),
    )


def _describe_estimate(curve: PassCurve, quantity: str, level: float) -> list[str]:
    """Return a sentence with the estimate if `curve` has exactly one."""
    estimate, low, high, *_ = curve
    if len(estimate) != 1:
        return []
    interval = f"{format_exact_rate(level)} interval {format_interval(low[0], high[0])}"
    return [f"{quantity} is about {format_rate(estimate[0], high[0] - low[0])} ({interval})."]


def _describe_items(groups: Sequence[ItemGroup]) -> str:
    minimum, maximum = (
        min(group.min_samples for group in groups),
        max(group.items.trials.max() for group in groups),
    )
    samples = f"{'' if minimum == maximum else f'{minimum:,} to '}{format_quantity(maximum, 'sample')}"
    if len(groups) > 1:
        return f"Each item has {samples}."
    return f"The data are {format_quantity(groups[0].items.cluster_count, 'item')} with {samples} each."

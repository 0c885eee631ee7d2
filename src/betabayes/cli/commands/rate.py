"""`betabayes rate`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
from click.core import ParameterSource

from betabayes.analysis.priors.prior import Prior
from betabayes.analysis.rates.estimation import RateEstimates, estimate_rates
from betabayes.cli import options
from betabayes.cli.dependence_options import cluster_option, judge_options, parse_k_values, pooled_option
from betabayes.cli.inputs import find_input_files, read_input_counts
from betabayes.cli.outputs import (
    EXIT_REQUIREMENT_NOT_MET,
    OutputPaths,
    emit_result,
    plot_option,
    report_option,
)
from betabayes.cli.param_types import InclusiveProportion, next_option, prior_option
from betabayes.cli.terminal import print_line
from betabayes.cli.tosses import parse_tosses
from betabayes.cli.typed_counts import CountsCommand
from betabayes.cli.unused_columns import cumulative_option, resolve_cumulative
from betabayes.core.cluster_counts import ClusterCounts
from betabayes.core.counts import Counts
from betabayes.distributions.beta import Beta
from betabayes.io.options import ReadOptions
lazy from betabayes.analysis.pass_at_k.summary import PassAtKSummary, summarize_pass_at_k

_PASS_AT_CONFLICTS = (
    "over",
    "cumulative",
    "prior",
    "hdi",
    "next_trials",
    "forget",
    "pooled",
    "sensitivity",
    "specificity",
)
_EMPTY_GROUP = Counts.from_columns(["prior"], successes=[0], trials=[0])


@click.command("rate", cls=CountsCommand, no_args_is_help=True)
@click.argument("arguments", nargs=-1, metavar="[FILE | [NAME=]SUCCESSES/TRIALS ... | [NAME=]TOSSES ...]")
@options.column_options
@options.over_option
@cumulative_option
@cluster_option
@prior_option
@options.level_option
@click.option("--hdi", is_flag=True, help="Give the highest-density interval, not the equal-tailed one.")
@click.option("--above", type=options.Proportion(), metavar="RATE", help="Also give P(rate > RATE).")
@click.option("--below", type=options.Proportion(), metavar="RATE", help="Also give P(rate < RATE).")
@click.option(
    "--require-above",
    type=options.Proportion(),
    metavar="RATE",
    help="Exit with 1 unless P(rate > RATE) is at least the level, in every group.",
)
@click.option(
    "--require-below",
    type=options.Proportion(),
    metavar="RATE",
    help="Exit with 1 unless P(rate < RATE) is at least the level, in every group.",
)
@next_option
@click.option(
    "--forget",
    type=InclusiveProportion(),
    metavar="FRACTION",
    default="0",
    help="Weight that earlier data lose at each toss or date.",
)
@pooled_option
@click.option(
    "--pass-at",
    type=parse_k_values,
    metavar="K",
    help="Estimate pass@k and pass^k for K attempts, like 5 or 1,5,10. An item is a cluster or a row.",
)
@click.option(
    "--pass-all", is_flag=True, help="With --pass-at: apply bounds and requirements to pass^k, not pass@k."
)
@judge_options
@options.json_option
@options.out_option
@plot_option
@report_option
def command(
    arguments: tuple[str, ...],
    prior: Prior,
    level: float,
    hdi: bool,
    above: float | None,
    below: float | None,
    require_above: float | None,
    require_below: float | None,
    next_trials: int | None,
    forget: float,
    cumulative: bool | None,
    pooled: bool,
    pass_at: list[int] | None,
    pass_all: bool,
    sensitivity: Beta | None,
    specificity: Beta | None,
    as_json: bool,
    out: Path | None,
    plot: Path | None,
    report: Path | None,
    **read_options: Any,
) -> int:
    """Estimate rates from typed counts, tosses or a file.

    \b
    Examples:
      betabayes rate 36/60 --prior 2,2 --above 0.5
      betabayes rate signups.csv --outcome signed_up --by page
      betabayes rate checks.csv --successes passed --trials run --by suite
      betabayes rate 197/200 --require-above 0.9
      betabayes rate 36/60 --next 500
      betabayes rate THHT --plot tosses.png
      betabayes rate visits.csv --successes bought --trials visitors --over day --forget 20%
      betabayes rate answers.csv --outcome correct --cluster user
      betabayes rate samples.csv --outcome passed --cluster task --pass-at 1,5,20
      betabayes rate 700/1000 --sensitivity 46/50 --specificity 42/50
      betabayes rate --prior 300,39700
    """
    outcomes = parse_tosses(arguments)
    sources = () if outcomes else arguments
    paths = OutputPaths(out, plot, report, input_files := find_input_files(sources))
    requirement = "--require-above" if require_above else "--require-below" if require_below else None
    # An empty shell variable must not let the prior alone satisfy the requirement.
    if requirement and not arguments:
        raise ValueError(f"{requirement} needs data; give counts like 197/200, or a file")
    _validate_pass_options(pass_at, pass_all)
    check_all_rows = bool(requirement or pass_at or next_trials) and not pooled
    counts, messages, notes = read_input_counts(
        sources, ReadOptions(**read_options, check_all_rows=check_all_rows)
    )
    cumulative = resolve_cumulative(sources, ReadOptions(**read_options), counts, cumulative)
    if forget and not outcomes and counts.dates is None:
        raise ValueError("--forget needs steps in time: tosses like THHT, or a file with --over COLUMN")
    if outcomes and not as_json:
        messages = ("H is a success, and T a failure.",)
    bounds: dict[str, Any] = {
        "level": level,
        "above": above,
        "below": below,
        "require_above": require_above,
        "require_below": require_below,
    }
    result: RateEstimates | PassAtKSummary
    if pass_at:
        items = _get_items(counts, is_typed=bool(sources) and not input_files)
        result = summarize_pass_at_k(items, k=pass_at, require_all=pass_all, **bounds)
    else:
        result = estimate_rates(
            None if outcomes else counts if sources else _EMPTY_GROUP,
            outcomes=outcomes,
            prior=prior,
            hdi=hdi,
            next_trials=next_trials,
            forget=forget,
            cumulative=cumulative,
            sensitivity=sensitivity,
            specificity=specificity,
            pooled=pooled,
            **bounds,
        )
    emit_result(result, paths, as_json=as_json, messages=messages, notes=notes)
    if result.meets_requirement is None or result.meets_requirement.all():
        return 0
    if as_json:
        print_line(result.to_report().verdict[0], stderr=True)
    return EXIT_REQUIREMENT_NOT_MET


def _validate_pass_options(pass_at: list[int] | None, pass_all: bool) -> None:
    if pass_all and not pass_at:
        raise ValueError("--pass-all needs the number of attempts; add --pass-at K")
    context = click.get_current_context()
    for parameter in context.command.params if pass_at else ():
        is_given = context.get_parameter_source(str(parameter.name)) is ParameterSource.COMMANDLINE
        if is_given and parameter.name in _PASS_AT_CONFLICTS:
            raise ValueError(f"--pass-at cannot be combined with {parameter.opts[0]}; drop one of them")


def _get_items(counts: Counts, *, is_typed: bool) -> Counts:
    """Return counts whose clusters are the items. Each typed pair of counts is one item."""
    if is_typed:
        items = ClusterCounts.from_rows(np.zeros(len(counts), np.intp), counts.successes, counts.trials)
        totals = Counts.from_columns(
            ["all"], successes=[counts.successes.sum()], trials=[counts.trials.sum()]
        )
        return replace(totals, clusters=items)
    if counts.clusters is None:
        raise ValueError(
            "--pass-at needs the samples of each item; add --cluster COLUMN, or give a row of counts per item"
        )
    return counts

"""`betabayes plan`."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from betabayes.analysis.comparison.sample_ratio import parse_split
from betabayes.analysis.planning.models import WinProbabilityModel
from betabayes.analysis.planning.result import PlanningResult
from betabayes.analysis.planning.validation import (
    MAX_ADDITIONAL_TRIALS,
    MAX_LOOKS,
    MAX_PLANNED_ARMS,
    MAX_TRIALS_PER_ARM,
)
from betabayes.analysis.priors.prior import Prior
from betabayes.cli import options
from betabayes.cli.compare_options import PointsType, lower_is_better_option
from betabayes.cli.outputs import OutputPaths, emit_result, plot_option, report_option
from betabayes.cli.param_types import InclusiveProportion, prior_option
from betabayes.cli.plan_modes import PlanRequest, run_plan
from betabayes.cli.typed_counts import CountsCommand
from betabayes.reporting.json import Document
from betabayes.reporting.report import MAX_ROWS, Report
lazy from betabayes.analysis.priors.description import format_prior
lazy from betabayes.plotting.options import DrawFunction, PlotOptions

_PROPORTION = options.Proportion()


@dataclass(frozen=True)
class _PlanOutput:
    """A `result` with the command's `prior` and `level`, which its JSON document needs."""

    result: PlanningResult
    prior: Prior
    level: float

    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        report = self.result.to_report(max_rows)
        if isinstance(self.result, WinProbabilityModel):  # computed from posteriors, so it stores no prior
            return report.add_context([f"Prior {format_prior(self.prior)} on each arm."], [])
        return report

    def to_document(self) -> Document:
        return Document(self.prior, self.level, [], self.result.to_dict())

    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        return self.result.prepare_plot(options)


def _parse_rates(ctx: click.Context, param: click.Parameter, value: str | None) -> tuple[float, ...] | None:
    if value is None:
        return None
    rate_texts = value.split(",")
    # In a longer list, a bare integer may be half of a number with a decimal comma, as in 0,5%,0,6%.
    if len(rate_texts) < 2 or (len(rate_texts) > 2 and any(text.strip().isdecimal() for text in rate_texts)):
        raise click.BadParameter(f"{value!r} is not a list of rates; write them like 0.182,0.19 or 18.2%,19%")
    return tuple(InclusiveProportion().convert(text, param, ctx) for text in rate_texts)


def _parse_shares(ctx: click.Context, param: click.Parameter, value: str | None) -> object:
    with suppress(ValueError):
        shares = None if value is None else parse_split(value)
        if shares is None or isinstance(shares, list):
            return shares
    raise click.BadParameter(f"{value!r} is not a positive share for each arm, control first, like 90,10")


def _parse_lift(ctx: click.Context, param: click.Parameter, value: str | None) -> float | None:
    if value is not None and not value.endswith("%"):
        raise click.BadParameter(
            f"write the relative change with a percent sign, like 5% or -5%, not {value!r}"
        )
    return None if value is None else click.FLOAT(value[:-1], param, ctx) / 100


@click.command("plan", cls=CountsCommand, no_args_is_help=True)
@click.argument("arguments", nargs=-1, metavar="[[NAME=]SUCCESSES/TRIALS]...")
@click.option("--rates", metavar="A,B", callback=_parse_rates, help="True rates of the arms, control first.")
@click.option("--baseline", type=_PROPORTION, metavar="RATE", help="True rate of the control.")
@click.option(
    "--lift", metavar="PERCENT", callback=_parse_lift, help="Change relative to the baseline, like 5%."
)
@click.option(
    "--arms",
    type=click.IntRange(2, MAX_PLANNED_ARMS),
    metavar="N",
    help="Number of arms. Those without a rate have the control's.",
)
@click.option("--split", metavar="SHARES", callback=_parse_shares, help="Shares of the trials, like 90,10.")
@click.option(
    "--power", type=_PROPORTION, metavar="PROBABILITY", help="Target probability of a win. Default: 0.8."
)
@click.option(
    "--threshold",
    type=_PROPORTION,
    metavar="PROBABILITY",
    help="Posterior probability that wins. Default: the level.",
)
@click.option(
    "--trials",
    type=click.IntRange(1, MAX_TRIALS_PER_ARM),
    metavar="N",
    help="Trials per arm; with --split, their mean.",
)
@click.option(
    "--daily-trials",
    type=click.IntRange(1, 10**15),
    metavar="N",
    help="Trials per day, in all arms together.",
)
@click.option(
    "--days", type=click.IntRange(1, 10**6), metavar="N", help="Days of --daily-trials, for --trials."
)
@click.option(
    "--looks",
    type=click.IntRange(1, MAX_LOOKS),
    metavar="N",
    help="Stop at the first win in N equal looks, by the rule of compare --looks or at a given --threshold.",
)
@click.option(
    "--width", type=PointsType(), metavar="WIDTH", help="Target width of one rate's interval: 2pt or 0.02."
)
@click.option(
    "--more", type=click.IntRange(0, MAX_ADDITIONAL_TRIALS), metavar="N", help="Further trials per arm."
)
@click.option("--final-trials", type=click.IntRange(0), metavar="N", help="Size of a single-arm trial.")
@click.option("--null-rate", type=_PROPORTION, metavar="RATE", help="Rate that the single arm must exceed.")
@click.option(
    "--target-rate", type=InclusiveProportion(), metavar="RATE", help="True rate for the single arm's power."
)
@click.option(
    "--first-look", type=click.IntRange(0), metavar="N", help="Size at the first futility check. Default: 1."
)
@click.option(
    "--futility",
    type=InclusiveProportion(),
    metavar="PROBABILITY",
    help="Stop the single arm below this probability of success. Default: 0.05.",
)
@click.option("--reliability", type=_PROPORTION, metavar="RATE", help="Success rate to demonstrate.")
@click.option(
    "--probability",
    type=_PROPORTION,
    metavar="PROBABILITY",
    help="Required P(rate > reliability). Default: the level.",
)
@click.option(
    "--failures",
    type=click.IntRange(0),
    metavar="N",
    help="Failures allowed in the demonstration. Default: 0.",
)
@lower_is_better_option
@prior_option
@options.level_option
@options.json_option
@plot_option
@report_option
def command(
    arguments: tuple[str, ...],
    prior: Prior,
    level: float,
    as_json: bool,
    plot: Path | None,
    report: Path | None,
    **option_values: Any,
) -> None:
    """Plan a test: its size, its length, what it can detect, and how it may end.

    \b
    Examples:
      betabayes plan --rates 18.2%,19% --threshold 0.975 --daily-trials 5000
      betabayes plan --baseline 4% --lift 10% --trials 20000    # the power
      betabayes plan --baseline 4% --trials 20000               # the smallest effect
      betabayes plan --rates 4%,5% --arms 3 --split 2,1,1       # more arms, unequal shares
      betabayes plan --rates 19%,22% --looks 14                 # the size for 14 looks
      betabayes plan --width 0.02 --baseline 20%                # trials for an interval
      betabayes plan old=36/60 new=41/60 --more 200             # how a running test will end
      betabayes plan 16/23 --final-trials 40 --null-rate 60%    # how a single arm will end
      betabayes plan --final-trials 36 --null-rate 20% --target-rate 40%
      betabayes plan --reliability 99% --failures 1             # trials for a demonstration
    """
    given_options = {
        name: value for name, value in option_values.items() if value is not None and value is not False
    }
    paths = OutputPaths(plot=plot, report=report)
    result = run_plan(PlanRequest(arguments, given_options, prior, level))
    emit_result(_PlanOutput(result, prior, level), paths, as_json=as_json)

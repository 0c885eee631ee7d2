"""`betabayes compare`."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from betabayes.analysis.comparison.sample_ratio import UNCHECKED_SPLIT, Split, parse_split
from betabayes.analysis.criteria import DecisionCriteria, Margin, parse_margin
from betabayes.analysis.priors.prior import UNIFORM, Prior
from betabayes.cli import options
from betabayes.cli.compare_models import ARM_PRIOR_OPTION, model_options, select_model
from betabayes.cli.compare_options import (
    arm_prior_option,
    gate_options,
    guardrail_options,
    lower_is_better_option,
)
from betabayes.cli.compare_request import CompareRequest
from betabayes.cli.inputs import find_input_files
from betabayes.cli.outputs import (
    EXIT_REQUIREMENT_NOT_MET,
    OutputPaths,
    emit_result,
    plot_option,
    report_option,
)
from betabayes.cli.terminal import print_line
from betabayes.cli.typed_counts import CountsCommand
from betabayes.io.options import ReadOptions
lazy from betabayes.cli.compare_gates import GatedResult
lazy from betabayes.cli.compare_metrics import run_metrics


@click.command("compare", cls=CountsCommand, no_args_is_help=True)
@click.argument("arguments", nargs=-1, required=True, metavar="FILE | [NAME=]SUCCESSES/TRIALS ...")
@options.arm_option
@options.multi_outcome_column_options
@click.option(
    "--control",
    metavar="NAME",
    help="Baseline arm. Default: one named control, baseline, old or the like, or the first.",
)
@lower_is_better_option
@click.option(
    "--margin",
    type=parse_margin,
    metavar="MARGIN",
    help="Minimum difference of interest: 0.5pt or 0.005 for half a point, or 1% of the control's rate.",
)
@click.option(
    "--split",
    type=parse_split,
    metavar="SPLIT",
    help=f"Intended shares of the trials, like 90,10; or {UNCHECKED_SPLIT} for no check. Default: equal.",
)
@guardrail_options
@gate_options
@options.combine_options(*model_options)
@arm_prior_option
@options.level_option
@options.json_option
@options.out_option
@plot_option
@report_option
def command(
    arguments: tuple[str, ...],
    control: str | None,
    lower_is_better: bool,
    margin: Margin | None,
    split: Split,
    guardrails: tuple[str, ...],
    guardrail_margin: Margin | None,
    require_win: str | None,
    require_noninferior: bool,
    priors: dict[str | None, Prior],
    level: float,
    as_json: bool,
    out: Path | None,
    plot: Path | None,
    report: Path | None,
    **other_options: Any,
) -> int:
    """Decide which rate is best, and by how much.

    An arm wins when its probability of being best is above the level. Under the uniform or Jeffreys prior, it
    must also have the best observed rate, and arms with no trials are excluded.

    \b
    Examples:
      betabayes compare old=8502/44700 new=8279/45489
      betabayes compare 120/1000 141/1000 133/1000 --margin 0.5pt
      betabayes compare old=850/1000 new=870/1000 --margin 3pt --require-noninferior
      betabayes compare signups.csv --arm page --outcome signed_up --report test.html
      betabayes compare daily.csv --arm page --successes orders --trials visits --over day
      betabayes compare sites.csv --arm drug --successes cured --trials patients --strata site
    """
    if level <= 0.5:
        raise ValueError(f"--level must be above 0.5 for one arm to win, not {level}")
    if require_noninferior and margin is None:
        raise ValueError("--require-noninferior needs the largest tolerable loss; add it, like --margin 3pt")
    if guardrail_margin is not None and not guardrails:
        raise ValueError("--guardrail-margin needs a guardrail; add --guardrail COLUMN")
    arm_priors = {arm: prior for arm, prior in priors.items() if arm is not None}
    model = select_model(_get_given_options() | ({ARM_PRIOR_OPTION} if arm_priors else set()))
    is_gated = require_win is not None or require_noninferior
    read_names = {field.name for field in fields(ReadOptions)} & other_options.keys()
    read_options = ReadOptions(
        **{name: other_options.pop(name) for name in read_names}, keep_rows=False, check_all_rows=is_gated
    )
    paths = OutputPaths(out, plot, report, find_input_files(arguments))
    criteria = DecisionCriteria(level, control, lower_is_better, margin)
    prior = priors.get(None, UNIFORM)
    request = CompareRequest(arguments, read_options, criteria, prior, split, other_options, arm_priors)
    has_several_metrics = bool(guardrails) or len(read_options.get_values("outcome")) > 1
    if has_several_metrics and other_options["sensitivity"]:
        raise ValueError(
            "--sensitivity calibrates the judge of one metric; give one --outcome and no --guardrail"
        )
    result = (
        run_metrics(model.run, request, guardrails, guardrail_margin)
        if has_several_metrics
        else model.run(request)
    )
    gated = GatedResult.from_result(result, require_win, require_noninferior) if is_gated else None
    emit_result(gated or result, paths, as_json=as_json, messages=request.messages, notes=request.notes)
    if gated is None or gated.check.is_met:
        return 0
    if as_json:
        print_line("\n".join(gated.check.sentences), stderr=True)
    return EXIT_REQUIREMENT_NOT_MET


def _get_given_options() -> set[str]:
    """Return the options on the command line, each by its first name, such as "--over"."""
    context = click.get_current_context()
    return {
        parameter.opts[0]
        for parameter in context.command.params
        if context.get_parameter_source(str(parameter.name)) is ParameterSource.COMMANDLINE
    }

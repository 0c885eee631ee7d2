"""`betabayes rank`."""

from pathlib import Path
from typing import Any, get_args

import click

from betabayes.analysis.priors.prior import Prior
from betabayes.analysis.shrinkage.hyperpriors import HyperpriorName
from betabayes.analysis.shrinkage.regression_likelihood import Link
from betabayes.analysis.shrinkage.shrink import MethodOption, shrink
from betabayes.cli import options
from betabayes.cli.inputs import find_input_files, read_input_counts
from betabayes.cli.outputs import OutputPaths, emit_result, plot_option, report_option
from betabayes.cli.param_types import PriorType
from betabayes.cli.typed_counts import CountsCommand
from betabayes.io.options import ReadOptions
lazy from betabayes.io.covariates import collect_covariates

_POSITIVE_INTEGER = click.IntRange(1)


@click.command("rank", cls=CountsCommand, no_args_is_help=True)
@click.argument("arguments", nargs=-1, required=True, metavar="FILE | [NAME=]SUCCESSES/TRIALS ...")
@options.name_option
@options.column_options
@click.option("--top", type=_POSITIVE_INTEGER, metavar="N", help="Show the N highest rates.")
@click.option("--bottom", type=_POSITIVE_INTEGER, metavar="N", help="Show the N lowest rates.")
@click.option(
    "--per", type=click.IntRange(1, 10**9), metavar="N", help="Show rates per N trials, not as percentages."
)
@click.option("--above", metavar="RATE", help="Also give P(rate > RATE). Write 0.2, 20% or 8/100000.")
@click.option(
    "--fdr",
    type=options.Proportion(),
    metavar="FRACTION",
    help="Select the groups that are --above the rate, at this false discovery rate.",
)
@click.option(
    "--method",
    type=click.Choice(get_args(MethodOption)),
    default="auto",
    help="Carry the uncertainty about the prior (hierarchical), or hold the fitted prior fixed. "
    "By default it is fixed only where that makes no difference.",
)
@click.option(
    "--hyperprior",
    type=click.Choice(get_args(HyperpriorName)),
    default="scaled",
    help="Distribution over priors. The default, scaled, suits any rate; gelman gives the textbook results.",
)
@click.option(
    "--covariate",
    "covariates",
    metavar="COLUMN",
    multiple=True,
    help="Let the prior's mean depend on COLUMN, 'log(COLUMN)', 'category(COLUMN)' or 'log(trials)'. "
    "May be repeated.",
)
@click.option(
    "--link",
    type=click.Choice(get_args(Link)),
    default="logit",
    help="Make the log odds of the prior's mean (logit, the default) or the mean linear in covariates.",
)
@click.option(
    "--fit-min-trials",
    type=_POSITIVE_INTEGER,
    metavar="N",
    help="Learn the prior from groups with N trials or more.",
)
@click.option(
    "--prior", type=PriorType(), help="Use this prior: two shapes, like 2,50, or a saved JSON file."
)
@options.level_option
@options.json_option
@options.out_option
@plot_option
@report_option
def command(
    arguments: tuple[str, ...],
    top: int | None,
    bottom: int | None,
    per: int | None,
    above: str | None,
    fdr: float | None,
    method: MethodOption,
    hyperprior: HyperpriorName,
    link: Link,
    fit_min_trials: int | None,
    prior: Prior | None,
    level: float,
    as_json: bool,
    out: Path | None,
    plot: Path | None,
    report: Path | None,
    **read_options: Any,
) -> None:
    """Rank many rates fairly, under a prior learned from them all.

    \b
    Examples:
      betabayes rank sellers.csv --name seller --successes returns --trials orders
      betabayes rank towns.csv --successes cases --trials people --per 100000 --top 5
      betabayes rank reviews.csv --successes positive --trials reviews --covariate 'log(trials)'
      betabayes rank north=1/2 east=40/100 south=90/300 west=12/80 --above 25% --fdr 5%
    """
    if fdr is not None and above is None:
        raise ValueError(
            "--fdr requires --above, the rate that selected groups must exceed, like --above 20%"
        )
    threshold = None if above is None else _parse_threshold(above, per)
    paths = OutputPaths(out, plot, report, find_input_files(arguments))
    column_options = ReadOptions(**read_options)
    input_counts = read_input_counts(arguments, column_options)
    shrinkage = shrink(
        successes=input_counts.counts.successes,
        trials=input_counts.counts.trials,
        prior=None if prior is None else prior.match_moments().to_beta("a ranking"),
        method=method,
        hyperprior=hyperprior,
        covariates=collect_covariates(column_options, input_counts.counts)
        if column_options.covariates
        else None,
        link=link,
        fit_min_trials=fit_min_trials or 0,
    )
    ranking = shrinkage.rank(
        input_counts.counts.names, level=level, above=threshold, fdr=fdr, top=top, bottom=bottom, per=per
    )
    notes = input_counts.notes
    if prior is not None and prior.mixture is not None:
        notes += ("the saved prior is a mixture; the ranking uses the Beta with its mean and variance.",)
    emit_result(ranking, paths, as_json=as_json, messages=input_counts.messages, notes=notes)


def _parse_threshold(text: str, per: int | None) -> float:
    """Parse --above as a rate. `per` only affects the error message, so that `text` is unambiguous."""
    successes, slash, trials = text.partition("/")
    try:
        return options.Proportion().convert(float(successes) / float(trials) if slash else text, None, None)
    except click.BadParameter, ValueError, ZeroDivisionError:
        examples = f"8/{per} for 8 per {per:,}" if per else "0.2 or 20%"
        raise ValueError(f"--above must be a rate between 0 and 1, like {examples}, not {text!r}") from None

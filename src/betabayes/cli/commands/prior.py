"""`betabayes prior`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from click.core import ParameterSource

from betabayes.analysis.priors.description import format_prior
from betabayes.analysis.priors.prior import Prior
from betabayes.analysis.priors.summary import summarize_prior
from betabayes.cli import options
from betabayes.cli.inputs import find_input_files, read_input_columns
from betabayes.cli.outputs import OutputPaths, emit_result, plot_option
from betabayes.cli.param_types import InclusiveProportion, PriorType, next_option, prior_option
from betabayes.cli.typed_counts import parse_counts
from betabayes.core.errors import Option, format_flag
from betabayes.distributions.beta import Beta
from betabayes.io.options import ReadOptions
from betabayes.reporting.formatting import format_count, format_exact_rate, format_quantity, format_shape
lazy from betabayes.distributions.mixture import Mixture

_FILE_OPTIONS = ("where", "sheet", "encoding", "decimal", "date_order")  # from options.file_options
_WEIGHT_TOLERANCE = 0.0101  # accepts rounded weights, such as 33% three times
# For each elicitation method, its required options and its optional ones.
_ELICITATION_METHODS: Mapping[tuple[str, ...], tuple[str, ...]] = {
    ("mean", "sd"): (),
    ("mean", "weight"): (),
    ("mode", "weight"): (),
    ("mode", "below"): (),
    ("mode", "above"): (),
    ("between",): ("max_entropy",),
    ("quantile",): (),
    ("past",): ("discount", "prior"),
    ("fit",): _FILE_OPTIONS,
    ("component",): (),
    ("prior",): (),
}


class _ElicitedPrior(NamedTuple):
    """A `prior`, the bounds of the event that it was fitted to, and messages and notes on its source."""

    prior: Beta | Mixture
    above: float | None = None
    below: float | None = None
    messages: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def _parse_quantiles(
    ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]
) -> list[tuple[float, ...]]:
    """Return sorted (probability, rate) pairs."""
    for text in texts:
        if text.count("=") != 1:
            raise click.BadParameter(f"{text!r} must be PROBABILITY=RATE, like 90%=0.06")
    if len(texts) == 1:
        raise click.BadParameter(
            "one quantile does not determine a prior; give two --quantile options or more"
        )
    proportion = options.Proportion()
    return sorted(tuple(proportion.convert(value, param, ctx) for value in text.split("=")) for text in texts)


def _parse_components(
    ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]
) -> list[tuple[float, Prior]]:
    """Return (weight, prior) pairs."""
    components = []
    for text in texts:
        weight, separator, prior = text.partition("=")
        if not separator:
            raise click.BadParameter(f"{text!r} must be WEIGHT=PRIOR, like 80%=50,50")
        components.append(
            (InclusiveProportion().convert(weight, param, ctx), PriorType().convert(prior, param, ctx))
        )
    if texts and abs((weight_sum := sum(weight for weight, _ in components)) - 1) > _WEIGHT_TOLERANCE:
        raise click.BadParameter(f"the weights must add up to 1, or 100%, not {weight_sum:.6g}")
    return components


@click.command("prior", no_args_is_help=True)
@click.argument("arguments", nargs=-1, metavar="[FILE]")
@click.option("--mean", type=options.Proportion(), metavar="RATE", help="The mean; with --sd or --weight.")
@click.option("--sd", type=options.Proportion(), metavar="SD", help="The standard deviation.")
@click.option("--weight", type=float, metavar="TRIALS", help="The effective sample size, alpha + beta.")
@click.option(
    "--mode", type=InclusiveProportion(), metavar="RATE", help="The mode; with --weight or a bound."
)
@click.option(
    "--below", type=options.Proportion(), metavar="RATE", help="A bound: P(rate < RATE) is the level."
)
@click.option(
    "--above", type=options.Proportion(), metavar="RATE", help="A bound: P(rate > RATE) is the level."
)
@click.option(
    "--between",
    type=InclusiveProportion(),
    nargs=2,
    metavar="LOW HIGH",
    help="An interval that holds the level.",
)
@click.option("--max-entropy", is_flag=True, help="Maximize entropy for --between, not equal tails.")
@click.option(
    "--quantile",
    multiple=True,
    callback=_parse_quantiles,
    metavar="P=RATE",
    help="P(rate < RATE) is P. Two are met exactly, and more by best fit.",
)
@click.option("--past", metavar="SUCCESSES/TRIALS", help="Earlier counts, which are added to --prior.")
@click.option(
    "--discount",
    type=InclusiveProportion(),
    metavar="FRACTION",
    default="1",
    help="The weight of one --past trial.",
)
@click.option("--fit", metavar="COLUMN", help="Fit to the proportions in this column of FILE.")
@click.option(
    "--component",
    multiple=True,
    callback=_parse_components,
    metavar="WEIGHT=PRIOR",
    help="A component of a mixture, like 80%=50,50. Repeat it for each.",
)
@click.option(
    "--robust",
    type=options.Proportion(),
    metavar="WEIGHT",
    help="Move this much probability to Beta(1, 1), so that conflicting data override the prior.",
)
@options.file_options
@prior_option
@options.level_option
@next_option
@options.json_option
@plot_option
def command(
    arguments: tuple[str, ...],
    robust: float | None,
    level: float,
    next_trials: int | None,
    as_json: bool,
    plot: Path | None,
    **option_values: Any,
) -> None:
    """Elicit a prior from summary statistics or data, and describe it.

    \b
    Examples:
      betabayes prior --mode 2.4% --below 6%
      betabayes prior --between 0.0068 0.0082 --level 0.9
      betabayes prior --mean 0.136 --sd 0.103
      betabayes prior --quantile 50%=0.1 --quantile 90%=0.5
      betabayes prior --past 300/40000 --discount 0.25
      betabayes prior campaigns.csv --fit open_rate
      betabayes prior --component 80%=50,50 --component 20%=uniform
      betabayes prior --prior history.json --robust 20%
      betabayes prior --mean 2.4% --weight 42 --json > prior.json
      betabayes rate 2/5 --prior prior.json
    """
    method = _select_method(option_values, has_file=bool(arguments))
    paths = OutputPaths(plot=plot, inputs=find_input_files(arguments))
    prior, above, below, messages, notes = _elicit_prior(method, option_values, arguments, level)
    if robust is not None:
        prior = prior.robust(robust)
    summary = summarize_prior(
        prior,
        level=level,
        above=above,
        below=below,
        quantiles=option_values["quantile"],
        next_trials=next_trials,
    )
    if not as_json:
        shapes_hint = ""
        if isinstance(prior, Beta):
            shapes_hint = f"give --prior {format_shape(prior.alpha)},{format_shape(prior.beta)}, or "
        messages += (f"To use it, {shapes_hint}save the output of --json and give --prior FILE.",)
    elif not arguments:
        messages = ()  # the JSON field "read" describes files only
    emit_result(summary, paths, as_json=as_json, messages=messages, notes=notes)


def _select_method(option_values: Mapping[str, Any], *, has_file: bool) -> tuple[str, ...]:
    """Return the key of `_ELICITATION_METHODS` that matches the options on the command line."""
    context = click.get_current_context()
    passed_names = [
        name for name in option_values if context.get_parameter_source(name) is ParameterSource.COMMANDLINE
    ]
    if has_file != ("fit" in passed_names):
        raise ValueError(
            "FILE and --fit COLUMN require each other; to update a prior with data, use betabayes rate"
        )
    for required, optional in _ELICITATION_METHODS.items():
        if set(required) <= set(passed_names) <= {*required, *optional}:
            return required
    expected = "; ".join(" with ".join(f"--{name}" for name in required) for required in _ELICITATION_METHODS)
    actual = ", ".join(format_flag(Option(name)) for name in passed_names) or "none"
    raise ValueError(f"specify the prior with one of these option sets: {expected} (found {actual})")


def _elicit_prior(
    method: tuple[str, ...], option_values: Mapping[str, Any], arguments: tuple[str, ...], level: float
) -> _ElicitedPrior:
    values = [option_values[name] for name in method]
    match method:
        case "mean", "sd":
            return _ElicitedPrior(Beta.from_mean_sd(*values))
        case "mean", "weight":
            return _ElicitedPrior(Beta.from_mean_weight(*values))
        case "mode", "weight":
            return _ElicitedPrior(Beta.from_mode_weight(*values))
        case "mode", _:
            above, below = option_values["above"], option_values["below"]
            prior = Beta.from_mode_bound(option_values["mode"], above=above, below=below, level=level)
            return _ElicitedPrior(prior, above, below)
        case ("between",):
            low, high = option_values["between"]
            if option_values["max_entropy"]:
                return _ElicitedPrior(Beta.from_interval(low, high, level, method="max-entropy"), low, high)
            return _ElicitedPrior(Beta.from_interval(low, high, level))
        case ("quantile",):
            return _ElicitedPrior(Beta.from_quantiles(*values))
        case ("past",):
            return _add_past_counts(option_values["prior"], option_values["past"], option_values["discount"])
        case ("fit",):
            read_options = {name: option_values[name] for name in _FILE_OPTIONS}
            return _fit_column(arguments, option_values["fit"], read_options)
        case ("component",):
            return _ElicitedPrior(_mix_priors(option_values["component"]))
    if not option_values["prior"].concentration:
        raise ValueError("the haldane prior is improper, so it has no summary without data; add --past")
    return _ElicitedPrior(option_values["prior"].to_distribution("a summary"))


def _mix_priors(weighted_priors: list[tuple[float, Prior]]) -> Mixture:
    """Return one mixture, with the components of any prior that is a mixture itself."""
    components, weights = [], []
    for weight, prior in weighted_priors:
        distribution = prior.to_distribution("a mixture")
        components += list(prior.get_components())
        weights += [weight] if isinstance(distribution, Beta) else list(weight * distribution.weights)
    return Mixture(components, weights)


def _add_past_counts(initial_prior: Prior, counts_text: str, discount: float) -> _ElicitedPrior:
    counts = parse_counts([counts_text])
    message = (
        f"It is {format_prior(initial_prior)} plus {format_count(counts.successes[0])} of "
        f"{format_quantity(counts.trials[0], 'past trial')}, "
        f"each worth {format_exact_rate(discount)} of a new one."
    )
    return _ElicitedPrior(initial_prior.compute_posterior(counts, discount)[0], messages=(message,))


def _fit_column(arguments: tuple[str, ...], column: str, read_options: Mapping[str, Any]) -> _ElicitedPrior:
    if not find_input_files(arguments):
        raise ValueError("--fit reads proportions from a file; for counts, use --past or betabayes rank")
    columns, messages, notes = read_input_columns(arguments, [column], ReadOptions(**read_options))
    is_blank = np.isnan(columns.parse_numbers(column))
    if is_blank.any():
        notes += (f"left out {format_quantity(int(is_blank.sum()), 'blank cell')}.",)
    return _ElicitedPrior(Beta.fit(columns.parse_numbers(column)[~is_blank]), messages=messages, notes=notes)

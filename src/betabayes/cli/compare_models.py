"""The models of `betabayes compare`, and the options that select them.

To add a model, declare its options in `model_options`, write a function from a `CompareRequest` to a
`ComparisonResult` (analysis/protocol.py) that imports the analysis lazily, and list it in `_MODELS`.
"""

from collections.abc import Callable, Set
from typing import NamedTuple

import click

from betabayes.analysis.comparison.compare import compare
from betabayes.analysis.protocol import ComparisonResult
from betabayes.cli.compare_pairs import describe_shared_items, run_paired
from betabayes.cli.compare_request import CompareRequest
from betabayes.cli.compare_strata import (
    adjust_for_confounding,
    check_cumulative,
    run_monitored,
    run_stratified,
    strata_options,
)
from betabayes.cli.dependence_options import cluster_option, judge_options, pooled_option

ARM_PRIOR_OPTION = "--prior ARM=PRIOR"  # the name of that form of --prior among the given options

model_options = [
    click.option("--odds-ratio", is_flag=True, help="Also report and plot the odds ratio."),
    click.option("--nnt", is_flag=True, help="Also report and plot the number needed to treat."),
    cluster_option,
    pooled_option,
    judge_options,
    *strata_options,
    click.option(
        "--pair",
        metavar="COLUMN",
        multiple=True,
        help="Column that names the item, if all arms are evaluated on the same items. May be repeated.",
    ),
    click.option(
        "--drop-unmatched",
        is_flag=True,
        help="With --pair: decide on the matched items alone, even if the others could change the verdict.",
    ),
]


class Model(NamedTuple):
    """`run` is selected by any of `selectors`. `accepts` and `rejects` are other options, such as "--by".

    An option that some model lists in `selectors` or `accepts` is rejected by the models that do not.
    """

    run: Callable[[CompareRequest], ComparisonResult]
    selectors: tuple[str, ...] = ()
    accepts: tuple[str, ...] = ()
    rejects: tuple[str, ...] = ()


def _run_independent(request: CompareRequest) -> ComparisonResult:
    criteria, pooled = request.criteria, request.options["pooled"]
    # A sample of a large file could leave each of many tests too few rows.
    check_all_rows = request.read_options.check_all_rows or bool(request.read_options.by)
    counts = request.read_counts(keep_rows=not pooled, check_all_rows=check_all_rows)
    check_cumulative(request, counts)
    request.notes.extend([] if counts.cluster_name else describe_shared_items(request, counts))
    result = compare(
        counts,
        control=criteria.control,
        lower_is_better=criteria.lower_is_better,
        level=criteria.level,
        margin=criteria.margin,
        prior=request.prior,
        arm_priors=request.arm_priors,
        split=request.split,
        effects=[name for name in ("odds_ratio", "nnt") if request.options[name]] or (),
        sensitivity=request.options["sensitivity"],
        specificity=request.options["specificity"],
        pooled=pooled,
    )
    has_other_model = counts.cluster_name or request.options["sensitivity"] or request.arm_priors
    return result if has_other_model else adjust_for_confounding(request, result, counts)


_INDEPENDENT = Model(_run_independent, accepts=(ARM_PRIOR_OPTION, "--odds-ratio", "--nnt", "--pooled"))
_MODELS = [
    Model(
        _run_independent,
        ("--cluster", "--sensitivity", "--specificity"),
        accepts=("--odds-ratio", "--nnt", "--pooled"),
    ),
    Model(run_monitored, ("--over",), accepts=("--looks", "--effect-sd", "--odds-ratio")),
    Model(
        run_stratified, ("--strata",), accepts=("--effect-sd", "--odds-ratio"), rejects=("--by", "--split")
    ),
    Model(
        run_paired,
        ("--pair",),
        accepts=("--drop-unmatched",),
        rejects=("--by", "--prior", "--split", "--cumulative"),
    ),
]


def select_model(given_options: Set[str]) -> Model:
    """Return the first model that `given_options` select. Raise `ValueError` if it cannot use one of them."""
    model = next((model for model in _MODELS if given_options & {*model.selectors}), _INDEPENDENT)
    selector = next((option for option in model.selectors if option in given_options), None)
    for option in sorted(given_options - {*model.selectors, *model.accepts}):
        required_selectors = [
            other.selectors[0] for other in _MODELS if option in (*other.selectors, *other.accepts)
        ]
        if selector and (required_selectors or option in (*model.rejects, *_INDEPENDENT.accepts)):
            raise ValueError(f"{selector} cannot be combined with {option}; drop one of them")
        if required_selectors:
            raise ValueError(
                f"{option} needs {' or '.join(required_selectors)}; add that option, or drop {option}"
            )
    return model

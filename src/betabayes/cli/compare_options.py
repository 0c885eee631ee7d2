"""The parameter types and options of `compare`, some of which `plan` shares."""

import os
import re
from typing import Any

import click

from betabayes.analysis.criteria import parse_margin, parse_points
from betabayes.analysis.priors.prior import Prior
from betabayes.cli.options import combine_options
from betabayes.cli.param_types import PriorType
from betabayes.core.counts import Counts
from betabayes.distributions.arms import generate_arm_names
lazy from betabayes.analysis.comparison.counts import build_test_counts


def convert_groups_to_arms(counts: Counts) -> Counts:
    """Convert typed groups to the arms of one test. Unnamed groups get the unused letters."""
    rows = zip(counts.names, counts.successes, counts.trials, strict=True)
    unused_letters = (letter for letter in generate_arm_names() if letter not in counts.names)
    arms = [
        next(unused_letters) if name == f"{successes}/{trials}" else name for name, successes, trials in rows
    ]
    return build_test_counts(arms, counts.successes, counts.trials)


class PointsType(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    """A difference between rates, written as 0.005, 0.5% or 0.5pt."""

    name = "proportion"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return parse_points(str(value))
        except ValueError as error:
            self.fail(str(error), param, ctx)


class ArmPriorType(PriorType):
    """A prior for every arm, which converts to (None, prior), or ARM=PRIOR."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        text = str(value)
        # Both an arm's name and a saved prior's path can contain an equals sign.
        starts = [0, *(match.end() for match in re.finditer("=", text))]
        start = next((start for start in starts if os.path.isfile(text[start:])), starts[-1])  # noqa: PTH113
        return text[: start - 1] if start else None, super().convert(text[start:], param, ctx)


def _collect_priors(
    ctx: click.Context, param: click.Parameter, pairs: tuple[tuple[str | None, Prior], ...]
) -> dict[str | None, Prior]:
    arms = [arm for arm, _ in pairs]
    if len(set(arms)) < len(arms):
        arm = max(arms, key=arms.count)
        scope = "without an arm" if arm is None else f"for the arm {arm!r}"
        ctx.fail(f"--prior was given {arms.count(arm)} times {scope}; give it once")
    return dict(pairs)


arm_prior_option = click.option(
    "--prior",
    "priors",
    type=ArmPriorType(),
    metavar="[ARM=]PRIOR",
    multiple=True,
    callback=_collect_priors,
    help="Two shapes, like 2,2; uniform (the default), jeffreys or haldane; or a saved JSON file. "
    "With ARM=, for that arm alone. May be repeated.",
)
guardrail_options = combine_options(
    click.option(
        "--guardrail",
        "guardrails",
        metavar="COLUMN[:lower|:higher]",
        multiple=True,
        help="Metric that a winner must not harm; the suffix says which way is better. May be repeated.",
    ),
    click.option(
        "--guardrail-margin",
        type=parse_margin,
        metavar="MARGIN",
        help="Harm to a guardrail that is tolerated. Default: --margin, or else 0.",
    ),
)
gate_options = combine_options(
    click.option("--require-win", metavar="ARM", help="Exit with 1 unless this arm wins, in every test."),
    click.option(
        "--require-noninferior",
        is_flag=True,
        help="Exit with 1 unless every arm is shown to be at most --margin worse than the control.",
    ),
)
lower_is_better_option = click.option(
    "--lower-is-better", is_flag=True, help="The best arm has the lowest rate, as with defects or churn."
)

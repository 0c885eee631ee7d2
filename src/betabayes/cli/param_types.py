"""Parameter types and options for priors and predictions."""

from pathlib import Path
from typing import Any

import click

from betabayes.analysis.priors.prior import NAMED_PRIORS, SHAPE_RANGE, Prior
from betabayes.analysis.priors.storage import read_saved_prior
from betabayes.cli.options import Proportion
from betabayes.core.validation import MAX_INTEGER

SAVED_PRIOR_KEY = "betabayes.saved_prior"  # context key of an input path that outputs must not overwrite


class InclusiveProportion(Proportion):
    """A proportion that may also be 0 or 1."""

    inclusive = True


class PriorType(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    """Two shapes, the name of a standard prior, or a file of saved JSON."""

    name = "prior"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Prior:
        text, names = str(value).strip(), ", ".join(NAMED_PRIORS)
        if text.lower() in NAMED_PRIORS:
            return NAMED_PRIORS[text.lower()]
        try:
            alpha, beta = map(float, text.split(","))
        except ValueError:
            try:
                prior = read_saved_prior(Path(value))
            except FileNotFoundError, IsADirectoryError:
                choices = f"two shapes, like 2,2, one of {names}, or a saved JSON file that exists"
                self.fail(f"{text!r} is not a prior; give {choices}", param, ctx)
            except (OSError, ValueError) as error:
                self.fail(f"{text!r} is not a saved prior: {getattr(error, 'strerror', error)}", param, ctx)
            if ctx is not None:
                ctx.meta.setdefault(SAVED_PRIOR_KEY, []).append(Path(value))
            return prior
        min_shape, max_shape = SHAPE_RANGE
        if not (min_shape <= alpha <= max_shape and min_shape <= beta <= max_shape):
            hint = "; for counts as shapes, use haldane" if alpha == beta == 0 else ", like 2,2"
            self.fail(
                f"the shapes in {text!r} must be positive, from {min_shape:g} to {max_shape:g}{hint}",
                param,
                ctx,
            )
        return Prior(alpha, beta)


prior_option = click.option(
    "--prior",
    type=PriorType(),
    default="uniform",
    show_default=True,
    help="Two shapes, like 2,2; uniform, jeffreys or haldane (counts as shapes); or a saved JSON file.",
)
next_option = click.option(
    "--next",
    "next_trials",
    type=click.IntRange(1, int(MAX_INTEGER)),
    metavar="TRIALS",
    help="Predict the successes in this many more trials.",
)

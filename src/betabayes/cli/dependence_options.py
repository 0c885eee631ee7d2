"""The options for clusters, repeated samples and imperfect judges."""

import click

from betabayes.cli.options import combine_options
from betabayes.cli.typed_counts import parse_counts
from betabayes.distributions.beta import Beta


def parse_calibration(text: str) -> Beta:
    """Parse correct labels out of all labels, such as 46/50, as their posterior under the uniform prior."""
    counts = parse_counts([text])
    return Beta(1, 1).update(successes=counts.successes.item(), trials=counts.trials.item())


def parse_k_values(text: str) -> list[int]:
    """Parse positive integers that are separated by commas."""
    k_texts = [k_text.strip() for k_text in text.split(",")]
    if not all(k_text.isdecimal() and len(k_text) < 16 and int(k_text) for k_text in k_texts):
        raise ValueError(f"{text!r} is not a number of attempts; write integers from 1, like 5 or 1,5,10")
    return list(map(int, k_texts))


cluster_option = click.option(
    "--cluster", metavar="COLUMN", help="Column that names the user or item, if each has several trials."
)
pooled_option = click.option(
    "--pooled", is_flag=True, help="Skip the test of whether rows of counts vary more than chance allows."
)
judge_options = combine_options(
    *(
        click.option(
            f"--{name}",
            type=parse_calibration,
            metavar="CORRECT/TOTAL",
            help=f"How many truly {label} items an imperfect judge labeled {label}, like {example}.",
        )
        for name, label, example in (
            ("sensitivity", "positive", "46/50"),
            ("specificity", "negative", "42/50"),
        )
    )
)

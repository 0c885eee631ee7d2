"""Counts typed on the command line: 36/60, or old=36/60."""

import re
from collections.abc import Sequence

import click

from betabayes.core.counts import MAX_COUNT_DIGITS, Counts

# Also matches invalid counts such as -3/10 and 1.5/4, so that they are not reported as missing files.
_COUNTS_PATTERN = re.compile(
    r"(?:(?P<name>.*)=)?(?P<successes>[-+\d.,_ ]*)/(?P<trials>[-+\d.,_ ]*)", re.DOTALL
)


class CountsCommand(click.Command):
    """A command that takes typed counts, where -3/10 is an invalid count rather than an unknown option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        negative_counts = [argument for argument in args if re.fullmatch(r"-\d+/-?\d+", argument)]
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption:
            parse_counts(negative_counts)
            raise


def matches_counts_syntax(argument: str) -> bool:
    return _COUNTS_PATTERN.fullmatch(argument) is not None


def parse_counts(arguments: Sequence[str]) -> Counts:
    """Parse a group from each argument. The default name of a group is its counts."""
    groups = [_parse_group(argument) for argument in arguments]
    names = [name for name, _, _ in groups if name]
    if len(set(names)) < len(names):
        raise ValueError(
            f"the name {max(names, key=names.count)!r} is repeated; use a distinct name for each group"
        )
    return Counts.from_columns(
        (name or f"{successes}/{trials}" for name, successes, trials in groups),
        successes=[successes for _, successes, _ in groups],
        trials=[trials for _, _, trials in groups],
    )


def _parse_group(argument: str) -> tuple[str | None, int, int]:
    match = _COUNTS_PATTERN.fullmatch(argument)
    if match is None:
        raise ValueError(f"{argument!r} is not a pair of counts; write successes/trials, like 36/60")
    successes, trials = (_parse_count(match[field].strip(), argument) for field in ("successes", "trials"))
    if successes > trials:
        raise ValueError(
            f"{argument!r} has {successes} successes in only {trials} trials; "
            f"write successes first, then all trials, like {trials}/{successes}"
        )
    return match["name"], successes, trials


def _parse_count(text: str, argument: str) -> int:
    if text.startswith("-"):
        raise ValueError(f"{argument!r} has the negative count {text}; counts must be 0 or more")
    if not text.isdecimal() or len(text) > MAX_COUNT_DIGITS:
        raise ValueError(
            f"{argument!r} has {text!r} for a count; write integers of at most "
            f"{MAX_COUNT_DIGITS} digits, without separators, like 36/1200"
        )
    return int(text)

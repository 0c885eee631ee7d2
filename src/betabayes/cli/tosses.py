"""Parsing of coin tosses typed on the command line, as THHT or coin=THHT."""

import re
from collections.abc import Sequence
from os.path import isfile

_TOSSES_PATTERN = re.compile(r"(?:(?P<name>.*)=)?(?P<tosses>[HTht]+)", re.DOTALL)


def parse_tosses(arguments: Sequence[str]) -> dict[str, list[bool]] | None:
    """Return each group's outcomes, with True for heads, or None if no argument is a toss sequence."""
    # Path.is_file raises for a sequence that exceeds the maximum length of a file name.
    candidates = (argument for argument in arguments if not isfile(argument))  # noqa: PTH113
    matches = [match for argument in candidates if (match := _TOSSES_PATTERN.fullmatch(argument))]
    if not matches:
        return None
    if len(matches) < len(arguments):
        raise ValueError(f"give tosses like THHT, counts or a file, not {' and '.join(map(repr, arguments))}")
    outcomes = {}
    for match in matches:
        name = match["name"] or match["tosses"]
        if name in outcomes:
            raise ValueError(f"the group name {name!r} is repeated; use distinct names, like first=THHT")
        outcomes[name] = [toss in "Hh" for toss in match["tosses"]]
    return outcomes

"""The command line as an HTML report shows it: without directories, since reports are shared."""

from collections.abc import Collection, Sequence
from pathlib import Path
lazy import shlex

from betabayes.reporting.escaping import escape_control_characters

ARGUMENTS_KEY = "betabayes.arguments"  # context key of the subcommand's name and arguments


def format_command(arguments: Sequence[str], paths: Collection[Path]) -> str:
    """Quote `arguments` for a shell, with each of `paths` reduced to its file name."""
    shown_arguments = [escape_control_characters(_strip_argument(argument, paths)) for argument in arguments]
    return shlex.join(["betabayes", *shown_arguments])


def _strip_argument(argument: str, paths: Collection[Path]) -> str:
    """A path is a whole argument, or follows an equals sign, as in --report=PATH and --prior ARM=PATH."""
    for start in (0, *(index + 1 for index, character in enumerate(argument) if character == "=")):
        if (path := Path(argument[start:])) in paths:
            return argument[:start] + (path.name or ".")
    return argument


def strip_directories(text: str, paths: Sequence[Path]) -> str:
    """Replace each of `paths` in the prose `text` with its file name."""
    for path in paths:
        text = text.replace(escape_control_characters(str(path)), escape_control_characters(path.name))
    return text

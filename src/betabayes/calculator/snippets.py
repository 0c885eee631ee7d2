"""The Python script and the shell command that reproduce a view."""

import shlex

from betabayes.analysis.priors.prior import Prior
from betabayes.core.validation import format_float
from betabayes.distributions.beta import Beta

type OptionValue = Beta | Prior | tuple[float, ...] | str | float | bool | None


def format_beta_constructor(distribution: Beta | Prior) -> str:
    return f"bb.Beta({format_float(distribution.alpha)}, {format_float(distribution.beta)})"


def format_keywords(**keywords: object) -> str:
    """Format the keyword arguments of a call. Those that are None or False are omitted."""
    return ", ".join(f"{name}={value!r}" for name, value in keywords.items() if _is_given(value))


def _is_given(value: object) -> bool:
    return value is not None and value is not False


def format_script(*lines: str) -> str:
    return "\n".join(["import betabayes as bb", "", *lines])


def format_command(subcommand: str, *arguments: str, **options: OptionValue) -> str:
    """Quote a command for a POSIX shell. Options that are None or False are omitted, and True is a flag."""
    option_tokens = [
        token
        for name, value in options.items()
        if _is_given(value)
        for token in (f"--{name.replace('_', '-')}", *_format_option_value(value))
    ]
    if any(argument.startswith("-") for argument in arguments):
        return shlex.join(["betabayes", subcommand, *option_tokens, "--", *arguments])
    return shlex.join(["betabayes", subcommand, *arguments, *option_tokens])


def _format_option_value(value: OptionValue) -> list[str]:
    match value:
        case bool() | None:
            return []
        case str():
            return [value]
        case Beta() | Prior():
            return [f"{format_float(value.alpha)},{format_float(value.beta)}"]
        case tuple():
            return list(map(format_float, value))
    return [format_float(value)]

"""Errors and notes that name an option, which each front end spells in its own syntax."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple


class Option(NamedTuple):
    """A keyword argument. `value` is True for a flag, and None to name the option without a value."""

    name: str
    value: object = None


OptionFormatter = Callable[[Option], str]


def format_keyword(option: Option) -> str:
    """Spell `option` as a Python keyword, such as `totals='keep'`."""
    return f"{option.name}={'' if option.value is None else repr(option.value)}"


def format_flag(option: Option) -> str:
    """Spell `option` as a command-line flag, such as `--totals keep`."""
    flag = f"--{option.name.replace('_', '-')}"
    return flag if option.value is None or option.value is True else f"{flag} {option.value}"


class Message(str):
    """A string joined from text and options. Its value spells the options as Python keywords."""

    parts: tuple[str | Option, ...]

    def __new__(cls, *parts: str | Option) -> Message:
        message = super().__new__(cls, "".join(format_message(part, format_keyword) for part in parts))
        message.parts = parts
        return message


class OptionError(ValueError):
    """Invalid or ambiguous input. The arguments are the parts of a `Message`."""

    def __init__(self, *parts: str | Option) -> None:
        super().__init__(Message(*parts))


def format_message(message: str | Option | BaseException, format_option: OptionFormatter) -> str:
    """Return the text of a message or an exception, with each option spelled by `format_option`."""
    match message:
        case OptionError():
            return format_message(message.args[0], format_option)
        case Message():
            return "".join(format_message(part, format_option) for part in message.parts)
        case Option():
            return format_option(message)
    return str(message)


def add_error_prefix(prefix: str, error: ValueError) -> OptionError:
    """Return `error` with `prefix` before its message, preserving its options."""
    return OptionError(prefix, error.args[0] if isinstance(error, OptionError) else str(error))

"""Validation of the text and flag arguments of the graph builder."""

from collections.abc import Iterable
from typing import Any

import numpy as np

MAX_TEXT_LENGTH = 1000


def validate_description_and_label(kind: str, descr: Any, label: Any) -> tuple[str, str]:
    """Return (descr, label). Each defaults to the other."""
    for name, text in (("descr", descr), ("label", label)):
        if text is not None and not isinstance(text, str):
            raise ValueError(f"a {kind}'s {name} must be a string, not {type(text).__name__}")
        if text and len(text) > MAX_TEXT_LENGTH:
            raise ValueError(
                f"a {kind}'s {name} must have at most {MAX_TEXT_LENGTH:,} characters, not {len(text):,}"
            )
    if not (descr or label):
        raise ValueError(f"a {kind} requires a descr or a label")
    # Convert to str, since a subclass could override repr in generated source.
    return "".join(descr or label), "".join(label or descr)


def validate_names(argument: str, names: Any) -> tuple[str, ...]:
    """Return `names`, a string or an iterable of strings, as a tuple."""
    candidates = tuple(names) if isinstance(names, Iterable) and not isinstance(names, str) else (names,)
    for name in candidates:
        if not isinstance(name, str) or len(name) > MAX_TEXT_LENGTH:
            raise ValueError(f"{argument} must be a node's label or a list of them, not {repr(name)[:60]}")
    return tuple(map("".join, candidates))


def validate_flag(name: str, value: Any) -> bool:
    """Return `value` as a bool, or raise `ValueError` unless it equals True or False."""
    if not isinstance(value, int | np.bool_) or value not in (0, 1):
        raise ValueError(f"{name} must be True or False, not {repr(value)[:60]}")
    return bool(value)

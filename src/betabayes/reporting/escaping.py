"""Escaping and truncation of user-supplied text."""

import unicodedata

_MAX_LABEL_LENGTH = 60
# Embeddings, overrides and isolates would reorder the numbers that follow a label.
_DIRECTION_CONTROLS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def escape_control_characters(text: str) -> str:
    """Replace control characters with backslash escapes, so that a terminal does not interpret them."""
    return "".join(ascii(character)[1:-1] if _is_control(character) else character for character in text)


def format_label(name: str) -> str:
    """Format `name` on one line. Truncation keeps both ends, where similar names usually differ."""
    if len(name) > _MAX_LABEL_LENGTH:
        end_length = (_MAX_LABEL_LENGTH - 3) // 2
        name = f"{name[:end_length]}...{name[-end_length:]}"
    return escape_control_characters(name) or "(blank)"


def _is_control(character: str) -> bool:
    return (
        unicodedata.category(character) in {"Cc", "Cs", "Zl", "Zp"}
        or unicodedata.bidirectional(character) in _DIRECTION_CONTROLS
    )

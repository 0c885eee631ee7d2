"""Helpers for error messages that name a node or plate."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
lazy from difflib import get_close_matches


@contextmanager
def prefix_errors(kind: str, label: str) -> Iterator[None]:
    """Prefix any `ValueError` raised in the block with `kind` and `label`, as in "node 'theta': "."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{kind} {label!r}: {error}") from None


def suggest_name(name: str, candidates: Iterable[str]) -> str:
    """Return a "; did you mean ...?" suffix with the candidate closest to `name`, or ""."""
    by_casefold = {candidate.casefold(): candidate for candidate in candidates}
    matches = get_close_matches(name[:200].casefold(), by_casefold, n=1, cutoff=0.5)
    return f"; did you mean {by_casefold[matches[0]]!r}?" if matches else ""

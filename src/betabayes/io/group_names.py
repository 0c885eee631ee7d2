"""The names of groups, and labels that may be spellings of one label."""

import re
import unicodedata
from collections.abc import Container, Sequence

import numpy as np

from betabayes.core.labels import Labels, iterate_label_chunks

_UNGROUPED_NAME = "all"
_SEPARATOR = " / "
_INVISIBLE_CHARACTER = re.compile("[\xad\u200b-\u200f\u2060\ufeff]")


def join_group_labels(columns: Sequence[Sequence[str]], size: int) -> Sequence[str]:
    """Return a name for each group. A label that contains the separator is quoted, so names stay distinct."""
    if len(columns) < 2:
        return columns[0] if columns else [_UNGROUPED_NAME] * size
    quoted = (
        (repr(label) if _SEPARATOR in f" {label} " else label for label in column) for column in columns
    )
    names = map(_SEPARATOR.join, zip(*quoted, strict=True))
    return (
        Labels.from_strings(names) if any(isinstance(column, Labels) for column in columns) else list(names)
    )


def get_group_column_name(name: str, result_names: Container[str]) -> str:
    """Return the name of a `by` column in a result that also has the columns `result_names`."""
    return f"{name}_group" if name in result_names else name


def describe_similar_labels(labels: Sequence[str]) -> list[str]:
    """Return a note on the first similar pair. They are not merged, since identifiers may differ in case."""
    if isinstance(labels, Labels) and labels.is_numeric:
        return []
    # Equal hashes select the few labels that need to be held as strings.
    chunks = iterate_label_chunks(labels)
    hashes = np.concatenate([np.fromiter(map(hash, _normalize_labels(chunk)), np.int64) for chunk in chunks])
    sorted_hashes = np.sort(hashes)
    is_duplicate = np.isin(hashes, sorted_hashes[1:][sorted_hashes[1:] == sorted_hashes[:-1]])
    candidates = sorted(labels[index] for index in np.flatnonzero(is_duplicate).tolist())
    first_labels: dict[str, str] = {}
    for label, normalized_label in zip(candidates, _normalize_labels(candidates), strict=False):
        if (first_label := first_labels.setdefault(normalized_label, label)) != label:
            return [f"{first_label!r} and {label!r} are separate groups; if they are one, use one spelling."]
    return []


def _normalize_labels(labels: Sequence[str]) -> list[str]:
    """Normalize the labels as one string, which is much faster than one at a time."""
    text = unicodedata.normalize("NFKC", "\0".join(labels)).casefold()
    text = text if text.isascii() else _INVISIBLE_CHARACTER.sub("", text)
    return " ".join(text.split()).replace(".\0", "\0").removesuffix(".").split("\0")

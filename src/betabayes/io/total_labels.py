"""Classify labels by how strongly they suggest a total."""

import re
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from betabayes.io.parsing.cells import CategoricalColumn

# A label is ordinary unless it has one of TOTAL_SUBSTRINGS or is one of TOTAL_WORDS. Sources test this.
TOTAL_SUBSTRINGS = (*"total totaal gesamt summe ergebnis overall 合計 合计 итог".split(), "all ")  # noqa: SIM905
_BLANK_WORDS = ("", "-", "--", "null")
_AVERAGE_WORDS = ("average", "avg", "mean", "mittelwert", "durchschnitt", "moyenne", "promedio")
_SUM_WORDS = tuple("all (all) all: sum sum: both combined tot somme suma 総計 总计".split())  # noqa: SIM905
TOTAL_WORDS = (*_BLANK_WORDS, *_AVERAGE_WORDS, *_SUM_WORDS)
TOTAL_LABEL_PATTERN = rf"(?i){'|'.join(TOTAL_SUBSTRINGS)}|^\s*(?:{'|'.join(map(re.escape, TOTAL_WORDS))})\s*$"

_TOTAL = (
    r"(grand ?|zwischen|gesamt)?(totals?|totale|totaal|(ins)?gesamt|summe|ergebnis|overall|合計|合计|итого?)"
)
_QUALIFIER = r"(\s*[:(-].*|\s(for|of|general|général)\b.*)"


class LabelKind(IntEnum):
    AVERAGE = -1
    ORDINARY = 0
    BLANK = 1
    RELATED = 2  # Total Care, All campaigns, Both
    SUFFIXED = 3  # North total, Colgate Total
    EXPLICIT = 4  # Total, All, Grand total, North subtotal
    PREFIXED = 5  # Total: search, in a report that lists the components of its total


_KIND_PATTERNS = frozendict(
    {
        LabelKind.PREFIXED: rf"{_TOTAL} ?: *\w.*",
        LabelKind.EXPLICIT: rf"\W*(all|sum|.*sub-?total.*|{_TOTAL}{_QUALIFIER}?)\W*",
        LabelKind.SUFFIXED: rf".*\s{_TOTAL}{_QUALIFIER}?\W*",
        LabelKind.RELATED: rf"all .*|.*{_TOTAL}(?!r).*",
    }
)


def classify_labels(column: CategoricalColumn) -> NDArray[np.int8]:
    """Return the `LabelKind` of each cell."""
    return column.classify_texts(
        (*TOTAL_SUBSTRINGS, *(f"\n{word}\n" for word in TOTAL_WORDS)), _classify_label
    )


def _classify_label(label: str) -> LabelKind:
    label = label.lower()
    if not re.search(TOTAL_LABEL_PATTERN, label):
        return LabelKind.ORDINARY
    if label in _BLANK_WORDS:
        return LabelKind.BLANK
    if label in _AVERAGE_WORDS:
        return LabelKind.AVERAGE
    kinds = (kind for kind, pattern in _KIND_PATTERNS.items() if re.fullmatch(pattern, label))
    return next(kinds, LabelKind.RELATED if label in _SUM_WORDS else LabelKind.ORDINARY)

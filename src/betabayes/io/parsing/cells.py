"""The text of a cell, its special values, and dictionary-encoded columns of cells."""

import datetime
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from betabayes.core.arrays import iterate_chunks
from betabayes.core.factorize import factorize_values
from betabayes.core.labels import LABEL_CHUNK_SIZE, Labels, list_search_texts, take_labels

Mask = NDArray[np.bool_]
Codes = NDArray[np.int64]

TRUTH_VALUES = frozendict(
    dict.fromkeys(("1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero", "ja"), True)
    | dict.fromkeys(("0", "false", "f", "no", "n", "falsch", "faux", "falso", "nein"), False)
)
_MISSING_VALUES = frozenset(
    ("", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "-", "--", "\N{EM DASH}", "\N{EN DASH}")
)
_STATA_MISSING_VALUE = re.compile(r"\.[a-z]")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC)!)")
_ZERO_DECIMALS = re.compile(r"(?<=[0-9])[.,]0+$")
_INTEGER_PART = re.compile(r"\n?-?([0-9]+\n?)?")
_MAX_QUOTED_LENGTH = 80
# Up to this sparsity, a lookup table renumbers codes faster than sorting does.
_MAX_CODES_PER_ROW = 16


class CategoricalColumn(NamedTuple):
    """A column whose cell `i` is `texts[codes[i]]`, so that each distinct text is parsed once."""

    texts: Sequence[str]
    codes: Codes

    @classmethod
    def from_cells(
        cls, cells: Sequence[Any], convert: Callable[[Any], str] | None = None
    ) -> CategoricalColumn:
        """Encode `cells` by their text, which is `convert(cell)`, by default `format_cell(cell)`."""
        distinct_cells, codes = factorize_cells(cells)
        texts, text_codes = factorize_cells(list(map(convert or format_cell, distinct_cells)))
        return cls(texts, text_codes[codes])

    @classmethod
    def from_constant(cls, text: str, size: int) -> CategoricalColumn:
        return cls([text], np.zeros(size, np.int64))

    def map_texts(self, function: Callable[[str], Any], dtype: DTypeLike = np.bool_) -> NDArray[Any]:
        return np.fromiter(map(function, self.texts), dtype, len(self.texts))[self.codes]

    def classify_texts(self, substrings: Sequence[str], classify: Callable[[str], int]) -> NDArray[np.int8]:
        """Map `classify`, which must be 0 unless the lowercase text between newlines has a substring."""
        classes = np.zeros(len(self.texts), np.int8)
        is_numeric = isinstance(self.texts, Labels) and self.texts.is_numeric
        if is_numeric and not any(map(_INTEGER_PART.fullmatch, substrings)):
            return classes[self.codes]
        texts = self.texts
        for index, chunk in enumerate(
            texts.search_texts if isinstance(texts, Labels) else list_search_texts(texts)
        ):
            if any(map(chunk.__contains__, substrings)):
                indices = slice(index * LABEL_CHUNK_SIZE, (index + 1) * LABEL_CHUNK_SIZE)
                classes[indices] = list(map(classify, texts[indices]))
        return classes[self.codes]

    def match_blanks(self) -> Mask:
        return self.classify_texts(["\n\n"], "".__eq__) > 0

    def select_rows(self, mask: Mask) -> CategoricalColumn:
        """Return the rows in `mask`, without the texts that they do not use."""
        codes, is_used = self.codes[mask], np.zeros(len(self.texts), np.bool_)
        is_used[codes] = True
        if is_used.all():
            return CategoricalColumn(self.texts, codes)
        texts = take_labels(self.texts, np.flatnonzero(is_used))
        return CategoricalColumn(texts, (np.cumsum(is_used) - 1)[codes])

    def get_text(self, index: int) -> str:
        return self.texts[self.codes[index]]

    def to_list(self) -> list[str]:
        return list(take_labels(self.texts, self.codes))


def factorize_cells(cells: Sequence[Any]) -> tuple[list[Any], Codes]:
    """Return the distinct cells in order of first appearance, and each cell's index among them."""
    try:
        distinct_cells, codes = factorize_values(list(cells))
    except TypeError as error:
        raise ValueError("a cell holds a list or a record; choose columns of single values") from error
    return distinct_cells, codes.astype(np.int64)


def combine_codes(columns: Sequence[NDArray[Any]], size: int) -> Codes:
    """Return consecutive codes for the combinations of the columns' codes, in lexicographic order."""
    combined, bound = np.zeros(size, np.int64), 1
    for codes in columns:
        if (code_count := int(codes.max(initial=0)) + 1) == 1:
            continue
        if bound > 1 and bound * code_count > size:
            combined, bound = _renumber_codes(combined, bound)
        if bound > 1:
            combined *= code_count
            combined += codes
        else:
            combined[:] = codes
        bound *= code_count
    return _renumber_codes(combined, bound)[0]


def _renumber_codes(codes: Codes, bound: int) -> tuple[Codes, int]:
    """Return consecutive codes, and their number, for `codes` that are less than `bound`."""
    if bound > _MAX_CODES_PER_ROW * len(codes):
        distinct, new_codes = np.unique(codes, return_inverse=True)
        return new_codes, len(distinct)
    is_used, new_codes = np.zeros(bound, np.bool_), np.empty(bound, np.int64)
    is_used[codes] = True
    distinct = np.flatnonzero(is_used)
    new_codes[distinct] = np.arange(len(distinct))
    return codes if len(distinct) == bound else new_codes.take(codes), len(distinct)


def find_first_indices(codes: Codes) -> Codes:
    """Return the index of the first occurrence of each of the consecutive `codes`."""
    indices = np.full(codes.max(initial=-1) + 1, len(codes))
    for chunk in iterate_chunks(len(codes), 1, max(len(indices), 1 << 16)):
        np.minimum.at(indices, codes[chunk], np.arange(*chunk.indices(len(codes))))
        if indices.max() < len(codes):
            break
    return indices


def format_cell(cell: object) -> str:
    """Return a cell's text, so that 7, 7.0 and '7' from different sources are one label."""
    if isinstance(cell, str):
        return cell.strip()
    if type(cell) is int:
        return str(cell)
    if cell is None or str(cell) == "<NA>" or (not isinstance(cell, np.ndarray) and cell != cell):
        return ""
    if isinstance(cell, float | Decimal):
        return str(int(cell)) if -(2**63) < cell < 2**63 and cell == int(cell) else str(cell)
    if isinstance(cell, datetime.datetime):
        if cell.tzinfo is not None:
            return str(cell.astimezone(datetime.UTC))
        if cell.time() == datetime.time():
            return cell.date().isoformat()
    return str(cell)


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING_VALUES or _STATA_MISSING_VALUE.fullmatch(text) is not None


def is_spreadsheet_error(text: str) -> bool:
    return _SPREADSHEET_ERROR.fullmatch(text) is not None


def normalize_value(text: str) -> str:
    """Fold case, and map '1.0' and 'true' to '1', since sources spell one stored value in these ways."""
    value = _ZERO_DECIMALS.sub("", text.casefold())
    return {"true": "1", "false": "0"}.get(value, value)


def parse_truth(text: str) -> bool | None:
    return TRUTH_VALUES.get(normalize_value(text))


def quote_text(text: str) -> str:
    return repr(text if len(text) <= _MAX_QUOTED_LENGTH else f"{text[:_MAX_QUOTED_LENGTH]}...")


def describe_cell(text: str) -> str:
    return f"holds {quote_text(text)}" if text else "is empty"


def format_name_list(texts: Sequence[str], max_count: int = 50) -> str:
    suffix = f" and {len(texts) - max_count:,} more" if len(texts) > max_count else ""
    return ", ".join(map(quote_text, texts[:max_count])) + suffix

"""The interface to a table's cells, which files and data frames share, and errors that locate a cell."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from betabayes.analysis.churn.validation import PERCENT_HINT
from betabayes.core.errors import OptionError
from betabayes.core.validation import FloatArray
from betabayes.io.parsing.cells import format_cell, is_missing, quote_text
from betabayes.io.parsing.numbers import parse_number


class ColumnSource(Protocol):
    """The subset of `io.columns.FileColumns` that the churn layouts use."""

    @property
    def header(self) -> list[str]: ...

    def get_texts(self, name: str) -> list[str]: ...

    def parse_numbers(self, name: str, *, allow_percent: bool = False) -> FloatArray: ...

    def build_cell_error(self, index: int, name: str, hint: str) -> OptionError: ...


class InMemoryColumns:
    """`ColumnSource` from lists of cells, keyed by their headings."""

    def __init__(self, cells: Mapping[Any, Sequence[Any]]) -> None:
        self._texts = {format_cell(name): list(map(format_cell, values)) for name, values in cells.items()}

    @property
    def header(self) -> list[str]:
        return list(self._texts)

    def get_texts(self, name: str) -> list[str]:
        return self._texts[name]

    def parse_numbers(self, name: str, *, allow_percent: bool = False) -> FloatArray:
        texts = self._texts[name]
        numbers = np.array(
            [parse_number(text.removesuffix("%" * allow_percent).strip(), ".") for text in texts]
        )
        for index in np.flatnonzero(np.isnan(numbers)).tolist():
            if not is_missing(texts[index]):
                raise self.build_cell_error(index, name, "write a plain number")
        return numbers

    def build_cell_error(self, index: int, name: str, hint: str) -> OptionError:
        return OptionError(f"{name!r} holds {quote_text(self._texts[name][index])} at index {index}; ", hint)


def parse_survivors(table: ColumnSource, name: str, percent: bool) -> FloatArray:
    """Return the column `name` as numbers. Percent signs require `percent`."""
    if not percent:
        for index, text in enumerate(table.get_texts(name)):
            if text.endswith("%"):
                raise table.build_cell_error(index, name, PERCENT_HINT)
    return table.parse_numbers(name, allow_percent=percent)

"""Group labels: their sort order, and a compact sequence type for millions of them."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import batched, chain
from typing import Any, SupportsIndex, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from betabayes.core.factorize import factorize_values

# The number of labels that are converted to Python strings at a time.
LABEL_CHUNK_SIZE = 8192
STRING_DTYPE = np.dtypes.StringDType()

_NUMBER_PATTERN = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-][0-9]{1,3})?")


class Labels(Sequence[str]):
    """A sequence of strings that is stored as a NumPy array of text or of integers.

    With `indices`, it is a view of `cells[indices]` that shares the memory of `cells`.
    """

    def __init__(self, cells: NDArray[Any], indices: NDArray[Any] | None = None) -> None:
        self._cells, self._indices = cells, indices

    @property
    def is_numeric(self) -> bool:
        return self._cells.dtype.kind != "T"

    @cached_property
    def search_texts(self) -> list[str]:
        """`list_search_texts` of the labels, which the reader searches several times."""
        return list_search_texts(self)

    def get_cells(self, index: Any = slice(None)) -> Any:
        return self._cells[index if self._indices is None else self._indices[index]]

    def apply(self, function: Callable[[NDArray[Any]], NDArray[Any]]) -> NDArray[Any]:
        """Apply an elementwise array `function` without copying the cells."""
        values = function(self._cells)
        return values if self._indices is None else values[self._indices]

    def select(self, indices: NDArray[Any]) -> Labels:
        return Labels(self._cells, indices if self._indices is None else self._indices[indices])

    def factorize(self) -> tuple[list[str], NDArray[Any]]:
        """Return the distinct labels and each label's index among them. Each stored cell is read once."""
        used_indices, codes = factorize_values(
            np.arange(len(self)) if self._indices is None else self._indices
        )
        distinct, distinct_codes = factorize_values(Labels(self._cells, used_indices)[:])
        return distinct, distinct_codes[codes]

    @classmethod
    def from_strings(cls, texts: Iterable[str]) -> Labels:
        return cls(
            np.concatenate(
                [
                    np.empty(0, STRING_DTYPE),
                    *(np.array(chunk, STRING_DTYPE) for chunk in iterate_label_chunks(texts)),
                ]
            )
        )

    def __len__(self) -> int:
        return len(self._cells if self._indices is None else self._indices)

    @overload
    def __getitem__(self, index: SupportsIndex) -> str: ...

    @overload
    def __getitem__(self, index: slice) -> tuple[str, ...]: ...

    def __getitem__(self, index: SupportsIndex | slice) -> str | tuple[str, ...]:
        if not isinstance(index, slice):
            return str(self.get_cells(index))
        cells = self.get_cells(index).tolist()
        return tuple(map(str, cells) if self.is_numeric else cells)

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(iterate_label_chunks(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Labels | tuple) and len(self) == len(other) and self[:] == other[:]

    def __hash__(self) -> int:
        return hash(self[:])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self[:], dtype or object)

    def __repr__(self) -> str:
        return f"<{len(self):,} labels: {', '.join(map(repr, self[:3]))}, ...>"


def iterate_label_chunks(texts: Iterable[str]) -> Iterator[tuple[str, ...]]:
    if isinstance(texts, Labels):
        return (texts[start : start + LABEL_CHUNK_SIZE] for start in range(0, len(texts), LABEL_CHUNK_SIZE))
    return batched(texts, LABEL_CHUNK_SIZE)


def list_search_texts(texts: Iterable[str]) -> list[str]:
    """Return each chunk of `texts` as one lowercase string, with a newline before and after each text."""
    return ["\n".join(("", *chunk, "")).lower() for chunk in iterate_label_chunks(texts)]


def take_labels(labels: Sequence[str], indices: NDArray[Any]) -> tuple[str, ...] | Labels:
    """Return the labels at `indices`, as a tuple if there are at most LABEL_CHUNK_SIZE."""
    if not isinstance(labels, Labels):
        return tuple(map(labels.__getitem__, indices.tolist()))
    selected = labels if is_identity_index(indices, len(labels)) else labels.select(indices)
    return selected if len(selected) > LABEL_CHUNK_SIZE else selected[:]


def factorize_labels(labels: Sequence[str]) -> tuple[list[str], NDArray[Any]]:
    return labels.factorize() if isinstance(labels, Labels) else factorize_values(labels)


def is_identity_index(indices: NDArray[Any], size: int) -> bool:
    """Return whether `indices` equals range(size), so that indexing can be skipped."""
    return len(indices) == size and bool((indices[1:] > indices[:-1]).all())


def invert_permutation(order: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the rank of each element, given the `order` that sorts them."""
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return ranks


def parse_label_number(label: str) -> float:
    """Return the primary sort key of `label`: its value as a float, or inf if it is not a number."""
    return min(float(label), sys.float_info.max) if _NUMBER_PATTERN.fullmatch(label) else math.inf


def _rank_cells(cells: NDArray[Any]) -> NDArray[np.intp]:
    is_sorted = (cells[:-1] <= cells[1:]).all()  # as they are from a large table
    return np.arange(len(cells)) if is_sorted else invert_permutation(np.argsort(cells, kind="stable"))


def argsort_labels(labels: Sequence[str]) -> NDArray[np.intp]:
    """Return the indices that sort `labels`: numbers first, in numeric order, then others by code point."""
    if not isinstance(labels, Labels):
        order = np.array(sorted(range(len(labels)), key=labels.__getitem__), np.intp)
        numbers = np.fromiter(map(parse_label_number, labels), float, len(labels))
    else:
        order = np.argsort(labels.apply(_rank_cells), kind="stable")
        if labels.is_numeric:
            return order
        # Digits, signs and the point all sort before the colon.
        numbers = np.full(len(labels), math.inf)
        candidates = np.flatnonzero(labels.apply(lambda cells: cells < ":"))
        numbers[candidates] = np.fromiter(map(parse_label_number, labels.select(candidates)), float)
    order = order[np.argsort(numbers[order], kind="stable")]
    numbers = numbers[order]
    tie_indices = np.flatnonzero((numbers[1:] == numbers[:-1]) & (numbers[1:] < math.inf))
    if tie_indices.size:  # long numbers may differ only beyond the precision of a float
        tied_ranks = np.union1d(tie_indices, tie_indices + 1)
        order[tied_ranks] = sorted(order[tied_ranks].tolist(), key=lambda index: Decimal(labels[index]))
    return order

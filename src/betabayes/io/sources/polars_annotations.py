"""Scan the columns that only annotate rows, for the labels of totals and for each label's sums."""

import numpy as np
import polars as pl

from betabayes.core.validation import FloatArray
from betabayes.io.aggregation import RowCounts
from betabayes.io.key_index import KeyIndex
from betabayes.io.parsing.cells import Mask
from betabayes.io.query_plan import ORDINARY_TEXT
from betabayes.io.sources.polars_keys import hash_rows
from betabayes.io.summary import MAX_SERIES_LABELS
from betabayes.io.total_labels import TOTAL_LABEL_PATTERN

_TEXT_DTYPES = (pl.String, pl.Categorical, pl.Enum)


class AnnotationIndex:
    """The distinct labels of one column, so that each is matched once, until they are too many to keep."""

    def __init__(self) -> None:
        self._index: KeyIndex | None = KeyIndex()
        self._is_special: Mask = np.zeros(0, np.bool_)

    @property
    def label_sums(self) -> FloatArray:
        return self._index.sums[:, :2].T if self._index else np.zeros((2, 0))

    def add_cells(self, cells: pl.Series, counts: RowCounts | None) -> Mask:
        """Return which cells are blank or like the label of a total, or an empty mask if none is."""
        if cells.dtype == pl.Object:  # Polars cannot compare or hash Python objects
            return self._is_special
        is_first_batch = self._index and not self._index.size
        if is_first_batch and cells.head(MAX_SERIES_LABELS * 5 // 4).n_unique() > MAX_SERIES_LABELS:
            self._index = None
        if not (index := self._index) or not counts:
            return _match_special_cells(cells)
        codes, new_rows = index.assign_codes(hash_rows(cells.to_frame()))
        index.add_counts(codes, counts.successes, counts.trials)
        if len(new_rows):
            self._is_special = np.concatenate(
                [self._is_special, _match_special_cells(cells.gather(new_rows))]
            )
        if index.size > MAX_SERIES_LABELS:
            self._index = None
        return self._is_special[codes] if self._is_special.any() else self._is_special[:0]


def reduce_annotation(cells: pl.Series) -> pl.Series:
    """Return `ORDINARY_TEXT` in place of each cell that is neither blank nor like the label of a total."""
    texts = pl.lit(cells.cast(pl.String).fill_null("") if cells.dtype in _TEXT_DTYPES else "")
    is_special = pl.Series(_match_special_cells(cells))
    reduced_cells = pl.when(is_special).then(texts).otherwise(pl.lit(ORDINARY_TEXT))
    return pl.select(reduced_cells.cast(pl.Categorical)).to_series()


def _match_special_cells(cells: pl.Series) -> Mask:
    if cells.dtype in _TEXT_DTYPES:
        return cells.cast(pl.String).str.contains(TOTAL_LABEL_PATTERN).fill_null(True).to_numpy()
    cells = cells.fill_nan(None) if cells.dtype.is_float() else cells
    return cells.is_null().to_numpy() if cells.has_nulls() else np.zeros(len(cells), np.bool_)

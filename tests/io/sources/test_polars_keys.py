"""Grouping by hashes agrees with Python's dictionaries."""

import numpy as np
import polars as pl
import pytest

from betabayes.io.key_index import KeyIndex
from betabayes.io.sources.polars_keys import hash_rows

CONVERSIONS = {
    "text": lambda numbers: "a label of more than twelve bytes " + numbers.cast(pl.String),
    "categorical": lambda numbers: numbers.cast(pl.String).cast(pl.Categorical),
    "offset": lambda numbers: numbers - 70,
    "narrow": lambda numbers: (numbers % 256 - 128).cast(pl.Int8),
    "sparse": lambda numbers: numbers * 2**40,
    "unsigned": lambda numbers: numbers.cast(pl.UInt64) + 2**63,
    "float": lambda numbers: numbers / 7,
    "boolean": lambda numbers: numbers > 1,
    "nullable": lambda numbers: numbers.replace(1, None),
}


@pytest.mark.parametrize("name", CONVERSIONS)
@pytest.mark.parametrize("label_count", [3, 20_000])
def test_rows_share_an_entry_only_if_their_keys_are_equal(name, label_count):
    rng = np.random.default_rng(1)
    first, second = (pl.Series(rng.integers(count, size=16_000)) for count in (label_count, 2))
    keys = pl.DataFrame({"a": CONVERSIONS[name](first), "b": CONVERSIONS[name](second), "c": second})
    first_indices = {}
    expected = [first_indices.setdefault(row, index) for index, row in enumerate(keys.rows())]
    codes, first_rows = KeyIndex().assign_codes(hash_rows(keys))
    assert first_rows[codes].tolist() == expected

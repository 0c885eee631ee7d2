"""NaN in Parquet and masked values in a dictionary are missing cells."""

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import betabayes as bb

COUNTS = {"successes": "s", "trials": "n"}
WRITERS = {
    "polars": lambda columns, path: pl.DataFrame(columns).write_parquet(path),
    "pyarrow": lambda columns, path: pq.write_table(pa.table(columns), path),
}
READERS = {
    "path": lambda path: (path,),
    "duckdb_relation": lambda path: (duckdb.connect().read_parquet(str(path)),),
    "duckdb_query": lambda path: (duckdb.connect(), "FROM read_parquet(?)", [str(path)]),
    "polars_scan": lambda path: (pl.scan_parquet(path),),
}


@pytest.mark.parametrize("source", READERS)
@pytest.mark.parametrize("writer", WRITERS)
def test_nan_in_parquet_is_missing(tmp_path, count_groups, writer, source):
    path = tmp_path / "counts.parquet"
    columns = {"s": [1, np.nan, 2], "ok": [1, 2, 4], "n": [10, 20, 50], "score": [5, np.nan, 5]}
    WRITERS[writer]({name: np.array(cells, float) for name, cells in columns.items()}, path)
    data = READERS[source](path)
    with pytest.raises(ValueError, match="column 's' is empty"):
        bb.tally(*data, **COUNTS)
    assert count_groups(*data, **COUNTS, drop_missing=True) == [("all", 3, 60)]
    for condition in ("score > 3", "score < 9", "score = 5"):
        assert count_groups(*data, successes="ok", trials="n", where=condition) == [("all", 5, 60)]
    assert count_groups(*data, successes="ok", trials="n", where="score != 5") == [("all", 2, 20)]


@pytest.mark.parametrize("convert", [np.ma.asarray, list])
def test_masked_cells_in_a_dictionary_are_missing(count_groups, convert):
    def mask_second(values, dtype=None):
        return convert(np.ma.array(values, dtype, mask=[False, True, False]))

    data = {"s": mask_second([1, 5, 2]), "n": [10, 20, 50], "arm": mask_second(["a", "a", "b"])}
    with pytest.raises(ValueError, match="row 1: column 's' is empty"):
        bb.tally(data, **COUNTS)
    assert count_groups(data, **COUNTS, drop_missing=True) == [("all", 3, 60)]
    assert count_groups(data | {"s": [1, 5, 2]}, **COUNTS, by="arm") == [
        ("", 5, 20),
        ("a", 1, 10),
        ("b", 2, 50),
    ]
    data = {"won": [1, 1, 0], "day": mask_second(["2026-03-01", "2026-03-02", "2026-03-03"], "M8[ns]")}
    assert bb.tally(data, outcome="won", over="day", drop_missing=True).dates == ("2026-03-01", "2026-03-03")


@pytest.mark.parametrize("source", READERS)
def test_float32_filter_matches_the_stored_value_and_skips_nan(tmp_path, count_groups, source):
    path = tmp_path / "counts.parquet"
    scores = np.array([0.1, np.nan, 0.1], np.float32)
    WRITERS["polars"]({"s": [1, 2, 4], "n": [10, 20, 50], "score": scores}, path)
    for condition in ("score <= 0.1", "score = 0.1", "score < 1e60"):
        assert count_groups(*READERS[source](path), **COUNTS, where=condition) == [("all", 5, 60)]

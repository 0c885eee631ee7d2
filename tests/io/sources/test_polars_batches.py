"""Results do not depend on where a stream of rows is cut into batches."""

import numpy as np
import polars as pl
import pytest

import betabayes as bb
from betabayes.io.sources import local_frames, polars_batches

COUNTS = {"successes": "won", "trials": "played"}
BATCH_ROW_COUNT = 50


@pytest.fixture
def columns(monkeypatch):
    monkeypatch.setattr(local_frames, "_BATCH_ROW_COUNT", BATCH_ROW_COUNT)
    monkeypatch.setattr(polars_batches, "_MIN_BATCH_ROWS", BATCH_ROW_COUNT)
    rng = np.random.default_rng(2)
    trials = rng.integers(500, 900, 4 * BATCH_ROW_COUNT)
    return {"shop": ["a"] * len(trials), "won": rng.binomial(trials, 0.2), "played": trials}


def test_subtotal_is_found_across_a_batch_boundary(columns):
    row = 2 * BATCH_ROW_COUNT + 1
    for name in ("won", "played"):
        columns[name][row] = columns[name][row - 5 : row].sum()
    with pytest.raises(ValueError, match=f"row {row}: .*sum of adjacent rows"):
        bb.tally(pl.DataFrame(columns), **COUNTS)
    tally = bb.tally(pl.DataFrame(columns), **COUNTS, totals="drop")
    assert tally.trials.tolist() == [np.delete(columns["played"], row).sum()]


def test_labels_are_filled_across_batches(columns):
    columns["shop"] = ["a", *[None] * 129, "b", *[" "] * 69]
    tally = bb.tally(pl.LazyFrame(columns), **COUNTS, by="shop", blank_labels="fill")
    assert tally.trials.tolist() == [columns["played"][:130].sum(), columns["played"][130:].sum()]


def test_special_cells_may_occur_in_one_batch_only(columns):
    columns["won"] = [*columns["won"][:-2].tolist(), None, int(columns["won"][:-2].sum())]
    columns["shop"][-1], columns["played"][-1] = "Total", columns["played"][:-1].sum()
    tally = bb.tally(pl.DataFrame(columns), **COUNTS, missing_as_zero=True)
    assert (tally.rows, tally.trials.tolist()) == (199, [columns["played"][-1]])


def test_unused_first_column_may_hold_python_objects(count_groups):
    frame = pl.DataFrame({"model": pl.Series([object()] * 200, dtype=pl.Object), "won": 1, "played": 3})
    assert count_groups(frame, successes="won", trials="played") == [("all", 200, 600)]

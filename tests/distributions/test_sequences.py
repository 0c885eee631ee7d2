"""Reduction of integer arrays to counts, which has its own validation path."""

import numpy as np
import pytest

from betabayes import Beta
from betabayes.kernels.integer_sum import MIN_SIZE, accumulate_excess, sum_excess


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, np.uint64])
def test_integer_vectors_give_exact_counts(dtype):
    waiting_times = np.full(1000, 100, dtype)
    assert Beta(1, 1).observe_waits(trials=waiting_times, successes=3) == Beta(3001, 97_001)
    assert Beta(1, 1).observe_waits(failures=waiting_times) == Beta(1001, 100_001)
    assert Beta(1, 1).observe(np.array([1, 0, 1], dtype)) == Beta(3, 2)
    assert Beta(1, 1).observe(np.array([], dtype)) == Beta(1, 1)


def test_waiting_times_do_not_overflow():
    assert Beta(1, 1).observe_waits(failures=np.full(4, 2**62)).beta == 2.0**64


@pytest.mark.parametrize("outcome", [-1, 2, -2])
def test_observe_rejects_nonbinary_integer(outcome):
    with pytest.raises(ValueError, match=f"not {outcome}"):
        Beta(1, 1).observe(np.array([0, 1, outcome]))


@pytest.mark.parametrize("arguments", [{"trials": np.array([3, 0])}, {"failures": np.array([3, -1])}])
def test_observe_waits_rejects_impossible_integer(arguments):
    with pytest.raises(ValueError, match="at index 1"):
        Beta(1, 1).observe_waits(**arguments)


@pytest.mark.parametrize("step", [1, 2])
def test_long_vectors_give_exact_counts(step):
    values = np.random.default_rng(1).integers(0, 2, 2 * MIN_SIZE + 3)[::step]
    values.flags.writeable = False
    total, size = sum(values.tolist()), values.size
    assert sum_excess(values, 0, 1) == (total if step == 1 else None)
    assert Beta(1, 1).observe(values) == Beta(1 + total, 1 + size - total)
    assert Beta(1, 1).observe_waits(failures=values) == Beta(1 + size, 1 + total)
    assert Beta(1, 1).observe_waits(trials=7 * values + 3, successes=3) == Beta(1 + 3 * size, 1 + 7 * total)


@pytest.mark.parametrize("index", [0, MIN_SIZE])
@pytest.mark.parametrize("value", [-1, -(2**63)])
def test_long_vector_with_a_negative_element_is_rejected(value, index):
    values = np.ones(MIN_SIZE + 1, np.int64)
    values[index] = value
    for name in ("trials", "failures"):
        with pytest.raises(ValueError, match=f"at index {index}"):
            Beta(1, 1).observe_waits(**{name: values})
    with pytest.raises(ValueError, match=f"at index {index}"):
        Beta(1, 1).observe(values)


def test_long_vector_with_an_element_just_out_of_range_is_rejected():
    with pytest.raises(ValueError, match="0 or 1, not 2"):
        Beta(1, 1).observe(np.append(np.zeros(MIN_SIZE, np.int64), 2))
    with pytest.raises(ValueError, match="at least 1, not 0"):
        Beta(1, 1).observe_waits(trials=np.append(np.ones(MIN_SIZE, np.int64), 0))


def test_long_vector_of_waiting_times_does_not_overflow():
    assert Beta(1, 1).observe_waits(failures=np.full(MIN_SIZE, 2**62)).beta == MIN_SIZE * 2.0**62


def test_uncompiled_loop_reports_an_invalid_term_without_overflow():
    results = np.empty(2, np.int64)
    accumulate_excess([-(2**63)] * 3, [1], results.data)
    assert results[1] < 0

"""The copies of alpha and beta, and the update that adds integer counts in one buffer."""

import os

import numpy as np
import pytest

from betabayes import Beta, next_arm
from betabayes.core.shapes import as_shapes

SIZES = [3, 200_000]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("value", [0.0, -1.0, np.nan, np.inf])
@pytest.mark.parametrize("name", ["alpha", "beta"])
def test_invalid_element_is_named_with_its_index(name, value, size):
    shapes = {"alpha": np.ones(size), "beta": np.ones(size)}
    shapes[name][-1] = value
    with pytest.raises(ValueError, match=rf"{name} must be positive.*\(at index {size - 1}\)"):
        Beta(**shapes)


@pytest.mark.parametrize("size", SIZES)
def test_bounds_are_the_range_of_both_parameters(size):
    alpha = np.linspace(2, 5, size)
    assert as_shapes(alpha, alpha + 1)[3] == (2, 6)
    assert as_shapes(7, alpha)[3] == (2, 7)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.uint64])
@pytest.mark.parametrize(
    "prior", [Beta(0.1, 0.1), Beta(0.1, 2.5), Beta([1, 2, 3], 0.7), Beta([[1], [2]], 1e300)]
)
def test_integer_counts_give_the_posterior_of_float_counts(prior, dtype):
    successes, trials = np.array([0, 5, 200], dtype), np.array([0, 250, 200], dtype)
    expected = prior.update(successes=successes.astype(float), trials=trials.astype(float))
    assert prior.update(successes=successes, trials=trials) == expected
    assert prior.update(successes=successes, failures=trials - successes) == expected


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ({"successes": [1, -1], "trials": [2, 2]}, "successes must be a count"),
        ({"successes": [1, 1], "failures": [2, -2]}, "failures must be a count"),
        ({"successes": [1, 3], "trials": [2, 2]}, "cannot exceed trials"),
        ({"successes": [1, 1], "trials": [2, 2], "failures": [1, 1]}, "not both"),
        ({"successes": [1, 1]}, "either trials or failures"),
    ],
)
def test_invalid_integer_counts_are_rejected(counts, message):
    with pytest.raises(ValueError, match=message):
        Beta(5, 5).update(**{name: np.array(values) for name, values in counts.items()})


def test_posterior_is_read_only_and_leaves_the_counts_unchanged():
    successes, trials = np.array([1, 2]), np.array([3, 4])
    posterior = Beta(1, 1).update(successes=successes, trials=trials)
    assert (successes.tolist(), trials.tolist()) == ([1, 2], [3, 4])
    with pytest.raises(ValueError, match="read-only"):
        posterior.beta[0] = 1.0


@pytest.mark.parametrize("prior", [Beta(1, 1), Beta(0.01, 1), Beta(0.001, 0.001), Beta(1, 1e12)])
@pytest.mark.parametrize("successes", [[0, 0], [0, 2], [2, 2]])
def test_seeded_next_arm_depends_only_on_the_posterior(prior, successes):
    posterior = prior.update(successes=np.array(successes), trials=np.array([2, 2]))
    expected = next_arm(Beta(posterior.alpha, posterior.beta), 100, rng=1)
    assert np.array_equal(next_arm(posterior, 100, rng=1), expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="requires os.fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_unseeded_draws_differ_after_a_fork():
    Beta(2, 3).rvs()
    read_descriptor, write_descriptor = os.pipe()
    if not (process_id := os.fork()):
        try:
            os.write(write_descriptor, Beta(2, 3).rvs().hex().encode())
        finally:
            os._exit(0)
    os.close(write_descriptor)
    os.waitpid(process_id, 0)
    with os.fdopen(read_descriptor, encoding="ascii") as pipe:
        assert float.fromhex(pipe.read()) != Beta(2, 3).rvs()

"""Validated, read-only copies of the shape parameters alpha and beta."""

from typing import Any

import numpy as np

from betabayes.core.validation import (
    MAX_SHAPE,
    MIN_SHAPE,
    Values,
    as_real,
    check_condition,
    find_range,
    get_broadcast_shape,
    remove_broadcasting,
)
from betabayes.kernels.backends.dispatch import FLOAT64
from betabayes.kernels.backends.thread_pool import run_in_parallel

type Bounds = tuple[float, float]  # every element lies between these, which need not be attained
type ShapePair = tuple[Values, Values, tuple[int, ...], Bounds]  # alpha, beta and their broadcast shape

_COPY_CHUNK_SIZE = 65_536


def as_shapes(alpha: Any, beta: Any) -> ShapePair:
    """Validate `alpha` and `beta`, as `as_shape` does."""
    alpha, beta = as_real("alpha", alpha), as_real("beta", beta)
    if type(alpha) is type(beta) is float:
        if MIN_SHAPE <= alpha <= MAX_SHAPE and MIN_SHAPE <= beta <= MAX_SHAPE:
            return alpha, beta, (), (alpha, beta) if alpha < beta else (beta, alpha)
    elif _is_dense_pair(alpha, beta):
        # One buffer needs one range check. Also, malloc reuses one large block between calls, but returns two
        # to the OS, and the page faults then cost more than the pdf.
        buffer = np.empty((2, *alpha.shape))
        low, high = _copy_rows((alpha, beta), buffer)
        if low >= MIN_SHAPE and high <= MAX_SHAPE:
            return _split_buffer(buffer, (low, high))
    a, (low_a, high_a) = _copy_shape("alpha", alpha)
    b, (low_b, high_b) = _copy_shape("beta", beta)
    return a, b, get_broadcast_shape(alpha=alpha, beta=beta), (min(low_a, low_b), max(high_a, high_b))


def as_shape(name: str, value: Any) -> Values:
    """Return a shape parameter as a float, or as a read-only copy whose broadcast axes have length 1."""
    return _copy_shape(name, as_real(name, value))[0]


def add_integer_counts(prior: ShapePair, successes: Any, trials: Any, failures: Any) -> ShapePair | None:
    """Return `prior` plus the counts, or None unless they are valid integer arrays of the result's shape.

    Integers are finite and too small to push a shape parameter past MAX_SHAPE, so only signs need a check.
    """
    a, b, shape, (low, high) = prior
    other = failures if trials is None else trials if failures is None else None
    if not (
        type(successes) is type(other) is np.ndarray
        and successes.dtype.kind in "iu"
        and other.dtype.kind in "iu"
        and successes.shape == other.shape != ()
        and (not shape or shape == other.shape)
    ):
        return None
    buffer = np.array((successes, other), FLOAT64)
    alpha, beta = buffer[0], buffer[1]
    if failures is None:
        beta -= alpha
    min_count, max_count = find_range(buffer)
    if min_count < 0.0:
        return None
    if low == high:  # a symmetric prior, such as the default, needs only one addition
        buffer += low
    else:
        alpha += a
        beta += b
    return _split_buffer(buffer, (low + min_count, high + max_count))


def _is_dense_pair(first: Any, second: Any) -> bool:
    """Return whether both are NumPy arrays of one shape, with at least one axis and no stride 0."""
    return (
        type(first) is type(second) is np.ndarray
        and first.shape == second.shape != ()
        and 0 not in first.strides + second.strides
    )


def _split_buffer(buffer: np.ndarray, bounds: Bounds) -> ShapePair:
    buffer.setflags(False)  # type: ignore[call-arg]  # twice as fast as with the keyword
    alpha = buffer[0]
    return alpha, buffer[1], alpha.shape, bounds


def _copy_shape(name: str, value: Values) -> tuple[Values, Bounds]:
    copy: Values = value if type(value) is float else remove_broadcasting(value)
    if type(copy) is np.ndarray:
        source, copy = copy, np.empty(copy.shape)
        low, high = _copy_rows((source,), copy[np.newaxis])
        copy.flags.writeable = False
    else:
        copy = copy if type(copy) is float else copy.astype(FLOAT64, "C")  # an array on a GPU
        low, high = find_range(copy)
    if not (low >= MIN_SHAPE and high <= MAX_SHAPE):
        message = f"{name} must be positive, from {MIN_SHAPE:g} to {MAX_SHAPE:g}, not {{}}".format
        check_condition((copy >= MIN_SHAPE) & (copy <= MAX_SHAPE), message, copy)
    return copy, (low, high)


def _copy_rows(sources: tuple[np.ndarray, ...], buffer: np.ndarray) -> Bounds:
    """Copy each of `sources` to its row of `buffer`, and return the range of all values."""
    if buffer.size <= _COPY_CHUNK_SIZE:
        for index, source in enumerate(sources):
            buffer[index] = source
        return find_range(buffer)
    length, ranges = len(sources[0]), []
    chunk_length = max(1, _COPY_CHUNK_SIZE * length // sources[0].size)

    def copy_chunks(start: int, stop: int) -> None:
        for source, target in zip(sources, buffer, strict=True):
            for first in range(start, stop, chunk_length):  # scan each chunk while it is in the CPU cache
                chunk = slice(first, min(first + chunk_length, stop))
                target[chunk] = source[chunk]
                ranges.append(find_range(target[chunk]))

    run_in_parallel(copy_chunks, length, 2 * chunk_length)
    return find_range(np.array(ranges))

"""Validation and conversion of arguments. Errors name the argument, the rule and the value."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from betabayes.core.alignment import align_labels, contains_instance
from betabayes.core.entropy import get_unseeded_generator
from betabayes.kernels.backends.devices import as_device_array, is_on_device
from betabayes.kernels.beta.sampling import KEY_LIMIT

# A float for scalar input, else a float64 array. Unlike a `type` alias, a variable matches every overload.
Values: Any = Any
type FloatArray = NDArray[np.float64]
type Seed = int | np.random.Generator | np.random.SeedSequence | None

MIN_SHAPE, MAX_SHAPE = 1e-300, 1e300
MAX_INTEGER = 1e15  # integers up to this, and their neighbors, are exact as floats
_SMALL_ARRAY_SIZE = 4096
_KEY_BIT_COUNT = (KEY_LIMIT - 1).bit_length()
_MAX_FLOAT = float(np.finfo(float).max)


def as_real(name: str, value: Any) -> Values:
    """Return a float, or a real-valued array without copying it or changing its dtype."""
    if type(value) is float or (type(value) is np.ndarray and value.dtype.kind in "biuf" and value.ndim):
        return value
    try:
        if type(value) is int or isinstance(value, int | float):
            return float(value)
        if isinstance(value, list | tuple) and contains_instance(value, is_masked_type):
            value = [as_real(name, element) for element in value]  # np.asarray would drop their masks
        array = as_device_array(value) if is_on_device(value) else np.asarray(value)
        if array.dtype.kind == "O" and is_masked_type(type(value)):
            array = np.asarray(value.filled(np.nan))
        if array.dtype.kind == "O" and not any(isinstance(item, str | bytes | None) for item in array.flat):
            array = array.astype(float)
        if array.dtype.kind in "biuf":
            if is_masked_type(type(value)):  # masked means missing
                array = value.astype(float).filled(np.nan)
            return array if array.ndim else float(array)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{name} must be a real number or an array of them, not {_abbreviate_repr(value)}")


def is_masked_type(cls: type) -> bool:
    """Return whether `cls` is a masked array type, without importing `numpy.ma`."""
    return hasattr(cls, "filled")


def _abbreviate_repr(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def format_float(value: float) -> str:
    """Return the `repr` of `value` without a trailing '.0'."""
    return repr(float(value)).removesuffix(".0")


def format_array(values: Values, digits: int = 17) -> str:
    """Format `values` as nested lists, eliding the middle of a long axis."""
    formatter: Any = {"float": lambda value: format_float(float(f"{value:.{digits}g}"))}
    return np.array2string(np.asarray(values), separator=", ", threshold=12, formatter=formatter)


def check_condition(condition: Any, message: Callable[..., str], *values: Values) -> None:
    """Raise `ValueError` at the first false element of `condition`, passing its `values` to `message`."""
    if condition is True or (condition.all() if type(condition) is np.ndarray else np.all(condition)):
        return
    index = tuple(int(i) for i in np.unravel_index(int(np.argmin(condition)), np.shape(condition)))
    location = f" (at index {index[0] if len(index) == 1 else index})" if index else ""
    raise ValueError(
        message(*(format_float(np.broadcast_to(value, np.shape(condition))[index]) for value in values))
        + location
    )


def get_broadcast_shape(**arguments: Values) -> tuple[int, ...]:
    shapes = {
        value.shape if type(value) is np.ndarray else np.shape(value)
        for value in arguments.values()
        if type(value) is not float
    }
    try:
        return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes) if shapes else ()
    except ValueError:
        description = " and ".join(f"{name} has shape {np.shape(value)}" for name, value in arguments.items())
        raise ValueError(f"the arrays must broadcast together, but {description}") from None


def find_range(values: Values) -> tuple[float, float]:
    """Return the minimum and maximum of `values`: NaN if any is NaN, and (inf, -inf) if there are none."""
    if type(values) is float:
        return values, values
    # argmin has less overhead than min.
    if type(values) is np.ndarray and 0 < values.size <= _SMALL_ARRAY_SIZE:
        return values.item(values.argmin()), values.item(values.argmax())
    return (float(values.min()), float(values.max())) if values.size else (np.inf, -np.inf)


def is_in_range(values: Values, low: float, high: float) -> bool:
    """Return whether all `values` are in [low, high]. NaN is out of range."""
    if type(values) is float:
        return low <= values <= high
    minimum, maximum = find_range(values)
    return low <= minimum and maximum <= high


def remove_broadcasting(array: np.ndarray) -> np.ndarray:
    """Return `array`, or a view of it, in which each axis of stride 0 has length 1."""
    if 0 not in array.strides:
        return array
    return array[tuple(slice(None, None if stride else 1) for stride in array.strides)]


def as_probability(name: str, value: Any, log: bool = False) -> Values:
    """Validate probabilities, or log probabilities if `log`. NaN is accepted."""
    value = as_real(name, value)
    low, high = (-np.inf, 0.0) if log else (0.0, 1.0)
    if not is_in_range(value, low, high):
        rule = "a log probability, at most 0" if log else "a probability from 0 to 1"
        check_condition(
            np.logical_not((value < low) | (value > high)),
            lambda actual: f"{name} must be {rule}, not {actual}",
            value,
        )
    return value


def as_level(value: Any, name: str = "level") -> Values:
    """Validate probabilities in the open interval (0, 1)."""
    if type(value) is float and 0.0 < value < 1.0:
        return value

    def format_error(actual: str) -> str:
        hint = f"; for {actual}% use {float(actual) / 100:.12g}" if 1 < float(actual) < 100 else ""
        return f"{name} must be between 0 and 1, not {actual}{hint}"

    value = as_float(name, value)
    check_condition((value > 0.0) & (value < 1.0), format_error, value)
    return value


def as_scalar(name: str, value: Any) -> float:
    """Return `value` as one float that is not NaN."""
    number = as_float(name, value)
    if type(number) is not float or number != number:
        actual = "nan" if type(number) is float else f"an array of shape {number.shape}"
        raise ValueError(f"{name} must be one number, not {actual}")
    return number


def as_scalar_level(value: Any, name: str = "level") -> float:
    return as_scalar(name, as_level(value, name))


def as_fraction(name: str, value: Any) -> Values:
    """Validate numbers in the closed interval [0, 1]."""
    value = as_float(name, value)
    check_condition(
        (value >= 0.0) & (value <= 1.0), lambda actual: f"{name} must be from 0 to 1, not {actual}", value
    )
    return value


def as_scalar_fraction(name: str, value: Any) -> float:
    return as_scalar(name, as_fraction(name, value))


def as_float(name: str, value: Any) -> Values:
    """Return a float or a float64 array, so that later arithmetic has no integer overflow."""
    value = as_real(name, value)
    return value if type(value) is float else value.astype(float, copy=False)


def as_count(name: str, value: Any) -> Values:
    """Validate finite, non-negative counts. Weighted counts may be fractional."""
    value = as_float(name, value)
    if not is_in_range(value, 0.0, _MAX_FLOAT):
        message = f"{name} must be a count of 0 or more, not {{}}".format
        check_condition((value >= 0.0) & (value <= _MAX_FLOAT), message, value)
    return value


def as_integer(name: str, value: Any, minimum: int) -> Values:
    value = as_float(name, value)
    rule = f"{name} must be an integer from {minimum} to {MAX_INTEGER:g}"
    condition = (value >= minimum) & (value <= MAX_INTEGER) & (value == np.floor(value))
    check_condition(condition, lambda actual: f"{rule}, not {actual}", value)
    return value


def as_scalar_integer(name: str, value: Any, minimum: int) -> int:
    return int(as_scalar(name, as_integer(name, value, minimum)))


def as_counts(
    successes: ArrayLike, trials: ArrayLike | None, failures: ArrayLike | None
) -> tuple[Values, Values]:
    """Return (successes, failures). Exactly one of `trials` and `failures` must be given."""
    if (trials is None) == (failures is None):
        raise ValueError(
            "give successes with either trials or failures" + ("" if trials is None else ", not both")
        )
    success_counts = as_count("successes", successes)
    if type(success_counts) is not float:
        align_labels(successes=successes, trials=trials, failures=failures)
    if trials is None:
        failure_counts = as_count("failures", failures)
        get_broadcast_shape(successes=success_counts, failures=failure_counts)
        return success_counts, failure_counts
    trial_counts = as_count("trials", trials)
    get_broadcast_shape(successes=success_counts, trials=trial_counts)
    check_condition(
        success_counts <= trial_counts,
        lambda s, n: f"successes cannot exceed trials, but there are {s} of {n}",
        success_counts,
        trial_counts,
    )
    return success_counts, trial_counts - success_counts


def as_outcomes(outcomes: Any) -> np.ndarray:
    """Return an array with at least one axis, whose elements are all 0 or 1."""
    values = np.atleast_1d(as_real("outcomes", list(outcomes) if hasattr(outcomes, "__next__") else outcomes))
    # The bitwise OR of integers is 0 or 1 only if each of them is, and needs no temporary array.
    is_integer = type(values) is np.ndarray and values.dtype.kind in "iu"
    if values.dtype != bool and not (is_integer and np.bitwise_or.reduce(values, None) in (0, 1)):
        check_condition(
            (values == 0) | (values == 1), lambda actual: f"each outcome must be 0 or 1, not {actual}", values
        )
    return values


def as_size(size: Any, name: str = "size") -> tuple[int, ...]:
    """Return the shape of a sample."""
    if size is None:
        return ()
    lengths = tuple(size) if isinstance(size, tuple | list) else (size,)
    if not all(isinstance(n, int | float | np.integer) and n >= 0 and n % 1 == 0 for n in lengths):
        raise ValueError(
            f"{name} must be an integer of 0 or more, or a tuple of them, not {_abbreviate_repr(size)}"
        )
    return tuple(map(int, lengths))


def as_generator(rng: Seed) -> "np.random.Generator":
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise ValueError(
            f"rng must be an integer of 0 or more, or a NumPy Generator, not {_abbreviate_repr(rng)}"
        ) from None


def draw_random_key(rng: Seed) -> float:
    """Draw the key of the counter-based generator. This advances `rng` if it is a Generator."""
    if rng is None:  # seeding a Generator would take longer than a small sample
        return float(get_unseeded_generator().getrandbits(_KEY_BIT_COUNT))
    return as_generator(rng).random() * KEY_LIMIT // 1.0

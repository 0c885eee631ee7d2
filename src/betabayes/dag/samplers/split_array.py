"""Array arithmetic that keeps a value's distance from 0 or 1 where float64 rounds that distance to 0."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from types import SimpleNamespace
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class SplitArray:
    """The values `offset + sign * exp(log_residual)`, such as 1 - exp(-800). All fields have one shape.

    Operations evaluate both branches of `np.where`, so call them under `np.errstate(all="ignore")`.
    """

    offset: np.ndarray
    sign: np.ndarray
    log_residual: np.ndarray

    __array_ufunc__ = None  # NumPy defers to the reflected operators

    def to_float(self) -> np.ndarray:
        return self.offset + self.sign * np.exp(self.log_residual)

    def map_fields(self, function: Callable[[np.ndarray], np.ndarray]) -> SplitArray:
        return SplitArray(*map(function, _get_fields(self)))

    def __getitem__(self, index: Any) -> SplitArray:
        return self.map_fields(lambda field: field[index])

    def __pos__(self) -> SplitArray:
        return self

    def __neg__(self) -> SplitArray:
        return SplitArray(-self.offset, -self.sign, self.log_residual)

    def __add__(self, other: Any) -> SplitArray:
        other = as_split_array(other)
        return _build_split_array(
            self.offset + other.offset, *_add_signed_logs(_get_residual(self), _get_residual(other))
        )

    def __mul__(self, other: Any) -> SplitArray:
        # (c + r)(d + s) = c d + (r (d + s) + c s)
        other = as_split_array(other)
        sign, log_magnitude = _to_signed_log(other)
        residual_term = self.sign * sign, self.log_residual + log_magnitude
        offset_term = np.sign(self.offset) * other.sign, np.log(abs(self.offset)) + other.log_residual
        return _build_split_array(self.offset * other.offset, *_add_signed_logs(residual_term, offset_term))

    def __truediv__(self, other: Any) -> SplitArray:
        return self * _invert(as_split_array(other))

    def __pow__(self, other: Any) -> SplitArray:
        exponent, (sign, _) = as_split_array(other), _to_signed_log(self)
        power = _exp(exponent * _log(_abs(self)))
        sign_power = as_split_array(sign ** exponent.to_float())  # 0, inf or NaN where that is the result
        return _select((sign == 0) | (exponent.to_float() == 0), sign_power, power * sign_power)

    def __sub__(self, other: Any) -> SplitArray:
        return self + -as_split_array(other)

    def __rsub__(self, other: Any) -> SplitArray:
        return -self + other

    def __rtruediv__(self, other: Any) -> SplitArray:
        return _invert(self) * other

    def __rpow__(self, other: Any) -> SplitArray:
        return as_split_array(other) ** self

    __radd__ = __add__
    __rmul__ = __mul__


SignedLog = tuple[Any, Any]  # the sign, and the log of the magnitude


def as_split_array(values: Any) -> SplitArray:
    return (
        values
        if isinstance(values, SplitArray)
        else _build_split_array(np.asarray(values, float), 0.0, -np.inf)
    )


def from_log(log_values: np.ndarray) -> SplitArray:
    """Return exp(`log_values`), without underflow."""
    return _build_split_array(0.0, 1.0, log_values)


def from_log_odds(log_odds: np.ndarray) -> SplitArray:
    """Return ilogit(`log_odds`), as a distance from the nearer of 0 and 1."""
    is_upper = 1.0 * (log_odds > 0)
    return _build_split_array(is_upper, 1 - 2 * is_upper, -np.logaddexp(0.0, abs(log_odds)))


def _build_split_array(offset: Any, sign: Any, log_residual: Any) -> SplitArray:
    return SplitArray(*np.broadcast_arrays(offset, sign, log_residual))


def _get_fields(x: SplitArray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return x.offset, x.sign, x.log_residual


def _get_residual(x: SplitArray) -> SignedLog:
    return x.sign, x.log_residual


def _select(mask: Any, if_true: SplitArray, if_false: SplitArray) -> SplitArray:
    pairs = zip(_get_fields(if_true), _get_fields(if_false), strict=True)
    return _build_split_array(*(np.where(mask, *pair) for pair in pairs))


def _add_signed_logs(first: SignedLog, second: SignedLog) -> SignedLog:
    max_log = np.maximum(first[1], second[1])
    shift = np.where(np.isfinite(max_log), max_log, 0.0)
    total = first[0] * np.exp(first[1] - shift) + second[0] * np.exp(second[1] - shift)
    return np.sign(total), shift + np.log(abs(total))


def _to_signed_log(x: SplitArray) -> SignedLog:
    return _add_signed_logs((np.sign(x.offset), np.log(abs(x.offset))), _get_residual(x))


def _is_near_offset(x: SplitArray) -> np.ndarray:
    return x.log_residual < np.log(0.5 * abs(x.offset))


def _invert(x: SplitArray) -> SplitArray:
    # 1 / (c + r) = 1 / c - r / (c (c + r))
    sign, log_magnitude = _to_signed_log(x)
    near_offset_result = _build_split_array(
        1 / x.offset, -x.sign, x.log_residual - np.log(abs(x.offset)) - log_magnitude
    )
    return _select(
        _is_near_offset(x),
        near_offset_result,
        _build_split_array(0.0, np.where(sign == 0, 1.0, sign), -log_magnitude),
    )


def _apply_to_residual(function: Any, sign: Any, log_residual: Any) -> SignedLog:
    """Apply log1p or expm1, each of which is the identity below exp(-40)."""
    result = function(sign * np.exp(log_residual))
    return sign, np.where(log_residual < -40, log_residual, np.log(abs(result)))


def _log(x: SplitArray) -> SplitArray:
    # log(c + r) = log(c) + log1p(r / c)
    sign, log_magnitude = _to_signed_log(x)
    near_offset_result = _build_split_array(
        np.log(x.offset), *_apply_to_residual(np.log1p, x.sign, x.log_residual - np.log(x.offset))
    )
    return _select(
        _is_near_offset(x), near_offset_result, as_split_array(np.where(sign < 0, np.nan, log_magnitude))
    )


def _exp(x: SplitArray) -> SplitArray:
    sign, log_magnitude = _to_signed_log(x)
    near_one = _build_split_array(1.0, *_apply_to_residual(np.expm1, sign, log_magnitude))
    return _select(log_magnitude < -1, near_one, from_log(x.to_float()))


def _abs(x: SplitArray) -> SplitArray:
    return _select(_to_signed_log(x)[0] < 0, -x, x)


def _select_extreme(direction: int, first: SplitArray, second: SplitArray) -> SplitArray:
    """Return the maximum if `direction` is 1, and the minimum if it is -1."""
    is_first = _to_signed_log(first - second)[0] == direction
    return _select(is_first | np.isnan(first.to_float()), first, second)


def _reduce_axes(combine: Any, x: SplitArray, axes: tuple[int, ...]) -> SplitArray:
    """Combine halves of each axis, which takes log2(length) array operations."""
    for axis in sorted(axes, reverse=True):
        x = x.map_fields(lambda field, axis=axis: np.moveaxis(field, axis, 0))  # type: ignore[misc]
        unpaired = []
        while (length := len(x.offset)) > 1:
            unpaired += [x[-1]] * (length % 2)
            x = combine(x[: length // 2], x[length // 2 : length // 2 * 2])
        x = reduce(combine, unpaired, x[0])
    return x


def _stack(parts: Sequence[Any], axis: int) -> SplitArray:
    fields = zip(*(_get_fields(as_split_array(part)) for part in parts), strict=True)
    return SplitArray(*(np.stack(np.broadcast_arrays(*field), axis) for field in fields))


def _convert_arguments(function: Any) -> Any:
    return lambda *arguments, **keywords: function(*map(as_split_array, arguments), **keywords)


def _minimum(first: SplitArray, second: SplitArray) -> SplitArray:
    return _select_extreme(-1, first, second)


def _maximum(first: SplitArray, second: SplitArray) -> SplitArray:
    return _select_extreme(1, first, second)


def _sum(x: SplitArray, axis: tuple[int, ...]) -> SplitArray:
    return _reduce_axes(SplitArray.__add__, x, axis)


_FUNCTIONS = {
    "exp": _exp,
    "log": _log,
    "abs": _abs,
    "log1p": lambda x: _log(x + 1.0),
    "expm1": lambda x: _exp(x) - 1.0,
    "sqrt": lambda x: x**0.5,
    "minimum": _minimum,
    "maximum": _maximum,
    "sum": _sum,
    "mean": lambda x, axis: _sum(x, axis) / np.prod([x.offset.shape[index] for index in axis]),
    "min": lambda x, axis: _reduce_axes(_minimum, x, axis),
    "max": lambda x, axis: _reduce_axes(_maximum, x, axis),
}

# Replaces `ast_utils.NUMPY_SCOPE` in the scope of a formula.
SPLIT_ARRAY_SCOPE = {
    "jnp": SimpleNamespace(
        **{name: _convert_arguments(function) for name, function in _FUNCTIONS.items()},
        array=np.array,
        stack=_stack,
        broadcast_arrays=lambda *parts: parts,  # _stack broadcasts
    ),
    "expit": _convert_arguments(lambda x: from_log_odds(x.to_float())),
    "logit": _convert_arguments(lambda x: _log(x) - _log(1.0 - x)),
}

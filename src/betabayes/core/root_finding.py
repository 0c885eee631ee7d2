"""Vectorized root finding, for functions that are evaluated outside the kernels."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from betabayes.core.validation import FloatArray, Values
from betabayes.kernels.backends.dispatch import avoid_compilation

# Maps (points, element indices) to (whether each point is at or past its root, a step towards the root).
type Probe = Callable[[Values, Values], tuple[Values, Values]]

_NEWTON_ONLY_STEPS = 8  # after these, every second step is a bisection
_MAX_SEARCH_STEPS = _NEWTON_ONLY_STEPS + 2 * 67
_MAX_INTERPOLATION_STEPS = 2200  # bisection alone closes any bracket of floats in 2,098 steps


def select_backend(shape: tuple[int, ...]) -> AbstractContextManager[None]:
    """Return a context that avoids JIT compilation if `shape` is that of a scalar."""
    return nullcontext() if shape else avoid_compilation()


def search_bracket(
    probe: Probe, low: Values, high: Values, start: Values, *, integer: bool = False
) -> Values:
    """Return, for each element, the smallest point in (low, high] that is at or past its root.

    Points are non-negative floats or integers. A step of 0 from `probe` accepts a float.
    """
    low, high, x = (np.array(values, float) for values in np.broadcast_arrays(low, high, start))
    roots, active = high.copy(), np.arange(x.size)
    for iteration in range(_MAX_SEARCH_STEPS):
        if not active.size:
            return roots
        with np.errstate(all="ignore"):
            is_past, step = probe(x, active)
            low, high, guess = np.where(is_past, low, x), np.where(is_past, x, high), x + step
        if integer:
            guess = np.where(is_past, np.minimum(np.ceil(guess), x - 1), np.maximum(np.ceil(guess), x + 1))
            midpoint = np.maximum(np.floor(_bisect_bits(low + 2, high + 2)) - 2, low + 1)
            converged = np.zeros_like(is_past)
        else:
            midpoint, converged = _bisect_bits(low, high), np.abs(step) <= 4e-16 * x
        roots[active] = np.where(converged, x, high)
        use_guess = (guess > low) & (guess < high) & (iteration < _NEWTON_ONLY_STEPS or iteration % 2 == 1)
        is_active = (midpoint > low) & (midpoint < high) & ~converged
        x = np.where(use_guess, guess, midpoint)
        x, low, high, active = (values[is_active] for values in (x, low, high, active))
    raise ArithmeticError(f"{active.size} root searches did not converge in {_MAX_SEARCH_STEPS} steps")


def _bisect_bits(low: Values, high: Values) -> Values:
    """Return the midpoint of the bit patterns, so that 64 bisections close any bracket."""
    low_bits, high_bits = low.view(np.int64), high.view(np.int64)
    return (low_bits + (high_bits - low_bits) // 2).view(float)


def find_roots(
    function: Callable[[FloatArray], FloatArray], x1: FloatArray, x2: FloatArray, tolerance: float
) -> FloatArray:
    """Find a root between each `x1` and `x2` by the method of Chandrupatla (1997), in that paper's notation.

    Unlike `search_bracket`, it needs no derivative, and the endpoints may be negative.
    The result is NaN where `function` has the same sign at both endpoints.
    """
    f1, f2 = function(x1), function(x2)
    is_bracketed = np.sign(f1) * np.sign(f2) <= 0
    is_active, fraction = is_bracketed & (f1 != 0) & (f2 != 0), np.full(len(x1), 0.5)
    for _ in range(_MAX_INTERPOLATION_STEPS):
        if not is_active.any():
            return np.where(is_bracketed, np.where(np.abs(f1) < np.abs(f2), x1, x2), np.nan)
        point = np.where(is_active, x1 + fraction * (x2 - x1), x1)
        value = np.where(is_active, function(point), f1)
        has_same_sign = np.sign(value) == np.sign(f1)
        x3, f3 = np.where(has_same_sign, x1, x2), np.where(has_same_sign, f1, f2)
        x2, f2 = np.where(has_same_sign, x2, x1), np.where(has_same_sign, f2, f1)
        x1, f1 = point, value
        with np.errstate(all="ignore"):
            xi, phi = (x1 - x2) / (x3 - x2), (f1 - f2) / (f3 - f2)
            fraction = f1 / (f2 - f1) * f3 / (f2 - f3)
            fraction += (x3 - x1) / (x2 - x1) * f1 / (f3 - f1) * f2 / (f3 - f2)
            min_fraction = tolerance / np.abs(x2 - x1)
            can_interpolate = (phi * phi < xi) & ((1.0 - phi) ** 2 < 1.0 - xi)
            is_active &= (min_fraction < 0.5) & (f1 != 0)
            fraction = np.clip(np.where(can_interpolate, fraction, 0.5), min_fraction, 1.0 - min_fraction)
            fraction = np.where(is_active, fraction, 0.0)
    raise ArithmeticError(f"no root within tolerance={tolerance} after {_MAX_INTERPOLATION_STEPS} steps")

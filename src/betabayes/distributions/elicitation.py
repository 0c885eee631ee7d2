"""Solve for alpha and beta from moments, modes and quantiles, and verify each solution."""

import math
from itertools import combinations, pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from betabayes.core.arrays import broadcast_and_flatten, unwrap_scalar
from betabayes.core.root_finding import search_bracket, select_backend
from betabayes.core.validation import (
    MAX_SHAPE,
    MIN_SHAPE,
    Values,
    as_float,
    as_fraction,
    as_level,
    check_condition,
    get_broadcast_shape,
)
from betabayes.kernels import predictive_ufuncs, ufuncs
from betabayes.kernels.beta.quantile_fit import shift_shapes

type Shapes = tuple[Values, Values]

_RELATIVE_TOLERANCE = 1e-6  # approached only at the limits of float64 precision
_RANGE_ERROR = "alpha and beta would be outside [1e-300, 1e300] or beyond float64 precision"


def solve_mean_sd(mean: Any, sd: Any) -> Shapes:
    mean_value, sd_value = as_level(mean, "mean"), as_float("sd", sd)
    get_broadcast_shape(mean=mean_value, sd=sd_value)
    limit = np.sqrt(mean_value * (1 - mean_value))
    check_condition(sd_value > 0, "sd must be positive, not {}".format, sd_value)
    check_condition(
        sd_value < limit,
        lambda m, maximum, s: f"with mean {m} the sd must be below {_format_limit(maximum, s)}, not {s}",
        mean_value,
        limit,
        sd_value,
    )
    with np.errstate(over="ignore"):
        return _convert_mean_concentration(
            mean_value, ((limit - sd_value) / sd_value) * ((limit + sd_value) / sd_value)
        )


def solve_mean_weight(mean: Any, weight: Any) -> Shapes:
    mean_value, concentration = as_level(mean, "mean"), as_float("weight", weight)
    get_broadcast_shape(mean=mean_value, weight=concentration)
    check_condition(
        concentration > 0, "weight must be a positive number of trials, not {}".format, concentration
    )
    return _convert_mean_concentration(mean_value, concentration)


def _convert_mean_concentration(mean: Values, weight: Values) -> Shapes:
    a, b = mean * weight, (1 - mean) * weight
    is_representable = (np.minimum(a, b) >= MIN_SHAPE) & (np.maximum(a, b) <= MAX_SHAPE)
    check_condition(
        is_representable, lambda m, n: f"no Beta has mean {m} and weight {n}: {_RANGE_ERROR}", mean, weight
    )
    return unwrap_scalar(a), unwrap_scalar(b)


def solve_mode_weight(mode: Any, weight: Any) -> Shapes:
    mode_value, concentration = as_fraction("mode", mode), as_float("weight", weight)
    get_broadcast_shape(mode=mode_value, weight=concentration)
    message = "a unique mode needs a weight of more than 2 trials, and at most 1e300, not {}"
    check_condition((concentration > 2) & (concentration <= MAX_SHAPE), message.format, concentration)
    return _convert_mode_excess(mode_value, concentration - 2)


def _convert_mode_excess(mode: Values, excess: Values) -> Shapes:
    """Return alpha and beta for `mode` and `excess` = alpha + beta - 2."""
    a, b = 1 + mode * excess, 1 + (1 - mode) * excess
    is_representable = np.abs(ufuncs.compute_mode(a, b) - mode) <= _RELATIVE_TOLERANCE * mode
    check_condition(
        is_representable,
        lambda m, n: f"no Beta has mode {m} and weight {n}: {_RANGE_ERROR}",
        mode,
        excess + 2,
    )
    return a, b


def solve_mode_bound(mode: Any, above: Any, below: Any, level: Any) -> Shapes:
    """Solve for the concentration. The tail beyond the bound is unimodal in it; take the larger root."""
    if (above is None) == (below is None):
        raise ValueError("give one bound: either below or above")
    side, upper = ("below", 1.0) if above is None else ("above", 0.0)
    mode_value, bound, mass = (
        as_fraction("mode", mode),
        as_level(below if upper else above, side),
        as_level(level),
    )
    shape = get_broadcast_shape(mode=mode_value, bound=bound, level=mass)
    message = f"with {side}={{}}, the mode must be {side} that bound, not {{}}"
    check_condition(mode_value < bound if upper else mode_value > bound, message.format, bound, mode_value)
    m, x, target = (broadcast_and_flatten(values, shape) for values in (mode_value, bound, np.log1p(-mass)))

    def compute_log_tail(excess: Values, active: Any) -> Values:
        return ufuncs.compute_cdf(1 + m[active] * excess, 1 + (1 - m[active]) * excess, x[active], upper, 1.0)

    def compute_step(excess: Values, active: Values) -> tuple[Values, Values]:
        log_tail = compute_log_tail(excess, active)
        residual, slope = (
            log_tail - target[active],
            (compute_log_tail(1.00001 * excess, active) - log_tail) / (1e-5 * excess),
        )
        step = np.where(np.abs(residual) < -1e-14 * target[active], 0.0, -residual / slope)
        return (residual <= 0) & (slope < 0), np.where(slope < 0, step, np.nan)

    with select_backend(shape), np.errstate(over="ignore"):
        start = np.clip(-2 * target * (x / (x - m)) * ((1 - x) / (x - m)), 1.0, 0.1 * MAX_SHAPE)
        excess = search_bracket(compute_step, 1e-7, MAX_SHAPE, start)
        final_log_tail = compute_log_tail(excess, slice(None))
    residual, min_level = (
        (final_log_tail / target - 1).reshape(shape),
        -np.expm1(final_log_tail).reshape(shape),
    )
    check_condition(
        residual <= _RELATIVE_TOLERANCE,
        lambda m, x, p, q: (
            f"with mode {m} the probability {side} {x} must be more than {_format_limit(q, p)}, not {p}"
        ),
        mode_value,
        bound,
        mass,
        min_level,
    )
    check_condition(
        residual >= -_RELATIVE_TOLERANCE, lambda x: f"no Beta meets the bound {x}: {_RANGE_ERROR}", bound
    )
    return _convert_mode_excess(mode_value, unwrap_scalar(excess.reshape(shape)))


def solve_quantiles(pairs: list[tuple[Any, Any]], tolerance: float) -> Shapes:
    levels, rates = zip(*_as_quantiles(pairs), strict=True)
    if len(levels) == 2:
        return _solve_two_quantiles(rates[0], rates[1], _compute_logit(levels[0]), _compute_logit(levels[1]))
    p, x = np.split(np.stack(np.broadcast_arrays(*levels, *rates), -1), 2, axis=-1)
    a, b, fitted = np.empty(p.shape[:-1]), np.empty(p.shape[:-1]), np.empty(p.shape)
    with select_backend(()):
        for index in np.ndindex(a.shape):
            a[index], b[index] = _fit_quantiles(p[index], x[index])
            fitted[index] = ufuncs.compute_cdf(a[index], b[index], x[index], 0.0, 0.0)
    check_condition(
        np.abs(fitted - p) <= as_fraction("tolerance", tolerance),
        lambda p, x, q: (
            f"no Beta comes within {tolerance} of all these probabilities: the closest puts {float(q):.3g} "
            f"below {x}, not {p}; change that quantile, or give only two"
        ),
        p,
        x,
        fitted,
    )
    return unwrap_scalar(a), unwrap_scalar(b)


def read_quantile_pairs(quantiles: Any) -> list[tuple[Any, Any]]:
    """Return two or more (probability, rate) pairs from a mapping or an iterable, with values unchecked."""
    try:
        raw_pairs = [(p, x) for p, x in (quantiles.items() if hasattr(quantiles, "items") else quantiles)]
    except (TypeError, ValueError):
        raw_pairs = []
    if len(raw_pairs) < 2:
        raise ValueError(
            f"quantiles must map two probabilities or more to rates, like {{0.5: 0.1, 0.9: 0.5}}, "
            f"not {quantiles!r:.60}"
        )
    return raw_pairs


def _as_quantiles(raw_pairs: list[tuple[Any, Any]]) -> list[tuple[Values, Values]]:
    """Validate (probability, rate) pairs, which must increase in both values."""
    pairs = [
        (as_level(p, "a quantile's probability"), as_level(x, "a quantile's rate")) for p, x in raw_pairs
    ]
    if {type(p) for p, _ in pairs} == {float}:
        pairs.sort(key=itemgetter(0))
    message = "a larger probability needs a larger rate, but there is {} below {} and {} below {}"
    for (p, x), (q, y) in pairwise(pairs):
        if not type(p) is type(x) is type(q) is type(y) is float:
            get_broadcast_shape(probability=p, rate=x, next_probability=q, next_rate=y)
        check_condition((p < q) & (x < y), message.format, p, x, q, y)
    return pairs


def _compute_logit(p: Values) -> Values:
    return math.log(p / (1 - p)) if type(p) is float else np.log(p / (1 - p))


def _solve_two_quantiles(low: Values, high: Values, low_logit: Values, high_logit: Values) -> Shapes:
    a, b, residual = predictive_ufuncs.fit_two_quantiles(low, high, low_logit, high_logit)
    message = "no Beta has these probabilities below {} and {}: " + _RANGE_ERROR
    check_condition(residual < _RELATIVE_TOLERANCE, message.format, low, high)
    return a, b


def _fit_quantiles(p: Values, x: Values) -> tuple[float, float]:
    """Fit by least squares, starting from the three best Betas that match two of the quantiles exactly.

    Residuals are normal scores, because differences of probabilities would underweight the tails.
    """
    from scipy.optimize import least_squares
    from scipy.special import ndtri, ndtri_exp

    def compute_residuals(a: float, b: float) -> Values:
        log_tails = np.clip(ufuncs.compute_cdf(a, b, x, 1.0 * (p > 0.5), 1.0), -1e100, -1e-300)
        return np.where(p > 0.5, -1, 1) * ndtri_exp(log_tails) - ndtri(p)

    def compute_cost(shapes: tuple[float, float]) -> float:
        return float(np.sum(compute_residuals(*shapes) ** 2))

    def refine_shapes(a: float, b: float) -> tuple[float, float]:
        def apply_step(step: Values) -> tuple[float, float]:
            c, d = shift_shapes(a, b, step[0] / np.sqrt(a * (b / (a + b)) + 0.5), step[1])
            return float(c), float(d)

        solver_options = {"xtol": 1e-14, "ftol": 1e-15, "gtol": 1e-15, "jac": "3-point"}
        with np.errstate(all="ignore"):
            return apply_step(
                least_squares(
                    lambda step: compute_residuals(*apply_step(step)), [0.0, 0.0], **solver_options
                ).x
            )

    i, j = np.array(list(combinations(np.unique(np.linspace(0, len(p) - 1, 8).round().astype(int)), 2))).T
    a, b, _ = predictive_ufuncs.fit_two_quantiles(x[i], x[j], _compute_logit(p[i]), _compute_logit(p[j]))
    return min(
        (refine_shapes(*start) for start in sorted(zip(a, b, strict=True), key=compute_cost)[:3]),
        key=compute_cost,
    )


def solve_interval(low: Any, high: Any, level: Any, method: str) -> Shapes:
    if method not in ("equal-tailed", "max-entropy"):
        raise ValueError(f"method must be 'equal-tailed' or 'max-entropy', not {method!r}")
    start, end, mass = as_float("low", low), as_float("high", high), as_level(level)
    shape = get_broadcast_shape(low=start, high=end, level=mass)
    message = "the interval must have 0 <= low < high <= 1 and differ from [0, 1], not low={} and high={}"
    check_condition(
        (start >= 0) & (start < end) & (end <= 1) & ((start > 0) | (end < 1)), message.format, start, end
    )
    if method == "equal-tailed":
        message = "equal tails need 0 < low and high < 1, not {} and {}; ask for maximum entropy instead"
        check_condition((start > 0) & (end < 1), message.format, start, end)
        logit = unwrap_scalar(2 * np.arctanh(mass))
        return _solve_two_quantiles(start, end, -logit, logit)
    with select_backend(shape), np.errstate(all="ignore"):
        log_ratio = _find_max_entropy_log_ratio(
            *(broadcast_and_flatten(values, shape)[:, None] for values in (start, end, mass))
        )
    log_ratio = log_ratio.reshape(shape)
    message = "the maximum-entropy tail underflows for level={}, low={} and high={}; use equal tails"
    check_condition(np.isfinite(log_ratio), message.format, mass, start, end)
    return _solve_two_quantiles(
        *map(unwrap_scalar, _convert_log_ratio_to_quantiles(start, end, mass, log_ratio))
    )


def _convert_log_ratio_to_quantiles(
    low: Values, high: Values, level: Values, log_ratio: Values
) -> tuple[Values, ...]:
    """Return two rates and their cdf logits, which identify the Beta with this `log_ratio` of tail masses.

    If `low` is 0 or `high` is 1, there is one tail, so `log_ratio` divides the interval's own mass instead.
    """
    first, second, tail_mass = 1 / (1 + np.exp(-log_ratio)), 1 / (1 + np.exp(log_ratio)), 1 - level
    at_endpoint = [low == 0, high == 1]
    below = np.select(at_endpoint, [level * first, tail_mass], tail_mass * first)
    interval_mass = np.select(at_endpoint, [level * second, level * first], level)
    above = np.select(at_endpoint, [tail_mass, level * second], tail_mass * second)
    rates = (
        np.where(at_endpoint[0], high / (2 - high), low),
        np.where(at_endpoint[1], 2 * low / (1 + low), high),
    )
    return *rates, np.log(below / (interval_mass + above)), np.log((below + interval_mass) / above)


def _find_max_entropy_log_ratio(low: Values, high: Values, level: Values) -> Values:
    """Maximize the entropy, which may be bimodal, by grid search and Newton's method; NaN on failure."""
    offset, step_size = 1000.0, 1e-4  # search_bracket needs positive points

    def compute_entropy(log_ratio: Values, active: Any) -> Values:
        quantiles = _convert_log_ratio_to_quantiles(low[active], high[active], level[active], log_ratio)
        a, b, residual = predictive_ufuncs.fit_two_quantiles(*quantiles)
        return np.where(
            residual < _RELATIVE_TOLERANCE, -ufuncs.compute_kl_divergence(a, b, 1.0, 1.0), -np.inf
        )

    def compute_step(point: Values, active: Values) -> tuple[Values, Values]:
        left, center, right = compute_entropy(
            point[:, None] - offset + [-step_size, 0.0, step_size], active
        ).T
        curvature = 2 * center - left - right
        step = np.where(curvature > 0, 0.5 * step_size * (right - left) / curvature, np.nan)
        return right < left, np.where(np.abs(step) < 1e-9, 0.0, step)

    grid = np.sinh(np.linspace(-7.1, 7.1, 21))
    grid_entropies = compute_entropy(grid, slice(None))
    best_index = grid_entropies.argmax(-1)
    interior_index = np.clip(best_index, 1, len(grid) - 2)
    log_ratio = (
        search_bracket(
            compute_step,
            grid[interior_index - 1] + offset,
            grid[interior_index + 1] + offset,
            grid[interior_index] + offset,
        )
        - offset
    )
    left, center, right = compute_entropy(log_ratio[:, None] + [-0.01, 0.0, 0.01], slice(None)).T
    max_entropy = np.maximum(grid_entropies.max(-1), np.maximum(left, right))
    is_maximum = (np.minimum(left, right) > -np.inf) & (
        center >= max_entropy - 1e-9 * (1 + np.abs(max_entropy))
    )
    return np.where(is_maximum, log_ratio, np.nan)


def _format_limit(limit: str, actual: str) -> str:
    """Format `limit` to three digits, or to as many as distinguish it from `actual` and from 1."""
    rounded_pairs = ((f"{float(limit):.{n}g}", f"{float(actual):.{n}g}") for n in range(3, 17))
    return next((text for text, other in rounded_pairs if text not in (other, "1")), limit)

"""Truncation of any continuous scalar distribution; NumPyro supports only the symmetric ones.

Generated scripts embed this module, so it must not import betabayes.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from jax.scipy import special


class Truncated(dist.Distribution):  # type: ignore[misc]
    """`base` conditioned on `lower` < x < `upper`. A bound of None is not applied."""

    pytree_data_fields = ("base", "lower", "upper", "_support")

    def __init__(self, base: Any, lower: Any = None, upper: Any = None) -> None:
        self.base, self.lower, self.upper = base, lower, upper
        low, high = getattr(base.support, "lower_bound", None), getattr(base.support, "upper_bound", None)
        low = low if lower is None else lower if low is None else jnp.maximum(low, lower)
        high = high if upper is None else upper if high is None else jnp.minimum(high, upper)
        if high is None:
            self._support = dist.constraints.greater_than(low)
        else:
            self._support = (
                dist.constraints.less_than(high) if low is None else dist.constraints.interval(low, high)
            )
        shapes = [jnp.shape(bound) for bound in (lower, upper) if bound is not None]
        super().__init__(jnp.broadcast_shapes(base.batch_shape, *shapes), validate_args=False)

    @property
    def support(self) -> Any:
        return self._support

    def log_prob(self, value: Any) -> Any:
        return self.base.log_prob(value) - compute_log_mass(self.base, self.lower, self.upper)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Any:
        """Invert the cdf by bisection, on a scale that reaches every float in the support."""
        shape, support_transform = sample_shape + self.batch_shape, dist.biject_to(self.support)
        target_log_mass = jnp.log(jax.random.uniform(key, shape)) + compute_log_mass(
            self.base, self.lower, self.upper
        )

        def bisect_once(iteration: Any, midpoint: Any) -> Any:
            is_too_large = (
                compute_log_mass(self.base, self.lower, support_transform(midpoint)) > target_log_mass
            )
            return midpoint + jnp.where(is_too_large, -350.0, 350.0) * 0.5**iteration

        return support_transform(jax.lax.fori_loop(0, 62, bisect_once, jnp.zeros(shape)))


def compute_log_mass(base: Any, lower: Any, upper: Any) -> Any:
    """Return log P(lower < x < upper), using the smaller tail to avoid cancellation."""
    if lower is None or upper is None:
        return _compute_log_tail(base, upper if lower is None else lower, upper is None)
    is_upper = _compute_log_tail(base, lower, True) < jnp.log(0.5)
    log_larger_tail = _compute_log_tail(base, jnp.where(is_upper, lower, upper), is_upper)
    log_smaller_tail = _compute_log_tail(base, jnp.where(is_upper, upper, lower), is_upper)
    return log_larger_tail + jnp.log(-jnp.expm1(log_smaller_tail - log_larger_tail))


def _compute_log_tail(base: Any, x: Any, is_upper: Any) -> Any:
    """Return log P(X > x) where `is_upper`, and log P(X < x) elsewhere."""
    low, high = getattr(base.support, "lower_bound", -jnp.inf), getattr(base.support, "upper_bound", jnp.inf)
    is_in_support = (low < x) & (x < high)
    # Outside the support, evaluate at an interior point, since a NaN would propagate to the gradient.
    interior_point = jnp.where(
        jnp.isfinite(low), jnp.where(jnp.isfinite(high), (low + high) / 2, low + 1.0), 0.0
    )
    log_tail = _compute_interior_log_tail(base, jnp.where(is_in_support, x, interior_point), is_upper)
    return jnp.where(is_in_support, log_tail, jnp.where((x <= low) == is_upper, 0.0, -jnp.inf))


def _compute_interior_log_tail(base: Any, x: Any, is_upper: Any) -> Any:
    if isinstance(base, dist.Uniform):
        return jnp.log(jnp.where(is_upper, base.high - x, x - base.low) / (base.high - base.low))
    if isinstance(base, dist.Beta):
        a, b = base.concentration1, base.concentration0
        a, b, x = jnp.where(is_upper, b, a), jnp.where(is_upper, a, b), jnp.where(is_upper, 1 - x, x)
        return jnp.log(_betainc(a, b, x))
    if isinstance(base, dist.Gamma | dist.InverseGamma):
        is_inverse = isinstance(base, dist.InverseGamma)
        a, z = base.concentration, base.rate / x if is_inverse else base.rate * x
        return jnp.log(jnp.where(is_upper != is_inverse, special.gammaincc(a, z), special.gammainc(a, z)))
    if isinstance(base, dist.Exponential | dist.Weibull | dist.Pareto):
        if isinstance(base, dist.Pareto):
            hazard = base.alpha * jnp.log(x / base.scale)
        else:
            hazard = (
                (x / base.scale) ** base.concentration if isinstance(base, dist.Weibull) else base.rate * x
            )
        return jnp.where(is_upper, -hazard, jnp.log(-jnp.expm1(-hazard)))
    z = ((jnp.log(x) if isinstance(base, dist.LogNormal) else x) - base.loc) / base.scale
    return _compute_symmetric_log_cdf(base, jnp.where(is_upper, -z, z))


def _compute_symmetric_log_cdf(base: Any, z: Any) -> Any:
    if isinstance(base, dist.Normal | dist.LogNormal):
        return special.log_ndtr(z, series_order=8)
    if isinstance(base, dist.Logistic):
        return jax.nn.log_sigmoid(z)
    if isinstance(base, dist.Cauchy):
        return jnp.log(jnp.arctan2(1.0, -z) / jnp.pi)
    if isinstance(base, dist.Laplace):
        return jnp.where(z < 0, z - jnp.log(2.0), jnp.log1p(-0.5 * jnp.exp(-jnp.abs(z))))
    # Student's t is a monotone transform of Beta(df / 2, df / 2). This form is smooth at z = 0.
    hypotenuse = jnp.hypot(jnp.sqrt(base.df), z)
    denominator = hypotenuse + jnp.where(z < 0, -z, z)
    beta_variate = jnp.where(z < 0, base.df / denominator, denominator) / (2 * hypotenuse)
    return jnp.log(_betainc(base.df / 2, base.df / 2, beta_variate))


def _compute_betainc(a: Any, b: Any, x: Any) -> Any:
    return special.betainc(a, b, x)


def _compute_betainc_jvp(primals: Any, tangents: Any) -> Any:
    """Use central differences in a and b, which JAX lacks. NUTS stays exact with an inexact gradient."""
    (a, b, x), (da, db, dx), h = primals, tangents, 1e-5
    partial_a = (special.betainc(a * (1 + h), b, x) - special.betainc(a * (1 - h), b, x)) / (2 * h * a)
    partial_b = (special.betainc(a, b * (1 + h), x) - special.betainc(a, b * (1 - h), x)) / (2 * h * b)
    return special.betainc(a, b, x), partial_a * da + partial_b * db + jax.scipy.stats.beta.pdf(x, a, b) * dx


_betainc = jax.custom_jvp(_compute_betainc)
_betainc.defjvp(_compute_betainc_jvp)

"""The table of distribution families, which parsing, validation, inference and code generation all read.

Parameters are defined as in R or its extraDistr package. Each template is a Python expression in the
parameter names, with `x` for an observation.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from betabayes.dag.compiler import constraints
from betabayes.dag.compiler.constraints import Domain
from betabayes.dag.samplers import log_scale, multivariate


class Family(NamedTuple):
    """The parameters, support and backend templates of one distribution family."""

    parameters: Mapping[str, Domain]
    support: Domain
    numpyro: str
    simulator: str | Callable[..., Any]  # a SciPy template, or a function if SciPy does not broadcast
    numpyro_logits: str | None = None  # NumPyro template in logit(prob), accurate as prob nears 1
    zero_probability: str | None = None  # true for data of probability 0 under valid parameters
    rules: tuple[tuple[str, str], ...] = ()  # (condition, error message) pairs
    bound_parameters: tuple[str | None, str | None] = (None, None)  # the parameters that bound x
    # If a Beta prior on prob is conjugate: maps the totals of x and size to (successes, failures).
    count_outcomes: Callable[[Any, Any], tuple[Any, Any]] | None = None
    defaults: Mapping[str, float] = {}
    log_simulator: Callable[..., Any] | None = None  # replaces `simulator` if there is no truncation

    @property
    def is_truncatable(self) -> bool:
        return not self.support.is_integer and not self.support.rank


def _count_for_fixed_trials(x: Any, size: Any) -> tuple[Any, Any]:
    return x, size - x


def _count_for_fixed_successes(x: Any, size: Any) -> tuple[Any, Any]:
    return size, x


_NORMALIZED_PROB = "prob / jnp.sum(prob, axis=-1, keepdims=True)"
# These block the gradient at an exact 0 (a row with no exposure), where it would be NaN.
_SAFE_RATE = "jnp.where(lambda_ == 0, 0.0, lambda_)"
_SAFE_PROB = f"jnp.where(prob == 0, 0.0, {_NORMALIZED_PROB})"
_SAFE_ODDS = "jnp.where(prob == 1, 1.0, prob) / jnp.where(prob == 1, 0.0, 1 - prob)"

FAMILIES = {
    "beta": Family(
        {"shape1": constraints.POSITIVE, "shape2": constraints.POSITIVE},
        constraints.PROPORTION,
        "dist.Beta(shape1, shape2)",
        "stats.beta(shape1, shape2)",
        log_simulator=log_scale.draw_beta,
    ),
    "uniform": Family(
        {"min": constraints.REAL, "max": constraints.REAL},
        constraints.REAL,
        "dist.Uniform(min, max)",
        "stats.uniform(min, max - min)",
        rules=(("min < max", "min must be below max"),),
        bound_parameters=("min", "max"),
    ),
    "bernoulli": Family(
        {"prob": constraints.PROBABILITY},
        constraints.BINARY,
        "dist.Bernoulli(probs=prob)",
        "stats.bernoulli(prob)",
        "dist.Bernoulli(logits=prob)",
        zero_probability="prob == 1 - x",
        count_outcomes=_count_for_fixed_trials,
    ),
    "binomial": Family(
        {"size": constraints.COUNT, "prob": constraints.PROBABILITY},
        constraints.COUNT,
        "dist.Binomial(size, probs=prob)",
        "stats.binom(size, prob)",
        "dist.Binomial(size, logits=prob)",
        zero_probability="(prob == 0) & (0 < x) | (prob == 1) & (x < size)",
        bound_parameters=(None, "size"),
        count_outcomes=_count_for_fixed_trials,
    ),
    "geometric": Family(
        {"prob": constraints.POSITIVE_PROBABILITY},
        constraints.COUNT,
        "dist.Geometric(probs=prob)",
        "stats.nbinom(1, prob)",
        zero_probability="(prob == 1) & (0 < x)",
        count_outcomes=_count_for_fixed_successes,
    ),
    "negative_binomial": Family(
        {"size": constraints.POSITIVE, "prob": constraints.POSITIVE_PROBABILITY},
        constraints.COUNT,
        f"dist.GammaPoisson(size, rate={_SAFE_ODDS})",
        "stats.nbinom(size, prob)",
        zero_probability="(prob == 1) & (0 < x)",
        count_outcomes=_count_for_fixed_successes,
    ),
    "beta_binomial": Family(
        {"size": constraints.COUNT, "alpha": constraints.POSITIVE, "beta": constraints.POSITIVE},
        constraints.COUNT,
        "dist.BetaBinomial(alpha, beta, total_count=size)",
        "stats.betabinom(size, alpha, beta)",
        bound_parameters=(None, "size"),
    ),
    "poisson": Family(
        {"lambda": constraints.NONNEGATIVE},
        constraints.COUNT,
        f"dist.Poisson({_SAFE_RATE})",
        "stats.poisson(lambda_)",
        zero_probability="(lambda_ == 0) & (0 < x)",
    ),
    "normal": Family(
        {"mean": constraints.REAL, "sd": constraints.POSITIVE},
        constraints.REAL,
        "dist.Normal(mean, sd)",
        "stats.norm(mean, sd)",
    ),
    "student": Family(
        {"df": constraints.POSITIVE, "mu": constraints.REAL, "sigma": constraints.POSITIVE},
        constraints.REAL,
        "dist.StudentT(df, mu, sigma)",
        "stats.t(df, mu, sigma)",
    ),
    "cauchy": Family(
        {"location": constraints.REAL, "scale": constraints.POSITIVE},
        constraints.REAL,
        "dist.Cauchy(location, scale)",
        "stats.cauchy(location, scale)",
    ),
    "laplace": Family(
        {"mu": constraints.REAL, "sigma": constraints.POSITIVE},
        constraints.REAL,
        "dist.Laplace(mu, sigma)",
        "stats.laplace(mu, sigma)",
    ),
    "logistic": Family(
        {"location": constraints.REAL, "scale": constraints.POSITIVE},
        constraints.REAL,
        "dist.Logistic(location, scale)",
        "stats.logistic(location, scale)",
    ),
    "lognormal": Family(
        {"meanlog": constraints.REAL, "sdlog": constraints.POSITIVE},
        constraints.POSITIVE,
        "dist.LogNormal(meanlog, sdlog)",
        "stats.lognorm(sdlog, scale=jnp.exp(meanlog))",
    ),
    "gamma": Family(
        {"shape": constraints.POSITIVE, "rate": constraints.POSITIVE},
        constraints.POSITIVE,
        "dist.Gamma(shape, rate)",
        "stats.gamma(shape, scale=1 / rate)",
        log_simulator=log_scale.draw_gamma,
    ),
    "inverse_gamma": Family(
        {"alpha": constraints.POSITIVE, "beta": constraints.POSITIVE},
        constraints.POSITIVE,
        "dist.InverseGamma(alpha, beta)",
        "stats.invgamma(alpha, scale=beta)",
    ),
    "exponential": Family(
        {"rate": constraints.POSITIVE},
        constraints.NONNEGATIVE,
        "dist.Exponential(rate)",
        "stats.expon(scale=1 / rate)",
    ),
    "weibull": Family(
        {"shape": constraints.POSITIVE, "scale": constraints.POSITIVE},
        constraints.POSITIVE,
        "dist.Weibull(scale, concentration=shape)",
        "stats.weibull_min(shape, scale=scale)",
    ),
    "pareto": Family(
        {"a": constraints.POSITIVE, "b": constraints.POSITIVE},
        constraints.POSITIVE,
        "dist.Pareto(scale=b, alpha=a)",
        "stats.pareto(a, scale=b)",
        bound_parameters=("b", None),
    ),
    "chi_squared": Family(
        {"df": constraints.POSITIVE},
        constraints.POSITIVE,
        "dist.Chi2(df)",
        "stats.chi2(df)",
        log_simulator=log_scale.draw_chi_squared,
    ),
    "categorical": Family(
        {"prob": constraints.WEIGHT_VECTOR},
        constraints.COUNT,
        f"dist.Categorical(probs={_NORMALIZED_PROB})",
        multivariate.draw_categorical,
        zero_probability="(prob == 0) & (categories == x)",
    ),
    "multinomial": Family(
        {"size": constraints.COUNT, "prob": constraints.WEIGHT_VECTOR},
        constraints.COUNT_VECTOR,
        f"dist.Multinomial(size, probs={_SAFE_PROB})",
        multivariate.draw_multinomial,
        zero_probability="(prob == 0) & (0 < x)",
        rules=(("jnp.sum(x, axis=-1) == size", "each row of data must sum to size"),),
    ),
    "dirichlet": Family(
        {"alpha": constraints.POSITIVE_VECTOR},
        constraints.SIMPLEX,
        "dist.Dirichlet(alpha)",
        log_scale.draw_dirichlet,
    ),
    "multivariate_normal": Family(
        {"mean": constraints.REAL_VECTOR, "Sigma": constraints.COVARIANCE},
        constraints.REAL_VECTOR,
        "dist.MultivariateNormal(mean, covariance_matrix=Sigma)",
        multivariate.draw_multivariate_normal,
    ),
    "lkj_correlation": Family(
        {"eta": constraints.POSITIVE, "dimension": constraints.DIMENSION},
        constraints.CORRELATION,
        "dist.LKJ(dimension, concentration=eta)",
        multivariate.draw_lkj_correlation,
        defaults={"dimension": 2},
    ),
}

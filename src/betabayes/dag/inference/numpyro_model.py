"""A compiled graph as a NumPyro model. Importing this module imports JAX."""

import ast
import copy
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpyro
from jax.scipy.special import betaln, expit, logit

from betabayes.dag.compiler.ast_utils import evaluate_expression, fill_template
from betabayes.dag.compiler.program import Program, Step
from betabayes.dag.inference.numpyro_codegen import build_observation
from betabayes.dag.inference.truncation import Truncated, compute_log_mass

_JAX_SCOPE = {
    "_log_sigmoid": jax.nn.log_sigmoid,
    "jnp": jnp,
    "dist": numpyro.distributions,
    "expit": expit,
    "logit": logit,
    "zeros": jnp.zeros,
    "Truncated": Truncated,
}


def is_sampled_as_log_odds(step: Step) -> bool:
    """Return whether `step` is a Dirichlet, or a Beta with fixed bounds, whose site holds its log odds."""
    distribution = step.distribution
    if not (distribution and step.is_latent and distribution.name in ("beta", "dirichlet")):
        return False
    return all(bound.is_constant for bound in distribution.truncation.values())


def evaluate_model(program: Program, arrays: Mapping[str, Any]) -> None:
    """Define the joint density of the generated script, with variable names as site names."""
    scope = _JAX_SCOPE | dict(arrays)
    rewriter = _LogOddsRewriter({step.variable for step in program.steps if is_sampled_as_log_odds(step)})

    def evaluate_tree(tree: ast.expr) -> Any:
        return evaluate_expression(rewriter.visit(copy.deepcopy(tree)), scope)

    for step in program.steps:
        if step.formula:
            scope[step.variable] = jnp.asarray(evaluate_tree(step.formula))
        elif distribution := step.distribution:
            for index, condition in enumerate(distribution.conditions):
                is_satisfied = jnp.all(evaluate_tree(condition))
                numpyro.factor(f"{step.variable} {index}", jnp.where(is_satisfied, 0.0, -jnp.inf))
            if step.is_observed:
                observed = evaluate_expression(build_observation(step), scope)
                numpyro.sample(step.variable, evaluate_tree(distribution.tree), obs=observed)
            elif is_sampled_as_log_odds(step):
                log_odds = _sample_log_odds(step, evaluate_tree(distribution.tree))
                scope[f"{step.variable} log odds"] = log_odds
                scope[step.variable] = numpyro.distributions.transforms.SigmoidTransform()(log_odds)
            else:
                prior = evaluate_tree(step.build_expanded_distribution())
                scope[step.variable] = numpyro.sample(step.variable, prior)


def _sample_log_odds(step: Step, prior: Any) -> Any:
    """Sample the latent `step` on an unconstrained scale, and record its log odds under its variable."""
    site = f"{step.variable} unconstrained"
    if not isinstance(prior, numpyro.distributions.Dirichlet):
        beta = _UnconstrainedBeta(prior)
        log_p, log_complement = beta.compute_log_probabilities(numpyro.sample(site, beta.expand(step.shape)))
        return numpyro.deterministic(step.variable, log_p - log_complement)

    # Stick breaking: component k takes a Beta(alpha_k, sum of later alphas) fraction of the remainder.
    alpha, axis = jnp.broadcast_to(prior.concentration, step.shape), len(step.shape) - 1
    alpha_suffix_sum = jax.lax.cumsum(alpha[..., 1:], axis, reverse=True)
    fractions = _UnconstrainedBeta(numpyro.distributions.Beta(alpha[..., :-1], alpha_suffix_sum))
    log_fraction, log_remainder = fractions.compute_log_probabilities(numpyro.sample(site, fractions))
    log_suffix_sum = jnp.cumsum(log_remainder, axis)
    log_p = jnp.concatenate([log_fraction[..., :1], log_fraction[..., 1:] + log_suffix_sum[..., :-1]], axis)
    log_prefix_sum = jax.lax.cumlogsumexp(log_p, axis)
    log_interior_complement = jnp.logaddexp(log_prefix_sum[..., :-1], log_suffix_sum[..., 1:])
    log_complement = jnp.concatenate(
        [log_suffix_sum[..., :1], log_interior_complement, log_prefix_sum[..., -1:]], axis
    )
    log_p = jnp.concatenate([log_p, log_suffix_sum[..., -1:]], axis)
    return numpyro.deterministic(step.variable, log_p - log_complement)


class _UnconstrainedBeta(numpyro.distributions.Distribution):  # type: ignore[misc]
    """The distribution of t, where lower + (upper - lower) ilogit(t) has the Beta or truncated Beta `prior`.

    NumPyro's own transform clips ilogit(t) at 1 - 2e-16, which removes the mass beyond t = 36.
    """

    pytree_data_fields = ("prior",)
    support = numpyro.distributions.constraints.real

    def __init__(self, prior: Any) -> None:
        self.prior = prior
        super().__init__(prior.batch_shape, validate_args=False)

    def compute_log_probabilities(self, value: Any) -> tuple[Any, Any]:
        """Return log(p) and log(1 - p) at t = `value`."""
        log_position, log_position_complement = jax.nn.log_sigmoid(value), jax.nn.log_sigmoid(-value)
        if not isinstance(self.prior, Truncated):
            return log_position, log_position_complement
        lower, upper = self.prior.support.lower_bound, self.prior.support.upper_bound
        log_width = jnp.log(upper - lower)
        return (
            jnp.logaddexp(jnp.log(lower), log_width + log_position),
            jnp.logaddexp(jnp.log1p(-upper), log_width + log_position_complement),
        )

    def log_prob(self, value: Any) -> Any:
        """Return the log density at t = `value`, without the constant log(upper - lower)."""
        base, log_mass = self.prior, 0.0
        if isinstance(base, Truncated):
            base, log_mass = base.base, compute_log_mass(base.base, base.lower, base.upper)
        alpha, beta = base.concentration1, base.concentration0
        log_p, log_complement = self.compute_log_probabilities(value)
        log_jacobian = jax.nn.log_sigmoid(value) + jax.nn.log_sigmoid(-value)
        return (
            (alpha - 1) * log_p + (beta - 1) * log_complement - betaln(alpha, beta) - log_mass + log_jacobian
        )

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Any:
        """Draw t, clipped to [-36, 36]. The draws only initialize chains, so clipping adds no bias."""
        transform = numpyro.distributions.biject_to(self.prior.support)
        return jnp.clip(transform.inv(self.prior.sample(key, sample_shape)), -36.0, 36.0)


class _LogOddsRewriter(ast.NodeTransformer):
    """Compute logit(p), log(p), log1p(-p) and 1 - p from the log odds of each p in `variables`."""

    def __init__(self, variables: set[str]) -> None:
        self.variables = variables

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Call(ast.Name("logit"), [p]) if z := self._find_log_odds(p):
                return z
            case ast.Call(ast.Attribute(_, "log"), [p]) if z := self._find_log_odds(p):
                return fill_template("_log_sigmoid(z)", z=z)
            case ast.Call(ast.Attribute(_, "log1p"), [ast.UnaryOp(ast.USub(), p)]) if (
                z := self._find_log_odds(p)
            ):
                return fill_template("_log_sigmoid(-z)", z=z)
            case ast.BinOp() if z := self._find_log_odds(node):
                return fill_template("expit(z)", z=z)
        return self.generic_visit(node)

    def _find_log_odds(self, tree: ast.expr) -> ast.expr | None:
        match tree:
            case ast.Name(name) if name in self.variables:
                return ast.Name(f"{name} log odds")
            case ast.Subscript(p, index) if z := self._find_log_odds(p):
                return ast.Subscript(z, index)
            case ast.BinOp(ast.Constant(1), ast.Sub(), p) if z := self._find_log_odds(p):
                return ast.UnaryOp(ast.USub(), z)
        return None

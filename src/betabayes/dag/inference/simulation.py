"""Ancestral sampling with NumPy: draws of computed nodes, and prior and posterior predictive draws."""

import ast
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
lazy from scipy import stats

from betabayes.dag.compiler.ast_utils import NUMPY_SCOPE, evaluate_expression, fill_template
from betabayes.dag.compiler.distribution import Distribution
from betabayes.dag.compiler.errors import prefix_errors
from betabayes.dag.compiler.program import Program, Step
from betabayes.dag.inference.evaluator import Evaluator
from betabayes.dag.samplers.log_scale import draw_beta, refine_beta_quantiles
from betabayes.dag.samplers.split_array import SplitArray
from betabayes.distributions.beta import Beta
from betabayes.kernels.backends.dispatch import avoid_compilation

MAX_VALUES = 500_000_000  # 4 GB

Draws = Mapping[str, np.ndarray]  # by node label; axis 0 indexes the draws
LatentDraws = Mapping[str, np.ndarray | SplitArray]


def check_draw_limit(steps: Sequence[Step], draw_count: int) -> None:
    """Raise `ValueError` if `draw_count` draws of `steps` exceed `MAX_VALUES` values."""
    if (total := draw_count * sum(prod(step.shape) for step in steps)) > MAX_VALUES:
        largest_step = max(steps, key=lambda step: prod(step.shape))
        raise ValueError(
            f"node {largest_step.label!r}: it has {prod(largest_step.shape):,} values, so {draw_count:,}"
            f" draws would hold {total:,} numbers, and the limit is {MAX_VALUES:,}; reduce num_samples, or"
            " read single nodes from infer()"
        )


def draw_rates(posteriors: Mapping[str, Beta], draw_count: int, rng: np.random.Generator) -> LatentDraws:
    """Draw `draw_count` values from each of `posteriors`."""
    with avoid_compilation():  # a few thousand draws take less time than loading Numba
        return {label: _draw_rate(posterior, draw_count, rng) for label, posterior in posteriors.items()}


def _draw_rate(posterior: Beta, draw_count: int, rng: np.random.Generator) -> Any:
    """Use the log scale if the shapes put draws within rounding error of 0 or 1."""
    alpha, beta = posterior.alpha, posterior.beta
    if np.any((np.minimum(alpha, beta) < 1) | (alpha / 1e5 > beta)):
        return draw_beta(rng, (draw_count, *posterior.shape), alpha, beta)
    return posterior.rvs(draw_count, rng)


def _move_axis(values: Any, source: int, destination: int) -> Any:
    if isinstance(values, SplitArray):
        return values.map_fields(lambda field: np.moveaxis(field, source, destination))
    return np.moveaxis(values, source, destination)


def simulate_steps(
    program: Program,
    steps: Sequence[Step],
    latent_draws: LatentDraws,
    draw_count: int,
    rng: np.random.Generator | None = None,
) -> Draws:
    """Return draws of `steps`. A step absent from `latent_draws` is computed, or drawn with `rng`."""
    check_draw_limit(steps, draw_count)
    evaluator = Evaluator(program, draw_count)
    draws = {}
    for step in steps:
        shape = (*step.shape, draw_count)
        if step.label in latent_draws:
            values = _move_axis(latent_draws[step.label], 0, -1)
        elif step.formula:
            values = np.broadcast_to(evaluator.evaluate_formula(step.formula), shape)
        else:
            assert step.distribution is not None
            assert rng is not None
            with prefix_errors("node", step.label):
                values = _simulate_node(step.distribution, shape, evaluator, rng)
        draws[step.label] = np.moveaxis(evaluator.set_values(step, values), -1, 0)
    return draws


def check_constant_likelihood(program: Program) -> None:
    """Raise `ValueError` if an observation has probability 0 under parameters that depend only on data."""
    for step in program.steps:
        distribution = step.distribution
        if not (distribution and distribution.zero_probability):
            continue
        if all(term.is_constant for term in distribution.arguments.values()):
            _reject_zero_probability(step, program.symbols.evaluate_constant(distribution.zero_probability))


def check_sampled_likelihood(program: Program, latent_draws: LatentDraws, draw_count: int) -> None:
    """Raise `ValueError` if an observation has probability 0 in every draw. NumPyro clamps such a prob."""
    evaluator = Evaluator(program, draw_count)
    for step in program.steps:
        if step.formula:
            values = evaluator.evaluate_formula(step.formula)
            evaluator.set_values(step, np.broadcast_to(values, (*step.shape, draw_count)))
        elif step.label in latent_draws:
            evaluator.set_values(step, _move_axis(latent_draws[step.label], 0, -1))
        elif step.distribution and step.distribution.zero_probability:
            _reject_zero_probability(
                step, evaluator.evaluate_condition(step.distribution.zero_probability).all(-1)
            )


def _reject_zero_probability(step: Step, is_impossible: np.ndarray) -> None:
    if is_impossible.any():
        assert step.distribution is not None
        row_index = np.argwhere(is_impossible)[0, 0] if step.batch_axes else 0
        cause = "lambda is 0" if step.distribution.name == "poisson" else "prob is exactly 0 or 1"
        raise ValueError(
            f"node {step.label!r}: observation {row_index + 1:,} has probability 0 under"
            f" {step.distribution.name}, because {cause}; check that row's data, and the rhs"
        )


def _simulate_node(
    distribution: Distribution, shape: tuple[int, ...], evaluator: Evaluator, rng: np.random.Generator
) -> Any:
    family = distribution.family
    if not all(evaluator.evaluate_condition(tree).all() for tree in distribution.parameter_conditions):
        raise ValueError(f"its parents can take values outside the domain of {distribution.name}")
    arguments = {key: evaluator.evaluate_formula(term.tree) for key, term in distribution.arguments.items()}
    parameter_values = []  # with the event axes last
    for key, domain in family.parameters.items():
        parameter_values.append(np.moveaxis(arguments[key], -1, -1 - domain.rank))
        domain.check_values(f"the simulated {key} of {distribution.name}", parameter_values[-1])
    simulator = family.simulator if distribution.truncation else family.log_simulator or family.simulator
    if callable(simulator):
        draw_axis = len(shape) - 1 - family.support.rank
        draws = simulator(rng, (*shape[:draw_axis], shape[-1], *shape[draw_axis:-1]), *parameter_values)
        return _move_axis(draws + 1 if distribution.first_category else draws, draw_axis, -1)

    if "size" in arguments and family.parameters["size"].is_integer:
        arguments["size"] = arguments["size"].astype(int)
    frozen = evaluate_expression(
        fill_template(simulator, **{key: ast.Name(key) for key in arguments}),
        NUMPY_SCOPE | {"stats": stats} | arguments,
    )
    if not distribution.truncation:
        return frozen.rvs(shape, rng)
    bounds = {key: evaluator.evaluate_formula(term.tree) for key, term in distribution.truncation.items()}
    values, cdf, sf = _invert_cdf(frozen, rng.random(shape), **bounds)
    if distribution.name == "beta":
        return refine_beta_quantiles(values, cdf, sf, *arguments.values())
    return values


def _invert_cdf(frozen: Any, uniform: np.ndarray, lower: Any = -np.inf, upper: Any = np.inf) -> Any:
    """Return truncated draws, by inverting the smaller tail, and their untruncated cdf and sf."""
    cdf, sf = (tail(lower) + uniform * (tail(upper) - tail(lower)) for tail in (frozen.cdf, frozen.sf))
    if not np.minimum(cdf, sf).all():
        raise ValueError("the truncation leaves too little probability to draw from")
    values = np.where(cdf < sf, frozen.ppf(cdf), frozen.isf(sf))
    return np.clip(values, lower, upper), cdf, sf

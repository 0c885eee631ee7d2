"""Exact inference for graphs whose posterior is a set of independent Beta distributions."""

import ast
from math import prod
from typing import Any

import numpy as np

from betabayes.core.arrays import iterate_chunks
from betabayes.dag.compiler.ast_utils import NUMPY_SCOPE, evaluate_expression, find_names
from betabayes.dag.compiler.data import CHUNK_SIZE
from betabayes.dag.compiler.program import Program, Step, find_ancestors
from betabayes.distributions.beta import Beta

CONJUGACY_REASON = "each latent node has a fixed Beta prior that is conjugate to its data"


def find_nonconjugacy_reason(program: Program) -> str | None:
    """Return why the posterior is not a set of Betas, or None if it is."""
    steps = sorted(program.steps, key=lambda step: step.is_observed)
    return next(filter(None, (_find_step_nonconjugacy(step, program) for step in steps)), None)


def _find_step_nonconjugacy(step: Step, program: Program) -> str | None:
    distribution = step.distribution
    if distribution is None:
        return None
    name, arguments = distribution.name, distribution.arguments
    latent_parameters = [key for key, term in arguments.items() if not term.is_constant]
    if step.is_observed:
        if not latent_parameters and not distribution.conditions:
            return None  # a constant factor of the likelihood
        if distribution.family.count_outcomes is None:
            return f"{step.label!r} is {name}, not Bernoulli, binomial, geometric or negative binomial"
        if latent_parameters != ["prob"]:
            return f"the size of {step.label!r} is latent"
        is_rate = arguments["prob"].source_label is not None
        return None if is_rate else f"the prob of {step.label!r} is a formula, not a rate"
    if name not in ("beta", "uniform"):
        return f"the prior of {step.label!r} is {name}, not a Beta"
    if latent_parameters:
        return f"the prior of {step.label!r} depends on another latent node"
    if distribution.truncation:
        return f"the prior of {step.label!r} is truncated"
    values = [program.symbols.evaluate_constant(term.tree) for term in arguments.values()]
    if name == "uniform" and not ((values[0] == 0).all() and (values[1] == 1).all()):
        return f"the prior of {step.label!r} is uniform, but not from 0 to 1"
    return None


def _build_priors(program: Program) -> dict[str, Beta]:
    """Return the Beta priors of a conjugate graph by node label."""
    priors = {}
    for step in program.unobserved:
        if step.distribution:
            values = [
                program.symbols.evaluate_constant(term.tree) for term in step.distribution.arguments.values()
            ]
            shapes = values if step.distribution.name == "beta" else [np.ones(())] * 2
            priors[step.label] = Beta(*(np.broadcast_to(shape, step.shape) for shape in shapes))
    return priors


def compute_posteriors(program: Program) -> dict[str, Beta]:
    """Return the Beta posteriors of a conjugate graph by node label."""
    posteriors = _build_priors(program)
    for step in program.steps:
        count_outcomes = step.distribution.family.count_outcomes if step.distribution else None
        if not (step.distribution and step.is_observed and count_outcomes):
            continue
        prob, size = step.distribution.arguments["prob"], step.distribution.arguments.get("size")
        if prob.source_label:
            posterior = posteriors[prob.source_label]
            cells = _find_cell_indices(prob.tree, program)
            sizes = program.symbols.evaluate_constant(size.tree) if size else 1
            weights = program.symbols.data[step.variable], sizes
            totals = _sum_by_cell(cells, weights, step.shape, prod(posterior.shape))
            successes, failures = count_outcomes(*(total.reshape(posterior.shape) for total in totals))
            posteriors[prob.source_label] = posterior.update(successes=successes, failures=failures)
    return posteriors


def _find_cell_indices(tree: ast.expr, program: Program) -> Any:
    """Return each observation's flat index into its rate, by evaluating `tree` on an array of indices."""
    steps = {step.variable: step for step in program.steps}
    match tree:
        case ast.Subscript(ast.Name(rate), ast.Name(index)) if (
            steps[rate].is_latent and len(steps[rate].shape) == 1
        ):
            return program.symbols.index_arrays[index]
    scope: dict[str, Any] = NUMPY_SCOPE | program.symbols.index_arrays
    for step in find_ancestors(program.steps, find_names(tree)):
        if step.formula:
            scope[step.variable] = evaluate_expression(step.formula, scope)
        else:
            scope[step.variable] = np.arange(prod(step.shape)).reshape(step.shape)
    return evaluate_expression(tree, scope)


def _sum_by_cell(cells: Any, weights: tuple[Any, Any], shape: tuple[int, ...], cell_count: int) -> np.ndarray:
    """Return the sum of each of `weights` per cell, as an array of shape (2, cell_count)."""
    cells, *columns = (np.broadcast_to(array, shape).reshape(-1) for array in (cells, *weights))
    if cell_count == 1:
        return np.array([[column.sum(dtype=float)] for column in columns])
    totals = np.zeros((2, cell_count))
    for chunk in iterate_chunks(len(cells), 1, max(CHUNK_SIZE, 4 * cell_count)):
        indices = cells[chunk].astype(np.intp)
        for total, column, weight in zip(totals, columns, weights, strict=True):
            if np.ndim(weight):
                total += np.bincount(indices, column[chunk], cell_count)
            else:
                total += float(weight) * np.bincount(indices, minlength=cell_count)
    return totals

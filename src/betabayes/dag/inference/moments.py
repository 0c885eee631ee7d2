"""Summaries of draws, without the moments that the draws cannot estimate."""

import ast

import numpy as np

from betabayes.dag.compiler.ast_utils import find_names
from betabayes.dag.compiler.program import Program

# Minimum effective term counts, as (multiple of log(n)^2, fraction of n); the smaller applies. Where a moment
# just fails to exist, the count grows as log(n)^2. Normal draws give 0.64 n for the mean, 0.33 n for the sd.
_MEAN_THRESHOLD = 6.0, 0.35
_SD_THRESHOLD = 2.2, 0.2
_BATCH_SIZE = 40  # consecutive chain states, so that one excursion into a tail counts as one term


def estimate_moments(
    draws: np.ndarray, *, is_bounded: bool, is_autocorrelated: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and sd of each column of `draws`, with NaN for those that are unstable.

    A moment is unstable if a few draws dominate its sum. With d the distances from the median, the terms are
    d for the mean and d^2 for the sd. `is_bounded` states that all moments exist, and
    `is_autocorrelated` that the rows are Markov chain states.
    """
    with np.errstate(all="ignore"):
        mean, sd = draws.mean(0), draws.std(0, ddof=1)
        if not is_bounded:
            distances = abs(draws - np.median(draws, axis=0))
            max_distance = distances.max(0)
            distances /= max_distance
            has_mean = (max_distance == 0) | _is_sum_stable(distances, _MEAN_THRESHOLD, is_autocorrelated)
            has_sd = (max_distance == 0) | (
                has_mean & _is_sum_stable(distances**2, _SD_THRESHOLD, is_autocorrelated)
            )
            mean, sd = np.where(has_mean, mean, np.nan), np.where(has_sd, sd, np.nan)
    return np.where(np.isfinite(mean), mean, np.nan), np.where(np.isfinite(sd), sd, np.nan)


def _is_sum_stable(terms: np.ndarray, threshold: tuple[float, float], is_autocorrelated: bool) -> np.ndarray:
    variance = terms.var(0)
    if is_autocorrelated and (batch_count := len(terms) // _BATCH_SIZE) > 1:
        batch_means = terms[: batch_count * _BATCH_SIZE].reshape(batch_count, _BATCH_SIZE, -1).mean(1)
        variance = np.maximum(variance, _BATCH_SIZE * batch_means.var(0))
    effective_count = len(terms) / (1 + variance / terms.mean(0) ** 2)
    return effective_count >= min(threshold[0] * np.log(len(terms)) ** 2, threshold[1] * len(terms))


def estimate_quantiles(draws: np.ndarray, probabilities: list[float]) -> np.ndarray:
    """Return a row of column quantiles for each probability. Infinite draws are not interpolated."""
    with np.errstate(all="ignore"):
        quantiles = np.quantile(draws, probabilities, axis=0)
    if np.isfinite(quantiles).all():
        return quantiles
    return np.where(np.isfinite(quantiles), quantiles, np.quantile(draws, probabilities, 0, method="nearest"))


def find_bounded_variables(program: Program) -> set[str]:
    """Return the variables that their supports and formulas prove to be bounded."""
    bounded = set(program.symbols.data)

    def is_constant(tree: ast.expr) -> bool:
        return random_variables.isdisjoint(find_names(tree))

    def is_bounded(tree: ast.expr) -> bool:
        match tree:
            case ast.Name(name):
                return name in bounded
            case ast.Call(ast.Name("expit")):
                return True
            case ast.Call(ast.Name("logit") | ast.Attribute(_, "log" | "log1p")):
                return is_constant(tree)
            case ast.BinOp(left, ast.Div(), right):
                return is_bounded(left) and is_constant(right)
            case ast.BinOp(left, ast.Pow(), right):
                is_nonnegative = is_constant(right) and program.symbols.evaluate_constant(right).min() >= 0
                return is_bounded(left) and is_nonnegative
            case ast.BinOp(left, _, right):
                return is_bounded(left) and is_bounded(right)
            case ast.UnaryOp(_, operand) | ast.Subscript(operand):
                return is_bounded(operand)
            case ast.Call(_, operands) | ast.List(operands) | ast.Tuple(operands):
                return all(map(is_bounded, operands))
        return isinstance(tree, ast.Constant)

    random_variables = {step.variable for step in program.unobserved} - bounded
    for step in program.steps:
        if step.formula:
            has_bounds = is_bounded(step.formula)
        else:
            assert step.distribution is not None
            is_correlation = step.distribution.name == "lkj_correlation"
            has_bounds = is_correlation or all(np.isfinite(step.distribution.bounds))
        if has_bounds:
            bounded.add(step.variable)
    return bounded

"""Comparisons of independent rates by quadrature, for arms of which at least one is tabulated."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from betabayes.core.arrays import unwrap_scalar
from betabayes.core.density_table import DensityTable, build_gauss_rule, tabulate_density
from betabayes.core.logit import compute_log_beta_kernel, compute_logit, split_logit
from betabayes.core.peak_quadrature import sum_log_terms
from betabayes.core.root_finding import find_roots
from betabayes.core.validation import FloatArray, Values
from betabayes.distributions.arms import ArmComponents
from betabayes.distributions.beta import Beta
from betabayes.distributions.tabulated import TabulatedRate
from betabayes.kernels.comparison.contrast_cdf import DIFFERENCE, LOG_RATIO

_COMPONENT_EDGES = np.array([-9.0, -3.0, 0.0, 3.0, 9.0])  # in standard deviations of the log odds
_MAX_CELL_WIDTH = 4.0
_MAX_LOG_RATIO = 700.0
_INFINITE_MEAN_SLOPE = 1.01  # a lower tail that is this heavy makes the mean of 1 / rate infinite


@lru_cache(64)
def _tabulate_arm(arm: Any) -> DensityTable:
    """Return the density of the log odds of one `TabulatedRate`, `Beta` or `Mixture`."""
    if isinstance(arm, TabulatedRate):
        return arm.table
    components = ArmComponents.from_arm(arm)
    alpha, beta, weight = (values[components.weight > 0] for values in components)
    smaller, larger = np.minimum(alpha, beta), np.maximum(alpha, beta)
    mode = smaller / (alpha + beta)
    log_peaks = np.log(weight * mode * (1.0 - mode)) + [
        Beta(a, b).logpdf(x) for a, b, x in zip(smaller.tolist(), larger.tolist(), mode.tolist(), strict=True)
    ]

    def compute_log_density(logits: FloatArray) -> FloatArray:
        rates = split_logit(logits)
        kernels = [compute_log_beta_kernel(a, b, *rates) for a, b in zip(alpha, beta, strict=True)]
        return sum_log_terms(np.transpose(kernels) + log_peaks)

    edges = np.log(alpha / beta)[:, None] + np.outer(np.sqrt(1.0 / alpha + 1.0 / beta), _COMPONENT_EDGES)
    return tabulate_density(compute_log_density, edges.ravel())


def _shift_logits(logits: FloatArray, shift: float, kind: float) -> FloatArray:
    """Return the log odds of the rates whose contrast with the rates at `logits` is `shift`."""
    if kind not in (DIFFERENCE, LOG_RATIO):
        return logits + shift
    rates, complements = split_logit(logits)
    if kind == DIFFERENCE:
        return compute_logit(rates + shift, complements - shift)
    shift = min(shift, _MAX_LOG_RATIO)
    return compute_logit(rates * np.exp(shift), complements - rates * np.expm1(shift))


def compute_contrast_cdf(base: Any, other: Any, shift: Values, kind: float) -> Values:
    """Return the cdf of the difference, log ratio or log odds ratio of `other` against `base`."""
    base_table, other_table = _tabulate_arm(base), _tabulate_arm(other)
    low, high = base_table.edges[[0, -1]]

    def integrate_cdf(value: float) -> float:
        if not np.isfinite(value):
            return float(np.heaviside(value, 0.0))
        # The other arm's edges also resolve the kink where its shifted rate reaches 0 or 1.
        edges = np.union1d(
            base_table.edges, np.clip(_shift_logits(other_table.edges, -value, kind), low, high)
        )
        nodes, weights = build_gauss_rule(edges[:-1], edges[1:])
        masses = weights * np.exp(base_table.compute_log_density(nodes))
        cdf = np.exp(other_table.compute_log_cdf(_shift_logits(nodes, value, kind)))
        return float((masses * cdf).sum() / masses.sum())

    return unwrap_scalar(np.reshape(list(map(integrate_cdf, np.ravel(shift).tolist())), np.shape(shift)))


def find_contrast_quantile(base: Any, other: Any, p: Values, kind: float) -> Values:
    """Invert `compute_contrast_cdf`."""
    base_rate, other_rate = (TabulatedRate(_tabulate_arm(arm), "arm") for arm in (base, other))
    probabilities = np.ravel(p)
    is_interior = (probabilities > 0.0) & (probabilities < 1.0)
    targets = np.where(is_interior, probabilities, 0.5)

    def transform_rates(rates: FloatArray) -> FloatArray:
        if kind == DIFFERENCE:
            return rates
        rates = np.clip(rates, 1e-300, 1.0 - 2e-16)
        return np.log(rates) if kind == LOG_RATIO else compute_logit(rates, 1.0 - rates)

    # By the union bound, the contrasts of the arms' quantiles at half of each tail bracket the root.
    low = transform_rates(other_rate.ppf(0.5 * targets)) - transform_rates(base_rate.isf(0.5 * targets))
    high = transform_rates(other_rate.isf(0.5 - 0.5 * targets)) - transform_rates(
        base_rate.ppf(0.5 - 0.5 * targets)
    )
    tolerance = 1e-11 * float((high - low).min(initial=1.0)) + 2e-16 * float(
        np.abs([low, high]).max(initial=0.0)
    )
    roots = find_roots(
        lambda x: compute_contrast_cdf(base, other, x, kind) / targets - 1.0, low, high, tolerance
    )
    limit = 1.0 if kind == DIFFERENCE else np.inf
    roots = np.where(np.isnan(roots), np.where(targets < 0.5, low, high), roots)
    quantiles = np.select(
        [is_interior, probabilities == 0.0, probabilities == 1.0], [roots, -limit, limit], np.nan
    )
    return unwrap_scalar(quantiles.reshape(np.shape(p)))


def compute_mean_odds(rate: Any, *, inverse: bool) -> float:
    """Return the mean odds of a `TabulatedRate` or, if `inverse`, of their reciprocal, possibly inf."""
    table = rate.table if inverse else rate.table.mirror
    if table.tail_slopes[0] < _INFINITE_MEAN_SLOPE:
        return np.inf
    terms = table.weights * np.exp(-table.nodes)
    return float(terms.sum() + terms[0] / (table.tail_slopes[0] - 1.0))


def compute_prob_best_and_loss(arms: Sequence[Any], lower_is_better: bool) -> FloatArray:
    """Return an array with a row of each arm's P(best), and a row of its expected loss."""
    tables = [_tabulate_arm(arm).mirror if lower_is_better else _tabulate_arm(arm) for arm in arms]
    edges = np.unique(np.concatenate([_quantize_edges(table.edges) for table in tables]))
    edges = np.union1d(edges, np.arange(edges[0], edges[-1], _MAX_CELL_WIDTH))
    nodes, weights = map(np.ravel, build_gauss_rule(edges[:-1], edges[1:]))

    def compute_log_cdf(table: DensityTable) -> FloatArray:
        lower, upper = table.compute_log_cdf(nodes), table.mirror.compute_log_cdf(-nodes)
        return np.where(lower < upper, lower, np.log1p(-np.exp(np.minimum(lower, upper))))

    log_cdfs = np.array(list(map(compute_log_cdf, tables)))
    # Prefix and suffix sums give the product over the other arms without a subtraction.
    log_others = np.zeros_like(log_cdfs)
    log_others[1:] += np.cumsum(log_cdfs[:-1], axis=0)
    log_others[:-1] += np.cumsum(log_cdfs[:0:-1], axis=0)[::-1]
    prob_best = np.exp([table.compute_log_density(nodes) for table in tables] + log_others) @ weights
    losses = (np.exp(log_cdfs) * -np.expm1(log_others)) @ (weights * np.multiply(*split_logit(nodes)))
    return np.array([prob_best / prob_best.sum(), losses])


def _quantize_edges(edges: FloatArray) -> FloatArray:
    """Round each edge to a dyadic grid that is finer than its cells, so that similar arms share edges."""
    widths = np.diff(edges)
    steps = np.exp2(np.floor(np.log2(np.minimum(np.append(widths, np.inf), np.append(np.inf, widths)))) - 1.0)
    return np.round(edges / steps) * steps

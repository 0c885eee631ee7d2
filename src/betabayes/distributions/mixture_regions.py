"""The mode, highest-density region and KL divergence of one mixture, which have no closed forms."""

from typing import NamedTuple

import numpy as np

from betabayes.core.root_finding import search_bracket
from betabayes.core.validation import Values
from betabayes.distributions.beta_base import BetaBase
from betabayes.distributions.generic_types import Region
from betabayes.distributions.mixture_moments import compute_log_weighted_sum, normalize_log_weights
from betabayes.kernels import ufuncs
from betabayes.kernels.coefficients import LEGENDRE_8

_MIN_RATE, _MAX_RATE = 1e-300, 1 - 2.0**-53
_MAX_LOGIT = 600.0  # beyond this logit, every density is a power of x or 1 - x


class MixtureDensity(NamedTuple):
    """One mixture: one-dimensional `components`, and their `log_weights`."""

    components: BetaBase
    log_weights: Values

    def logpdf(self, x: Values) -> Values:
        return compute_log_weighted_sum(self.log_weights, self.components.logpdf(x[:, None]))


def _compute_knots(mixture: MixtureDensity) -> Values:
    """Return sorted logits that resolve each component, out to a tail probability of e^-44."""
    a, b = mixture.components.alpha[:, None], mixture.components.beta[:, None]
    centers, widths = np.log(a) - np.log(b), np.minimum(np.sqrt(1 / a + 1 / b), 1.0)
    central_knots = centers + widths * np.linspace(-10, 10, 61)
    exponents = np.linspace(0, 1, 60)
    tails = [
        centers + sign * widths * (10 + 45 / (shape * widths)) ** exponents
        for sign, shape in ((-1, a), (1, b))
    ]
    return np.unique(np.concatenate([central_knots, *tails, np.sinh(np.linspace(-7, 7, 57))], axis=None))


def _compute_slope(mixture: MixtureDensity, x: Values) -> Values:
    """Return the derivative of the log density with respect to logit(x)."""
    components, point = mixture.components, x[:, None]
    log_densities = mixture.log_weights + components.logpdf(point)
    responsibilities = np.exp(log_densities - np.logaddexp.reduce(log_densities, -1)[:, None])
    slopes = (components.alpha - 1) * (1 - point) - (components.beta - 1) * point
    return (responsibilities * slopes).sum(-1)


def _find_turning_points(mixture: MixtureDensity) -> Values:
    """Return 0, each local extremum, and 1. The density is monotonic between consecutive points."""
    x = np.unique(np.clip(np.exp(-np.logaddexp(0, -_compute_knots(mixture))), _MIN_RATE, _MAX_RATE))
    slope = _compute_slope(mixture, x)
    x, is_increasing = x[slope != 0], slope[slope != 0] > 0
    sign_changes = np.flatnonzero(is_increasing[:-1] != is_increasing[1:])

    def compute_step(point: Values, active: Values) -> tuple[Values, Values]:
        return (_compute_slope(mixture, point) > 0) != is_increasing[sign_changes[active]], np.nan * point

    return np.concatenate(
        [
            [0.0],
            search_bracket(compute_step, x[sign_changes], x[sign_changes + 1], x[sign_changes + 1]),
            [1.0],
        ]
    )


def find_mode(mixture: MixtureDensity) -> float:
    """Return the rate of highest density, or NaN if it is not unique."""
    points = _find_turning_points(mixture)
    log_densities = mixture.logpdf(points)
    modes = points[log_densities >= log_densities.max() - 1e-12]
    return float(modes[0]) if len(modes) == 1 else np.nan


def compute_hdi(mixture: MixtureDensity, level: float) -> tuple[float, float]:
    """Return the highest-density region of probability `level`, which must be one interval."""
    region = compute_hdr(mixture, level)
    if len(region) > 1:
        raise ValueError(
            f"the mixture's highest-density region at level={level} has {len(region)} disjoint intervals; "
            "use hdr or interval"
        )
    return region[0]


def compute_hdr(mixture: MixtureDensity, level: float) -> Region:
    """Return the disjoint intervals of the highest-density region of probability `level`."""
    components, log_weights = mixture
    has_weight = log_weights > -np.inf
    distinct = list(set(components[has_weight]))
    if len(distinct) == 1:
        return distinct[0].hdr(level)
    mask = has_weight & ((components.alpha != 1) | (components.beta != 1))
    nonuniform = MixtureDensity(components[mask], normalize_log_weights(log_weights[mask]))
    return _search_level_set(mixture, nonuniform, level)


def _search_level_set(mixture: MixtureDensity, nonuniform: MixtureDensity, level: float) -> Region:
    """Find the log-density threshold whose superlevel set has probability `level`, and return that set.

    `nonuniform` is `mixture` without its uniform components. It has the same level sets, and resolves
    them more precisely.
    """
    from scipy.optimize import brentq

    points = _find_turning_points(nonuniform)
    log_densities = nonuniform.logpdf(np.clip(points, _MIN_RATE, _MAX_RATE))
    is_increasing, crossings = log_densities[1:] > log_densities[:-1], 0.5 * (points[1:] + points[:-1])

    def find_intervals(threshold: float) -> tuple[Values, Values]:
        """Return the subinterval of each monotonic segment where the log density exceeds `threshold`."""
        crossing_indices = np.flatnonzero((log_densities[1:] > threshold) != (log_densities[:-1] > threshold))

        def compute_step(x: Values, active: Values) -> tuple[Values, Values]:
            residual, slopes = threshold - nonuniform.logpdf(x), _compute_slope(nonuniform, x)
            step = np.where(np.abs(residual) < 4e-16, 0.0, x * np.expm1(residual * (1 - x) / slopes))
            return (residual < 0) == is_increasing[crossing_indices[active]], step

        crossings[crossing_indices] = search_bracket(
            compute_step,
            points[crossing_indices],
            points[crossing_indices + 1],
            np.clip(crossings[crossing_indices], _MIN_RATE, _MAX_RATE),
        )
        low = np.where(log_densities[:-1] > threshold, points[:-1], crossings)
        high = np.where(log_densities[1:] > threshold, points[1:], crossings)
        return low, high

    def compute_mass(threshold: float) -> float:
        low, high = find_intervals(threshold)
        weights = np.exp(mixture.log_weights)
        masses = mixture.components.prob(above=low[:, None], below=high[:, None])
        return float(np.sum((weights * masses).sum(-1) / weights.sum()))

    min_threshold, max_threshold = -1.0, log_densities.max()
    while min_threshold > log_densities.min() and compute_mass(min_threshold) < level:
        min_threshold *= 16
    threshold = brentq(
        lambda threshold: compute_mass(threshold) - level,
        min_threshold,
        max_threshold,
        xtol=1e-14,
        maxiter=1000,
    )
    low, high = find_intervals(threshold)
    is_nonempty = low < high
    edges, counts = np.unique([low[is_nonempty], high[is_nonempty]], return_counts=True)
    region = [(start, end) for start, end in edges[counts == 1].reshape(-1, 2).tolist()]
    if abs(compute_mass(threshold) - level) > 1e-6 * min(level, 1 - level) + 1e-12:
        raise ValueError(
            f"float64 cannot resolve the mixture's highest-density region at level={level}; use interval"
        )
    return region


def compute_kl_divergence(first: MixtureDensity, second: MixtureDensity) -> float:
    """Compute KL(first || second) by Gauss-Legendre quadrature in the logit."""
    knots = np.union1d(_compute_knots(first), _compute_knots(second))
    nodes, weights = np.array(LEGENDRE_8).T
    widths = np.diff(knots)[:, None]
    logits = knots[:-1, None] + widths * nodes
    first_log_density, second_log_density = (
        _compute_logit_log_density(first, logits),
        _compute_logit_log_density(second, logits),
    )
    return max(
        0.0,
        float(
            np.sum(widths * weights * np.exp(first_log_density) * (first_log_density - second_log_density))
        ),
    )


def _compute_logit_log_density(mixture: MixtureDensity, logits: Values) -> Values:
    """Return the log density of the logit, evaluated from the nearer endpoint of [0, 1]."""
    t, components = logits[..., None], mixture.components
    a, b = (
        np.where(t < 0, components.alpha, components.beta),
        np.where(t < 0, components.beta, components.alpha),
    )
    clipped_logits = np.minimum(np.abs(t), _MAX_LOGIT)
    x = 1 / (1 + np.exp(clipped_logits))
    log_densities = ufuncs.compute_pdf(a, b, x, 1.0) + np.log(x * (1 - x)) - a * (np.abs(t) - clipped_logits)
    return np.logaddexp.reduce(mixture.log_weights + log_densities, -1)

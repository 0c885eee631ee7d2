"""The hierarchical posterior by dense quadrature with SciPy, independent of the library's adaptive grid.

Gauss-Legendre panels cover log(alpha + beta) up to a value above which the likelihood is constant. The
accuracy is about 1e-8 for moderate counts.
"""

import numpy as np
from scipy import special


def build_composite_rule(low, high, panel_count, order=8):
    """Return the nodes and weights of `panel_count` Gauss-Legendre panels on (low, high)."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    width = (high - low) / panel_count
    points = low + width * (np.arange(panel_count)[:, None] + 0.5 + 0.5 * nodes)
    return points.ravel(), np.tile(weights * width, panel_count)


def compute_log_rising_factorial(z, k):
    """Return log(z (z + 1) ... (z + k - 1)) for each z and each k, by direct summation."""
    terms = np.log(z[:, None] + np.arange(max(k)))
    return np.cumsum(np.pad(terms, ((0, 0), (1, 0))), axis=1)[:, k]


class QuadraturePosterior:
    def __init__(self, successes, trials, logit_grid, log_concentration_grid, refinement_center=None):
        """Each grid is (low, high, panel_count). `refinement_center` is a logit with denser nodes."""
        self.successes, self.failures = np.array(successes), np.subtract(trials, successes)
        (t, t_weights), grid_rows = build_composite_rule(*logit_grid), []
        if refinement_center is not None:
            t, t_weights = refinement_center + 1e-6 * np.sinh(t), t_weights * np.cosh(t)
        for x, x_weight in zip(*build_composite_rule(*log_concentration_grid), strict=True):
            a, b = np.exp(x) * special.expit(t), np.exp(x) * special.expit(-t)
            terms = (
                compute_log_rising_factorial(a, self.successes)
                + compute_log_rising_factorial(b, self.failures)
                - compute_log_rising_factorial(a + b, self.successes + self.failures)
            )
            grid_rows.append((a, b, terms.sum(axis=1) + np.log(a * b * t_weights * x_weight) - 2.5 * x))
        a, b, log_mass = np.concatenate(grid_rows, axis=1)
        is_significant = log_mass > log_mass.max() - 35
        self.a, self.b = a[is_significant], b[is_significant]
        self.weights = special.softmax(log_mass[is_significant])

    def compute_moments(self, successes, failures):
        a, n = self.a + successes, self.a + self.b + successes + failures
        mean = self.weights @ (a / n)
        return mean, np.sqrt(self.weights @ (a * (n - a) / (n * n * (n + 1)) + (a / n - mean) ** 2))

    def cdf(self, successes, failures, x):
        is_point_mass = self.a + self.b > 1e13
        a, b = np.where(is_point_mass, 1, [self.a + successes, self.b + failures])
        return self.weights @ np.where(
            is_point_mass, self.a / (self.a + self.b) < x, special.betainc(a, b, x)
        )

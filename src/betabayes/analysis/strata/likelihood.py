"""The likelihood of a common log odds ratio theta, conditional on the margins of 2 x 2 tables.

Given its margins, a table follows Fisher's noncentral hypergeometric distribution, which depends on theta
alone. The score (the derivative of the log likelihood) is the observed count minus its mean.
"""

from functools import cache
from typing import Literal

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial, chebyshev

from betabayes.core.validation import FloatArray, Values

# A likelihood for each table, for each table with all earlier ones, or for all tables of a series.
type Accumulation = Literal["separate", "running", "total"]

# The score is analytic for |Im theta| < pi, so 18 Chebyshev nodes resolve a width of 2 to double precision.
_PANEL_WIDTH, _NODE_COUNT = 2.0, 18
_MAX_THETA = 120.0  # Beyond this, the score of any table with counts below 1e16 is constant.
_CHUNK_SIZE = 16_384  # elements, to keep temporary arrays in cache
_TERMS_PER_CHECK = 4
_MAX_TERMS = 400  # More are needed only if the variance is above 1,000.


def compute_scores(cells: FloatArray, theta: Values) -> FloatArray:
    """Return each table's score at `theta`, which broadcasts with `cells[0]`.

    The first axis of `cells` has the treatment's successes and failures, then the control's.
    """
    is_positive = np.asarray(theta) > 0  # Swapping the outcomes negates theta.
    a, b, c, d = (np.where(is_positive, cells[index ^ 1], cells[index]) for index in range(4))
    count = np.minimum(a, d)
    arguments = np.broadcast_arrays(count + b, count + c, np.abs(a - d), np.exp(-np.abs(theta)))
    columns = np.reshape(arguments, (4, -1))
    chunks = np.array_split(columns, 1 + count.size // _CHUNK_SIZE, axis=1)
    means = np.concatenate([_compute_means(*chunk) for chunk in chunks]).reshape(count.shape)
    return np.where(is_positive, means - count, count - means)


def _compute_means(n: FloatArray, m: FloatArray, offset: FloatArray, z: FloatArray) -> FloatArray:
    """Return the mean z F'/F, where F(z) = 2F1(-n, -m; offset + 1; z) and the odds ratio z is at most 1.

    Differentiating the hypergeometric equation (DLMF 15.10.1) j times gives, for r_j = F^(j+1) / F^(j),
    r_j = (n - j)(m - j) / (offset + 1 + j + (n + m - 1 - 2j) z + z (1 - z) r_(j+1)). The terms of this
    continued fraction are positive, and it ends at j = min(n, m). Steed's algorithm sums it.
    """
    means, indices = np.empty(len(z)), np.arange(len(z))
    denominator = offset + 1.0 + np.maximum(n + m - 1.0, -0.5) * z
    ratio = 1.0 / denominator
    total = increment = z * n * m * ratio
    j = 0
    while indices.size and j < _MAX_TERMS:
        product, slope, last_index = z * (1.0 - z), 1.0 - 2.0 * z, np.minimum(n, m)
        for _ in range(_TERMS_PER_CHECK):
            j += 1
            is_active = j < last_index
            denominator = denominator + slope * is_active
            term = product * (n - j) * (m - j) * ratio * is_active
            ratio = 1.0 / (denominator + term)
            increment = -increment * term * ratio
            total = total + increment
        means[indices] = total
        if not (is_active := np.abs(increment) > 1e-16 * total).all():
            state: tuple[Values, ...] = (indices, n, m, z, denominator, ratio, increment, total)
            indices, n, m, z, denominator, ratio, increment, total = (values[is_active] for values in state)
    if indices.size:
        means[indices] = _approximate_means(n, m, offset[indices], z)
    return means


def _approximate_means(n: FloatArray, m: FloatArray, offset: FloatArray, z: FloatArray) -> FloatArray:
    """Return the means of `_compute_means` for a large variance v, with an error of order 1 / v^2.

    The expected cells satisfy ad + v = z (bc + v) exactly. Its derivative in theta gives v from the third
    cumulant, of which only the leading term is used.
    """
    variance = np.zeros(len(z))
    for _ in range(5):
        linear, constant = offset + z * (n + m), z * n * m - (1.0 - z) * variance
        a = 2.0 * constant / (linear + np.sqrt(linear**2 + 4.0 * (1.0 - z) * constant))
        b, c, d = n - a, m - a, offset + a
        cumulant = (a**-2 - b**-2 - c**-2 + d**-2) / (1.0 / a + 1.0 / b + 1.0 / c + 1.0 / d) ** 3
        variance = (a * d + variance - (1.0 - z) * cumulant) / (a + d + z * (b + c))
    return a


@cache
def _get_interpolation_rule() -> tuple[FloatArray, Values, FloatArray]:
    """Return nodes in (0, 1), and matrices from values to Chebyshev to monomial coefficients.

    The product of the two matrices would amplify rounding errors, so they are applied in turn.
    """
    nodes = chebyshev.chebpts1(_NODE_COUNT)
    to_monomial = np.zeros((_NODE_COUNT, _NODE_COUNT))
    for degree in range(_NODE_COUNT):
        to_monomial[: degree + 1, degree] = Chebyshev.basis(degree, (0, 1)).convert(kind=Polynomial).coef
    return 0.5 * (nodes + 1.0), np.linalg.inv(chebyshev.chebvander(nodes, _NODE_COUNT - 1)), to_monomial


class ConditionalLikelihood:
    """Log likelihood ratios against theta = 0, for `cells` of shape (4, ..., tables).

    Each is a piecewise polynomial, so combining tables adds coefficients, and the time is linear in the
    number of tables. A panel is built on first use. `rows` index the flattened likelihoods.
    """

    def __init__(self, cells: FloatArray, accumulation: Accumulation) -> None:
        self._cells, self._accumulation = cells, accumulation
        self._panels: dict[int, FloatArray] = {}
        # The limits of |score| as theta goes to -inf and +inf. Where one is 0, that side is unbounded.
        limits = self._accumulate(np.minimum(cells[:2], cells[:1:-1]))
        self.shape, self.score_limits = limits.shape[1:], limits.reshape(2, -1)
        self.row_count = self.score_limits.shape[1]

    def compute_log_ratios(self, theta: Values, rows: Values = 0) -> FloatArray:
        return self._evaluate(theta, rows, derivative=False)

    def compute_scores(self, theta: Values, rows: Values = 0) -> FloatArray:
        return self._evaluate(theta, rows, derivative=True)

    def _evaluate(self, theta: Values, rows: Values, derivative: bool) -> FloatArray:
        theta, rows = np.broadcast_arrays(theta, rows)
        clipped = np.clip(theta, -_MAX_THETA, _MAX_THETA)
        panels = np.floor(clipped / _PANEL_WIDTH).astype(int)
        results = np.empty(theta.shape)
        for panel in range(panels.min(initial=0), panels.max(initial=0) + 1):
            if not (mask := panels == panel).any():
                continue
            edge, step = _get_panel_edge(panel)
            fraction, selected = (clipped[mask] - edge) / step, rows[mask]
            coefficients, total = self._get_panel(panel), np.zeros(len(selected))
            for degree in range(_NODE_COUNT, derivative - 1, -1):
                # A single likelihood has scalar coefficients, which need no indexing by row.
                term = (
                    coefficients.item(degree) if self.row_count == 1 else coefficients[degree].take(selected)
                )
                total *= fraction
                total += degree / step * term if derivative else term
            results[mask] = total
        if not derivative and (excess := theta - clipped).any():
            results -= np.abs(excess) * self.score_limits[(excess > 0).astype(int), rows]
        return results

    def _get_panel(self, panel: int) -> FloatArray:
        """Return coefficients by degree and row, in the distance from the panel's edge that is nearer to 0.

        Near theta = 0, where decisions are close, the rounding error is then proportional to theta.
        """
        if panel not in self._panels:
            nodes, to_chebyshev, to_monomial = _get_interpolation_rule()
            edge, step = _get_panel_edge(panel)
            theta = (edge + step * nodes).reshape(-1, *[1] * (self._cells.ndim - 1))
            scores = self._accumulate(compute_scores(self._cells, theta)).reshape(_NODE_COUNT, -1)
            integral = to_monomial @ (to_chebyshev @ scores) * (step / np.arange(1, _NODE_COUNT + 1))[:, None]
            start = self._get_panel(panel - int(np.sign(step))).sum(0) if edge else np.zeros(self.row_count)
            self._panels[panel] = np.vstack([start, integral])
        return self._panels[panel]

    def _accumulate(self, values: FloatArray) -> FloatArray:
        if self._accumulation == "separate":
            return values
        return values.cumsum(-1) if self._accumulation == "running" else values.sum(-1)


def _get_panel_edge(panel: int) -> tuple[float, float]:
    """Return the panel's edge that is nearer to 0, and the signed distance to its other edge."""
    return (panel * _PANEL_WIDTH, _PANEL_WIDTH) if panel >= 0 else ((panel + 1) * _PANEL_WIDTH, -_PANEL_WIDTH)

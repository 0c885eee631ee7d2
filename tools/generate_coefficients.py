"""Write the kernels' coefficient tables: python tools/generate_coefficients.py"""

from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
from mpmath import mpf
from numpy.polynomial import polynomial

OUTPUT_PATH = Path(__file__).parents[1] / "src" / "betabayes" / "kernels" / "coefficients.py"
EXPANSION_PAIR_COUNT = 10


def compute_chebyshev_nodes(low, high, count):
    return [low + (high - low) * (1 + mpmath.cospi((k + mpf(0.5)) / count)) / 2 for k in range(count)]


def fit_polynomial(function, low, high, term_count):
    """Return the near-minimax interpolant of `function` at Chebyshev nodes, highest power first."""
    nodes = compute_chebyshev_nodes(low, high, term_count)
    powers = mpmath.matrix([[node**k for k in reversed(range(term_count))] for node in nodes])
    return tuple(map(float, mpmath.lu_solve(powers, [function(node) for node in nodes])))


def fit_rational_function(function, low, high, offset, degree):
    """Return the numerator and the monic denominator of a rational interpolant that decays as 1 / z.

    The nodes are Chebyshev nodes in 1 / (z + offset), for z from `low` to `high`.
    """
    nodes = [
        1 / w - offset for w in compute_chebyshev_nodes(1 / (high + offset), 1 / (low + offset), 2 * degree)
    ]
    powers = range(degree - 1, -1, -1)
    rows = [[z**k / function(z) for k in powers] + [-(z**k) for k in powers] for z in nodes]
    solution = tuple(map(float, mpmath.lu_solve(mpmath.matrix(rows), [z**degree for z in nodes])))
    return solution[:degree], (1.0, *solution[degree:])


def compute_stirling_remainder(z):
    return mpmath.loggamma(z) - (z - 0.5) * mpmath.log(z) + z - mpmath.log(2 * mpmath.pi) / 2


def compute_mills_ratio(z):
    return mpmath.ncdf(-z) / mpmath.npdf(z)


def compute_atanh_remainder(square):
    s = mpmath.sqrt(square)
    return 2 * (mpmath.atanh(s) - s) / s**3


def compute_normal_quantile_correction(r):
    return 1 / r + mpmath.findroot(lambda z: mpmath.log(mpmath.ncdf(z)) + 1 / (2 * r * r), -1 / r)


def compute_gauss_legendre_rule(node_count):
    nodes, weights = mpmath.gauss_quadrature(node_count, "legendre")
    return tuple(
        (float((1 + node) / 2), float(weight / 2)) for node, weight in zip(nodes, weights, strict=True)
    )


def compute_integration_matrix(node_count):
    """Return Gauss-Legendre nodes on (0, 1), and weights for the integral from 0 to each node and to 1."""
    nodes = [(1 + node) / 2 for node in mpmath.gauss_quadrature(node_count, "legendre")[0]]
    powers = mpmath.matrix([[node**k for k in range(node_count)] for node in nodes])
    integrals = mpmath.matrix([[end**k / mpf(k) for k in range(1, node_count + 1)] for end in [*nodes, 1]])
    return tuple(map(float, nodes)), tuple(
        tuple(map(float, row)) for row in (integrals * powers**-1).tolist()
    )


def compute_temme_coefficients():
    """Return the rows c_k(w) of f(z) = sum c_k(w) skew^(k mod 2) (z / sqrt(h))^k.

    f solves f - z f' = f^3 + p z f^2 - q z^2 f, with p = skew / sqrt(h), q = w / h and skew^2 = 1 - 4w.
    Each term is computed as a polynomial in q, with p = 1: the power of p follows from the order.
    """

    def to_fraction_array(*values):
        return np.array([Fraction(value) for value in values], dtype=object)

    def sum_polynomials(terms):
        result = to_fraction_array(0)
        for term in terms:
            result = polynomial.polyadd(result, term)
        return result

    f, square = [to_fraction_array(1)], [to_fraction_array(1)]
    for k in range(1, 2 * EXPANSION_PAIR_COUNT):
        partial_square = sum_polynomials(np.convolve(f[i], f[k - i]) for i in range(1, k))
        cube = sum_polynomials([partial_square, *(np.convolve(square[i], f[k - i]) for i in range(1, k))])
        q_term = np.convolve(to_fraction_array(0, -1), f[k - 2]) if k > 1 else to_fraction_array(0)
        f.append(-sum_polynomials([cube, square[k - 1], q_term]) / (k + 2))
        square.append(sum_polynomials([partial_square, f[k], f[k]]))
    rows = []
    for k, term in enumerate(f):
        row, skew_power = to_fraction_array(*[0] * (k // 2 + 1)), to_fraction_array(1)
        for j in range(k // 2, -1, -1):
            row[j:] += term[j] * skew_power
            skew_power = np.convolve(skew_power, to_fraction_array(1, -4))
        rows.append(tuple(map(float, row[::-1])))
    return tuple(rows)


def generate_tables():
    """Yield (name, description, coefficients) for each table."""
    half_ln2, quarter_pi = mpmath.log(2) / 2, mpmath.pi / 4
    yield (
        "EXP",
        "(e^r - 1 - r) / r^2 for |r| <= log(2) / 2",
        fit_polynomial(lambda r: (mpmath.expm1(r) - r) / r**2, -half_ln2, half_ln2 * 1.001, 11),
    )
    yield (
        "ATANH",
        "2 (atanh(s) - s) / s^3 in s^2, for |s| <= 0.172",
        fit_polynomial(compute_atanh_remainder, 0, mpf(0.0295), 7),
    )
    yield "WIDE_ATANH", "The same for |s| <= 1/3", fit_polynomial(compute_atanh_remainder, 0, 1 / mpf(9), 10)
    yield (
        "SINE",
        "sin(t) / t in t^2, for |t| <= pi / 4",
        fit_polynomial(lambda square: mpmath.sinc(mpmath.sqrt(square)), 0, quarter_pi**2, 7),
    )
    yield (
        "STIRLING",
        "The Stirling remainder divided by w, in w = 1 / (z + 1/2), for z >= 1",
        fit_polynomial(lambda w: compute_stirling_remainder(1 / w - 0.5) / w, 0, 1 / mpf(1.48), 20),
    )
    numerator, denominator = fit_rational_function(compute_stirling_remainder, mpf(0.98), mpmath.inf, 0.5, 8)
    yield "STIRLING_NUMERATOR", "The Stirling remainder as a rational function of z >= 1", numerator
    yield "STIRLING_DENOMINATOR", "Its denominator", denominator
    numerator, denominator = fit_rational_function(compute_mills_ratio, mpf(0), mpf(4.05), 4, 8)
    yield "MILLS_NUMERATOR", "The normal Mills ratio as a rational function of z, for 0 <= z <= 4", numerator
    yield "MILLS_DENOMINATOR", "Its denominator", denominator
    yield (
        "RECIPROCAL_GAMMA",
        "(1 / Gamma(1 + a) - 1) / a, for 0 <= a <= 1",
        fit_polynomial(lambda a: (mpmath.rgamma(1 + a) - 1) / a, 0, 1, 15),
    )
    yield (
        "NORMAL_QUANTILE",
        "1/r - z in r = (-2 log p)^(-1/2), where p <= 1/2 is the normal sf at z; accurate to 3e-4",
        fit_polynomial(compute_normal_quantile_correction, mpf(0.02), mpf(0.85), 12),
    )
    yield "LEGENDRE_8", "Gauss-Legendre (node, weight) pairs on (0, 1)", compute_gauss_legendre_rule(8)
    nodes, integrals = compute_integration_matrix(16)
    yield "PANEL_NODES", "Gauss-Legendre nodes on (0, 1)", nodes
    yield (
        "PANEL_INTEGRALS",
        "Row k integrates values at PANEL_NODES from 0 to node k; the last row integrates from 0 to 1",
        integrals,
    )
    yield (
        "EXPANSION",
        "Row k is c_k(w) of the expansion in `beta.cdf.evaluate_temme_expansion`",
        compute_temme_coefficients(),
    )


def render_module():
    with mpmath.workdps(80):
        entries = [
            f"# {description}\n{name} = {values!r}\n" for name, description, values in generate_tables()
        ]
    docstring = (
        '"""Polynomials (highest power first) and quadrature rules, from tools/generate_coefficients.py."""\n'
    )
    return "\n".join([docstring, "# ruff: noqa: E501\n# fmt: off\n", *entries]).replace("), (", "),\n    (")


if __name__ == "__main__":
    OUTPUT_PATH.write_text(render_module())

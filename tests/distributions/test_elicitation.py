import math

import mpmath
import numpy as np
import pytest
from backends import draw_log_uniform, evaluate_on_backend
from cases import approx_relative, parametrize_cases
from scipy import optimize, stats

from betabayes import Beta


def get_parameters(beta):
    return beta.alpha, beta.beta


def draw_random_betas(seed, low, high, size=200):
    return Beta(*draw_log_uniform(np.random.default_rng(seed), low, high, (2, size)))


def assert_parameters_close(actual, expected, rel=1e-8):
    assert np.array(get_parameters(actual)) == approx_relative(np.array(get_parameters(expected)), rel)


@parametrize_cases("from_quantiles")
def test_from_quantiles_matches_reference_cases(inputs, expected, backend):
    (p, x), (q, y) = inputs["quantiles"]
    actual = evaluate_on_backend(
        backend, lambda x, y: get_parameters(Beta.from_quantiles({q: y, p: x})), x, y
    )
    assert actual[:, 0] == approx_relative([expected["a"], expected["b"]], 1e-9)


@parametrize_cases("fit_proportions")
def test_fit_matches_reference_cases(inputs, expected):
    assert get_parameters(Beta.fit(inputs["values"])) == approx_relative(
        (expected["a"], expected["b"]), 1e-12
    )


def test_from_mean_sd_matches_textbook(textbook):
    figures = textbook["choosing_shapes"]["method_of_moments"]
    beta = Beta.from_mean_sd(figures["mean"], figures["sd"])
    assert get_parameters(beta) == approx_relative((figures["alpha"], figures["beta"]), 1e-12)
    assert beta.weight == approx_relative(figures["alpha_plus_beta"], 1e-12)
    assert Beta.from_mean_sd(0.136, figures["largest_feasible_sd"] - 1e-12).weight < 1e-11


@pytest.mark.parametrize(("family", "mean"), [("same_mean_0.341", 14 / 41), ("same_mean_0.024", 1 / 42)])
def test_from_mean_weight_matches_textbook(textbook, family, mean):
    for weight, figures in textbook["conversion_rates"][family].items():
        assert_parameters_close(
            Beta.from_mean_weight(mean, int(weight)), Beta(figures["alpha"], figures["beta"]), 1e-15
        )


def test_closed_form_constructors_round_trip():
    unrestricted, unimodal = draw_random_betas(1, 0.01, 1e5), draw_random_betas(2, 1.01, 1e5)
    assert_parameters_close(Beta.from_mean_sd(unrestricted.mean(), unrestricted.std()), unrestricted)
    assert_parameters_close(Beta.from_mean_weight(unrestricted.mean(), unrestricted.weight), unrestricted)
    assert_parameters_close(Beta.from_mode_weight(unimodal.mode(), unimodal.weight), unimodal)


def test_from_quantiles_round_trips():
    betas, rng = draw_random_betas(3, 0.5, 1e5, 3000), np.random.default_rng(3)
    p, q = draw_log_uniform(rng, 1e-9, 0.4, 3000), rng.uniform(0.5, 0.9, 3000)
    # Keep alpha <= beta, because 1 - rate has few significant digits for rates near 1.
    betas = Beta(np.minimum(*get_parameters(betas)), np.maximum(*get_parameters(betas)))
    assert_parameters_close(Beta.from_quantiles([(p, betas.ppf(p)), (q, betas.ppf(q))]), betas)


def test_from_quantiles_matches_any_increasing_pair():
    rng = np.random.default_rng(4)
    x, p = (np.sort(1 / (1 + np.exp(rng.normal(mean, 5, (2, 20_000)))), 0) for mean in (8, 0))
    beta = Beta.from_quantiles(zip(p, x, strict=True))
    np.testing.assert_allclose(beta.cdf(x), p, rtol=1e-9)
    np.testing.assert_allclose(beta.sf(x), 1 - p, rtol=1e-9)


@pytest.mark.parametrize(("low", "high"), [(0.0068, 0.0082), (1e-6, 1e-5), (1e-200, 2e-200)])
def test_from_interval_handles_narrow_intervals_and_small_rates(low, high):
    assert Beta.from_interval(low, high, 0.9).interval(0.9) == approx_relative((low, high), 1e-10)
    max_entropy_beta = Beta.from_interval(low, high, 0.9, method="max-entropy")
    assert max_entropy_beta.prob(above=low, below=high) == approx_relative(0.9, 1e-10)


def test_from_interval_round_trips():
    betas = draw_random_betas(5, 0.7, 1e4)
    assert_parameters_close(Beta.from_interval(*betas.interval(0.8), 0.8), betas, 1e-7)


def test_from_quantiles_fits_consistent_quantiles_exactly():
    betas = draw_random_betas(6, 0.7, 1e5, 8)
    assert_parameters_close(
        Beta.from_quantiles({p: betas.ppf(p) for p in (0.05, 0.25, 0.5, 0.9)}), betas, 1e-7
    )


def test_from_quantiles_minimizes_squared_normal_scores():
    def compute_residuals(shapes):
        return stats.norm.ppf(stats.beta.cdf([0.01, 0.024, 0.06], *shapes)) - stats.norm.ppf(
            [0.05, 0.5, 0.95]
        )

    expected = optimize.least_squares(compute_residuals, [3, 100], xtol=1e-15, ftol=1e-15, gtol=1e-15).x
    assert get_parameters(Beta.from_quantiles({0.05: 0.01, 0.5: 0.024, 0.95: 0.06})) == approx_relative(
        expected, 1e-6
    )


@pytest.mark.parametrize(
    ("low", "high", "level"),
    [(0.1, 0.4, 0.9), (0, 0.06, 0.95), (0.7, 1, 0.8), (1e-12, 0.1, 0.9), (0.2, 0.95, 0.3), (0, 0.9, 0.1)],
)
def test_max_entropy_satisfies_lagrange_condition(low, high, level):
    beta = Beta.from_interval(low, high, level, method="max-entropy")
    perturbed = stats.beta(
        *(np.array(get_parameters(beta))[:, None] * (1 + 1e-5 * np.array([[1, -1, 0, 0], [0, 0, 1, -1]])))
    )
    masses = perturbed.cdf(high) - perturbed.cdf(low)
    entropy, mass = (values[::2] - values[1::2] for values in (perturbed.entropy(), masses))
    assert masses.mean() == pytest.approx(level)
    assert entropy[0] / mass[0] == approx_relative(entropy[1] / mass[1], 1e-5)
    if low > 0 and high < 1:
        assert beta.entropy() > Beta.from_interval(low, high, level).entropy()


def test_max_entropy_broadcasts_and_returns_uniform_when_feasible():
    betas = Beta.from_interval([0.1, 0.15, 0], [0.9, 0.95, 0.8], 0.8, method="max-entropy")
    assert_parameters_close(betas, Beta([1, 1, 1], 1), 1e-7)


@pytest.mark.parametrize("side", ["above", "below"])
def test_from_mode_bound_round_trips(side):
    betas = draw_random_betas(7, 20, 1e7)
    bound = betas.ppf(0.9) if side == "below" else betas.isf(0.9)
    assert_parameters_close(Beta.from_mode_bound(betas.mode(), **{side: bound}, level=0.9), betas, 1e-7)


def test_from_mode_bound_matches_closed_form_at_endpoints():
    other = math.log(0.05) / math.log(0.94)
    assert get_parameters(Beta.from_mode_bound(0, below=0.06)) == approx_relative((1, other), 1e-12)
    assert get_parameters(Beta.from_mode_bound(1, above=0.94)) == approx_relative((other, 1), 1e-12)


def test_from_mode_bound_selects_larger_concentration():
    beta = Beta.from_mode_bound(0.9, below=0.91, level=0.8)
    assert (beta.mode(), beta.cdf(0.91)) == approx_relative((0.9, 0.8), 1e-12)
    assert Beta.from_mode_weight(0.9, 1.1 * beta.weight).cdf(0.91) > 0.8


def test_from_past_discounts_counts():
    assert Beta.from_past(successes=300, trials=40_000, discount=0.25) == Beta(76, 9926)
    assert Beta.from_past(successes=0, failures=8, discount=[0, 1], prior=Beta(2, 3)) == Beta(2, [3, 11])


@pytest.mark.parametrize(
    "values",
    [[1e-200, 3e-200, 2e-200], [0.3, 0.3 + 1e-11, 0.3 + 3e-11], [1 - 1e-15, 1 - 3e-15], [5e-324, 1 - 1e-16]],
)
def test_fit_solves_likelihood_equations(values):
    with mpmath.workdps(260):
        x = [mpmath.mpf(value) for value in values]
        means = [mpmath.fsum(map(mpmath.log, side)) / len(x) for side in (x, [1 - v for v in x])]
        a, b = map(mpmath.mpf, get_parameters(Beta.fit(values)))
        scores = [
            mean - mpmath.psi(0, s) + mpmath.psi(0, a + b) for mean, s in zip(means, (a, b), strict=True)
        ]
        trigamma_a, trigamma_b, trigamma_sum = mpmath.psi(1, a), mpmath.psi(1, b), mpmath.psi(1, a + b)
        determinant = trigamma_a * trigamma_b - trigamma_sum * (trigamma_a + trigamma_b)
        newton_numerators = (
            ((trigamma_b - trigamma_sum) * scores[0] + trigamma_sum * scores[1]) / a,
            (trigamma_sum * scores[0] + (trigamma_a - trigamma_sum) * scores[1]) / b,
        )
        assert max(map(abs, newton_numerators)) < 1e-8 * determinant


@pytest.mark.parametrize("center", [0.3, 0.9, 1e-100])
@pytest.mark.parametrize("steps", [[0, 1], [0, 1, 3], [0, 0, 2, 5, 6]])
def test_fit_matches_moments_of_adjacent_floats(center, steps):
    values = [center + step * math.ulp(center) for step in steps]
    with mpmath.workdps(60):
        mean = mpmath.fsum(values) / len(values)
        weight = mean * (1 - mean) * len(values) / mpmath.fsum((value - mean) ** 2 for value in values)
    assert get_parameters(Beta.fit(values)) == approx_relative(
        (float(weight * mean), float(weight * (1 - mean))), 1e-12
    )


def test_fit_recovers_sampled_distribution():
    assert_parameters_close(Beta.fit(Beta(2, 30).rvs(50_000, rng=1)), Beta(2, 30), 0.03)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Beta.from_mean_sd(0.136, 0.4), "with mean 0.136 the sd must be below 0.343, not 0.4"),
        (lambda: Beta.from_mean_sd(0.136, 0.343), "below 0.3428, not 0.343"),
        (lambda: Beta.from_mean_sd([0.5, 0.01], 0.2), r"below 0.0995, not 0.2 \(at index 1\)"),
        (lambda: Beta.from_mean_sd(0.5, 0), "sd must be positive"),
        (lambda: Beta.from_mean_sd(0.5, 1e-200), "beyond float64 precision"),
        (lambda: Beta.from_mean_sd(2.4, 0.01), "for 2.4% use 0.024"),
        (lambda: Beta.from_mean_weight(0.5, math.nan), "weight must be a positive"),
        (lambda: Beta.from_mode_weight(0.5, 2), "more than 2 trials"),
        (lambda: Beta.from_mode_weight(1e-20, 10), "no Beta has mode 1e-20"),
        (lambda: Beta.from_mode_bound(0.9, below=0.91, level=0.5), "must be more than 0.691, not 0.5"),
        (lambda: Beta.from_mode_bound(0.01, below=0.5, level=0.4), "must be more than 0.5, not 0.4"),
        (lambda: Beta.from_mode_bound(0.1, below=0.05), "the mode must be below that bound"),
        (lambda: Beta.from_mode_bound(0.1), "either below or above"),
        (lambda: Beta.from_quantiles({0.5: 0.1}), "two probabilities or more"),
        (lambda: Beta.from_quantiles([0.1, 0.2]), "must map"),
        (lambda: Beta.from_quantiles({0.5: 0.4, 0.9: 0.3}), "a larger probability needs a larger rate"),
        (lambda: Beta.from_quantiles({0.1: 1e-305, 0.9: 1e-304}), "beyond float64 precision"),
        (lambda: Beta.from_quantiles({0.1: 0.1, 0.5: 0.11, 0.9: 0.9}), "no Beta comes within 0.2"),
        (lambda: Beta.from_interval(0.4, 0.3), "low < high"),
        (lambda: Beta.from_interval(0, 0.3), "ask for maximum entropy"),
        (lambda: Beta.from_interval(0.1, 0.3, method="hdi"), "method must be"),
        (lambda: Beta.from_past(successes=1, trials=2, discount=2), "discount must be from 0 to 1, not 2"),
        (lambda: Beta.fit([0, 0.2, 1, 0]), r"3 of 4 proportions are exactly 0 or 1 \(2 at 0.*counts"),
        (lambda: Beta.fit([0.2, 0.2]), "alpha \\+ beta is infinite"),
        (lambda: Beta.fit([0.2]), "at least 2"),
        (lambda: Beta.fit([]), "at least 2"),
        (lambda: Beta.fit([0.2, math.nan]), "not nan"),
        (lambda: Beta.fit([1e-310, 2e-310]), "above 1e300"),
    ],
)
def test_infeasible_constraints_raise_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()

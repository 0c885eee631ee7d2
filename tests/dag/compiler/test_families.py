"""Each distribution family against an independently parameterized SciPy distribution."""

import re

import jax
import numpy as np
import pytest
from graphs import build_graph, compute_log_densities, load_script_model
from numpyro import handlers, validation_enabled
from numpyro.infer.util import log_density
from scipy import integrate, special, stats

from betabayes.dag.compiler.families import FAMILIES

CONTINUOUS = {
    "beta(shape1=2.5, shape2=14)": stats.beta(2.5, 14),
    "uniform(min=-1, max=3)": stats.uniform(-1, 4),
    "normal(mean=1, sd=2)": stats.norm(1, 2),
    "student(df=3.5, mu=1, sigma=2)": stats.t(3.5, 1, 2),
    "cauchy(location=1, scale=2)": stats.cauchy(1, 2),
    "laplace(mu=1, sigma=2)": stats.laplace(1, 2),
    "logistic(location=1, scale=2)": stats.logistic(1, 2),
    "lognormal(meanlog=1, sdlog=0.5)": stats.lognorm(0.5, scale=np.e),
    "gamma(shape=3, rate=2)": stats.gamma(3, scale=0.5),
    "inverse_gamma(alpha=3, beta=2)": stats.invgamma(3, scale=2),
    "exponential(rate=4)": stats.expon(scale=0.25),
    "weibull(shape=1.5, scale=3)": stats.weibull_min(1.5, scale=3),
    "pareto(a=3, b=2)": stats.pareto(3, scale=2),
    "chi_squared(df=5)": stats.chi2(5),
}
DISCRETE = {
    "bernoulli(prob=0.3)": stats.bernoulli(0.3),
    "binomial(size=40, prob=0.3)": stats.binom(40, 0.3),
    "geometric(prob=0.3)": stats.geom(0.3, loc=-1),  # R counts the failures
    "negative_binomial(size=2.5, prob=0.2)": stats.nbinom(2.5, 0.2),
    "beta_binomial(size=30, alpha=2, beta=9)": stats.betabinom(30, 2, 9),
    "poisson(lambda=3.5)": stats.poisson(3.5),
}
SIGMA = [[2, 0.6], [0.6, 1]]
CORRELATION = [[1, 0.3, -0.2], [0.3, 1, 0.5], [-0.2, 0.5, 1]]
# Lewandowski, Kurowicka and Joe (2009), equation 16, at eta = 2 in three dimensions.
LKJ_CONSTANT = 2 ** (4 * 2 + 3 * 1) * special.beta(2.5, 2.5) ** 2 * special.beta(2, 2)
VECTORS = {
    "categorical(prob=c(2, 3, 5))": ([1, 3, 2], np.log([0.2, 0.5, 0.3])),
    "multinomial(size=4, prob=c(2, 3, 5))": (
        [1, 0, 3],
        stats.multinomial(4, [0.2, 0.3, 0.5]).logpmf([1, 0, 3]),
    ),
    "dirichlet(alpha=c(1, 2, 4))": ([0.2, 0.3, 0.5], stats.dirichlet([1, 2, 4]).logpdf([0.2, 0.3, 0.5])),
    f"multivariate_normal(mean=c(1, 2), Sigma={SIGMA})": (
        [0, 1],
        stats.multivariate_normal([1, 2], SIGMA).logpdf([0, 1]),
    ),
    "lkj_correlation(eta=2, dimension=3)": (CORRELATION, np.log(np.linalg.det(CORRELATION) / LKJ_CONSTANT)),
}
QUANTILES = [0.01, 0.3, 0.5, 0.8, 0.999]


def compute_case_densities(cases):
    """Return the log density of each `(rhs, data)` in `cases`, with one JAX compilation."""
    sites = compute_log_densities(
        build_graph(latent="normal(0, 1)", **{f"y{index}": case for index, case in enumerate(cases)}),
        latent=0,
    )
    return [sites[f"y{index}"] for index in range(len(cases))]


def add_truncation(rhs, low, high):
    return f"{rhs[:-1]}, truncation=c({low}, {high}))"


def test_every_distribution_is_tested_and_documented(repository):
    assert {rhs.partition("(")[0] for rhs in CONTINUOUS | DISCRETE | VECTORS} == set(FAMILIES)
    page = (repository / "docs" / "dag.md").read_text(encoding="utf-8")
    for name, family in FAMILIES.items():
        assert f"`{name}({', '.join(family.parameters)})`" in page


def test_log_densities_match_scipy_with_keyword_and_positional_arguments():
    cases = dict(VECTORS)
    for rhs, reference in (CONTINUOUS | DISCRETE).items():
        cases[rhs] = (
            reference.ppf(QUANTILES),
            (reference.logpmf if rhs in DISCRETE else reference.logpdf)(reference.ppf(QUANTILES)),
        )
    cases |= {re.sub(r"\w+=", "", rhs): case for rhs, case in cases.items()}
    results = compute_case_densities([(rhs, data) for rhs, (data, _) in cases.items()])
    errors = {rhs: actual - case[1] for (rhs, case), actual in zip(cases.items(), results, strict=True)}
    assert {rhs: error for rhs, error in errors.items() if not np.abs(error).max() < 1e-11} == {}


def test_overdispersed_counts_match_scipy_at_extremes():
    cases = {
        "negative_binomial(1500, 0.6)": stats.nbinom(1500, 0.6),
        "negative_binomial(0.5, 1e-12)": stats.nbinom(0.5, 1e-12),
        "beta_binomial(1200, 0.5, 3)": stats.betabinom(1200, 0.5, 3),
    }
    counts = [0, 9, 990, 1200]
    for reference, actual in zip(
        cases.values(), compute_case_densities([(rhs, counts) for rhs in cases]), strict=True
    ):
        assert actual == pytest.approx(reference.logpmf(counts), abs=1e-10)


@pytest.mark.parametrize(
    ("rhs", "data", "reference"),
    [
        ("poisson(t * x)", [0, 3], lambda t: stats.poisson.logpmf(3, t)),
        ("binomial(3, t * x)", [0, 1], lambda t: stats.binom.logpmf(1, 3, t)),
        ("geometric(1 - t * x)", [0, 1], lambda t: stats.nbinom.logpmf(1, 1, 1 - t)),
        ("negative_binomial(2, 1 - t * x)", [0, 1], lambda t: stats.nbinom.logpmf(1, 2, 1 - t)),
        ("multinomial(2, c(t * x, 1))", [[0, 2], [1, 1]], lambda t: stats.binom.logpmf(1, 2, t / (1 + t))),
    ],
)
def test_probability_one_row_preserves_density_and_gradient(rhs, data, reference):
    model_function = load_script_model(build_graph(y=(rhs, data), x=[0, 1], t="uniform(0, 1)"))
    with jax.enable_x64(True), validation_enabled(False):
        value, gradient = jax.jit(
            jax.value_and_grad(lambda t: log_density(model_function, (), {}, {"t": t})[0])
        )(0.3)
    assert float(value) == pytest.approx(reference(0.3))
    assert float(gradient) == pytest.approx((reference(0.3 + 1e-6) - reference(0.3 - 1e-6)) / 2e-6)


def test_categories_are_zero_based_if_data_contain_zero():
    assert compute_case_densities([("categorical(c(0.2, 0.3, 0.5))", [0, 2])])[0] == pytest.approx(
        np.log([0.2, 0.5])
    )


@pytest.mark.parametrize(
    ("lower_tail", "upper_tail"),
    [(0.2, 0.3), *(pytest.param(*p, marks=pytest.mark.full) for p in [(0, 0.6), (0.5, 0), (1 - 1e-6, 1e-7)])],
)
def test_truncated_log_densities_match_scipy(lower_tail, upper_tail):
    cases, expected = [], []
    for rhs, reference in CONTINUOUS.items():
        low, high = (
            reference.ppf(lower_tail) if lower_tail else -np.inf,
            reference.isf(upper_tail) if upper_tail else np.inf,
        )
        x = reference.isf(upper_tail + (1 - lower_tail - upper_tail) * np.array(QUANTILES))
        cases.append((add_truncation(rhs, low, high), x))
        expected.append(reference.logpdf(x) - np.log(reference.sf(low) - reference.sf(high)))
    for case, actual, expected_density in zip(cases, compute_case_densities(cases), expected, strict=True):
        assert actual == pytest.approx(expected_density, abs=1e-9), case[0]


def test_extreme_tail_truncation_matches_scipy():
    (actual,) = compute_case_densities([("normal(0, 1, truncation=(50, Inf))", [50.01])])
    assert actual == pytest.approx(stats.truncnorm(50, np.inf).logpdf([50.01]), abs=1e-9)


@pytest.mark.full
@pytest.mark.parametrize("rhs", CONTINUOUS)
def test_truncated_gradients_and_draws_match_reference(rhs):
    reference = CONTINUOUS[rhs]
    low, high = reference.ppf([0.5, 0.9])
    scaled = add_truncation(re.sub(r"=(-?[\d.]+)", r"=\1 * s", rhs), low, high)
    model_function = load_script_model(build_graph(s="exponential(1)", y=(scaled, [reference.ppf(0.7)])))

    def trace_site(s):
        return handlers.trace(handlers.substitute(model_function, {"s": s})).get_trace()["y"]

    with jax.enable_x64(True):
        density = jax.jit(
            jax.value_and_grad(lambda s: trace_site(s)["fn"].log_prob(trace_site(s)["value"]).sum())
        )
        difference = (density(1 + 1e-6)[0] - density(1 - 1e-6)[0]) / 2e-6
        assert float(density(1.0)[1]) == pytest.approx(float(difference), rel=1e-5, abs=1e-7)
        draws = np.array(trace_site(1.0)["fn"].sample(jax.random.key(1), (2000,)))
    assert stats.kstest((reference.cdf(draws) - 0.5) / 0.4, "uniform").pvalue > 1e-4


@pytest.mark.parametrize("rhs", CONTINUOUS | DISCRETE)
def test_simulated_scalars_match_cdf(rhs):
    reference = (CONTINUOUS | DISCRETE)[rhs]
    draws, points = build_graph(y=rhs).prior_predictive(10_000)["y"], reference.ppf(QUANTILES)
    assert (draws[:, None] <= points).mean(0) == pytest.approx(reference.cdf(points), abs=0.02)
    if rhs in CONTINUOUS:
        draws = build_graph(y=add_truncation(rhs, *reference.ppf([0.4, 0.9]))).prior_predictive()["y"]
        assert stats.kstest((reference.cdf(draws) - 0.4) / 0.5, "uniform").pvalue > 1e-4


def test_simulated_vectors_match_marginals():
    draws = build_graph(**dict(zip("abcde", VECTORS, strict=True))).prior_predictive(20_000)
    assert np.bincount(draws["a"]) / 20_000 == pytest.approx([0, 0.2, 0.3, 0.5], abs=0.015)
    assert draws["b"].mean(0) == pytest.approx([0.8, 1.2, 2], abs=0.03)
    assert stats.kstest(draws["c"][:, 1], stats.beta(2, 5).cdf).pvalue > 1e-4
    assert np.cov(draws["d"].T) == pytest.approx(np.array(SIGMA), abs=0.07)
    assert draws["d"].mean(0) == pytest.approx([1, 2], abs=0.04)
    assert np.diagonal(draws["e"], 0, 1, 2) == pytest.approx(1)
    for row, column in (0, 1), (0, 2), (2, 1):
        assert stats.kstest(draws["e"][:, row, column], stats.beta(2.5, 2.5, -1, 2).cdf).pvalue > 1e-4


def test_lkj_density_integrates_to_one():
    r = np.linspace(-0.999, 0.999, 401)
    (actual,) = compute_case_densities([("lkj_correlation(3)", [[[1, x], [x, 1]] for x in r])])
    assert integrate.trapezoid(np.exp(actual), r) == pytest.approx(1, abs=1e-4)


def test_invalid_parameters_have_zero_density():
    """NumPyro would clamp the probability, and take the logarithm of the gamma function's magnitude."""
    for rhs, data in ("bernoulli(2 * t)", [1]), ("gamma(0.5 - t, 1)", [1.0]), ("uniform(0, t)", [0.8]):
        graph = build_graph(t="beta(1, 1)", y=(rhs, data))
        assert (
            not sum(trace_site.sum() for trace_site in compute_log_densities(graph, t=0.7).values()) > -np.inf
        )


def test_ilogit_likelihood_does_not_underflow():
    for rhs in "ilogit(z)", "1 / (1 + exp(-z))":
        graph = build_graph(y=("bernoulli(p)", [0]), p=rhs, z="normal(0, 1)")
        assert compute_log_densities(graph, z=800)["y"] == pytest.approx([-800])


@pytest.mark.parametrize(
    ("rhs", "expected"), [("weibull(2, 3)", 2.659), ("pareto(3, 2)", 3), ("negative_binomial(5, 0.8)", 1.25)]
)
def test_means_follow_causact_documentation(rhs, expected):
    assert build_graph(y=rhs).prior_predictive(40_000)["y"].mean() == pytest.approx(expected, rel=0.02)

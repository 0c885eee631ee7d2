"""Unstable moments, draws that round to 0 or 1, and data of probability 0."""

import json

import numpy as np
import pytest
from graphs import build_graph
from scipy import special, stats

from betabayes.dag.inference.convergence import compute_diagnostics
from betabayes.dag.inference.moments import estimate_moments

# For a ~ Beta(2.5, 0.05).
LOGIT_MEAN = special.digamma(2.5) - special.digamma(0.05)
LOG_COMPLEMENT_MEAN = special.digamma(0.05) - special.digamma(2.55)
METHODS = ["exact", pytest.param("nuts", marks=pytest.mark.full)]


def build_lift_graph(control_successes):
    return build_graph(
        a="beta(1, 1)",
        b="beta(1, 1)",
        x=("binomial(100, a)", control_successes),
        y=("binomial(100, b)", 1),
        lift="b / a - 1",
    )


@pytest.mark.parametrize("method", METHODS)
def test_infinite_mean_is_omitted_from_every_output(method):
    fit = build_lift_graph(0).infer(method, progress=False)
    (estimate,) = fit.summary("lift")
    assert np.isnan([estimate.mean, estimate.sd]).all()
    assert estimate.median == pytest.approx(1.41, abs=0.3)  # the gamma limit gives sqrt(2)
    row = json.loads(json.dumps(fit.to_dict(), allow_nan=False))["nodes"][2]
    assert (row["mean"], row["sd"], row["median"]) == (None, None, estimate.median)
    assert str(fit).splitlines()[3].split()[-2:] == ["-", "-"]
    assert "is omitted" in str(fit)
    assert "is omitted" in fit._repr_html_()


def test_finite_mean_is_kept_when_variance_is_infinite():
    (estimate,) = build_lift_graph(1).infer().summary("lift")
    assert estimate.mean == pytest.approx(2 / 102 * 101 - 1, abs=0.2)
    assert np.isnan(estimate.sd)


@pytest.mark.parametrize(
    ("distribution", "mean_rate", "sd_rate"),
    [
        (stats.cauchy(), 0, 0),
        (stats.betaprime(2, 1), 0, 0),
        (stats.betaprime(2, 2), None, 0),
        (stats.t(2), None, 0),
        (stats.norm(), 1, 1),
        (stats.expon(), 1, 1),
        (stats.t(10), 1, 1),
        (stats.lognorm(0.5), 1, 1),
        (stats.lognorm(1), 1, None),
    ],
)
def test_moment_reporting_rates_match_tail_weight(distribution, mean_rate, sd_rate):
    moments = estimate_moments(distribution.rvs((4000, 400), random_state=1), is_bounded=False)
    for values, expected in zip(moments, (mean_rate, sd_rate), strict=True):
        if expected is not None:
            assert np.isfinite(values).mean() == pytest.approx(expected, abs=0.02)


def test_bounded_and_constant_nodes_keep_their_moments():
    fit = build_graph(a="beta(0.02, 5)", cost="100 * a^2 / 4", zero="log(a) * 0", odds="(1 - a) / a").infer()
    _, cost, zero, odds = fit.summary()
    assert cost.mean == pytest.approx(25 * stats.beta.moment(2, 0.02, 5), rel=0.4)
    assert cost.sd > 0
    assert (zero.mean, zero.sd) == (0, 0)
    assert np.isnan(odds.mean)


def test_undefined_formula_is_reported():
    assert "'z' is NaN in some draws" in str(build_graph(a="beta(2, 2)", z="log(a - 0.5)").infer())


@pytest.mark.parametrize("method", [*METHODS, "prior"])
def test_formulas_are_accurate_when_rate_rounds_to_one(method):
    expected = {
        "logit(a)": LOGIT_MEAN,
        "log(a / (1 - a))": LOGIT_MEAN,
        "-logit(complement)": LOGIT_MEAN,
        "log1p(-a)": LOG_COMPLEMENT_MEAN,
        "log(complement)": LOG_COMPLEMENT_MEAN,
        "log(sqrt(abs(a - 1))) * 2": LOG_COMPLEMENT_MEAN,
        "log(-expm1(log(a)))": LOG_COMPLEMENT_MEAN,
        "log(1 / a - 1)": -LOGIT_MEAN,
        "log(min(c(complement, 2, 3)))": LOG_COMPLEMENT_MEAN,
        "log(1 - mean(c(a, a)))": LOG_COMPLEMENT_MEAN,
    }
    nodes = {f"z{index}": rhs for index, rhs in enumerate(expected)}
    graph = build_graph(a="beta(2.5, 0.05)", complement="1 - a", **nodes)
    options = {"num_samples": 20_000, "progress": False, "target_accept": 0.99}
    draws = graph.prior_predictive(20_000) if method == "prior" else graph.infer(method, **options)
    means = {rhs: draws[label].mean() for label, rhs in nodes.items()}
    assert means == pytest.approx(expected, abs=1.5 if method == "nuts" else 0.6)


@pytest.mark.parametrize(
    ("prior", "formula", "expected"),
    [
        ("beta(0.001, 2)", "log(a)", special.digamma(0.001) - special.digamma(2.001)),
        ("beta(1e18, 2)", "log(1 - a)", special.digamma(2) - np.log(1e18)),
        # Given a > 0.5, (1 - a) / 0.5 is Beta(0.001, 1).
        ("beta(1, 0.001, truncation=c(0.5, 1))", "log(1 - a)", np.log(0.5) - 1000),
        ("gamma(0.001, 3)", "log(a)", special.digamma(0.001) - np.log(3)),
        ("chi_squared(0.002)", "log(a)", special.digamma(0.001) + np.log(2)),
        ("dirichlet(c(2.5, 0.02, 0.03))", "logit(a[1])", LOGIT_MEAN),
        ("normal(50, 1)", "log(1 - ilogit(a))", -50),
        ("normal(900, 1)", "log(1 + exp(a))", 900),
    ],
)
def test_simulated_draws_keep_their_logarithms(prior, formula, expected):
    assert build_graph(a=prior, z=formula).prior_predictive(20_000)["z"].mean() == pytest.approx(
        expected, rel=0.03
    )


@pytest.mark.full
def test_truncated_nuts_draws_are_accurate_near_one():
    graph = build_graph(a="beta(1, 0.05, truncation=c(0.5, 1))", z="log(1 - a)")
    fit = graph.infer(num_samples=20_000, target_accept=0.99, progress=False)
    assert fit["z"].mean() == pytest.approx(np.log(0.5) - 20, abs=1.5)


@pytest.mark.full
def test_dirichlet_nuts_draws_are_accurate_near_one():
    graph = build_graph(a="dirichlet(c(0.02, 2.5, 0.03))", z="logit(a[2])", b="dirichlet(c(2, 6))")
    fit = graph.infer(num_samples=12_000, target_accept=0.99, progress=False)
    assert fit["z"].mean() == pytest.approx(LOGIT_MEAN, abs=1.5)
    assert fit["a"].sum(1) == pytest.approx(1)
    assert fit["b"].mean(0) == pytest.approx([0.25, 0.75], abs=0.01)


@pytest.mark.full
@pytest.mark.filterwarnings("ignore::betabayes.dag.diagnostics.SamplingWarning")
def test_sampled_cauchy_has_no_moments():
    fit = build_graph(a="cauchy(0, 1)", b="normal(0, 1)").infer(progress=False)
    assert [np.isnan([estimate.mean, estimate.sd]).tolist() for estimate in fit.summary()] == [
        [True, True],
        [False, False],
    ]


@pytest.mark.full
def test_likelihood_reads_unrounded_log_odds():
    fit = build_graph(a="beta(2.5, 0.05)", z="logit(a)", y=("normal(z, 1)", [60])).infer(progress=False)
    assert fit["z"].mean() == pytest.approx(60 - 0.05, abs=0.15)


@pytest.mark.parametrize("method", ["auto", "nuts"])
@pytest.mark.parametrize(
    ("rhs", "possible", "impossible"),
    [
        ("bernoulli(0)", 0, 1),
        ("bernoulli(1)", 1, 0),
        ("bernoulli(dose)", 0, 1),
        ("binomial(3, 0)", 0, 2),
        ("binomial(3, 1)", 3, 2),
        ("geometric(1)", 0, 2),
        ("negative_binomial(2, 1)", 0, 2),
        ("poisson(0)", 0, 1),
        ("categorical(c(1, 0, 1))", 3, 2),
        ("categorical(c(1, 0, 1))", 0, 1),
        ("multinomial(2, c(1, 0))", [2, 0], [1, 1]),
    ],
)
def test_constant_parameters_reject_impossible_data(rhs, possible, impossible, method):
    nodes = {"a": "beta(2, 3)", "dose": [0, 0]}
    assert build_graph(y=(rhs, [possible, possible]), **nodes).infer()["a"].mean() == 0.4
    with pytest.raises(ValueError, match="node 'y': observation 2 has probability 0"):
        build_graph(y=(rhs, [possible, impossible]), **nodes).infer(method)


@pytest.mark.full
def test_categorical_rejects_category_with_zero_weight():
    graph = build_graph(y=("categorical(c(a, 0, 1))", [1, 2, 3]), a="beta(2, 2)")
    with pytest.raises(ValueError, match=r"observation 2 has probability 0|no initial values"):
        graph.infer(num_warmup=50, num_samples=100, progress=False)


def test_diagnostics_match_closed_forms():
    """An AR(1) chain with coefficient 0.8 has an effective sample size of n (1 - 0.8) / (1 + 0.8)."""
    from scipy.signal import lfilter

    steps = build_graph(a="beta(1, 1)", b="beta(1, 1)", c="beta(1, 1)").infer()._program.steps
    noise = np.random.default_rng(1).normal(size=(4, 10_000))
    shifted = noise + 0.3 * np.array([[-1], [-1], [1], [1]])
    draws = {"a": lfilter([1], [1, -0.8], noise).ravel(), "b": shifted.ravel(), "c": np.ones(noise.size)}
    diagnostics = compute_diagnostics(steps, draws, 0)
    assert diagnostics.ess["a"] == pytest.approx(noise.size / 9, rel=0.15)
    assert diagnostics.r_hat["b"] == pytest.approx(np.sqrt(1 + 0.3**2 * 8 / 7), abs=0.005)
    assert (diagnostics.r_hat["c"], diagnostics.ess["c"]) == (np.inf, 0)

"""NUTS against exact posteriors and quadrature. Tolerances are 5 Monte Carlo standard errors."""

import subprocess
import sys
import warnings

import jax
import numpy as np
import pandas as pd
import pytest
from graphs import (
    SCHOOLS,
    build_car_graph,
    build_coin_graph,
    build_graph,
    build_gym_graph,
    build_gym_regression,
    build_school_graph,
)
from scipy import integrate, special, stats

from betabayes.dag.diagnostics import SamplingWarning

full = pytest.mark.full


def assert_moments_match(fit, name, mean, sd):
    ess = fit.diagnostics.ess.get(name, min(fit.diagnostics.ess.values()))
    draws, tolerance = fit[name], 5 * sd / np.sqrt(ess)
    assert draws.mean() == pytest.approx(mean, abs=tolerance), name
    assert draws.std() == pytest.approx(sd, abs=1.5 * tolerance), name


def assert_matches_exact(graph):
    sampled = graph.infer("nuts", progress=False)
    for estimate in graph.infer().summary():
        assert_moments_match(sampled, estimate.name, estimate.mean, estimate.sd)


def compute_weighted_moments(values, weights):
    mean = (values * weights).sum() / weights.sum()
    return mean, np.sqrt(((values - mean) ** 2 * weights).sum() / weights.sum())


def test_dag_numpyro_returns_data_frame(capsys):
    graph = build_car_graph().dag_node("Best", "best", "max(theta)")
    frame = graph.dag_numpyro(num_warmup=300, num_samples=2002, seed=3)
    assert list(frame) == ["theta_Audi", "theta_Jeep", "theta_Kia", "best"]
    assert (len(frame), set(frame.dtypes)) == (2002, {np.dtype(float)})
    assert frame["best"].equals(frame.iloc[:, :3].max(axis=1))
    assert frame.mean()[:3].tolist() == pytest.approx(graph.infer()["theta"].mean(), abs=0.025)
    assert frame.attrs["r_hat"] < 1.01
    assert "100%" in capsys.readouterr().err
    assert not jax.config.jax_enable_x64


def test_unconverged_sample_warns():
    graph = build_graph(y=("normal(m^2, 0.01)", [4.0]), m="normal(0, 3)")  # two separated modes
    with pytest.warns(SamplingWarning, match="Do not trust.*R-hat is .* for 'm'.*effective sample size"):
        fit = graph.infer(num_warmup=100, num_samples=400, progress=False)
    assert "Note: Do not trust these draws. R-hat" in str(fit)
    assert "because the prior of 'm' is normal" in str(fit)
    assert fit.to_dict()["problems"] == fit.diagnostics.problems
    assert fit.posterior_predictive(50)["y"] == pytest.approx(np.full((50, 1), 4), abs=0.1)
    assert fit.to_datatree()["sample_stats"]["diverging"].shape == (4, 100)


@pytest.mark.parametrize(
    ("rhs", "outcomes"),
    [
        ("bernoulli(p * dose)", [1, 1, 0]),
        pytest.param("bernoulli(p ^ dose)", [1, 0, 0], marks=full),
        pytest.param("binomial(5, p * dose)", [1, 2, 0], marks=full),
        pytest.param("binomial(5, p ^ dose)", [1, 4, 0], marks=full),
    ],
)
def test_zero_probability_observation_raises(rhs, outcomes):
    graph = build_graph(y=(rhs, outcomes), p="beta(1, 1)", dose=[1, 0, 1])
    with pytest.raises(ValueError, match="node 'y': observation 2 has probability 0"):
        graph.infer(num_warmup=50, num_samples=100, progress=False)


@full
@pytest.mark.parametrize(("prob", "certain_outcome"), [("p * dose", 0), ("p ^ dose", 5)])
def test_probability_one_observation_leaves_posterior_unchanged(prob, certain_outcome):
    graph = build_graph(y=("binomial(5, q)", [1, certain_outcome, 3]), q=prob, p="beta(1, 1)", dose=[1, 0, 1])
    assert_moments_match(graph.infer(progress=False), "p", stats.beta.mean(5, 7), stats.beta.std(5, 7))


@full
@pytest.mark.parametrize(
    "graph",
    [
        build_coin_graph(),
        build_coin_graph(prior="beta(50, 50)"),
        build_coin_graph(36, 60, "uniform(0, 1)"),
        build_coin_graph(360, 600, "uniform(0, 1)"),
        build_gym_graph(),
        build_graph(p="beta(2, 3)", a=("geometric(p)", [0, 4, 9]), b=("negative_binomial(3, p)", [11, 7])),
    ],
)
def test_nuts_matches_conjugate_posterior(graph):
    assert_matches_exact(graph)


@full
def test_nuts_matches_conjugate_posterior_on_car_data(public_data):
    frame = pd.read_csv(public_data / "carModel.csv")
    assert_matches_exact(build_car_graph(frame["carModel"], frame["getCard"]))


@full
def test_draws_are_independent_of_thread_count(monkeypatch):
    first = build_coin_graph().dag_numpyro(seed=1)
    monkeypatch.setenv("BETABAYES_THREADS", "1")
    assert first.equals(build_coin_graph().dag_numpyro(seed=1))
    assert not first.equals(build_coin_graph().dag_numpyro(seed=2))


@full
def test_eight_schools_with_fixed_sd_matches_closed_form():
    fit, variances = build_school_graph().infer(), SCHOOLS["error"] ** 2
    covariance = np.linalg.inv(np.linalg.inv(900 + 900 * np.eye(8)) + np.diag(1 / variances))
    for row, mean in enumerate(covariance @ (SCHOOLS["effect"] / variances)):
        assert_moments_match(fit, f"theta_{row + 1}", mean, covariance[row, row] ** 0.5)


@full
def test_eight_schools_with_latent_sd_matches_quadrature():
    y, error = SCHOOLS["effect"], SCHOOLS["error"]
    graph = build_graph(y=("normal(theta, s)", y), s=error, theta="normal(mu, tau)", mu="normal(0, 5)")
    graph = graph.dag_node("tau", rhs="cauchy(0, 5, truncation=c(0, Inf))")
    fit = graph.dag_plate("School", "j", "theta", SCHOOLS["name"], True).infer(target_accept=0.95)
    mu, tau = np.meshgrid(np.linspace(-20, 30, 300), np.arange(0.025, 100, 0.05))
    likelihood = stats.norm.pdf(y, mu[..., None], np.hypot(error, tau[..., None])).prod(-1)
    weights = likelihood * stats.norm.pdf(mu, 0, 5) * stats.cauchy.pdf(tau, 0, 5)
    assert_moments_match(fit, "mu", *compute_weighted_moments(mu, weights))
    assert_moments_match(fit, "tau", *compute_weighted_moments(tau, weights))


@full
def test_hierarchical_logistic_regression_matches_quadrature():
    """Given the slope and the sd, the group effects integrate out independently."""
    rng = np.random.default_rng(1)
    group, x = rng.integers(0, 6, 300), rng.integers(0, 2, 300)
    y = rng.random(300) < special.expit(rng.normal(size=6)[group] + 0.8 * x)
    graph = build_graph(
        y=("bernoulli(p)", y), p="ilogit(a + b * x)", x=x, a="normal(0, s)", b="normal(0, 1)", s="gamma(4, 4)"
    )
    fit = graph.dag_plate("Group", "g", "a", group, True).infer()
    a, b, s = np.linspace(-6, 6, 601), np.linspace(-1, 3, 101), np.linspace(0.04, 5, 125)
    weights = np.outer(stats.norm.pdf(b), stats.gamma.pdf(s, 4, scale=0.25))
    for rows in (group == g for g in range(6)):
        log_odds = (a + b[:, None] * x[rows, None, None]) * np.where(y[rows], 1, -1)[:, None, None]
        weights *= special.expit(log_odds).prod(0) @ stats.norm.pdf(a[:, None], 0, s)
    assert_moments_match(fit, "b", *compute_weighted_moments(b[:, None], weights))
    assert_moments_match(fit, "s", *compute_weighted_moments(s, weights))


@full
def test_gym_regression_recovers_slope():
    rng = np.random.default_rng(2)
    gym, yoga = np.repeat(np.arange(12), 4), np.tile([0, 1], 24)
    log_odds = rng.normal(-1, 0.7, 12)[gym] + rng.normal(0.5, 0.5, 12)[gym] * yoga
    signups = rng.binomial(200, special.expit(log_odds))
    frame = build_gym_regression(gym, yoga, np.full(48, 200), signups).dag_numpyro()
    assert frame["mu_beta"].mean() == pytest.approx(log_odds[1::2].mean() - log_odds[::2].mean(), abs=0.15)
    assert frame.filter(like="theta_").mean().tolist() == pytest.approx(special.expit(log_odds), abs=0.08)


@full
def test_hierarchical_beta_matches_quadrature():
    k, n = np.array([2, 9, 4, 15, 7, 1]), np.array([20, 30, 25, 40, 18, 22])
    graph = build_graph(
        k=("binomial(n, p)", k), n=n, p="beta(m * w, (1 - m) * w)", m="beta(2, 2)", w="gamma(3, 0.2)"
    )
    fit = graph.dag_plate("Group", "g", "p", range(6), True).infer()
    m, w = np.meshgrid(np.linspace(0.002, 0.998, 250), np.arange(0.2, 150, 0.4))
    weights = stats.betabinom.pmf(k, n, (m * w)[..., None], ((1 - m) * w)[..., None]).prod(-1)
    weights *= stats.beta.pdf(m, 2, 2) * stats.gamma.pdf(w, 3, scale=5)
    assert_moments_match(fit, "m", *compute_weighted_moments(m, weights))
    assert_moments_match(fit, "w", *compute_weighted_moments(w, weights))
    assert_moments_match(
        fit, "p_0", compute_weighted_moments((m * w + 2) / (w + 20), weights)[0], fit["p_0"].std()
    )


@full
def test_truncated_and_data_bounded_posteriors_match_reference():
    graph = build_coin_graph(prior="beta(2, 2, truncation=c(0.2, 0.8))")
    graph = graph.dag_merge(build_graph(top="pareto(3, 40)", y=("uniform(0, c)", [7, 30]), c="top"))
    fit, x = graph.infer(), np.linspace(0.2, 0.8, 2001)
    assert_moments_match(fit, "theta", *compute_weighted_moments(x, stats.beta.pdf(x, 22, 4)))
    assert stats.kstest(fit["top"][::10], stats.pareto(5, scale=40).cdf).pvalue > 1e-4


@full
def test_vector_and_matrix_posteriors_match_reference():
    rows = np.random.default_rng(1).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 30)
    graph = build_graph(
        p="dirichlet(c(1, 1, 1))", k=("categorical(p)", [1, 1, 3, 1, 2, 1]), R="lkj_correlation(2)"
    )
    fit = graph.dag_node("y", rhs="multivariate_normal(c(0, 0), R)", data=rows).infer()
    assert_moments_match(fit, "p_1", 5 / 9, stats.beta.std(5, 4))
    r = np.linspace(-0.99, 0.99, 397)
    weights = np.array([stats.multivariate_normal.pdf(rows, cov=[[1, x], [x, 1]]).prod() for x in r]) * (
        1 - r**2
    )
    assert_moments_match(fit, "R_1_2", *compute_weighted_moments(r, weights))
    assert fit.posterior_predictive(7)["y"].shape == (7, 30, 2)


@full
def test_initialization_raises_when_density_is_zero():
    with pytest.raises(ValueError, match="no initial values with a finite log density"):
        build_graph(y=("uniform(0, t)", [5]), t="beta(1, 1)").infer()


@full
def test_generated_script_runs_standalone(tmp_path):
    graph = build_car_graph(prior="beta(2, 2, truncation=c(0.3, 1))")
    epilogue = "\nimport sys\nassert 'betabayes' not in sys.modules\nprint(draws['theta'][:, 2].mean())"
    script = tmp_path / "script.py"
    script.write_text(graph.dag_numpyro(mcmc=False) + epilogue)
    stdout = subprocess.run([sys.executable, script], check=True, capture_output=True, text=True).stdout
    exact = integrate.quad(lambda x: x * stats.beta.pdf(x, 3, 4), 0.3, 1)[0] / stats.beta.sf(0.3, 3, 4)
    assert float(stdout.split()[-1]) == pytest.approx(exact, abs=0.015)


@full
def test_datatree_diagnostics_match_arviz():
    with warnings.catch_warnings(action="ignore"):
        import arviz

    for method in "exact", "nuts":
        fit = build_gym_graph().infer(method)
        tree = fit.to_datatree(predictive=True)
        row = arviz.summary(tree, round_to="none").loc["p[Yoga, 10]"]
        assert row["mean"] == pytest.approx(21 / 46, abs=0.01)
    tail_ess = arviz.ess(tree, method="tail", prob=(0.05, 0.95))["p"].sel(x_dim="Yoga", j_dim="10").item()
    assert fit.diagnostics.r_hat["p_Yoga_10"] == pytest.approx(row["r_hat"], abs=1e-6)
    assert fit.diagnostics.ess["p_Yoga_10"] == pytest.approx(min(row["ess_bulk"], tail_ess), rel=1e-6)


def test_nuts_accepts_data_on_support_boundary():
    """Each rate has a Gamma(2, 1) prior, and so a Gamma posterior."""
    graph = build_graph(
        wait=("exponential(a)", [0, 1.5]),
        wealth=("pareto(b, 2)", [2, 2 * np.e]),
        visits=("poisson(c * days)", [0, 3]),
        days=[0, 2],
        **dict.fromkeys("abc", "gamma(2, 1)"),
    )
    fit = graph.infer(num_warmup=300, progress=False)
    assert [fit[label].mean() for label in "abc"] == pytest.approx([4 / 2.5, 4 / 2, 5 / 3], abs=0.08)

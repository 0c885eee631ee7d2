import json
import pickle

import numpy as np
import pandas as pd
import pytest
from cases import approx_relative
from public_counts import read_columns
from scipy import optimize, special, stats
from shrinkage_cases import load_shrinkage_cases

import betabayes as bb

GERMINATION_CASE, BASEBALL_CASE = load_shrinkage_cases("beta_binomial_regression")


def simulate_regression(rng, group_count, concentration=30):
    x, trials = rng.normal(size=group_count), rng.integers(20, 200, group_count)
    means = special.expit(-1.4 + 0.5 * x)
    true_rates = rng.beta(means * concentration, (1 - means) * concentration)
    return true_rates, {
        "successes": rng.binomial(trials, true_rates),
        "trials": trials,
        "covariates": {"x": x},
    }


def assert_matches_case(fit, expected):
    assert list(fit.coefficients.values()) == approx_relative(expected["coefficients"], 1e-6)
    errors = [*fit.standard_errors.values(), fit.log_weight_standard_error]
    assert errors == approx_relative(expected["standard_errors"], 1e-6)
    assert np.log(fit.weight) == approx_relative(expected["log_kappa"], 1e-6)
    assert fit.log_likelihood == approx_relative(expected["log_likelihood"], 1e-10)


def test_categorical_fit_matches_reference(public_data):
    seed, root, successes, trials = read_columns(public_data / "orob2.csv", "seed", "root", "y", "n")
    covariates = {"seed": seed, "root": root, "both": (seed == "O75") & (root == "CUCUMBER")}
    fit = bb.fit_prior(successes=successes.astype(int), trials=trials.astype(int), covariates=covariates)
    assert list(fit.coefficients) == ["intercept", "seed=O75", "root=CUCUMBER", "both"]
    assert_matches_case(fit, GERMINATION_CASE["expected"])


def test_identity_link_matches_reference(public_data):
    batters = pd.read_csv(public_data / "lahman_career_2015.csv").query(BASEBALL_CASE["input"]["filter"])
    arguments = {"successes": batters.H, "trials": batters.AB, "covariates": {"log(AB)": np.log(batters.AB)}}
    rates, expected = bb.shrink(**arguments, link="identity", method="fixed"), BASEBALL_CASE["expected"]
    assert_matches_case(rates.fit, expected)
    means = pd.Series(rates.mean(), batters.playerID)[list(expected["posterior_means"])]
    assert means.to_dict() == approx_relative(expected["posterior_means"], 1e-7)


@pytest.mark.parametrize("group_count", [12, 5000])
def test_fit_and_fixed_posteriors_match_scipy(group_count):
    _, arguments = simulate_regression(np.random.default_rng(1), group_count, 10)
    successes, trials, x = arguments["successes"], arguments["trials"], arguments["covariates"]["x"]

    def compute_shapes(parameters):
        mean = special.expit(parameters[0] + parameters[1] * x)
        return np.exp(parameters[2]) * np.array([mean, 1 - mean])

    expected = optimize.minimize(
        lambda parameters: -stats.betabinom.logpmf(successes, trials, *compute_shapes(parameters)).mean(),
        [0, 0, 1],
    )
    rates = bb.shrink(**arguments, method="fixed")
    parameters = [*rates.fit.coefficients.values(), np.log(rates.fit.weight)]
    assert parameters == pytest.approx(expected.x, abs=1e-3)
    assert rates.fit.log_likelihood == approx_relative(-group_count * expected.fun, 1e-8)
    alpha, beta = compute_shapes(parameters)
    np.testing.assert_allclose(
        rates.interval(), stats.beta(alpha + successes, beta + trials - successes).interval(0.95)
    )


def test_finite_maximum_is_found_despite_local_maximum_at_infinity():
    """Two pairs of large groups agree exactly, and many small groups vary widely."""
    successes, trials = [5000] * 2 + [0, 10, 2, 8] * 3, [10_000] * 2 + [10] * 12
    expected = bb.fit_prior(successes=successes, trials=trials)
    fit = bb.fit_prior(successes=successes * 2, trials=trials * 2, covariates={"x": np.repeat([0, 1], 14)})
    assert (fit.status, fit.weight) == ("ok", approx_relative(expected.weight, 1e-6))


def test_posteriors_are_independent_of_covariate_coding():
    _, arguments = simulate_regression(np.random.default_rng(2), 12)
    x = arguments.pop("covariates")["x"]
    first, second = (
        bb.shrink(**arguments, covariates={"x": values, "level": list(levels) * 4})
        for values, levels in ((x, "abc"), (1e9 - 1e4 * x, "zyx"))
    )
    np.testing.assert_allclose(first.interval(), second.interval(), 1e-6)


def test_intervals_cover_with_few_groups():
    rng, coverages = np.random.default_rng(3), []
    for _ in range(60):
        true_rates, arguments = simulate_regression(rng, 10)
        low, high = bb.shrink(**arguments).interval()
        coverages.append((low <= true_rates) & (true_rates <= high))
    assert 0.92 < np.mean(coverages) < 0.98


@pytest.mark.parametrize(
    ("successes", "trials", "covariates", "status", "terms"),
    [
        ([10, 20, 31, 40], 50, {"x": [0, 1, 2, 3]}, "no_spread", ()),
        ([0, 0, 7, 30], 50, {"x": list("aabb")}, "separated", ("x=b",)),
        ([0, 0, 50, 50], 50, {"x": [0, 1, 2, 3]}, "separated", ("x",)),
        ([0, 0, 0], 50, {"x": [0, 1, 2]}, "no_successes", ()),
        ([50, 50, 50], 50, {"x": [0, 1, 2]}, "no_failures", ()),
        ([0, 1, 0, 1], 1, {"x": [0, 1, 2, 3]}, "one_trial_each", ()),
        ([0, 9, 0, 9], 9, {"x": [0, 1, 2, 3]}, "all_or_nothing", ()),
        ([3, 9], 50, {"x": [0, 1]}, "saturated", ()),
        ([3, 9, 20, 5], 50, {"x": [0, 1, 2, 4], "y": [1, 3, 5, 9]}, "collinear", ("y",)),
        ([3, 9, 20], 50, {"x": [0.1] * 3}, "collinear", ("x",)),
    ],
)
def test_degenerate_fit_reports_status(successes, trials, covariates, status, terms):
    arguments = {"successes": successes, "trials": trials, "covariates": covariates}
    fit = bb.fit_prior(**arguments)
    assert (fit.status, fit.degenerate_terms) == (status, terms)
    assert all(term in str(fit) for term in terms)
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["status"] == status
    if status == "collinear":
        with pytest.raises(ValueError, match="linear combination"):
            bb.shrink(**arguments)
    else:
        rates = bb.shrink(**arguments, method="fixed")
        assert rates.method == "hierarchical"
        low, high = rates.interval()
        assert np.all((low < rates.mean()) & (rates.mean() < high))


def test_identity_link_reports_boundary_status():
    fit = bb.fit_prior(successes=[0, 0, 1, 30, 45], trials=50, covariates={"x": range(5)}, link="identity")
    assert fit.status == "boundary"


def test_indexing_and_pickling_keep_covariates():
    covariates = {"x": [[0, 1, 2], [3, 4, 9]]}
    rates = bb.shrink(
        successes=[[2, 19, 14], [45, 30, 0]], trials=[[60] * 3, [60, 60, 0]], covariates=covariates
    )
    assert rates[1, 2].mean() == approx_relative(rates.mean()[1, 2], 1e-12)
    assert rates[1, 2].mean() > 0.7 > rates.new_group.mean()
    assert rates[..., 1].interval()[0] == approx_relative(rates.interval()[0][:, 1], 1e-9)
    assert rates[0, 1].to_mixture().median() == approx_relative(rates.median()[0, 1], 0.01)
    assert np.array_equal(pickle.loads(pickle.dumps(rates)).mean(), rates.mean())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"covariates": [1, 2, 3]}, "must map names"),
        ({"covariates": {"x": [1, 2]}}, "shape of the counts"),
        ({"covariates": {"x": [1, 2, -np.inf]}}, "'x' must be finite"),
        ({"covariates": {"x": [1, 2, None]}}, "'x' must be"),
        ({"covariates": {"x": ["a", "b", np.nan]}}, "none missing"),
        ({"covariates": {"x": ["a"] * 3}}, "at least 2 levels"),
        ({"covariates": {"intercept": [1, 2, 3]}}, "must be unique"),
        ({"covariates": {"x": [1, 2, 3]}, "hyperprior": "gelman"}, "require the hyperprior 'scaled'"),
        ({"covariates": {"x": [1, 2, 3]}, "prior": bb.Beta(1, 1)}, "held fixed"),
        ({"link": "identity"}, "requires a covariate"),
        ({"link": "probit"}, "link must be"),
    ],
)
def test_shrink_rejects_invalid_covariates(arguments, message):
    with pytest.raises(ValueError, match=message):
        bb.shrink(successes=[1, 5, 9], trials=20, **arguments)


def test_trials_dependence_has_nominal_size_and_detects_trend():
    rng, p_values = np.random.default_rng(4), []
    trials = np.geomspace(2, 3000, 100).astype(int)
    for _ in range(200):
        rates = bb.shrink(successes=rng.binomial(trials, rng.beta(3, 12, 100)), trials=trials, method="fixed")
        p_values.append(rates.trials_dependence.p_value)
    assert 0.03 < np.mean(np.less(p_values, 0.1)) < 0.14

    means = special.expit(-0.3 * np.log(trials))
    counts = {"successes": rng.binomial(trials, rng.beta(40 * means, 40 * (1 - means))), "trials": trials}
    assert "more trials have lower rates" in str(bb.shrink(**counts))
    assert bb.shrink(**counts, covariates={"x": rng.normal(size=100)}).trials_dependence.z < -3
    assert bb.shrink(**counts, covariates={"size": np.log(trials)}).trials_dependence is None

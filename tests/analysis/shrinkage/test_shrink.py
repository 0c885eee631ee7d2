import json
import pickle

import numpy as np
import pytest
from cases import CASES, approx_relative
from hierarchical import QuadraturePosterior
from public_counts import read_baseball, read_hospitals, read_kidney_cancer, read_rat_tumors
from scipy import stats

import betabayes as bb
from betabayes.analysis.shrinkage.posteriors import select_by_fdr

RAT_TUMOR_COUNTS = next(case["input"] for case in CASES if case["kind"] == "fit_counts")


def simulate_counts(seed, group_count, alpha, beta, max_trials):
    rng = np.random.default_rng(seed)
    trials = rng.integers(0, max_trials, group_count)
    return {"successes": rng.binomial(trials, rng.beta(alpha, beta, group_count)), "trials": trials}


@pytest.mark.parametrize(
    ("counts", "logits", "log_concentrations"),
    [
        (RAT_TUMOR_COUNTS, (-3.2, -0.4, 14), (-1, 30, 44)),
        ({"successes": [0] * 18 + [1, 40], "trials": [50] * 20}, (-14, 6, 30), (-18, 14, 24)),
        (simulate_counts(1, 400, 6, 30, 40), (-2.1, -1.2, 12), (2, 26, 48)),
    ],
    ids=["rats", "tiny shape", "many_groups"],
)
def test_shrink_hierarchical_matches_brute_force(counts, logits, log_concentrations):
    rates, expected = (
        bb.shrink(**counts, hyperprior="gelman"),
        QuadraturePosterior(*counts.values(), logits, log_concentrations),
    )
    assert rates.method == "hierarchical"
    for group in (rates[0], rates[-1], rates[rates.order()[0]], rates.new_group):
        successes, failures = group.successes, group.trials - group.successes
        assert (group.mean(), group.std()) == approx_relative(
            expected.compute_moments(successes, failures), 1e-7
        )
        assert group.prob(below=0.2) == pytest.approx(expected.cdf(successes, failures, 0.2), abs=1e-7)
        for p, x in zip((0.025, 0.975, 0.5), (*group.interval(), group.median()), strict=True):
            assert expected.cdf(successes, failures, max(x, 1e-300)) == pytest.approx(p, abs=1e-7) or x == 0


def test_shrink_resolves_heavy_concentration_tail():
    """Without overdispersion, most priors on the grid are narrower than the posterior of their mean."""
    counts, median = {"successes": [4, 5, 6, 5, 4], "trials": [20] * 5}, 0.24
    logit = np.log(median / (1 - median))
    expected = QuadraturePosterior(*counts.values(), (-16, 16, 40), (-8, 44, 40), refinement_center=logit)
    rates = bb.shrink(**counts, hyperprior="gelman")
    assert (rates.status, rates.method, rates.prior) == ("no_spread", "hierarchical", None)
    assert rates.prob(below=median)[0] == pytest.approx(expected.cdf(4, 16, median), abs=1e-7)
    assert rates.new_group.prob(below=median) == pytest.approx(expected.cdf(0, 0, median), abs=1e-7)


@pytest.mark.parametrize("seed", range(30))
def test_shrink_is_symmetric_and_inverts_quantiles_for_extreme_counts(seed):
    rng = np.random.default_rng(seed)
    group_count, digits = rng.choice([2, 3, 8, 150]), rng.uniform(1, 9)
    trials = np.round(10 ** rng.uniform(rng.choice([0, digits]), digits, group_count)).astype(int)
    mean, concentration = 10 ** rng.uniform(0.5 - digits, -0.3), 10 ** rng.uniform(-1, 11)
    successes = rng.binomial(trials, rng.beta(mean * concentration, (1 - mean) * concentration, group_count))
    rates, mirrored = (bb.shrink(successes=s, trials=trials)[:3] for s in (successes, trials - successes))
    assert np.all(np.abs(1 - mirrored.mean() - rates.mean()) < 1e-6 * rates.std() + 1e-14)
    assert mirrored.std() == approx_relative(rates.std(), 1e-6)
    high = rates.interval(0.8)[1][0]
    assert not 1e-290 < high < 0.999 or rates.prob(above=high)[0] == approx_relative(0.1, 1e-8)


@pytest.mark.parametrize(("group_count", "method"), [(300, "hierarchical"), (60_000, "fixed")])
def test_shrink_auto_fixes_prior_only_below_error_limit(group_count, method):
    counts = simulate_counts(2, group_count, 4, 30, 300)
    automatic, hierarchical, fixed = (
        bb.shrink(**counts, method=name) for name in ("auto", "hierarchical", "fixed")
    )
    change = np.max(
        np.abs([fixed.mean() - hierarchical.mean(), fixed.std() - hierarchical.std()]) / hierarchical.std()
    )
    assert (automatic.method, automatic.fixing_error) == (method, approx_relative(change, 1e-9))
    assert (change <= 1e-3) == (method == "fixed")
    assert np.array_equal(automatic.mean(), (fixed if method == "fixed" else hierarchical).mean())
    assert method in str(automatic)


@pytest.mark.parametrize(
    ("alpha", "beta", "max_trials"), [(1e12, 2e13, 50_000), (300, 900, 400), (2, 9, 10**6)]
)
def test_shrink_interpolation_matches_direct_evaluation(alpha, beta, max_trials):
    rates = bb.shrink(**simulate_counts(6, 9000, alpha, beta, max_trials), method="hierarchical")
    indices = np.append(rates.order()[[0, -1]], np.arange(40))
    subset, threshold = rates[indices], rates.new_group.ppf(0.9)
    for compute_statistic in (lambda r: r.mean(), lambda r: r.interval()[1], lambda r: r.std()):
        assert np.all(
            np.abs(compute_statistic(rates)[indices] - compute_statistic(subset)) < 1e-8 * subset.std()
        )
    assert rates.prob(above=threshold)[indices] == pytest.approx(subset.prob(above=threshold), 1e-6, 1e-300)


@pytest.mark.parametrize(
    ("successes", "trials"),
    [([9e-9, 6e-6], [7, 2]), ([0.016, 0.009], [0.067, 0.031]), ([2e-5, 1e-5], [4e-5, 2e-5])],
)
def test_shrink_accepts_fractional_counts(successes, trials):
    rates = bb.shrink(successes=successes, trials=trials)
    assert rates.method == "hierarchical"
    assert bb.shrink(failures=successes, successes=np.subtract(trials, successes)).std() == approx_relative(
        rates.std(), 1e-6
    )


def test_shrink_with_prior_matches_conjugate_update():
    successes, trials = np.array([[0, 3], [0, 9.5]]), np.array([[0, 10], [7, 10]])
    rates = bb.shrink(successes=successes, trials=trials, prior=bb.Beta(2, 5))
    expected = stats.beta(2 + successes, 5 + trials - successes)
    assert (rates.method, rates.status) == ("fixed", "given")
    np.testing.assert_allclose(rates.interval(0.9), expected.interval(0.9), 1e-12)
    np.testing.assert_allclose([rates.mean(), rates.std()], [expected.mean(), expected.std()], 1e-14)
    np.testing.assert_allclose(rates.prob(above=0.2, below=0.4), expected.cdf(0.4) - expected.cdf(0.2), 1e-11)
    assert rates.order().tolist() == [3, 1, 0, 2]
    assert rates.new_group.mean() == approx_relative(2 / 7, 1e-15)


def test_fit_min_trials_excludes_small_groups_from_fit():
    counts = simulate_counts(3, 60, 4, 30, 300)
    is_fitted = counts["trials"] >= 100
    all_groups = bb.shrink(**counts, fit_min_trials=100)
    fitted_groups = bb.shrink(successes=counts["successes"][is_fitted], trials=counts["trials"][is_fitted])
    assert (len(all_groups), all_groups.fit) == (60, fitted_groups.fit)
    assert all_groups.mean()[is_fitted] == approx_relative(fitted_groups.mean(), 1e-7)


def test_method_fixed_is_hierarchical_without_fitted_prior():
    fixed, default = (bb.shrink(successes=[5, 9], trials=[50, 90], method=name) for name in ("fixed", "auto"))
    assert (fixed.method, fixed.status) == ("hierarchical", "no_spread")
    assert np.array_equal(fixed.interval(), default.interval())


def test_select_excludes_groups_without_trials():
    rates = bb.shrink(successes=[100, 100, 1, 0], trials=[100, 100, 1, 0])
    assert rates.prob(above=0.95)[3] > 0.95
    assert rates.select(above=0.95).tolist() == [True, True, True, False]
    assert rates.rank(above=0.95, fdr=0.05).selected.tolist() == [True, True, True, False]
    assert select_by_fdr([1.0, 0.92], [0, 5], 0.05).tolist() == [False, False]


def test_select_controls_false_discovery_rate():
    assert select_by_fdr([0.5, 0.99, 0.88, 1.0], [1] * 4, 0.05).tolist() == [False, True, True, True]
    assert select_by_fdr([1.0, 0.91, 0.91], [1] * 3, 0.05).tolist() == [True, False, False]
    assert not select_by_fdr([0.9, 0.2], [1] * 2, 0.05).any()

    rng = np.random.default_rng(4)
    true_rates = rng.beta(3, 12, 40_000)
    selected = bb.shrink(successes=rng.binomial(60, true_rates), trials=60).select(above=0.25, fdr=0.1)
    assert 0.07 < np.mean(true_rates[selected] <= 0.25) < 0.11


def test_result_is_immutable_and_serializable():
    successes = np.array([1.0, 9.0])
    rates = bb.shrink(successes=successes, trials=[10, 10])
    mean = rates.mean().tolist()
    successes[0] = rates.mean()[0] = 0
    with pytest.raises(ValueError, match="read-only"):
        rates.successes[0] = 0
    assert pickle.loads(pickle.dumps(rates)).mean().tolist() == mean
    assert json.loads(json.dumps(rates.to_dict(), allow_nan=False))["successes"] == [1, 9]
    assert "<table>" in rates._repr_html_()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "mcmc"}, "method must be"),
        ({"hyperprior": "flat"}, "hyperprior must be"),
        ({"hyperprior": "gelman", "method": "fixed"}, "has no hyperprior"),
        ({"prior": (1, 2)}, "prior must be one Beta"),
        ({"prior": bb.Beta(1, 2), "method": "hierarchical"}, "given prior is held fixed"),
        ({"fit_min_trials": 500}, "no group has 500 trials.*the maximum is 52"),
        ({"fit_min_trials": [1, 2]}, "one number"),
    ],
)
def test_shrink_rejects_invalid_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        bb.shrink(**RAT_TUMOR_COUNTS, **arguments)


@pytest.mark.parametrize(
    ("name", "read_counts"), [("rat_tumours", read_rat_tumors), ("surgical", read_hospitals)]
)
def test_shrink_matches_public_hierarchical_results(public_data, public_answers, name, read_counts):
    successes, trials = read_counts(public_data)
    rates, answers = (
        bb.shrink(successes=successes, trials=trials, hyperprior="gelman"),
        public_answers[name]["hierarchical"],
    )
    assert rates.new_group.mean() == approx_relative(answers["population_mean"], 1e-7)
    for key, expected in answers.items():
        if key.startswith("row_"):
            group = rates[int(key[4:]) - 1]
            assert (group.mean(), group.std()) == approx_relative((expected["mean"], expected["sd"]), 1e-7)
            for p, quantile in zip((0.025, 0.5, 0.975), expected.get("q025_q50_q975", ()), strict=False):
                assert group.ppf(p) == approx_relative(quantile, 1e-7)


def test_shrink_matches_public_rankings(public_data, public_answers):
    names, hits, at_bats = read_baseball(public_data)
    batters = bb.shrink(successes=hits, trials=at_bats, fit_min_trials=501, method="fixed")
    assert names[batters.order()[:5]].tolist() == [row["name"] for row in public_answers["lahman"]["top5"]]
    deaths, population = read_kidney_cancer(public_data)
    counties = bb.shrink(successes=deaths, trials=population, method="fixed")
    for rates, order, rows in [
        (batters, batters.order(), public_answers["lahman"]["top5"]),
        (batters, batters.order()[::-1], public_answers["lahman"]["bottom3"]),
        (counties, counties.order(), public_answers["kidney"]["top3"]),
    ]:
        for group, row in zip(rates[order], rows, strict=False):
            assert (group.mean(), *group.interval()) == approx_relative((row["mean"], *row["eti95"]), 1e-10)


@pytest.mark.parametrize(
    ("successes", "method"), [([1, 40, 90, 0], "auto"), ([1, 40, 90, 800], "auto"), ([1, 40, 90, 0], "fixed")]
)
def test_shrink_raises_when_fit_subset_gives_no_prior(successes, method):
    with pytest.raises(ValueError, match="no prior can be fitted to the groups with at least 500 trials"):
        bb.shrink(successes=successes, trials=[2, 100, 300, 800], fit_min_trials=500, method=method)


def test_fit_min_trials_accepts_counts_without_successes():
    rates = bb.shrink(successes=[0, 0], trials=[2, 800], fit_min_trials=500)
    assert (rates.method, rates.status) == ("hierarchical", "no_successes")
    assert rates.new_group
    assert repr(rates.new_group) == "<GroupPosteriors: 1 group>"


def test_no_spread_status_describes_fitted_groups_only():
    counts = {"successes": [30, 30, 9, 0], "trials": [100, 100, 11, 40], "fit_min_trials": 100}
    assert "The 2 largest groups vary no more than chance" in str(bb.shrink(**counts))


@pytest.mark.parametrize("successes", [3, [[1, 2], [9, 5]]])
def test_report_flattens_counts_of_any_shape(successes):
    rates, flat = (bb.shrink(successes=s, trials=10) for s in (successes, np.ravel(successes)))
    assert (str(rates), rates._repr_html_()) == (str(flat), flat._repr_html_())
    assert rates.take([]).mean().tolist() == []


@pytest.mark.parametrize("mirror", [False, True])
def test_shrink_interpolation_matches_direct_evaluation_for_rare_events(mirror):
    trials, events = np.arange(10, 60_010, 100), np.arange(600) % 300 == 0
    rates = bb.shrink(successes=trials - events if mirror else events, trials=trials)
    indices = [0, 1, 2, 17, 300, 599]
    subset = rates[indices]
    assert rates.std()[indices] == approx_relative(subset.std(), 1e-8)
    assert np.all(np.abs(np.array(rates.interval())[:, indices] - subset.interval()) < 1e-7 * subset.std())

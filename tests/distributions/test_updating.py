"""The four likelihoods, updating step by step, and evidence."""

import math
from fractions import Fraction

import numpy as np
import pytest
from cases import approx_relative
from scipy import stats

from betabayes import Beta, Mixture, bayes_factor, likelihood

PRIORS = [Beta(2, 3), Mixture([Beta(50, 50), Beta(0.5, 2)], weights=[0.8, 0.2])]


@pytest.mark.parametrize("prior", PRIORS)
def test_conjugate_likelihoods_give_same_posterior(prior):
    expected = prior.update(successes=4, failures=5)
    assert prior.observe([0, 0, 1, 1, 0, 1, 0, 0, 1]) == expected
    assert prior.observe([1, 2, 1], trials=3) == expected
    assert prior.observe_waits(trials=[3, 1, 2, 3]) == prior.observe_waits(failures=[2, 0, 1, 2]) == expected
    assert prior.observe_waits(trials=[4, 5], successes=2) == expected
    assert prior.observe_waits(failures=5, successes=4) == expected


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("seed", range(3))
def test_observe_is_invariant_to_order_and_batching(prior, seed):
    rng = np.random.default_rng(seed)
    outcomes, posterior = rng.random(300) < rng.random(), prior
    for batch in np.split(rng.permutation(outcomes), np.sort(rng.integers(0, 300, 12))):
        posterior = posterior.observe(batch)
    x = [0.1, 0.5, 0.9]
    assert posterior.logpdf(x) == approx_relative(prior.observe(outcomes).logpdf(x), 1e-11)
    assert prior.stepwise(outcomes)[-1].logpdf(x) == approx_relative(posterior.logpdf(x), 1e-11)


def test_stepwise_returns_posterior_after_each_step(textbook):
    steps = Beta(1, 1).stepwise([0, 1, 1, 0])
    assert steps == Beta([1, 2, 3, 3], [2, 2, 2, 3])
    assert steps[0].cdf(0.5) == approx_relative(textbook["coin_tosses"]["after_tails"]["p_below_half"], 1e-14)
    assert Beta([1, 10], 1).stepwise(successes=[3, 0], trials=5) == Beta([[4, 4], [13, 13]], [3, 8])
    assert Beta(1, 1).stepwise([]).shape == (0,)


@pytest.mark.parametrize("forget", [1e-9, 0.05, 1])
def test_stepwise_discounts_data_but_not_prior(forget):
    success_counts, failure_counts = np.random.default_rng(1).integers(0, 9, (2, 777))
    totals, expected = np.zeros(2), []
    for step in zip(success_counts, failure_counts, strict=True):
        totals = (1 - forget) * totals + step
        expected.append(totals + np.array([2, 3]))
    steps = Beta(2, 3).stepwise(successes=success_counts, failures=failure_counts, forget=forget)
    assert np.transpose([steps.alpha, steps.beta]) == approx_relative(np.array(expected), 1e-12)


def test_likelihood_matches_binomial_pmf(textbook):
    assert likelihood(0.3, successes=14, trials=41) == approx_relative(
        textbook["r_functions"]["dbinom(14,41,0.3)"], 1e-12
    )
    rates, counts = np.array([[0], [1e-5], [0.4], [1]]), np.arange(6)
    assert likelihood(rates, successes=counts, trials=5) == approx_relative(
        stats.binom.pmf(counts, 5, rates), 1e-13
    )
    assert likelihood(1e-20, successes=0, trials=10, log=True) == approx_relative(-1e-19, 1e-15)
    assert likelihood([0, 0.3, 1], successes=0, trials=0).tolist() == [1, 1, 1]


def test_email_example_matches_textbook(textbook):
    email_example = textbook["conversion_rates"]["email"]
    assert Beta(1, 41).predictive(trials=5).sf(1) == approx_relative(
        email_example["prior_predictive_p_2_or_more_of_5"], 1e-12
    )
    rates = np.linspace(0, 1, 11)
    densities = likelihood(rates, successes=2, trials=5) / Beta(1, 1).marginal_likelihood(
        successes=2, trials=5
    )
    assert densities == approx_relative(stats.beta.pdf(rates, 3, 4), 1e-13)
    assert rates[densities.argmax()] == email_example["true_normalised_likelihood"]["peak"]


def test_bayes_factor_matches_closed_forms():
    data = {"successes": 20, "trials": 22}
    expected_factor = Fraction(2**22, 23 * math.comb(22, 20))
    assert bayes_factor(Beta(1, 1), 0.5, **data) == approx_relative(float(expected_factor), 1e-13)
    assert bayes_factor(0.5, Beta(1, 1), **data, log=True) == approx_relative(
        -math.log(expected_factor), 1e-13
    )
    assert bayes_factor(Beta([2, 50], [2, 50]), Beta(1, 1), **data) == approx_relative(
        23 * stats.betabinom.pmf(20, 22, [2, 50], [2, 50]), 1e-11
    )
    expected_mixture_factor = 0.9 * bayes_factor(Beta(2, 2), 0.5, **data) + 0.1 * float(expected_factor)
    assert bayes_factor(Beta(2, 2).robust(0.1), 0.5, **data) == approx_relative(
        expected_mixture_factor, 1e-13
    )
    assert bayes_factor(Beta(1, 1), 0.5, successes=10**6, failures=0) == math.inf


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Beta(1, 1).observe_waits(), "either trials, which count the successes, or failures"),
        (lambda: Beta(1, 1).observe_waits(trials=[3, 0]), "at least 1, not 0; did you mean failures"),
        (lambda: Beta(1, 1).observe([4], trials=3), "cannot exceed"),
        (lambda: Beta(1, 1).stepwise(), "give either outcomes"),
        (lambda: Beta(1, 1).stepwise([1, 2]), "0 or 1"),
        (lambda: Beta(1, 1).stepwise([1], forget=5), "forget must be from 0 to 1"),
        (lambda: likelihood(1.5, successes=1, trials=2), "rate must be a probability"),
        (lambda: bayes_factor(0, 1, successes=1, trials=2), "impossible at both"),
    ],
)
def test_invalid_input_raises_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()

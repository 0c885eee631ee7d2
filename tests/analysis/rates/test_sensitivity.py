import pytest
from scipy import stats

import betabayes as bb
from betabayes.analysis.priors.prior import JEFFREYS
from betabayes.analysis.rates.sensitivity import find_prior_sensitivity


def find_sensitivity(successes, trials, **options):
    return find_prior_sensitivity(bb.estimate_rates(successes=successes, trials=trials, **options))


def test_sensitivity_is_none_for_large_and_empty_groups():
    assert find_sensitivity([36, 0], [60, 0], hdi=True) is None


def test_sensitivity_identifies_most_changed_group():
    alternative, changed_count, index = find_sensitivity([360, 1, 0], [600, 20, 100])
    assert (alternative.prior, changed_count, index) == (JEFFREYS, 2, 2)
    assert alternative.high[2] == pytest.approx(stats.beta.ppf(0.975, 0.5, 100.5))


def test_sensitivity_detects_concentrated_prior():
    assert find_sensitivity(36, 60, prior=bb.Beta(100, 100)) is not None


def test_sensitivity_detects_reversed_requirement_despite_small_shift():
    bound = (stats.beta.ppf(0.05, 901, 101) + stats.beta.ppf(0.05, 900.5, 100.5)) / 2
    assert find_sensitivity(900, 1000) is None
    assert find_sensitivity(900, 1000, require_above=bound) is not None

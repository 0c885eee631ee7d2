"""The planned-looks rule, against enumeration, published bounds and simulation."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from betabayes.analysis.planning import conditional_pmf
from betabayes.analysis.planning.error_spending import apply_error_spending


def test_single_look_is_fishers_exact_test():
    tables = np.array(list(product(range(13), range(21))))
    decision = apply_error_spending(tables[:, None], np.tile([12, 20], (len(tables), 1, 1)), planned_looks=1)
    null = stats.hypergeom(32, tables.sum(1), 20)
    expected = np.select([null.sf(tables[:, 1] - 1) < 0.025, null.cdf(tables[:, 1]) < 0.025], [1, 0], -1)
    np.testing.assert_array_equal(decision.winner, expected)


def test_large_counts_reproduce_lan_demets_pocock_bounds():
    decision = apply_error_spending(np.full((5, 2), 3e8), np.full((5, 2), 1e9), planned_looks=5)
    expected = [2.4380, 2.4268, 2.4101, 2.3966, 2.3859]
    np.testing.assert_allclose(decision.upper_z_bounds[:, 1], expected, atol=3e-4)
    np.testing.assert_allclose(-decision.lower_z_bounds[:, 1], expected, atol=3e-4)


def test_error_rate_given_margins_is_within_spending_function():
    trials, totals = np.array([[40, 10], [30, 30], [15, 45]]), np.array([9, 20, 25])
    treatment = np.array(list(product(range(10), range(21), range(10, 26))))
    probabilities = stats.hypergeom.pmf(treatment, trials.sum(1), totals, trials[:, 1]).prod(1)
    successes = np.stack([totals - treatment, treatment], -1)
    decision = apply_error_spending(successes, np.broadcast_to(trials, successes.shape), planned_looks=3)
    budgets = 0.025 * np.log1p((np.e - 1) * np.arange(1, 4) / 3)
    for outcome in (-1, 1):
        spent = probabilities @ (decision.outcomes[..., 1] == outcome)
        assert np.all(spent <= budgets)
        # The last bound is tight: one more count would exceed the budget.
        is_undecided, extremity = decision.outcomes[:, -1, 1] == 0, outcome * treatment.sum(1)
        is_next_count = is_undecided & (extremity == extremity[is_undecided].max())
        assert spent[-1] + probabilities[is_next_count].sum() > budgets[-1]


def test_later_dates_do_not_change_earlier_looks():
    rng = np.random.default_rng(1)
    trials = rng.integers(0, 10 ** rng.integers(1, 8, (12, 1)), (12, 3))
    successes = rng.binomial(trials, 0.3)
    final = apply_error_spending(successes, trials, planned_looks=10)
    for count in range(1, 12):
        partial = apply_error_spending(successes[:count], trials[:count], planned_looks=10)
        np.testing.assert_array_equal(partial.upper_z_bounds, final.upper_z_bounds[:count])
        np.testing.assert_array_equal(partial.outcomes, final.outcomes[:count])
    assert np.isnan(final.upper_z_bounds[10:]).all()


@pytest.mark.parametrize(
    ("trials", "rates", "min_rate"),
    [
        (np.full((10, 2), 500), 0.1, 0.035),
        (np.outer(2 ** np.arange(6), [50, 50]), 0.1, 0.035),
        (np.array([[900, 100]] * 4 + [[500, 500]] * 4), np.linspace(0.03, 0.2, 8)[:, None], 0.035),
        (np.tile([9000, 1000], (8, 1)), 0.0005, 0.01),
        (np.full((5, 5), 300), 0.1, 0.012),
    ],
    ids=["steady", "doubling", "ramp-up with drift", "rare events", "five arms"],
)
def test_simulated_false_winner_rate_is_at_most_five_percent(trials, rates, min_rate):
    trials = np.broadcast_to(trials, (3000, *trials.shape))
    successes = np.random.default_rng(2).binomial(trials, rates)
    decision = apply_error_spending(successes, trials, planned_looks=trials.shape[1])
    assert min_rate < np.mean(decision.winner >= 0) < 0.05 + 2 * np.sqrt(0.05 * 0.95 / 3000)


def test_simpson_reversal_names_no_winner():
    decision = apply_error_spending([[900, 100], [50, 450]], [[9000, 1000], [1000, 9000]], planned_looks=2)
    assert (decision.winner, decision.look_index) == (-1, -1)
    np.testing.assert_allclose(decision.z_scores[:, 1], 0.0, atol=1e-12)


def test_control_wins_once_every_treatment_has_lost():
    successes, trials = np.array([[20, 100, 100], [100, 100, 20]]), np.full((2, 3), 1000)
    decision = apply_error_spending(successes, trials, planned_looks=4, control=1)
    assert (decision.winner, decision.look_index) == (1, 1)
    assert decision.outcomes.tolist() == [[-1, 0, 0], [-1, 0, -1]]
    reflected = apply_error_spending(successes, trials, planned_looks=4, control=1, lower_is_better=True)
    assert (reflected.winner, reflected.look_index) == (0, 0)


@pytest.mark.parametrize(("successes", "trials"), [([0, 0], [0, 0]), ([0, 0], [9, 9]), ([9, 0], [9, 0])])
def test_uninformative_dates_name_no_winner(successes, trials):
    decision = apply_error_spending([successes] * 3, [trials] * 3, planned_looks=3)
    assert decision.winner == -1
    assert np.isnan(decision.z_scores).all()


def test_coarse_grid_matches_integer_grid(monkeypatch):
    trials = np.array([[3e6, 1e6], [10, 1e6], [4e6, 9e6], [500, 500]])
    coarse = apply_error_spending(trials // 5, trials, planned_looks=4)
    monkeypatch.setattr(conditional_pmf, "_MAX_SD_IN_STEPS", 1e6)
    exact = apply_error_spending(trials // 5, trials, planned_looks=4)
    np.testing.assert_allclose(coarse.upper_z_bounds, exact.upper_z_bounds, atol=4e-3)


def test_negative_failures_raise():
    with pytest.raises(ValueError, match="successes from 0 to the trials"):
        apply_error_spending([[5, 5]], [[3, 9]], planned_looks=2)

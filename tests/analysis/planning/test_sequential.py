import numpy as np
import pytest
from cases import approx_relative
from scipy import stats
from win_enumeration import enumerate_wins_by_look

import betabayes as bb


@pytest.mark.parametrize(
    ("rates", "looks", "threshold", "prior"),
    [
        ((0.5, 0.5), [(1, 1), (2, 2), (3, 3)], 0.95, (1, 1)),  # 2 of 2 against 0 of 2 is exactly 95%
        ((0.2, 0.35), [(10, 30), (10, 30), (50, 60), (140, 70)], 0.9, (0.5, 0.5)),
        ((0.02, 0.02), [(0, 5), (3, 150), (9, 400)], 0.8, (1, 1)),
        ((0.01, 0.01), [(0, 300), (4, 600), (6, 900)], 0.9, (0.5, 0.5)),
        ((0.99, 0.9), [(40, 40), (80, 80)], 0.999, (0.01, 0.01)),
        ((0.2, 0.3), [(40, 70)], 0.9, (1, 1)),
        ((0.0, 1.0), [(1, 1), (4, 4)], 0.99, (2, 30)),
    ],
)
def test_stopping_rates_match_enumeration(rates, looks, threshold, prior):
    result = bb.decision_rates(rates=rates, looks=looks, threshold=threshold, prior=bb.Beta(*prior))
    expected = enumerate_wins_by_look(rates, looks, threshold, bb.Beta(*prior))
    np.testing.assert_allclose(result.wins_by_look, expected, atol=1e-12)
    assert result.method == "exact"


def test_false_winner_rate_matches_reference_for_20_looks(public_answers):
    result = bb.decision_rates(rates=(0.19, 0.19), looks=range(250, 5001, 250), threshold=0.95)
    assert result.stopped_by_look == approx_relative(public_answers["peeking"]["by_look"], 1e-9)


def test_calibration_finds_lowest_valid_threshold():
    looks = [(100, 200), (200, 400), (300, 600), (400, 800)]
    result = bb.decision_rates(rates=(0.1, 0.1), looks=looks, false_winners=0.05)
    lower_threshold = bb.decision_rates(
        rates=(0.1, 0.1), looks=looks, threshold=1 - 1.02 * (1 - result.threshold)
    )
    assert result.stopped_by_look[-1] <= 0.05 < lower_threshold.stopped_by_look[-1]
    assert (
        bb.decision_rates(rates=(0.06, 0.12), looks=looks, false_winners=0.05).threshold == result.threshold
    )


@pytest.mark.parametrize(("looks", "critical"), [(2, 2.178), (5, 2.413), (20, 2.672)])
def test_calibration_matches_pocock_boundaries_for_large_counts(looks, critical):
    """Pocock (1977), for equal looks and a two-sided error rate of 5%."""
    result = bb.decision_rates(rates=(0.3, 0.3), looks=10**8 * np.arange(1, looks + 1), false_winners=0.05)
    assert result.method == "normal"
    assert "normal limit" in str(result)
    assert stats.norm.ppf(result.threshold) == pytest.approx(critical, abs=0.003)


def test_normal_method_approximates_exact_method():
    looks = [(3000, 9000), (3000, 9000), (9000, 20000), (20000, 30000)]
    exact, normal = (
        bb.decision_rates(rates=(0.3, 0.305), looks=looks, threshold=0.97, method=method)
        for method in ("exact", "normal")
    )
    np.testing.assert_allclose(normal.wins_by_look, exact.wins_by_look, atol=1e-3)


@pytest.mark.parametrize(
    ("rates", "looks", "prior"),
    [
        ((0.02, 0.02), [10, 100, 1000, 10_000, 100_000, 200_000], None),
        ((0.02, 0.021), [(0, 50), (5, 100), (1000, 3000), (100_000, 300_000), (100_000, 300_000)], None),
        # Under this prior, an arm with no trials can win at the first look.
        (
            (0.02, 0.021),
            [(0, 50), (5, 100), (1000, 3000), (100_000, 300_000), (100_000, 300_000)],
            bb.Beta(2, 2),
        ),
    ],
)
def test_hybrid_method_keeps_early_looks_exact(rates, looks, prior, monkeypatch):
    arguments = {"rates": rates, "looks": looks, "threshold": 0.95, "prior": prior}
    exact = bb.decision_rates(**arguments, method="exact")
    monkeypatch.setattr("betabayes.analysis.planning.sequential._MAX_AUTO_LATTICE_SIZE", 10**5)
    monkeypatch.setattr("betabayes.analysis.planning.stopping_probabilities._MAX_HYBRID_LATTICE_SIZE", 10**5)
    hybrid = bb.decision_rates(**arguments)
    assert hybrid.method == "normal"
    assert hybrid.wins_by_look[:, :3] == pytest.approx(exact.wins_by_look[:, :3], abs=1e-12)
    assert hybrid.wins_by_look == pytest.approx(exact.wins_by_look, abs=1e-3)


def test_degenerate_rates_use_exact_method():
    result = bb.decision_rates(rates=(0, 1), looks=[100], threshold=0.95, method="normal")
    assert (result.method, result.stopped_by_look[0]) == ("exact", pytest.approx(1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rates": (0.1, 0.1), "looks": [200, 100], "threshold": 0.9}, "must not decrease"),
        ({"rates": (0.1, 0.1), "looks": [100]}, "either threshold"),
        ({"rates": (0.1, 0.1), "looks": [1e9], "threshold": 0.9, "method": "exact"}, "up to"),
    ],
)
def test_decision_rates_rejects_invalid_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        bb.decision_rates(**arguments)


@pytest.mark.parametrize(
    ("rates", "sizes", "prior"),
    [
        ((0.02, 0.021), (100_000, 300_000), None),
        ((0.5, 0.51), (10_000, 10_000), None),
        ((0.002, 0.003), (200_000, 20_000), bb.Beta(0.5, 0.5)),
        ((0.1, 0.11), (20_000, 20_000), bb.Beta(100, 900).robust(0.2)),
    ],
)
def test_normal_method_corrects_skewness_and_continuity(rates, sizes, prior):
    exact, normal = (
        bb.decision_rates(rates=rates, looks=[sizes], threshold=0.95, prior=prior, method=method)
        for method in ("exact", "normal")
    )
    np.testing.assert_allclose(normal.wins_by_look, exact.wins_by_look, atol=3e-4)

import numpy as np
import pytest
from cases import approx_relative
from scipy import stats
from win_enumeration import compute_win_masks

import betabayes as bb


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_chance_of_win_matches_enumeration(lower_is_better):
    old, new, sizes = bb.Beta(37, 25), bb.Beta(4.5, 1.5), (60, 90)
    joint_pmf = np.outer(
        *(
            stats.betabinom.pmf(range(n + 1), n, arm.alpha, arm.beta)
            for arm, n in zip((old, new), sizes, strict=True)
        )
    )
    expected = [joint_pmf[mask].sum() for mask in compute_win_masks(old, new, sizes, 0.9)]
    result = bb.chance_of_win(
        {"old": old, "new": new}, more_trials=sizes, threshold=0.9, lower_is_better=lower_is_better
    )
    assert list(result.prob_win.values()) == approx_relative(expected[:: -1 if lower_is_better else 1], 1e-10)
    assert result.to_dict()["prob_undecided"] == approx_relative(1 - sum(expected), 1e-10)


def test_chance_of_win_rejects_array_valued_arm():
    with pytest.raises(ValueError, match="arm 'B' must be one Beta"):
        bb.chance_of_win([bb.Beta(1, 2), bb.Beta([1, 2], 3)], more_trials=10)


def test_chance_of_win_with_mixtures_matches_enumeration():
    old, new = bb.Beta(30, 70).robust(0.2), bb.Mixture([bb.Beta(0.5, 0.5), bb.Beta(900, 100), bb.Beta(5, 9)])
    joint_pmf = np.outer(old.predictive(trials=30).pmf(range(31)), new.predictive(trials=45).pmf(range(46)))
    expected = [joint_pmf[mask].sum() for mask in compute_win_masks(old, new, (30, 45), 0.9)]
    result = bb.chance_of_win([old, new], more_trials=(30, 45), threshold=0.9)
    assert list(result.prob_win.values()) == approx_relative(expected, 1e-10)


@pytest.mark.parametrize(
    ("arms", "sizes"),
    [
        ([bb.Beta(2, 2), bb.Beta(2, 2)], (300_000, 300_000)),
        ([bb.Beta(3701, 2501), bb.Beta(421, 261)], (1_000_000, 400_000)),
        ([bb.Beta(3700, 2500).robust(1e-15), bb.Beta(4000, 2700)], (50_000, 70_000)),
    ],
)
def test_expansion_matches_exact_recurrence(arms, sizes, monkeypatch):
    interpolated = bb.chance_of_win(arms, more_trials=sizes)
    for name in ("_BETA_BLOCK_SIZE", "_MIXTURE_BLOCK_SIZE"):
        monkeypatch.setattr(f"betabayes.analysis.planning.decision_boundary.{name}", 10**8)
    exact = bb.chance_of_win(arms, more_trials=sizes)
    assert list(interpolated.prob_win.values()) == pytest.approx(list(exact.prob_win.values()), abs=1e-9)

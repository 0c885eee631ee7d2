import json

import numpy as np
import pytest
from cases import approx_relative
from matplotlib.figure import Figure
from monitoring_cases import convert_tables, parametrize_monitoring_cases
from scipy import stats

import betabayes as bb
from betabayes.analysis.monitoring.split import find_split_change, find_split_mismatch

WIN, LOSS, TIE = (50, 1000, 110, 1000), (110, 1000, 50, 1000), (50, 1000, 50, 1000)


def monitor_arrays(successes, trials, **options):
    """Monitor arrays of shape (looks, arms), whose arms are named by index."""
    trials = np.broadcast_to(trials, successes.shape)
    return bb.monitor_experiment(
        successes=dict(enumerate(successes.T)), trials=dict(enumerate(trials.T)), **options
    )


@parametrize_monitoring_cases("anytime_comparison")
def test_reference_e_values_and_bounds(inputs, expected):
    result = bb.monitor_experiment(**convert_tables(inputs["tables"]))
    assert result.e_value["B"] == approx_relative(expected["e_values"], 1e-9)
    bounds = [bound[-1] for bound in result.odds_ratio_interval("B")]
    assert bounds == approx_relative(expected["odds_ratio_bounds"], 1e-9)
    crossings = np.flatnonzero(np.greater(expected["e_values"], 20))
    assert (result.winner, result.decided_at) == (("B", crossings[0]) if crossings.size else (None, None))


def test_e_value_has_mean_one_under_equal_rates():
    successes = np.arange(8)
    tables = [(7 - count, 12, count, 9) for count in successes]
    e_values = [bb.monitor_experiment(**convert_tables([t]), effect_sd=1.5).e_value["B"][0] for t in tables]
    assert stats.hypergeom.pmf(successes, 21, 9, 7) @ e_values == approx_relative(1.0, 1e-10)


@pytest.mark.parametrize("options", [{}, {"planned_looks": 12}, {"margin": "1pt"}, {"cumulative": True}])
def test_rerun_never_changes_earlier_looks(options):
    trials = np.outer(1.5 ** np.arange(10) * 100, [1, 1, 1]).astype(int)
    trials[:7, 2] = 0  # This arm starts late.
    successes = np.random.default_rng(3).binomial(trials, [0.1, 0.17, 0.1])
    if options.get("cumulative"):
        successes, trials = successes.cumsum(0), trials.cumsum(0)
    final = monitor_arrays(successes, trials, **options)
    assert final.winner == 1
    for stop in range(1, 10):
        result = monitor_arrays(successes[:stop], trials[:stop], **options)
        assert result.decided_at == (final.decided_at if stop > final.decided_at else None)
        assert result.odds_ratio_interval(1)[0] == approx_relative(
            final.odds_ratio_interval(1)[0][:stop], 1e-9
        )


@pytest.mark.parametrize("options", [{}, {"planned_looks": 8}, {"cumulative": True}])
def test_false_winner_rate_in_ramp_up_with_drift(options):
    trials = np.repeat([[9000, 1000], [5000, 5000]], 4, axis=0)
    draws = np.random.default_rng(4).binomial(trials, np.linspace(0.03, 0.09, 8)[:, None], (100, 8, 2))
    if options.get("cumulative"):
        draws, trials = draws.cumsum(1), trials.cumsum(0)
    winners = [monitor_arrays(draw, trials, **options).winner for draw in draws]
    assert len(winners) - winners.count(None) <= stats.binom.ppf(0.99, 100, 0.05)


@pytest.mark.parametrize(("rate", "size"), [(0.05, 10), (0.9, 200)])
def test_false_noninferiority_rate_at_margin(rate, size):
    draws = np.random.default_rng(5).binomial(size, [rate, rate - 0.03], (100, 30, 2))
    claims = [
        monitor_arrays(draw, size, margin="3pt").difference_interval(1)[0].max() > -0.03 for draw in draws
    ]
    assert sum(claims) <= 5


@pytest.mark.parametrize("options", [{}, {"planned_looks": 5}])
@pytest.mark.parametrize("tables", [[WIN, LOSS, LOSS], [(50, 1000, 300, 1000), LOSS]])
def test_contradicted_decision_is_kept_and_flagged(options, tables):
    result = bb.monitor_experiment(**convert_tables(tables), **options)
    assert (result.winner, result.decided_at, result.is_contradicted) == ("B", 0, True)
    assert result.get_decisions()[0].winner is None
    assert "B beat A at look 1" in str(result)
    assert "later data contradict" in str(result)
    assert not bb.monitor_experiment(**convert_tables([WIN, TIE]), **options).is_contradicted


def test_margin_and_direction():
    def decide(tables, **options):
        result = bb.monitor_experiment(**convert_tables(tables), **options)
        return result.verdict, result.winner, result.get_decisions()[0].noninferior

    assert decide([WIN] * 3, lower_is_better=True) == ("winner", "A", [])
    assert decide([WIN] * 3, margin="2pt") == ("winner", "B", ["B"])
    assert decide([WIN] * 3, margin="6pt") == ("undecided", None, ["B"])
    assert decide([LOSS] * 3, margin="10%", lower_is_better=True) == ("winner", "B", ["B"])
    assert decide([TIE] * 9, margin="2pt") == ("equivalent", None, ["B"])


def test_error_rate_is_shared_among_treatments():
    successes = np.array([[43, 79, 43, 43]])
    pair, all_arms = monitor_arrays(successes[:, :2], 890), monitor_arrays(successes, 890)
    assert 20 < pair.e_value[1][0] < 60
    assert all_arms.e_value[1] == approx_relative(pair.e_value[1], 1e-12)
    assert (pair.winner, all_arms.winner) == (1, None)
    assert monitor_arrays(np.array([[150, 50, 150], [150, 50, 20]]), 1000).decided_at == 1


def test_snapshots_are_single_tables_and_skip_missing_dates():
    tables = [(40, 1000, 50, 1000), (95, 1500, 0, 0), (150, 1500, 170, 1500)]
    e_values = bb.monitor_experiment(**convert_tables(tables), cumulative=True).e_value["B"]
    first, last = (bb.monitor_experiment(**convert_tables([tables[i]])).e_value["B"][0] for i in (0, 2))
    assert e_values[:2] == approx_relative([first, first], 1e-10)
    complete = bb.monitor_experiment(**convert_tables(tables[::2]), cumulative=True)
    assert complete.e_value["B"] == approx_relative([first, last], 1e-10)


def test_snapshots_with_ramp_up_and_late_conversions_decide_nothing():
    tables = [(450, 9000, 50, 1000), (1500, 9500, 400, 6000)]
    result = bb.monitor_experiment(**convert_tables(tables), cumulative=True)
    assert result.winner is None
    assert "decide nothing" in result.notes[-1]


@pytest.mark.parametrize(
    "table",
    [(0, 0, 0, 0), (0, 9, 0, 9), (9, 9, 9, 9), (3, 9, 0, 0), (0, 1e14, 1e14, 1e14), (0.5, 9, 2.25, 9)],
)
@pytest.mark.parametrize("options", [{"margin": "1%"}, {"planned_looks": 2}, {"cumulative": True}])
def test_edge_counts_give_report_plot_and_strict_json(table, options):
    result = bb.monitor_experiment(**convert_tables([table] * 2), **options)
    assert result.winner == ("B" if table[2] == 1e14 else None)
    assert "nan" not in str(result)
    json.dumps(result.to_dict(), allow_nan=False)
    assert np.isfinite(bb.plot(result, Figure().add_subplot()).figure.axes[1].get_ylim()).all()


def test_split_checks_detect_one_bad_date_and_rarely_alarm():
    first_arms, shares = np.random.default_rng(6).binomial(2000, 0.5, (200, 60)), np.full(2, 0.5)
    tests = np.stack([first_arms, 2000 - first_arms], -1).astype(float)
    assert sum(find_split_mismatch(trials, shares) is not None for trials in tests) <= 5
    assert sum(find_split_change(trials) is not None for trials in tests) <= 5
    tests[0, 30:32] = [[1150, 850], [850, 1150]]  # The totals hide these dates.
    assert find_split_mismatch(tests[0], shares)[:2] == (30, 2)
    assert find_split_mismatch(np.tile([1020.0, 980.0], (60, 1)), shares).is_running_total


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"planned_looks": 0}, "planned_looks must be"),
        ({"planned_looks": 3, "margin": 0.01}, "no margin"),
        ({"cumulative": True}, "'B' falls from 110 of 1,000 to 50 of 1,000"),
    ],
)
def test_invalid_arguments_raise(options, message):
    with pytest.raises(ValueError, match=message):
        bb.monitor_experiment(**convert_tables([WIN, LOSS]), **options)


@pytest.mark.parametrize(
    ("late_successes", "is_met", "phrase"),
    [(400, False, "contradict"), (195, False, "before 2 started"), (50, True, "beats every other arm")],
)
def test_control_must_beat_late_arm_to_pass_gate(late_successes, is_met, phrase):
    successes = np.array([[200, 100, 0], [200, 100, late_successes]])
    result = monitor_arrays(successes, 2000 * (successes > 0))
    assert (result.winner, result.decided_at) == (0, 0)
    assert bb.check_requirements(result, win=0).is_met == is_met
    assert phrase in result.to_report().verdict[0]


@pytest.mark.parametrize("successes", [0, 1000])
def test_equal_outcomes_do_not_contradict_equivalence(successes):
    result = monitor_arrays(np.full((3, 2), successes), 1000, margin="1pt")
    assert (result.verdict, result.is_contradicted) == ("equivalent", False)
    assert bb.check_requirements(result, noninferior=True)
    assert "do not compare" not in str(result)


@pytest.mark.parametrize(("late_successes", "is_met"), [(320, True), (900, False)])
def test_first_winner_fails_gate_once_another_arm_is_clearly_better(late_successes, is_met):
    successes = np.array([[200, 300, 0], [200, 300, late_successes]])
    result = monitor_arrays(successes, 2000 * (successes > 0))
    assert (result.winner, result.decided_at) == (1, 0)
    assert bb.check_requirements(result, win=1).is_met == is_met
    assert ("larger effect for 2" in str(result)) != is_met

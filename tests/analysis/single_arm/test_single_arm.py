import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

import betabayes as bb

REFERENCE_PATH = Path(__file__).parents[2] / "reference" / "single_arm.json"
CASES = {case["kind"]: case for case in json.loads(REFERENCE_PATH.read_text(encoding="utf-8"))}
ALPHAS, BETAS, WEIGHTS = np.array([[12.0, 1.0], [30.0, 1.0], [0.8, 0.2]])
MIXTURE = bb.Mixture(bb.Beta(ALPHAS, BETAS), WEIGHTS)


def compute_mixture_weights(successes, trials):
    log_evidence = special.betaln(ALPHAS + successes, BETAS + trials - successes) - special.betaln(
        ALPHAS, BETAS
    )
    return special.softmax(np.log(WEIGHTS) + log_evidence)


def test_predictive_probability_matches_reference():
    arguments, expected = (
        CASES["predictive_probability"]["input"],
        CASES["predictive_probability"]["expected"],
    )
    ((weight, alpha, beta),) = arguments["prior"]
    for prior in (bb.Beta(alpha, beta), bb.Mixture([bb.Beta(alpha, beta)], [weight])):
        probability = bb.predict_trial_success(**arguments | {"prior": prior})
        assert probability == pytest.approx(expected["probability"], abs=1e-10)
        forecast = bb.forecast_trial(**arguments | {"prior": prior})
        assert forecast.further_successes_required == expected["further_successes_required"]


def test_predictive_probability_with_mixture_matches_enumeration():
    is_success = [
        compute_mixture_weights(count, 30) @ stats.beta.sf(0.3, ALPHAS + count, BETAS + 30 - count) > 0.9
        for count in range(6, 25)
    ]
    pmf = stats.betabinom.pmf(np.arange(19)[:, None], 18, ALPHAS + 6, BETAS + 6) @ compute_mixture_weights(
        6, 12
    )
    actual = bb.predict_trial_success(
        successes=6, trials=12, final_trials=30, null_rate=0.3, threshold=0.9, prior=MIXTURE
    )
    assert actual == pytest.approx(pmf[is_success].sum(), abs=1e-12)


@pytest.mark.parametrize(
    ("successes", "trials", "final_trials", "expected", "phrase"),
    [
        (0, 0, 0, 0.0, "cannot succeed"),
        (0, 0, 4, 0.2, "4 more successes"),
        (0, 30, 40, 0.0, "cannot succeed"),
        (30, 30, 30, 1.0, "whatever"),
        (30, 30, 40, 1.0, "whatever"),
        (0, 0, 10**12, 0.5, "probability 50.0%"),
    ],
)
def test_forecast_handles_extreme_counts(successes, trials, final_trials, expected, phrase):
    forecast = bb.forecast_trial(successes=successes, trials=trials, final_trials=final_trials, null_rate=0.5)
    assert forecast.probability == pytest.approx(expected, abs=1e-5)
    assert phrase in str(forecast)


def test_probability_equal_to_threshold_is_not_success():
    forecast = bb.forecast_trial(successes=1, trials=1, final_trials=1, null_rate=0.5, threshold=0.75)
    assert (forecast.probability, forecast.required_successes) == (0.0, None)


def test_design_matches_reference():
    arguments, expected = CASES["single_arm_design"]["input"], CASES["single_arm_design"]["expected"]
    design = bb.design_single_arm(**arguments | {"prior": bb.Beta(*arguments["prior"])})
    assert design.futility_bounds.tolist() == expected["stop_at_or_below"]
    null = design.type_one_error, design.prob_early_stop, design.expected_trials
    target = design.power, design.prob_early_stop_at_target, design.expected_trials_at_target
    assert null == pytest.approx(list(expected["null"].values()), abs=1e-10)
    assert target == pytest.approx(list(expected["target"].values()), abs=1e-10)


def test_design_with_mixture_matches_enumeration():
    rule = {"final_trials": 12, "null_rate": 0.2, "threshold": 0.85, "prior": MIXTURE}
    design = bb.design_single_arm(**rule, first_look=3, target_rate=0.5, futility=0.15)
    expected_bounds = [
        sum(
            bb.predict_trial_success(successes=count, trials=size, **rule) < 0.15 for count in range(size + 1)
        )
        - 1
        for size in range(3, 13)
    ]
    assert design.futility_bounds.tolist() == expected_bounds
    stops = np.array(list(product((0, 1), repeat=12))).cumsum(1)[:, 2:] <= expected_bounds
    assert design.power == pytest.approx(np.mean(~stops.any(1)))
    assert design.expected_trials_at_target == pytest.approx(
        np.where(stops.any(1), stops.argmax(1) + 3, 12).mean()
    )


def test_design_without_futility_is_binomial_test():
    design = bb.design_single_arm(final_trials=500, null_rate=0.01, target_rate=0.03, futility=0)
    expected = stats.binom.sf(design.required_successes - 1, 500, [0.01, 0.03])
    assert [design.type_one_error, design.power] == pytest.approx(expected, abs=1e-12)
    assert design.expected_trials == 500


def test_demonstration_matches_reference():
    arguments, expected = CASES["demonstration_size"]["input"], CASES["demonstration_size"]["expected"]
    result = bb.plan_demonstration(**arguments | {"prior": bb.Beta(*arguments["prior"])})
    assert result.trials == expected["trials"]
    assert result.attained_probability == pytest.approx(expected["attained_probability"], abs=1e-10)


@pytest.mark.parametrize(("reliability", "failures"), [(0.9, 3), (0.999999, 0), (0.99, 10**6)])
def test_demonstration_size_is_smallest(reliability, failures):
    trials = bb.plan_demonstration(reliability=reliability, failures=failures, prior=bb.Beta(0.5, 0.5)).trials
    smaller, attained = stats.beta.sf(reliability, trials - failures + np.array([-0.5, 0.5]), failures + 0.5)
    assert smaller < 0.95 <= attained


def test_demonstration_accepts_tie_and_sufficient_prior():
    assert bb.plan_demonstration(reliability=0.5, probability=0.75).trials == 1
    assert bb.plan_demonstration(reliability=0.5, prior=bb.Beta(50, 1)).trials == 0


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (
            bb.forecast_trial,
            {"successes": 5, "trials": 4, "final_trials": 9, "null_rate": 0.2},
            "0 to 4, not 5",
        ),
        (
            bb.forecast_trial,
            {"successes": 1, "trials": 4, "final_trials": 3, "null_rate": 0.2},
            "final_trials",
        ),
        (bb.design_single_arm, {"final_trials": 9, "null_rate": 0.4, "target_rate": 0.2}, "above null_rate"),
        (bb.design_single_arm, {"final_trials": 10**6, "null_rate": 0.2, "target_rate": 0.4}, "20,000"),
        (bb.plan_demonstration, {"reliability": 1 - 1e-15, "failures": 9}, "the limit"),
    ],
)
def test_invalid_arguments_raise(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(**arguments)

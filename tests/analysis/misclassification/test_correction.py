"""`correct_misclassification`, against reference values and between its two methods."""

import numpy as np
import pytest
from dependent_cases import get_cases
from scipy import stats

import betabayes as bb
from betabayes.analysis.misclassification.model import MisclassificationModel

JUDGE = {"sensitivity": bb.Beta(47, 5), "specificity": bb.Beta(43, 9)}


@pytest.mark.parametrize("case", get_cases("imperfect_judge"))
def test_reference_cases(case):
    given, expected = case["input"], case["expected"]
    judge = {
        name: bb.Beta(1, 1).update(successes=given[f"{name}_counts"][0], trials=given[f"{name}_counts"][1])
        for name in JUDGE
    }
    rate = bb.correct_misclassification(positives=given["positives"], trials=given["trials"], **judge)
    assert rate.mean() == pytest.approx(expected["mean"], abs=1e-11)
    assert rate.ppf([0.025, 0.5, 0.975]) == pytest.approx(expected["quantiles"], abs=1e-11)
    assert rate.hdi() == pytest.approx(expected.get("shortest_interval_95", [0, rate.ppf(0.95)]), abs=1e-10)


@pytest.mark.parametrize(("positives", "negatives"), [(0, 0), (700, 300), (0, 3000), (50, 0), (20, 1980)])
@pytest.mark.parametrize(
    "shapes", [((47, 5), (43, 9)), ((51, 1), (51, 1)), ((50.5, 0.5), (20.5, 0.5)), ((9e6, 1e6), (8e6, 2e6))]
)
def test_quadrature_matches_the_exact_polynomial(positives, negatives, shapes):
    model = MisclassificationModel(float(positives), float(negatives), *shapes)
    logits = np.linspace(-15, 15, 61) + 0.2
    expected, actual = (
        np.exp(values - values.max())
        for values in (model.compute_log_likelihood(logits), model.integrate_log_likelihood(logits))
    )
    assert actual == pytest.approx(expected, abs=2e-7)


def test_huge_count_gives_the_limit_of_a_known_label_rate():
    rate = bb.correct_misclassification(positives=7e11, trials=1e12, **JUDGE)
    rng = np.random.default_rng(0)
    sensitivity, false_positive_rate = rng.beta(47, 5, 10**6), rng.beta(9, 43, 10**6)
    draws = (0.7 - false_positive_rate) / (sensitivity - false_positive_rate)
    weights = ((draws > 0) & (draws < 1)) / np.abs(sensitivity - false_positive_rate)
    assert rate.mean() == pytest.approx(np.average(draws, weights=weights), abs=2e-4)


def test_no_trials_give_the_prior():
    rate = bb.correct_misclassification(positives=0, trials=0, prior=bb.Beta(0.5, 7), **JUDGE)
    assert rate.ppf([1e-6, 0.5, 0.99]) == pytest.approx(stats.beta(0.5, 7).ppf([1e-6, 0.5, 0.99]), rel=1e-7)


def test_intervals_cover_with_fifty_calibration_labels():
    rng, tails = np.random.default_rng(1), []
    for _ in range(150):
        judge = {name: bb.Beta(1, 1).update(successes=rng.binomial(25, 0.9), trials=25) for name in JUDGE}
        tails.append(
            bb.correct_misclassification(positives=rng.binomial(200, 0.66), trials=200, **judge).cdf(0.7)
        )
    assert np.mean(np.abs(np.subtract(tails, 0.5)) < 0.475) >= 0.92


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"positives": 11}, "cannot exceed"),
        ({"positives": -1}, "positives"),
        ({"positives": [1, 2]}, "positives"),
        ({"trials": 1e13}, "at most"),
        ({"sensitivity": 0.9}, "one Beta"),
        ({"specificity": bb.Beta(1e12, 1)}, "shapes from"),
        ({"sensitivity": bb.Beta(4, 2), "specificity": bb.Beta(4, 2)}, "no better than chance"),
    ],
)
def test_invalid_arguments_raise(arguments, message):
    with pytest.raises(ValueError, match=message):
        bb.correct_misclassification(**({"positives": 3, "trials": 10} | JUDGE | arguments))

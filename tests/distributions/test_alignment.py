"""Arguments with mismatched labels are rejected, and masked values are missing."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import betabayes as bb
from betabayes import Beta, Mixture

LABELS = ["north", "south", "west"]
SMALL_COUNTS, LARGE_COUNTS, LOW_RATES, HIGH_RATES = [1, 2, 3], [10, 20, 30], [0.1, 0.2, 0.3], [0.6, 0.7, 0.8]


def compare_arms(control_alpha, treatment_alpha):
    return bb.compare({"A": Beta(control_alpha, 5), "B": Beta(treatment_alpha, 5)})


def make_mixture(alpha):
    return Mixture([Beta(alpha, 5), Beta(1, 1)])


# Each case is a function of two arrays, and valid values for them.
CASES = {
    "Beta": (lambda a, b: Beta(a, b).mean(), SMALL_COUNTS, LARGE_COUNTS),
    "list of arrays": (lambda a, b: Beta([a, b], 1).mean(), SMALL_COUNTS, LARGE_COUNTS),
    "log_beta": (bb.log_beta, SMALL_COUNTS, LARGE_COUNTS),
    "from_counts": (lambda a, b: Beta.from_counts(successes=a, trials=b).mean(), SMALL_COUNTS, LARGE_COUNTS),
    "from_past": (
        lambda a, b: Beta.from_past(successes=a, trials=9, discount=b).mean(),
        SMALL_COUNTS,
        LOW_RATES,
    ),
    "from_mean_sd": (lambda a, b: Beta.from_mean_sd(a, b).mean(), HIGH_RATES, LOW_RATES),
    "from_mean_weight": (lambda a, b: Beta.from_mean_weight(a, 9).cdf(b), HIGH_RATES, LOW_RATES),
    "from_mode_weight": (lambda a, b: Beta.from_mode_weight(a, b).mean(), LOW_RATES, LARGE_COUNTS),
    "from_mode_bound": (lambda a, b: Beta.from_mode_bound(a, below=b).mean(), LOW_RATES, HIGH_RATES),
    "from_interval": (lambda a, b: Beta.from_interval(a, b).mean(), LOW_RATES, HIGH_RATES),
    "from_quantiles": (lambda a, b: Beta.from_quantiles({0.1: a, 0.9: b}).mean(), LOW_RATES, HIGH_RATES),
    "update counts": (
        lambda a, b: Beta(1, 1).update(successes=a, failures=b).mean(),
        SMALL_COUNTS,
        LARGE_COUNTS,
    ),
    "update prior": (
        lambda a, b: Beta(a, 1).update(successes=1, trials=b).mean(),
        SMALL_COUNTS,
        LARGE_COUNTS,
    ),
    "posterior": (lambda a, b: Beta(1, 1).update(successes=a, trials=9).cdf(b), SMALL_COUNTS, LOW_RATES),
    "observe": (lambda a, b: Beta(1, 1).observe(a, trials=b).mean(), SMALL_COUNTS, LARGE_COUNTS),
    "observe_waits": (
        lambda a, b: Beta(1, 1).observe_waits(successes=a, trials=b).mean(),
        SMALL_COUNTS,
        LARGE_COUNTS,
    ),
    "stepwise": (lambda a, b: Beta(a, 1).stepwise([1, 0], forget=b).mean(), SMALL_COUNTS, LOW_RATES),
    "marginal": (
        lambda a, b: Beta(a, 1).marginal_likelihood(successes=1, trials=b),
        SMALL_COUNTS,
        LARGE_COUNTS,
    ),
    "robust": (lambda a, b: Beta(a, 1).robust(b).mean(), SMALL_COUNTS, LOW_RATES),
    "kl": (lambda a, b: Beta(a, 1).kl(Beta(b, 1)), SMALL_COUNTS, LARGE_COUNTS),
    "prob bounds": (lambda a, b: Beta(2, 2).prob(above=a, below=b), LOW_RATES, HIGH_RATES),
    "prob": (lambda a, b: Beta(a, 2).prob(above=b), SMALL_COUNTS, HIGH_RATES),
    "hdi": (lambda a, b: Beta(a, 2).hdi(b), LARGE_COUNTS, HIGH_RATES),
    "slice": (lambda a, b: Beta(a, 2)[1:].cdf(b[1:]), SMALL_COUNTS, HIGH_RATES),
    "Mixture weights": (lambda a, b: Mixture(Beta(a, 2), weights=b).mean(), SMALL_COUNTS, LOW_RATES),
    "Mixture components": (lambda a, b: Mixture([Beta(a, 2), Beta(b, 2)]).mean(), SMALL_COUNTS, LARGE_COUNTS),
    "Mixture update": (
        lambda a, b: make_mixture(a).update(successes=1, trials=b).mean(),
        SMALL_COUNTS,
        LARGE_COUNTS,
    ),
    "Mixture predictive": (
        lambda a, b: make_mixture(a).predictive(trials=9).pmf(b),
        LARGE_COUNTS,
        SMALL_COUNTS,
    ),
    "predictive": (lambda a, b: Beta(a, 2).predictive(trials=b).mean(), SMALL_COUNTS, LARGE_COUNTS),
    "predictive ppf": (lambda a, b: Beta(a, 2).predictive(trials=9).ppf(b), SMALL_COUNTS, LOW_RATES),
    "BetaBinomial": (lambda a, b: bb.BetaBinomial(a, 2, 2).cdf(b), LARGE_COUNTS, SMALL_COUNTS),
    "BetaNegativeBinomial": (
        lambda a, b: bb.BetaNegativeBinomial(a, b, 2).mean(),
        SMALL_COUNTS,
        LARGE_COUNTS,
    ),
    "likelihood": (lambda a, b: bb.likelihood(a, successes=b, trials=9), LOW_RATES, SMALL_COUNTS),
    "bayes_factor": (
        lambda a, b: bb.bayes_factor(Beta(a, 1), b, successes=1, trials=9),
        SMALL_COUNTS,
        LOW_RATES,
    ),
    "dbeta": (lambda a, b: bb.dbeta(a, b, 2), LOW_RATES, SMALL_COUNTS),
    "pbeta": (lambda a, b: bb.pbeta(a, 2, b), LOW_RATES, SMALL_COUNTS),
    "qbeta": (lambda a, b: bb.qbeta(0.5, a, b), LARGE_COUNTS, SMALL_COUNTS),
    "rbeta": (lambda a, b: bb.rbeta(3, a, b, rng=1), LARGE_COUNTS, SMALL_COUNTS),
    "compare": (lambda a, b: compare_arms(a, b).prob_best["B"], SMALL_COUNTS, LARGE_COUNTS),
    "difference": (lambda a, b: compare_arms(a, 2).difference("B").sf(b), SMALL_COUNTS, LOW_RATES),
    "lift": (lambda a, b: compare_arms(2, a).lift("B").prob(above=b), SMALL_COUNTS, LOW_RATES),
    "traffic_shares": (
        lambda a, b: bb.traffic_shares([Beta(a, 5), Beta(b, 5)])["A"],
        SMALL_COUNTS,
        LARGE_COUNTS,
    ),
    "shrink": (
        lambda a, b: bb.shrink(successes=a, trials=b, prior=Beta(1, 1)).mean(),
        SMALL_COUNTS,
        LARGE_COUNTS,
    ),
    "fit_prior": (lambda a, b: bb.fit_prior(successes=a, trials=b).mean, SMALL_COUNTS, LARGE_COUNTS),
    "fit_churn": (lambda a, b: bb.fit_churn(lifetimes=a, churned=b).observed, SMALL_COUNTS, [1, 1, 0]),
    "tally": (
        lambda a, b: bb.tally({"s": a, "n": b}, successes="s", trials="n").trials,
        SMALL_COUNTS,
        LARGE_COUNTS,
    ),
} | {
    f"{name} {method}": (
        lambda a, b, factory=factory, method=method: getattr(factory(a), method)(b),
        SMALL_COUNTS,
        LOW_RATES,
    )
    for name, factory in {"Beta": lambda alpha: Beta(alpha, 2), "Mixture": make_mixture}.items()
    for method in ("pdf", "logpdf", "cdf", "sf", "logcdf", "logsf", "ppf", "isf", "interval")
}


def make_data_array(values, labels):
    return xr.DataArray(values, coords={"region": labels})


@pytest.mark.parametrize("make_array", [pd.Series, make_data_array])
@pytest.mark.parametrize("case", CASES)
def test_align_labels_rejects_mismatched_labels(case, make_array):
    function, first, second = CASES[case]
    expected = function(np.array(first), np.array(second))
    np.testing.assert_equal(function(make_array(first, LABELS), make_array(second, LABELS)), expected)
    np.testing.assert_equal(function(make_array(first, LABELS), np.array(second)), expected)
    for labels in (LABELS[::-1], ["north", "south", "east"]):
        with pytest.raises(ValueError, match=r"labels of .*'south'.* differ at index"):
            function(make_array(first, LABELS), make_array(second, labels))


@pytest.mark.parametrize("case", CASES)
def test_masked_values_behave_as_nan(case):
    function, first, second = CASES[case]
    masked = np.ma.array(second, mask=[False, True, False])
    for argument in (masked, list(masked)):
        try:
            expected = function(np.array(first), masked.astype(float).filled(np.nan))
        except ValueError:
            with pytest.raises(ValueError, match=r"nan|empty"):
                function(np.array(first), argument)
        else:
            np.testing.assert_equal(function(np.array(first), argument), expected)


def test_masked_arrays_in_nested_lists_are_missing():
    masked = np.ma.array([1, 0, 1], mask=[False, False, True])
    with pytest.raises(ValueError, match=r"not nan \(at index \(1, 2\)\)"):
        Beta(1, 1).observe([[1, 1, 1], masked])
    np.testing.assert_equal(Beta(1, 1).cdf([(masked,)]), [[[1, 0, np.nan]]])


def test_error_names_the_arguments_and_the_first_mismatch():
    successes = pd.Series(1, range(100))
    with pytest.raises(ValueError, match=r"successes, \[\.\.\., 98, 99\], and of trials, \[\.\.\., 99, 98\]"):
        Beta(1, 1).update(successes=successes, trials=successes.iloc[[*range(98), 99, 98]])


def test_frames_are_compared_along_both_axes():
    frame = pd.DataFrame([[1, 0], [1, 1]], index=["a", "b"], columns=["x", "y"])
    with pytest.raises(ValueError, match=r"\['x', 'y'\].*\['y', 'x'\]"):
        Beta(frame + 1, frame[["y", "x"]] + 1)
    assert Beta(frame[["x"]], frame[["y"]] + 1) == Beta([[1], [1]], [[1], [2]])
    assert Beta(frame["x"], 1).observe(frame) == Beta([2, 3], [2, 1])
    with pytest.raises(ValueError, match=r"\['a', 'b'\].*\['b', 'a'\]"):
        Beta(frame["x"], 1).observe(frame[::-1])


def test_transposed_dimensions_are_rejected():
    alpha = xr.DataArray([[1, 2], [3, 4]], dims=["day", "arm"])
    with pytest.raises(ValueError, match="alpha has dimension 'arm' where beta has 'day'"):
        Beta(alpha, alpha.T)


def test_indexing_reorders_labels_and_checks_a_boolean_mask():
    alpha = pd.Series(SMALL_COUNTS, LABELS)
    assert Beta(alpha, 1)[[2, 0]].update(successes=alpha.iloc[[2, 0]], failures=0) == Beta([6, 2], 1)
    assert Beta(alpha, 1)[alpha > 1] == Beta([2, 3], 1)
    assert list(Beta(alpha, 1)) == [Beta(value, 1) for value in SMALL_COUNTS]
    with pytest.raises(ValueError, match="differ at index 0"):
        Beta(alpha, 1)[alpha[::-1] > 1]


def test_labels_do_not_affect_pickles_or_attribute_lookup():
    alpha = pd.Series(SMALL_COUNTS, ["filled", "_labels", "dims"])
    assert pickle.dumps(Beta(alpha, 1)) == pickle.dumps(Beta(SMALL_COUNTS, 1))


def test_series_of_distributions_labels_weights_and_sizes():
    arms = pd.Series({"A": Beta(2, 3), "B": Beta(3, 2)})
    sizes = pd.Series({"B": 30, "A": 10})
    with pytest.raises(ValueError, match=r"components, \['A', 'B'\], and of weights, \['B', 'A'\]"):
        Mixture(arms, weights=sizes)
    with pytest.raises(ValueError, match=r"arms, \['A', 'B'\], and of more_trials, \['B', 'A'\]"):
        bb.chance_of_win(arms, more_trials=sizes)
    assert Mixture(arms, weights=sizes[arms.index]).mean() == pytest.approx(0.55)

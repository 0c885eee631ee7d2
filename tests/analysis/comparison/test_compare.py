import csv
import json
import pickle
from fractions import Fraction
from math import comb

import mpmath
import numpy as np
import pandas as pd
import pytest
from backends import draw_log_uniform, evaluate_on_backend
from cases import CASES, approx_relative, parametrize_cases

import betabayes as bb
from betabayes.kernels.backends.dispatch import avoid_compilation
from betabayes.kernels.comparison.prob_best import compute_prob_best_and_loss

TWO_ARM_CASES = [c for c in CASES if c["kind"] == "compare" and len(c["input"]["arms"]) == 2]


def stack_statistics(result):
    return np.array([list(result.prob_best.values()), list(result.expected_loss.values())])


def compare_shapes(a, b, **options):
    return stack_statistics(bb.compare([bb.Beta(*arm) for arm in zip(a, b, strict=True)], **options))


def generate_extreme_shapes(seed, arm_count, test_count=400):
    """Return shapes from 0.01 to 1e9. Half of the tests are constructed so that their arms overlap."""
    rng = np.random.default_rng(seed)
    a, b = draw_log_uniform(rng, 0.01, 1e9, (2, arm_count, test_count))
    scale = draw_log_uniform(rng, 0.5, 2, a.shape)
    perturbation = np.exp(2 * rng.normal(size=a.shape) / np.sqrt(1 + np.minimum(a[0], b[0])))
    is_overlapping = np.arange(test_count) % 2 == 0
    return np.where(is_overlapping, a[0] * scale * perturbation, a), np.where(is_overlapping, b[0] * scale, b)


def assert_close(actual, expected, rel=1e-9):
    np.testing.assert_allclose(actual, expected, rtol=rel, atol=1e-290)


@parametrize_cases("compare")
def test_prob_best_and_loss_match_reference(backend, inputs, expected):
    a, b = np.array(inputs["arms"], float).T
    if backend == "scalar":
        actual = compare_shapes(a, b)
    elif backend == "simd":
        actual = compare_shapes(np.c_[a, a], b[:, None])[..., 0]
    else:
        with avoid_compilation():
            actual = compare_shapes(np.tile(a[:, None], 65), b[:, None])[..., 0]
    assert actual[0] == approx_relative(expected["prob_best"], 1e-10)
    assert actual[1] == approx_relative(expected["expected_loss"], 1e-10)


@pytest.mark.parametrize("kind", ["difference", "lift"])
def test_contrast_intervals_match_reference(backend, kind):
    def compute_interval(a, b, c, d):
        return getattr(bb.compare([bb.Beta(a, b), bb.Beta(c, d)]), kind)("B").interval(0.95)

    shapes = np.array([case["input"]["arms"] for case in TWO_ARM_CASES]).reshape(-1, 4).T
    expected = [case["expect"][f"{kind}_interval_95"] for case in TWO_ARM_CASES]
    assert_close(evaluate_on_backend(backend, compute_interval, *shapes).T, expected)


def test_prob_best_matches_finite_sum_for_integer_shapes():
    for a, b, c, d in np.random.default_rng(1).integers(1, 80, (30, 4)).tolist():
        # With integer shapes, A and B are order statistics of uniforms; count the orderings with B > A.
        ordering_count = sum(comb(a - 1 + k, k) * comb(b + c + d - 2 - k, b - 1) for k in range(c))
        expected = float(Fraction(ordering_count, comb(a + b + c + d - 2, a + b - 1)))
        result = bb.compare({"A": bb.Beta(a, b), "B": bb.Beta(c, d)})
        assert result.prob_best["B"] == approx_relative(expected, 1e-10)
        assert result.difference("B").sf(0) == approx_relative(expected, 1e-11)


def test_power_distributions_match_closed_form():
    """The maximum of Beta(a_i, 1) variables is Beta(sum a, 1), and is arm i with probability a_i / sum a."""
    a = draw_log_uniform(np.random.default_rng(2), 0.01, 1e4, 1000)
    best, loss = compare_shapes(a, np.ones(1000))
    assert_close(best, a / a.sum())
    assert_close(loss, 1 / (a + 1) - 1 / (a.sum() + 1))


@pytest.mark.parametrize("arm_count", [2, 3, 7])
def test_compare_is_invariant_to_permutation_and_reflection(arm_count):
    a, b = generate_extreme_shapes(arm_count, arm_count)
    actual = compare_shapes(a, b)
    assert_close(actual[0].sum(0), 1, 1e-14)
    assert_close(compare_shapes(a[::-1], b[::-1])[:, ::-1], actual)
    assert_close(compare_shapes(b, a, lower_is_better=True), actual)


def test_reflection_swaps_two_arms():
    a, b = generate_extreme_shapes(4, 2)
    assert_close(compare_shapes(b, a)[:, ::-1], compare_shapes(a, b))


@pytest.mark.parametrize("arm_count", [2, 5])
def test_identical_arms_have_equal_prob_best(arm_count):
    a, b = generate_extreme_shapes(5, 1)
    assert_close(compare_shapes([a[0]] * arm_count, [b[0]] * arm_count)[0], 1 / arm_count, 1e-11)


@pytest.mark.parametrize(("arm_count", "component_count"), [(2, 1), (6, 1), (3, 2)])
def test_quadrature_is_stable_under_panel_refinement(arm_count, component_count):
    a, b = (
        shapes.T.reshape(-1, arm_count, component_count)
        for shapes in generate_extreme_shapes(6, arm_count * component_count)
    )
    weight = np.random.default_rng(6).dirichlet(np.ones(component_count), a.shape[:2])
    assert_close(
        compute_prob_best_and_loss(a, b, weight), compute_prob_best_and_loss(a, b, weight, split_count=2)
    )


def test_contrast_tail_matches_prob_best():
    a, b = generate_extreme_shapes(7, 2)
    result = bb.compare([bb.Beta(a[0], b[0]), bb.Beta(a[1], b[1])])
    assert_close(result.difference("B").sf(0), result.prob_best["B"])
    assert_close(result.lift("B").cdf(0), result.prob_best["A"])


def test_result_is_independent_of_batch_and_thread_count(monkeypatch):
    a, b = generate_extreme_shapes(8, 3, test_count=1500)
    batch_result = compare_shapes(a, b)
    monkeypatch.setenv("BETABAYES_THREADS", "1")
    np.testing.assert_array_equal(compare_shapes(a[:, 5::7], b[:, 5::7]), batch_result[..., 5::7])


@pytest.mark.parametrize("kind", ["difference", "lift"])
@pytest.mark.parametrize("p", [1e-12, 0.025, 0.5])
def test_contrast_ppf_inverts_cdf(kind, p):
    a, b = generate_extreme_shapes(9, 2)
    contrast = getattr(bb.compare([bb.Beta(a[0], b[0]), bb.Beta(a[1], b[1])]), kind)("B")
    x = contrast.ppf(p)
    tolerance = 1e-9 * np.minimum(abs(x), 1 + x) + 4e-16 * abs(x) + 1e-300
    assert np.all(contrast.cdf(x - tolerance) <= p * (1 + 1e-9))
    assert np.all(contrast.cdf(x + tolerance) >= p * (1 - 1e-9))


def test_uniform_arms_have_triangular_difference():
    result = bb.compare([bb.Beta(1, 1)] * 2)
    difference, lift = result.difference("B"), result.lift("B")
    assert difference.cdf([-2, -1, -0.5, 0, 0.9, 1]) == approx_relative([0, 0, 0.125, 0.5, 0.995, 1], 1e-12)
    assert difference.prob(above=-0.1, below=0.1) == approx_relative(0.19, 1e-12)
    assert difference.prob(above=0.999, below=0.9999) == approx_relative(0.5 * (1e-6 - 1e-8), 1e-9)
    assert difference.ppf([0, 0.5, 1]).tolist() == [-1, 0, 1]
    assert lift.sf([-3, -0.5, 9, 1e200, np.inf]) == approx_relative([1, 0.75, 0.05, 0.5e-200, 0], 1e-12)
    assert lift.ppf([0, 1]).tolist() == [-1, np.inf]
    assert lift.mean() == np.inf
    assert np.isnan(lift.cdf(np.nan))


@pytest.mark.parametrize(("shapes", "shift"), [((0.5, 3, 2.5, 0.7), 0.3), ((30, 70, 0.3, 9), -0.2)])
def test_difference_sf_matches_mpmath_quadrature(shapes, shift):
    a, b, c, d = shapes
    with mpmath.workdps(25):

        def evaluate_integrand(x):
            density = x ** (a - 1) * (1 - x) ** (b - 1) / mpmath.beta(a, b)
            return density * mpmath.betainc(c, d, min(max(x + shift, 0), 1), 1, regularized=True)

        expected = mpmath.quad(evaluate_integrand, sorted([0, max(0, -shift), 0.4, min(1, 1 - shift), 1]))
    assert bb.compare([bb.Beta(a, b), bb.Beta(c, d)]).difference("B").sf(shift) == approx_relative(
        float(expected), 1e-10
    )


def test_mixture_result_is_weighted_mean_of_components():
    components, weights = [bb.Beta(500, 4500), bb.Beta(1, 1), bb.Beta(3e8, 2e9)], [0.7, 0.1, 0.2]
    other = bb.Beta(120, 900)
    mixed = bb.compare({"mixed": bb.Mixture(components, weights), "beta": other})
    pairs = [bb.compare({"mixed": component, "beta": other}) for component in components]
    assert_close(stack_statistics(mixed), np.average([stack_statistics(pair) for pair in pairs], 0, weights))
    for p, x in zip((0.025, 0.975), mixed.lift("beta").interval(), strict=True):
        assert np.average([pair.lift("beta").cdf(x) for pair in pairs], 0, weights) == approx_relative(
            p, 1e-9
        )


@pytest.mark.parametrize("tiny_shapes", [(4e-5, 3e-8, 5e-7, 0.066), (4e-74, 2e-6, 8e-48, 2e-75)])
def test_quadrature_resolves_narrow_mixture_component(tiny_shapes):
    a, b = np.reshape(tiny_shapes, (2, 2)), np.array([[3.7e6, 0.116], [2009, 5.6e-5]])
    result = bb.compare([bb.Mixture(bb.Beta(a[k], b[k])) for k in range(2)])
    pairs = bb.compare([bb.Beta(a[0, :, None], b[0, :, None]), bb.Beta(a[1], b[1])])
    assert_close(stack_statistics(result), stack_statistics(pairs).mean((2, 3)))


def test_comparison_selects_control_renders_and_pickles():
    arms = {"<b>": bb.Beta(46, 16), "Control": bb.Beta(37, 25)}
    result = bb.compare(arms)
    assert result.control == "Control"
    assert bb.compare(arms, control="<b>").difference("Control").median() == approx_relative(
        -result.difference("<b>").median(), 1e-9
    )
    assert "Verdict: <b> is best with probability 95.9%" in str(result)
    assert "<b>" not in result._repr_html_()
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    assert result.to_dict()["arms"][1]["lift"] is None
    assert "of the 3 tests" in str(bb.compare([bb.Beta([1, 2, 3], 5), bb.Beta(2, 5)]))
    assert bb.compare([bb.Beta([], 5), bb.Beta(2, 5)]).lift("B").median().shape == (0,)


@pytest.mark.parametrize(
    ("arms", "options", "message"),
    [
        ({"A": bb.Beta(1, 1)}, {}, "only 'A'"),
        (bb.Beta(1, 1), {}, "two or more"),
        ([("A", bb.Beta(1, 1))] * 2, {}, "'A' is repeated"),
        ([bb.Beta(1, 1)] * 1001, {}, "to 1,000 arms"),
        ([bb.Beta(1, 1)] * 2, {"control": "C"}, "no arm named 'C'; its arms are 'A', 'B'"),
        ({"A": (3, 10), "B": (4, 10)}, {}, "'A' must be a Beta"),
        ([bb.Beta([1, 2], 1), bb.Beta([1, 2, 3], 1)], {}, "broadcast"),
        ([bb.Beta(1, 1), bb.Beta(1e17, 1)], {}, "shapes from 1e-100 to 1e\\+16"),
    ],
)
def test_compare_rejects_invalid_arms(arms, options, message):
    with pytest.raises(ValueError, match=message):
        bb.compare(arms, **options)


def test_thompson_sampling_follows_prob_best():
    arms = {"rare": bb.Beta(0.001, 1), "likely": bb.Beta(0.003, 1)}  # Most of their draws underflow to 0.
    assert bb.traffic_shares(arms) == approx_relative({"rare": 0.25, "likely": 0.75}, 1e-12)
    assert np.mean(bb.next_arm(arms, 20_000, rng=1) == "rare") == pytest.approx(0.25, abs=0.01)
    assert bb.next_arm({"a": bb.Beta(1, 99), "b": bb.Beta(99, 1)}, lower_is_better=True, rng=1) == "a"


def build_posterior(arm):
    return bb.Beta(1, 1).update(successes=arm["successes"], trials=arm["trials"])


@pytest.mark.parametrize("name", ["upworthy_sesame", "car_model", "surgical"])
def test_compare_matches_public_reference(public_answers, name):
    arms = public_answers[name]["arms"]
    result = bb.compare(
        {k: build_posterior(arm) for k, arm in arms.items()}, lower_is_better=name == "surgical"
    )
    for key, arm in arms.items():
        assert result.expected_loss[key] == approx_relative(arm["expected_loss"], 1e-10)
        if arm["p_best"] == "<1e-12":
            assert result.prob_best[key] < 1e-12
        else:
            assert result.prob_best[key] == approx_relative(arm["p_best"], 1e-10)


@pytest.mark.parametrize("outcome", ["retention_1", "retention_7"])
def test_cookie_cats_matches_reference(public_answers, outcome):
    reference = public_answers["cookie_cats"][outcome]
    result = bb.compare({name: build_posterior(reference[name]) for name in "AB"})
    assert result.prob_best["B"] == approx_relative(reference["p_B_beats_A"], 1e-10)
    assert result.expected_loss["A"] == approx_relative(reference["loss_pick_A"], 1e-10)
    assert result.difference("B").ppf([0.025, 0.5, 0.975]) == approx_relative(
        reference["diff_q025_q50_q975"], 1e-10
    )
    assert result.lift("B").ppf([0.025, 0.5, 0.975]) == approx_relative(
        reference["lift_q025_q50_q975"], 1e-10
    )
    assert result.lift("B").mean() == approx_relative(reference["lift_mean"], 1e-10)


def test_extreme_counts_match_reference(public_answers, run):
    cases = {k: v for k, v in public_answers["made_up_edge_cases"].items() if k != "model"}
    for text, reference in cases.items():
        counts = text.replace(",", "").split()[1::2]
        if "0/0" in counts:  # the command excludes this arm; the library compares any distributions
            pairs = (map(int, pair.split("/")) for pair in counts)
            arm = bb.compare([bb.Beta(1 + s, 1 + n - s) for s, n in pairs]).to_dict()["arms"][1]
        else:
            arm = run("compare", *counts, "--json").json["tests"][0]["arms"][1]
        assert [arm["prob_best"], arm["expected_loss"]] == approx_relative(list(reference.values()), 1e-10)


def test_upworthy_arms_match_reference(public_data, run):
    path = public_data / "upworthy_tests.csv"
    columns = ["--by", "test_id", "--arm", "arm", "--successes", "clicks", "--trials", "impressions"]
    tests = run("compare", path, *columns, "--json").json["tests"]
    actual = {(test["name"], arm["name"]): arm for test in tests for arm in test["arms"]}
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(actual) == len(rows) == 22_666
    for field, reference_field in (("prob_best", "p_best"), ("expected_loss", "expected_loss")):
        assert (
            max(abs(actual[r["test_id"], r["arm"]][field] - float(r[reference_field])) for r in rows) < 1e-9
        )
    assert sum(test["winner"] is not None for test in tests) == 655


def test_series_index_names_arms():
    result = bb.compare(pd.Series({"B": bb.Beta(1, 2), "A": bb.Beta(2, 1)}))
    assert result.prob_best == pytest.approx({"B": 1 / 6, "A": 5 / 6})


def test_values_by_arm_are_serializable_and_read_only():
    arms = {"A": bb.Beta(1, 2), "B": bb.Beta(2, 1)}
    for values in (bb.compare(arms).prob_best, bb.chance_of_win(arms, more_trials=9).prob_win):
        assert json.loads(json.dumps(values)) == pickle.loads(pickle.dumps(values)) == values
        with pytest.raises(TypeError, match="cannot be changed"):
            values["A"] = 1.0
        with pytest.raises(TypeError, match="cannot be changed"):
            values.update(A=1.0)


def test_contrast_error_names_incompatible_shapes():
    difference = bb.compare([bb.Beta([1, 2], 3), bb.Beta(2, 2)]).difference("B")
    with pytest.raises(ValueError, match=r"contrast has shape \(2,\) and x has shape \(3,\)"):
        difference.cdf([0.1, 0.2, 0.3])

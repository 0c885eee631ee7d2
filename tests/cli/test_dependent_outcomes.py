"""Clusters, overdispersed rows, pass@k and judges in `betabayes rate` and `betabayes compare`."""

import csv
import subprocess
import sys

import numpy as np
import pytest
from dependent_cases import get_cases
from scipy import stats

import betabayes as bb

COUNTS = ("--successes", "s", "--trials", "n")
JUDGE = ("--sensitivity", "46/50", "--specificity", "42/50")
SUCCESSES = {"old": [2, 30, 11, 38, 20, 5, 27, 16], "new": [9, 39, 21, 40, 25, 12, 33, 24]}


@pytest.fixture
def users(csv_file):
    rows = [
        f"{arm}{i},{arm},2026-01-0{i + 1},{s},40"
        for arm, values in SUCCESSES.items()
        for i, s in enumerate(values)
    ]
    return csv_file("user,arm,day,s,n\n" + "\n".join(rows) + "\n")


def fit_arm(arm):
    return bb.fit_clustered(successes=SUCCESSES[arm], trials=40)


def test_reference_cases_from_the_file(run, public_data):
    [unbiased], [fitted], [clustered] = map(
        get_cases, ("pass_k_unbiased", "pass_k_beta_binomial", "clustered_rate")
    )
    path = public_data / clustered["input"]["file"]
    output = run(
        "rate", path, "--outcome", "success", "--cluster", "task_id", "--pass-at", "1,2,3,4,8,100", "--json"
    ).json
    [rate], by_k = output["rates"], {record["k"]: record for record in output["pass_rates"]}
    low, _, high = clustered["expected"]["mu_quantiles"]
    assert [rate[name] for name in ("mean", "correlation", "low", "high")] == pytest.approx(
        [clustered["expected"]["mu_mean"], clustered["expected"]["rho_mean"], low, high], abs=1e-9
    )
    for name in ("pass_at_k", "pass_all_k"):
        assert [by_k[k][name] for k in unbiased["input"]["k"]] == pytest.approx(
            unbiased["expected"][name], abs=1e-12
        )
        assert by_k[8][name] == pytest.approx(clustered["expected"][name], abs=1e-9)
        actual = [by_k[k]["maximum_likelihood"][name] for k in fitted["input"]["k"]]
        assert actual == pytest.approx(fitted["expected"][name], rel=1e-9)


@pytest.mark.parametrize("case", get_cases("imperfect_judge"))
def test_judge_reference_cases(run, case):
    given, expected = case["input"], case["expected"]
    options = [
        f"--{name}={'/'.join(map(str, given[f'{name}_counts']))}" for name in ("sensitivity", "specificity")
    ]
    [rate] = run("rate", f"{given['positives']}/{given['trials']}", *options, "--json").json["rates"]
    assert [rate["mean"], rate["low"], rate["high"]] == pytest.approx(
        [expected["mean"], *expected["quantiles"][::2]], abs=1e-10
    )


def test_default_prediction_covers_the_hospitals_months(run, public_data):
    path = public_data / "nhs_ae_rf4.csv"
    [rate] = run(
        "rate", path, "--successes", "breaches", "--trials", "attendances", "--next", 20_000, "--json"
    ).json["rates"]
    trials, successes = np.loadtxt(path, delimiter=",", skiprows=1, usecols=(3, 4)).T
    scaled = 20_000 * successes / trials
    assert np.sum((rate["next_low"] <= scaled) & (scaled <= rate["next_high"])) >= 34


def test_gate_fails_on_repeated_samples_that_pass_when_pooled(run, public_data):
    arguments = (
        "rate",
        public_data / "cruxeval_codellama7b.csv",
        "--successes",
        "successes",
        "--trials",
        "trials",
    )
    statuses = [
        run(*arguments, "--require-above", 0.33, *extra).status
        for extra in ([], ["--cluster", "item"], ["--pooled"])
    ]
    assert statuses == [1, 1, 0]


def test_clustered_rates_match_the_library(run, users):
    rates = run("rate", users, *COUNTS, "--cluster", "user", "--by", "arm", "--next", 40, "--json").json[
        "rates"
    ]
    for rate in rates:
        fit = fit_arm(rate["name"])
        assert {name: rate[name] for name in fit.to_dict()} == pytest.approx(fit.to_dict())
        assert (rate["next_low"], rate["next_high"]) == fit.predictive(trials=40).interval()


@pytest.mark.parametrize("extra", [(), ("--over", "day"), ("--over", "day", "--forget", "5%")])
def test_overdispersed_rows_keep_the_pooled_fields_and_fail_the_gate(run, users, extra):
    output = run("rate", users, *COUNTS, "--where", "arm = new", "--require-above", 0.55, *extra, "--json")
    [rate] = output.json["rates"]
    assert (output.status, rate["overdispersed"], rate["meets_requirement"]) == (1, True, False)
    assert rate["clustered_prob_above"] == pytest.approx(fit_arm("new").rate.sf(0.55))
    assert rate["prob_above"] > 0.99


def test_only_overdispersed_groups_get_clustered_fields(run, csv_file, tmp_path):
    path = csv_file("g,s,n\na,5,100\na,61,103\na,30,97\nb,20,100\nb,22,101\nb,19,99\n")
    output = run("rate", path, *COUNTS, "--by", "g", "--next", 100, "--json", "--out", tmp_path / "out.csv")
    first, second = output.json["rates"]
    assert first["clustered_low"] < first["low"]
    assert (second["overdispersed"], second["clustered_low"]) == (False, None)
    assert (second["next_low"], second["next_high"]) == stats.betabinom(100, 62, 240).interval(0.95)
    with (tmp_path / "out.csv").open(encoding="utf-8") as file:
        assert list(csv.DictReader(file))[1]["clustered_low"] == ""


def test_judge_allows_for_overdispersed_rows_and_clusters(run, users):
    arguments = ("rate", users, *COUNTS, "--where", "arm = old", *JUDGE, "--json")
    detected, clustered, pooled = (
        run(*arguments, *extra).json["rates"][0] for extra in ([], ["--cluster", "user"], ["--pooled"])
    )
    assert detected["sd"] == clustered["sd"] > 1.8 * pooled["sd"]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (("2/200", "--require-below", "5%"), 0),
        (("2/200", "7/200", "--require-below", "5%"), 1),
        (("100/200", "--require-above", "0.44", "--require-below", "0.56"), 1),
        (("100/200", "--require-above", "0.42", "--require-below", "0.58"), 0),
        (("700/1000", *JUDGE, "--require-above", "0.6"), 0),
        (("700/1000", *JUDGE, "--require-above", "0.66"), 1),
        (("3/4", "4/4", "2/4", "4/4", "4/4", "--pass-at", "3", "--require-above", "0.5"), 0),
        (("3/4", "4/4", "2/4", "4/4", "4/4", "--pass-at", "3", "--require-above", "0.5", "--pass-all"), 1),
    ],
)
def test_gates_set_the_exit_status(run, arguments, status):
    assert run("rate", *arguments).status == status
    assert run("rate", *arguments, "--json").stderr.startswith("Requirement not met") == bool(status)


def test_clustered_comparison_matches_the_library(run, users):
    arguments = ("compare", users, *COUNTS, "--arm", "arm", "--require-win", "new")
    output = run(*arguments, "--cluster", "user", "--json")
    expected = bb.compare({arm: fit_arm(arm).rate for arm in SUCCESSES})
    [new, _] = output.json["tests"][0]["arms"]
    assert new["prob_best"] == pytest.approx(expected.prob_best["new"])
    assert new["difference"] == pytest.approx(expected.difference("new").summary(0.95))
    assert (output.status, run(*arguments).status) == (1, 0)


def test_split_check_counts_clusters(run, csv_file):
    rows = [f"{arm}{i},{arm},{i},{size}" for arm, size in (("a", 20), ("b", 90)) for i in range(10)]
    path = csv_file("user,arm,s,n\n" + "\n".join(rows) + "\n")
    arguments = ("compare", path, *COUNTS, "--arm", "arm", "--totals", "keep")
    assert "split" in run(*arguments).stdout
    assert "the split" not in run(*arguments, "--cluster", "user").stdout


def test_corrected_comparison_matches_the_library(run):
    judge = {"sensitivity": bb.Beta(47, 5), "specificity": bb.Beta(43, 9)}
    expected = bb.compare(
        [bb.correct_misclassification(positives=s, trials=1000, **judge) for s in (700, 760)]
    )
    arms = run("compare", "700/1000", "760/1000", *JUDGE, "--json").json["tests"][0]["arms"]
    assert [arm["prob_best"] for arm in arms] == pytest.approx(list(expected.prob_best.values()))
    assert "true rate" in repr(expected)


@pytest.mark.parametrize(
    "arguments",
    [
        ("rate",),
        ("rate", "--by", "arm"),
        ("rate", "--cluster", "user"),
        ("rate", "--by", "arm", *JUDGE),
        ("rate", "--by", "arm", "--pass-at", "5,100"),
        ("compare", "--arm", "arm", "--cluster", "user"),
    ],
)
def test_html_report_has_a_plot(run, users, tmp_path, arguments):
    assert run(arguments[0], users, *COUNTS, *arguments[1:], "--report", tmp_path / "page.html").status == 0
    assert "svg" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--require-below", "0.1"), "needs data"),
        (("3/9", "--require-above", "0.5", "--require-below", "0.4"), "--require-above 0.5 must be less"),
        (("3/9", "--cluster", "user"), "no file"),
        (("3/9", "--sensitivity", "46/50"), "--sensitivity and --specificity"),
        (("3/9", "--sensitivity", "92%", "--specificity", "42/50"), "not a pair of counts"),
        (("3/9", "--sensitivity", "3/5", "--specificity", "3/5"), "no better than chance"),
        (("3/9", *JUDGE, "--next", "5"), "cannot be combined"),
        (("HHT", *JUDGE), "cannot be combined"),
        (("1000/1000", *JUDGE, "--require-above", "0.9"), "conflict with the calibration"),
        (("3/9", "--pass-at", "0"), "number of attempts"),
        (("3/9", "--pass-all"), "add --pass-at"),
        (("3/9", "--pass-at", "2", "--prior", "2,2"), "cannot be combined with --prior"),
        (("HHT", "--pass-at", "2"), "samples of each item"),
        (("0/0", "--pass-at", "2"), "items with trials"),
    ],
)
def test_invalid_options_are_rejected(run, arguments, message):
    output = run("rate", *arguments)
    assert output.status == 2
    assert message in output.stderr


def test_small_inputs_import_neither_scipy_nor_numba(users):
    commands = [
        ["rate", str(users), *COUNTS, "--next", "40"],
        ["rate", str(users), *COUNTS, "--pass-at", "100", "--json"],
        ["compare", str(users), *COUNTS, "--arm", "arm", "--cluster", "user", *JUDGE],
    ]
    code = f"import sys; from betabayes.cli import main; assert not any(map(main, {commands}))\n"
    code += "assert not {'scipy', 'numba', 'llvmlite'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_typed_counts_do_not_import_the_clustered_model():
    code = "import sys; from betabayes.cli import main; main(['rate', '3/10'])\n"
    code += "assert 'betabayes.analysis.clustered' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_prior_does_not_decide_between_clusters_of_rare_events(run, csv_file):
    """The observed rates are 3.0e-5 and 3.3e-5."""
    rows = [f"old{i},old,{i % 7},100000" for i in range(70)]
    rows += [f"new{i},new,{successes},100000" for i, successes in enumerate([1, 0, 9])]
    path = csv_file("site,arm,s,n\n" + "\n".join(rows) + "\n")
    options = ("compare", path, "--arm", "arm", *COUNTS, "--cluster", "site", "--json")
    [test] = run(*options).json["tests"]
    assert all(arm["low"] < 3.1e-5 < arm["high"] < 0.1 for arm in test["arms"])
    assert test["winner"] is None
    [test] = run(*options, "--margin", "1%").json["tests"]
    assert not any(arm["is_noninferior"] for arm in test["arms"])


@pytest.mark.parametrize(("bound", "is_met"), [(1e-3, False), (1.2e-6, False), (1e-7, True)])
def test_prior_does_not_pass_gate_on_clusters_of_rare_events(bound, is_met):
    rows = {"site": [1, 2, 3], "s": [1, 0, 3], "n": [10**6] * 3}
    result = bb.estimate_rates(bb.tally(rows, successes="s", trials="n", cluster="site"), require_above=bound)
    assert result.low[0] < 4 / 3e6 < result.high[0] < 1e-3
    assert result.meets_requirement[0] == is_met


@pytest.mark.parametrize("counted_outcome", ["successes", "failures"])
def test_overdispersed_rare_rows_stay_on_their_scale(counted_outcome):
    rows = {"s": [12, 55, 8, 31, 20, 63, 9, 36], "n": [10**6] * 8}
    rows["rest"] = [10**6 - count for count in rows["s"]]
    column = "s" if counted_outcome == "successes" else "rest"
    result = bb.estimate_rates(bb.tally(rows, successes=column, trials="n"), next_trials=10**6)
    counts = np.array([result.forecast.low[0], result.forecast.mean[0], result.forecast.high[0]])
    low, mean, high = counts if column == "s" else 10**6 - counts[::-1]
    assert low <= 8 < 29 < mean < 45 < 63 <= high < 200


@pytest.mark.parametrize("k", [1, 100])
def test_prior_does_not_pass_gate_on_items_without_success(k):
    result = bb.summarize_pass_at_k(successes=[0] * 10, trials=4, k=k, require_above=1e-5)
    assert result.to_columns()["prob_above"][0] > 0.95
    assert not result.meets_requirement[0]

import csv

import pytest
from scipy import stats

COLUMN_OPTIONS = ("--successes", "successes", "--trials", "trials", "--by", "arm")


def test_json_has_the_documented_fields_at_full_precision(run):
    document = run("rate", "36/60", "--prior", "2,3", "--level", "0.9", "--above", "0.5", "--json").json
    (rate,) = document.pop("rates")
    document.pop("notes")
    expected = stats.beta(38, 27)
    assert rate.pop("name") == "36/60"
    assert document == {"format": 1, "prior": {"alpha": 2, "beta": 3}, "level": 0.9}
    assert rate == pytest.approx(
        {
            "successes": 36,
            "trials": 60,
            "alpha": 38,
            "beta": 27,
            "mean": expected.mean(),
            "sd": expected.std(),
            "low": expected.ppf(0.05),
            "high": expected.ppf(0.95),
            "prob_above": expected.sf(0.5),
        },
        rel=1e-12,
    )


@pytest.mark.parametrize(
    ("prior", "shapes"), [("uniform", (15, 28)), ("Jeffreys", (14.5, 27.5)), ("haldane", (14, 27))]
)
def test_named_prior_sets_posterior_shapes(run, prior, shapes):
    (rate,) = run("rate", "14/41", "--prior", prior, "--json").json["rates"]
    assert (rate["alpha"], rate["beta"]) == shapes


def test_above_and_below_add_prob_between(run):
    (rate,) = run("rate", "36/60", "--above", "50%", "--below", "0.7", "--json").json["rates"]
    lower_cdf, upper_cdf = stats.beta.cdf([0.5, 0.7], 37, 25)
    assert (rate["prob_below"], rate["prob_between"]) == pytest.approx((upper_cdf, upper_cdf - lower_cdf))


def test_hdi_starts_at_zero_for_zero_successes(run):
    (rate,) = run("rate", "0/20", "--hdi", "--json").json["rates"]
    assert (rate["low"], rate["high"]) == pytest.approx((0, 1 - 0.05 ** (1 / 21)))


def test_typed_groups_keep_their_order(run):
    rates = run("rate", "z=1/2", "0/0", "a=b=3/3", "--json").json["rates"]
    assert [rate["name"] for rate in rates] == ["z", "0/0", "a=b"]


@pytest.mark.parametrize("prior", ["uniform", "jeffreys", "1e-300,1e-300", "1e15,1e15", "1e-300,1e15"])
@pytest.mark.parametrize(
    "counts", ["0/0", "0/5", "5/5", "1/999999999999999", "999999999999999/999999999999999"]
)
def test_rate_accepts_extreme_counts_and_priors(run, counts, prior):
    result = run("rate", counts, "--prior", prior, "--above", "0.5")
    assert (result.status, result.stderr) == (0, "")
    assert "nan" not in result.stdout


@pytest.mark.parametrize("format_options", [(), ("--json",)])
@pytest.mark.parametrize(("counts", "status"), [(["28/28"], 0), (["27/27"], 1), (["99/99", "9/10"], 1)])
def test_require_above_sets_exit_status(run, counts, status, format_options):
    # With no failures, P(rate > 0.9) = 1 - 0.9 ** (n + 1), which first reaches 0.95 at n = 28.
    result = run("rate", *counts, "--require-above", "0.9", *format_options)
    assert result.status == status
    assert ("Requirement not met" in result.stdout + result.stderr) == bool(status)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rate 10/8", "10 successes in only 8 trials"),
        ("rate -3/10", "negative count -3"),
        ("rate 3/-10", "negative count -10"),
        ("rate 1.5/4", "'1.5' for a count"),
        ("rate 3/1,000", "'1,000' for a count"),
        ("rate 1/99999999999999999999", "at most 15 digits"),
        ("rate a=1/2 a=1/3", "'a' is repeated"),
        ("rate 36 60", "counts like 36/60"),
        ("rate 1/2 --level 95", "write 0.95 or 95%"),
        ("rate 1/2 --level 1", "less than 1"),
        ("rate 1/2 --above nan", "less than 1"),
        ("rate 1/2 --below half", "'half' is not a number"),
        ("rate 1/2 --prior 2", "two shapes"),
        ("rate 1/2 --prior 0,0", "use haldane"),
        ("rate 1/2 --prior inf,1", "must be positive"),
        ("rate 0/2 --prior haldane", "has 0 of 2; use the uniform or jeffreys prior"),
        ("rate --prior jeffreys --hdi", "U-shaped"),
        ("rate --require-above 0.01", "needs data"),
        ("rate 1/2 --levle 0.9", "--level"),
        ("rte 1/2", "the commands are: "),
    ],
)
def test_rate_rejects_invalid_input_with_one_line(run, arguments, message):
    result = run(*arguments.split())
    assert (result.status, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_csv_output_matches_json(run, tmp_path):
    output_path = tmp_path / "rates.csv"
    rates = run("rate", "a=1/3", "b=5/7", "--above", "0.5", "--json", "--out", output_path).json["rates"]
    with output_path.open(newline="") as file:
        assert list(csv.DictReader(file)) == [
            {key: str(value) for key, value in rate.items()} for rate in rates
        ]


def test_labels_escape_control_characters(run, csv_file):
    path = csv_file("arm,successes,trials\nA\x1b]0;x\x07,0,9\nB,1,2\n")
    report = run("rate", path, *COLUMN_OPTIONS, "--require-above", "0.5").stdout
    assert r"A\x1b]0;x\x07" in report
    assert all(line.isprintable() for line in report.split("\n"))


@pytest.mark.parametrize("option", [(), ("--hdi",), ("--above", "0.1", "--below", "0.3")])
def test_long_table_is_truncated_in_report_but_not_in_file(run, csv_file, tmp_path, option):
    path = csv_file("arm,successes,trials\n" + "".join(f"{arm},{arm % 50},100\n" for arm in range(2000)))
    output_path = tmp_path / "rates.csv"
    report = run("rate", path, *COLUMN_OPTIONS, "--out", output_path, *option).stdout
    assert "and 1,980 more" in report
    assert report.count("\n") <= 30
    assert len(output_path.read_text().splitlines()) == 2001


@pytest.mark.parametrize(("option", "interval"), [((), "eti95"), (("--hdi",), "hdi95")])
@pytest.mark.parametrize("outcome", ["retention_1", "retention_7"])
def test_rate_matches_cookie_cats_reference(run, public_data, public_answers, outcome, option, interval):
    path = public_data / "cookie_cats.csv"
    rates = run("rate", path, "--outcome", outcome, "--by", "version", "--json", *option).json["rates"]
    assert [rate["name"] for rate in rates] == ["gate_30", "gate_40"]
    for rate, arm in zip(rates, "AB", strict=True):
        expected = public_answers["cookie_cats"][outcome][arm]
        for field in ("successes", "trials", "alpha", "beta", "mean", "sd"):
            assert rate[field] == pytest.approx(expected[field], rel=1e-11, abs=0)
        assert [rate["low"], rate["high"]] == pytest.approx(expected[interval], rel=1e-11, abs=0)

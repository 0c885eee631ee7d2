import pytest

import betabayes as bb

DESIGN = "--final-trials 36 --null-rate 20% --target-rate 40%"


@pytest.mark.parametrize(
    ("arguments", "function", "keywords"),
    [
        (
            "--rates 20%,30% --split 3,1",
            bb.plan,
            {"rates": (0.2, 0.3), "split": (3, 1)},
        ),
        (
            "--rates 1%,9% --arms 3 --days 3 --daily-trials 90",
            bb.plan,
            {"rates": (0.01, 0.09), "arms": 3, "trials_per_arm": 90, "daily_trials": 90},
        ),
        (
            "--baseline 10% --trials 90 --looks 3 --level 0.9",
            bb.plan_looks,
            {"rates": (0.1, 0.1), "trials_per_arm": 90, "looks": 3, "level": 0.9},
        ),
        (
            "--baseline 10% --trials 90 --looks 2 --split 2,1 --threshold 0.9",
            bb.decision_rates,
            {"rates": (0.1, 0.1), "looks": [(60, 30), (120, 60)], "threshold": 0.9},
        ),
        (
            "16/23 --final-trials 40 --null-rate 60%",
            bb.forecast_trial,
            {"successes": 16, "trials": 23, "final_trials": 40, "null_rate": 0.6},
        ),
        (
            f"{DESIGN} --futility 0.01",
            bb.design_single_arm,
            {"final_trials": 36, "null_rate": 0.2, "target_rate": 0.4, "futility": 0.01},
        ),
        (
            "--reliability 99% --failures 2 --level 0.9",
            bb.plan_demonstration,
            {"reliability": 0.99, "failures": 2, "probability": 0.9},
        ),
    ],
)
def test_json_and_html_report_match_library(run, tmp_path, arguments, function, keywords):
    result, path = function(**keywords), tmp_path / "plan.html"
    document = run("plan", *arguments.split(), "--json", "--report", path).json
    assert {name: document[name] for name in result.to_dict()} == result.to_dict()
    html = path.read_text(encoding="utf-8")
    assert "image/svg+xml" in html
    assert result.to_report().title in html


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--rates 1%,2% --failures 1", "--failures needs --reliability"),
        ("--final-trials 30", "--final-trials needs --null-rate"),
        ("--final-trials 30 --null-rate 20%", "give --target-rate"),
        (f"3/9 {DESIGN}", "--target-rate designs a trial"),
        (f"{DESIGN} --first-look 50", "--first-look must be an integer from 0 to 36, not 50"),
        (f"{DESIGN} --arms 3", "--arms cannot be combined with --final-trials"),
        ("3/9 4/9 --final-trials 30 --null-rate 20%", "for one arm, not 2"),
        ("--rates 0,5%,0,6%", "not a list of rates"),
        ("--rates 1%,2% --split any", "like 90,10"),
        ("--rates 1%,2% --split 1,1 --arms 3", "2 shares for 3 arms"),
        ("--rates 1%,2% --looks 3 --threshold 0.99", "omit --threshold"),
    ],
)
def test_invalid_combinations_are_rejected(run, arguments, message):
    result = run("plan", *arguments.split())
    assert result.status == 2
    assert message in result.stderr


def test_saved_mixture_prior_is_used(run, tmp_path):
    prior = bb.Beta(30, 70).robust(0.2)
    bb.save_prior(prior, path := tmp_path / "prior.json")
    expected = bb.plan(rates=(0.3, 0.5), trials_per_arm=80, prior=prior).to_dict()
    document = run("plan", "--rates", "30%,50%", "--trials", 80, "--prior", path, "--json").json
    assert document["power"] == pytest.approx(expected["power"])
    assert len(document["prior_components"]) == len(expected["prior_components"]) == 2
    arms = [prior.update(successes=successes, trials=20) for successes in (5, 9)]
    document = run("plan", "5/20", "9/20", "--more", 50, "--prior", path, "--json").json
    assert document["prob_undecided"] == pytest.approx(bb.chance_of_win(arms, more_trials=50).prob_undecided)

"""The prior command, and saved priors."""

import json

import pytest
from cases import approx_relative
from scipy import stats


def to_scipy_prior(document):
    return stats.beta(document["prior"]["alpha"], document["prior"]["beta"])


@pytest.mark.parametrize(
    ("arguments", "get_statistic", "expected"),
    [
        ("--mean 0.136 --sd 10.3%", lambda beta: (beta.mean(), beta.std()), (0.136, 0.103)),
        ("--mean 2.4% --weight 42", lambda beta: beta.args, (1.008, 40.992)),
        ("--mode 0 --weight 42", lambda beta: beta.args, (1, 41)),
        ("--mode 2.4% --below 6%", lambda beta: beta.cdf(0.06), 0.95),
        ("--mode 100% --above 0.9 --level 0.8", lambda beta: beta.sf(0.9), 0.8),
        ("--between 1e-6 1e-5 --level 0.9", lambda beta: beta.interval(0.9), (1e-6, 1e-5)),
        ("--between 0 6% --max-entropy", lambda beta: beta.cdf(0.06), 0.95),
        ("--quantile 90%=0.5 --quantile 0.5=10%", lambda beta: beta.cdf([0.1, 0.5]), [0.5, 0.9]),
        ("--quantile .2=.2 --quantile .5=.5 --quantile .9=.9", lambda beta: beta.args, (1, 1)),
        ("--past 300/40000 --discount 25%", lambda beta: beta.args, (76, 9926)),
        ("--past 14/41 --discount 0.5 --prior haldane", lambda beta: beta.args, (7, 13.5)),
        ("--prior jeffreys", lambda beta: beta.args, (0.5, 0.5)),
    ],
)
def test_elicited_prior_satisfies_its_constraints(run, arguments, get_statistic, expected):
    assert get_statistic(to_scipy_prior(run("prior", *arguments.split(), "--json").json)) == approx_relative(
        expected, 1e-9
    )
    assert "with the weight of" in run("prior", *arguments.split()).stdout


def test_prior_json_matches_scipy(run):
    document = run("prior", "--mode", "0.024", "--below", "0.06", "--next", 500, "--json").json
    beta = to_scipy_prior(document)
    predictive = stats.betabinom(500, *beta.args)
    assert document["stated"] == [{"above": None, "below": 0.06, "probability": pytest.approx(0.95)}]
    assert [
        document[name] for name in ("weight", "mode", "mean", "sd", "median", "low", "high")
    ] == approx_relative(
        [sum(beta.args), 0.024, beta.mean(), beta.std(), beta.median(), *beta.interval(0.95)], 1e-12
    )
    assert [document[f"next_{name}"] for name in ("trials", "mean", "low", "high")] == approx_relative(
        [500, predictive.mean(), *predictive.interval(0.95)], 1e-12
    )


def test_fit_excludes_blank_cells_with_note(run, csv_file):
    values = [0.21, 0.34, 0.18, 0.25]
    path = csv_file("name,rate\n" + "".join(f"a,{value}\n" for value in values) + "b,\nc,0.9\n")
    document = run("prior", path, "--fit", "rate", "--where", "name != c", "--json").json
    assert to_scipy_prior(document).args == approx_relative(
        stats.beta.fit(values, floc=0, fscale=1)[:2], 1e-7
    )
    assert "1 blank cell" in document["notes"][-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--mean 0.136 --sd 0.4", "with mean 0.136 the sd must be below 0.343"),
        ("--mean 0.2", "--mean with --sd"),
        ("--mean 0.2 --sd 0.1 --weight 9", "found --mean, --sd, --weight"),
        ("--mean 0.2 --sd 0.1 --prior 2,2", "one of these option sets"),
        ("--json", "found none"),
        ("--mean 0.2 --weight nan", "weight must be"),
        ("--mean 0.5 --sd 1e-10", "specify a wider distribution"),
        ("--quantile 0.5", "PROBABILITY=RATE"),
        ("--quantile 0.5=0.1", "two --quantile"),
        ("--prior haldane", "improper"),
        ("--past 14/41 --discount 0 --prior haldane", "needs a proper prior"),
        ("--fit rate", "require each other"),
        ("3/10 --fit rate", "from a file"),
        ("--prior 2,2 --next 0", "--next"),
    ],
)
def test_prior_rejects_invalid_options(run, arguments, message):
    result = run("prior", *arguments.split())
    assert (result.status, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("command", ["prior --between 0.0068 0.0082", "rate 1/2 --prior 0.1,3"])
def test_prior_option_loads_saved_json(run, csv_file, command, encoding):
    saved = run(*command.split(), "--json")
    path = csv_file(saved.stdout, name="a,b.json", encoding=encoding)
    assert run("rate", "2/5", "--prior", path, "--json").json["prior"] == saved.json["prior"]


def test_prior_option_loads_saved_haldane_prior(run, csv_file):
    path = csv_file(run("rate", "14/41", "--prior", "haldane", "--json").stdout, name="prior.json")
    assert "Beta(14, 27)" in run("rate", "14/41", "--prior", path).stdout


def test_prior_option_loads_format_1(run, repository):
    path = repository / "tests/reference/saved_prior_format_1.json"
    assert run("rate", "2/5", "--prior", path, "--json").json["prior"] == {"alpha": 1.008, "beta": 40.992}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("alpha,beta\n1,2\n", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[1, 2]", "it lacks"),
        (json.dumps({"prior": {"alpha": 1, "beta": 2}}), "it lacks"),
        (json.dumps({"format": 3, "prior": {"alpha": 1, "beta": 2}}), "needs a newer betabayes"),
        (json.dumps({"format": 2, "prior": {"alpha": 1, "beta": 2}}), "prior_components"),
        (
            json.dumps({"format": 2, "prior_components": [{"alpha": 1, "beta": 2}]}),
            "each component needs",
        ),
        (json.dumps({"format": 1, "prior": None}), "holds no prior"),
        (json.dumps({"format": 1, "prior": {"alpha": True, "beta": "2"}}), "it lacks"),
        (json.dumps({"format": 1, "prior": {"alpha": float("nan"), "beta": 2}}), "must be positive"),
    ],
    ids=lambda text: text[:20],
)
def test_prior_option_rejects_invalid_file(run, csv_file, text, message):
    result = run("rate", "2/5", "--prior", csv_file(text, name="prior.json"))
    assert result.status == 2
    assert message in result.stderr


def test_quantile_note_reports_largest_residual(run):
    arguments = ("prior", "--quantile", "10%=0.1", "--quantile", "90%=0.5")
    assert "Note" not in run(*arguments).stdout
    assert "below 20%, where 50% was requested" in run(*arguments, "--quantile", "50%=0.2").stdout

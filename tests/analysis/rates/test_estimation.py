import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from cases import approx_relative
from scipy import stats

import betabayes as bb


def test_estimate_rates_matches_scipy():
    result = bb.estimate_rates(
        successes=[36, 0], failures=[24, 5], prior=bb.Beta(2, 3), level=0.9, above=0.2, below=0.6
    )
    expected = stats.beta([38, 2], [27, 8])
    assert result.mean == approx_relative(expected.mean(), 1e-13)
    assert result.low == approx_relative(expected.ppf(0.05), 1e-12)
    assert result.prob_between == approx_relative(expected.cdf(0.6) - expected.cdf(0.2), 1e-12)


def test_estimate_rates_matches_command(run):
    result = bb.estimate_rates(
        outcomes={"a": [0, 1, 1], "b": [1]}, prior="jeffreys", forget=0.25, next_trials=50, require_above=0.1
    )
    arguments = [
        "a=THH",
        "b=H",
        "--prior",
        "jeffreys",
        "--forget",
        0.25,
        "--next",
        50,
        "--require-above",
        0.1,
    ]
    document = run("rate", *arguments, "--json").json
    assert result.to_dict() == {name: document[name] for name in ("rates", "forget", "steps")}
    assert list(result.notes) == document["notes"]
    assert set(str(result).splitlines()) <= set(run("rate", *arguments).stdout.splitlines())


def test_estimate_rates_reports_rows_dropped_from_tally(csv_file):
    tally = bb.tally(csv_file("id,x\na,1\nb,\nc,0\n"), outcome="x", drop_missing=True)
    result = bb.estimate_rates(tally)
    assert result.counts.trials.tolist() == [2]
    assert "left out" in result.notes[0]


def test_estimate_rates_rejects_tally_with_arms():
    tally = bb.tally({"x": [1, 0], "page": ["a", "b"]}, outcome="x", arm="page")
    with pytest.raises(ValueError, match="without arm"):
        bb.estimate_rates(tally)


def test_estimate_rates_rejects_names_with_different_index():
    frame = pd.DataFrame({"name": ["a", "b"], "successes": [1, 5]})
    for names in (frame["name"], pd.Index(["a", "b"])):
        assert bb.estimate_rates(successes=frame["successes"], trials=8, names=names).counts.names == (
            "a",
            "b",
        )
    with pytest.raises(ValueError, match="names"):
        bb.estimate_rates(successes=frame["successes"], trials=8, names=frame["name"][::-1])


def test_requirement_verdict_names_least_probable_group():
    result = bb.estimate_rates(successes=[90, 100, 80], trials=100, names=["a", "b", "c"], require_above=0.9)
    assert result.meets_requirement.tolist() == [False, True, False]
    assert "2 of 3 groups; the lowest is c," in result.to_report().verdict[0]


def test_result_arrays_are_read_only():
    with pytest.raises(ValueError, match="read-only"):
        bb.estimate_rates(successes=1, trials=2).mean[0] = 0


def test_result_can_be_pickled():
    result = bb.estimate_rates(outcomes=[1, 0, 1], next_trials=10)
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_scalar_summaries_import_no_heavy_dependency():
    script = (
        "import sys, betabayes as bb;"
        "str(bb.estimate_rates(successes=3, trials=9, next_trials=5));"
        "str(bb.summarize_prior(bb.Beta(2, 6)));"
        "print({'numba', 'scipy', 'matplotlib'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exactly one of"),
        ({"successes": 1, "trials": 2, "outcomes": [1]}, "exactly one of"),
        ({"data": [1, 0]}, "result of tally"),
        ({"outcomes": [1], "trials": 2}, "require successes"),
        ({"outcomes": []}, "non-empty"),
        ({"outcomes": {}}, "at least 1 group"),
        ({"outcomes": {1: [1], "1": [0]}}, "distinct"),
        ({"outcomes": [2]}, "0 or 1"),
        ({"successes": [], "trials": []}, "at least 1 group"),
        ({"successes": 3, "trials": 2}, "cannot exceed"),
        ({"successes": 3, "trials": 1e20}, "at most"),
        ({"successes": np.ones((2, 2)), "trials": 2}, "1-D"),
        ({"successes": [1, 2], "trials": 2, "names": ["a"]}, "length 2"),
        ({"successes": 1, "trials": 2, "forget": 0.1}, "requires steps"),
        ({"successes": 1, "trials": 2, "require_above": 90}, "require_above must be"),
        ({"successes": 1, "trials": 2, "next_trials": 0}, "next_trials must be"),
        ({"successes": 1, "trials": 2, "prior": "flat"}, "uniform, jeffreys"),
        ({"successes": 1, "trials": 2, "prior": bb.Beta([1, 2], 1)}, "one Beta"),
    ],
)
def test_estimate_rates_rejects_invalid_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        bb.estimate_rates(**arguments)


@pytest.mark.parametrize(
    ("successes", "trials", "bound"),
    [(0, 4, {"require_above": 0.01}), (4, 4, {"require_below": 0.99}), (0, 0, {"require_above": 0.01})],
)
def test_reference_prior_alone_does_not_meet_requirement(successes, trials, bound):
    result = bb.estimate_rates(successes=successes, trials=trials, **bound)
    assert result.prob_required[0] == pytest.approx(0.99 ** (trials + 1))
    assert not result.meets_requirement[0]
    assert "only because of the prior" in result.to_report().verdict[0]
    informed = bb.estimate_rates(successes=successes, trials=trials, prior=bb.Beta(9, 9), **bound)
    assert informed.meets_requirement[0]

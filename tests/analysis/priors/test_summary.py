import pytest

import betabayes as bb


def test_summarize_prior_matches_command(run):
    quantiles = {0.1: 0.1, 0.5: 0.2, 0.9: 0.5}
    summary = bb.summarize_prior(bb.Beta.from_quantiles(quantiles), quantiles=quantiles)
    document = run("prior", *(f"--quantile={p}={rate}" for p, rate in quantiles.items()), "--json").json
    assert summary.to_dict().items() <= document.items()
    assert list(summary.notes) == document["notes"]


def test_summarize_prior_treats_both_bounds_as_one_event():
    summary = bb.summarize_prior(bb.Beta(2, 1), above=0.2, below=0.5)
    assert summary.probabilities == (((0.2, 0.5), pytest.approx(0.5**2 - 0.2**2)),)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"prior": (2, 2)}, "one Beta"),
        ({"prior": bb.Beta(1e16, 1)}, "at most 1e"),
        ({"prior": bb.Beta(2, 2), "level": 95}, "level must be"),
        ({"prior": bb.Beta(2, 2), "below": 6}, "below must be"),
        ({"prior": bb.Beta(2, 2), "quantiles": {90: 0.5}}, "quantiles must be between"),
        ({"prior": bb.Beta(2, 2), "quantiles": [0.5, 0.9]}, "pairs"),
        ({"prior": bb.Beta(2, 2), "quantiles": 0.5}, "pairs"),
    ],
)
def test_summarize_prior_rejects_invalid_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        bb.summarize_prior(**arguments)

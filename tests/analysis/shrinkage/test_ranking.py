import pytest
from cases import approx_relative

import betabayes as bb


@pytest.fixture
def rates():
    return bb.shrink(successes=[0, 8, 4, 6], trials=8, prior=bb.Beta(1, 1))


def test_rank_matches_conjugate_posteriors(rates):
    columns = rates.rank(list("abcd"), above=0.5, fdr=0.01, top=1, bottom=1).to_dict()
    assert (columns["name"], columns["rank"], columns["successes"]) == (["b", "a"], [1, 4], [8, 0])
    assert columns["mean"] == approx_relative([0.9, 0.1], 1e-14)
    assert columns["prob_above"] == approx_relative([1 - 0.5**9, 0.5**9], 1e-12)
    assert columns["selected"] == [True, False]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, ["1", "3", "2", "0"]),
        ({"top": 1}, ["1", "3 more"]),
        ({"bottom": 2}, ["2 more", "2", "0"]),
        ({"top": 1, "bottom": 1}, ["1", "2 more", "0"]),
    ],
)
def test_report_counts_omitted_rows(rates, arguments, expected):
    (table,) = rates.rank(**arguments).to_report().tables
    assert table.columns[1].cells == expected


def test_rank_preserves_fractional_trials():
    successes, trials = [0.6, 0.3], [1.7, 0.9]
    columns = bb.shrink(successes=successes, trials=trials, prior=bb.Beta(1, 1)).rank().to_dict()
    assert sorted(columns["trials"]) == sorted(trials)


@pytest.mark.parametrize(
    ("name", "value"),
    [("names", ["a"]), ("fdr", 0.1), ("above", 20), ("top", 0), ("per", 1.5), ("level", 95)],
)
def test_rank_rejects_invalid_arguments(rates, name, value):
    with pytest.raises(ValueError, match=name):
        rates.rank(**{name: value})

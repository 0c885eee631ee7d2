"""Mixture priors: saving them, and using them in each command."""

import csv
import json

import numpy as np
import pytest
from cases import approx_relative
from scipy import integrate, special, stats

import betabayes as bb

# Files as each format first wrote them. Every release must read them.
FORMAT_1_RANKING = '{"format": 1, "prior": {"alpha": 16.75, "beta": 50.25}, "method": "hierarchical"}'
FORMAT_2_MIXTURE = """{"format": 2, "prior": {"alpha": 16.75, "beta": 50.25}, "prior_components": [
{"alpha": 30.0, "beta": 70.0, "weight": 0.8}, {"alpha": 1.0, "beta": 1.0, "weight": 0.2}]}"""
ROBUST_PRIOR = bb.Mixture([bb.Beta(30, 70), bb.Beta(1, 1)], [0.8, 0.2])


@pytest.fixture
def mixture_path(csv_file):
    return csv_file(FORMAT_2_MIXTURE, name="mixture.json")


def compute_components(successes, failures):
    """Return the (weight, SciPy distribution) pairs of the posterior under ROBUST_PRIOR."""
    shapes = [(0.8, 30, 70), (0.2, 1, 1)]
    weights = [w * special.beta(a + successes, b + failures) / special.beta(a, b) for w, a, b in shapes]
    distributions = [stats.beta(a + successes, b + failures) for _, a, b in shapes]
    return [(weight / sum(weights), item) for weight, item in zip(weights, distributions, strict=True)]


def test_each_format_loads(csv_file, mixture_path):
    assert bb.load_prior(csv_file(FORMAT_1_RANKING, name="old.json")) == bb.Beta(16.75, 50.25)
    assert bb.load_prior(mixture_path) == ROBUST_PRIOR


@pytest.mark.parametrize(("prior", "version"), [(bb.Beta(0.1, 7e9), 1), (ROBUST_PRIOR, 2)])
def test_save_prior_uses_lowest_format(tmp_path, prior, version):
    bb.save_prior(prior, path := tmp_path / "prior.json")
    assert json.loads(path.read_text())["format"] == version
    assert bb.load_prior(path).cdf(0.3) == approx_relative(prior.cdf(0.3), 1e-14)


def test_rate_updates_mixture(run, mixture_path, tmp_path):
    document = run("rate", "9/12", "0/0", "--prior", mixture_path, "--above", 0.5, "--json").json
    expected = sum(weight * component.sf(0.5) for weight, component in compute_components(9, 3))
    assert document["rates"][0]["prob_above"] == approx_relative(expected, 1e-12)
    assert document["rates"][1]["mean"] == approx_relative(0.34, 1e-14)
    assert (document["format"], document["prior"]["alpha"]) == (2, None)
    run("rate", "THH", "--prior", mixture_path, "--out", tmp_path / "steps.csv")
    *_, last_step = csv.DictReader((tmp_path / "steps.csv").read_text().splitlines())
    actual = bb.estimate_rates(successes=2, trials=3, prior=ROBUST_PRIOR).mean[0]
    assert float(last_step["mean"]) == approx_relative(actual, 1e-14)


def test_compare_updates_mixture(run, mixture_path):
    (test,) = run("compare", "a=3/12", "b=9/12", "--prior", mixture_path, "--json").json["tests"]
    expected = sum(
        weight_a * weight_b * integrate.quad(lambda x, a=a, b=b: a.cdf(x) * b.pdf(x), 0, 1)[0]
        for weight_a, a in compute_components(3, 9)
        for weight_b, b in compute_components(9, 3)
    )
    assert test["arms"][1]["prob_best"] == approx_relative(expected, 1e-8)


def test_plan_power_matches_enumeration(run, mixture_path):
    document = run("plan", "--rates", "0.3,0.8", "--trials", 12, "--prior", mixture_path, "--json").json
    counts = np.arange(13)
    posteriors = [ROBUST_PRIOR.update(successes=s, trials=12) for s in (counts[:, None], counts)]
    is_win = bb.compare(posteriors).prob_best["B"] > 0.95
    expected = stats.binom.pmf(counts, 12, 0.3) @ is_win @ stats.binom.pmf(counts, 12, 0.8)
    assert document["power"] == approx_relative(expected, 1e-10)


def test_frames_accept_mixture():
    data = {"arm": ["a", "b"], "s": [3, 9], "n": [12, 12]}
    expected = ROBUST_PRIOR.update(successes=[3, 9], trials=12).mean()
    options = {"successes": "s", "trials": "n", "prior": ROBUST_PRIOR}
    assert bb.rates(data, by="arm", **options)["mean"] == approx_relative(expected, 1e-14)
    assert bb.compare_frame(data, arm="arm", **options)["mean"] == approx_relative(expected, 1e-14)


@pytest.mark.parametrize(
    "options", ["--prior 30,70 --robust 20%", "--component 80%=30,70 --component 0.2=uniform"]
)
def test_prior_command_saves_mixture(run, options):
    document = run("prior", *options.split(), "--json").json
    expected = json.loads(FORMAT_2_MIXTURE)["prior_components"]
    assert document["format"] == 2
    assert document["prior_components"] == [approx_relative(component, 1e-14) for component in expected]


def test_prior_command_extends_saved_mixture(run, mixture_path):
    document = run("prior", "--past", "9/12", "--prior", mixture_path, "--json").json
    expected = sum(weight * component.mean() for weight, component in compute_components(9, 3))
    assert document["mean"] == approx_relative(expected, 1e-12)
    document = run("prior", "--component", f"50%={mixture_path}", "--component", "50%=2,2", "--json").json
    assert [row["weight"] for row in document["prior_components"]] == pytest.approx([0.4, 0.1, 0.5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--component 30,70", "WEIGHT=PRIOR"),
        ("--component 50%=30,70 --component 20%=1,1", "must add up to 1"),
        ("--component 50%=30,70 --component 50%=haldane", "proper prior"),
        ("--robust 20%", "specify the prior"),
    ],
)
def test_prior_command_rejects_invalid_mixture(run, options, message):
    outcome = run("prior", *options.split())
    assert outcome.status == 2
    assert message in outcome.stderr


def test_rank_uses_beta_with_moments_of_mixture(run, mixture_path):
    document = run("rank", "1/2", "3/9", "--prior", mixture_path, "--json").json
    actual = stats.beta(document["prior"]["alpha"], document["prior"]["beta"])
    assert (actual.mean(), actual.var()) == approx_relative((0.34, ROBUST_PRIOR.var()), 1e-12)
    assert "is a mixture" in document["notes"][0]


def test_rank_saves_distribution_of_new_group(run, csv_file):
    saved = run("rank", "23/107", "12/44", "19/51", "9/39", "--json")
    prior = bb.load_prior(csv_file(saved.stdout, name="history.json"))
    new_group = saved.json["new_group"]
    assert prior.cdf([new_group["low"], new_group["high"]]) == pytest.approx([0.025, 0.975], abs=0.002)
    assert (saved.json["format"], saved.json["prior"]["alpha"]) == (2, saved.json["fit"]["alpha"])
    assert run("rank", "2/107", "12/44", "19/51", "--method", "fixed", "--json").json["format"] == 1


def test_new_group_of_eight_studies_has_small_effective_sample_size(run, csv_file, public_data):
    options = ("--name", "study", "--successes", "r", "--trials", "n", "--json")
    saved = run("rank", public_data / "ankylosing_spondylitis.csv", *options)
    assert 20 < bb.load_prior(csv_file(saved.stdout, name="history.json")).weight < 27

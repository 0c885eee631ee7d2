"""The figures of reference/textbook_examples.json, which have 13 digits."""

import math
import re

from cases import approx_relative

import betabayes as bb

SUMMARIES = {
    "mean": "mean",
    "sd": "std",
    "median": "median",
    "eti95": "interval",
    "hdi95": "hdi",
    "mode": "mode",
}


def iterate_entries(tree):
    if isinstance(tree, dict):
        yield tree
        for branch in tree.values():
            yield from iterate_entries(branch)


def iterate_probabilities(beta, entry):
    """Yield (actual, expected) for each field named like p_above_0.5."""
    for key, value in entry.items():
        if match := re.fullmatch(r"p_(above|below|between|outside)_([\d._]+|half)", key):
            points = [float(point) for point in match[2].replace("half", "0.5").split("_")]
            above, below = beta.prob(above=points[-1]), beta.prob(below=points[0])
            between = beta.prob(above=points[0], below=points[-1])
            yield (
                {"above": above, "below": below, "between": between, "outside": above + below}[match[1]],
                value,
            )


def test_beta_summaries_match_textbook(textbook):
    pairs = []
    for entry in iterate_entries(textbook):
        if "successes" in entry:
            beta = bb.Beta(*entry["prior"]).update(successes=entry["successes"], trials=entry["trials"])
            assert beta == bb.Beta(entry["posterior"]["alpha"], entry["posterior"]["beta"])
        elif "alpha" in entry:
            beta = bb.Beta(entry["alpha"], entry["beta"])
        else:
            continue
        summary_keys = [key for key in SUMMARIES if isinstance(entry.get(key), int | float | list)]
        pairs += [(getattr(beta, SUMMARIES[key])(), entry[key]) for key in summary_keys]
        pairs += iterate_probabilities(beta, entry)
    assert len(pairs) == 235
    for actual, expected in pairs:
        assert actual == approx_relative(expected, 2e-12)


def test_taste_test_posteriors_match_textbook(textbook):
    for name, figures in textbook["priors_and_updates"]["taste_test_p_above_half_by_prior"].items():
        prior = bb.Beta(*map(float, re.findall(r"[\d.]+", name)))
        posteriors = prior.update(successes=[36, 360], trials=[60, 600])
        assert posteriors.prob(above=0.5) == approx_relative(list(figures.values()), 1e-12)


def test_blog_conversion_rate_matches_textbook(textbook):
    blog_example, beta = (
        textbook["conversion_rates"]["blog"],
        bb.Beta.from_counts(successes=300, trials=40_000),
    )
    assert beta.ppf([0.25, 0.5, 0.75]) == approx_relative(blog_example["quartiles"], 1e-12)
    assert beta.sf(0.0085) / beta.cdf(0.0065) == approx_relative(blog_example["ratio"], 1e-12)


def test_r_functions_match_textbook(textbook):
    figures = textbook["r_functions"]
    assert bb.dbeta([0.2, 0.9], 1, 1).tolist() == [figures["dbeta(p,1,1)"]] * 2
    assert bb.dbeta(0.5, 2, 2) == approx_relative(textbook["choosing_shapes"]["beta_2_2_pdf_at_half"], 1e-15)
    assert bb.dbeta(0.3, 14, 27) == approx_relative(figures["dbeta(0.3,14,27)"], 1e-12)
    assert bb.dbeta(0.3, 15, 28) / 42 == approx_relative(figures["dbinom(14,41,0.3)"], 1e-12)
    assert bb.pbeta(0.5, 14, 27) == approx_relative(figures["pbeta(0.5,14,27)"], 1e-12)
    assert bb.qbeta([0.05, 0.5, 0.95], 14, 27) == approx_relative(
        figures["qbeta(c(.05,.5,.95),14,27)"], 1e-12
    )
    assert bb.log_beta(6, 2) == approx_relative(-math.log(42), 1e-15)

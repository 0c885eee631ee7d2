import numpy as np

from betabayes.analysis.priors.description import describe_prior_conflict
from betabayes.analysis.priors.prior import Prior
from betabayes.core.counts import Counts


def test_prior_conflict_corrects_for_group_count():
    rng, names = np.random.default_rng(1), [str(index) for index in range(50_000)]
    trials = rng.integers(0, 3000, len(names))
    successes = rng.binomial(trials, rng.beta(8, 90, len(names)))
    counts = Counts.from_columns(names, successes=successes, trials=trials)
    assert describe_prior_conflict(Prior(8, 90), counts) == []
    successes[123], trials[123] = 9, 10
    counts = Counts.from_columns(names, successes=successes, trials=trials)
    (note,) = describe_prior_conflict(Prior(8, 90), counts)
    assert "data of 123." in note

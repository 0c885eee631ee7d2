"""E-values and confidence sequences for an odds ratio that is common to all looks.

The conditional likelihood ratio, averaged over a mixing distribution, is a martingale under the null odds
ratio for any base rates and allocation. By Ville's inequality it ever reaches 1 / error rate with at most
that probability, and the odds ratios for which it has not are a confidence sequence.
"""

import math
from typing import NamedTuple

import numpy as np

from betabayes.analysis.strata.likelihood import Accumulation, ConditionalLikelihood
from betabayes.analysis.strata.posterior import DEFAULT_EFFECT_SD, PosteriorBatch, find_crossings
from betabayes.core.validation import FloatArray, Values

# The default mixing distribution of the log odds ratio is an equal mixture of normals with these sds.
MIXTURE_SDS = (0.1, 0.5)


class EffectSequence(NamedTuple):
    """The log e-value against equal rates, and the log odds ratio's estimate and confidence bounds."""

    log_e_value: FloatArray
    estimate: FloatArray
    low: FloatArray
    high: FloatArray


def compute_effect_sequence(
    cells: FloatArray, accumulation: Accumulation, error_rate: Values, effect_sd: float | None
) -> EffectSequence:
    """Evaluate `cells`, of shape (4, ..., looks). The estimate is the posterior mode under `effect_sd`."""
    likelihood = ConditionalLikelihood(cells, accumulation)
    components = [PosteriorBatch(likelihood, sd) for sd in ([effect_sd] if effect_sd else MIXTURE_SDS)]
    log_factors = np.array([component.compute_log_bayes_factors() for component in components])
    has_information = likelihood.score_limits.any(0)
    log_e_value = np.where(has_information, np.logaddexp.reduce(log_factors) - math.log(len(components)), 0.0)
    # By concavity, the likelihood at this mode is at least the e-value, so the mode is in the interval.
    modes = (components[0] if effect_sd else PosteriorBatch(likelihood, DEFAULT_EFFECT_SD)).modes
    sides, rows = np.nonzero(likelihood.score_limits)
    cutoffs = log_e_value[rows] + np.log(np.broadcast_to(error_rate, likelihood.shape)).ravel()[rows]
    bounds = np.repeat([[-np.inf], [np.inf]], likelihood.row_count, axis=1)
    bounds[sides, rows] = find_crossings(
        lambda theta: likelihood.compute_log_ratios(theta, rows) - cutoffs, modes[rows], 2.0 * sides - 1.0
    )
    estimate = np.where(has_information, modes, np.nan)
    return EffectSequence(*(values.reshape(likelihood.shape) for values in (log_e_value, estimate, *bounds)))

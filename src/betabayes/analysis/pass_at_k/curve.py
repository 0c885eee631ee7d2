"""pass@k or pass^k as a function of k, from the samples where they suffice and otherwise from the model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from betabayes.analysis.clustered.fit import ClusteredFit
from betabayes.analysis.pass_at_k.estimators import estimate_from_model, estimate_from_samples
from betabayes.core.arrays import copy_read_only
from betabayes.core.cluster_counts import ClusterCounts
from betabayes.core.validation import FloatArray
from betabayes.distributions.beta import Beta
from betabayes.kernels.backends.dispatch import avoid_compilation


class ItemGroup(NamedTuple):
    name: str
    items: ClusterCounts
    fit: ClusteredFit

    @property
    def min_samples(self) -> int:
        return int(self.items.trials.min())


class PassCurve(NamedTuple):
    """Estimates of one quantity, with an element for each k of each group.

    Attributes
    ----------
    estimate, low, high
        The point estimate, and an interval that contains it.
    posterior
        The Betas with the posteriors' means and variances.
    is_extrapolated
        Whether k exceeds the samples of an item, so that the estimate depends on the beta-binomial model.
    """

    estimate: FloatArray
    low: FloatArray
    high: FloatArray
    posterior: Beta[FloatArray]
    is_extrapolated: NDArray[np.bool_]


def compute_curve(
    groups: Sequence[ItemGroup], k_values: Sequence[int], require_all: bool, level: float
) -> PassCurve:
    estimates = [
        estimate_from_model(group.fit.new_cluster, k, require_all)
        if k > group.min_samples
        else estimate_from_samples(group.items, k, require_all)
        for group in groups
        for k in k_values
    ]
    values, *shapes = zip(*estimates, strict=True)
    posterior, lower, upper = (Beta(*np.transpose(pairs)) for pairs in shapes)
    with avoid_compilation():
        low, high = lower.ppf(0.5 - 0.5 * level), upper.isf(0.5 - 0.5 * level)
    return PassCurve(
        copy_read_only(values),
        copy_read_only(np.minimum(low, values)),
        copy_read_only(np.maximum(high, values)),
        posterior,
        copy_read_only([k > group.min_samples for group in groups for k in k_values], np.bool_),
    )


def clip_estimates(
    estimates: FloatArray, groups: Sequence[ItemGroup], k_values: Sequence[int], require_all: bool
) -> FloatArray:
    """Clip `estimates` to the values that the observed mean rate p allows: pass@k is from p to k p."""
    rates = np.repeat(
        [group.fit.posterior.observed_mean for group in groups],
        len(k_values),
    )
    k = np.tile(k_values, len(groups))
    return np.clip(estimates, *((1.0 - k * (1.0 - rates), rates) if require_all else (rates, k * rates)))


def format_quantity_name(k: int | str, require_all: bool) -> str:
    return f"pass{'^' if require_all else '@'}{k}"

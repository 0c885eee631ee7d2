"""Posteriors under an uncertain prior: mixtures of the conjugate posteriors of weighted Beta priors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, override

import numpy as np

from betabayes.analysis.shrinkage.posterior_mixtures import PosteriorMixtures
from betabayes.core.interpolation import interpolate_counts
from betabayes.core.validation import FloatArray
from betabayes.distributions.beta import Beta

_MAX_PRIORS_WITHOUT_INTERPOLATION = 8


@dataclass(frozen=True, eq=False)
class PriorGrid(PosteriorMixtures):
    """Beta priors that all groups share, and their probabilities."""

    alpha: FloatArray
    beta: FloatArray
    probability: FloatArray

    @classmethod
    def from_prior(cls, prior: Beta) -> PriorGrid:
        """Return the grid whose only point is `prior`."""
        return cls(np.array([prior.alpha]), np.array([prior.beta]), np.ones(1))

    @override
    def compute_components(self, *groups: Any) -> tuple[FloatArray, FloatArray]:
        successes, failures = groups
        if len(successes) > len(self.alpha):  # NumPy is fastest with the longer axis contiguous
            return (self.alpha[:, None] + successes).T, (self.beta[:, None] + failures).T
        return self.alpha + successes[:, None], self.beta + failures[:, None]

    @override
    def map_groups(self, function: Callable[..., Any], *groups: Any) -> FloatArray:
        """Evaluate `function` at a cost per group that is independent of the grid size."""
        if len(self.alpha) <= _MAX_PRIORS_WITHOUT_INTERPOLATION:
            return super().map_groups(function, *groups)
        successes, failures = groups
        return interpolate_counts(
            function, successes, failures, (self.alpha.min(), self.beta.min()), len(self.alpha)
        )

"""An arm of a planned test: its current distribution, and its posterior after a future count."""

from typing import Any, NamedTuple

from betabayes.analysis.decision import is_reference_prior
from betabayes.core.validation import Values
from betabayes.distributions.arms import Arm
from betabayes.distributions.beta import Beta
from betabayes.distributions.mixture import Mixture


class ArmDesign(NamedTuple):
    """An arm's current `distribution`, and its number of future `trials`.

    `observed` is its (successes, trials) so far under a reference prior, and None under any other.
    """

    distribution: Arm
    trials: Any
    observed: tuple[float, float] | None = None

    @classmethod
    def from_prior(cls, prior: Arm, trials: Values) -> ArmDesign:
        return cls(prior, trials, (0, 0) if isinstance(prior, Beta) and is_reference_prior(prior) else None)

    def compute_posterior(self, successes: Values) -> Any:
        return self.distribution.update(successes=successes, trials=self.trials)


def reflect_distribution(distribution: Arm) -> Arm:
    """Return the distribution of 1 - rate, which exchanges successes and failures."""
    if isinstance(distribution, Beta):
        return Beta(distribution.beta, distribution.alpha)
    components = distribution.components
    return Mixture(Beta(components.beta, components.alpha), distribution.weights)

"""The chi-squared distribution's upper tail, for p-values."""

from betabayes.core.validation import Values
from betabayes.distributions.beta import Beta

_GAMMA_LIMIT_SHAPE = 1e18  # n Beta(a, n) is Gamma(a) to double precision for this n.


def compute_chi_squared_tail(statistic: Values, degrees_of_freedom: Values) -> Values:
    """Return the probability of exceeding `statistic`."""
    return Beta(0.5 * degrees_of_freedom, _GAMMA_LIMIT_SHAPE).sf(0.5 * statistic / _GAMMA_LIMIT_SHAPE)

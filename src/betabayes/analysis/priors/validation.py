"""Validation of the optional arguments of `summarize_prior` and `estimate_rates`."""

from collections.abc import Iterable, Mapping

import numpy as np

from betabayes.analysis.priors.prior import Prior
from betabayes.core.validation import (
    as_level,
    as_scalar_fraction,
    as_scalar_integer,
)

_MIN_TABULATION_SHAPE = 0.05


def as_bound(name: str, value: float | None) -> float | None:
    """Validate the argument `name` as None or a scalar rate in [0, 1]."""
    return None if value is None else as_scalar_fraction(name, value)


def is_tabulation_prior(prior: Prior) -> bool:
    """Return whether `prior` is one Beta whose tails are light enough for a posterior by quadrature."""
    return prior.mixture is None and min(prior.alpha, prior.beta) >= _MIN_TABULATION_SHAPE


def as_tabulation_prior(prior: Prior) -> Prior:
    """Validate the prior of a clustered or corrected rate."""
    prior.to_beta("a clustered or corrected rate")
    if not is_tabulation_prior(prior):
        raise ValueError(
            f"a clustered or corrected rate needs a prior with shapes of at least {_MIN_TABULATION_SHAPE}, "
            f"not {min(prior.alpha, prior.beta):g}"
        )
    return prior


def as_next_trials(value: int | None) -> int | None:
    """Validate `next_trials` as None or a positive integer."""
    return None if value is None else as_scalar_integer("next_trials", value, 1)


def as_quantile_pairs(
    quantiles: Mapping[float, float] | Iterable[tuple[float, float]],
) -> list[tuple[float, float]]:
    """Validate `quantiles` as (probability, rate) pairs, with both values in (0, 1)."""
    items = quantiles.items() if isinstance(quantiles, Mapping) else quantiles
    pairs = as_level(list(items) if np.iterable(items) else items, "quantiles")
    if np.size(pairs) and np.shape(pairs)[1:] != (2,):
        raise ValueError(f"quantiles must be (probability, rate) pairs, not {quantiles!r:.60}")
    return list(map(tuple, pairs.tolist()))

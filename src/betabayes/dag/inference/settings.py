"""Validated sampler settings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from betabayes.core.validation import (
    Seed,
    as_scalar_integer,
    as_scalar_level,
    draw_random_key,
)

CHAIN_COUNT = 4
DEFAULT_SEED = 1234567  # the same as in causact
MAX_DRAWS = 10_000_000


@dataclass(frozen=True)
class SamplerSettings:
    """The arguments of `Graph.infer`. `num_warmup` is per chain, and `num_samples` is the total."""

    num_warmup: int
    num_samples: int
    target_accept: float
    progress: bool

    @property
    def draws_per_chain(self) -> int:
        return -(-self.num_samples // CHAIN_COUNT)


def validate_settings(
    num_warmup: Any, num_samples: Any, target_accept: Any, progress: bool
) -> SamplerSettings:
    """Return the settings, or raise `ValueError`. Split R-hat requires four draws per chain."""
    return SamplerSettings(
        as_bounded_integer("num_warmup", num_warmup, 0),
        as_bounded_integer("num_samples", num_samples, 4 * CHAIN_COUNT),
        as_scalar_level(target_accept, "target_accept"),
        progress,
    )


def as_bounded_integer(name: str, value: Any, minimum: int, maximum: int = MAX_DRAWS) -> int:
    """Return `value` as an int from `minimum` to `maximum`, or raise `ValueError`."""
    if not isinstance(value, int | np.integer):  # an integer skips the conversion, which rounds a large seed
        value = as_scalar_integer(name, value, minimum)
    if isinstance(value, bool) or not minimum <= value <= maximum:
        raise ValueError(f"{name} must be an integer from {minimum} to {maximum:,}, not {value!r}")
    return int(value)


def spawn_generator(rng: Seed) -> np.random.Generator:
    """Return a new generator seeded from `rng`, so that later use of `rng` does not affect lazy draws."""
    return np.random.default_rng(int(draw_random_key(rng)))

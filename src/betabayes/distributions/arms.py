"""Validate the arms of a comparison, and convert them to arrays for the kernels."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping
from functools import lru_cache
from itertools import count, product
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np

from betabayes.core.alignment import align_labels
from betabayes.core.validation import Values, is_in_range
from betabayes.distributions.base import RateDistribution
from betabayes.distributions.beta import Beta
from betabayes.distributions.beta_base import BetaBase
from betabayes.distributions.mixture import Mixture
from betabayes.kernels.backends.devices import get_array_module
from betabayes.kernels.comparison.contrast_cdf import MAX_COMPARISON_SHAPE, MIN_COMPARISON_SHAPE

type Arm = Beta | Mixture
type Arms = (
    Mapping[Any, RateDistribution] | Iterable[RateDistribution] | Iterable[tuple[Any, RateDistribution]]
)

MAX_ARMS = 1000
CONTROL_NAMES = ("control", "baseline", "old", "original", "current", "default", "placebo")  # by precedence
_NON_CONTROL_WORDS = frozenset({"new", "no", "non", "not"})


class ArmComponents(NamedTuple):
    """The parameters and weights of an arm's components, along a last axis. A `Beta` has one component."""

    alpha: Values
    beta: Values
    weight: Values

    @classmethod
    def from_arm(cls, arm: Arm) -> ArmComponents:
        if isinstance(arm, Mixture):
            return cls(arm.components.alpha, arm.components.beta, arm.weights)
        array_module = get_array_module(arm.alpha)
        return cls(
            array_module.asarray(arm.alpha)[..., None], array_module.asarray(arm.beta)[..., None], np.ones(1)
        )


def is_tabulated(arm: object) -> bool:
    """Return whether `arm` is a `TabulatedRate`, without the cost of importing that class."""
    return isinstance(arm, RateDistribution) and not isinstance(arm, BetaBase | Mixture)


def generate_arm_names() -> Iterable[str]:
    """Generate A to Z, then AA, AB and so on."""
    return ("".join(name) for length in count(1) for name in product(ascii_uppercase, repeat=length))


def as_arms(arms: Arms) -> dict[Hashable, Arm]:
    """Validate `arms`, and map each name to its distribution. Unnamed arms are called A, B, C and so on."""
    if not isinstance(arms, Iterable) or isinstance(arms, str) or getattr(arms, "shape", None) == ():
        raise ValueError(f"arms must be two or more named Betas, like {{'A': a, 'B': b}}, not {arms!r:.60}")
    entries = arms.items() if hasattr(arms, "items") else arms  # a pandas Series is not a Mapping
    pairs: list[Any] = [
        entry if isinstance(entry, tuple) and len(entry) == 2 else (letter, entry)
        for entry, letter in zip(entries, generate_arm_names(), strict=False)
    ]
    check_arm_names([str(name) for name, _ in pairs])
    for name, arm in pairs:
        if not (isinstance(arm, Beta | Mixture) or is_tabulated(arm)):
            raise ValueError(
                f"arm {name!r} must be a Beta or a Mixture, not {arm!r:.60}; "
                "for counts, use Beta(1, 1).update(successes=..., trials=...)"
            )
    align_labels(**{f"arm {name!r}": arm for name, arm in pairs if arm.shape})
    return dict(pairs)


def check_arm_names(names: list[str], subject: str = "a comparison") -> None:
    """Raise `ValueError` unless there are 2 to `MAX_ARMS` unique `names`."""
    if not 2 <= len(names) <= MAX_ARMS:
        actual = f"only {names[0]!r}" if len(names) == 1 else f"{len(names):,}"
        raise ValueError(f"{subject} needs from 2 to {MAX_ARMS:,} arms, but has {actual}")
    if len(set(names)) < len(names):
        raise ValueError(f"the name {max(names, key=names.count)!r} is repeated; arm names must be unique")


@lru_cache(4 * MAX_ARMS)
def _rank_control_name(name: str) -> int:
    """Rank `CONTROL_NAMES` first, then names with one of them as a word (old_page), then all others."""
    words = re.findall(r"[^\W_]+", name.casefold())
    ranks = [CONTROL_NAMES.index(word) for word in words if word in CONTROL_NAMES]
    if not ranks or not _NON_CONTROL_WORDS.isdisjoint(words):
        return 2 * len(CONTROL_NAMES)
    return min(ranks) + (len(CONTROL_NAMES) if len(words) > 1 else 0)


def is_control_name(name: str) -> bool:
    """Return whether `name` is or contains one of `CONTROL_NAMES`."""
    return _rank_control_name(name) < 2 * len(CONTROL_NAMES)


def find_control(names: list[Any], control: Any, subject: str = "the comparison") -> int:
    """Return the index of `control`; if it is None, of the arm with a conventional name, or else 0."""
    if control is None:
        ranks = [_rank_control_name(str(name)) for name in names]
        return ranks.index(min(ranks))
    if control not in names:
        available_names = ", ".join(map(repr, names[:20])) + (" and more" if len(names) > 20 else "")
        raise ValueError(f"{subject} has no arm named {control!r}; its arms are {available_names}")
    return names.index(control)


def check_shapes(*shapes: Values) -> None:
    """Raise `ValueError` if a shape parameter is outside the range of the comparison kernels."""
    for values in shapes:
        if not is_in_range(values, MIN_COMPARISON_SHAPE, MAX_COMPARISON_SHAPE):
            invalid_shape = float(np.min(values) if np.min(values) < MIN_COMPARISON_SHAPE else np.max(values))
            raise ValueError(
                f"a comparison needs shapes from {MIN_COMPARISON_SHAPE:g} to {MAX_COMPARISON_SHAPE:g}, "
                f"not {invalid_shape:g}"
            )

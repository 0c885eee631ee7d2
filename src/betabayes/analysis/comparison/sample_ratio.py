"""The test for sample ratio mismatch: whether the trials were allocated to the arms as intended."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any, Literal, cast

import numpy as np

from betabayes.core.validation import Values
from betabayes.distributions.beta import Beta
from betabayes.distributions.chi_squared import compute_chi_squared_tail

# The intended shares, in arm order or by name. None means equal shares, and "any" skips the test.
type Split = Sequence[float] | Mapping[str, float] | Literal["any"] | None

UNCHECKED_SPLIT = "any"


def validate_split(split: Split) -> Split:
    """Return `split` as a list or dict of at least two positive finite shares, unless it is None or "any"."""
    if split is None or (isinstance(split, str) and split == UNCHECKED_SPLIT):
        return split
    # A pandas Series has names, but is not a Mapping.
    has_names = hasattr(split, "items")
    by_name = {str(name): share for name, share in cast(Any, split).items()} if has_names else {}
    shares: list[Any] = list(by_name.values() or split) if np.iterable(split) else []
    if len(shares) < 2 or not all(
        isinstance(share, Real) and 1e-12 < float(share) < math.inf for share in shares
    ):
        raise ValueError(f"split must be a positive share for each arm, or 'any', not {split!r:.60}")
    return by_name or shares


def parse_split(text: str) -> Split:
    """Parse shares in arm order ("90,10", "9/1") or by name ("old=90,new=10"), or "any"."""
    if text == UNCHECKED_SPLIT:
        return "any"
    entries = [entry.rpartition("=") for entry in re.split("," if "=" in text else "[,/:]", text)]
    names = {name.strip(): index for index, (name, separator, _) in enumerate(entries) if separator}
    with suppress(ValueError):
        shares = [float(share.strip().removesuffix("%")) for _, _, share in entries]
        if len(names) in (0, len(shares)):
            return validate_split({name: shares[index] for name, index in names.items()} or shares)
    raise ValueError(
        f"{text!r} is not a split; give a positive share for each arm, "
        f"like 90,10 or old=90,new=10, or {UNCHECKED_SPLIT} for no check"
    )


def compute_split_p_values(trials: Values, shares: Values) -> Values:
    """Return the p-value of each row of `trials`, of shape (tests, arms), under the intended `shares`.

    It is twice the smaller binomial tail for two arms, and Pearson's chi-squared tail for more.
    """
    if trials.shape[1] == 2:
        # P(k or more of n) is I_p(k, n - k + 1).
        tails = Beta(np.maximum(trials, 1), trials[:, ::-1] + 1).cdf(shares)
        return np.minimum(1.0, 2.0 * np.where(trials > 0, tails, 1.0).min(1))
    expected = np.maximum(trials.sum(1, keepdims=True), 1) * shares
    statistic = ((trials - expected) ** 2 / expected).sum(1)
    return compute_chi_squared_tail(statistic, trials.shape[1] - 1)

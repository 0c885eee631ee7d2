"""A simulated coin. Its seed determines its bias and its tosses, so the server keeps no state."""

import numpy as np

from betabayes.calculator.form import Form

_MAX_TOSS_COUNT = 100
_BIAS_PERCENT_RANGE = (10, 90)


def compute_bias(seed: int) -> float:
    """Return the probability of heads, which is an integer percentage."""
    return int(np.random.default_rng(seed).integers(*_BIAS_PERCENT_RANGE, endpoint=True)) / 100


def toss_coin(link: str) -> dict[str, object]:
    """Toss the `coin` of `link` `count` times. Return the outcomes, as H and T, and the new totals."""
    form = Form(link)
    seed, successes, failures, count = map(form.parse_count, ("coin", "successes", "failures", "count"))
    if count > _MAX_TOSS_COUNT:
        raise ValueError(f"count must be at most {_MAX_TOSS_COUNT}, not {count}")
    # The last element separates this stream from that of the bias, since trailing zeros do not.
    is_heads = np.random.default_rng([seed, successes + failures, 1]).random(count) < compute_bias(seed)
    heads_count = int(is_heads.sum())
    return {
        "tosses": "".join(np.where(is_heads, "H", "T")),
        "successes": str(successes + heads_count),
        "failures": str(failures + count - heads_count),
    }

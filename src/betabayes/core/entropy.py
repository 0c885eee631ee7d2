"""Unseeded random bits, without a system call for each request."""

import os
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # imported on use, to shorten start-up
    from random import Random


@cache
def get_unseeded_generator() -> "Random":
    """Return this process's generator. The OS seeds it, and `random.seed` does not affect it."""
    from random import Random

    return Random()


if hasattr(os, "register_at_fork"):  # a forked child must not repeat its parent's sequence
    os.register_at_fork(after_in_child=get_unseeded_generator.cache_clear)

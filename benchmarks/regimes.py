"""Inputs for the distribution functions."""

import numpy as np


def generate_regimes(size, rng):
    """Yield (name, alpha, beta, draws from those distributions, uniform levels)."""

    def draw_log_uniform(low, high):
        return np.exp(rng.uniform(np.log(low), np.log(high), size))

    trials = draw_log_uniform(1e2, 1e7).round()
    successes = (trials * draw_log_uniform(1e-3, 0.5)).round()
    shapes = {
        "textbook": (draw_log_uniform(0.5, 100), draw_log_uniform(0.5, 100)),
        "conversion": (1 + successes, 1 + trials - successes),
        "small": (draw_log_uniform(0.02, 1), draw_log_uniform(0.02, 1)),
        "skewed": (draw_log_uniform(0.1, 30), draw_log_uniform(1e3, 1e9)),
        "huge": (draw_log_uniform(1e7, 1e10), draw_log_uniform(1e7, 1e10)),
        "fixed": (np.full(size, 300.0), np.full(size, 39700.0)),
    }
    for name, (a, b) in shapes.items():
        yield name, a, b, np.clip(rng.beta(a, b), 1e-300, 1 - 1e-16), rng.uniform(size=size)

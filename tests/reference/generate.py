"""Generate reference tables: python generate.py DIRECTORY SEED

Writes forward.csv and quantile.csv.  The "reported" regime is read from
DIRECTORY/reported_inputs.csv.
"""

from __future__ import annotations

import csv
import math
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import oracle
from flint import arb

REGIMES = ("textbook", "conversion", "small", "skewed", "huge", "tails", "tiny")
FORWARD_ROW_COUNT, QUANTILE_ROW_COUNT = 250, 100
MIN_X = 1e-300
MAX_UNIT_QUANTILE_COUNT = 3  # per regime: a quantile that rounds to 1 is a weak test
MAX_CONDITION_NUMBER = 1e4  # worse-conditioned roots mostly measure the rounding of p


class InputSampler:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def draw_bernoulli(self, p: float = 0.5) -> bool:
        return bool(self.rng.random() < p)

    def draw_log_uniform(self, low: float, high: float) -> float:
        return math.exp(self.rng.uniform(math.log(low), math.log(high)))

    def draw_shapes(self, regime: str) -> tuple[float, float]:
        log_uniform = self.draw_log_uniform
        if regime == "conversion":
            n = round(log_uniform(1e2, 1e7))
            successes = int(self.rng.binomial(n, log_uniform(1e-3, 0.5)))
            return 1.0 + successes, 1.0 + n - successes
        if regime == "skewed":
            a, b = log_uniform(0.1, 30), log_uniform(1e3, 1e9)
        elif regime == "tiny":  # with probability 0.5 above 1e-20, where a is not negligible
            a = log_uniform(1e-300, 1e-20) if self.draw_bernoulli() else log_uniform(1e-20, 1e-3)
            b = (
                min(max(a * log_uniform(1e-6, 1e6), 1e-300), 1e-3)
                if self.draw_bernoulli(0.25)
                else log_uniform(1e-3, 1e6)
            )
        else:
            shape_ranges = {
                "textbook": (0.5, 100),
                "small": (1e-3, 1),
                "huge": (1e7, 1e13),
                "tails": (0.5, 1e6),
            }
            return log_uniform(*shape_ranges[regime]), log_uniform(*shape_ranges[regime])
        return (a, b) if self.draw_bernoulli() else (b, a)

    def draw_point(self, regime: str, a: float, b: float) -> float:
        log_uniform, n = self.draw_log_uniform, a + b
        if regime == "textbook":
            return float(self.rng.beta(a, b) if self.draw_bernoulli() else self.rng.random())
        if regime in ("conversion", "huge"):
            z = self.rng.uniform(-6, 6) * (log_uniform(1e-4, 1) if self.draw_bernoulli(0.15) else 1)
            return a / n + z * math.sqrt(a * b / (n + 1)) / n
        if regime == "skewed":
            p = self.rng.random() if self.draw_bernoulli() else log_uniform(1e-10, 0.1)
            return float(oracle.find_quantile(a, b, p, self.draw_bernoulli()))
        if regime == "tails":  # with probability 0.3, the tail is below the smallest float64
            p = (
                arb(-log_uniform(750, 1e5)).exp().mid()
                if self.draw_bernoulli(0.3)
                else log_uniform(1e-300, 1e-10)
            )
            return float(oracle.find_quantile(a, b, p, self.draw_bernoulli()))
        if max(a, b) > 10 and self.draw_bernoulli(0.6):  # on the scale of the gamma limit
            distance = log_uniform(1e-3, 100) / max(a, b)
            return distance if a < b else 1 - distance
        choices = (
            self.rng.random(),
            log_uniform(1e-300, 1e-10),
            log_uniform(1e-10, 0.1),
            1 - log_uniform(1e-16, 0.1),
        )
        return float(choices[self.rng.choice(4, p=(0.35, 0.15, 0.2, 0.3))])

    def draw_probability(self, regime: str, a: float, b: float) -> tuple[float, bool]:
        """Return p, and whether it is an upper tail probability."""
        if regime == "tails":
            return self.draw_log_uniform(1e-300, 1e-10), self.draw_bernoulli()
        if regime == "tiny":  # almost any other p has its root at an endpoint
            x = self.draw_point(regime, a, b)
            values = oracle.evaluate_distribution(a, b, x if 0 < x < 1 else 0.5)
            return float(values.cdf.min(values.sf)), bool(values.sf < values.cdf)
        common_level = self.rng.choice((0.005, 0.025, 0.05, 0.5, 0.95, 0.975, 0.995))
        choices = (self.rng.random(), common_level, self.draw_log_uniform(1e-10, 0.1))
        return float(choices[self.rng.choice(3, p=(0.4, 0.25, 0.35))]), self.draw_bernoulli()


def compute_forward_row(regime: str, a: float, b: float, x: float) -> list[str]:
    return [
        regime,
        repr(a),
        repr(b),
        repr(x),
        *map(oracle.format_decimal, oracle.evaluate_distribution(a, b, x)),
    ]


def compute_quantile_row(regime: str, a: float, b: float, p: float, upper: bool) -> list[str]:
    x = oracle.format_decimal(oracle.find_quantile(a, b, p, upper))
    return [regime, repr(a), repr(b), repr(p), "upper" if upper else "lower", x]


def compute_logit_condition_number(a: float, b: float, p: float, x: float) -> float:
    """Return the change of log(x / (1 - x)) per relative change of the smaller tail."""
    return float(min(p, 1 - p) / (arb(x) * (1 - x) * oracle.evaluate_distribution(a, b, x).logpdf.exp()))


def generate_forward_rows(sampler: InputSampler, regime: str) -> Iterator[list[str]]:
    row_count = 0
    while row_count < FORWARD_ROW_COUNT:
        a, b = sampler.draw_shapes(regime)
        x = sampler.draw_point(regime, a, b)
        if MIN_X <= x < 1:
            row_count += 1
            yield compute_forward_row(regime, a, b, x)


def generate_quantile_rows(sampler: InputSampler, regime: str) -> Iterator[list[str]]:
    row_count = ones = 0
    while row_count < QUANTILE_ROW_COUNT:
        a, b = sampler.draw_shapes(regime)
        p, upper = sampler.draw_probability(regime, a, b)
        if not 1e-300 <= p < 1:
            continue
        row = compute_quantile_row(regime, a, b, p, upper)
        x = float(row[-1])
        if x < MIN_X or compute_logit_condition_number(a, b, p, min(x, 1 - 2**-53)) > MAX_CONDITION_NUMBER:
            continue
        ones += x == 1
        if x < 1 or ones <= MAX_UNIT_QUANTILE_COUNT:
            row_count += 1
            yield row


def write_tables(directory: Path, seed: int) -> None:
    sampler = InputSampler(seed)
    forward_rows = [row for regime in REGIMES for row in generate_forward_rows(sampler, regime)]
    quantile_rows = [row for regime in REGIMES for row in generate_quantile_rows(sampler, regime)]
    with (directory / "reported_inputs.csv").open() as file:
        for case in csv.DictReader(file):
            a, b, value = (float(case[key]) for key in ("a", "b", "value"))
            if case["function"] in ("ppf", "isf"):
                quantile_rows.append(compute_quantile_row("reported", a, b, value, case["function"] == "isf"))
            else:
                forward_rows.append(compute_forward_row("reported", a, b, value))
    for filename, header, rows in (
        ("forward.csv", "regime,a,b,x,logpdf,cdf,sf,logcdf,logsf", forward_rows),
        ("quantile.csv", "regime,a,b,p,tail,x", quantile_rows),
    ):
        (directory / filename).write_text("\n".join([header, *map(",".join, rows)]) + "\n")


if __name__ == "__main__":
    write_tables(Path(sys.argv[1]), int(sys.argv[2]))

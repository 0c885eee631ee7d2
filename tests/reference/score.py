"""Count the results that exceed the accuracy limits: python score.py [DIRECTORY] [--scipy]"""

import csv
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import oracle

EPS, MIN_NORMAL = 2.0**-52, np.finfo(float).tiny
Table = dict[str, np.ndarray]


def read_table(path: Path) -> Table:
    with path.open() as file:
        rows = list(csv.DictReader(file))
    return {
        name: np.array([row[name] if name in ("regime", "tail") else float(row[name]) for row in rows])
        for name in rows[0]
    }


def compute_error_scale(log_value: np.ndarray) -> np.ndarray:
    """Return 1 + |log_value|, the factor by which exp amplifies a relative error in `log_value`."""
    return 1 + np.where(np.isfinite(log_value), abs(log_value), 0)


def compute_condition_number(a: float, b: float, p: float, x: float) -> float:
    """Return the relative change of the quantile `x` per relative change of the smaller tail."""
    return 0.0 if x == 1 else float(min(p, 1 - p) / (oracle.evaluate_distribution(a, b, x).logpdf.exp() * x))


def generate_checks(directory: Path) -> Iterator[tuple[str, Table, np.ndarray, np.ndarray, np.ndarray]]:
    """Yield (method, table, argument, expected value, absolute tolerance)."""
    table = read_table(directory / "forward.csv")
    yield "logpdf", table, table["x"], table["logpdf"], 64 * EPS * np.maximum(abs(table["logpdf"]), 1)
    pdf = np.exp(table["logpdf"])
    tolerance = 64 * EPS * compute_error_scale(table["logpdf"]) * np.maximum(pdf, MIN_NORMAL)
    yield "pdf", table, table["x"], pdf, tolerance
    # The error of a log tail probability scales with the log of the complementary tail.
    for method, log_column in {"cdf": "logcdf", "logcdf": "logsf", "sf": "logsf", "logsf": "logcdf"}.items():
        expected = table[method]
        tolerance = 32 * EPS * compute_error_scale(table[log_column]) * np.maximum(abs(expected), MIN_NORMAL)
        yield method, table, table["x"], expected, tolerance
    quantiles = read_table(directory / "quantile.csv")
    for method, tail in (("ppf", "lower"), ("isf", "upper")):
        table = {key: column[quantiles["tail"] == tail] for key, column in quantiles.items()}
        rows = zip(table["a"], table["b"], table["p"], table["x"], strict=True)
        condition_numbers = np.array([compute_condition_number(*map(float, row)) for row in rows])
        log_tail = np.log(np.minimum(table["p"], 1 - table["p"]))
        tolerance = EPS * (2 + 32 * condition_numbers * compute_error_scale(log_tail)) * table["x"]
        yield method, table, table["p"], table["x"], tolerance


def find_failures(actual: np.ndarray, expected: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
    """Return the indices at which `actual` differs from `expected` by more than `tolerance`."""
    with np.errstate(invalid="ignore"):
        passed = (actual == expected) | (np.isfinite(expected) & (abs(actual - expected) <= tolerance))
    return np.flatnonzero(~passed)


def count_failures(
    beta_class: Callable[..., Any], directory: Path, as_scalars: bool = False
) -> tuple[int, int]:
    """Print the first failure of each method, and return (failure count, result count)."""
    failure_count = result_count = 0
    with np.errstate(all="ignore"):
        for method, table, argument, expected, tolerance in generate_checks(directory):
            if as_scalars:
                rows = zip(table["a"].tolist(), table["b"].tolist(), argument.tolist(), strict=True)
                actual = np.array([getattr(beta_class(a, b), method)(x) for a, b, x in rows])
            else:
                actual = getattr(beta_class(table["a"], table["b"]), method)(argument)
            failures = find_failures(actual, expected, tolerance)
            failure_count, result_count = failure_count + failures.size, result_count + actual.size
            for i in failures[:1]:
                call = f"Beta({table['a'][i]}, {table['b'][i]}).{method}({argument[i]})"
                print(f"{method}: {failures.size} failures; {call} = {actual[i]}, expected {expected[i]}")
    return failure_count, result_count


if __name__ == "__main__":
    if "--scipy" in sys.argv:
        from scipy.stats import beta as Beta
    else:
        from betabayes import Beta
    paths = [Path(argument) for argument in sys.argv[1:] if argument != "--scipy"] or [Path(__file__).parent]
    counts = [count_failures(Beta, paths[0], as_scalars) for as_scalars in (False, True)]
    print("over the limit: {} of {} as arrays, {} of {} as scalars".format(*counts[0], *counts[1]))
    sys.exit(any(failure_count for failure_count, _ in counts))

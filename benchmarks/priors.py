"""Predictions and elicited priors, against SciPy, on one thread."""

from functools import partial

import numpy as np
from scipy import optimize, stats

from benchmarks.timing import (
    build_python_command,
    format_comparison,
    format_duration,
    limit_threads,
    measure_peak_megabytes,
    print_table,
    time_call,
)
from betabayes import Beta

SIZE = 100_000


def call_predictive_method(method, a, b, trials, argument):
    return getattr(Beta(a, b).predictive(trials=trials), method)(argument)


def generate_inputs(rng, trials):
    """Return shapes, typical counts and probabilities, with per-element and with shared shapes."""
    for name, a, b in (("own shapes", *rng.uniform(1, 200, (2, SIZE))), ("shared shapes", 20.0, 30.0)):
        counts = rng.binomial(trials, rng.beta(a, b, SIZE)).astype(float)
        yield name, a, b, {"logpmf": counts, "cdf": counts, "ppf": rng.random(SIZE)}


def benchmark_beta_binomial(rng, trials=1000):
    rows = []
    for name, a, b, arguments in generate_inputs(rng, trials):
        # SciPy takes a fixed time for each cdf and ppf, and minutes for all of them, so time a sample.
        for method, sample in (("logpmf", SIZE), ("cdf", 2000), ("ppf", 200)):
            own = (
                time_call(partial(call_predictive_method, method, a, b, trials, arguments[method]), 3) / SIZE
            )
            x, c, d = (values[:sample] if np.ndim(values) else values for values in (arguments[method], a, b))
            peer = time_call(partial(getattr(stats.betabinom, method), x, trials, c, d), 2) / sample
            rows.append([method, name, *format_comparison(own, peer)])
    title = f"Beta-binomial of {trials:,} trials: the time for each of {SIZE:,} elements"
    print_table(title, ["", "", "ours", "SciPy", "ratio"], rows)


def benchmark_billion_trials(rng, trials=10**9):
    _, a, b, arguments = next(generate_inputs(rng, trials))
    times = [
        time_call(partial(call_predictive_method, name, a, b, trials, x), 1) / SIZE
        for name, x in arguments.items()
    ]
    code = "import numpy as np, betabayes as bb; bb.BetaBinomial({}, 20, 30).ppf(np.linspace(0, 1, 100_000))"
    peaks = [
        f"{measure_peak_megabytes(build_python_command(code.format(n))):.0f} MB" for n in (10**5, trials)
    ]
    header = [*arguments, "a ppf process at 100,000 trials", "at a billion"]
    title = "Beta-binomial of a billion trials: the time for each element, and peak memory"
    print_table(title, header, [[*map(format_duration, times), *peaks]])


def fit_quantiles_with_scipy(low, high):
    """Solve with one call per quantile, from a fixed initial point."""

    def compute_residual(logs):
        a, b = np.exp(logs)
        return [stats.beta.ppf(0.05, a, b) - low, stats.beta.ppf(0.95, a, b) - high]

    with np.errstate(all="ignore"):
        return np.exp(optimize.root(compute_residual, [1.0, 1.0]).x)


def fit_quantiles_with_tuned_scipy(low, high):
    """Solve from the moment estimate, with both tails in one call."""
    mean, variance = (low + high) / 2, ((high - low) / 3.29) ** 2
    concentration = mean * (1 - mean) / variance - 1

    def compute_residual(logs):
        return stats.beta.cdf([low, high], *np.exp(logs)) - [0.05, 0.95]

    return np.exp(
        optimize.root(compute_residual, np.log([mean * concentration, (1 - mean) * concentration])).x
    )


def benchmark_quantile_fit(rng, size=10_000, sample=200):
    lows, highs = Beta(*np.exp(rng.uniform(0, np.log(1000), (2, size)))).interval(0.9)
    pairs = list(zip(lows[:sample].tolist(), highs[:sample].tolist(), strict=True))
    scalar_seconds = (
        time_call(lambda: [Beta.from_quantiles({0.05: low, 0.95: high}) for low, high in pairs]) / sample
    )
    array_seconds = time_call(lambda: Beta.from_quantiles({0.05: lows, 0.95: highs})) / size
    rows = []
    for name, solve in (("plain", fit_quantiles_with_scipy), ("tuned", fit_quantiles_with_tuned_scipy)):
        peer = time_call(lambda solve=solve: [solve(*pair) for pair in pairs], 3) / sample
        rows += [
            ["one", name, *format_comparison(scalar_seconds, peer)],
            [f"each of {size:,}", name, *format_comparison(array_seconds, peer)],
        ]
    title = "A prior from two quantiles, against scipy.optimize with scipy.stats"
    print_table(title, ["", "SciPy's code", "ours", "SciPy", "ratio"], rows)


def run_suite(rng):
    with limit_threads(1):
        benchmark_beta_binomial(rng)
        benchmark_billion_trials(rng)
        benchmark_quantile_fit(rng)

"""Time comparisons against bayesian-testing (20,000 draws), and commands against importing SciPy."""

from dataclasses import replace

import numpy as np
from bayesian_testing.experiments import BinaryDataTest

import betabayes as bb
from benchmarks.timing import (
    BETABAYES,
    build_python_command,
    format_comparison,
    measure_peak_megabytes,
    print_table,
    time_call,
    time_process,
)

BATCH_SIZE, SINGLE_TEST_COUNT = 20_000, 50


def generate_test_counts(rng, test_count, arm_count, relative_spread):
    """Return (successes, trials) whose true rates differ by at most the relative `relative_spread`."""
    trials = np.repeat(rng.integers(1000, 50_000, (1, test_count)), arm_count, axis=0)
    rates = rng.uniform(0.01, 0.3, test_count) * (1 + relative_spread * rng.uniform(-1, 1, trials.shape))
    return rng.binomial(trials, rates), trials


def run_betabayes(successes, trials, lift=False):
    result = bb.compare(
        [bb.Beta(1, 1).update(successes=s, trials=n) for s, n in zip(successes, trials, strict=True)]
    )
    return result.lift("B").interval() if lift else result


def run_peer(successes, trials):
    test = BinaryDataTest()
    for name, (s, n) in enumerate(zip(successes, trials, strict=True)):
        test.add_variant_data_agg(str(name), totals=n, positives=s, a_prior=1, b_prior=1)
    return test.evaluate()


def time_per_test(rng, arms, relative_spread, batch, lift=False):
    successes, trials = generate_test_counts(rng, BATCH_SIZE, arms, relative_spread)
    single_tests = list(
        zip(successes.T[:SINGLE_TEST_COUNT].tolist(), trials.T[:SINGLE_TEST_COUNT].tolist(), strict=True)
    )
    peer_seconds = time_call(lambda: [run_peer(*test) for test in single_tests], 2) / SINGLE_TEST_COUNT
    if batch:
        return format_comparison(
            time_call(lambda: run_betabayes(successes, trials, lift), 3) / BATCH_SIZE, peer_seconds
        )
    return format_comparison(
        time_call(lambda: [run_betabayes(*test) for test in single_tests], 3) / SINGLE_TEST_COUNT,
        peer_seconds,
    )


def time_reports(rng, import_seconds):
    """Print the time to compare and print two mixtures, and to print a computed batch of tests."""
    mixtures = [bb.Mixture(bb.Beta(*rng.uniform(2, 200, (2, 10))), rng.dirichlet(np.ones(10))) for _ in "AB"]
    batch = run_betabayes(*generate_test_counts(rng, 10**6, 2, 0.05))
    calls = {
        "two 10-component mixtures": lambda: repr(bb.compare(mixtures)),
        "a million tests": lambda: repr(replace(batch)),  # A copy has no cached table.
    }
    print_table(
        "Printing a comparison",
        ["case", "ours", "import scipy.stats", "ratio"],
        [[name, *format_comparison(time_call(call, 3), import_seconds)] for name, call in calls.items()],
    )


def run_suite(rng):
    cases = [
        (f"{'batch' if batch else 'one test'}, {arms} arms{', lift interval' * lift}", arms, batch, lift)
        for batch, arms, lift in [(1, 2, 0), (1, 5, 0), (1, 2, 1), (0, 2, 0), (0, 5, 0)]
    ]
    print_table(
        "P(best) and loss, per test, on all cores",
        ["case", "rates within", "ours", "bayesian-testing", "ratio"],
        [
            [name, f"{relative_spread:.0%}", *time_per_test(rng, arms, relative_spread, batch, lift)]
            for name, arms, batch, lift in cases
            for relative_spread in (0.05, 0.5)
        ],
    )
    import_seconds = time_process(build_python_command("import scipy.stats"))
    commands = [
        "compare 8502/44700 8279/45489",
        "plan --baseline 19% --trials 5000 --looks 20 --threshold 0.95",
        "plan --baseline 19% --trials 5000 --looks 20",
        "plan --rates 0.182,0.19 --threshold 0.975",
    ]
    print_table(
        "Whole processes",
        ["command", "ours", "import scipy.stats", "ratio"],
        [
            [f"`{line}`", *format_comparison(time_process([BETABAYES, *line.split()]), import_seconds)]
            for line in commands
        ],
    )
    time_reports(rng, import_seconds)
    script = (
        "import betabayes as bb, numpy as np; s = np.random.default_rng().binomial(10**4, 0.1, (2, 10**6))"
    )
    script += "; bb.compare(bb.Beta(1, 1).update(successes=s, trials=10**4))"
    print(f"\nA million two-arm tests peak at {measure_peak_megabytes(build_python_command(script)):.0f} MB.")

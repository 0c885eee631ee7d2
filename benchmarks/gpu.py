"""Time the CUDA backend against CuPy, JAX, PyTorch and the CPU. Without a GPU, the suite is skipped."""

import os
from functools import partial
from importlib.util import find_spec

import numpy as np

from benchmarks.regimes import generate_regimes
from benchmarks.timing import format_comparison, format_duration, limit_threads, print_table, time_call
from betabayes import Beta
from betabayes.kernels.comparison.prob_best import compute_prob_best_and_loss

ELEMENT_COUNT = 4_000_000
TEST_COUNT = 1_000_000
THREAD_COUNTS = (1, 4, 16)


def has_gpu():
    if not all(map(find_spec, ("cupy", "jax", "torch"))):
        return False
    import cupy

    try:
        return cupy.cuda.runtime.getDeviceCount() > 0
    except cupy.cuda.runtime.CUDARuntimeError:  # no driver or no device
        return False


def time_on_device(function, *args):
    """Return the seconds that function(*args) takes, including device synchronization."""
    import cupy

    return time_call(lambda: (function(*args), cupy.cuda.Device().synchronize()))


def time_on_cpu(function, *args):
    """Return the seconds that function(*args) takes for each of THREAD_COUNTS."""
    times = []
    for thread_count in THREAD_COUNTS:
        with limit_threads(thread_count):
            times.append(time_call(partial(function, *args), 2))
    return times


def time_peers(a, b, x, p):
    """Return the seconds of the fastest peer, by method. The arguments are CuPy arrays."""
    import cupy
    import jax
    import torch
    from cupyx.scipy import special

    with jax.enable_x64(True):
        betainc = jax.jit(jax.scipy.special.betainc)
        jax_arrays = [jax.numpy.asarray(array.get()) for array in (a, b, x)]
        jax_seconds = time_on_device(lambda: betainc(*jax_arrays).block_until_ready())
    distribution = torch.distributions.Beta(torch.from_dlpack(a), torch.from_dlpack(b), validate_args=False)
    return {
        "cdf": min(jax_seconds, time_on_device(special.betainc, a, b, x)),
        "ppf": time_on_device(special.betaincinv, a, b, p),
        "logpdf": time_on_device(distribution.log_prob, torch.from_dlpack(x)),
        "rvs": time_on_device(cupy.random.default_rng(1).beta, a, b),
    }


def benchmark_functions(rng):
    import cupy

    rows = []
    for regime, *arrays in generate_regimes(ELEMENT_COUNT, rng):
        a, b, x, p = map(cupy.asarray, arrays)
        for method, peer_seconds in time_peers(a, b, x, p).items():
            arguments = {"ppf": [p], "rvs": []}.get(method, [x])
            seconds = time_on_device(getattr(Beta(a, b), method), *arguments)
            rows.append([method, regime, *format_comparison(seconds, peer_seconds)])
    header = ["", "regime", "ours", "fastest peer", "ratio"]
    print_table(f"{ELEMENT_COUNT:,} elements on the GPU", header, sorted(rows, key=lambda row: row[0]))


def benchmark_cpu(rng):
    import cupy

    trials = rng.integers(1000, 50_000, (TEST_COUNT, 1, 1))
    rates = rng.uniform(0.01, 0.3, trials.shape) * rng.uniform(0.9, 1.1, (TEST_COUNT, 2, 1))
    successes = rng.binomial(trials, rates)
    _, a, b, x, p = next(generate_regimes(ELEMENT_COUNT, rng))
    cases = {
        f"{TEST_COUNT:,} two-arm tests": (
            compute_prob_best_and_loss,
            (1.0 + successes, 1.0 + trials - successes, np.ones(successes.shape)),
        ),
        "cdf, textbook regime": (lambda a, b, x: Beta(a, b).cdf(x), (a, b, x)),
        "ppf, textbook regime": (lambda a, b, p: Beta(a, b).ppf(p), (a, b, p)),
    }
    rows = []
    for name, (function, arrays) in cases.items():
        times = time_on_device(function, *map(cupy.asarray, arrays)), *time_on_cpu(function, *arrays)
        rows.append([name, *map(format_duration, times)])
    print_table(
        "The GPU against CPU threads", ["", "GPU", *(f"{count} threads" for count in THREAD_COUNTS)], rows
    )


def run_suite(rng):
    if not has_gpu():
        print("\nSkipped the gpu suite: it requires the cuda extra, JAX, PyTorch and an NVIDIA GPU.")
        return
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # JAX would take most of the memory
    benchmark_functions(rng)
    benchmark_cpu(rng)

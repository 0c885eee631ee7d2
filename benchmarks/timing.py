"""Timing and table formatting for the benchmark suites."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

BETABAYES = str(Path(sys.executable).with_name("betabayes"))


def time_call(call, repeats=5):
    """Return the minimum wall time of `repeats` calls, after one warm-up call."""
    call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def time_process(command, repeats=5):
    return time_call(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL), repeats)


def build_python_command(code):
    return [sys.executable, "-c", code]


def measure_peak_megabytes(command):
    """Return the peak resident size of `command`, started by a small parent whose peak it inherits."""
    code = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL)\n"
    code += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    return int(subprocess.check_output([*build_python_command(code), *map(str, command)])) * 1024 / 1e6


@contextmanager
def limit_threads(count):
    with mock.patch.dict(os.environ, BETABAYES_THREADS=str(count)):
        yield


def format_duration(value):
    unit, scale = next(
        (pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if value >= pair[1]), ("ns", 1e-9)
    )
    return f"{value / scale:.3g} {unit}" if value < 999.5 * scale else f"{value / scale:.0f} {unit}"


def format_comparison(own_seconds, peer_seconds):
    """Return table cells for both times and their ratio."""
    ratio = peer_seconds / own_seconds
    return [
        format_duration(own_seconds),
        format_duration(peer_seconds),
        f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x",
    ]


def print_table(title, header, rows):
    """Print a Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    print(f"\n{title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), sep="\n", flush=True)

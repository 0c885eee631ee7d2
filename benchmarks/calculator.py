"""The calculator in headless Chromium: the latency of its first chart, and of each slider move."""

import os
import tempfile
import time
from contextlib import suppress

import httpx
import numpy as np

from benchmarks.timing import build_python_command, format_duration, print_table, time_process
from tests.helpers.calculator_driver import launch_chromium, run_calculator

MOVE_COUNT = 200
START_COUNT = 5
MAX_LOW_POSITION = 70  # keeps the lower bound's slider below the upper bound
FRAME_SECONDS = 1 / 60
UPDATE_LINK = "successes=20&failures=2&alpha=2&beta=2&level=0.95&view=update"
PINNED_LINK = (
    "given=shapes&alpha=6&beta=3&tail=above&cut=value&value=0.5&level=0.95&pin=2,2&pin=9,30&view=explore"
)
CDF_LINK = (
    "given=shapes&alpha=6&beta=3&tail=above&cut=value&value=0.5&level=0.95&curve=cdf&marks=yes&view=explore"
)
LARGE_PLAN_LINK = (
    "baseline=0.5&target=0.50002&power=0.8&threshold=0.95&daily_trials=&alpha=1&beta=1&view=plan"
)

# Each move starts with a frame, as a pointer's does, and ends once the new chart is laid out.
TIME_MOVES_SCRIPT = """async ([selector, positions]) => {
    const slider = document.querySelector(selector), charts = document.querySelector("#charts"), times = [];
    for (const position of positions) {
        await new Promise(requestAnimationFrame);
        const redrawn = new Promise((resolve) => new MutationObserver((_, watcher) => {
            watcher.disconnect();
            resolve();
        }).observe(charts, { attributes: true, childList: true, subtree: true }));
        const start = performance.now();
        slider.value = position;
        slider.dispatchEvent(new Event("input", { bubbles: true }));
        await redrawn;
        charts.getBoundingClientRect();
        times.push((performance.now() - start) / 1000);
    }
    return times;
}"""


def time_first_render(browser, *, empty_cache):
    """Return the seconds from starting the command to the first curve, in a running browser."""
    with tempfile.TemporaryDirectory() as cache, browser.new_page() as page:
        start = time.perf_counter()
        with run_calculator({**os.environ, "NUMBA_CACHE_DIR": cache} if empty_cache else None) as (_, url):
            page.goto(url, wait_until="commit")
            page.wait_for_selector(".line", state="attached")
            return time.perf_counter() - start


def benchmark_slider(browser, url, rng, title, link, field):
    with browser.new_page(viewport={"width": 1366, "height": 860}) as page:
        page.goto(f"{url}#format=1&{link}")
        page.wait_for_selector(".line", state="attached")
        selector = f"form:not([hidden]) [data-field={field}]"
        max_position = MAX_LOW_POSITION if field == "low" else int(page.get_attribute(selector, "max"))
        positions = (
            np.cumsum(rng.integers(1, max_position, MOVE_COUNT)) % max_position
        )  # consecutive positions differ
        median, percentile_95 = np.percentile(
            page.evaluate(TIME_MOVES_SCRIPT, [selector, positions.tolist()]), [50, 95]
        )
    return [
        title,
        format_duration(median),
        format_duration(percentile_95),
        f"{percentile_95 / FRAME_SECONDS:.1f}",
    ]


def run_suite(rng):
    with launch_chromium() as browser:
        scipy, rows = time_process(build_python_command("import scipy.stats"), START_COUNT), []
        for title, empty in (("usual", False), ("empty Numba cache", True)):
            betabayes_seconds = min(time_first_render(browser, empty_cache=empty) for _ in range(START_COUNT))
            rows.append(
                [
                    title,
                    format_duration(betabayes_seconds),
                    format_duration(scipy),
                    f"{betabayes_seconds / scipy:.2f}",
                ]
            )
        header = ["start", "first chart", "import scipy.stats", "ours over that"]
        print_table("Calculator: from the command to the page", header, rows)

        with run_calculator() as (_, url):
            rows = [
                benchmark_slider(browser, url, rng, *case)
                for case in (
                    ("Explore, alpha", "view=explore", "alpha"),
                    ("Explore, mean, two pinned curves", PINNED_LINK, "mean"),
                    ("Explore, alpha, cdf with marks", CDF_LINK, "alpha"),
                    ("Update, prior alpha", UPDATE_LINK, "alpha"),
                    ("Belief, lower end", "view=belief", "low"),
                )
            ]
            with suppress(httpx.ReadTimeout):  # computing the plan takes longer than all moves
                httpx.post(
                    f"{url}api/view", content=f"format=1&{LARGE_PLAN_LINK}", timeout=0.2, trust_env=False
                )
            rows.append(
                benchmark_slider(browser, url, rng, "Explore, during a huge plan", "view=explore", "alpha")
            )
        header = ["slider", "median", "95th percentile", "in frames at 60 Hz"]
        print_table(f"Calculator: from a slider's move to the redraw, over {MOVE_COUNT} moves", header, rows)

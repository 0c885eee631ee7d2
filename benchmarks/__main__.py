"""python -m benchmarks [SUITE ...] [--seed N] [--row NAME ...]"""

import argparse
import compileall
import importlib
import pkgutil
import secrets
from pathlib import Path

import numpy as np

import betabayes

SUITES = [
    m.name
    for m in pkgutil.iter_modules([Path(__file__).parent])
    if m.name not in ("__main__", "timing", "peers", "regimes")
]

parser = argparse.ArgumentParser(description="Time betabayes beside its peers.")
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; default: all")
parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: a fresh one")
parser.add_argument(
    "--row", action="append", dest="rows", metavar="NAME", help="run only this row of the sweep; repeatable"
)
options = parser.parse_args()
if options.rows and options.suites != ["sweep"]:
    parser.error("--row requires the sweep suite alone")
compileall.compile_dir(Path(betabayes.__file__).parent, quiet=1)
print(f"Seed {options.seed}. A ratio is the peer's time over ours.")
for suite in options.suites or SUITES:
    module, rng = importlib.import_module(f"benchmarks.{suite}"), np.random.default_rng(options.seed)
    if not options.rows:
        module.run_suite(rng)
    elif unknown_rows := sorted(set(options.rows) - module.ROW_NAMES):
        parser.error(f"unknown rows {unknown_rows}; the sweep has {sorted(module.ROW_NAMES)}")
    else:
        module.run_suite(rng, options.rows)

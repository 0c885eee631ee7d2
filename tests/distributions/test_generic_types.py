"""Type checkers infer float results for scalar input, and array results for array input."""

import os
import subprocess
import sys
from pathlib import Path

import betabayes

USER_SCRIPT = """
from typing import assert_type

import numpy as np
from numpy.typing import NDArray

import betabayes as bb

type Array = NDArray[np.float64]

scalar, array = bb.Beta(2, 3), bb.Beta([1, 2], np.ones(2))
assert_type(scalar.mean(), float)
assert_type(scalar.alpha, float)
assert_type(scalar.interval(), tuple[float, float])
assert_type(scalar.hdr(), list[tuple[float, float]])
assert_type(scalar.cdf(0.5), float)
assert_type(scalar.cdf([0.5]), Array)
assert_type(scalar.prob(above=np.linspace(0, 1)), Array)
assert_type(scalar.rvs(), float)
assert_type(scalar.rvs(10), Array)
assert_type(scalar.stats(), tuple[float, float])
assert_type(scalar.moment(2), float)
assert_type(scalar.expect(lambda x: x * x), float)
assert_type(scalar.describe_shape(), str)
assert_type(array.mean(), Array)
assert_type(array.cdf(0.5), Array)
assert_type(array.interval(), tuple[Array, Array])
assert_type(scalar.kl(array), Array)
assert_type(scalar.update(successes=1, trials=2), bb.Beta[float])
assert_type(scalar.update(successes=[1], trials=2), bb.Beta[Array])
assert_type(scalar.observe([1, 0]).std(), float)
assert_type(scalar.stepwise([1, 0]).std(), Array)
assert_type(bb.Beta.from_mean_sd(0.2, 0.1).weight, float)
assert_type(bb.Beta.from_quantiles({0.5: 0.1, 0.9: 0.5}).weight, float)
assert_type(bb.Beta.from_interval([0.1], 0.4).weight, Array)
assert_type(scalar.predictive(trials=5).pmf(1), float)
assert_type(array.predictive(successes=1).median(), Array)
assert_type(scalar.robust().update(successes=1, trials=2).mean(), float)
assert_type(bb.Mixture([scalar, scalar], weights=[1, 2]).sf(0.5), float)
assert_type(bb.Mixture([array, array]).sf(0.5), Array)
assert_type(bb.pbeta(0.5, 1, 2), float)
assert_type(bb.pbeta([0.5], 1, 2), Array)
assert_type(bb.bayes_factor(scalar, 0.5, successes=1, trials=2), float)
unparameterized: list[bb.Beta] = [scalar, array]
"""
# Skipping the packages that the script does not use shortens the check.
MYPY_CONFIG = """
[mypy]
follow_imports = skip
[mypy-betabayes,betabayes.core.*,betabayes.distributions.*]
follow_imports = silent
"""


def test_mypy_infers_scalar_and_array_types(tmp_path):
    (tmp_path / "script.py").write_text(USER_SCRIPT, encoding="utf-8")
    (tmp_path / "mypy.ini").write_text(MYPY_CONFIG, encoding="utf-8")
    process = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "script.py"],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": str(Path(betabayes.__file__).parents[1])},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stdout + process.stderr

import itertools
import math
import subprocess

import numpy as np
import pytest

import betabayes as bb

INF, NAN = math.inf, math.nan
SHAPES = (-1, 0, 0.3, 1, 2.5, 40, INF, NAN)
POINTS = (-1, 0, 0.001, 0.2, 0.5, 0.9, 1, 2, NAN)
LOG_POINTS = (-INF, -20, -2, math.log(0.5), -0.1, 0, 1, NAN)


def run_r(call, rows):
    code = f'r <- read.table(file("stdin"), colClasses = "numeric"); cat(sprintf("%.17g", {call}))'
    table = "\n".join(" ".join(repr(float(value)) for value in row) for row in rows)
    process = subprocess.run(["Rscript", "-e", code], input=table, capture_output=True, text=True, check=True)
    return np.array(process.stdout.replace("NA", "nan").split(), float)


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "options"),
    [("dbeta", {"log": log}) for log in (False, True)]
    + [
        (name, {"lower_tail": lower, "log_p": log})
        for name, lower, log in itertools.product(("pbeta", "qbeta"), (True, False), (False, True))
    ],
    ids=str,
)
def test_functions_match_r(name, options):
    rows = list(
        itertools.product(LOG_POINTS if name == "qbeta" and options["log_p"] else POINTS, SHAPES, SHAPES)
    )
    if name == "pbeta":  # R 4.2 omits the mass at 1 of a limit: it returns P(X <= 2) = 0.5 for Beta(0, 0)
        rows = [(q, *shapes) for q, *shapes in rows if not (q >= 1 and {0, INF} & set(shapes))]
    flags = ", ".join(f"{key.replace('_', '.')} = {str(value).upper()}" for key, value in options.items())
    expected = run_r(f"{name}(r$V1, r$V2, r$V3, {flags})", rows)
    function = getattr(bb, name)
    scalars = np.array([function(*row, **options) for row in rows])
    assert [
        (*row, actual, r)
        for row, actual, r in zip(rows, scalars, expected, strict=True)
        if not np.isclose(actual, r, rtol=1e-11, atol=1e-300, equal_nan=True)
    ] == []
    np.testing.assert_allclose(function(*np.transpose(rows), **options), expected, rtol=1e-11, atol=1e-300)


@pytest.mark.full
def test_rbeta_matches_r_at_limits():
    rows = [
        row
        for row in itertools.product(SHAPES, SHAPES)
        if not all(0 < s < INF for s in row) and row != (0, 0)
    ]
    np.testing.assert_array_equal(
        bb.rbeta(len(rows), *np.transpose(rows)), run_r("rbeta(nrow(r), r$V1, r$V2)", rows)
    )


def test_functions_handle_zero_and_infinite_shapes():
    assert bb.pbeta(0.3, [0, 0, 2, INF, INF, -1], [0, 2, 0, INF, 2, 2])[:5].tolist() == [0.5, 1, 0, 0, 0]
    assert bb.pbeta(1, [0, 2, INF], [0, 0, 2]).tolist() == [1, 1, 1]
    assert (bb.dbeta(0.5, INF, INF), bb.qbeta(0.9, 0, 0), bb.qbeta(0.9, 0, 2)) == (INF, 1, 0)
    assert np.isnan([bb.pbeta(0.3, -1, 2), bb.qbeta(1.5, 2, 2), bb.qbeta(0.1, 2, 2, log_p=True)]).all()


def test_functions_accept_r_argument_names():
    assert bb.pbeta(q=0.5, shape1=6, shape2=2, lower_tail=False, log_p=True) == pytest.approx(
        math.log(15 / 16)
    )
    assert bb.qbeta(p=15 / 16, shape1=6, shape2=2, lower_tail=False) == pytest.approx(0.5)
    assert bb.dbeta(x=0.5, shape1=2, shape2=2, log=True) == pytest.approx(math.log(1.5))


def test_rbeta_recycles_shapes():
    assert bb.rbeta(5, [1, 1e6], [1e6, 1], rng=1).round().tolist() == [0, 1, 0, 1, 0]
    assert (bb.rbeta([7, 8, 9], 2, 2).shape, bb.rbeta(0, 2, 2).shape) == ((3,), (0,))
    np.testing.assert_array_equal(bb.rbeta(n=4, shape1=6, shape2=2, rng=3), bb.Beta(6, 2).rvs(4, rng=3))
    bernoulli_draws = bb.rbeta(10_000, 0, 0, rng=1)
    assert set(bernoulli_draws) == {0, 1}
    assert bernoulli_draws.mean() == pytest.approx(0.5, abs=0.02)

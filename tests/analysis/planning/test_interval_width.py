import numpy as np
import pytest
from scipy import stats

import betabayes as bb


@pytest.mark.parametrize(("width", "rate"), [(0.02, 0.2), (0.001, 0), (0.5, 1), (1e-5, 0.5)])
def test_plan_interval_finds_smallest_size(width, rate):
    trials = bb.plan_interval(width=width, rate=rate).trials
    previous_width, actual_width = (
        np.diff(stats.beta.interval(0.95, 1 + rate * n, 1 + (1 - rate) * n)) for n in (trials - 1, trials)
    )
    assert actual_width <= width * (1 + 1e-9)
    assert previous_width > width * (1 - 1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"), [({"width": 1e-9}, "the limit"), ({"width": 0.1, "prior": (1, 1)}, "one Beta")]
)
def test_plan_interval_rejects_invalid_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        bb.plan_interval(**arguments)

"""The figure that HTML reports show on a phone."""

import pytest
from matplotlib.figure import Figure

import betabayes as bb
from betabayes.plotting.style import create_axes

NAMES = [f"checkout_page_variant_with_a_long_name_{index}" for index in range(8)]


@pytest.mark.parametrize(
    "make_subject",
    [
        lambda: bb.compare({name: bb.Beta(100 + index, 900) for index, name in enumerate(NAMES)}),
        lambda: bb.chance_of_win({NAMES[0]: bb.Beta(37, 25), NAMES[1]: bb.Beta(42, 20)}, more_trials=200),
        lambda: bb.monitor_experiment(
            successes={NAMES[0]: [44, 39, 51], NAMES[1]: [58, 63, 85]},
            trials=dict.fromkeys(NAMES[:2], (1000, 1000, 1000)),
        ),
    ],
    ids=["rows", "bars", "line-ends"],
)
def test_long_names_leave_half_of_width_for_plot(make_subject):
    figure = Figure()
    ax = bb.plot(make_subject(), create_axes(figure, narrow=True))
    figure.draw_without_rendering()
    assert figure.get_figwidth() < 4
    assert ax.get_position().width > 0.5

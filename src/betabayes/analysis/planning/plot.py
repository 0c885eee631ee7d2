"""The plots of planning results."""

from functools import singledispatch

import numpy as np
from matplotlib.axes import Axes

from betabayes.analysis.planning.models import (
    IntervalWidthModel,
    PowerModel,
    WinProbabilityModel,
)
from betabayes.analysis.planning.report import describe_true_rates, format_size_pair, format_win_rule
from betabayes.analysis.planning.stopping_models import ConstantThresholdModel, SpendingModel
from betabayes.analysis.planning.validation import MAX_TRIALS_PER_ARM
from betabayes.core.validation import FloatArray
from betabayes.plotting import style
from betabayes.plotting.annotations import add_label
from betabayes.reporting.contrast_formatting import format_points
from betabayes.reporting.formatting import format_exact_rate, format_probability, format_quantity

_POWER_POINT_COUNT = 24  # few, because each point is an exact sum over pairs of counts
_WIDTH_POINT_COUNT = 60


@singledispatch
def draw_plan(model: object, ax: Axes) -> None:
    """Draw the plot that is registered for the type of `model`."""
    raise TypeError(f"no plot is registered for {type(model).__name__}")


@draw_plan.register
def _draw_power_curve(model: PowerModel, ax: Axes) -> None:
    point_count = _POWER_POINT_COUNT if model.method == "exact" else _POWER_POINT_COUNT // 2
    sizes = _build_size_grid(model.trials_per_arm, MAX_TRIALS_PER_ARM, point_count)
    label = f"{format_probability(model.power)} with\n{format_quantity(model.trials_per_arm, 'trial')} an arm"
    draw_marked_curve(ax, sizes, model.power_at(sizes), (model.trials_per_arm, model.power), label)
    ax.set_ylim(0, 1.03)
    label_suffix = "" if len(set(model.split)) == 1 else ", on average"
    style.format_number_axis(ax.xaxis, f"trials an arm{label_suffix}", integer=True)
    adjective = "better" if len(model.rates) == 2 else "best"
    style.format_percent_axis(ax.yaxis, f"probability that the {adjective} arm wins")
    win_rule = format_win_rule(model.threshold, len(model.rates))
    subtitle = f"{describe_true_rates(model.rates)}; a win takes {win_rule}"
    style.set_heading(ax, "Power by sample size", subtitle)


@draw_plan.register
def _draw_width_curve(model: IntervalWidthModel, ax: Axes) -> None:
    sizes = _build_size_grid(model.trials, np.inf, _WIDTH_POINT_COUNT)
    low, high = model.prior.update(successes=model.rate * sizes, trials=sizes).interval(model.level)
    widths = np.subtract(high, low)
    label = f"{format_points(model.width)} with\n{format_quantity(model.trials, 'trial')}"
    draw_marked_curve(ax, sizes, widths, (model.trials, model.width), label)
    ax.set_ylim(0, min(3.5 * model.width, 1.1 * widths.max()))
    style.format_number_axis(ax.xaxis, "trials", integer=True)
    style.format_number_axis(ax.yaxis, "width, in percentage points", scale=100.0)
    title = f"The width of the {format_exact_rate(model.level)} interval, by sample size"
    style.set_heading(ax, title, f"If {format_exact_rate(model.rate)} of the trials succeed")


@draw_plan.register
def _draw_win_probabilities(model: WinProbabilityModel, ax: Axes) -> None:
    labels = [*(f"{style.truncate_label(name)} wins" for name in model.prob_win), "neither wins"]
    probabilities = [*model.prob_win.values(), model.prob_undecided]
    style.resize_figure(ax, 2.6)
    style.apply_minimal_style(ax, "x")
    bars = ax.barh(range(3), probabilities, 0.62, color=[style.BLUE, style.RED, style.GRAY], alpha=0.8)
    bar_labels = list(map(format_probability, probabilities))
    ax.bar_label(bars, bar_labels, padding=4, fontsize="small", **style.LITERAL_TEXT)
    ax.set_yticks(range(3), [style.wrap_margin_label(ax, label) for label in labels], **style.LITERAL_TEXT)
    ax.set(xlim=(0, 1), ylim=(2.6, -0.6))
    style.format_percent_axis(ax.xaxis, "probability")
    title = f"After {format_size_pair(*model.more_trials)} more trials an arm"
    style.set_heading(ax, title, f"A win takes {format_win_rule(model.threshold)}")


@draw_plan.register
def _draw_stopping_curves(model: ConstantThresholdModel | SpendingModel, ax: Axes) -> None:
    sizes = np.append(0, model.looks.mean(1))
    curves = (
        ("either arm", model.stopped_by_look, style.DARK, "-"),
        ("first arm", model.wins_by_look[0], style.BLUE, "-"),
        ("second arm", model.wins_by_look[1], style.RED, (0, (3, 2))),
    )
    style.apply_minimal_style(ax, "y")
    for name, probabilities, color, line_style in curves:
        ax.step(sizes, np.append(0, probabilities), where="post", color=color, lw=1.8, ls=line_style)
        ax.plot(sizes[-1], probabilities[-1], "o", color=color, ms=4.5)
        add_label(ax, f"{name}: {format_probability(probabilities[-1])}", sizes[-1], probabilities[-1], color)
    ax.set(xlim=(0, 1.02 * sizes[-1]), ylim=(0, min(1.15 * model.stopped_by_look[-1], 1.09) or 1.0))
    style.format_number_axis(ax.xaxis, "trials an arm", integer=True)
    style.format_percent_axis(ax.yaxis, "probability of a winner so far")
    winner = "false winner" if model.rates[0] == model.rates[1] else "winner"
    title = f"The probability of a {winner} in {format_quantity(len(model.looks), 'look')}"
    if isinstance(model, SpendingModel):
        stopping_rule = f"the rule spends an error rate of {format_exact_rate(round(1 - model.level, 12))}"
    else:
        stopping_rule = f"the test stops once P(better) is above {format_exact_rate(model.threshold)}"
    style.set_heading(ax, title, f"{describe_true_rates(model.rates)}; {stopping_rule}")


def _build_size_grid(planned_size: int, max_size: float, point_count: int) -> FloatArray:
    """Return sizes that include `planned_size`, spaced quadratically because curvature is highest near 0."""
    sizes = min(max(2.5 * planned_size, 10), max_size) * np.linspace(0.05, 1, point_count) ** 2
    return np.unique(np.append(np.ceil(sizes), planned_size))


def draw_marked_curve(
    ax: Axes, sizes: FloatArray, values: FloatArray, marker: tuple[float, float], label: str
) -> None:
    x, y = marker
    style.apply_minimal_style(ax, "y")
    ax.plot(sizes, values, color=style.BLUE, lw=1.8)
    ax.plot([0, x, x], [y, y, 0], color=style.RED, lw=0.9, ls=(0, (4, 2)))
    ax.plot(x, y, "o", color=style.RED, ms=6)
    add_label(ax, label, x, y, style.RED)
    ax.set_xlim(0, sizes[-1])

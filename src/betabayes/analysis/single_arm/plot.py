"""The plots of single-arm results, which are registered with those of other plans."""

import numpy as np
from matplotlib.axes import Axes

from betabayes.analysis.planning.plot import draw_marked_curve, draw_plan
from betabayes.analysis.single_arm.models import (
    DemonstrationModel,
    DesignModel,
    ForecastModel,
    compute_prob_reliable,
)
from betabayes.analysis.single_arm.report import format_success_rule
from betabayes.plotting import style
from betabayes.reporting.formatting import (
    format_count,
    format_exact_rate,
    format_probability,
    format_quantity,
)

__all__ = ["draw_plan"]

_MAX_BAR_COUNT = 120
_CURVE_POINT_COUNT = 100


@draw_plan.register
def _draw_final_counts(model: ForecastModel, ax: Axes) -> None:
    posterior = model.prior.update(successes=model.successes, trials=model.trials)
    predictive = posterior.predictive(trials=model.final_trials - model.trials)
    low, high = int(predictive.ppf(1e-4)), int(predictive.isf(1e-4))
    required = model.further_successes_required
    required = high + 1 if required is None else required
    # Bins of equal width, one of which starts at the required count.
    width = (high - low) // _MAX_BAR_COUNT + 1
    edges = np.arange(low - (low - required) % width, high + width + 1, width)
    probabilities, starts = np.diff(predictive.cdf(edges - 1)), edges[:-1]
    style.apply_minimal_style(ax, "y")
    for is_shown, color, label in (
        (starts < required, style.GRAY, f"fails: {format_probability(1.0 - model.probability)}"),
        (starts >= required, style.BLUE, f"succeeds: {format_probability(model.probability)}"),
    ):
        if is_shown.any():
            centers = model.successes + starts[is_shown] + 0.5 * (width - 1)
            ax.bar(centers, probabilities[is_shown], 0.85 * width, color=color, alpha=0.8, label=label)
    ax.set_ylim(0, 1.2 * probabilities.max())
    ax.legend(loc="upper center", ncols=2, frameon=False)
    style.format_number_axis(ax.xaxis, "successes at the end", integer=True)
    style.format_percent_axis(ax.yaxis, "probability" if width == 1 else f"probability per {width:,} counts")
    title = f"The final count, after {format_count(model.successes)} of {format_count(model.trials)}"
    style.set_heading(ax, title, f"Success means {format_success_rule(model)}")


@draw_plan.register
def _draw_futility_bounds(model: DesignModel, ax: Axes) -> None:
    style.apply_minimal_style(ax, "y")
    edges = np.arange(model.first_look, model.final_trials + 2) - 0.5
    ax.stairs(
        model.futility_bounds + 0.5,
        edges,
        baseline=-0.5,
        fill=True,
        color=style.RED,
        alpha=0.35,
        label="stop for futility",
    )
    for name, rate, color in (
        ("null", model.null_rate, style.GRAY),
        ("target", model.target_rate, style.BLUE),
    ):
        label = f"mean count at the {name} rate, {format_exact_rate(rate)}"
        ax.plot(
            [0, model.final_trials], [0, rate * model.final_trials], color=color, ls=style.DASHED, label=label
        )
    if model.required_successes is not None:
        label = f"success: {format_count(model.required_successes)} or more"
        ax.plot(model.final_trials, model.required_successes, "^", color=style.GREEN, ms=8, label=label)
    ax.set(xlim=(0, 1.02 * edges[-1]), ylim=(-0.5, None))
    ax.legend(loc="upper left", frameon=False, fontsize="small")
    style.format_number_axis(ax.xaxis, "trials", integer=True)
    style.format_number_axis(ax.yaxis, "successes", integer=True)
    subtitle = (
        f"Type I error {format_probability(model.type_one_error)}; power {format_probability(model.power)}"
    )
    style.set_heading(ax, "The futility bounds", subtitle)


@draw_plan.register
def _draw_demonstration_curve(model: DemonstrationModel, ax: Axes) -> None:
    grid = np.linspace(model.failures, max(2 * model.trials, 10), _CURVE_POINT_COUNT)
    sizes = np.unique(np.append(np.ceil(grid), model.trials))
    probabilities = np.asarray(compute_prob_reliable(model.prior, sizes, model.failures, model.reliability))
    label = f"{format_probability(model.attained_probability)} with\n{format_quantity(model.trials, 'trial')}"
    draw_marked_curve(ax, sizes, probabilities, (model.trials, model.attained_probability), label)
    ax.set_ylim(0, 1.03)
    style.format_number_axis(ax.xaxis, "trials", integer=True)
    style.format_percent_axis(ax.yaxis, f"P(rate > {format_exact_rate(model.reliability)})")
    subtitle = f"With {format_quantity(model.failures, 'failure')}"
    style.set_heading(ax, "The demonstration, by sample size", subtitle)

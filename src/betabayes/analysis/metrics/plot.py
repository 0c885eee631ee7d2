"""The plot of several metrics: a panel for each."""

from collections.abc import Sequence
from contextlib import suppress

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from betabayes.analysis.metrics.decisions import Metric
from betabayes.plotting import style
from betabayes.plotting.options import DrawFunction, PlotOptions


def draw_metrics(ax: Axes, metrics: Sequence[Metric]) -> None:
    functions = list(map(_prepare_panel, metrics))
    widths, heights = zip(*map(_measure_panel, functions), strict=True)
    style.resize_figure(ax, sum(heights), max(widths))
    panels = style.split_axes(ax, len(metrics), heights=heights)
    for panel, metric, draw_panel in zip(panels, metrics, functions, strict=True):
        draw_panel(panel)
        title = f"{metric.role.capitalize()} {style.truncate_label(metric.name)}"
        if metric.role == "guardrail":
            is_harmed = any(test.harmed for test in metric.decisions)
            title += ": harmed" if is_harmed else ": no harm shown"
        elif model_title := " ".join(panel.get_title(loc="left").split()):
            title += f": {model_title}"
        style.replace_title(panel, title)


def _prepare_panel(metric: Metric) -> DrawFunction:
    """Prefer the plot of the differences from the control, if the model has one."""
    with suppress(ValueError):
        return metric.result.prepare_plot(PlotOptions({"kind": "difference"}, owns_figure=False))
    return metric.result.prepare_plot(PlotOptions({}, owns_figure=False))


def _measure_panel(draw_panel: DrawFunction) -> Sequence[float]:
    """Return the width and height, in inches, that the panel takes on a figure of its own."""
    figure = Figure()
    draw_panel(style.create_axes(figure))
    return figure.get_size_inches().tolist()

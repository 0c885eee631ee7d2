"""The counterpart of causact's `dagp_plot`."""

import math
from typing import Any

from matplotlib.figure import Figure
lazy from matplotlib import pyplot

from betabayes.dag.plot import draw_sampled_densities, draw_sampled_intervals, group_columns
from betabayes.plotting.forest import MAX_LABELED_ROWS
from betabayes.plotting.style import GRAY

_MAX_PANELS = 60


def dagp_plot(draws: Any, density_plot: bool = False) -> Figure:
    """Plot posterior draws, with one panel per node.

    Parameters
    ----------
    draws
        A data frame from `dag_numpyro`, any data frame or mapping of numeric columns, or a `GraphFit`.
    density_plot
        If True, draw densities. Otherwise draw each column's central 90% and 10% intervals.

    Returns
    -------
    matplotlib.figure.Figure
        A new figure.

    Raises
    ------
    ValueError
        If a column is not finite and numeric, or there are no nodes or more than 60.

    Examples
    --------
    >>> from matplotlib import pyplot
    >>> figure = dagp_plot(dag_create().dag_node("p", rhs="beta(2, 6)").infer())
    >>> len(figure.axes)
    1
    >>> pyplot.close(figure)
    """
    panels = group_columns(draws)
    if density_plot and sum(map(len, panels.values())) <= _MAX_PANELS // 2:
        panels = {name: {name: values} for columns in panels.values() for name, values in columns.items()}
    if not 0 < len(panels) <= _MAX_PANELS:
        raise ValueError(f"draws must hold from 1 to {_MAX_PANELS} nodes, not {len(panels)}; select columns")
    if density_plot:
        column_count = math.ceil(math.sqrt(len(panels)))
        row_count = math.ceil(len(panels) / column_count)
        figure_size = (max(5, 3.2 * column_count), 0.6 + 2.2 * row_count)
        figure = pyplot.figure(figsize=figure_size, layout="constrained")
        for index, (title, columns) in enumerate(panels.items(), 1):
            draw_sampled_densities(figure.add_subplot(row_count, column_count, index), title, columns)
        return figure
    heights = [
        0.24 * (len(columns) if len(columns) <= MAX_LABELED_ROWS else 10) for columns in panels.values()
    ]
    figure = pyplot.figure(figsize=(7.5, 0.6 + sum(heights) + 0.45 * len(panels)), layout="constrained")
    grid = figure.add_gridspec(len(panels), height_ratios=heights)
    for index, (title, columns) in enumerate(panels.items()):
        draw_sampled_intervals(figure.add_subplot(grid[index]), title, columns)
    figure.supxlabel("Credible intervals: 90% (light) and 10% (dark)", fontsize="small", color=GRAY)
    return figure

"""Forest plots of the odds ratio and of the number needed to treat."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from betabayes.analysis.comparison.nnt import describe_nnt, format_nnt, invert_difference
from betabayes.analysis.comparison.table import ArmTable, select_row
from betabayes.plotting import forest, style
from betabayes.reporting.contrast_formatting import format_odds_ratio
from betabayes.reporting.formatting import format_exact_rate

_ODDS_RATIO_RANGE = (1e-15, 1e15)


def draw_odds_ratios(ax: Axes, table: ArmTable) -> None:
    rows = table.treatment_rows[: forest.MAX_LABELED_ROWS]
    low, median, high = (np.clip(values[rows], *_ODDS_RATIO_RANGE) for values in table.odds_ratio.values())
    annotations = [format_odds_ratio(select_row(table.odds_ratio, row)) for row in rows]
    forest.draw_rows(ax, _format_labels(table, rows), median, low, high, annotations=annotations)
    ax.set_xscale("log")
    ax.axvline(1, color=style.GRAY, lw=1)
    span = max(high.max(), 1.0) / min(low.min(), 1.0)
    locator = MaxNLocator(6) if span < 10 else LogLocator(subs=(1, 2, 5) if span < 300 else (1,), numticks=8)
    ax.xaxis.set(major_locator=locator, minor_locator=NullLocator())
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    style.label_axis(ax.xaxis, "odds ratio, on a log scale")
    style.set_heading(ax, "Odds ratio against the control", _describe_rows(table))


def draw_numbers_needed_to_treat(ax: Axes, table: ArmTable) -> None:
    """Draw the benefit, with ticks that show its reciprocal, so that no effect is at infinity."""
    rows, lower_is_better = table.treatment_rows[: forest.MAX_LABELED_ROWS], table.criteria.lower_is_better
    low, median, high = (
        (-1 if lower_is_better else 1) * values[rows] for values in table.difference.values()
    )
    forest.draw_rows(ax, _format_labels(table, rows), median, low, high)
    ax.axvline(0, color=style.GRAY, lw=1)
    ax.xaxis.set_major_locator(MaxNLocator(6))
    ax.xaxis.set_major_formatter(FuncFormatter(_format_reciprocal_tick))
    style.label_axis(ax.xaxis, "number needed to treat")
    subtitle = _describe_rows(table)
    if len(rows) == 1:
        nnt = invert_difference(select_row(table.difference, rows[0]), lower_is_better)
        subtitle = describe_nnt(nnt).capitalize()
    style.set_heading(ax, "Number needed to treat, against the control", subtitle)


def _format_reciprocal_tick(benefit: float, _position: int | None) -> str:
    if abs(benefit) < 1e-15:
        return "∞"
    return f"{format_nnt(1 / benefit)}\nto {'benefit' if benefit > 0 else 'harm'}"


def _format_labels(table: ArmTable, rows: np.ndarray) -> list[str]:
    prefixes = (f"{table.test_names[test]}: " if table.shape else "" for test in table.test_indices[rows])
    return [
        style.truncate_label(prefix + table.arm_names[row])
        for prefix, row in zip(prefixes, rows, strict=True)
    ]


def _describe_rows(table: ArmTable) -> str:
    row_count = len(table.treatment_rows)
    selection = f"; the first {forest.MAX_LABELED_ROWS} of {row_count:,}" * (
        row_count > forest.MAX_LABELED_ROWS
    )
    return f"Medians and {format_exact_rate(table.criteria.level)} intervals{selection}"

"""The charts of a monitored test, a paired or stratified comparison, and a ranking."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from betabayes.analysis.monitoring.monitor import MonitoredExperiment
from betabayes.analysis.paired.compare import PairedComparison
from betabayes.analysis.shrinkage.ranking import Ranking
from betabayes.analysis.strata.compare import StratifiedComparison
from betabayes.calculator.charts import (
    Chart,
    IntervalRow,
    Mark,
    build_effect_axis,
    build_interval_chart,
    build_rate_chart,
    format_points_tick,
    get_series_color,
)
from betabayes.reporting.contrast_formatting import format_difference
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import format_exact_rate, format_interval, format_rate

_MAX_BANDS = 4
_MAX_DIFFERENCE_ROWS = 20
_MAX_DATE_TICKS = 7
_DIFFERENCE_TITLE = "difference, in points"


def build_monitoring_chart(result: MonitoredExperiment, dates: Sequence[str]) -> Chart:
    """Draw the confidence sequence of the treatments with the most evidence, and the look that decided."""
    treatments = sorted(result.e_value, key=lambda name: -result.e_value[name][-1])[:_MAX_BANDS]
    bands = {name: np.array(result.difference_interval(name)) for name in treatments}
    look_count = len(dates)
    # The first intervals are much wider than the others, so they are clipped.
    first_look = min(look_count // 4, look_count if result.decided_at is None else result.decided_at)
    limits = np.ravel([band[:, first_look:] for band in bands.values()])
    y_axis = build_effect_axis(_DIFFERENCE_TITLE, limits[np.isfinite(limits)].tolist(), format_points_tick)
    x = np.linspace(0, 1, max(look_count, 2)).round(4).tolist()
    marks: list[Mark] = []
    for index, (name, band) in enumerate(bands.items()):
        bounds = np.where(np.isnan(band), [[-1.0], [1.0]], band)
        low, high = y_axis.normalize(np.broadcast_to(bounds, (2, len(x))))
        color = get_series_color(index)
        marks.append({"kind": "band", "label": format_label(name), "color": color, "x": x, "y": [low, high]})
    marks.append({"kind": "rule", "y": y_axis.normalize(0.0)})
    if result.decided_at is not None:
        label = f"decided: {format_label(result.decided_on)}"
        marks.append({"kind": "rule", "color": "c2", "x": x[result.decided_at], "label": label})
    ticks = list(zip(x, map(format_label, dates), strict=False))[:: ceil(look_count / _MAX_DATE_TICKS)]
    level, control = format_exact_rate(result.criteria.level), format_label(str(result.control))
    return {
        "title": f"Difference from {control}: a {level} confidence sequence, valid however often you look",
        "x": {"title": "look", "ticks": ticks},
        "y": y_axis.to_dict(),
        "marks": marks,
    }


def build_difference_chart(
    result: PairedComparison | StratifiedComparison, level: float, scope: str
) -> Chart:
    rows = []
    for name in sorted(result.prob_better, key=lambda name: -result.prob_better[name])[:_MAX_DIFFERENCE_ROWS]:
        difference = result.difference(name)
        low, high = difference.interval(level)
        summary = {"low": low, "median": difference.median(), "high": high}
        rows.append(IntervalRow(format_label(name), list(summary.values()), format_difference(summary), "c0"))
    values = (value for row in rows for value in row.values)
    axis = build_effect_axis(_DIFFERENCE_TITLE, values, format_points_tick)
    control, level_text = format_label(str(result.control)), format_exact_rate(level)
    title = f"Difference from {control} {scope}, with its {level_text} credible interval"
    return build_interval_chart(title, axis, rows, [0.0])


def build_ranking_chart(ranking: Ranking) -> Chart:
    """The groups below the omitted ranks have a second color."""
    columns, rows = ranking.to_dict(), list[IntervalRow]()
    cells = (columns[key] for key in ("rank", "name", "low", "mean", "high"))
    for rank, name, low, mean, high in zip(*cells, strict=True):
        detail = f"{format_rate(mean, high - low)} ({format_interval(low, high)})"
        color = "c0" if rank == len(rows) + 1 else "c1"
        rows.append(IntervalRow(f"{rank:,}. {format_label(name)}", (low, mean, high), detail, color))
    level = format_exact_rate(ranking.level)
    return build_rate_chart(f"Shrunken rates, with {level} credible intervals", rows)

"""A view as the standalone HTML report that the commands write."""

import threading
from dataclasses import replace

from betabayes.calculator.response import ViewResponse
from betabayes.plotting.export import render_report_file
from betabayes.reporting.report import Column, Table

_FIGURE_LOCK = threading.Lock()  # Rendering a figure changes Matplotlib's global settings while it runs


def build_html_report(response: ViewResponse) -> dict[str, str]:
    report = response.report
    if statistics := response.statistics:
        columns = [Column("statistic", list(statistics), False), Column("value", list(statistics.values()))]
        report = replace(report, tables=[*report.tables, Table(columns)])
    with _FIGURE_LOCK:
        return {"html": render_report_file(report, response.plot_subject, response.command)}

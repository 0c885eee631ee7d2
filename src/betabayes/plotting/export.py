"""Reproducible rendering of a plot to the bytes of an image file, or into an HTML report."""

import io
import warnings
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.figure import Figure

from betabayes.plotting.dispatch import prepare_plot
from betabayes.plotting.options import PlotOptions
from betabayes.plotting.style import create_axes
from betabayes.reporting.html import render_html_file
from betabayes.reporting.report import Report

# Override the user's rcParams. SVG files get fixed element IDs, and keep text as text.
_STYLE: Any = ["default", {"svg.hashsalt": "betabayes", "svg.fonttype": "none", "pdf.fonttype": 42}]
_METADATA_WITHOUT_DATE: Any = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_DPI = 150


class RenderedFigure(NamedTuple):
    content: bytes
    has_missing_glyphs: bool


def render_figure(subject: object, file_format: str, *, narrow: bool = False) -> RenderedFigure:
    """Render the default plot of `subject` as "png", "svg" or "pdf", without importing pyplot."""
    buffer, figure = io.BytesIO(), Figure()
    with matplotlib.style.context(_STYLE), warnings.catch_warnings(record=True) as records:
        warnings.filterwarnings("always", "Glyph .* missing")
        draw_plot = prepare_plot(subject, PlotOptions({}, owns_figure=True))
        draw_plot(create_axes(figure, narrow=narrow))
        figure.savefig(buffer, format=file_format, dpi=_DPI, metadata=_METADATA_WITHOUT_DATE[file_format])
    has_missing_glyphs = file_format != "svg" and any("Glyph" in str(record.message) for record in records)
    return RenderedFigure(buffer.getvalue(), has_missing_glyphs)


def render_report_file(report: Report, subject: object, command: str = "") -> str:
    """Render `report` as an HTML file, with the plot of `subject` at desktop and phone width."""
    svg, narrow_svg = (render_figure(subject, "svg", narrow=narrow).content for narrow in (False, True))
    return render_html_file(report, svg, narrow_svg, command)

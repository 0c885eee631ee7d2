"""A command's output: text or JSON on stdout, and the files of --out, --plot and --report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import click

from betabayes.cli.invocation import ARGUMENTS_KEY, format_command, strip_directories
from betabayes.cli.options import combine_options
from betabayes.cli.param_types import SAVED_PRIOR_KEY
from betabayes.cli.terminal import is_ascii_only, print_line
from betabayes.io.metric import get_metric_name
from betabayes.reporting.escaping import escape_control_characters, format_label
from betabayes.reporting.json import Document, render_json
from betabayes.reporting.report import Report
from betabayes.reporting.text import render_text
lazy from betabayes.io.writers import TABLE_SUFFIXES, check_destination, write_atomically, write_table
lazy from betabayes.plotting.export import render_figure, render_report_file

EXIT_REQUIREMENT_NOT_MET = 1

_MAX_HTML_ROWS = 1500
_FILE = click.Path(path_type=Path)
_PLOT_SUFFIXES, _REPORT_SUFFIXES = (".png", ".svg", ".pdf"), (".html", ".htm")
_TITLE_KEY = "betabayes.title"  # context key of the value of --title

plot_option = click.option("--plot", type=_FILE, metavar="FILE", help="Also draw a .png, .svg or .pdf file.")
report_option = combine_options(
    click.option(
        "--report", type=_FILE, metavar="FILE.html", help="Also write an HTML report with the table and plot."
    ),
    click.option(
        "--title",
        metavar="TEXT",
        expose_value=False,
        callback=lambda ctx, param, value: ctx.meta.setdefault(_TITLE_KEY, value),
        help="Heading of the HTML report.",
    ),
)


class CommandResult(Protocol):
    """What a command needs from its result. `--out` also needs `to_columns`, and `--plot` `prepare_plot`."""

    def to_report(self, max_rows: int = ...) -> Report: ...

    def to_document(self) -> Document: ...


@dataclass(frozen=True)
class OutputPaths:
    """The destinations of `--out`, `--plot` and `--report`, and the `inputs` that they must not overwrite."""

    out: Path | None = None
    plot: Path | None = None
    report: Path | None = None
    inputs: Sequence[Path] = ()

    def __post_init__(self) -> None:
        """Validate the destinations before the analysis runs."""
        meta = click.get_current_context().meta
        if self.report is None and meta.get(_TITLE_KEY) is not None:
            raise ValueError(
                "--title is the heading of an HTML report; add --report FILE.html, or drop --title"
            )
        inputs = [*self.inputs, *meta.get(SAVED_PRIOR_KEY, [])]
        if self.out is not None:
            check_destination(self.out, inputs, TABLE_SUFFIXES)
        for path, suffixes in ((self.plot, _PLOT_SUFFIXES), (self.report, _REPORT_SUFFIXES)):
            if path is not None:
                check_destination(path, inputs, suffixes)


def emit_result(
    result: CommandResult,
    paths: OutputPaths,
    *,
    as_json: bool,
    messages: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> None:
    """Write the files in `paths`, then print `result`. `messages` and `notes` describe the input.

    Every output gets the name of the metric from the running command's column options.
    """
    _write_files(result, paths, messages, notes)
    if as_json:
        document = result.to_document()
        metric = get_metric_name(click.get_current_context().params)
        fields = {"metric": metric, **document.fields} if metric else document.fields
        for chunk in render_json(document._replace(notes=[*notes, *document.notes], fields=fields), messages):
            click.echo(chunk, nl=False)
        click.echo()
        return
    write_messages = [
        f"Wrote {escape_control_characters(str(path))}."
        for path in (paths.out, paths.plot, paths.report)
        if path
    ]
    report = _add_metric(result.to_report()).add_context([*messages, *write_messages], notes)
    print_line(render_text(report, ascii_only=is_ascii_only()))


def _add_metric(report: Report) -> Report:
    metric = get_metric_name(click.get_current_context().params)
    has_metric = report.metric or report.sections  # Each section is titled with its own metric.
    return report if has_metric or metric is None else replace(report, metric=format_label(metric))


def _write_files(result: Any, paths: OutputPaths, messages: Sequence[str], notes: Sequence[str]) -> None:
    """Render every file before writing any, so that an error leaves no partial set."""
    contents = {}
    if paths.plot:
        contents[paths.plot], has_missing_glyphs = render_figure(result, paths.plot.suffix[1:].lower())
        if has_missing_glyphs:
            print_line("Note: the plot's font lacks some characters; an .svg file shows them.", stderr=True)
    if paths.report:
        html = _render_report_file(result, paths, messages, notes)
        contents[paths.report] = html.encode("utf-8", "backslashreplace")
    if paths.out:
        write_table(paths.out, result.to_columns())
    for path, content in contents.items():
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(content)


def _render_report_file(
    result: CommandResult, paths: OutputPaths, messages: Sequence[str], notes: Sequence[str]
) -> str:
    context = click.get_current_context()
    texts = ([strip_directories(text, paths.inputs) for text in group] for group in (messages, notes))
    report = _add_metric(result.to_report(_MAX_HTML_ROWS)).add_context(*texts)
    if title := context.meta.get(_TITLE_KEY):
        report = replace(report, title=escape_control_characters(title))
    patterns = map(Path, context.params.get("arguments", ()) if paths.inputs else ())
    outputs = filter(None, (paths.out, paths.plot, paths.report))
    named_paths = {*patterns, *paths.inputs, *outputs, *context.meta.get(SAVED_PRIOR_KEY, [])}
    command = format_command(context.meta[ARGUMENTS_KEY], named_paths)
    return render_report_file(report, result, command)

"""Printing to streams with a limited encoding, and the progress bar."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

from betabayes.io.progress import Progress
from betabayes.reporting.escaping import format_label

_PROGRESS_DELAY_SECONDS = 0.7
_REDRAW_SECONDS = 0.1


def print_line(text: str, *, stderr: bool = False) -> None:
    """Print `text`, with backslash escapes for characters outside the stream's encoding."""
    encoding = (sys.stderr if stderr else sys.stdout).encoding or "utf-8"
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding), err=stderr)


def is_ascii_only() -> bool:
    return not (sys.stdout.encoding or "utf-8").lower().startswith("utf")


@contextmanager
def show_progress_bar() -> Iterator[Progress]:
    """Show a transient bar on standard error, if that is a terminal and the block is slow."""
    progress, finished = Progress(), threading.Event()
    thread = threading.Thread(target=_draw_progress_bar, args=(progress, finished))
    thread.start()
    try:
        yield progress
    finally:
        finished.set()
        thread.join()


def _draw_progress_bar(progress: Progress, finished: threading.Event) -> None:
    if not sys.stderr.isatty() or finished.wait(_PROGRESS_DELAY_SECONDS):
        return
    import rich.console
    import rich.progress

    columns = (
        rich.progress.TextColumn("Reading {task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
    )
    with rich.progress.Progress(
        *columns, console=rich.console.Console(stderr=True), transient=True, auto_refresh=False
    ) as bar:
        task = bar.add_task(format_label(progress.name), total=None)
        while not finished.wait(_REDRAW_SECONDS):
            if progress.fraction > 0:
                bar.update(task, total=1, completed=progress.fraction)
            bar.update(task, description=format_label(progress.name), refresh=True)

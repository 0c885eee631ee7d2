"""The `betabayes calculator` command."""

import threading
import webbrowser

import click

from betabayes.cli.terminal import print_line
lazy from betabayes.calculator.server import HOST, create_listener, run_server

_DEFAULT_PORT = 8362  # fixed, so that saved links remain valid


@click.command("calculator")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=_DEFAULT_PORT,
    show_default=True,
    metavar="N",
    help="Port on 127.0.0.1, or 0 for any free one.",
)
@click.option("--no-browser", is_flag=True, help="Print the URL without opening a browser.")
def command(port: int, no_browser: bool) -> None:
    """Open the calculator in your browser.

    Explore a Beta, update it toss by toss, elicit a prior, compare arms or plan a test. It needs no network.

    \b
    Examples:
      betabayes calculator
      betabayes calculator --port 9000 --no-browser
    """
    with create_listener(port) as listener:
        url = f"http://{HOST}:{listener.getsockname()[1]}/"
        print_line(f"The calculator is at {url} (Ctrl-C stops it).")
        if not no_browser:  # use a thread, since webbrowser.open can block until the browser exits
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        run_server(listener)

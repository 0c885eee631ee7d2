"""The `betabayes` command: dispatches to a subcommand, and prints one message for invalid input."""

import atexit
import gc
import sys
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

import click

from betabayes.cli import commands
from betabayes.cli.invocation import ARGUMENTS_KEY
from betabayes.cli.streams import guard_standard_streams
from betabayes.cli.terminal import print_line
from betabayes.core.errors import format_flag, format_message
from betabayes.reporting.escaping import escape_control_characters
lazy from betabayes.kernels.backends.dispatch import avoid_compilation, compilation_callback

_COMMAND_NAMES = [module.name for module in iter_modules(commands.__path__)]
_COMPILATION_MESSAGE = "Compiling for large inputs. This takes some seconds, and is kept for later runs."
_GC_THRESHOLD = 200_000  # allocations between collections
_EXIT_INVALID_INPUT = 2
_EXIT_INTERRUPTED = 130


class _LazyGroup(click.Group):
    """Imports only the subcommand that runs, so that start-up loads no other command's dependencies."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMAND_NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMAND_NAMES:
            ctx.fail(f"there is no command {cmd_name!r}; the commands are: {', '.join(_COMMAND_NAMES)}")
        return import_module(f"{commands.__name__}.{cmd_name}").command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command is not None:
            _reject_repeated_options(command, ctx, arguments)
            ctx.meta[ARGUMENTS_KEY] = [name, *arguments]
        return name, command, arguments


def _reject_repeated_options(command: click.Command, ctx: click.Context, arguments: list[str]) -> None:
    """Fail if a single-valued option is repeated, since click would keep only its last value."""
    try:
        _, _, parameters = command.make_parser(click.Context(command, ctx)).parse_args(list(arguments))
    except click.UsageError:
        return  # the subcommand's own parsing reports it
    for option, count in Counter(parameters).items():
        if count > 1 and isinstance(option, click.Option) and not (option.multiple or option.is_flag):
            ctx.fail(f"{option.opts[0]} was given {count} times, but is not repeatable; give it once")


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="betabayes", message="%(prog)s %(version)s")
def _command_group() -> None:
    """Exact Bayesian answers about unknown rates.

    \b
    Examples:
      betabayes rate 36/60 --above 0.5
      betabayes rate signups.csv --outcome signed_up --by page
      betabayes compare old=8502/44700 new=8279/45489
      betabayes calculator
    """


def _report_compilation() -> None:
    """Explain the delay on a terminal. Redirected output does not depend on the state of the cache."""
    if sys.stderr.isatty():
        print_line(_COMPILATION_MESSAGE, stderr=True)


@guard_standard_streams()
def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status. Without `arguments`, it owns the process."""
    if arguments is None:
        # Scanning the imported modules for cycles, at start-up and at exit, takes longer than a small job.
        gc.set_threshold(_GC_THRESHOLD)
        atexit.register(gc.freeze)
    callback_token = compilation_callback.set(cache(_report_compilation))
    try:
        with avoid_compilation():
            return _command_group.main(arguments, prog_name="betabayes", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return _EXIT_INVALID_INPUT
    except click.Abort:
        return _EXIT_INTERRUPTED
    except click.ClickException as error:
        message = error.format_message()
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except ValueError as error:
        message = format_message(error, format_flag)
    finally:
        compilation_callback.reset(callback_token)
    print_line(f"Error: {escape_control_characters(message)}", stderr=True)
    return _EXIT_INVALID_INPUT

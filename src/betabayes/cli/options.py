"""Options that several commands share, and the parsing of their values."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from betabayes.core.parsing import parse_proportion
from betabayes.io.options import EACH_ROW


class Proportion(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    """A number strictly between 0 and 1, written as 0.95 or 95%."""

    name = "proportion"
    inclusive = False

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return parse_proportion(str(value), inclusive=self.inclusive)
        except ValueError as error:
            self.fail(str(error), param, ctx)


def combine_options(*options: Callable[[Any], Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def add_options(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return add_options


def _create_repeatable_option(name: str, metavar: str, help: str) -> Callable[[Any], Any]:
    """Create an option whose value is None, one string, or a tuple of several."""

    def unwrap_values(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> object:
        return values if len(values) > 1 else next(iter(values), None)

    return click.option(name, metavar=metavar, multiple=True, callback=unwrap_values, help=help)


def _create_choice_option(name: str, choices: tuple[str, ...], help: str) -> Callable[[Any], Any]:
    return click.option(name, type=click.Choice(choices), help=help)


# How to read a file, independent of its columns. Each is a field of `ReadOptions`.
file_options = combine_options(
    _create_repeatable_option(
        "--where", "TEST", "Use only rows that pass, like 'visits >= 100' or 'model in a,b'. May be repeated."
    ),
    _create_repeatable_option("--sheet", "NAME", "Sheet of a workbook, by name or number. May be repeated."),
    click.option(
        "--table", metavar="N|all|KEY", help="Which of several stacked tables, or JSON lists, to read."
    ),
    click.option("--header-rows", type=click.IntRange(1), metavar="N", help="Number of rows in the header."),
    click.option("--pad-rows", is_flag=True, help="Treat the cells that a short row lacks as its last ones."),
    _create_choice_option("--comments", ("skip", "keep"), "What to do with full rows that start with #."),
    _create_choice_option("--quotes", ("parse", "ignore"), "Whether quotes enclose cells or are plain text."),
    click.option("--encoding", metavar="NAME", help="Encoding, if not UTF-8, UTF-16 or Windows-1252."),
    _create_choice_option("--decimal", (".", ","), "Decimal mark, if the file is ambiguous."),
    _create_choice_option("--date-order", ("dmy", "mdy", "ymd"), "Order in dates, if the file is ambiguous."),
)
# Where in a file the counts are, and how to read it. Each is a field of `ReadOptions`.
_other_column_options = combine_options(
    _create_repeatable_option(
        "--success", "VALUE", "The outcome that is a success; all others are failures. May be repeated."
    ),
    click.option(
        "--frequency", metavar="COLUMN", help="Column that says how many trials had the row's outcome."
    ),
    _create_repeatable_option(
        "--successes", "COLUMN", "Column of counts of successes, or several to add, like a+b."
    ),
    _create_repeatable_option("--trials", "COLUMN", "Column of counts of trials, or several to add."),
    _create_repeatable_option("--failures", "COLUMN", "Column of counts of failures, in place of --trials."),
    _create_repeatable_option(
        "--by", "COLUMN", "Column, @file or @sheet, whose labels form the groups. May be repeated."
    ),
    click.option(
        "--missing-as-zero", is_flag=True, help="Count a missing count as 0, and outcome as a failure."
    ),
    click.option("--drop-missing", is_flag=True, help="Leave out rows with no outcome, count or date."),
    click.option("--drop-invalid", is_flag=True, help="Leave out rows with more successes than trials."),
    _create_choice_option("--totals", ("keep", "drop"), "Count every row, or drop those that may be totals."),
    _create_choice_option("--blank-labels", ("fill", "keep"), "Whether a blank repeats the label above it."),
    file_options,
)
_OUTCOME_HELP = "Column of 1/0, true/false or yes/no, a row per trial."
column_options = combine_options(
    click.option("--outcome", metavar="COLUMN", help=_OUTCOME_HELP), _other_column_options
)
multi_outcome_column_options = combine_options(
    _create_repeatable_option("--outcome", "COLUMN", f"{_OUTCOME_HELP} May be repeated."),
    _other_column_options,
)
arm_option = combine_options(
    click.option("--arm", metavar="COLUMN", help="Column, @file or @sheet, that says which arm a row is in."),
    _create_repeatable_option(
        "--arm-columns",
        "COLUMNS",
        "An arm's own counts, as NAME=SUCCESSES/TRIALS, repeated for each arm; "
        "or a column of outcomes per arm, like a,b or 'gpt-*'.",
    ),
)
over_option = combine_options(
    click.option("--over", metavar="COLUMN", help="Column of dates, to follow the result over time."),
    click.option(
        "--year", metavar="COLUMN|YEAR", help="Column of years, or the first year, for dates without one."
    ),
)
# Giving a command this option makes each row its own group unless a column names the groups.
name_option = click.option(
    "--name",
    metavar="COLUMN",
    callback=lambda ctx, param, value: EACH_ROW if value is None else value,
    help="Column that names the groups. Without it or --by, each row is a group.",
)
level_option = click.option(
    "--level",
    type=Proportion(),
    metavar="LEVEL",
    default="0.95",
    show_default=True,
    help="Probability that an interval holds.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON at full precision.")
out_option = click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Also write the results to a .csv, .parquet or .json file.",
)

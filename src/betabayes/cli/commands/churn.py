"""`betabayes churn`."""

import re
from pathlib import Path
from typing import Any

import click

from betabayes.analysis.churn.cohorts import tabulate_survivors
from betabayes.analysis.churn.fit import fit_life_table
from betabayes.analysis.churn.validation import MAX_PERIODS
from betabayes.cli import options
from betabayes.cli.inputs import find_input_files, read_input_columns
from betabayes.cli.outputs import OutputPaths, emit_result, plot_option, report_option
from betabayes.cli.param_types import InclusiveProportion
from betabayes.io.options import ReadOptions
lazy from betabayes.analysis.churn.cohort_columns import read_cohort_columns, read_customers
lazy from betabayes.analysis.churn.cohort_rows import read_cohort_rows


@click.command("churn", no_args_is_help=True)
@click.argument("arguments", nargs=-1, required=True, metavar="FILE | SURVIVORS ...")
@click.option(
    "--survivors",
    multiple=True,
    metavar="COLUMN",
    help="Column of a cohort's survivors, with a row for each period from 0. Repeat it for more cohorts.",
)
@click.option(
    "--period",
    metavar="COLUMN",
    help="Column of each row's period, which may be uneven. For typed survivors, a list like 0,1,7,30.",
)
@click.option(
    "--cohort-rows",
    is_flag=True,
    help="Each row is a cohort, with a column for each period. --survivors can select those columns.",
)
@click.option("--percent", is_flag=True, help="The survivors are percentages from 100, or shares from 1.")
@click.option("--lifetimes", metavar="COLUMN", help="Column of the periods that each customer has paid for.")
@click.option("--churned", metavar="COLUMN", help="Column of 1 for a customer who has left, and 0 if not.")
@options.file_options
@click.option("--horizon", type=click.IntRange(1, MAX_PERIODS), metavar="N", help="Project to period N.")
@click.option("--holdout", type=click.IntRange(0), default=0, metavar="N", help="Test on the last N periods.")
@click.option("--discount", type=InclusiveProportion(), metavar="RATE", help="Discount rate for one period.")
@click.option(
    "--renewals",
    type=click.IntRange(0, MAX_PERIODS),
    metavar="N",
    help="Give the lifetime that remains after N renewals. By default, after all periods in the data.",
)
@options.level_option
@options.json_option
@options.out_option
@plot_option
@report_option
def command(
    arguments: tuple[str, ...],
    survivors: tuple[str, ...],
    period: str | None,
    cohort_rows: bool,
    percent: bool,
    lifetimes: str | None,
    churned: str | None,
    horizon: int | None,
    holdout: int,
    discount: float | None,
    renewals: int | None,
    level: float,
    as_json: bool,
    out: Path | None,
    plot: Path | None,
    report: Path | None,
    **read_options: Any,
) -> None:
    """Project retention and customer lifetime.

    \b
    Examples:
      betabayes churn 1000 640 480 395 338 --discount 10%
      betabayes churn 100 64 48 39.5 33.8 --percent --holdout 1
      betabayes churn 1000,640,480,395 1200,790,575
      betabayes churn cohorts.csv --survivors january --survivors march
      betabayes churn triangle.csv --cohort-rows
      betabayes churn app.csv --survivors users --period day
      betabayes churn subscribers.csv --lifetimes months --churned cancelled
    """
    has_customers = lifetimes is not None or churned is not None
    has_file = has_customers or cohort_rows or bool(survivors)
    if has_customers and (lifetimes is None or churned is None):
        raise ValueError("--lifetimes and --churned require each other")
    if has_customers and (survivors or period is not None or cohort_rows or percent):
        raise ValueError(
            "--survivors, --period, --cohort-rows and --percent cannot be combined with --lifetimes"
        )
    if cohort_rows and period is not None:
        raise ValueError(
            "--period cannot be combined with --cohort-rows, whose column headings give the periods"
        )
    if not has_file and read_options["where"] is not None:
        raise ValueError("--where filters the rows of a file, so it requires --survivors or --lifetimes")
    paths = OutputPaths(out, plot, report, find_input_files(arguments) if has_file else [])
    if has_file:
        names = [name for name in (*survivors, period, lifetimes, churned) if name is not None]
        columns, messages, notes = read_input_columns(
            arguments, names, ReadOptions(**read_options), all_columns=not has_customers
        )
        if lifetimes is not None and churned is not None:
            table = read_customers(columns, lifetimes, churned)
        elif cohort_rows:
            table, message, row_notes = read_cohort_rows(columns, survivors, percent)
            messages, notes = (*messages, message), (*notes, *row_notes)
        else:
            table = read_cohort_columns(columns, survivors, period, percent)
    else:
        cohorts, messages, notes = _parse_survivors(arguments, percent), (), ()
        table = tabulate_survivors(cohorts, _parse_periods(period), percent, cohort_rows=False)
    fit = fit_life_table(table, holdout)
    projection = fit.project(horizon=horizon, level=level, discount=discount, renewals=renewals)
    emit_result(projection, paths, as_json=as_json, messages=messages, notes=notes)


def _parse_periods(text: str | None) -> list[int] | None:
    if text is None:
        return None
    if not re.fullmatch(r"\d{1,9}(,\d{1,9})*", text):
        raise ValueError(f"with typed survivors, --period lists their periods, like 0,1,7,30, not {text!r}")
    return list(map(int, text.split(",")))


def _parse_survivors(arguments: tuple[str, ...], percent: bool) -> list[Any]:
    """Parse `arguments` as one cohort's numbers, or as one comma-separated cohort each."""
    if percent:
        arguments = tuple(re.sub(r"(?<=\d)%(?=,|$)", "", argument) for argument in arguments)
    for argument in arguments:
        if argument.endswith("%"):
            raise ValueError(f"{argument!r} is a percentage; add --percent if the survivors are percentages")
        if not re.fullmatch(r"\d+(\.\d+)?(,\d+(\.\d+)?)*", argument):
            raise ValueError(
                f"{argument!r} is not a number of survivors; pass plain numbers, like 1000 640 480, or give "
                "a file with --survivors COLUMN, with --cohort-rows, or with --lifetimes and --churned"
            )
    cohorts = [argument.split(",") for argument in arguments]
    if all(len(cohort) == 1 for cohort in cohorts):
        return list(map(float, arguments))
    # Detect thousands separators. `fit_churn` rejects 12,500 9,500 as increasing, but not 12,000 9,000.
    if any(len(cohort) == 1 for cohort in cohorts) or any(re.search(r",0\d", text) for text in arguments):
        raise ValueError(
            "commas separate the periods of a cohort, like 1000,640,480 1200,790; "
            "write numbers without thousands separators"
        )
    return [list(map(float, cohort)) for cohort in cohorts]

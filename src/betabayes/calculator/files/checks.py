"""Checks that a file's rows may be added up: for running totals, confounding and dependent rows."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from betabayes.analysis.comparison.compare import compare
from betabayes.analysis.comparison.design_effects import estimate_design_effects
from betabayes.analysis.monitoring.split import has_varying_split
from betabayes.analysis.rates.estimation import estimate_rates
from betabayes.analysis.running_totals import resembles_running_totals
from betabayes.calculator.files.suggestion import suggest_fields
from betabayes.calculator.files.upload import Upload
from betabayes.core.counts import Counts
from betabayes.core.errors import Option, OptionError
from betabayes.io.parsing.header import normalize_name
from betabayes.io.result import Tally
from betabayes.io.shared_items import find_shared_items
from betabayes.io.tally import tally_files
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import format_interval

# These must match the analyses in static/index.html.
_MONITORING = 'the analysis "Monitor arms over time"'
_PAIRING = 'the analysis "Compare arms on the same items"'
_STRATIFICATION = 'the analysis "Compare arms within strata"'
_TEST_NAME = re.compile(r"(test|experiment)( ?(id|name))?")
# Each examined column is one more read of the file.
_MAX_EXAMINED_COLUMNS, _MAX_EXAMINED_BYTES = 8, 10**6


def check_pooling(upload: Upload, tally: Tally) -> list[str]:
    """Return notes on a model that the data break. Raise `ValueError` if rows must not be added up."""
    _check_single_test(upload)
    has_counts = upload.layout == "counts" or "frequency" in upload.collect_options()
    if not has_counts and upload.analysis != "compare":
        return []
    date_column = None if tally.dates else suggest_fields(upload.preview).get("over")
    dated_counts = tally.counts if date_column is None else _try_tally(upload, over=date_column)
    if has_counts and dated_counts and dated_counts.dates:
        _check_running_totals(upload, dated_counts)
    if upload.analysis != "compare":
        return _describe_overdispersion(tally) if upload.analysis == "rate" else []
    return [
        *_check_arm_dispersion(tally),
        *_describe_dependent_arms(upload, tally, date_column, dated_counts),
    ]


def _check_arm_dispersion(tally: Tally) -> list[str]:
    """The Compare view gets only the totals, so reject those whose winner the rows do not support."""
    if (effects := estimate_design_effects(tally.counts, checks_split=False)) is None:
        return []
    finding = (
        f"the rows vary more than binomial sampling allows ({np.nanmax(effects.variance_ratio):,.1f} times "
        "the variance)"
    )
    hint = f"betabayes compare on the file, or for segments or dates {_STRATIFICATION}"
    if compare(tally.counts, split="any").undecided_reason == "overdispersion":
        raise ValueError(
            f"{finding}, and their totals would name a winner that they do not support; use {hint}"
        )
    return [f"{finding}, so their totals overstate the certainty. To allow for that, use {hint}."]


def _describe_dependent_arms(
    upload: Upload, tally: Tally, date_column: str | None, dated_counts: Counts | None
) -> list[str]:
    if shared := find_shared_items([upload.path], upload.build_read_options(), tally.counts):
        return [
            f"the arms share {shared.item_count:,} values of {format_label(shared.column)}, but are compared "
            f"as if independent. If these are the same items, use {_PAIRING}."
        ]
    if date_column and dated_counts and has_varying_split(dated_counts):
        return [_describe_varying_split(date_column, f"To compare within each date, use {_MONITORING}.")]
    for column in _list_unused_columns(upload):
        if (counts := _try_tally(upload, by=column)) and has_varying_split(counts):
            return [_describe_varying_split(column, f"Unless the arm affects it, use {_STRATIFICATION}.")]
    return []


def _check_single_test(upload: Upload) -> None:
    options = upload.build_read_options()
    if options.arm is None or options.by is not None:
        return
    for name in upload.preview.columns:
        is_candidate = name not in options.label_columns and _TEST_NAME.fullmatch(normalize_name(name))
        if is_candidate and (counts := _try_tally(upload, by=name)) and len(set(counts.names)) > 1:
            raise OptionError(
                f"column {name!r} names several tests, which must not be added up; select one, like ",
                Option("where", f"{name} = {format_label(counts.names[0])}"),
                f", or use {_STRATIFICATION}",
            )


def _check_running_totals(upload: Upload, dated_counts: Counts) -> None:
    answer = upload.fields.get("cumulative")
    if answer == "yes" and upload.analysis != "monitor":
        raise ValueError(
            f"running totals must not be added up; keep only the last date, or use {_MONITORING}"
        )
    if answer is None and resembles_running_totals(dated_counts):
        raise OptionError(
            "the counts look like running totals, which must not be added up; say whether they are in ",
            Option("cumulative"),
        )


def _describe_overdispersion(tally: Tally) -> list[str]:
    if (overdispersion := estimate_rates(tally).overdispersion) is None:
        return []
    interval = format_interval(*overdispersion.fits[0].rate.interval(0.95))
    return [
        "the rows vary more than binomial sampling allows, so the interval of their total is too narrow. "
        f"If each row has its own rate, the 95% credible interval of their mean is {interval}."
    ]


def _describe_varying_split(column: str, hint: str) -> str:
    return f"the split between the arms varies with {format_label(column)}, which can bias the totals. {hint}"


def _list_unused_columns(upload: Upload) -> list[str]:
    if upload.path.stat().st_size > _MAX_EXAMINED_BYTES:
        return []
    options = upload.build_read_options()
    used_names = {*options.count_columns, *options.label_columns}
    return [name for name in upload.preview.columns if name not in used_names][:_MAX_EXAMINED_COLUMNS]


def _try_tally(upload: Upload, **overrides: Any) -> Counts | None:
    try:
        return tally_files([upload.path], replace(upload.build_read_options(), **overrides)).counts
    except ValueError:  # the column does not hold valid dates or labels
        return None

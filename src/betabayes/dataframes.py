"""Analyses that return the same type of data frame that they are given."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, Unpack

import numpy as np

from betabayes.analysis.priors.prior import Prior
from betabayes.analysis.rates.posterior import EstimationOptions, get_columns, summarize_posteriors
from betabayes.core.counts import Counts
from betabayes.distributions.beta import Beta
from betabayes.io.covariates import collect_covariates
from betabayes.io.distributed import is_distributed, map_groups
from betabayes.io.group_names import get_group_column_name
from betabayes.io.options import EACH_ROW, ColumnNames, ColumnOptions, ReadOptions
from betabayes.io.parsing.cells import format_cell
from betabayes.io.sources.dataframe import build_frame_like, restore_group_dtypes
from betabayes.io.tally import is_path, tally
from betabayes.kernels.backends.dispatch import avoid_compilation
lazy from betabayes.analysis.comparison.counts import tabulate_counts
lazy from betabayes.analysis.comparison.notes import describe_excluded_arms
lazy from betabayes.analysis.comparison.overdispersion import check_overdispersion, describe_overdispersion
lazy from betabayes.analysis.criteria import DecisionCriteria
lazy from betabayes.analysis.shrinkage.fit_report import describe_trials_dependence
lazy from betabayes.analysis.shrinkage.hyperpriors import HyperpriorName
lazy from betabayes.analysis.shrinkage.regression_likelihood import Link
lazy from betabayes.analysis.shrinkage.shrink import MethodOption, shrink
lazy from betabayes.distributions.mixture import Mixture

_UNIFORM = Beta(1, 1)
# Up to this many groups, interpreted kernels finish before the compiled ones would load.
_MAX_INTERPRETED_GROUPS = 64


def rates(
    data: Any,
    query: str | None = None,
    parameters: Any = None,
    *,
    prior: Beta | Mixture = _UNIFORM,
    level: float = 0.95,
    above: float | None = None,
    **options: Unpack[ColumnOptions],
) -> Any:
    """Compute the posterior of each group's rate, and return a row per group.

    Parameters
    ----------
    data, query, parameters
        The source, as for `tally`. On Spark and Dask, a large frame is processed on the workers.
    prior
        The prior of each group.
    level
        The mass of the equal-tailed intervals.
    above
        If given, add `prob_above`, the probability that the rate exceeds this value.
    **options
        The column options of `tally`. `by` defines the groups.

    Returns
    -------
    frame or dict
        The columns name, successes, trials, alpha, beta, mean, sd, low and high: as the same type of frame
        as `data`, or as a dict of columns for any other source. Several `by` columns follow name, with
        their dtypes.

    Raises
    ------
    ValueError
        If `name`, `arm` or `over` is given, or the data or an option is invalid.

    Examples
    --------
    >>> data = {"page": ["a", "b"], "orders": [1, 4], "visits": [8, 8]}
    >>> rates(data, by="page", successes="orders", trials="visits")["mean"].tolist()
    [0.2, 0.5]
    """
    _reject_options(options, "name", "arm", "arm_columns", "over", "cluster", "covariates")
    compute_columns = partial(
        _compute_rate_columns, Prior.from_distribution(prior), EstimationOptions(level, above=above)
    )
    if is_distributed(data) and (result := map_groups(data, ReadOptions(**options), compute_columns)):
        frame, notes = result
        _emit_warnings(notes)
        return frame
    read_options: dict[str, Any] = {**options, "keep_rows": False}
    tally_result = tally(data, query, parameters, **read_options)
    _emit_warnings(tally_result.notes)
    with _select_backend(tally_result.counts):
        columns = compute_columns(tally_result.counts)
    if len(tally_result.group_labels) < 2:
        return _build_output(data, query, columns)
    names = {name: get_group_column_name(name, columns) for name in tally_result.group_labels}
    group_columns = {names[name]: labels for name, labels in tally_result.group_labels.items()}
    output = _build_output(data, query, {"name": columns["name"]} | group_columns | columns)
    return (
        output
        if query is not None or is_path(data)
        else restore_group_dtypes(output, data, tally_result, names)
    )


def compare_frame(
    data: Any,
    query: str | None = None,
    parameters: Any = None,
    *,
    control: str | None = None,
    lower_is_better: bool = False,
    prior: Beta | Mixture = _UNIFORM,
    level: float = 0.95,
    margin: float | str | None = None,
    pooled: bool = False,
    **options: Unpack[ColumnOptions],
) -> Any:
    """Compare the arms of each test, and return a row per arm.

    Parameters
    ----------
    data, query, parameters
        The source, as for `tally`. The counts of a Spark or Dask frame are collected.
    control, lower_is_better, prior, level, margin, pooled
        As for `compare`.
    **options
        The column options of `tally`. `arm` or `arm_columns` is required, and `by` separates the tests.

    Returns
    -------
    frame or dict
        The columns of `betabayes compare --out`, which include `verdict` and `is_winner`: as the same type
        of frame as `data`, or as a dict of columns for any other source.

    Raises
    ------
    ValueError
        If `arm` is missing, `name` or `over` is given, or the data or an option is invalid.

    Examples
    --------
    >>> data = {"page": ["old", "new"], "orders": [120, 160], "visits": [1000, 1000]}
    >>> columns = compare_frame(data, arm="page", successes="orders", trials="visits", margin="0.5pt")
    >>> columns["arm"], columns["is_winner"]
    (['new', 'old'], [True, False])
    """
    _reject_options(options, "name", "over", "cluster", "covariates")
    arm_prior = Prior.from_distribution(prior)
    control_name = None if control is None else format_cell(control)
    criteria = DecisionCriteria.from_arguments(level, control_name, lower_is_better, margin)
    if options.get("arm") is None and not options.get("arm_columns"):
        raise ValueError("arm must name the column that says which arm a row belongs to")
    read_options: dict[str, Any] = {**options, "keep_rows": not pooled}
    tally_result = tally(data, query, parameters, **read_options)
    _emit_warnings(tally_result.notes)
    with _select_backend(tally_result.counts):
        table = check_overdispersion(tabulate_counts(tally_result.counts, arm_prior, criteria))
        _emit_warnings(describe_excluded_arms(table) + describe_overdispersion(table))
        return _build_output(data, query, table.to_columns())


def rank_frame(
    data: Any,
    query: str | None = None,
    parameters: Any = None,
    *,
    prior: Beta | None = None,
    method: MethodOption = "auto",
    hyperprior: HyperpriorName = "scaled",
    covariates: ColumnNames = None,
    link: Link = "logit",
    fit_min_trials: float = 0,
    level: float = 0.95,
    above: float | None = None,
    **options: Unpack[ColumnOptions],
) -> Any:
    """Shrink the groups' rates toward a shared prior, and return a row per group, highest rate first.

    Parameters
    ----------
    data, query, parameters
        The source, as for `tally`. The counts of a Spark or Dask frame are collected.
    prior, method, hyperprior, link, fit_min_trials
        As for `shrink`.
    covariates
        Columns on which the prior's mean depends: "COLUMN", "log(COLUMN)" or "category(COLUMN)". The column
        "trials" is each group's total trials.
    level
        The mass of the equal-tailed intervals.
    above
        If given, add `prob_above`, the probability that the rate exceeds this value.
    **options
        The column options of `tally`. Without `name` or `by`, each row is a group.

    Returns
    -------
    frame or dict
        The columns of `betabayes rank --out`: as the same type of frame as `data`, or as a dict of columns
        for any other source.

    Raises
    ------
    ValueError
        If `arm` or `over` is given, or the data or an option is invalid.

    Examples
    --------
    >>> data = {"player": ["a", "b"], "hits": [1, 40], "at_bats": [2, 100]}
    >>> rank_frame(data, name="player", successes="hits", trials="at_bats", prior=Beta(30, 70))["name"]
    ['b', 'a']
    """
    _reject_options(options, "arm", "arm_columns", "over", "cluster")
    if options.get("name") is None:
        options["name"] = EACH_ROW
    if isinstance(covariates, Mapping):
        raise ValueError("covariates must be names of columns here; pass values to shrink")
    read_options: dict[str, Any] = {**options, "covariates": covariates}
    tally_result = tally(data, query, parameters, **read_options)
    _emit_warnings(tally_result.notes)
    with _select_backend(tally_result.counts):
        shrinkage = shrink(
            successes=tally_result.successes,
            trials=tally_result.trials,
            prior=prior,
            method=method,
            hyperprior=hyperprior,
            covariates=collect_covariates(ReadOptions(**read_options), tally_result.counts),
            link=link,
            fit_min_trials=fit_min_trials,
        )
        _emit_warnings(describe_trials_dependence(shrinkage.trials_dependence))
        return _build_output(
            data, query, shrinkage.rank(tally_result.names, level=level, above=above).to_columns()
        )


def _compute_rate_columns(prior: Prior, options: EstimationOptions, counts: Counts) -> dict[str, Any]:
    return get_columns(summarize_posteriors(counts, prior, options))


def _build_output(data: Any, query: str | None, columns: Mapping[str, Any]) -> Any:
    # Copy the read-only arrays, because a frame may share their memory.
    columns = {
        name: values.copy() if isinstance(values, np.ndarray) and values.dtype != object else list(values)
        for name, values in columns.items()
    }
    return (
        columns
        if query is not None or is_path(data) or isinstance(data, Mapping)
        else build_frame_like(data, columns)
    )


def _select_backend(counts: Counts) -> AbstractContextManager[None]:
    return avoid_compilation() if len(counts) <= _MAX_INTERPRETED_GROUPS else nullcontext()


def _reject_options(options: Mapping[str, object], *option_names: str) -> None:
    for name in option_names:
        if options.get(name) is not None:
            raise ValueError(f"{name} cannot be used here; name the column {options[name]!r} in by")


def _emit_warnings(notes: Sequence[str]) -> None:
    """Emit `notes` as warnings, because a frame cannot hold them."""
    for note in notes:
        warnings.warn(note, stacklevel=3)

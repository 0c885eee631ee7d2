"""`summarize_pass_at_k` and its result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from betabayes.analysis.clustered.fit import as_clusters
from betabayes.analysis.pass_at_k.curve import (
    ItemGroup,
    PassCurve,
    clip_estimates,
    compute_curve,
    format_quantity_name,
)
from betabayes.analysis.pass_at_k.estimators import check_integer_counts, compute_pass_probabilities
from betabayes.analysis.pass_at_k.report import build_report
from betabayes.analysis.priors.prior import UNIFORM
from betabayes.analysis.rates.estimation import RateEstimates, estimate_rates
from betabayes.analysis.rates.posterior import (
    EstimationOptions,
    PosteriorSummary,
    get_columns,
    summarize_distributions,
)
from betabayes.analysis.shrinkage.marginal_likelihood import MarginalLikelihood
from betabayes.analysis.shrinkage.maximum_likelihood import find_maximum
from betabayes.core.counts import Counts
from betabayes.core.validation import as_integer
from betabayes.io.result import Tally
from betabayes.kernels.backends.dispatch import avoid_compilation
from betabayes.reporting.json import Document, as_records
from betabayes.reporting.mixin import ReportMixin
from betabayes.reporting.report import MAX_ROWS, Report
lazy from betabayes.analysis.pass_at_k.plot import draw_curves
lazy from betabayes.plotting.options import DrawFunction, PlotOptions

_MAX_K_COUNT = 1000
_EVENT_COLUMNS = ("prob_above", "prob_below", "prob_between", "meets_requirement")


@dataclass(frozen=True, eq=False, repr=False)
class PassAtKSummary(ReportMixin):
    """The result of `summarize_pass_at_k`. Arrays have an element for each k of each group in turn.

    Attributes
    ----------
    k : tuple of int
        The numbers of attempts, in increasing order.
    pass_at_k, pass_all_k : PassCurve
        The `estimate`, `low`, `high`, `posterior` and `is_extrapolated` of pass@k and of pass^k.
    require_all : bool
        Whether the probabilities and the requirement are about pass^k instead of pass@k.
    rates : RateEstimates
        Each group's mean rate over items, under the clustered model.
    meets_requirement : ndarray or None
        Whether the required event has a probability of at least `level`; None if not requested.

    Examples
    --------
    >>> summarize_pass_at_k(successes=[0, 1, 2, 4], trials=4, k=[2, 8]).pass_at_k.is_extrapolated
    array([False,  True])
    """

    k: tuple[int, ...]
    pass_at_k: PassCurve
    pass_all_k: PassCurve
    require_all: bool
    rates: RateEstimates
    _groups: Sequence[ItemGroup]
    _events: PosteriorSummary

    @property
    def meets_requirement(self) -> NDArray[np.bool_] | None:
        """Whether the required event has a probability of at least `level`."""
        return self._events.meets_requirement

    def to_columns(self) -> dict[str, Any]:
        """Return the table that `betabayes rate --pass-at --out` writes.

        Returns
        -------
        dict
            Columns by name, with a row for each k of each group.

        Examples
        --------
        >>> summarize_pass_at_k(successes=[0, 4], trials=4, k=2).to_columns()["pass_at_k"]
        array([0.5])
        """
        columns: dict[str, Any] = {
            "name": [group.name for group in self._groups for _ in self.k],
            "k": np.tile(self.k, len(self._groups)),
            "extrapolated": self.pass_at_k.is_extrapolated,
        }
        for name, curve in (("pass_at_k", self.pass_at_k), ("pass_all_k", self.pass_all_k)):
            columns |= {name: curve.estimate, f"{name}_low": curve.low, f"{name}_high": curve.high}
        return columns | {
            name: values for name, values in get_columns(self._events).items() if name in _EVENT_COLUMNS
        }

    def to_dict(self) -> dict[str, Any]:
        """Convert to plain Python values, with the fields of `betabayes rate --pass-at --json`.

        Returns
        -------
        dict
            The fields of `rates`, and "pass_rates" with a record for each row of `to_columns`.

        Examples
        --------
        >>> summarize_pass_at_k(successes=[0, 4], trials=4, k=2).to_dict()["pass_rates"][0]["pass_all_k"]
        0.5
        """
        with avoid_compilation():
            fits = [record for group in self._groups for record in _build_likelihood_records(group, self.k)]
        records = as_records(self.to_columns() | {"maximum_likelihood": fits})
        return self.rates.to_dict() | {"require_all": self.require_all, "pass_rates": records}

    def to_document(self) -> Document:
        """Build the content of `betabayes rate --pass-at --json`."""
        return Document(UNIFORM, self._events.options.level, self.rates.notes, self.to_dict())

    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        """Build the report that `print` and notebooks display."""
        curves = (self.pass_at_k, self.pass_all_k)
        report = build_report(self._groups, self.k, curves, self._events, self.require_all, max_rows)
        return replace(report, notes=self.rates.notes)

    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        """Select the plot for `betabayes.plot`: the estimates against k."""
        return lambda ax: draw_curves(ax, self._groups, self.k[-1], self.require_all, self._events.options)


def summarize_pass_at_k(
    data: Tally | Counts | None = None,
    *,
    successes: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    k: int | Sequence[int],
    require_all: bool = False,
    level: float = 0.95,
    above: float | None = None,
    below: float | None = None,
    require_above: float | None = None,
    require_below: float | None = None,
) -> PassAtKSummary:
    """Estimate pass@k and pass^k with intervals, extrapolating past the sampled k with a beta-binomial model.

    Parameters
    ----------
    data
        The result of `tally` with the items as `cluster`, or of a table of counts with a row per item.
    successes, trials
        Instead of `data`, the passing samples and all samples of each item, as integers.
    k
        The number of attempts, or up to 1,000 such numbers.
    require_all
        If True, the following bounds apply to pass^k instead of pass@k.
    level
        Probability of the intervals, and the threshold of the requirement.
    above, below, require_above, require_below
        Bounds as in `estimate_rates`, applied at every k.

    Returns
    -------
    PassAtKSummary
        The estimates. Items with no trials are left out.

    Raises
    ------
    ValueError
        If the counts are invalid or fractional, `data` has no items, or an argument is out of range.

    Examples
    --------
    >>> result = summarize_pass_at_k(successes=[0, 1, 2, 4], trials=4, k=2)
    >>> result.pass_at_k.estimate.round(3), result.pass_all_k.estimate.round(3)
    (array([0.583]), array([0.292]))
    """
    k_values = tuple(np.unique(np.asarray(as_integer("k", k, 1), np.int64)).tolist())
    if not 0 < len(k_values) <= _MAX_K_COUNT:
        raise ValueError(f"k must have from 1 to {_MAX_K_COUNT:,} values, not {len(k_values):,}")
    options = EstimationOptions.from_arguments(level, False, above, below, require_above, require_below)
    counts = _get_item_counts(data, successes, trials)
    rates = estimate_rates(replace(data, counts=counts) if isinstance(data, Tally) else counts, level=level)
    assert counts.clusters is not None
    groups = list(
        map(ItemGroup, counts.names, counts.clusters.iterate_groups(len(counts)), rates.fits, strict=True)
    )
    for group in groups:
        if not group.items.cluster_count:
            raise ValueError(f"pass@k needs items with trials, but {group.name!r} has none")
    pass_at_k, pass_all_k = (compute_curve(groups, k_values, flag, options.level) for flag in (False, True))
    names = [
        format_quantity_name(k, require_all) + (f" of {group.name}" if len(groups) > 1 else "")
        for group in groups
        for k in k_values
    ]
    rows = Counts.from_columns(names, successes=np.zeros(len(names)), trials=np.zeros(len(names)))
    curve = pass_all_k if require_all else pass_at_k
    point_rates = clip_estimates(curve.estimate, groups, k_values, require_all)
    with avoid_compilation():
        events = summarize_distributions(curve.posterior, rows, UNIFORM, options, point_rates)
    return PassAtKSummary(k_values, pass_at_k, pass_all_k, bool(require_all), rates, groups, events)


def _get_item_counts(data: object, successes: ArrayLike | None, trials: ArrayLike | None) -> Counts:
    """Return counts whose clusters are the items."""
    if (data is None) == (successes is None) or (data is not None and trials is not None):
        raise ValueError("pass either data, or successes and trials")
    if successes is not None:
        items = as_clusters(successes, trials, None)
        totals = (items.sum_by_group(values, 1) for values in (items.successes, items.trials))
        data = replace(
            Counts.from_columns(["all"], successes=next(totals), trials=next(totals)), clusters=items
        )
    counts = data.counts if isinstance(data, Tally) else data
    if not isinstance(counts, Counts) or counts.clusters is None:
        raise ValueError("data must be a tally with cluster, or of a table of counts with a row per item")
    if not counts.has_all_clusters:
        raise ValueError("data has only some of its rows; pass check_all_rows=True or cluster to tally()")
    check_integer_counts(counts.clusters)
    return replace(counts, cluster_name=counts.cluster_name or "row")


def _build_likelihood_records(group: ItemGroup, k_values: Sequence[int]) -> list[dict[str, float] | None]:
    """Return, for each k, the values under the maximum-likelihood Beta, or None if there is no maximum."""
    items = group.items
    rates = find_maximum(
        MarginalLikelihood(items.successes, items.trials - items.successes, items.frequencies)
    ).prior
    if rates is None:
        return [None] * len(k_values)
    return [
        {
            "alpha": rates.alpha,
            "beta": rates.beta,
            "pass_at_k": float(compute_pass_probabilities(rates, k, False)[0]),
            "pass_all_k": float(compute_pass_probabilities(rates, k, True)[0]),
        }
        for k in k_values
    ]

"""The result of ranking groups by their shrunken rates."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from betabayes.analysis.priors.prior import Prior
from betabayes.analysis.shrinkage.posteriors import ShrinkageSummary
from betabayes.analysis.shrinkage.ranked_groups import (
    RankedGroups,
    compute_ranking_columns,
    select_rank_indices,
)
from betabayes.core.arrays import iterate_chunks
from betabayes.distributions.beta import Beta
from betabayes.reporting.mixin import ReportMixin
from betabayes.reporting.report import MAX_ROWS, Report
lazy from betabayes.analysis.shrinkage.plot import prepare_ranking_plot
lazy from betabayes.analysis.shrinkage.report import build_ranking_report, list_json_notes
lazy from betabayes.plotting.options import DrawFunction, PlotOptions
lazy from betabayes.reporting.json import Document, as_records


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(RankedGroups, ReportMixin):
    """Groups sorted by descending posterior mean, as returned by `ShrinkageResult.rank`.

    Attributes
    ----------
    names, posteriors
        The groups' names and posteriors, in input order.
    order
        The group indices, from the highest posterior mean to the lowest.
    prob_above, selected
        Arrays in input order, or None without `above` and `fdr` respectively.
    level, above, fdr, top, bottom, per
        The arguments of `ShrinkageResult.rank`.
    """

    _summary: ShrinkageSummary = field(kw_only=True)
    _fit_fields: dict[str, Any] | None = field(kw_only=True)

    def to_dict(self) -> dict[str, list[Any]]:
        """Convert the rows selected by `top` and `bottom`, or all rows, to a list per column.

        Returns
        -------
        dict
            name, rank, successes, trials, mean, sd, low and high, then prob_above and selected if requested.

        Examples
        --------
        >>> shrink(successes=[1, 8, 4], trials=8).rank(["a", "b", "c"], top=2).to_dict()["name"]
        ['b', 'c']
        """
        columns = compute_ranking_columns(self, self._get_requested_indices())
        return {name: np.asarray(values).tolist() for name, values in columns.items()}

    def to_columns(self) -> dict[str, Any]:
        """Build the table of `betabayes rank --out`.

        Returns
        -------
        dict
            The columns of `to_dict` as arrays, for all groups regardless of `top` and `bottom`.

        Examples
        --------
        >>> shrink(successes=[1, 8, 4], trials=8).rank().to_columns()["successes"].tolist()
        [8, 4, 1]
        """
        return compute_ranking_columns(self, np.arange(len(self.names)))

    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        """Build the report that `print` and notebooks display.

        Parameters
        ----------
        max_rows
            A table with more groups than this, or than 30, shows only the highest and lowest.
            It does not limit an explicit `top` or `bottom`.

        Returns
        -------
        Report
            The table, the prior and the selected groups.

        Examples
        --------
        >>> shrink(successes=[1, 8, 4], trials=8).rank().to_report().title
        'A ranking of 3 groups'
        """
        return build_ranking_report(self, self._summary, max_rows)

    def to_document(self) -> Document:
        """Build the content of `betabayes rank --json`.

        Returns
        -------
        Document
            The prior, level, notes and fields. Rows are generated in chunks, to bound the memory.

        Examples
        --------
        >>> shrink(successes=[1, 8, 4], trials=8).rank().to_document().level
        0.95
        """
        fit, new_group = self._summary.fit, self._summary.new_group
        dependence = self._summary.trials_dependence
        low, high = new_group.interval(self.level)
        rank_indices = self._get_requested_indices()
        chunks = iterate_chunks(len(rank_indices), 1)
        fields = {
            "method": self._summary.method,
            "hyperprior": self._summary.hyperprior,
            "status": fit.status if fit else "given",
            "fit": self._fit_fields,
            "trials_dependence": dependence._asdict() if dependence else None,
            "groups": len(self.names),
            "new_group": {
                "mean": new_group.mean(),
                "median": new_group.median(),
                "sd": new_group.std(),
                "low": low,
                "high": high,
            },
            "rates": (as_records(compute_ranking_columns(self, rank_indices[rows])) for rows in chunks),
        }
        notes = list_json_notes(self, self._summary)
        try:
            prior = self._build_saved_prior()
        except ValueError as error:
            prior, notes = None, [*notes, f"no prior is saved, because {error}."]
        return Document(prior, self.level, notes, fields)

    def _build_saved_prior(self) -> Beta | Prior | None:
        summary = self._summary
        prior = summary.fit.prior if summary.fit else summary.prior
        if summary.method == "fixed" and prior is not None:
            return prior
        # The shapes remain the maximum-likelihood fit, and the mixture is what `--prior` reads.
        alpha, beta = (prior.alpha, prior.beta) if prior else (np.nan, np.nan)
        return Prior(alpha, beta, mixture=summary.new_group.to_mixture())

    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        """Select the plot for `betabayes.plot`.

        Parameters
        ----------
        options
            The keywords of `plot`: `kind`, which is
            "summary", "ranking", "shrinkage", "funnel" or "covariate".

        Returns
        -------
        callable
            A function that draws on an Axes. The summary has a panel for each kind.

        Examples
        --------
        >>> ax = plot(shrink(successes=[1, 8, 4], trials=8).rank())
        """
        return prepare_ranking_plot(self, self._summary, options)

    def _get_requested_indices(self) -> NDArray[np.intp]:
        return select_rank_indices(self) if self.top or self.bottom else np.arange(len(self.names))

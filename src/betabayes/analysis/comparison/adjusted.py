"""Comparisons of arms whose trials are clustered, or labeled by an imperfect judge."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from betabayes.analysis.by_arm import ByArm
from betabayes.analysis.clustered.report import build_cluster_columns
from betabayes.analysis.comparison.counts import CountTable, tabulate_counts
from betabayes.analysis.comparison.table import VERDICTS, Statistics
from betabayes.analysis.decision import exceeds_threshold
from betabayes.analysis.rates.adjustment import Adjustment, adjust_posteriors
from betabayes.analysis.rates.model_report import describe_adjustment
from betabayes.core.counts import Counts
from betabayes.core.validation import Values
from betabayes.distributions.contrast import Contrast
from betabayes.distributions.tabulated_array import TabulatedRates
from betabayes.distributions.tabulated_contrast import compute_prob_best_and_loss
from betabayes.reporting.report import Column
lazy from betabayes.analysis.misclassification.correction import Judge


@dataclass(frozen=True, eq=False, kw_only=True)
class AdjustedTable(CountTable):
    """`input_adjustment` has a posterior for each (test name, arm) of `input_rows`, at that index."""

    input_adjustment: Adjustment
    input_rows: Mapping[tuple[str, str], int]

    @cached_property
    def adjustment(self) -> Adjustment:
        """The posteriors and fits of this table's rows."""
        source = self.input_adjustment
        rows = [self.input_rows[key] for key in zip(self.counts.names, self.arm_names, strict=True)]
        fits = tuple(source.fits[row] for row in rows if source.fits)
        return replace(source, posteriors=TabulatedRates(source.posteriors[row] for row in rows), fits=fits)

    @cached_property
    def posteriors(self) -> Any:
        return self.adjustment.posteriors

    @cached_property
    def point_rates(self) -> Values | None:
        """The observed rate, with clusters weighted by effective size, corrected linearly for a judge."""
        if not self.has_reference_prior.any():
            return None
        return np.nan_to_num(self.adjustment.compute_point_rates(self.counts))

    @cached_property
    def _rescaled_table(self) -> AdjustedTable | None:
        """The table under `Adjustment.rescaled`, which must agree with each decision."""
        rescaled = self.input_adjustment.rescaled
        return None if rescaled is None else _attach_adjustment(self, rescaled, self.input_rows)

    @cached_property
    def is_eligible(self) -> Values:
        if (table := self._rescaled_table) is None:
            return super().is_eligible
        return super().is_eligible & exceeds_threshold(1.0 - table.prob_best, self.criteria.level)

    @cached_property
    def verdict_indices(self) -> Values:
        indices, table = super().verdict_indices, self._rescaled_table
        if table is None:
            return indices
        return np.where(indices == table.verdict_indices, indices, VERDICTS.index("undecided"))

    @cached_property
    def is_noninferior(self) -> Values:
        table = self._rescaled_table
        return super().is_noninferior & (table is None or table.is_noninferior)

    @cached_property
    def summary(self) -> Statistics:
        posteriors, level = self.adjustment.posteriors, self.criteria.level
        low, high = posteriors.interval(level)
        missing = np.full(len(low), np.nan)
        return {
            "successes": self.counts.successes,
            "trials": self.counts.trials,
            "alpha": missing,
            "beta": missing,
            "mean": posteriors.mean(),
            "sd": posteriors.std(),
            "low": low,
            "high": high,
            **self.adjustment.get_columns(level),
        }

    @cached_property
    def _prob_best_and_loss(self) -> Values:
        results = np.full((2, len(self.counts)), np.nan)
        for test in range(self.test_count):
            if len(rows := [row for row in self.get_rows(test) if self.is_included[row]]) > 1:
                arms = [self.posteriors[row] for row in rows]
                results[:, rows] = compute_prob_best_and_loss(arms, self.criteria.lower_is_better)
        return results

    @cached_property
    def arms(self) -> ByArm:
        if self.shape:
            raise ValueError(
                "the arms of several clustered or corrected tests are not arrays; use get_test(name)"
            )
        return ByArm(zip(self.arm_names, self.posteriors, strict=True))

    def build_input_columns(self, rows: Sequence[int]) -> list[Column]:
        fits = self.adjustment.fits
        return build_cluster_columns([fits[row].posterior for row in rows]) if fits else []

    def describe_model(self) -> list[str]:
        sentences = describe_adjustment(self.adjustment, self.prior, self.criteria.level)
        if self.adjustment.judge is None:
            return [*sentences, "The arms are independent."]
        return [
            *sentences,
            "The judge's error rates may differ between the arms. If they cannot, the uncorrected comparison "
            "ranks the arms with more certainty.",
        ]

    def get_model_fields(self) -> dict[str, Any]:
        return self.adjustment.get_fields()

    def build_contrast(self, relative: bool) -> Any:
        """Return a list with the contrast of each of `treatment_rows` with its control."""
        controls = self.control_rows[self.test_indices]
        return [
            Contrast(self.posteriors[controls[row]], self.posteriors[row], relative)
            for row in self.treatment_rows
        ]

    def evaluate_contrasts(self, function: Callable[[Contrast], Statistics], relative: bool) -> Statistics:
        # Without a treatment, a placeholder contrast supplies the names of the statistics.
        contrasts = self.build_contrast(relative) or [
            Contrast(self.posteriors[0], self.posteriors[0], relative)
        ]
        records = list(map(function, contrasts))
        columns = np.full((len(records[0]), len(self.counts)), np.nan)
        columns[:, self.treatment_rows] = np.transpose([list(record.values()) for record in records])
        return dict(zip(records[0], columns, strict=True))

    def select_tests(self, start: int, stop: int) -> CountTable:
        return _attach_adjustment(super().select_tests(start, stop), self.input_adjustment, self.input_rows)


def adjust_table(table: CountTable, judge: Judge | None) -> AdjustedTable:
    """Replace the posteriors of `table` with those of its clusters, corrected for `judge`."""
    if table.arm_priors:
        raise ValueError(
            "arm_priors cannot be combined with clusters or a judge; pass one prior for all arms"
        )
    counts = table.input_counts
    rows = None if counts.cluster_name else counts.clusters
    adjustment = adjust_posteriors(counts, table.prior, judge, rows, is_decision=True)
    keys = zip(counts.names, counts.arms or (), strict=True)
    return _attach_adjustment(table, adjustment, {key: row for row, key in enumerate(keys)})


def tabulate_randomization_units(table: CountTable) -> CountTable:
    """Return a table whose trials are the clusters, if any, since the split between arms assigns those."""
    counts = table.input_counts
    sizes = (
        counts.clusters.sum_by_group(1.0, len(counts))
        if counts.clusters and counts.cluster_name
        else counts.trials
    )
    units = Counts.from_columns(counts.names, successes=np.zeros(len(counts)), trials=sizes, arms=counts.arms)
    return tabulate_counts(units, table.prior, table.criteria)


def _attach_adjustment(
    table: CountTable, adjustment: Adjustment, rows: Mapping[tuple[str, str], int]
) -> AdjustedTable:
    values = {field.name: getattr(table, field.name) for field in fields(CountTable)}
    return AdjustedTable(**values, input_adjustment=adjustment, input_rows=rows)

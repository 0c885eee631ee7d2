"""Comparisons of overdispersed rows of counts, whose decisions must also hold for the effective counts."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from betabayes.analysis.comparison.counts import CountTable, tabulate_counts
from betabayes.analysis.comparison.design_effects import DesignEffects, estimate_design_effects
from betabayes.analysis.comparison.table import VERDICTS
from betabayes.analysis.decision import UndecidedReason
from betabayes.analysis.verdict import format_names
from betabayes.core.counts import Counts
from betabayes.core.validation import Values
from betabayes.distributions.beta import Beta
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import format_count, format_probability
from betabayes.reporting.json import replace_nonfinite

_UNDECIDED = VERDICTS.index("undecided")
_NORMAL_DEGREES = 1e12  # Student's t is normal for this many degrees of freedom.
_MIN_LEVEL = 0.75  # Both quantiles are 0 at a level of 0.5.


@dataclass(frozen=True, eq=False, kw_only=True)
class OverdispersedTable(CountTable):
    """The statistics are pooled. `effects` has an element for each row of `input_counts`."""

    effects: DesignEffects

    @cached_property
    def pooled_table(self) -> CountTable:
        return CountTable(**_get_table_fields(self))

    @cached_property
    def _prob_best_and_loss(self) -> Values:
        return self.pooled_table._prob_best_and_loss

    @cached_property
    def variance_ratios(self) -> Values:
        """For each test, the observed over the binomial variance, or NaN if its decisions are not checked."""
        counts = self.input_counts
        ratios = dict(zip(counts.names, self.effects.variance_ratio.tolist(), strict=True))
        return np.where(has_decisions(self.pooled_table), [ratios[name] for name in self.test_names], np.nan)

    @cached_property
    def _effective_table(self) -> CountTable:
        """The effective counts, divided by (t / z)^2 at the level, since the design effect is an estimate."""
        counts, effects = self.input_counts, self.effects
        degrees = np.append(
            np.where(effects.degrees_of_freedom > 0, effects.degrees_of_freedom, _NORMAL_DEGREES),
            _NORMAL_DEGREES,
        )
        # t^2 / (degrees + t^2) follows Beta(1/2, degrees / 2).
        quantiles = Beta(0.5, 0.5 * degrees).ppf(2.0 * max(self.criteria.level, _MIN_LEVEL) - 1.0)
        squares = degrees * quantiles / np.maximum(1.0 - quantiles, 1e-16)
        trials = effects.effective_trials * squares[-1] / squares[:-1]
        is_adjusted = ~np.isnan(effects.variance_ratio) & (counts.trials > 0)
        effective_counts = Counts.from_columns(
            counts.names,
            successes=np.where(is_adjusted, effects.rate * trials, counts.successes),
            trials=np.where(is_adjusted, trials, counts.trials),
            arms=counts.arms,
        )
        return tabulate_counts(effective_counts, self.prior, self.criteria, self.arm_priors)

    @cached_property
    def verdict_indices(self) -> Values:
        pooled, effective = self.pooled_table, self._effective_table
        is_confirmed = pooled.verdict_indices == effective.verdict_indices
        is_confirmed &= np.array(pooled.winners, object) == np.array(effective.winners, object)
        return np.where(is_confirmed, pooled.verdict_indices, _UNDECIDED)

    @cached_property
    def is_noninferior(self) -> Values:
        return self.pooled_table.is_noninferior & self._effective_table.is_noninferior

    @cached_property
    def undecided_reasons(self) -> list[UndecidedReason | None]:
        pairs = zip(self.pooled_table.undecided_reasons, self.verdicts, strict=True)
        return [(reason or "overdispersion") if verdict == "undecided" else None for reason, verdict in pairs]

    @cached_property
    def adjusted_probabilities(self) -> Values:
        """For each checked test, the probability of its pooled decision under the effective counts."""
        pooled, effective, leaders = self.pooled_table, self._effective_table, self.leader_rows
        probabilities = effective.prob_best[leaders]
        if effective.margin_probabilities:
            better, equivalent, worse = effective.margin_probabilities.values()
            noninferior = np.where(pooled.is_noninferior, 1.0 - worse, np.nan)
            worse, *others = np.fmin.reduceat([worse, equivalent, noninferior], self.start_rows, axis=1)
            clears_margin = np.where(leaders == self.control_rows, worse, better[leaders])
            probabilities = np.choose(
                pooled.verdict_indices, [np.fmin(probabilities, clears_margin), *others]
            )
        return np.where(np.isnan(self.variance_ratios), np.nan, probabilities)

    def get_test_fields(self, test: int) -> dict[str, Any]:
        return {
            "variance_ratio": replace_nonfinite(self.variance_ratios[test].item()),
            "adjusted_probability": replace_nonfinite(self.adjusted_probabilities[test].item()),
        }

    def select_tests(self, start: int, stop: int) -> CountTable:
        rows = slice(self.full_table.start_rows[start], self.full_table.get_rows(stop - 1).stop)
        effects = DesignEffects(*(values[rows] for values in self.effects))
        return OverdispersedTable(**_get_table_fields(super().select_tests(start, stop)), effects=effects)


def has_decisions(table: CountTable) -> Values:
    """Return for each test whether it has a winner, equivalent arms or a non-inferior arm."""
    return (table.verdict_indices != _UNDECIDED) | np.logical_or.reduceat(
        table.is_noninferior, table.start_rows
    )


def check_overdispersion(table: CountTable, *, checks_split: bool = True) -> CountTable:
    """Return an `OverdispersedTable` if a decision rests on overdispersed rows, and otherwise `table`."""
    if not has_decisions(table).any():
        return table
    if (effects := estimate_design_effects(table.input_counts, checks_split=checks_split)) is None:
        return table
    checked = OverdispersedTable(**_get_table_fields(table), effects=effects)
    vars(checked)["pooled_table"] = table  # reuse its cached statistics
    return table if np.isnan(checked.variance_ratios).all() else checked


def select_overdispersed_rows(counts: Counts) -> Counts:
    """Return `counts` with the rows of only those tests whose comparison is overdispersed."""
    if counts.clusters is None or (effects := estimate_design_effects(counts, checks_split=False)) is None:
        return replace(counts, clusters=None)
    mask = ~np.isnan(effects.variance_ratio)[counts.clusters.groups]
    return replace(counts, clusters=counts.clusters.select_rows(mask))


def describe_overdispersion(table: CountTable) -> list[str]:
    """Return a note on the checked test with the lowest adjusted probability, if any test was checked."""
    if not isinstance(table, OverdispersedTable):
        return []
    pooled, test = table.pooled_table, int(np.nanargmin(table.adjusted_probabilities))
    decision = pooled.summarize_decision(test)
    if decision.verdict == "winner":
        claim = f"{format_label(decision.leader)} is best" + " by the margin" * bool(table.criteria.margin)
    elif decision.verdict == "equivalent":
        claim = "the arms are practically equal"
    else:
        names = [name for name, _ in decision.noninferior]
        claim = f"{format_names(names)} {'is' if len(names) == 1 else 'are each'} non-inferior"
    scope = location = ""
    if table.test_count > 1:
        checked_count = int(np.sum(~np.isnan(table.variance_ratios)))
        scope = f" in {format_count(checked_count)} of {format_count(table.test_count)} tests"
        location = f" in {format_label(table.test_names[test])}"
    return [
        f"the rows vary more than binomial sampling allows{scope} ({table.variance_ratios[test]:,.1f} times "
        f"the variance{location}). Allowing for that, {claim}{' there' * bool(location)} with probability "
        f"{format_probability(table.adjusted_probabilities[test])}, and a verdict must hold both ways. "
        "Use --cluster for rows of users or items, --strata or --over for segments or dates, or --pooled to "
        "skip this test."
    ]


def _get_table_fields(table: CountTable) -> dict[str, Any]:
    return {field.name: getattr(table, field.name) for field in fields(CountTable)}

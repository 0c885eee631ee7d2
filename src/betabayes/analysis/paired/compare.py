"""`compare_paired` and its result: which arm is best when all arms are evaluated on the same items."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from betabayes.analysis.by_arm import ByArm
from betabayes.analysis.comparison.records import build_criteria_record, build_test_records
from betabayes.analysis.comparison.table import Statistics
from betabayes.analysis.criteria import DecisionCriteria, Margin
from betabayes.analysis.decision import UndecidedReason, Verdict
from betabayes.analysis.paired.items import match_counts, match_outcomes, match_successes
from betabayes.analysis.paired.report import build_report, describe_unmatched_items
from betabayes.analysis.paired.table import PairedTable
from betabayes.analysis.priors.prior import UNIFORM
from betabayes.analysis.protocol import ArmDecisions
from betabayes.core.counts import Counts
from betabayes.core.validation import Values
from betabayes.distributions.arms import find_control
from betabayes.distributions.contrast import Contrast
from betabayes.io.result import Tally
from betabayes.reporting.json import Document, as_records, replace_nonfinite
from betabayes.reporting.mixin import ReportMixin
from betabayes.reporting.report import MAX_ROWS, Report
lazy from betabayes.analysis.paired.plot import prepare_paired_plot
lazy from betabayes.io.parsing.cells import format_cell
lazy from betabayes.plotting.options import DrawFunction, PlotOptions


@dataclass(frozen=True, eq=False, repr=False)
class PairedComparison(ReportMixin):
    """The result of `compare_paired`.

    Attributes
    ----------
    prob_better, discordant, prob_noninferior, is_noninferior : Mapping
        By arm name, the comparison with the control.
    prob_best, expected_loss : Mapping
        By arm name, for two arms. NaN for more.
    verdict, winner, undecided_reason
        The outcome of the decision rule.
    control, leader
        The baseline arm, and the arm with the best observed rate.
    item_count, unmatched_count : int
        The numbers of items that are compared and left out.
    notes : tuple of str
        Warnings about the data.

    Examples
    --------
    >>> result = compare_paired({"A": [1] * 5 + [0] * 18, "B": [0] * 5 + [1] * 18})
    >>> result.winner, result.discordant["B"]
    ('B', (18, 5))
    """

    _table: PairedTable
    notes: tuple[str, ...]

    def _index_by_arm(self, values: Values, skipped_row: int | None = None) -> ByArm:
        pairs = enumerate(zip(self._table.items.arms, values, strict=True))
        return ByArm(pair for row, pair in pairs if row != skipped_row)

    @property
    def control(self) -> Hashable:
        """The name of the baseline arm."""
        return self._table.items.arms[self._table.control_row]

    @property
    def leader(self) -> Hashable:
        """The name of the arm with the best observed rate."""
        return self._table.items.arms[self._table.leader_row]

    @property
    def item_count(self) -> int:
        """The number of items that every arm has."""
        return self._table.items.item_count

    @property
    def unmatched_count(self) -> int:
        """The number of items that are left out because some arm lacks them."""
        return self._table.items.unmatched.item_count

    @cached_property
    def prob_better(self) -> Mapping[Any, float]:
        """For each arm but the control, the probability that its rate is better than the control's."""
        return self._index_by_arm(self._table.prob_beats_control.tolist(), self._table.control_row)

    @cached_property
    def discordant(self) -> Mapping[Any, tuple[int, int]]:
        """For each arm but the control, the numbers of items on which it is above and below the control."""
        counts = self._table.items.count_discordant(self._table.control_row)
        pairs = zip(counts["items_higher"].tolist(), counts["items_lower"].tolist(), strict=True)
        return self._index_by_arm(pairs, self._table.control_row)

    @cached_property
    def prob_best(self) -> Mapping[Any, float]:
        """By arm name, the probability of being best. NaN with three or more arms."""
        return self._index_by_arm(self._table.prob_best.tolist())

    @cached_property
    def expected_loss(self) -> Mapping[Any, float]:
        """By arm name, the expected shortfall from the best rate. NaN with three or more arms."""
        return self._index_by_arm(self._table.expected_loss.tolist())

    @property
    def prob_noninferior(self) -> Mapping[Any, float]:
        """For each arm but the control, the probability that it is worse by at most the margin."""
        if self._table.criteria.margin is None:
            raise ValueError("prob_noninferior needs a margin; pass margin= to compare_paired, such as '3pt'")
        return self._index_by_arm(self._table.prob_noninferior.tolist(), self._table.control_row)

    @property
    def is_noninferior(self) -> Mapping[Any, bool]:
        """For each arm but the control, whether it is shown to be non-inferior. False without a margin."""
        return self._index_by_arm(self._table.is_noninferior.tolist(), self._table.control_row)

    @property
    def verdict(self) -> Verdict:
        """One of "winner", "equivalent" (within the margin) and "undecided"."""
        return self._table.verdicts[0]

    @property
    def winner(self) -> Hashable:
        """The name of the winning arm, or None."""
        return self.leader if self.verdict == "winner" else None

    @property
    def undecided_reason(self) -> UndecidedReason | None:
        """The condition of the decision rule that failed, or None unless the verdict is "undecided"."""
        return self._table.undecided_reasons[0]

    def difference(self, name: Hashable, *, against: Hashable = None) -> Contrast[float]:
        """Return the posterior of the paired difference, the rate of `name` minus the baseline's.

        Parameters
        ----------
        name, against
            The arm and its baseline. The default baseline is the control.

        Returns
        -------
        Contrast
            A distribution in rate units.

        Raises
        ------
        ValueError
            If `name` or `against` is not an arm, or they are equal.

        Examples
        --------
        >>> compare_paired({"A": [0, 0, 1], "B": [1, 1, 1]}).difference("B").mean()
        0.4
        """
        return self._build_contrast(name, against, relative=False)

    def lift(self, name: Hashable, *, against: Hashable = None) -> Contrast[float]:
        """Return the posterior of the paired lift, the rate of `name` divided by the baseline's, minus 1.

        Parameters
        ----------
        name, against
            The arm and its baseline. The default baseline is the control.

        Returns
        -------
        Contrast
            A distribution in which 0.01 is a lift of 1%.

        Raises
        ------
        ValueError
            If `name` or `against` is not an arm, or they are equal.

        Examples
        --------
        >>> round(compare_paired({"A": [0, 0, 1], "B": [1, 1, 1]}).lift("B").prob(above=0), 4)
        0.9244
        """
        return self._build_contrast(name, against, relative=True)

    def _build_contrast(self, name: Hashable, against: Hashable, relative: bool) -> Contrast[float]:
        arms = list(self._table.items.arms)
        row, baseline = (
            find_control(arms, key) for key in (name, self.control if against is None else against)
        )
        if row == baseline:
            raise ValueError(f"name={name!r} is the baseline arm; pass another name, or against=")
        return self._table.build_pair_contrast(baseline, row, relative)

    def get_decisions(self) -> list[ArmDecisions]:
        """Return the decisions that gates and guardrails read.

        Returns
        -------
        list of ArmDecisions
            One element, with the winner and the non-inferior and harmed arms.
        """
        return self._table.get_decisions()

    def _collect_paired_statistics(self) -> Statistics:
        """Return, for each arm, the fields that an independent comparison does not have."""
        table = self._table
        statistics = {
            "rank": table.ranks,
            "prob_beats_control": table.prob_beats_control,
            **table.items.count_discordant(table.control_row),
        }
        if len(table.arm_names) > 2:
            statistics["prob_beats_leader"] = table.prob_beats_leader
            statistics |= {f"leader_difference_{key}": row for key, row in table.leader_difference.items()}
        return statistics

    def _build_test_record(self) -> dict[str, Any]:
        table, [record] = self._table, build_test_records(self._table)
        columns = self._collect_paired_statistics() | {
            "items_missing": np.array(table.items.unmatched.missing_counts)
        }
        for arm, fields in zip(record["arms"], as_records(columns), strict=True):
            arm |= {name: replace_nonfinite(value) for name, value in fields.items()}
        return record | {
            "model": "paired",
            "items": self.item_count,
            "unmatched_items": self.unmatched_count,
            "leader": table.arm_names[table.leader_row],
            "leader_min_prob_best": 1.0 - table.leader_tail,
        }

    def to_dict(self) -> dict[str, Any]:
        """Return built-in values under the field names of `betabayes compare --pair --json`.

        Returns
        -------
        dict
            The criteria, the verdict, and a record per arm under "arms".

        Examples
        --------
        >>> compare_paired({"A": [0, 0, 1], "B": [1, 1, 1]}).to_dict()["arms"][1]["items_higher"]
        2
        """
        criteria = self._table.criteria
        return {**build_criteria_record(criteria), "level": criteria.level, **self._build_test_record()}

    def to_document(self) -> Document:
        """Build the content of `betabayes compare --pair --json`.

        Returns
        -------
        Document
            The prior of each arm's rate, the level, the notes and one test.
        """
        criteria = self._table.criteria
        fields = {**build_criteria_record(criteria), "tests": [self._build_test_record()]}
        return Document(UNIFORM, criteria.level, self.notes, fields)

    def to_columns(self) -> dict[str, Any]:
        """Return a row per arm.

        Returns
        -------
        dict
            The columns of `betabayes compare --pair --out`, which any data frame constructor accepts.

        Examples
        --------
        >>> compare_paired({"A": [0, 0, 1], "B": [1, 1, 1]}).to_columns()["rank"].tolist()
        [2, 1]
        """
        return self._table.to_columns() | self._collect_paired_statistics()

    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        """Build the report of two arms, or the leaderboard of three or more.

        Parameters
        ----------
        max_rows
            A longer leaderboard is truncated.

        Returns
        -------
        Report
            The table, discordant counts, notes and verdict.
        """
        return build_report(self._table, self.notes, max_rows)

    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        """Select the plot for `bb.plot`.

        Parameters
        ----------
        options
            `kind` is "difference" or "lift", and `level` is the mass of the intervals.

        Returns
        -------
        callable
            A function that draws one contrast, or the leaderboard, on an Axes.
        """
        return prepare_paired_plot(self._table, options)


def compare_paired(
    outcomes: Any = None,
    *,
    successes: Any = None,
    trials: Any = None,
    control: Hashable = None,
    lower_is_better: bool = False,
    level: float = 0.95,
    margin: Margin | float | str | None = None,
    unmatched: Literal["bound", "drop", "zero"] = "bound",
) -> PairedComparison:
    """Compare 2 to 1,000 arms, such as models, that are evaluated on the same items.

    Parameters
    ----------
    outcomes
        By arm name, 0/1 outcomes: a sequence in the same item order for every arm, or a dict by item label.
        A sequence in place of an outcome holds several samples of that item. A data frame with a column per
        arm and the result of `tally(..., by=ITEM_COLUMN, arm=...)` also work.
    successes, trials
        In place of `outcomes`, each arm's counts by item. `trials` may be one number.
    control, lower_is_better, level, margin
        As in `compare`.
    unmatched
        How to treat the items that some arm lacks. "bound" leaves them out of the estimates, and requires
        each decision to hold whatever the missing outcomes are. "drop" ignores them. "zero" counts each
        missing outcome as 0.

    Returns
    -------
    PairedComparison
        The contrasts between the arms' mean rates over items, and the verdict.

    Raises
    ------
    ValueError
        If an outcome is not 0 or 1, sequences differ in length or pandas labels, no item is in every arm, or
        an option is invalid.

    Examples
    --------
    >>> result = compare_paired({"A": [1] * 18 + [0] * 2, "B": [1] * 20})
    >>> round(result.prob_better["B"], 4)
    0.9244
    """
    criteria = DecisionCriteria.from_arguments(level, control, lower_is_better, margin)
    if unmatched not in ("bound", "drop", "zero"):
        raise ValueError(f"unmatched must be 'bound', 'drop' or 'zero', not {unmatched!r:.60}")
    if (successes is None) != (trials is None) or (outcomes is None) == (successes is None):
        raise ValueError("give either outcomes, or both successes and trials")
    if isinstance(outcomes, Tally | Counts):
        items = match_counts(outcomes.counts if isinstance(outcomes, Tally) else outcomes)
        if control is not None and not isinstance(control, str):
            criteria = replace(criteria, control=format_cell(control))
    else:
        items = match_successes(successes, trials) if outcomes is None else match_outcomes(outcomes)
    input_notes = outcomes.notes if isinstance(outcomes, Tally) else ()
    notes = (*input_notes, *describe_unmatched_items(items, unmatched == "zero"))
    if unmatched == "zero" and items.unmatched.item_count:
        items = items.impute_unmatched(np.zeros(len(items.arms)))
    return PairedComparison(PairedTable.from_items(items, criteria, unmatched == "bound"), notes)

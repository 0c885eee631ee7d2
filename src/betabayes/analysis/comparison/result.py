"""The result of `compare`."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from betabayes.analysis.by_arm import ByArm
from betabayes.analysis.comparison.counts import CountTable
from betabayes.analysis.comparison.posteriors import (
    PosteriorArms,
    PosteriorTable,
    tabulate_posteriors,
)
from betabayes.analysis.comparison.table import ArmTable
from betabayes.analysis.criteria import DecisionCriteria
from betabayes.analysis.decision import UndecidedReason, Verdict
from betabayes.analysis.protocol import ArmDecisions
from betabayes.core.validation import Values, as_scalar_level
from betabayes.distributions.arms import Arm, find_control
from betabayes.distributions.contrast import Contrast
from betabayes.reporting.escaping import format_label
from betabayes.reporting.mixin import ReportMixin
from betabayes.reporting.report import MAX_ROWS, Report
lazy from betabayes.analysis.comparison.effects import EFFECT_NAMES, compute_effects
lazy from betabayes.analysis.comparison.nnt import NumberNeededToTreat, invert_difference
lazy from betabayes.analysis.comparison.notes import (
    describe_excluded_arms,
)
lazy from betabayes.analysis.comparison.overdispersion import check_overdispersion
lazy from betabayes.analysis.comparison.plot import prepare_table_plot
lazy from betabayes.analysis.comparison.records import (
    build_arm_prior_record,
    build_criteria_record,
    build_posterior_record,
    build_test_records,
)
lazy from betabayes.analysis.comparison.report import build_report
lazy from betabayes.distributions.odds_ratio import OddsRatio
lazy from betabayes.io.parsing.cells import format_cell
lazy from betabayes.plotting.options import DrawFunction, PlotOptions
lazy from betabayes.reporting.json import Document


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(ReportMixin):
    """The result of `compare`. With several tests, each value is an array with one element per test.

    Attributes
    ----------
    prob_best, expected_loss : Mapping
        By arm name, the probability of being best, and the expected shortfall from the best rate.
    verdict, winner, undecided_reason
        The outcome of the decision rule.
    arms, control, lower_is_better
        The posteriors by arm name, the baseline arm, and the direction.
    shape, test_names
        The layout of the tests.
    prob_noninferior, is_noninferior : Mapping
        With a margin: by treatment arm, P(worse than the control by at most the margin), and the decision.
    metric : str or None
        The outcome or successes column of a tally.
    notes : tuple of str
        Warnings about the data and the prior.
    criteria : DecisionCriteria
        The `level`, `control`, `lower_is_better` and `margin` that were requested.

    Examples
    --------
    >>> result = compare({"A": Beta(37, 25), "B": Beta(46, 16)})
    >>> result.verdict, result.winner
    ('winner', 'B')
    """

    criteria: DecisionCriteria
    _source: PosteriorArms | CountTable
    _count_notes: tuple[str, ...] = ()
    _effects: tuple[str, ...] = ()
    metric: str | None = None

    @cached_property
    def table(self) -> ArmTable:
        """The statistics in long format, which reports and plots read. Not a stable interface."""
        source = self._source
        return source if isinstance(source, CountTable) else tabulate_posteriors(source, self.criteria)

    @property
    def arms(self) -> Mapping[Any, Arm]:
        """The posteriors by arm name. Unavailable if the tests of a tally have different arms."""
        return self._source.arms

    @property
    def control(self) -> Hashable:
        """The name of the baseline arm, or None if it differs between tests."""
        return self._source.control

    @property
    def lower_is_better(self) -> bool:
        """Whether the best arm has the lowest rate."""
        return self.criteria.lower_is_better

    @property
    def shape(self) -> tuple[int, ...]:
        """The array shape of the tests; () for a single test."""
        return self._source.shape

    @property
    def test_names(self) -> Sequence[Any]:
        """The `by` labels of a tally, or the flat indices of array-valued arms."""
        return self.table.test_names

    @cached_property
    def prob_best(self) -> Mapping[Any, float | NDArray[np.float64]]:
        """By arm name, the probability of being best. NaN where a test of a tally does not compare it."""
        source = self._source
        return source.group_by_arm(source.prob_best) if isinstance(source, CountTable) else source.prob_best

    @cached_property
    def expected_loss(self) -> Mapping[Any, float | NDArray[np.float64]]:
        """By arm name, the expected shortfall from the best arm's rate, in rate units."""
        source = self._source
        if isinstance(source, CountTable):
            return source.group_by_arm(source.expected_loss)
        return source.expected_loss

    @property
    def verdict(self) -> Verdict | NDArray[np.object_]:
        """One of "winner", "equivalent" (within the margin) and "undecided"."""
        return self._reshape_tests(self.table.verdicts)

    @property
    def winner(self) -> Hashable | NDArray[np.object_]:
        """The name of the winning arm, or None."""
        # The table has the names as text, but keys of `arms` may be any hashable.
        keys = {str(key): key for key in self.arms} if isinstance(self._source, PosteriorArms) else {}
        return self._reshape_tests([name and keys.get(name, name) for name in self.table.winners])

    @property
    def undecided_reason(self) -> UndecidedReason | NDArray[np.object_] | None:
        """The condition of the decision rule that failed, or None unless the verdict is "undecided"."""
        return self._reshape_tests(self.table.undecided_reasons)

    @property
    def prob_noninferior(self) -> Mapping[Any, float | NDArray[np.float64]]:
        """By treatment arm, the probability that it is not worse than the control by more than the margin."""
        if self.criteria.margin is None:
            raise ValueError("prob_noninferior needs a margin; pass margin= to compare, such as '3pt'")
        return self._group_treatments(self.table.prob_noninferior, np.nan)

    @property
    def is_noninferior(self) -> Mapping[Any, bool | NDArray[np.bool_]]:
        """By treatment arm, whether it is shown to be non-inferior. Always False without a margin."""
        return self._group_treatments(self.table.is_noninferior, False)

    def _group_treatments(self, values: Values, default: float) -> Mapping[Any, Any]:
        table = self.table
        if isinstance(table, PosteriorTable):
            by_arm = {name: table.select_arm(values, name, default) for name in self.arms}
            by_arm = {name: array if self.shape else array.item() for name, array in by_arm.items()}
        else:
            assert isinstance(table, CountTable)
            by_arm = dict(table.group_by_arm(values, default))
        return ByArm({name: value for name, value in by_arm.items() if name != self.control})

    @property
    def notes(self) -> tuple[str, ...]:
        """Warnings about the data and the prior. Without a tally, only arms with no trials are detected."""
        if isinstance(self._source, CountTable):
            return self._count_notes
        return tuple(describe_excluded_arms(self.table))

    def _reshape_tests(self, values: Sequence[Any]) -> Any:
        return np.fromiter(values, object).reshape(self.shape) if self.shape else values[0]

    def difference(self, name: Hashable, *, against: Hashable = None) -> Contrast:
        """Return the distribution of an arm's rate minus the baseline's.

        Parameters
        ----------
        name
            The arm.
        against
            The baseline arm. Default: the control.

        Returns
        -------
        Contrast
            A distribution in rate units.

        Raises
        ------
        ValueError
            If `name` or `against` is not an arm of every test, or they are equal.

        Examples
        --------
        >>> round(compare([Beta(37, 25), Beta(46, 16)]).difference("B").mean(), 4)
        0.1452
        """
        return self._build_contrast(name, against, relative=False)

    def lift(self, name: Hashable, *, against: Hashable = None) -> Contrast:
        """Return the distribution of an arm's rate divided by the baseline's, minus 1.

        Parameters
        ----------
        name
            The arm.
        against
            The baseline arm. Default: the control.

        Returns
        -------
        Contrast
            A distribution in which 0.01 is a lift of 1%.

        Raises
        ------
        ValueError
            If `name` or `against` is not an arm of every test, or they are equal.

        Examples
        --------
        >>> round(compare([Beta(37, 25), Beta(46, 16)]).lift("B").prob(above=0), 3)
        0.959
        """
        return self._build_contrast(name, against, relative=True)

    def odds_ratio(self, name: Hashable, *, against: Hashable = None) -> OddsRatio:
        """Return the distribution of an arm's odds, rate / (1 - rate), divided by the baseline's.

        Parameters
        ----------
        name
            The arm.
        against
            The baseline arm. Default: the control.

        Returns
        -------
        OddsRatio
            A distribution in which 1 means equal rates.

        Raises
        ------
        ValueError
            If `name` or `against` is not an arm of every test, or they are equal.

        Examples
        --------
        >>> compare([Beta(121, 881), Beta(149, 853)]).odds_ratio("B").interval()
        (0.98387..., 1.64879...)
        """
        contrast = self.difference(name, against=against)
        return OddsRatio(contrast.control, contrast.arm)

    def number_needed_to_treat(self, name: Hashable, *, against: Hashable = None) -> NumberNeededToTreat:
        """Return the reciprocal of an arm's benefit over the baseline, with its interval at `level`.

        Parameters
        ----------
        name
            The arm.
        against
            The baseline arm. Default: the control.

        Returns
        -------
        NumberNeededToTreat
            Positive for a benefit, in the direction of `lower_is_better`, and negative for harm.

        Raises
        ------
        ValueError
            If `name` or `against` is not an arm of every test, or they are equal.

        Examples
        --------
        >>> round(compare([Beta(101, 901), Beta(201, 801)]).number_needed_to_treat("B").estimate)
        10
        """
        difference = self.difference(name, against=against).summary(self.criteria.level)
        return invert_difference(difference, self.lower_is_better)

    def _build_contrast(self, name: Hashable, against: Hashable, relative: bool) -> Contrast:
        baseline, names = self.control if against is None else against, list(self.arms)
        arm, baseline = (names[find_control(names, key)] for key in (name, baseline))
        if arm == baseline:
            raise ValueError(f"name={name!r} is the baseline arm; pass another name, or against=")
        return Contrast(self.arms[baseline], self.arms[arm], relative)

    def get_test(self, name: str) -> Comparison:
        """Return the comparison of one test of a tally.

        Parameters
        ----------
        name
            One of `test_names`.

        Returns
        -------
        Comparison
            A single test, with the `notes` of the whole tally.

        Raises
        ------
        ValueError
            If the comparison is not of a tally, or has no test `name`.

        Examples
        --------
        >>> import betabayes as bb
        >>> data = {"site": ["x", "x", "y", "y"], "arm": list("abac"), "s": [1, 9, 4, 5], "n": [10] * 4}
        >>> result = bb.compare(bb.tally(data, by="site", arm="arm", successes="s", trials="n"))
        >>> result.get_test("x").winner
        'b'
        """
        source, label = self._source, format_cell(name)
        if not isinstance(source, CountTable) or label not in source.test_index_by_name:
            raise ValueError(f"name must be a `by` label of the compared tally, not {name!r}")
        index = source.test_index_by_name[label]
        return replace(self, _source=source.select_tests(index, index + 1))

    def get_decisions(self) -> list[ArmDecisions]:
        """Return the decisions that gates and guardrails read.

        Returns
        -------
        list of ArmDecisions
            For each test, its winner, and its non-inferior and harmed arms.
        """
        return self.table.get_decisions()

    def to_dict(self, level: float | None = None) -> dict[str, Any]:
        """Return built-in values under the field names of `betabayes compare --json`.

        Parameters
        ----------
        level
            The interval mass and win threshold. Default: the `level` passed to `compare`.

        Returns
        -------
        dict
            The criteria and the fields of one test. Array-valued arms give nested lists as values, and a
            tally of several tests gives a list under "tests".

        Raises
        ------
        ValueError
            If `level` is not between 0 and 1.

        Examples
        --------
        >>> compare([Beta(37, 25), Beta(46, 16)]).to_dict(level=0.99)["verdict"]
        'undecided'
        """
        table = self.table
        if level is not None:
            table = replace(table, criteria=replace(self.criteria, level=as_scalar_level(level)))
            if type(table) is CountTable:  # a lower level can give a verdict that is not yet checked
                table = check_overdispersion(table)
        fields = {**build_criteria_record(table.criteria), "level": table.criteria.level}
        if self.metric:
            fields["metric"] = self.metric
        if isinstance(self._source, PosteriorArms) and isinstance(table, PosteriorTable):
            return fields | build_posterior_record(self._source, table)
        tests = build_test_records(table, compute_effects(table, EFFECT_NAMES))
        return fields | ({"tests": tests} if self.shape else tests[0])

    def to_columns(self) -> dict[str, Any]:
        """Return a row per arm of each test.

        Returns
        -------
        dict
            The columns of `betabayes compare --out`, which any data frame constructor accepts.

        Examples
        --------
        >>> compare([Beta(37, 25), Beta(46, 16)]).to_columns()["is_winner"]
        [False, True]
        """
        return self.table.to_columns() | {
            f"{effect}_{name}": values
            for effect, statistics in compute_effects(self.table, self._effects).items()
            for name, values in statistics.items()
        }

    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        """Build the report that `print` and notebooks show.

        Parameters
        ----------
        max_rows
            Tables with more rows are truncated.

        Returns
        -------
        Report
            The table, sentences, notes and verdict.

        Examples
        --------
        >>> compare([Beta(37, 25), Beta(46, 16)]).to_report().title
        'A comparison of 2 arms'
        """
        report = build_report(self.table, self.notes, max_rows, self._effects)
        return replace(report, metric=format_label(self.metric)) if self.metric else report

    def to_document(self) -> Document:
        """Build the content of `betabayes compare --json`.

        Returns
        -------
        Document
            The prior (None without a tally), level, notes and tests.
        """
        table, fields, prior = self.table, build_criteria_record(self.criteria), None
        if isinstance(table, CountTable):
            prior = table.prior
            fields |= build_arm_prior_record(table.arm_priors)
        fields["tests"] = build_test_records(table, compute_effects(table, EFFECT_NAMES))
        fields |= self._source.get_model_fields() if isinstance(self._source, CountTable) else {}
        return Document(prior, self.criteria.level, self.notes, fields)

    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        """Select the plot for `bb.plot`.

        Parameters
        ----------
        options
            The options of `bb.plot`, of which `kind` and `level` apply.

        Returns
        -------
        callable
            A function that draws on an Axes.
        """
        return prepare_table_plot(self.table, options, self._effects)

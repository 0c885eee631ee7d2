"""`monitor_experiment` and its result: a verdict and intervals that hold however often one looks."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from betabayes.analysis.by_arm import ByArm
from betabayes.analysis.comparison.sample_ratio import Split, validate_split
from betabayes.analysis.criteria import DecisionCriteria, Margin
from betabayes.analysis.monitoring.decision import MonitoredTest
from betabayes.analysis.monitoring.history import EffectHistory
from betabayes.analysis.monitoring.notes import describe_test_problems
from betabayes.analysis.monitoring.records import build_columns, build_records
from betabayes.analysis.monitoring.report import build_report
from betabayes.analysis.monitoring.snapshots import difference_snapshots, fill_snapshots
from betabayes.analysis.planning.validation import MAX_LOOKS
from betabayes.analysis.priors.prior import Prior, resolve_prior
from betabayes.analysis.running_totals import check_daily_counts
from betabayes.analysis.strata.effect import Scale
from betabayes.analysis.strata.posterior import as_effect_sd
from betabayes.analysis.strata.report import merge_notes
from betabayes.analysis.strata.result import ConditionalResult
from betabayes.analysis.strata.tables import CountsByArm, StratumCounts, collect_tests, resolve_control
from betabayes.core.arrays import copy_read_only
from betabayes.core.counts import Counts
from betabayes.core.validation import FloatArray, as_scalar
from betabayes.distributions.beta import Beta
from betabayes.io.report import format_read_notes
from betabayes.io.result import Tally
from betabayes.kernels.backends.dispatch import avoid_compilation
from betabayes.reporting.report import MAX_ROWS, Report
lazy from betabayes.analysis.monitoring.plot import draw_tests
lazy from betabayes.plotting.options import DrawFunction, PlotOptions


@dataclass(frozen=True, eq=False, repr=False)
class MonitoredExperiment(ConditionalResult[MonitoredTest]):
    """The result of `monitor_experiment`. A rerun with more looks changes nothing about earlier ones.

    Attributes
    ----------
    e_value : Mapping
        By treatment, the evidence against equal rates at each look.
    verdict, winner, decided_at, decided_on
        The first decision, and the zero-based index and the date of its look.
    is_contradicted : bool
        Whether later data contradict that decision.
    control, effect_sd, criteria, notes
        The baseline arm, the options, and warnings about the data.

    Examples
    --------
    >>> result = monitor_experiment(successes={"A": [50, 48], "B": [62, 95]}, trials={"A": 1000, "B": 1000})
    >>> result.winner, result.decided_at, result.is_contradicted
    ('B', 1, False)
    """

    @property
    def e_value(self) -> Mapping[Any, FloatArray]:
        """By treatment, an array by look. With equal rates, P(it ever reaches x) is at most 1 / x."""
        history = self._get_single_test().history
        keys = (history.totals.keys[arm] for arm in history.treatments)
        return ByArm(zip(keys, copy_read_only(history.e_values), strict=True))

    @property
    def decided_at(self) -> Any:
        """The zero-based index of the look that gave the verdict, or None."""
        return self._map_tests(lambda test: test.decision.look_index)

    @property
    def decided_on(self) -> Any:
        """The date of that look, or None. Without a tally, looks are labeled "1", "2" and so on."""
        return self._map_tests(
            lambda test: None if (look := test.decision.look_index) is None else test.counts.labels[look]
        )

    @property
    def is_contradicted(self) -> Any:
        """Whether the latest estimate, or the interval from the later looks alone, opposes the decision."""
        return self._map_tests(lambda test: bool(test.contradicted_treatments))

    def odds_ratio_interval(self, name: Hashable) -> tuple[FloatArray, FloatArray]:
        """Return the confidence sequence of an arm's odds ratio against the control.

        Parameters
        ----------
        name
            The treatment.

        Returns
        -------
        low, high : ndarray
            The bounds at each look, without running intersection. They can be 0 and infinite.

        Raises
        ------
        ValueError
            If `name` is not a treatment, or the result has several tests.
        """
        return self._get_interval(name, "odds_ratio")

    def difference_interval(self, name: Hashable) -> tuple[FloatArray, FloatArray]:
        """Return `odds_ratio_interval` as an arm's rate minus the control's.

        Parameters
        ----------
        name
            The treatment.

        Returns
        -------
        low, high : ndarray
            The bounds at each look, in rate units.

        Raises
        ------
        ValueError
            If `name` is not a treatment, or the result has several tests.
        """
        return self._get_interval(name, "difference")

    def lift_interval(self, name: Hashable) -> tuple[FloatArray, FloatArray]:
        """Return `odds_ratio_interval` as a lift over the control's rate.

        Parameters
        ----------
        name
            The treatment.

        Returns
        -------
        low, high : ndarray
            The bounds at each look; 0.01 is a lift of 1%.

        Raises
        ------
        ValueError
            If `name` is not a treatment, or the result has several tests.
        """
        return self._get_interval(name, "lift")

    def _get_interval(self, name: Hashable, scale: Scale) -> tuple[FloatArray, FloatArray]:
        history = self._get_single_test().history
        low, _, high = history.intervals[scale][:, history.treatments.index(self._find_treatment(name))]
        return copy_read_only(low), copy_read_only(high)

    def to_columns(self) -> dict[str, Any]:
        """Return a row per arm of each look.

        Returns
        -------
        dict
            The columns of `betabayes compare --over --out`. With several tests, the first is "test".
        """
        return build_columns(self._tests)

    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        """Build the report that `print` and notebooks show.

        Parameters
        ----------
        max_rows
            Tables with more rows are truncated.

        Returns
        -------
        Report
            The looks, the latest effects, the notes and the verdict.
        """
        with avoid_compilation():
            return build_report(self._tests, self.notes, max_rows)

    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        """Select the plot for `bb.plot`.

        Parameters
        ----------
        options
            The options of `bb.plot`. This plot accepts none.

        Returns
        -------
        callable
            A function that draws on an Axes.
        """
        return partial(draw_tests, tests=self._tests)

    def _build_records(self) -> list[dict[str, Any]]:
        return build_records(self._tests)


def monitor_experiment(
    data: Tally | Counts | None = None,
    *,
    successes: CountsByArm | None = None,
    trials: CountsByArm | None = None,
    level: float = 0.95,
    cumulative: bool | None = None,
    effect_sd: float | None = None,
    control: Hashable = None,
    lower_is_better: bool = False,
    margin: Margin | float | str | None = None,
    planned_looks: int | None = None,
    prior: Beta | Prior | str = "uniform",
    split: Split = None,
) -> MonitoredExperiment:
    """Compare each treatment with the control at every look, with a false winner rate that holds over all.

    Arms are compared within each look, so the split and the base rate may change between looks.

    Parameters
    ----------
    data
        The result of `tally(..., arm=..., over=...)`, with one test per `by` label.
    successes, trials
        Instead of `data`, mappings from arm name to a count per look.
    level
        1 - `level` is the error rate, which the treatments share equally.
    cumulative
        True for running totals, and False for each look's own counts. The default is False, except that
        `data` that look like running totals raise `ValueError`.
    effect_sd
        The sd of the log odds ratios that are expected. Default: an equal mixture of 0.1 and 0.5. It affects
        the time to a decision, but not the error rate.
    control, lower_is_better, margin, split
        As for `compare`.
    planned_looks
        The number of looks in all. Error spending then decides, sooner on average, but only up to that look.
    prior
        The prior of each arm's overall rate. It affects neither the intervals nor the verdict.

    Returns
    -------
    MonitoredExperiment
        The e-values and confidence sequences by look, and the verdict.

    Raises
    ------
    ValueError
        If the counts or an option are invalid, `control` is not an arm, cumulative counts fall, or
        `planned_looks` is combined with `margin`.

    Examples
    --------
    >>> result = monitor_experiment(
    ...     successes={"A": [900, 50], "B": [100, 450]}, trials={"A": [9000, 1000], "B": [1000, 9000]}
    ... )
    >>> result.e_value["B"].round(2), result.winner
    (array([0.48, 0.42]), None)
    """
    criteria = DecisionCriteria.from_arguments(level, resolve_control(control, data), lower_is_better, margin)
    effect_sd, split = None if effect_sd is None else as_effect_sd(effect_sd), validate_split(split)
    if planned_looks is not None:
        planned_looks = _as_planned_looks(planned_looks, criteria)
    all_counts = collect_tests(data, successes, trials)
    if data is not None:
        counts = data.counts if isinstance(data, Tally) else data
        if counts.dates is None:
            raise ValueError("data must be a tally with over=, which names the column of dates")
        if cumulative is None:
            check_daily_counts(counts, "pass cumulative=True if they are, or else cumulative=False")
    options = (resolve_prior(prior), criteria, effect_sd, planned_looks)
    tests = [_build_test(counts, bool(cumulative), *options) for counts in all_counts]
    notes = format_read_notes(data.left_out, data.notes) if isinstance(data, Tally) else ()
    test_notes = merge_notes({test.counts.name: describe_test_problems(test, split) for test in tests})
    return MonitoredExperiment(criteria, effect_sd, (*notes, *test_notes), tests)


def _as_planned_looks(planned_looks: object, criteria: DecisionCriteria) -> int:
    count = as_scalar("planned_looks", planned_looks)
    if not 1 <= count <= MAX_LOOKS or count % 1:
        raise ValueError(f"planned_looks must be an integer from 1 to {MAX_LOOKS:,}, not {count:g}")
    if criteria.margin is not None:
        raise ValueError("the bounds of planned_looks have no margin; drop margin or planned_looks")
    return int(count)


def _build_test(
    counts: StratumCounts,
    is_cumulative: bool,
    prior: Prior,
    criteria: DecisionCriteria,
    effect_sd: float | None,
    planned_looks: int | None,
) -> MonitoredTest:
    if is_cumulative:
        totals = fill_snapshots(counts)
    else:
        totals = replace(counts, successes=counts.successes.cumsum(0), trials=counts.trials.cumsum(0))
    latest = replace(totals, successes=totals.successes[-1:], trials=totals.trials[-1:])
    pooled = latest.tabulate_totals(prior, criteria)
    counts, totals = counts.select_arms(pooled.arm_names), totals.select_arms(pooled.arm_names)
    increments, has_snapshot = (
        (difference_snapshots(totals), counts.trials > 0) if is_cumulative else (counts, None)
    )
    history = EffectHistory(
        increments, totals, has_snapshot, int(pooled.control_rows[0]), criteria, effect_sd
    )
    return MonitoredTest(history, pooled, planned_looks)

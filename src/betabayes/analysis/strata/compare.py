"""`compare_strata` and its result: one effect across days, sites or studies."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from betabayes.analysis.by_arm import ByArm
from betabayes.analysis.criteria import DecisionCriteria, Margin
from betabayes.analysis.priors.prior import Prior, resolve_prior
from betabayes.analysis.strata.effect import Scale, StratifiedEffect
from betabayes.analysis.strata.model import SCALES, SUMMARY_FIELDS, StratifiedTest
from betabayes.analysis.strata.posterior import DEFAULT_EFFECT_SD, as_effect_sd
from betabayes.analysis.strata.report import build_report, describe_strata_problems, merge_notes
from betabayes.analysis.strata.result import ConditionalResult
from betabayes.analysis.strata.tables import CountsByArm, collect_tests, resolve_control
from betabayes.core.counts import Counts
from betabayes.distributions.beta import Beta
from betabayes.io.report import format_read_notes
from betabayes.io.result import Tally
from betabayes.reporting.report import MAX_ROWS, Report
lazy from betabayes.analysis.strata.plot import draw_strata
lazy from betabayes.plotting.options import DrawFunction, PlotOptions


@dataclass(frozen=True, eq=False, repr=False)
class StratifiedComparison(ConditionalResult[StratifiedTest]):
    """The result of `compare_strata`.

    Attributes
    ----------
    prob_better : Mapping
        By treatment, the probability that it is better than the control.
    heterogeneity_p_value, is_heterogeneous : Mapping
        By treatment, the test of whether the strata share one odds ratio, and whether they disagree.
    verdict, winner, control
        The outcome of the decision rule, and the baseline arm.
    effect_sd, criteria, notes
        The prior sd of the log odds ratio, the other options, and warnings about the data.

    Examples
    --------
    >>> result = compare_strata(successes={"A": [10, 50], "B": [22, 71]}, trials={"A": 200, "B": 200})
    >>> result.winner, result.is_heterogeneous["B"]
    ('B', False)
    """

    @property
    def prob_better(self) -> Mapping[Any, float]:
        """By treatment, the probability that it is better than the control."""
        test = self._get_single_test()
        return ByArm({test.counts.keys[arm]: e.sign_probabilities[0] for arm, e in test.effects.items()})

    @property
    def heterogeneity_p_value(self) -> Mapping[Any, float]:
        """By treatment, the p-value of one odds ratio in all strata; NaN without two informative strata."""
        test = self._get_single_test()
        return ByArm({test.counts.keys[arm]: e.heterogeneity_p_value for arm, e in test.effects.items()})

    @property
    def is_heterogeneous(self) -> Mapping[Any, bool]:
        """By treatment, whether `heterogeneity_p_value` is below 0.05 over the number of treatments."""
        test = self._get_single_test()
        return ByArm({test.counts.keys[arm]: test.is_heterogeneous(arm) for arm in test.effects})

    def odds_ratio(self, name: Hashable) -> StratifiedEffect:
        """Return the distribution of an arm's odds divided by the control's, within a stratum.

        Parameters
        ----------
        name
            The treatment.

        Returns
        -------
        StratifiedEffect
            A distribution in which 1 is no effect.

        Raises
        ------
        ValueError
            If `name` is not a treatment, or the result has several tests.
        """
        return self._build_effect(name, "odds_ratio")

    def difference(self, name: Hashable) -> StratifiedEffect:
        """Return the distribution of an arm's rate minus the control's, averaged over the strata.

        Parameters
        ----------
        name
            The treatment.

        Returns
        -------
        StratifiedEffect
            A distribution in rate units.

        Raises
        ------
        ValueError
            If `name` is not a treatment, or the result has several tests.
        """
        return self._build_effect(name, "difference")

    def lift(self, name: Hashable) -> StratifiedEffect:
        """Return the distribution of `difference`, divided by the control's average rate.

        Parameters
        ----------
        name
            The treatment.

        Returns
        -------
        StratifiedEffect
            A distribution in which 0.01 is a lift of 1%.

        Raises
        ------
        ValueError
            If `name` is not a treatment, or the result has several tests.
        """
        return self._build_effect(name, "lift")

    def _build_effect(self, name: Hashable, scale: Scale) -> StratifiedEffect:
        effect = self._get_single_test().effects[self._find_treatment(name)]
        return StratifiedEffect(scale, effect.posterior, effect.baseline)

    def to_columns(self) -> dict[str, Any]:
        """Return a row per arm of each test.

        Returns
        -------
        dict
            The columns of `betabayes compare --strata --out`.
        """
        rows = []
        for test in self.to_dict()["tests"]:
            for arm in test["arms"]:
                row = {"test": test["name"], "arm": arm.pop("name"), "control": test["control"]} | arm
                for scale in SCALES:
                    summary = row.pop(scale) or dict.fromkeys(SUMMARY_FIELDS)
                    row |= {f"{scale}_{field}": value for field, value in summary.items()}
                del row["prob_best"], row["expected_loss"]
                rows.append(row | {"verdict": test["verdict"], "is_winner": row["arm"] == test["winner"]})
        return {name: [row[name] for row in rows] for name in rows[0]}

    def to_report(self, max_rows: int = MAX_ROWS) -> Report:
        """Build the report that `print` and notebooks show.

        Parameters
        ----------
        max_rows
            Tables with more rows are truncated.

        Returns
        -------
        Report
            The strata, the effects, the notes and the verdict.
        """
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
            A function that draws a forest plot of the odds ratios on an Axes.
        """
        return partial(draw_strata, tests=self._tests)

    def _build_records(self) -> list[dict[str, Any]]:
        return [test.to_record() for test in self._tests]


def compare_strata(
    data: Tally | Counts | None = None,
    *,
    successes: CountsByArm | None = None,
    trials: CountsByArm | None = None,
    control: Hashable = None,
    effect_sd: float = DEFAULT_EFFECT_SD,
    level: float = 0.95,
    lower_is_better: bool = False,
    margin: Margin | float | str | None = None,
    prior: Beta | Prior | str = "uniform",
) -> StratifiedComparison:
    """Estimate each treatment's odds ratio against the control, comparing the arms only within strata.

    Parameters
    ----------
    data
        The result of `tally(..., arm=...)`. The strata are its `by` labels or, with `over`, its dates; each
        `by` label is then a test.
    successes, trials
        Instead of `data`, mappings from arm name to a count per stratum.
    control
        Name of the baseline arm. Default: as for `compare`.
    effect_sd
        The sd of the normal prior on the log odds ratio, up to 10. A small value shrinks large effects.
    level, lower_is_better, margin
        As for `compare`.
    prior
        The prior of each arm's overall rate. It affects neither the effects nor the verdict.

    Returns
    -------
    StratifiedComparison
        The effects by arm name, and the verdict.

    Raises
    ------
    ValueError
        If the counts or an option are invalid, or `control` is not an arm.

    Examples
    --------
    >>> result = compare_strata(
    ...     successes={"A": [900, 50], "B": [100, 450]}, trials={"A": [9000, 1000], "B": [1000, 9000]}
    ... )
    >>> round(result.prob_better["B"], 2), result.winner
    (0.5, None)
    """
    criteria = DecisionCriteria.from_arguments(level, resolve_control(control, data), lower_is_better, margin)
    effect_sd, tests = as_effect_sd(effect_sd), []
    notes = list(format_read_notes(data.left_out, data.notes) if isinstance(data, Tally) else ())
    for counts in collect_tests(data, successes, trials):
        pooled = counts.tabulate_totals(resolve_prior(prior), criteria)
        tests.append(StratifiedTest(counts.select_arms(pooled.arm_names), pooled, effect_sd))
    notes += merge_notes({test.counts.name: describe_strata_problems(test) for test in tests})
    return StratifiedComparison(criteria, effect_sd, tuple(notes), tests)

"""`compare`: which rate is best, by how much, and the expected loss of each choice."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from betabayes.analysis.comparison.counts import tabulate_counts
from betabayes.analysis.comparison.posteriors import (
    compare_posteriors,
)
from betabayes.analysis.comparison.result import Comparison
from betabayes.analysis.comparison.sample_ratio import UNCHECKED_SPLIT, Split, validate_split
from betabayes.analysis.criteria import DecisionCriteria, Margin
from betabayes.analysis.priors.prior import UNIFORM, Prior, resolve_prior
from betabayes.core.counts import Counts
from betabayes.core.errors import Option, OptionError
from betabayes.distributions.arms import Arm, Arms, as_arms, find_control
from betabayes.io.result import Tally
lazy from betabayes.analysis.comparison.adjusted import adjust_table, tabulate_randomization_units
lazy from betabayes.analysis.comparison.effects import validate_effects
lazy from betabayes.analysis.comparison.notes import (
    describe_allocation_problems,
    describe_data_problems,
    describe_prior_sensitivity,
)
lazy from betabayes.analysis.comparison.overdispersion import (
    check_overdispersion,
    describe_overdispersion,
    select_overdispersed_rows,
)
lazy from betabayes.analysis.rates.inputs import as_judge
lazy from betabayes.distributions.beta import Beta
lazy from betabayes.io.parsing.cells import format_cell

type PriorArgument = Arm | Prior | str


def compare(
    arms: Arms | Tally | Counts,
    *,
    control: Hashable = None,
    lower_is_better: bool = False,
    level: float = 0.95,
    margin: Margin | float | str | None = None,
    prior: PriorArgument | None = None,
    arm_priors: Mapping[Any, PriorArgument] | None = None,
    split: Split = None,
    effects: str | Sequence[str] = (),
    sensitivity: Beta | None = None,
    specificity: Beta | None = None,
    pooled: bool = False,
) -> Comparison:
    """Compute each arm's probability of being best and its expected loss, and apply the decision rule.

    Parameters
    ----------
    arms
        2 to 1,000 independent `Beta`, `Mixture` or `TabulatedRate` posteriors, as a mapping by name or a
        sequence (named "A", "B", ...); array-valued arms broadcast to many tests. Or the result of
        `tally(..., arm=...)`, with one test per `by` label, and a clustered model if it has `cluster`.
    control
        Name of the baseline arm. Default: the arm named control, baseline, old, original, current, default
        or placebo, or else the first.
    lower_is_better
        If True, the best arm is the one with the lowest rate.
    level
        The probability of being best that a winner must exceed, and the mass of the intervals.
    margin
        The minimum difference of interest: 0.005 or "0.5pt" in rate units, or "1%" of the control's rate.
    prior
        For a tally, the prior of each arm: a `Beta`, "uniform" (the default), "jeffreys" or "haldane".
    arm_priors
        For a tally, priors by arm name, which replace `prior` for those arms.
    split
        For a tally, the intended shares of the trials, in arm order or by name. Default: equal shares.
        "any" skips the check for sample ratio mismatch.
    effects
        "odds_ratio", "nnt" or both, to add them to the report, the plot and `to_columns`.
    sensitivity, specificity
        For a tally of labels from an imperfect judge, its calibration, as in `correct_misclassification`.
    pooled
        If True, skip the test of whether a tally's rows of counts vary more than binomial sampling allows.
        If they do, a verdict must otherwise also hold with that variation allowed for.

    Returns
    -------
    Comparison
        The statistics by arm name, and the verdict.

    Raises
    ------
    ValueError
        If the arm count is out of range, names repeat, `control` is not an arm, the arrays do not broadcast,
        alpha or beta is outside [1e-100, 1e16], an option is invalid, or the tally has dates or no arms.

    Examples
    --------
    >>> result = compare({"A": Beta(37, 25), "B": Beta(46, 16)})
    >>> round(result.prob_best["B"], 4)
    0.959
    """
    criteria = DecisionCriteria.from_arguments(level, control, lower_is_better, margin)
    effects = validate_effects(effects) if effects != () else ()
    if not isinstance(arms, Tally | Counts):
        if prior is not None or split is not None:
            raise ValueError("prior and split apply only to a tally, but arms are posterior distributions")
        if sensitivity is not None or specificity is not None:
            raise ValueError("sensitivity applies only to a tally; pass arms from correct_misclassification")
        if arm_priors is not None:
            raise ValueError(
                "arm_priors applies only to a tally; update each arm's own prior with its counts"
            )
        return Comparison(criteria, compare_posteriors(as_arms(arms), criteria), (), effects)
    counts, input_notes = (arms.counts, arms.notes) if isinstance(arms, Tally) else (arms, ())
    metric = arms.metric if isinstance(arms, Tally) else None
    if counts.arms is None or counts.dates is not None:
        raise ValueError("compare needs a tally with arm= and without over=; see monitor_experiment")
    if control is not None and not isinstance(control, str):
        criteria = replace(criteria, control=format_cell(control))
    has_judge = sensitivity is not None or specificity is not None
    if pooled:
        counts = _discard_rows(counts)
    elif has_judge and not counts.cluster_name:  # The correction fits overdispersed rows as clusters.
        counts = select_overdispersed_rows(counts)
    table = tabulate_counts(
        counts,
        resolve_prior(UNIFORM if prior is None else prior),
        criteria,
        _resolve_arm_priors(arm_priors, counts.arms or ()),
    )
    if counts.cluster_name or has_judge:
        notes = describe_allocation_problems(tabulate_randomization_units(table), validate_split(split))
        table = adjust_table(table, as_judge(sensitivity, specificity, counts, None))
        notes += table.adjustment.notes
    else:
        split = validate_split(split)
        notes = describe_data_problems(table, split)
        if counts.clusters is not None:
            table = check_overdispersion(table, checks_split=split != UNCHECKED_SPLIT)
            notes += describe_overdispersion(table)
        notes += describe_prior_sensitivity(table)
    return Comparison(criteria, table, (*input_notes, *notes), effects, metric)


def _discard_rows(counts: Counts) -> Counts:
    """Return `counts` without the rows that the test of overdispersion needs."""
    if counts.cluster_name:
        raise OptionError(Option("pooled", True), " cannot be combined with ", Option("cluster"))
    return replace(counts, clusters=None)


def _resolve_arm_priors(
    arm_priors: Mapping[Any, PriorArgument] | None, arms: Sequence[str]
) -> dict[str, Prior]:
    if arm_priors is None:
        return {}
    if not isinstance(arm_priors, Mapping):
        raise ValueError(f"arm_priors must map arm names to priors, not {arm_priors!r:.60}")
    priors, names = {}, list(dict.fromkeys(arms)) if arm_priors else []
    for arm, prior in arm_priors.items():
        name = arm if isinstance(arm, str) else format_cell(arm)
        find_control(names, name, "a prior was given for an arm, but the comparison")
        priors[name] = resolve_prior(prior)
    return priors

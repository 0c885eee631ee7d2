"""The Plan view: the sample size for an effect, or the effect that a duration can detect."""

from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from betabayes.analysis.criteria import parse_margin
from betabayes.analysis.planning.sample_size import Plan, plan
from betabayes.analysis.planning.validation import MAX_TRIALS_PER_ARM, as_threshold
from betabayes.calculator.charts import Axis, Chart, build_chart, format_number_tick, format_percent_tick
from betabayes.calculator.form import FieldError, Form, attribute_errors_to_field, parse_count
from betabayes.calculator.response import ViewResponse
from betabayes.calculator.snippets import (
    format_beta_constructor,
    format_command,
    format_keywords,
    format_script,
)
from betabayes.core.validation import format_float
from betabayes.distributions.arms import check_shapes
from betabayes.distributions.beta import Beta
from betabayes.reporting.contrast_formatting import format_change
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import format_count, format_probability, format_quantity

DEFAULT_FIELDS = "baseline=10%25&target=12%25&power=80%25&threshold=95%25&daily_trials=500&alpha=1&beta=1"
# The cost of a point grows with the square root of the sample size, so large plans use fewer points.
_POINT_COUNT = 28
_LARGE_PLAN_POINT_COUNT = 10
_LARGE_PLAN_TRIALS = 10**7


def build_response(form: Form) -> ViewResponse:
    baseline, power, threshold = map(form.parse_rate, ("baseline", "power", "threshold"))
    daily_trials = form.parse_count("daily_trials") if form.get_text("daily_trials") else None
    if daily_trials == 0:
        raise FieldError("must be 1 or more, or empty", "daily_trials")
    prior = Beta(form.parse_shape("alpha"), form.parse_shape("beta"))
    with attribute_errors_to_field("threshold"):
        as_threshold(threshold)
    with attribute_errors_to_field("alpha" if prior.alpha <= prior.beta else "beta"):
        check_shapes(prior.alpha, prior.beta)

    # Both modes' fields are recorded, so that a link restores the whole form.
    form.get_optional_text("days", "14")
    form.get_text("target")
    lower_is_better, completed_size = form.parse_flag("lower_is_better"), None
    design: dict[str, Any]
    options: dict[str, Any]
    if form.parse_choice("given", ["effect", "duration"], optional=True) == "effect":
        rates = baseline, _parse_target(form, baseline)
        design, options, field = {"rates": rates}, {"rates": ",".join(map(format_float, rates))}, "target"
        completed_size = form.parse_optional("completed", parse_count)
    else:
        days = _parse_days(form, daily_trials)
        shared_keywords = {"baseline": baseline, "lower_is_better": lower_is_better}
        design = {**shared_keywords, "trials_per_arm": days * (daily_trials or 0) // 2}
        options, field = {**shared_keywords, "days": days}, "days"
    keywords: dict[str, Any] = {"power": power, "threshold": threshold, "daily_trials": daily_trials}
    with attribute_errors_to_field(field):
        result = plan(**design, **keywords, prior=prior)

    # With equal rates and equal priors, the two arms win equally often.
    false_winner_rate = 2 * replace(result, rates=(baseline, baseline)).power_at(result.trials_per_arm)
    false_winner_text, report = format_probability(false_winner_rate), result.to_report()
    return ViewResponse(
        report=replace(
            report,
            headline=[*_describe_remainder(result, completed_size), *report.headline],
            sentences=[
                *report.sentences,
                f"If the arms are equal, one of them still wins with probability {false_winner_text}: "
                "the false-winner rate. Every earlier look that could end the test raises it.",
            ],
        ),
        charts=[_build_power_chart(result, completed_size)],
        plot_subject=result,
        statistics={
            "trials an arm": format_count(result.trials_per_arm),
            **({} if result.days is None else {"days": format_count(result.days)}),
            "power": format_probability(result.power),
            "false-winner rate": false_winner_text,
            "change to detect": format_change(*result.rates),
        },
        python=format_script(
            "plan = bb.plan(",
            f"    {format_keywords(**design)},",
            f"    {format_keywords(**keywords)},",
            f"    prior={format_beta_constructor(prior)},",
            ")",
            "print(plan)",
        ),
        command=format_command("plan", **options, **keywords, prior=prior),
    )


def _parse_target(form: Form, baseline: float) -> float:
    """Parse a rate or, if the text has a sign, a change from `baseline`: relative (+5%) or in points."""
    text = form.get_text("target").replace("\N{MINUS SIGN}", "-")
    if not text.startswith(("+", "-")):
        return form.parse_rate("target")
    size_text, sign = text[1:].strip(), 1 if text[0] == "+" else -1
    try:
        if size_text.endswith("%"):
            change = baseline * float(size_text.removesuffix("%")) / 100
        elif size_text[-1:].isalpha():
            change = parse_margin(size_text).size
        else:
            raise ValueError
    except ValueError:
        hint = "write +5% for a relative change, or +2pt for percentage points"
        raise FieldError(f"'{format_label(text)}' is not a change with a unit; {hint}", "target") from None
    if not 0 < (target := float(f"{baseline + sign * change:.14g}")) < 1:
        raise FieldError(f"gives a rate of {100 * target:.6g}%, which must be between 0% and 100%", "target")
    return target


def _parse_days(form: Form, daily_trials: int | None) -> int:
    days = form.parse_optional("days", parse_count)
    if daily_trials is None:
        raise FieldError("a duration needs the trials a day, like 500", "daily_trials")
    if not days or not 1 <= days * daily_trials // 2 <= MAX_TRIALS_PER_ARM:
        raise FieldError(f"must give each arm from 1 to {MAX_TRIALS_PER_ARM:,} trials", "days")
    return days


def _describe_remainder(result: Plan, completed_size: int | None) -> list[str]:
    if not completed_size:
        return []
    completed = f"the {format_quantity(completed_size, 'trial')} an arm so far"
    if (remaining_size := result.trials_per_arm - completed_size) <= 0:
        return [f"No more trials are needed: {completed} already give this power."]
    days = ceil(2 * remaining_size / result.daily_trials) if result.daily_trials else None
    duration = "" if days is None else f", or {format_quantity(days, 'more day')},"
    return [f"You need {format_quantity(remaining_size, 'more trial')} an arm{duration} after {completed}."]


def _build_power_chart(result: Plan, completed_size: int | None) -> Chart:
    planned_size = result.trials_per_arm
    x_axis = Axis.from_range("trials an arm", 0, max(2 * planned_size, 8), format_number_tick)
    y_axis = Axis("power", 0.0, 1.0, 0.2, format_percent_tick)
    point_count = _POINT_COUNT if planned_size < _LARGE_PLAN_TRIALS else _LARGE_PLAN_POINT_COUNT
    # The grid is denser at small sizes, where the curve is steep.
    grid = x_axis.high * np.linspace(0, 1, point_count) ** 1.5
    sizes = np.unique(np.rint([planned_size, *np.clip(grid, 1, MAX_TRIALS_PER_ARM)]))
    x, y = x_axis.normalize(sizes), y_axis.normalize(result.power_at(sizes))
    marks = [{"kind": "line", "color": "c0", "style": "filled", "x": x, "y": y}]
    if completed_size and completed_size <= x_axis.high:
        marks.append({"kind": "rule", "x": x_axis.normalize(completed_size), "label": "so far"})
    marks.append(
        {
            "kind": "point",
            "color": "c0",
            "label": f"{format_probability(result.power)} at {format_quantity(planned_size, 'trial')}",
            "x": x_axis.normalize(planned_size),
            "y": y_axis.normalize(result.power),
        }
    )
    return build_chart("Power: the probability that the better arm wins", x_axis, y_axis, marks)

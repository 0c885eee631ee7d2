"""The Compare view: each arm's probability of being best, its lift, and the verdict."""

import math
from dataclasses import replace

from betabayes.analysis.comparison.compare import compare
from betabayes.analysis.comparison.counts import build_test_counts
from betabayes.analysis.comparison.report import format_optional
from betabayes.analysis.comparison.sample_ratio import parse_split
from betabayes.analysis.comparison.table import ArmTable, select_row
from betabayes.analysis.verdict import describe_verdict
from betabayes.calculator.charts import (
    Chart,
    IntervalRow,
    assign_colors,
    build_effect_axis,
    build_interval_chart,
    build_rate_chart,
    format_lift_tick,
    get_series_color,
)
from betabayes.calculator.density_chart import DensityChart, DensityLine
from betabayes.calculator.form import FieldError, Form, LinkError, attribute_errors_to_field
from betabayes.calculator.response import ViewResponse
from betabayes.calculator.snippets import (
    format_beta_constructor,
    format_command,
    format_keywords,
    format_script,
)
from betabayes.calculator.verdicts import add_direction, build_badge, parse_criteria
from betabayes.distributions.beta import Beta
from betabayes.plotting.curve_sampling import find_mass_window
from betabayes.reporting.contrast_formatting import format_lift
from betabayes.reporting.escaping import escape_control_characters, format_label
from betabayes.reporting.formatting import (
    format_count,
    format_exact_rate,
    format_interval,
    format_probability,
    format_rate,
)
from betabayes.reporting.report import Column, Table

DEFAULT_FIELDS = (
    "arm=A&arm=B&successes=120&successes=156&trials=1000&trials=1000&control=0&alpha=1&beta=1&level=95%25"
)
MAX_ARMS = 20
_MAX_CURVES = 5  # More density curves would overlap.
_MAX_PLOTTED_LIFT = 100.0  # Intervals are clipped to this value.


def build_response(form: Form) -> ViewResponse:
    arms = _parse_arms(form)
    names, successes, trials = zip(*arms, strict=True)
    control = names[int(form.parse_choice("control", [str(row) for row in range(len(arms))]))]
    prior, split = form.parse_prior(), form.parse_optional("split", parse_split)
    if isinstance(split, list) and len(split) != len(arms):
        raise FieldError(f"give a share for each of the {len(arms)} arms, not {len(split)}", "split")
    if isinstance(split, dict) and split.keys() != set(names):
        raise FieldError("name each arm once, like A=90,B=10", "split")
    criteria = parse_criteria(form) | {"control": control}
    with attribute_errors_to_field("alpha" if prior.alpha <= prior.beta else "beta"):
        result = compare(build_test_counts(names, successes, trials), **criteria, prior=prior, split=split)
        table, report = result.table, result.to_report()
        verdict = describe_verdict(table.summarize_decision(0), table.criteria)
        report = replace(report, verdict=verdict, tables=[_add_columns(report.tables[0], table)])

    color_indices = assign_colors([*form.get_texts("color"), *[""] * len(names)][: len(names)])
    form.used_fields["color"] = list(map(str, color_indices))
    colors = dict(zip(names, map(get_series_color, color_indices), strict=True))
    build_first_chart = _build_density_chart if len(table.arm_names) <= _MAX_CURVES else _build_interval_chart
    lift_charts = [_build_lift_chart(table, colors)] if table.treatment_rows.size else []
    return ViewResponse(
        report=add_direction(report, result.lower_is_better),
        badge=build_badge(result.verdict, result.get_decisions()[0]),
        charts=[build_first_chart(table, colors), *lift_charts],
        plot_subject=result,
        row_colors=[colors[name] for name in table.arm_names],
        plan_fields=_build_plan_fields(form, table) if result.verdict == "undecided" else {},
        python=format_script(
            f"prior = {format_beta_constructor(prior)}",
            "arms = {",
            *(f"    {name!r}: prior.update(successes={s}, trials={n})," for name, s, n in arms),
            "}",
            f"result = bb.compare(arms, {format_keywords(**criteria)})",
            "print(result)",
        ),
        command=format_command(
            "compare",
            *(f"{name}={s}/{n}" for name, s, n in arms),
            **criteria,
            split=form.get_optional_text("split") or None,
            prior=prior,
        ),
    )


def _add_columns(body: Table, table: ArmTable) -> Table:
    """Add each arm's observed rate, after its counts, and its probability of beating the control."""
    summary, lower_is_better = table.summary, table.criteria.lower_is_better
    observed = [
        format_rate(successes / trials, high - low) if trials else "-"
        for successes, trials, low, high in zip(
            *(summary[name].tolist() for name in ("successes", "trials", "low", "high")), strict=True
        )
    ]
    probabilities = table.evaluate_contrasts(
        lambda contrast: {"better": contrast.cdf(0.0) if lower_is_better else contrast.sf(0.0)}, False
    )["better"]
    columns, headings = list(body.columns), [column.heading for column in body.columns]
    probability_column = Column("P(beats control)", format_optional(format_probability, probabilities))
    columns.insert(headings.index("P(best)"), probability_column)
    columns.insert(headings.index("trials") + 1, Column("observed", observed))
    return body._replace(columns=columns)


def _build_plan_fields(form: Form, table: ArmTable) -> dict[str, str]:
    """Plan for the estimated rates of the control and the leading treatment, if they differ."""
    if not table.treatment_rows.size:
        return {}
    rows = [table.control_rows[0], max(table.treatment_rows, key=table.prob_best.__getitem__)]
    means = table.summary["mean"][rows].tolist()
    if math.isclose(*means):
        return {}
    baseline, target = (format_rate(mean, abs(means[1] - means[0])) for mean in means)
    return {
        "given": "effect",
        "baseline": baseline,
        "target": target,
        "completed": str(table.summary["trials"][rows].min()),
        "daily_trials": "",
        "threshold": form.get_text("level"),
        "alpha": form.get_text("alpha"),
        "beta": form.get_text("beta"),
    }


def _parse_arms(form: Form) -> list[tuple[str, int, int]]:
    """Return the name, successes and trials of each row of `form`."""
    names, arms = form.get_texts("arm"), []
    if not len(names) == len(form.get_texts("successes")) == len(form.get_texts("trials")) >= 2:
        raise LinkError("it needs two arms or more, each with its successes and trials")
    if len(names) > MAX_ARMS:
        raise FieldError(
            f"the calculator takes {MAX_ARMS} arms; for more, use betabayes compare", "arm", MAX_ARMS
        )
    for row, name in enumerate(names):
        if not name or name != escape_control_characters(name):
            raise FieldError("give the arm a name, without control characters", "arm", row)
        if name in names[:row]:
            raise FieldError("this name is taken; give each arm its own", "arm", row)
        successes, trials = form.parse_count("successes", row), form.parse_count("trials", row)
        if successes > trials:
            raise FieldError(
                f"{format_count(successes)} successes need at least as many trials", "trials", row
            )
        arms.append((name, successes, trials))
    return arms


def _build_density_chart(table: ArmTable, colors: dict[str, str]) -> Chart:
    posteriors = Beta(table.summary["alpha"], table.summary["beta"])
    arms = zip(table.arm_names, posteriors, strict=True)
    lines = [DensityLine(format_label(name), posterior, colors[name]) for name, posterior in arms]
    return DensityChart(lines, find_mass_window(posteriors)).to_chart(
        "What each arm's rate may be", has_readout=False
    )


def _build_interval_chart(table: ArmTable, colors: dict[str, str]) -> Chart:
    intervals = []
    for row, name in enumerate(table.arm_names):
        low, mean, high = (float(table.summary[field][row]) for field in ("low", "mean", "high"))
        annotation = f"{format_rate(mean, high - low)} ({format_interval(low, high)})"
        intervals.append(IntervalRow(format_label(name), (low, mean, high), annotation, colors[name]))
    level = format_exact_rate(table.criteria.level)
    return build_rate_chart(f"Each arm's rate, with its {level} credible interval", intervals)


def _build_lift_chart(table: ArmTable, colors: dict[str, str]) -> Chart:
    intervals = []
    for row in table.treatment_rows:
        name, lift = table.arm_names[row], select_row(table.lift, row)
        values = [min(value, _MAX_PLOTTED_LIFT) for value in lift.values()]
        intervals.append(IntervalRow(format_label(name), values, format_lift(lift), colors[name]))
    margin = table.criteria.margin
    references = [0.0, *((-margin.size, margin.size) if margin and margin.relative else ())]
    values = [*references, *(value for interval in intervals for value in interval.values)]
    control, level = format_label(table.get_control_name(0)), format_exact_rate(table.criteria.level)
    title = f"Lift over {control}, with its {level} credible interval"
    axis = build_effect_axis("relative lift", values, format_lift_tick)
    return build_interval_chart(title, axis, intervals, references)

"""The Explore view: one Beta, a probability or quantile, and pinned curves for comparison."""

import math
from typing import NamedTuple

from betabayes.analysis.priors.description import format_concentration
from betabayes.analysis.priors.prior import SHAPE_RANGE
from betabayes.calculator.charts import Mark, assign_colors, get_series_color
from betabayes.calculator.density_chart import DensityChart, DensityLine, choose_window
from betabayes.calculator.form import (
    FieldError,
    Form,
    attribute_errors_to_field,
    format_exact_number,
    format_shape_fields,
    parse_shape,
)
from betabayes.calculator.formulas import list_beta_formulas
from betabayes.calculator.number_format import NumberFormat
from betabayes.calculator.response import Formula, ShadedDistribution, ViewResponse
from betabayes.calculator.sliders import find_slider_indices
from betabayes.calculator.snippets import (
    format_beta_constructor,
    format_command,
    format_keywords,
    format_script,
)
from betabayes.core.validation import format_float
from betabayes.distributions.beta import Beta
from betabayes.plotting.curve_sampling import find_mass_window
from betabayes.reporting.formatting import format_beta, format_exact_rate
from betabayes.reporting.report import Report

DEFAULT_FIELDS = "given=shapes&alpha=6&beta=3&tail=above&cut=value&value=75%25&level=95%25"
MAX_PINS = 6
_SHAPE_DESCRIPTIONS = {
    "flat": "The density is flat: every rate is as likely as any other.",
    "U": "The density is a U: rates near either end are the most likely.",
    "J": "The density is a J: it is highest at one end.",
    "straight": "The density is a straight line.",
    "bell": "The density is a bell, with one peak.",
}
_DENSITY_EXPLANATION = "Probability is area under the curve. The height is a density, which may exceed 1."
_CDF_EXPLANATION = "The height of the cdf, F, is the probability that the rate is below that value."


class _Event(NamedTuple):
    """The event that the rate is within `bounds`, whose keys are "above", "below" or both.

    `expression` is the Python that computes `derived_field`.
    """

    bounds: dict[str, float]
    bound_texts: list[str]
    probability_text: str
    expression: str
    derived_field: dict[str, str]

    def describe_region(self) -> str:
        direction = "between" if len(self.bounds) == 2 else next(iter(self.bounds))
        return f"{direction} {' and '.join(self.bound_texts)}"

    def build_formula(self) -> Formula:
        first, last = self.bound_texts[0], self.bound_texts[-1]
        if len(self.bounds) == 2:
            name, expression = f"P({first} < rate < {last})", f"F({last}) \N{MINUS SIGN} F({first})"
        elif "above" in self.bounds:
            name, expression = f"P(rate > {first})", f"1 \N{MINUS SIGN} F({first})"
        else:
            name, expression = f"P(rate < {first})", f"F({first})"
        return Formula(name, f"{expression}, where F is the cdf", self.probability_text)


def build_response(form: Form) -> ViewResponse:
    number_format = NumberFormat.from_form(form)
    distribution, constructor, derived_fields, exact_values = _parse_distribution(form, number_format)
    event, level = _parse_event(form, distribution, number_format), form.parse_rate("level")
    is_cdf = form.parse_choice("curve", ["density", "cdf"], optional=True) == "cdf"
    name = format_beta(distribution.alpha, distribution.beta)
    lines = [line for line in _parse_pins(form) if line.distribution != distribution]
    lines.append(DensityLine(name if lines else "", distribution, "c0"))
    window = choose_window(find_mass_window(line.distribution for line in lines), form)
    chart = DensityChart(lines, window, number_format, is_cdf=is_cdf)
    marks = chart.build_statistic_marks() if form.parse_flag("marks") else []
    inner_bounds = {direction: bound for direction, bound in event.bounds.items() if 0 < bound < 1}
    return ViewResponse(
        report=Report(
            title=name,
            headline=[f"The rate is {event.describe_region()} with probability {event.probability_text}."],
            sentences=[
                f"{_SHAPE_DESCRIPTIONS[distribution.describe_shape()]} "
                f"It has the weight of {format_concentration(distribution.weight)}.",
                number_format.describe_interval(*distribution.interval(level), level),
                _CDF_EXPLANATION if is_cdf else _DENSITY_EXPLANATION,
            ],
        ),
        charts=[chart.to_chart(name, [*marks, *_build_event_marks(chart, distribution, event, is_cdf)])],
        plot_subject=ShadedDistribution(distribution, inner_bounds or {"level": level}),
        statistics=_format_statistics(distribution, level, number_format),
        formulas=[*list_beta_formulas(distribution, number_format), event.build_formula()],
        python=format_script(
            f"rate = {constructor}",
            f"print({event.expression})",
            "print(rate.mean(), rate.median(), rate.mode(), rate.std())",
            f"print(rate.interval({format_float(level)}), rate.hdr({format_float(level)}))",
        ),
        command=format_command("rate", prior=distribution, **inner_bounds, level=level),
        derived_fields=derived_fields | event.derived_field,
        exact_fields={field: format_exact_number(value) for field, value in exact_values.items()},
        slider_indices=find_slider_indices(
            alpha=distribution.alpha,
            beta=distribution.beta,
            mean=distribution.mean(),
            weight=distribution.weight,
        ),
        shape_fields=format_shape_fields(distribution),
        build_readout=chart.build_readout,
    )


def _parse_distribution(
    form: Form, number_format: NumberFormat
) -> tuple[Beta, str, dict[str, str], dict[str, float]]:
    """Return the Beta, its Python expression, and the texts and values of the other parameterization."""
    if form.parse_choice("given", ["shapes", "mean"]) == "shapes":
        distribution = Beta(form.parse_shape("alpha"), form.parse_shape("beta"))
        mean, concentration = distribution.mean(), distribution.weight
        texts = {
            "mean": number_format.format_rate(mean, distribution.std() / 10),
            "weight": f"{concentration:.12g}",
        }
        values = {"mean": mean, "weight": concentration}
        return distribution, format_beta_constructor(distribution), texts, values
    mean, concentration = form.parse_rate("mean"), form.parse_shape("weight")
    if min(mean, 1 - mean) * concentration < SHAPE_RANGE[0]:
        raise FieldError(f"with this mean, alpha or beta would be below {SHAPE_RANGE[0]:g}", "weight")
    distribution = Beta.from_mean_weight(mean, concentration)
    constructor = f"bb.Beta.from_mean_weight({format_float(mean)}, {format_float(concentration)})"
    values = {"alpha": distribution.alpha, "beta": distribution.beta}
    return distribution, constructor, format_shape_fields(distribution), values


def _parse_event(form: Form, distribution: Beta, number_format: NumberFormat) -> _Event:
    """Parse either the bounds or the probability of the event, and compute the other."""
    direction = form.parse_choice("tail", ["above", "below", "between"])
    if form.parse_choice("cut", ["value", "probability"]) == "probability" and direction != "between":
        probability, method = form.parse_rate("probability"), "isf" if direction == "above" else "ppf"
        bound = getattr(distribution, method)(probability)
        text = number_format.format_rate(bound, distribution.std() / 10)
        expression = f"rate.{method}({format_float(probability)})"
        return _Event(
            {direction: bound}, [text], number_format.format_input(probability), expression, {"value": text}
        )
    value, derived_field = form.parse_rate("value"), {}
    if direction != "between":
        bounds = {direction: value}
    elif not form.get_optional_text("upper"):  # the user has just selected "between"
        upper = float(f"{(value + 1) / 2:.12g}")
        bounds, derived_field = {"above": value, "below": upper}, {"upper": number_format.format_input(upper)}
    elif (upper := form.parse_rate("upper")) > value:
        bounds = {"above": value, "below": upper}
    else:
        raise FieldError(f"must be above the lower value, {number_format.format_input(value)}", "upper")
    text = number_format.format_probability(distribution.prob(**bounds))
    bound_texts = list(map(number_format.format_input, bounds.values()))
    expression = f"rate.prob({format_keywords(**bounds)})"
    return _Event(bounds, bound_texts, text, expression, derived_field | {"probability": text})


def _parse_pins(form: Form) -> list[DensityLine]:
    """Parse each pin, ALPHA,BETA or ALPHA,BETA,COLOR, and record it with its color index."""
    with attribute_errors_to_field("pin"):
        pins = [[*text.split(","), "", ""][:3] for text in form.get_texts("pin")]
        if len(pins) > MAX_PINS:
            raise ValueError(f"at most {MAX_PINS} curves can be pinned; remove one")
        distributions = [Beta(parse_shape(alpha), parse_shape(beta)) for alpha, beta, _ in pins]
    colors = assign_colors([color for _, _, color in pins], first_index=1)
    form.used_fields["pin"] = [f"{a},{b},{color}" for (a, b, _), color in zip(pins, colors, strict=True)]
    return [
        DensityLine(format_beta(pin.alpha, pin.beta), pin, get_series_color(color), "solid")
        for pin, color in zip(distributions, colors, strict=True)
    ]


def _build_event_marks(chart: DensityChart, distribution: Beta, event: _Event, is_cdf: bool) -> list[Mark]:
    bounds = list(event.bounds.values())
    if is_cdf:
        marks = [chart.build_point_mark(bound, distribution.cdf(bound)) for bound in bounds]
    else:
        marks = [chart.build_area_mark(event.bounds.get("above", 0.0), event.bounds.get("below", 1.0))]
    labels = (
        event.bound_texts if len(bounds) == 2 else [f"{event.build_formula().name}: {event.probability_text}"]
    )
    return [*marks, *map(chart.build_handle_mark, ("value", "upper"), bounds, labels, strict=False)]


def _format_statistics(distribution: Beta, level: float, number_format: NumberFormat) -> dict[str, str]:
    sd, mode, level_text = distribution.std(), distribution.mode(), format_exact_rate(level)
    hdr_intervals = [number_format.format_interval(*interval) for interval in distribution.hdr(level)]
    return {
        "mean": number_format.format_rate(distribution.mean(), sd),
        "median": number_format.format_rate(distribution.median(), sd),
        "mode": "none" if math.isnan(mode) else number_format.format_rate(mode, sd),
        "standard deviation": number_format.format_rate(sd),
        f"{level_text} interval": number_format.format_interval(*distribution.interval(level)),
        f"{level_text} highest density": " and ".join(hdr_intervals),
        "variance": number_format.format_number(distribution.var()),
        "skewness": number_format.format_number(distribution.skewness()),
        "excess kurtosis": number_format.format_number(distribution.kurtosis()),
        "shape": distribution.describe_shape(),
    }

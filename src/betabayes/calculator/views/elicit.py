"""The Belief view, which elicits a prior from an interval and its probability."""

from betabayes.analysis.priors.description import describe_forecast, format_concentration
from betabayes.analysis.priors.summary import summarize_prior
from betabayes.calculator.density_chart import DensityChart, DensityLine, choose_window
from betabayes.calculator.form import FieldError, Form, attribute_errors_to_field, format_shape_fields
from betabayes.calculator.formulas import list_beta_formulas
from betabayes.calculator.number_format import NumberFormat
from betabayes.calculator.response import ShadedDistribution, ViewResponse
from betabayes.calculator.sliders import find_slider_indices
from betabayes.calculator.snippets import format_command, format_script
from betabayes.core.validation import format_float
from betabayes.distributions.beta import Beta
from betabayes.plotting.curve_sampling import find_mass_window
from betabayes.reporting.formatting import format_beta
from betabayes.reporting.report import Report

DEFAULT_FIELDS = "low=10%25&high=40%25&level=90%25&method=equal-tailed"


def build_response(form: Form) -> ViewResponse:
    low, high = form.parse_rate("low", inclusive=True), form.parse_rate("high", inclusive=True)
    level = form.parse_rate("level")
    max_entropy = form.parse_choice("method", ["equal-tailed", "max-entropy"]) == "max-entropy"
    number_format = NumberFormat.from_form(form)
    low_text, high_text, level_text = map(number_format.format_input, (low, high, level))
    if low == 1:
        raise FieldError("the lower end must be below 100%, and 1 means 100%; write 1% or 0.01", "low")
    if low >= high:
        raise FieldError(f"must be above the lower end, {low_text}", "high")
    with attribute_errors_to_field("low" if low == 0 else "high"):
        prior = Beta.from_interval(low, high, level, method="max-entropy" if max_entropy else "equal-tailed")
        summary = summarize_prior(prior, level=level)

    name = format_beta(prior.alpha, prior.beta)
    window = choose_window(find_mass_window([prior], (low, high)), form)
    density_chart = DensityChart([DensityLine(name, prior, "c0")], window, number_format)
    marks = [density_chart.build_area_mark(low, high)]
    marks += density_chart.build_statistic_marks() if form.parse_flag("marks") else []
    format_rate, format_probability = number_format.format_rate, number_format.format_probability
    chart_title = f"Probability {level_text} between {low_text} and {high_text}"
    arguments = ", ".join(map(format_float, (low, high, level))) + ', method="max-entropy"' * max_entropy
    return ViewResponse(
        report=Report(
            title="An elicited prior",
            headline=[f"Your prior is {name}, with the weight of {format_concentration(prior.weight)}."],
            sentences=[
                describe_forecast(summary.forecast, level),
                "If counts outside that range would not surprise you, state a wider interval.",
            ],
        ),
        charts=[density_chart.to_chart(chart_title, marks)],
        plot_subject=ShadedDistribution(prior, {"above": low, "below": high}),
        formulas=list_beta_formulas(prior, number_format),
        statistics={
            "mean": format_rate(summary.mean, summary.sd),
            "mode": "none" if summary.mode is None else format_rate(summary.mode, summary.sd),
            "standard deviation": format_rate(summary.sd),
            f"below {low_text}": format_probability(prior.cdf(low)) if low else format_rate(0),
            f"above {high_text}": format_probability(prior.sf(high)) if high < 1 else format_rate(0),
        },
        python=format_script(
            f"prior = bb.Beta.from_interval({arguments})",
            "print(prior, prior.mean(), prior.mode(), prior.std())",
        ),
        command=format_command("prior", between=(low, high), level=level, max_entropy=max_entropy),
        slider_indices=find_slider_indices(low=low, high=high),
        shape_fields=format_shape_fields(prior),
        build_readout=density_chart.build_readout,
    )

"""The Update view: a prior, counts of successes and failures, and the posterior."""

import math

from betabayes.analysis.priors.description import describe_prior
from betabayes.analysis.rates.estimation import estimate_rates
from betabayes.calculator.coin import compute_bias
from betabayes.calculator.density_chart import FULL_WINDOW, DensityChart, DensityLine, choose_window
from betabayes.calculator.form import FieldError, Form, LinkError, format_shape_fields, parse_count
from betabayes.calculator.formulas import list_update_formulas
from betabayes.calculator.number_format import NumberFormat
from betabayes.calculator.response import ViewResponse
from betabayes.calculator.sliders import find_slider_indices
from betabayes.calculator.snippets import format_beta_constructor, format_command, format_script
from betabayes.core.counts import MAX_COUNT_DIGITS
from betabayes.core.validation import format_float
from betabayes.distributions.beta import Beta
from betabayes.plotting.curve_sampling import Window, find_mass_window, find_update_window
from betabayes.reporting.formatting import format_beta, format_count, format_exact_rate
from betabayes.reporting.report import Report

DEFAULT_FIELDS = "successes=0&failures=0&alpha=2&beta=2&level=95%25"
_INITIAL_Y_LIMIT = 4.0  # holds the curves of the first tosses
# A steady x axis is replaced once the curves need less of it than this.
_MIN_FILLED_FRACTION = 0.2


def build_response(form: Form) -> ViewResponse:
    successes, failures = form.parse_count("successes"), form.parse_count("failures")
    prior_shapes, level, number_format = (
        form.parse_prior(),
        form.parse_rate("level"),
        NumberFormat.from_form(form),
    )
    trials = successes + failures
    if trials >= 10**MAX_COUNT_DIGITS:
        raise FieldError(f"successes plus failures can have at most {MAX_COUNT_DIGITS} digits", "failures")
    prior = Beta(prior_shapes.alpha, prior_shapes.beta)
    result = estimate_rates(successes=successes, trials=trials, prior=prior, level=level)
    posterior = prior.update(successes=successes, trials=trials)
    low, high = posterior.interval(level)
    mean_text = number_format.format_rate(posterior.mean(), high - low)
    prior_name, posterior_name = (format_beta(beta.alpha, beta.beta) for beta in (prior, posterior))
    seed, is_revealed = form.parse_optional("coin", parse_count), form.parse_flag("reveal")
    bias = compute_bias(seed) if seed is not None and is_revealed else None

    if trials:
        likelihood = Beta(1, 1).update(successes=successes, failures=failures)
        lines = [
            DensityLine("prior", prior, "muted", "solid"),
            *_parse_ghost_lines(form, prior),
            DensityLine("posterior", posterior, "c0"),
            DensityLine("likelihood", likelihood, "c1", "dashed"),  # on top, since it may equal the posterior
        ]
        counts_text = f"{format_count(successes)} of {format_count(trials)}"
        chart_title = f"{prior_name} and {counts_text} give {posterior_name}"
        headline = f"After {counts_text}, the rate is about {mean_text}."
        explanation = (
            "The posterior adds the heads to the prior's alpha, and the tails to its beta. The likelihood is "
            f"scaled to an area of 1, which makes it {format_beta(likelihood.alpha, likelihood.beta)}."
        ) + " Under this flat prior, it equals the posterior." * (likelihood == posterior)
    else:
        lines = [DensityLine("prior", prior, "c0")]
        chart_title = f"{prior_name}, before any data"
        headline = f"With no data, the prior says that the rate is about {mean_text}."
        explanation = "Press H for heads, a success, or T for tails, a failure. Or toss the simulated coin."

    # A much wider prior or likelihood is clipped, since it would squeeze the posterior.
    mass_window = find_mass_window([posterior], [] if bias is None else [bias])
    for line in lines:
        window = find_update_window(line.distribution, posterior)
        if line.label != "likelihood" or window.width < 2 * mass_window.width:
            mass_window = Window(min(mass_window.low, window.low), max(mass_window.high, window.high))
    window, y_limit = _keep_axes_steady(form, choose_window(mass_window, form))
    chart = DensityChart(lines, window, number_format, steady_y_limit=y_limit)
    marks = [chart.build_area_mark(low, high)]
    marks += chart.build_statistic_marks() if form.parse_flag("marks") else []
    if bias is not None:
        marks.append(chart.build_rule_mark(bias, f"true bias {number_format.format_input(bias)}"))
        position = "inside" if low <= bias <= high else "outside"
        headline += f" The true bias is {position} the interval."

    return ViewResponse(
        report=Report(
            title="The posterior of a rate",
            headline=[headline],
            sentences=[
                number_format.describe_interval(low, high, level),
                describe_prior(prior_shapes, 1),
                explanation,
            ],
            notes=result.notes,
        ),
        charts=[chart.to_chart(chart_title, marks)],
        plot_subject=result,
        statistics={
            "prior": prior_name,
            "observed": number_format.format_rate(successes / trials, high - low) if trials else "-",
            "posterior": posterior_name,
            "mean": mean_text,
            f"{format_exact_rate(level)} interval, shaded": number_format.format_interval(low, high),
        },
        formulas=list_update_formulas(prior, successes, failures, mean_text),
        python=format_script(
            f"prior = {format_beta_constructor(prior)}",
            f"posterior = prior.update(successes={successes}, failures={failures})",
            f"print(posterior, posterior.mean(), posterior.interval({format_float(level)}))",
        ),
        command=format_command("rate", f"{successes}/{trials}", prior=prior, level=level),
        slider_indices=find_slider_indices(alpha=prior.alpha, beta=prior.beta),
        shape_fields=format_shape_fields(posterior),
        axis_limits=" ".join(map(format_float, (*window, chart.y_limit))),
        build_readout=chart.build_readout,
    )


def _parse_ghost_lines(form: Form, prior: Beta) -> list[DensityLine]:
    """Return the posterior before the last toss, whose counts are the transient field `previous`."""
    texts = " ".join(form.get_transient_texts("previous")).split()
    if len(texts) != 2:
        return []
    successes, failures = map(parse_count, texts)
    return [DensityLine("previous", prior.update(successes=successes, failures=failures), "c0", "ghost")]


def _keep_axes_steady(form: Form, window: Window) -> tuple[Window, float | None]:
    """Return the window and y limit of the transient field `axes`, for as long as `window` fits in it."""
    texts = " ".join(form.get_transient_texts("axes")).split()
    if not texts:
        return window, _INITIAL_Y_LIMIT if window == FULL_WINDOW else None
    low, high, y_limit = map(float, texts)
    if not (0 <= low < high <= 1 and 0 < y_limit < math.inf):
        raise LinkError("axes must be two rates and a positive density")
    if low <= window.low and window.high <= high and window.width >= _MIN_FILLED_FRACTION * (high - low):
        return Window(low, high), y_limit
    margin = window.width / 4
    return Window(max(0.0, window.low - margin), min(1.0, window.high + margin)), y_limit

"""The formulas of the teaching views, with the current numbers substituted."""
# ruff: noqa: RUF001 (the formulas use mathematical symbols)

from betabayes.calculator.number_format import NumberFormat
from betabayes.calculator.response import Formula
from betabayes.distributions.beta import Beta
from betabayes.reporting.formatting import format_beta, format_shape


def list_beta_formulas(distribution: Beta, number_format: NumberFormat) -> list[Formula]:
    """In the expressions, ^{...} is a superscript. The mode is omitted unless it is inside (0, 1)."""
    alpha, beta, sd = distribution.alpha, distribution.beta, distribution.std()
    a, b, total = map(format_shape, (alpha, beta, distribution.weight))
    density = f"x^{{{_format_exponent(alpha - 1)}}} (1 − x)^{{{_format_exponent(beta - 1)}}} / B({a}, {b})"
    mean = number_format.format_rate(distribution.mean(), sd)
    variance = number_format.format_number(distribution.var())
    formulas = [
        Formula("density", "x^{α − 1} (1 − x)^{β − 1} / B(α, β)", density),
        Formula("mean", "α / (α + β)", f"{a} / {total} = {mean}"),
        Formula(
            "variance",
            "α β / ((α + β)^{2} (α + β + 1))",
            f"{a} × {b} / ({total}^{{2}} × {format_shape(distribution.weight + 1)}) = {variance}",
        ),
    ]
    if alpha > 1 and beta > 1:
        mode = number_format.format_rate(distribution.mode(), sd)
        fraction = f"{format_shape(alpha - 1)} / {format_shape(alpha + beta - 2)}"
        formulas.insert(2, Formula("mode", "(α − 1) / (α + β − 2)", f"{fraction} = {mode}"))
    return formulas


def list_update_formulas(prior: Beta, successes: int, failures: int, mean_text: str) -> list[Formula]:
    a, b = format_shape(prior.alpha), format_shape(prior.beta)
    posterior, trials = prior.update(successes=successes, failures=failures), successes + failures
    return [
        Formula("likelihood", "x^{heads} (1 − x)^{tails}", f"x^{{{successes}}} (1 − x)^{{{failures}}}"),
        Formula(
            "posterior",
            "Beta(α + heads, β + tails)",
            f"Beta({a} + {successes}, {b} + {failures}) = {format_beta(posterior.alpha, posterior.beta)}",
        ),
        Formula(
            "mean",
            "(α + heads) / (α + β + tosses)",
            f"({a} + {successes}) / ({a} + {b} + {trials}) = {mean_text}",
        ),
    ]


def _format_exponent(exponent: float) -> str:
    return f"{'−' * (exponent < 0)}{format_shape(abs(exponent))}"

"""Selection of the plot for a distribution or result. Options are validated before anything is drawn."""

import re
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, Protocol, runtime_checkable

import numpy as np

from betabayes.core.validation import FloatArray, as_counts, as_float, as_level, as_scalar
from betabayes.distributions.base import RateDistribution
from betabayes.distributions.beta import Beta
from betabayes.distributions.contrast import Contrast
from betabayes.distributions.discrete_base import PredictiveDistribution
from betabayes.plotting import density, updating
from betabayes.plotting.density import LabeledDistributions, format_distribution_name
from betabayes.plotting.draws import EmpiricalDistribution, get_unit_reference
from betabayes.plotting.forest import MAX_LABELED_ROWS, draw_intervals
from betabayes.plotting.options import DrawFunction, PlotOptions
from betabayes.plotting.style import truncate_label

_DISTRIBUTION_TYPES = RateDistribution | Contrast | PredictiveDistribution
_CURVE_KINDS = ("density", "grid", "cdf")
_MAX_CURVE_COUNT = 36
_MAX_QUANTILE_COUNT = 20
_MAX_TITLE_LENGTH = 60
_MIN_DRAW_COUNT = 10
_TOSSES_PATTERN = re.compile(r"[HTht10\s,]+")


@runtime_checkable
class Plottable(Protocol):
    """A result that selects its own plot."""

    def prepare_plot(self, options: PlotOptions) -> DrawFunction:
        """Take the options that the plot uses, and return the function that draws it."""


def prepare_plot(subject: Any, options: PlotOptions) -> DrawFunction:
    """Take the options that the plot of `subject` uses, and return the function that draws it."""
    match subject:
        case RateDistribution() | Contrast() | PredictiveDistribution():
            return (_prepare_array_plot if subject.shape else _prepare_scalar_plot)(subject, options)
        case Mapping():
            return _prepare_list_plot(list(subject.values()), list(subject), options)
        case list() | tuple():
            return _prepare_list_plot(list(subject), None, options)
        case str() if _TOSSES_PATTERN.fullmatch(subject):
            prior = options.take("prior", Beta(1, 1))
            if not isinstance(prior, RateDistribution) or prior.shape:
                raise ValueError(f"prior must be a scalar Beta or Mixture, not {prior!r:.60}")
            return _prepare_outcomes_plot(prior, subject, options)
        case Plottable():
            return subject.prepare_plot(options)
    raise ValueError(f"thing must be a betabayes distribution or result, not {subject!r:.60}")


def _prepare_scalar_plot(distribution: Any, options: PlotOptions) -> DrawFunction:
    is_rate = isinstance(distribution, RateDistribution)
    if is_rate and "outcomes" in options:
        return _prepare_outcomes_plot(distribution, options.take("outcomes"), options)
    if is_rate and "successes" in options:
        return _prepare_update_plot(distribution, options)
    (name,) = options.take_names([format_distribution_name(distribution)])
    label = truncate_label(name, _MAX_TITLE_LENGTH)
    colors = options.take_colors([name])
    if options.take_kind("density", "cdf") == "cdf":
        return _prepare_cdf_plot(
            [(label, distribution)], colors, options, default_quantiles=[0.25, 0.5, 0.75]
        )
    draws, highlight = options.take("draws"), options.take_highlight(is_rate)
    if draws is not None:
        draws = as_float("draws", draws)
        if np.ndim(draws) != 1 or not draws.size or not np.isfinite(draws).all():
            raise ValueError("draws must be a nonempty 1-D array of finite values, such as the result of rvs")
    return lambda ax: density.draw_density(ax, label, distribution, highlight, draws, *colors)


def _prepare_update_plot(prior: Any, options: PlotOptions) -> DrawFunction:
    counts = as_counts(*map(options.take, ("successes", "trials", "failures")))
    successes, failures = (as_scalar("each count", count) for count in counts)
    posterior, highlight = prior.update(successes=successes, failures=failures), options.take_highlight()
    colors = options.take_colors(["posterior"])
    return lambda ax: updating.draw_update(ax, prior, posterior, successes, failures, highlight, *colors)


def _parse_tosses(text: str) -> list[bool]:
    if not _TOSSES_PATTERN.fullmatch(text):
        raise ValueError(f"outcomes as text must consist of H and T, or 1 and 0, not {text!r:.60}")
    return [toss in "Hh1" for toss in text if toss.isalnum()]


def _prepare_outcomes_plot(prior: Any, outcomes: Any, options: PlotOptions) -> DrawFunction:
    if isinstance(outcomes, str):
        outcomes = _parse_tosses(outcomes)
    posteriors = prior.stepwise(outcomes)
    if len(posteriors.shape) != 1 or not len(posteriors):
        raise ValueError(f"outcomes must be a nonempty 1-D array of 0 and 1, not of shape {posteriors.shape}")
    kind, highlight = options.take_kind("grid", "steps"), options.take_highlight()
    colors = options.take_colors(["posterior"])
    if kind == "steps":
        return lambda ax: updating.draw_steps(ax, posteriors, highlight, colors)
    return lambda ax: updating.draw_tosses(
        ax, prior, posteriors, np.asarray(outcomes, float), highlight, *colors
    )


def _prepare_cdf_plot(
    distributions: LabeledDistributions,
    colors: Sequence[str],
    options: PlotOptions,
    default_quantiles: Sequence[float] = (),
) -> DrawFunction:
    quantiles = np.ravel(as_level(options.take("quantiles", default_quantiles), "quantiles")).tolist()
    if len(quantiles) > _MAX_QUANTILE_COUNT:
        raise ValueError(f"quantiles must have at most {_MAX_QUANTILE_COUNT} values, not {len(quantiles)}")
    return lambda ax: density.draw_cdf(ax, distributions, quantiles, colors)


def _prepare_array_plot(array: Any, options: PlotOptions) -> DrawFunction:
    count = prod(array.shape)
    if not count:
        raise ValueError(f"cannot plot an empty array of shape {array.shape}")
    is_rate = isinstance(array, RateDistribution)
    kind = _take_collection_kind(options, count, "steps") if is_rate else options.take_kind("intervals")
    if kind == "steps":
        highlight, colors = options.take_highlight(), options.take_colors(range(prod(array.shape[:-1])))
        return lambda ax: updating.draw_steps(ax, array, highlight, colors)
    if kind == "intervals":
        return _prepare_intervals_plot(array, range(count), options)
    return _prepare_curves_plot([array[index] for index in np.ndindex(array.shape)], None, kind, options)


def _prepare_list_plot(
    distributions: list[Any], names: list[Any] | None, options: PlotOptions
) -> DrawFunction:
    if not distributions:
        raise ValueError("cannot plot an empty list or dictionary")
    distributions = _convert_draws(distributions)
    units = {
        (
            isinstance(item, PredictiveDistribution),
            getattr(item, "relative", None),
            getattr(item, "null_value", 0),
        )
        for item in map(get_unit_reference, distributions)
    }
    if len(units) > 1:
        raise ValueError(
            "rates, counts, differences, lifts and odds ratios cannot share an axis; plot them separately"
        )
    count = len(distributions)
    kind = _take_collection_kind(options, count)
    if kind == "grid" and any(isinstance(item, EmpiricalDistribution) for item in distributions):
        raise ValueError("kind must be 'density', 'cdf' or 'intervals' for draws, not 'grid'")
    if kind != "intervals":
        return _prepare_curves_plot(distributions, names, kind, options)
    if names is None:
        names = list(
            map(format_distribution_name, distributions) if count <= MAX_LABELED_ROWS else range(count)
        )
    return _prepare_intervals_plot(distributions, names, options)


def _convert_draws(items: list[Any]) -> list[Any]:
    """Replace each array of draws with its empirical distribution, in the unit of the other `items`."""
    references = [item for item in items if isinstance(item, _DISTRIBUTION_TYPES) and not item.shape]
    reference_ids = set(map(id, references))
    all_draws = {index: _as_draws(item) for index, item in enumerate(items) if id(item) not in reference_ids}
    are_rates = all(draws[0] >= 0 and draws[-1] <= 1 for draws in all_draws.values())
    reference = references[0] if references else Beta(1, 1) if are_rates else None
    if isinstance(reference, RateDistribution) and not are_rates:
        raise ValueError("draws that share an axis with the distribution of a rate must be in [0, 1]")
    if isinstance(reference, PredictiveDistribution) and any(
        draws[0] < 0 or (draws % 1).any() for draws in all_draws.values()
    ):
        raise ValueError("draws that share an axis with a prediction must be nonnegative integers")
    return [
        EmpiricalDistribution(all_draws[index], reference) if index in all_draws else item
        for index, item in enumerate(items)
    ]


def _as_draws(item: Any) -> FloatArray:
    """Validate `item` as a 1-D array of draws, and sort it."""
    if isinstance(item, _DISTRIBUTION_TYPES) or np.ndim(item) != 1:
        raise ValueError(
            f"a list or dictionary must contain scalar distributions or 1-D arrays of draws, not {item!r:.60}"
        )
    draws = np.sort(as_float("draws", item))
    if len(draws) < _MIN_DRAW_COUNT or not np.isfinite(draws).all() or draws[0] == draws[-1]:
        raise ValueError(f"draws must be at least {_MIN_DRAW_COUNT} finite values that are not all equal")
    return draws


def _take_collection_kind(options: PlotOptions, count: int, *extra_kinds: str) -> str:
    """Take the kind of plot for `count` distributions."""
    default_kind = "density" if count <= updating.MAX_OVERLAID_CURVES else "intervals"
    kind = options.take_kind(default_kind, *_CURVE_KINDS, "intervals", *extra_kinds)
    if kind in _CURVE_KINDS and count > _MAX_CURVE_COUNT:
        raise ValueError(
            f"kind={kind!r} supports up to {_MAX_CURVE_COUNT} curves, not {count:,}; use kind='intervals'"
        )
    return kind


def _prepare_intervals_plot(distributions: Any, names: Sequence[Any], options: PlotOptions) -> DrawFunction:
    match get_unit_reference(distributions[0]) if isinstance(distributions, list) else distributions:
        case RateDistribution():
            plural_noun = "rates"
        case Contrast():
            plural_noun = "changes"
        case None:
            plural_noun = "values"
        case _:
            plural_noun = "predictions"
    names, highlight = options.take_names(names), options.take_highlight(plural_noun == "rates")
    colors = options.take_colors(names)
    if len(names) > MAX_LABELED_ROWS and len(set(colors)) > 1:
        raise ValueError(f"color must be one color for more than {MAX_LABELED_ROWS} intervals")
    return lambda ax: draw_intervals(ax, names, distributions, highlight, plural_noun, colors)


def _prepare_curves_plot(
    distributions: list[Any], names: list[Any] | None, kind: str, options: PlotOptions
) -> DrawFunction:
    labels = options.take_names(names or list(map(format_distribution_name, distributions)))
    labeled = list(zip(map(truncate_label, labels), distributions, strict=True))
    colors = options.take_colors(labels)
    if kind == "cdf":
        return _prepare_cdf_plot(labeled, colors, options)
    draw_curves = density.draw_grid if kind == "grid" else density.draw_overlay
    highlight = options.take_highlight(isinstance(get_unit_reference(distributions[0]), RateDistribution))
    return lambda ax: draw_curves(ax, labeled, highlight, colors)

"""The analyses of `betabayes plan`: which options select each, and its call to the library."""

import re
from collections.abc import Callable, Set
from typing import Any, NamedTuple

from betabayes.analysis.planning.allocation import Allocation, build_schedule
from betabayes.analysis.planning.result import PlanningResult
from betabayes.analysis.priors.prior import Prior
from betabayes.cli.compare_options import convert_groups_to_arms
from betabayes.cli.typed_counts import parse_counts
from betabayes.core.errors import Option, format_flag
from betabayes.distributions.arms import Arm
lazy from betabayes.analysis.planning.interval_width import plan_interval
lazy from betabayes.analysis.planning.looks import plan_looks
lazy from betabayes.analysis.planning.sample_size import plan
lazy from betabayes.analysis.planning.sequential import decision_rates
lazy from betabayes.analysis.planning.win_probability import chance_of_win
lazy from betabayes.analysis.single_arm.demonstration import plan_demonstration
lazy from betabayes.analysis.single_arm.design import design_single_arm
lazy from betabayes.analysis.single_arm.forecast import forecast_trial

_KEYWORD_PATTERN = re.compile(r"\b(?:final_trials|first_look|null_rate|target_rate)\b")


class PlanRequest(NamedTuple):
    """The typed counts, the options that were given, and the two that have defaults."""

    arguments: tuple[str, ...]
    options: dict[str, Any]
    prior: Prior
    level: float

    def get_distribution(self) -> Arm:
        return self.prior.to_distribution("a plan")

    def add_default(self, name: str) -> dict[str, Any]:
        """Return the options, with `level` as the default of the option `name`."""
        return {name: self.level, **self.options}


class _Mode(NamedTuple):
    """An analysis, the other options that it accepts, and those of them that it requires."""

    run: Callable[[PlanRequest], PlanningResult]
    accepted: Set[str]
    required: Set[str] = frozenset()


def run_plan(request: PlanRequest) -> PlanningResult:
    """Run the analysis that the options select, after rejecting those that it would ignore."""
    names = request.options.keys()
    selector = next((name for name in _MODES if name in names), None)
    mode = _FIXED_TEST_MODE if selector is None else _MODES[selector]
    if unexpected := names - mode.accepted - {selector}:
        name = min(unexpected)
        if selector is not None:
            raise ValueError(f"{_format_option(name)} cannot be combined with {_format_option(selector)}")
        selector = next(key for key, other_mode in _MODES.items() if name in other_mode.accepted)
        raise ValueError(f"{_format_option(name)} needs {_format_option(selector)}")
    if selector is not None and (missing := mode.required - names):
        raise ValueError(f"{_format_option(selector)} needs {_format_option(min(missing))}")
    if selector != "final_trials" and bool(request.arguments) != (selector == "more"):
        raise ValueError(
            "a running test needs both its counts and --more, like: plan 36/60 41/60 --more 200; "
            "or for one arm, --final-trials and --null-rate"
        )
    try:
        return mode.run(request)
    except ValueError as error:
        raise ValueError(_KEYWORD_PATTERN.sub(lambda match: _format_option(match[0]), str(error))) from None


def _format_option(name: str) -> str:
    return format_flag(Option(name))


def _predict_running_test(request: PlanRequest) -> PlanningResult:
    counts = convert_groups_to_arms(parse_counts(request.arguments))
    options = request.add_default("threshold")
    return chance_of_win(
        zip(counts.arms or (), request.prior.compute_posterior(counts), strict=True),
        more_trials=options.pop("more"),
        prior=request.get_distribution() if request.prior.concentration else None,
        **options,
    )


def _plan_interval_width(request: PlanRequest) -> PlanningResult:
    options = request.add_default("level")
    return plan_interval(rate=options.pop("baseline", 0.5), prior=request.get_distribution(), **options)


def _plan_demonstration(request: PlanRequest) -> PlanningResult:
    return plan_demonstration(prior=request.get_distribution(), **request.add_default("probability"))


def _plan_single_arm(request: PlanRequest) -> PlanningResult:
    options, prior = request.add_default("threshold"), request.get_distribution()
    if not request.arguments:
        if "target_rate" not in options:
            raise ValueError("give --target-rate to design a trial, or its counts so far, like 16/23")
        return design_single_arm(prior=prior, **options)
    if unexpected := options.keys() & _DESIGN_OPTIONS:
        raise ValueError(
            f"{_format_option(min(unexpected))} designs a trial, so it cannot be combined with counts"
        )
    if len(request.arguments) > 1:
        raise ValueError(f"--final-trials is for one arm, not {len(request.arguments)}; for two, use --more")
    counts = parse_counts(request.arguments)
    return forecast_trial(successes=counts.successes[0], trials=counts.trials[0], prior=prior, **options)


def _plan_fixed_test(request: PlanRequest) -> PlanningResult:
    return plan(prior=request.get_distribution(), **_resolve_design(request.add_default("threshold")))


def _plan_sequential_test(request: PlanRequest) -> PlanningResult:
    design = _resolve_design(request.options)
    if "baseline" in design and "power" not in design:  # the false winner rate, not the detectable effect
        design["rates"] = (design.pop("baseline"),) * 2
    if "threshold" not in design:
        return plan_looks(level=request.level, **design)
    allocation = _get_allocation(design)
    if (
        len(allocation.rates) > 2
        or "trials_per_arm" not in design
        or design.keys() & {"power", "lower_is_better"}
    ):
        raise ValueError(
            "--looks with --threshold evaluates two arms at a given --trials; "
            "omit --threshold to solve for the size, or to use --power, --arms or --lower-is-better"
        )
    return decision_rates(
        rates=allocation.rates,
        looks=build_schedule(allocation.compute_sizes(design["trials_per_arm"]), design["looks"]),
        threshold=design["threshold"],
        prior=request.get_distribution(),
    )


def _resolve_design(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options with `lift` converted to `rates`, and `trials` or `days` to `trials_per_arm`."""
    design = dict(options)
    if "lift" in design and "baseline" in design and "rates" not in design:
        baseline = design.pop("baseline")
        lifted_rate = baseline * (1 + design.pop("lift"))
        if not 0 <= lifted_rate <= 1:
            raise ValueError(
                f"--lift must give a rate from 0 to 1, but takes {baseline} to {lifted_rate:.12g}"
            )
        design["rates"] = (baseline, lifted_rate)
    if "lift" in design or ("rates" in design) == ("baseline" in design):
        raise ValueError("give the true rates as --rates A,B, or a --baseline with or without a --lift")
    if "days" in design and "daily_trials" in design and "trials" not in design:
        design["trials"] = design.pop("days") * design["daily_trials"] // len(_get_allocation(design).rates)
    if "days" in design or ("trials" not in design and "baseline" in design):
        raise ValueError("give the size as --trials N for each arm, or as --days N with --daily-trials N")
    if {"rates", "trials", "power"} <= design.keys():
        raise ValueError("the rates and the sample size determine the power; omit --power or the size")
    return {"trials_per_arm" if name == "trials" else name: value for name, value in design.items()}


def _get_allocation(design: dict[str, Any]) -> Allocation:
    return Allocation.from_arguments(*map(design.get, ("rates", "baseline", "arms", "split")))


_DESIGN_OPTIONS = frozenset({"first_look", "target_rate", "futility"})
_TEST_OPTIONS = frozenset(
    {"rates", "baseline", "lift", "lower_is_better", "arms", "split"}
    | {"power", "threshold", "trials", "days", "daily_trials"}
)
_FIXED_TEST_MODE = _Mode(_plan_fixed_test, _TEST_OPTIONS)
# Each key is the option that selects the mode.
_MODES = frozendict(
    more=_Mode(_predict_running_test, {"threshold", "lower_is_better"}),
    width=_Mode(_plan_interval_width, {"baseline", "daily_trials"}),
    looks=_Mode(_plan_sequential_test, _TEST_OPTIONS),
    final_trials=_Mode(_plan_single_arm, _DESIGN_OPTIONS | {"null_rate", "threshold"}, {"null_rate"}),
    reliability=_Mode(_plan_demonstration, {"probability", "failures"}),
)

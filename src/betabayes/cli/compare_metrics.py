"""Several outcomes and guardrails in `betabayes compare`: the selected model runs once for each."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from betabayes.analysis.criteria import Margin
from betabayes.analysis.decision import is_reference_prior
from betabayes.analysis.metrics.compare import MetricsComparison, compare_metrics
from betabayes.analysis.priors.prior import UNIFORM
from betabayes.analysis.protocol import ComparisonResult
from betabayes.cli.compare_request import CompareRequest
from betabayes.cli.inputs import find_input_files
from betabayes.io.metric import get_metric_name
from betabayes.reporting.escaping import format_label

_ADVERSE_WORD = re.compile(
    r"abandon|adverse|bounce|cancel|chargeback|churn|complain|crash|death|defect|died|errs?$|error|fail|"
    r"fraud|hallucinat|mortality|refund|spam|timeout|toxic|uninstall|unsafe|unsub|violat"
)
_NEGATIONS = frozenset({"free", "no", "non", "not", "without"})


def run_metrics(
    run_model: Callable[[CompareRequest], ComparisonResult],
    request: CompareRequest,
    guardrails: Sequence[str],
    guardrail_margin: Margin | None,
) -> MetricsComparison:
    """Run the model on each outcome of `request` and on each of `guardrails`, and combine the results."""
    outcome_requests = _build_outcome_requests(request)
    guardrail_requests = [_build_guardrail_request(request, text, guardrail_margin) for text in guardrails]
    names = [
        str(get_metric_name(vars(base_request.read_options)))
        for base_request in (*outcome_requests, *guardrail_requests)
    ]
    if len(set(names)) < len(names):
        raise ValueError(f"the metric {max(names, key=names.count)!r} is repeated; give it once")
    results, notes = {}, {}
    for name, base_request in zip(names, (*outcome_requests, *guardrail_requests), strict=True):
        metric_request = replace(base_request, messages=[], notes=[])
        results[name], notes[name] = run_model(metric_request), metric_request.notes
        request.messages.extend(text for text in metric_request.messages if text not in request.messages)
    for name, texts in notes.items():
        for text in texts:
            is_shared = all(text in other_texts for other_texts in notes.values())
            if (note := text if is_shared else f"in {format_label(name)}, {text}") not in request.notes:
                request.notes.append(note)
    outcomes = {name: results.pop(name) for name in names[: len(outcome_requests)]}
    return compare_metrics(outcomes, guardrails=results)


def _build_outcome_requests(request: CompareRequest) -> list[CompareRequest]:
    options, files = request.read_options, find_input_files(request.arguments)
    if not files or not (options.outcome or options.successes):
        raise ValueError("several metrics need a file, with --outcome COLUMN or --successes COLUMN")
    if not all(path.is_file() or path.is_dir() for path in files):
        raise ValueError("each metric reads the input again, which a pipe cannot do; save it to a file")
    columns = options.get_values("outcome")
    if len(columns) < 2:
        return [request]
    if request.arm_priors or not is_reference_prior(request.prior):
        raise ValueError("an informative --prior describes one rate; give one --outcome, or drop --prior")
    return [replace(request, read_options=replace(options, outcome=column)) for column in columns]


def _build_guardrail_request(request: CompareRequest, text: str, margin: Margin | None) -> CompareRequest:
    """Read the guardrail in place of the outcome. `--success` and informative priors are the outcome's."""
    column, lower_is_better = _parse_guardrail(text, request.criteria.lower_is_better)
    if column == text:
        direction, opposite = ("lower", "higher") if lower_is_better else ("higher", "lower")
        label = format_label(column)
        request.messages.append(
            f"For {label}, {direction} counts as better; to reverse that, write {label}:{opposite}."
        )
    options = request.read_options
    if options.failures:
        raise ValueError(
            "--guardrail counts its events out of --trials; give --trials in place of --failures"
        )
    options = (
        replace(options, outcome=column, success=None)
        if options.outcome
        else replace(options, successes=column)
    )
    return replace(
        request,
        read_options=options,
        criteria=replace(
            request.criteria, lower_is_better=lower_is_better, margin=margin or request.criteria.margin
        ),
        prior=request.prior if is_reference_prior(request.prior) else UNIFORM,
        arm_priors={},
    )


def _parse_guardrail(text: str, default_lower_is_better: bool) -> tuple[str, bool]:
    """Return the column and whether lower is better: by a suffix, else by the name, else by the default."""
    column, _, suffix = text.rpartition(":")
    if column and suffix in ("lower", "higher"):
        return column, suffix == "lower"
    name_words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)
    if any(_ADVERSE_WORD.match(word.lower()) for word in name_words):
        return text, _NEGATIONS.isdisjoint(map(str.lower, name_words))
    return text, default_lower_is_better

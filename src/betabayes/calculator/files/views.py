"""The views that need a whole file: monitored, paired and stratified comparisons, and a ranking."""

from dataclasses import replace
from typing import Any

from betabayes.analysis.monitoring.monitor import monitor_experiment
from betabayes.analysis.paired.compare import compare_paired
from betabayes.analysis.shrinkage.shrink import shrink
from betabayes.analysis.strata.compare import compare_strata
from betabayes.calculator.files import charts
from betabayes.calculator.files.checks import check_pooling
from betabayes.calculator.files.upload import Upload
from betabayes.calculator.form import FieldError, Form
from betabayes.calculator.response import Badge, ViewResponse
from betabayes.calculator.snippets import format_command, format_keywords, format_script
from betabayes.calculator.verdicts import add_direction, build_badge, parse_criteria
from betabayes.io.covariates import collect_covariates
from betabayes.io.options import ReadOptions
from betabayes.io.result import Tally
from betabayes.reporting.escaping import format_label

_MAX_RANKED_ROWS = 100
_SIZE_COVARIATE = "log(trials)"


def build_file_response(upload: Upload, form: Form) -> ViewResponse:
    """Read `upload`, and analyze it with the settings in `form`."""
    builders = {
        "monitor": _build_monitoring,
        "paired": _build_matched,
        "strata": _build_matched,
        "rank": _build_ranking,
    }
    if upload.analysis not in builders:
        raise ValueError(f"analysis must be one of {', '.join(builders)}, not {upload.analysis!r}")
    tally = upload.tally_rows()
    input_notes = [*upload.list_notes(tally), *check_pooling(upload, tally)]
    response = builders[upload.analysis](upload, form, tally)
    report = response.report.add_context([upload.describe_tally(tally)], input_notes)
    notes = list(map(upload.format_message, report.notes))
    metric = format_label(tally.metric) if tally.metric else ""
    return replace(response, report=replace(report, notes=notes, metric=metric))


def _build_monitoring(upload: Upload, form: Form, tally: Tally) -> ViewResponse:
    criteria, is_cumulative = _parse_criteria(upload, form), upload.fields.get("cumulative") == "yes"
    result = monitor_experiment(tally.counts, **criteria, cumulative=is_cumulative)
    report = result.to_report()
    badge = build_badge(result.verdict, result.get_decisions()[0])
    flag = {"cumulative" if is_cumulative else "no_cumulative": "cumulative" in upload.fields}
    call = f"bb.monitor_experiment(counts, {format_keywords(**criteria)}, cumulative={is_cumulative})"
    return ViewResponse(
        report=add_direction(report, criteria["lower_is_better"]),
        badge=Badge("warning", "Contradicted by later data") if result.is_contradicted else badge,
        charts=[charts.build_monitoring_chart(result, sorted(set(tally.dates or ()), key=_sort_periods))],
        plot_subject=result,
        python=_format_script(upload, call),
        command=format_command("compare", upload.file_name, **upload.collect_options(), **criteria, **flag),
    )


def _sort_periods(date: str) -> tuple[int, str]:
    """Order ISO dates, which have equal lengths, and numbered periods."""
    return len(date), date


def _build_matched(upload: Upload, form: Form, tally: Tally) -> ViewResponse:
    """Compare the arms within each item or stratum."""
    criteria, is_paired = _parse_criteria(upload, form), upload.analysis == "paired"
    compare_arms = compare_paired if is_paired else compare_strata
    result = compare_arms(tally.counts, **criteria)
    report, options = result.to_report(), upload.collect_options()
    scope = "on the same items" if is_paired else f"within each {format_label(options['by'])}"
    options["pair" if is_paired else "strata"] = options.pop("by")
    return ViewResponse(
        report=add_direction(report, criteria["lower_is_better"]),
        badge=build_badge(result.verdict, result.get_decisions()[0]),
        charts=[charts.build_difference_chart(result, criteria["level"], scope)],
        plot_subject=result,
        python=_format_script(upload, f"bb.{compare_arms.__name__}(counts, {format_keywords(**criteria)})"),
        command=format_command("compare", upload.file_name, **options, **criteria),
    )


def _build_ranking(upload: Upload, form: Form, tally: Tally) -> ViewResponse:
    keywords: dict[str, Any] = {"level": form.parse_rate("level")}
    for field in ("top", "bottom"):
        if (row_count := form.parse_count(field)) > _MAX_RANKED_ROWS:
            raise FieldError(f"must be at most {_MAX_RANKED_ROWS}", field)
        keywords[field] = row_count or None
    if not (keywords["top"] or keywords["bottom"]):
        raise FieldError("show at least one group", "top")
    if form.get_optional_text("above"):
        keywords["above"] = form.parse_rate("above")
    has_covariate = form.parse_flag("size_covariate")
    covariates = (
        collect_covariates(ReadOptions(covariates=_SIZE_COVARIATE), tally.counts) if has_covariate else None
    )
    rates = shrink(successes=tally.successes, trials=tally.trials, covariates=covariates)
    ranking = rates.rank(tally.names, **keywords)
    report = ranking.to_report()
    # The note that recommends the covariate ends with its option, for which this view has a checkbox.
    notes = [note.replace(f": --covariate '{_SIZE_COVARIATE}'", "") for note in report.notes]
    arguments = "successes=counts.successes, trials=counts.trials"
    arguments += f", covariates={{{_SIZE_COVARIATE!r}: np.log(counts.trials.clip(1))}}" * has_covariate
    script = _format_script(
        upload, f"bb.shrink({arguments}).rank(counts.names, {format_keywords(**keywords)})"
    )
    options = upload.collect_options() | keywords | {"covariate": has_covariate and _SIZE_COVARIATE}
    return ViewResponse(
        report=replace(report, notes=notes),
        charts=[charts.build_ranking_chart(ranking)],
        plot_subject=ranking,
        python="import numpy as np\n" * has_covariate + script,
        command=format_command("rank", upload.file_name, **options),
    )


def _parse_criteria(upload: Upload, form: Form) -> dict[str, Any]:
    return {"control": upload.fields.get("control"), **parse_criteria(form)}


def _format_script(upload: Upload, call: str) -> str:
    tally_call = f"bb.tally({upload.file_name!r}, {format_keywords(**upload.collect_options())})"
    return format_script(f"counts = {tally_call}", f"result = {call}", "print(result)")

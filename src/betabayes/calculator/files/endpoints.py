"""The responses to an upload: the picker's preview, counts for a form, or a view of the whole file."""

from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from betabayes.calculator.files.checks import check_pooling
from betabayes.calculator.files.suggestion import suggest_fields
from betabayes.calculator.files.upload import Upload
from betabayes.calculator.files.views import build_file_response
from betabayes.calculator.form import LINK_FORMAT, FieldError, Form
from betabayes.calculator.views.compare import MAX_ARMS
from betabayes.core.errors import Option, OptionError
from betabayes.distributions.arms import find_control
from betabayes.io.result import Tally
from betabayes.io.shared_items import find_shared_items
from betabayes.reporting.escaping import escape_control_characters, format_label
from betabayes.reporting.formatting import format_count
lazy from betabayes.calculator.html_report import build_html_report

_PREVIEW_ROW_COUNT = 5
_COLUMN_FIELDS = ("outcome", "frequency", "successes", "trials", "failures", "arm", "over", "by", "name")
_MAX_LISTED_ARMS = 1000


def process_upload(action: str, path: Path, query: str) -> dict[str, Any]:
    """Respond to `/api/file/<action>`. `query` has the picker's fields and, for a view, its link."""
    upload = Upload(path, dict(parse_qsl(query)))
    try:
        if action == "preview":
            return _build_preview(upload)
        if action == "counts":
            return _convert_to_fields(upload, upload.tally_rows())
        form = Form(query)
        response = build_file_response(upload, form)
        if action == "report":
            return build_html_report(response)
        return {
            "view": "file",
            "link": f"format={LINK_FORMAT}&view=file",
            "fields": form.used_fields,
            **response.to_dict(),
        }
    except FieldError:
        raise
    except ValueError as error:
        return _describe_error(upload, error)


def _describe_error(upload: Upload, error: ValueError) -> dict[str, Any]:
    """Return the message, and the names of the picker's fields that it refers to."""

    def list_names(message: object) -> list[str]:
        if isinstance(message, Option):
            return [message.name]
        return [name for part in getattr(message, "parts", ()) for name in list_names(part)]

    names = list_names(error.args[0]) if isinstance(error, OptionError) else []
    return {"message": upload.format_message(error), "options": names}


def _build_preview(upload: Upload) -> dict[str, Any]:
    """Return the table's first rows and the selection, with either its arms or the error that it causes.

    Columns are suggested if the field "suggest" is set, unless the table has all the selected ones.
    """
    preview = upload.preview
    selected = {name: upload.fields[name] for name in _COLUMN_FIELDS if name in upload.fields}
    if "suggest" in upload.fields and not (selected and preview.columns.keys() >= set(selected.values())):
        kept = {name: text for name, text in upload.fields.items() if name not in selected}
        upload = _detect_pairing(Upload(upload.path, kept | suggest_fields(preview)))
    response = {
        "columns": list(preview.columns),
        "rows": list(zip(*(cells[:_PREVIEW_ROW_COUNT] for cells in preview.columns.values()), strict=True)),
        "sheets": preview.sheet_names,
        "fields": {name: upload.fields.get(name, "") for name in ("analysis", "layout", *_COLUMN_FIELDS)}
        | {"sheet": preview.sheet or ""},
    }
    try:
        tally = upload.tally_rows()
        notes = [*upload.list_notes(tally), *check_pooling(upload, tally)]
    except ValueError as error:
        return response | _describe_error(upload, error)
    arms = list(dict.fromkeys(tally.arms or ()))[:_MAX_LISTED_ARMS]
    candidates = list(dict.fromkeys(compress(tally.arms or (), tally.trials))) or arms
    control = candidates[find_control(candidates, None)] if arms else ""
    return response | {
        "summary": upload.describe_tally(tally),
        "notes": notes,
        "arms": arms,
        "control": control,
    }


def _detect_pairing(upload: Upload) -> Upload:
    """Select the paired analysis if the arms share items, which the sample of a sorted file cannot show."""
    if upload.analysis != "compare":
        return upload
    try:
        shared = find_shared_items([upload.path], upload.build_read_options(), upload.tally_rows().counts)
    except ValueError:  # `_build_preview` reports it
        return upload
    return (
        replace(upload, fields={**upload.fields, "analysis": "paired", "by": shared.column})
        if shared
        else upload
    )


def _convert_to_fields(upload: Upload, tally: Tally) -> dict[str, Any]:
    """Return the form fields of the Update view for one rate, or of the Compare view for arms."""
    file_name = format_label(upload.file_name)
    if tally.arms and not 2 <= len(tally.arms) <= MAX_ARMS:
        raise OptionError(
            f"a comparison takes 2 to {MAX_ARMS} arms, and {file_name} has {format_count(len(tally.arms))}; ",
            *("select another column in ", Option("arm"), ", or another analysis"),
        )
    if (tally.successes % 1).any():
        raise ValueError(
            f"{file_name} has fractional successes, and this view accepts only integer counts; "
            "run betabayes rate or betabayes compare on the file"
        )
    successes, trials = tally.successes.astype(int).tolist(), tally.trials.tolist()
    if tally.arms is None:
        view, fields = "update", {"successes": successes, "failures": [trials[0] - successes[0]]}
    else:
        names = [escape_control_characters(arm) or format_label(arm) for arm in tally.arms]
        control = find_control(list(tally.arms), upload.fields.get("control"))
        view, fields = (
            "compare",
            {"arm": names, "successes": successes, "trials": trials, "control": [control]},
        )
    return {
        "view": view,
        "fields": {field: list(map(str, values)) for field, values in fields.items()},
        "context": [
            ("source", upload.describe_tally(tally)),
            ("metric", format_label(tally.metric) if tally.metric else ""),
            *(("note", note) for note in (*upload.list_notes(tally), *check_pooling(upload, tally))),
        ],
    }

"""The views that a link determines. Each module defines `DEFAULT_FIELDS` and `build_response(form)`."""

from dataclasses import replace
from typing import Any

from betabayes.calculator.form import Form, LinkError
from betabayes.calculator.response import ViewResponse
from betabayes.calculator.views import compare, elicit, explore, plan, update
lazy from betabayes.calculator.html_report import build_html_report

# The keys are the view names of link format 1.
VIEWS = {"explore": explore, "update": update, "belief": elicit, "compare": compare, "plan": plan}


def render_link(link: str) -> dict[str, Any]:
    """Return the response for `link`, with the fields that its view parsed and the canonical link."""
    form = Form(link)
    response = _build_response(form)
    return {"view": form.view_name, "link": form.to_link(), "fields": form.used_fields, **response.to_dict()}


def render_readout(link: str) -> dict[str, Any]:
    return {"readout": _build_response(Form(link)).build_readout()}


def render_report(link: str) -> dict[str, str]:
    return build_html_report(_build_response(Form(link)))


def _build_response(form: Form) -> ViewResponse:
    """The transient fields `metric`, `source` and `note` describe the file that the counts were read from."""
    if form.view_name == "file":
        raise ValueError("A link does not hold the file that it was made from; open the file again.")
    if form.view_name not in VIEWS:
        raise LinkError(f"the field view must be one of {', '.join(VIEWS)}")
    view = VIEWS[form.view_name]
    form.set_default_fields(view.DEFAULT_FIELDS)
    response = view.build_response(form)
    report = response.report.add_context(form.get_transient_texts("source"), form.get_transient_texts("note"))
    return replace(response, report=replace(report, metric="".join(form.get_transient_texts("metric"))))

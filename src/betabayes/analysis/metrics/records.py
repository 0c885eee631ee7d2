"""Several metrics as one JSON document, and as one table."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from betabayes.analysis.metrics.decisions import JointDecision, Metric
from betabayes.reporting.json import Document


def build_document(metrics: Sequence[Metric], decisions: Sequence[JointDecision]) -> Document:
    """Return the first outcome's document with the joint verdicts, and every metric under "metrics"."""
    documents = [metric.result.to_document() for metric in metrics]
    records: list[Any] = [
        {"name": metric.name, "role": metric.role, "notes": list(document.notes), **document.fields}
        for metric, document in zip(metrics, documents, strict=True)
    ]
    outcome_tests = zip(*(record["tests"] for record in records if record["role"] == "outcome"), strict=True)
    tests = [
        test_records[0] | _build_verdict_record(test_records, decision)
        for test_records, decision in zip(outcome_tests, decisions, strict=True)
    ]
    notes = list(dict.fromkeys(note for document in documents for note in document.notes))
    fields = {"metric": metrics[0].name, **documents[0].fields, "tests": tests, "metrics": records}
    return documents[0]._replace(notes=notes, fields=fields)


def _build_verdict_record(outcomes: Sequence[dict[str, Any]], decision: JointDecision) -> dict[str, Any]:
    verdicts, reason = {outcome["verdict"] for outcome in outcomes}, None
    if decision.overall.winner is not None:
        verdict = "winner"
    elif decision.overall.harmed and (decision.blocked_by or verdicts == {"equivalent"}):
        verdict, reason = "undecided", "guardrail"
    elif verdicts == {"equivalent"}:
        verdict = "equivalent"
    else:
        verdict, reason = "undecided", outcomes[0]["undecided_reason"] or "outcomes"
    return {
        "verdict": verdict,
        "winner": decision.overall.winner,
        "undecided_reason": reason,
        "blocked_by": list(decision.blocked_by),
        "harmful_arms": list(decision.overall.harmed),
        "noninferior_arms": list(decision.overall.noninferior),
    }


def _to_cells(values: Any) -> list[Any]:
    """Return `values` as built-in objects, with None for NaN."""
    cells = values.tolist() if isinstance(values, np.ndarray) else values
    return [None if isinstance(cell, float) and math.isnan(cell) else cell for cell in cells]


def build_columns(metrics: Sequence[Metric], decisions: Sequence[JointDecision]) -> dict[str, list[Any]]:
    """Stack the metrics' rows. `is_winner` is the joint decision, and `metric_is_winner` the row's."""
    winners = {decision.overall.name: decision.overall.winner for decision in decisions}
    tables: list[dict[str, list[Any]]] = []
    for metric in metrics:
        columns = {
            f"metric_{name}" if name in ("verdict", "is_winner") else name: _to_cells(values)
            for name, values in metric.result.to_columns().items()
        }
        row_count = len(next(iter(columns.values())))
        if "metric_is_winner" in columns:
            tests = columns["test"] if len(winners) > 1 else list(winners) * row_count
            pairs = zip(columns["arm"], tests, strict=True)
            columns["is_winner"] = [arm == winners[str(test)] for arm, test in pairs]
        tables.append({"metric": [metric.name] * row_count, "role": [metric.role] * row_count, **columns})
    return {
        name: [value for table in tables for value in table.get(name, [None] * len(table["metric"]))]
        for name in dict.fromkeys(name for table in tables for name in table)
    }

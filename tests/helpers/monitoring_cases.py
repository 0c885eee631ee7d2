"""The cases of reference/monitoring.json, and conversions of 2 x 2 tables."""

import json
from pathlib import Path

import pytest

_CASES = json.loads((Path(__file__).parents[1] / "reference" / "monitoring.json").read_text(encoding="utf-8"))


def parametrize_monitoring_cases(kind):
    parameters = [(case["input"], case["expected"]) for case in _CASES if case["kind"] == kind]
    assert parameters
    return pytest.mark.parametrize(("inputs", "expected"), parameters)


def convert_tables(tables):
    """Convert rows of (control successes, control trials, successes, trials) to keywords for arms A and B."""
    columns = list(map(list, zip(*tables, strict=True)))
    return {"successes": {"A": columns[0], "B": columns[2]}, "trials": {"A": columns[1], "B": columns[3]}}

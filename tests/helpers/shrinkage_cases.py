"""The cases of reference/shrinkage_cases.json, which were computed with other software."""

import json
from pathlib import Path

_PATH = Path(__file__).parents[1] / "reference" / "shrinkage_cases.json"


def load_shrinkage_cases(kind):
    return [case for case in json.loads(_PATH.read_text(encoding="utf-8")) if case["kind"] == kind]

"""The cases of reference/dependent_outcomes.json."""

import json
from pathlib import Path

import numpy as np

_PATH = Path(__file__).parents[1] / "reference" / "dependent_outcomes.json"


def get_cases(kind):
    return [case for case in json.loads(_PATH.read_text(encoding="utf-8")) if case["kind"] == kind]


def expand_counts(case):
    """Return the keywords `successes` and `trials`, with one element per item of `case`."""
    successes, trials, item_counts = np.transpose(case["input"]["successes_trials_itemcount"])
    return {"successes": successes.repeat(item_counts), "trials": trials.repeat(item_counts)}

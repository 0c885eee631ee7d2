"""A monitored test as JSON and as columns: the pooled figures of `compare`, and those that decide."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from statistics import NormalDist
from typing import Any

import numpy as np

from betabayes.analysis.comparison.counts import CountTable, tabulate_counts
from betabayes.analysis.comparison.records import Record, build_test_records
from betabayes.analysis.monitoring.decision import MonitoredTest
from betabayes.core.counts import Counts
from betabayes.core.validation import FloatArray
from betabayes.distributions.contrast import Contrast
from betabayes.reporting.json import as_records, replace_nonfinite

_SINGLE_LOOK_DECISIONS = ("is_noninferior", "is_harmed")  # These are not valid over repeated looks.


def tabulate_looks(tests: Sequence[MonitoredTest]) -> CountTable:
    """Return a pooled comparison of the running totals for each look of each test, as one batch."""
    looks = [test for test in tests for _ in test.counts.labels]
    counts = Counts.from_columns(
        [str(index) for index, test in enumerate(looks) for _ in test.counts.keys],
        successes=np.concatenate([test.counts.successes.ravel() for test in tests]),
        trials=np.concatenate([test.counts.trials.ravel() for test in tests]),
        arms=[arm for test in looks for arm in test.pooled.arm_names],
    )
    prior, criteria = tests[0].pooled.prior, replace(tests[0].pooled.criteria, control=None)
    table = tabulate_counts(counts, prior, criteria, drop_empty_arms=False)
    dates = [date for test in tests for date in test.counts.labels]
    return replace(table, test_names=dates, control_rows=table.start_rows + [test.control for test in looks])


def build_records(tests: Sequence[MonitoredTest]) -> list[Record]:
    table = tabulate_looks(tests)
    columns = _build_look_columns(tests, table)
    additions = as_records(
        {name: map(replace_nonfinite, values.tolist()) for name, values in columns.items()}
    )
    looks = build_test_records(table)
    for arm, fields in zip((arm for look in looks for arm in look["arms"]), additions, strict=True):
        arm |= fields
        for name in _SINGLE_LOOK_DECISIONS:
            arm.pop(name, None)
    remaining = iter(looks)
    return [_build_test_record(test, list(islice(remaining, test.history.look_count))) for test in tests]


def build_columns(tests: Sequence[MonitoredTest]) -> dict[str, Any]:
    """Return a row per arm of each look."""
    table = tabulate_looks(tests)
    columns = table.to_columns(include_verdicts=False)
    names = {"test": [test.counts.name for test in tests for _ in range(test.counts.trials.size)]}
    labels = (names if len(tests) > 1 else {}) | {"date": columns.pop("test")}
    figures = {name: values for name, values in columns.items() if name not in _SINGLE_LOOK_DECISIONS}
    return labels | figures | _build_look_columns(tests, table)


def _build_test_record(test: MonitoredTest, looks: Sequence[Record]) -> Record:
    (verdict, winner, look_index), arms = test.decision, [dict(arm) for arm in looks[-1]["arms"]]
    if test.pooled.criteria.margin is not None:
        for index, arm in enumerate(arms):
            arm["is_noninferior"] = None if index == test.control else arm["name"] in test.noninferior_arms
    return looks[-1] | {
        "name": test.counts.name,
        "verdict": verdict,
        "winner": None if winner is None else test.counts.arms[winner],
        "undecided_reason": "sequential_rule" if verdict == "undecided" else None,
        "arms_without_trials": list(test.pooled.arms_without_trials.get(0, ())),
        "arms": arms,
        "decided_on": None if look_index is None else test.counts.labels[look_index],
        "is_contradicted": bool(test.contradicted_treatments),
        "planned_looks": test.planned_looks,
        "threshold": _compute_threshold(test),
        "looks": [{"date": look["name"], "arms": look["arms"]} for look in looks],
    }


def _compute_threshold(test: MonitoredTest) -> float | None:
    """Return the probability of being better that a win takes at the deciding or the latest planned look.

    It is the normal cdf of the z bound, or None without planned looks.
    """
    if test.planned is None:
        return None
    look = test.decision.look_index
    bounds = np.fmax.reduce(test.planned.upper_z_bounds[:, : None if look is None else look + 1])
    bounds = bounds[~np.isnan(bounds)]
    return NormalDist().cdf(bounds[-1]) if bounds.size else None


def _build_look_columns(tests: Sequence[MonitoredTest], table: CountTable) -> dict[str, FloatArray]:
    """Return the figures that `compare` lacks, for each row of `table`; NaN for the control."""

    def compute_prob_better(contrast: Contrast) -> dict[str, FloatArray]:
        return {"prob_beats_control": (contrast.cdf if table.criteria.lower_is_better else contrast.sf)(0.0)}

    parts = list(map(_collect_statistics, tests))
    statistics = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return table.evaluate_contrasts(compute_prob_better, False) | statistics


def _collect_statistics(test: MonitoredTest) -> dict[str, FloatArray]:
    columns = {"e_value": test.history.e_values}
    for scale, (low, estimate, high) in test.history.intervals.items():
        prefix = f"anytime_{scale}"
        columns |= {f"{prefix}_low": low, f"{prefix}_estimate": estimate, f"{prefix}_high": high}
    if planned := test.planned:
        columns |= {
            "z_score": planned.z_scores,
            "lower_z_bound": planned.lower_z_bounds,
            "upper_z_bound": planned.upper_z_bounds,
        }
    return {name: np.insert(values, test.control, np.nan, 0).T.ravel() for name, values in columns.items()}

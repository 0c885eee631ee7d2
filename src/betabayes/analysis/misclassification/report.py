"""Sentences on a rate that is corrected for an imperfect judge."""

from collections.abc import Sequence

import numpy as np

from betabayes.analysis.misclassification.correction import Judge
from betabayes.core.validation import FloatArray
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import format_beta, format_probability, format_rate

_MAX_NOTED_CONSISTENCY = 0.01
_MAX_REJECTED_CONSISTENCY = 0.001


def describe_judge(judge: Judge) -> str:
    sensitivity, specificity = (
        f"{format_rate(item.mean())} ({format_beta(item.alpha, item.beta)})"
        for item in (judge.sensitivity, judge.specificity)
    )
    return (
        f"Model: an imperfect judge, with sensitivity {sensitivity} and specificity {specificity}. "
        "The counts are its labels, and the rate is the true one."
    )


def build_judge_record(judge: Judge) -> dict[str, dict[str, float]]:
    return {name: {"alpha": item.alpha, "beta": item.beta} for name, item in vars(judge).items()}


def check_consistency(
    judge: Judge, names: Sequence[str], positives: FloatArray, trials: FloatArray, *, is_decision: bool
) -> list[str]:
    """Return a note if the labels contradict the calibration. If `is_decision`, a strong conflict raises."""
    probabilities = list(map(judge.compute_consistency, positives, trials, strict=True))
    row = int(np.argmin(probabilities))
    if probabilities[row] >= _MAX_NOTED_CONSISTENCY:
        return []
    scope = f" of {format_label(names[row])}" if len(names) > 1 else ""
    message = (
        f"the labels{scope} conflict with the calibration. "
        f"{format_rate(positives[row] / trials[row])} are positive, "
        f"but this judge gives from about {format_rate(1.0 - judge.specificity.mean())} to "
        f"{format_rate(judge.sensitivity.mean())} at any true rate (tail probability "
        f"{format_probability(probabilities[row])}); calibrate it on items like these"
    )
    if is_decision and probabilities[row] < _MAX_REJECTED_CONSISTENCY:
        raise ValueError(message)
    return [f"{message}."]

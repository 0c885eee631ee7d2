"""Comparisons as JSON records at full precision."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from betabayes.analysis.comparison.effects import EFFECT_NAMES
from betabayes.analysis.comparison.nnt import invert_difference
from betabayes.analysis.comparison.posteriors import PosteriorArms, PosteriorTable
from betabayes.analysis.comparison.table import ArmTable, Statistics, summarize_posterior
from betabayes.analysis.criteria import DecisionCriteria, compute_margin_probabilities
from betabayes.analysis.priors.prior import Prior
from betabayes.distributions.beta import Beta
from betabayes.distributions.contrast import Contrast
from betabayes.distributions.odds_ratio import OddsRatio
from betabayes.reporting.json import as_records, build_prior_fields, replace_nonfinite

type Record = dict[str, Any]

_NONE = np.array(None)


def build_criteria_record(criteria: DecisionCriteria) -> Record:
    margin = None if criteria.margin is None else criteria.margin._asdict()
    return {"lower_is_better": criteria.lower_is_better, "margin": margin}


def build_arm_prior_record(arm_priors: Mapping[str, Prior]) -> Record:
    priors = {arm: build_prior_fields(prior) for arm, prior in arm_priors.items()}
    return {"arm_priors": priors} if priors else {}


def build_test_records(table: ArmTable, effects: Mapping[str, Statistics] = frozendict()) -> list[Record]:
    """Return a record per test, with `effects` as further contrasts. NaN and infinity become None."""

    def to_lists(statistics: Statistics) -> dict[str, list[float | None]]:
        return {name: list(map(replace_nonfinite, values.tolist())) for name, values in statistics.items()}

    def to_contrast_records(statistics: Statistics) -> list[Record | None]:
        pairs = zip(as_records(to_lists(statistics)), table.is_treatment.tolist(), strict=True)
        return [record if is_treatment else None for record, is_treatment in pairs]

    arms = as_records(
        {
            "name": table.arm_names,
            **to_lists(table.summary | {"prob_best": table.prob_best, "expected_loss": table.expected_loss}),
            "difference": to_contrast_records(table.difference),
            "lift": to_contrast_records(table.lift),
            **{name: to_contrast_records(statistics) for name, statistics in effects.items()},
            **to_lists(table.margin_probabilities),
            **_build_noninferiority_columns(table),
        }
    )
    row_ranges = zip(table.start_rows.tolist(), table.arm_counts.tolist(), strict=True)
    return [
        {
            "name": table.test_names[test],
            "control": table.get_control_name(test),
            "verdict": table.verdicts[test],
            "winner": table.winners[test],
            "undecided_reason": table.undecided_reasons[test],
            **table.get_test_fields(test),
            "arms_without_trials": list(table.arms_without_trials.get(test, ())),
            "arms": arms[start : start + arm_count],
        }
        for test, (start, arm_count) in enumerate(row_ranges)
    ]


def _build_noninferiority_columns(table: ArmTable) -> Record:
    if not table.margin_probabilities:
        return {}
    decisions = zip(table.is_noninferior.tolist(), table.is_treatment.tolist(), strict=True)
    return {
        "prob_noninferior": list(map(replace_nonfinite, table.prob_noninferior.tolist())),
        "is_noninferior": [decision if is_treatment else None for decision, is_treatment in decisions],
    }


def build_posterior_record(source: PosteriorArms, table: PosteriorTable) -> Record:
    """Return one record that covers every arm of `source`, with nested lists of `source.shape` as values."""
    level, margin = table.criteria.level, table.criteria.margin
    lower_is_better = table.criteria.lower_is_better

    def to_lists(statistics: Statistics) -> Record:
        return {name: np.broadcast_to(values, source.shape).tolist() for name, values in statistics.items()}

    arms, control = [], source.arms[source.control]
    for name, arm in source.arms.items():
        statistics = summarize_posterior(arm, level)
        if not isinstance(arm, Beta):
            del statistics["alpha"], statistics["beta"]
        statistics |= {"prob_best": source.prob_best[name], "expected_loss": source.expected_loss[name]}
        record: Record = {"name": str(name), **to_lists(statistics)}
        record |= dict.fromkeys(("difference", "lift", *EFFECT_NAMES))
        if margin is not None:
            record |= dict.fromkeys((*table.margin_probabilities, "prob_noninferior", "is_noninferior"))
        if name != source.control:
            difference = Contrast(control, arm, False).summary(level)
            record["difference"] = to_lists(difference)
            record["odds_ratio"] = to_lists(OddsRatio(control, arm).summary(level))
            nnt = invert_difference(difference, lower_is_better)._asdict().items()
            record["nnt"] = to_lists({key: np.where(np.isfinite(value), value, _NONE) for key, value in nnt})
            record["lift"] = to_lists(Contrast(control, arm, True).summary(level))
            if margin is not None:
                contrast = Contrast(control, arm, margin.relative)
                probabilities = compute_margin_probabilities(contrast, margin.size, lower_is_better)
                probabilities["prob_noninferior"] = 1.0 - probabilities["prob_worse"]
                is_noninferior = table.select_arm(table.is_noninferior, name, False)
                record |= to_lists(probabilities | {"is_noninferior": is_noninferior})
        arms.append(record)
    decisions = {
        "verdict": table.verdicts,
        "winner": table.winners,
        "undecided_reason": table.undecided_reasons,
    }
    return {
        "control": str(source.control),
        **{
            name: np.array(values, object).reshape(source.shape).tolist()
            for name, values in decisions.items()
        },
        "arms_without_trials": list(table.arms_without_trials.get(0, ())),
        "arms": arms,
    }

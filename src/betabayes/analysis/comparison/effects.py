"""The odds ratio and the number needed to treat in a comparison's report, JSON and columns."""

from collections.abc import Collection, Iterable

from betabayes.analysis.comparison.nnt import describe_nnt, invert_difference
from betabayes.analysis.comparison.table import ArmTable, Statistics, select_row
from betabayes.reporting.contrast_formatting import format_odds_ratio
from betabayes.reporting.escaping import format_label
from betabayes.reporting.formatting import describe_omitted_rows
from betabayes.reporting.report import count_shown_rows

EFFECT_NAMES = ("odds_ratio", "nnt")


def validate_effects(effects: str | Iterable[str]) -> tuple[str, ...]:
    names = list(effects) if isinstance(effects, Iterable) and not isinstance(effects, str) else [effects]
    if not all(name in EFFECT_NAMES for name in names):
        raise ValueError(f"effects must be 'odds_ratio', 'nnt' or a list of them, not {effects!r:.60}")
    return tuple(name for name in EFFECT_NAMES if name in names)


def compute_effects(table: ArmTable, effects: Collection[str]) -> dict[str, Statistics]:
    """Return the fields of each of `effects`, for each row of `table`."""
    statistics = {"odds_ratio": table.odds_ratio} if "odds_ratio" in effects else {}
    if "nnt" in effects:
        statistics["nnt"] = invert_difference(table.difference, table.criteria.lower_is_better)._asdict()
    return statistics


def describe_effects(table: ArmTable, effects: Collection[str], max_rows: int) -> list[str]:
    """Return a sentence on `effects` for each treatment arm, up to `max_rows`."""
    rows = table.treatment_rows if effects else ()
    sentences = []
    for row in rows[: count_shown_rows(len(rows), max_rows)]:
        test, phrases = table.test_indices[row], []
        if "odds_ratio" in effects:
            phrases.append(f"odds ratio {format_odds_ratio(select_row(table.odds_ratio, row))}")
        if "nnt" in effects:
            difference = select_row(table.difference, row)
            phrases.append(describe_nnt(invert_difference(difference, table.criteria.lower_is_better)))
        pair = f"{format_label(table.arm_names[row])} against {format_label(table.get_control_name(test))}"
        scope = f" in {format_label(str(table.test_names[test]))}" if table.shape else ""
        sentences.append(f"{pair}{scope}: {'; '.join(phrases)}.")
    omitted_count = len(rows) - len(sentences)
    return [*sentences, describe_omitted_rows(omitted_count)] if omitted_count else sentences

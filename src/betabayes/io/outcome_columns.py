"""Tables with a column of outcomes for each arm, which `arm_columns` selects by name or by pattern."""

from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import filterfalse, islice

from betabayes.core.errors import Option, OptionError
from betabayes.io.options import ReadOptions
from betabayes.io.parsing.cells import format_cell, format_name_list, is_missing, normalize_value, parse_truth
from betabayes.io.parsing.header import Header, find_columns, split_terms
from betabayes.io.query_plan import Key, QueryPlan, list_required_names
from betabayes.io.sources.remote import summarize_source
from betabayes.io.summary import Source, Summary

_SAMPLE_CELL_COUNT = 50


def summarize_outcome_columns(
    source: Source, options: ReadOptions
) -> tuple[dict[str | None, tuple[QueryPlan, Summary]], list[str]]:
    """Return each arm's plan and summary, from one pass over `source`, and a note on skipped columns."""
    names = source.header.names
    indices, skipped_indices = _select_columns(source.header, options)
    options = replace(options, arm_columns=None, outcome=names[indices[0]])
    plan, summary = summarize_source(source, options, extra_keys=tuple(map(Key, indices)))
    arms: dict[str | None, tuple[QueryPlan, Summary]] = {
        names[index]: (plan.replace_outcome(Key(index)), summary) for index in indices
    }
    skipped_names = format_name_list([names[index] for index in skipped_indices], 8)
    return arms, [f"columns that do not hold outcomes are not arms: {skipped_names}."] * bool(skipped_indices)


def _select_columns(header: Header, options: ReadOptions) -> tuple[list[int], list[int]]:
    """Return the indices of the arms, and of the columns that match a pattern but do not hold outcomes."""
    names, selected, skipped = header.names, list[int](), list[int]()
    used = {index for name in list_required_names(options) for index in find_columns(names, name)}
    for text in options.outcome_columns:
        for term in [text] if text in names or "*" not in text else split_terms(text):
            if term in names or "*" not in term:
                selected += find_columns(names, term)
                continue
            matches = [
                i for i, name in enumerate(names) if name and i not in used and fnmatchcase(name, term)
            ]
            if not (outcome_indices := [index for index in matches if _has_outcomes(header, index, options)]):
                raise OptionError(
                    f"no column that matches {term!r} holds outcomes, such as 1/0 or true/false; name the "
                    "arms' columns with ",
                    Option("arm_columns"),
                    f", from {format_name_list(names)}",
                )
            selected += outcome_indices
            skipped += matches
    for index in selected:
        find_columns(names, names[index])  # rejects a name that two columns have
    return list(dict.fromkeys(selected)), sorted({*skipped} - {*selected})


def _has_outcomes(header: Header, index: int, options: ReadOptions) -> bool:
    """Return whether most sampled cells are truth values, or any is a `success`. Validation sees all."""
    cells = (format_cell(row[index]) for row in header.sample if index < len(row))
    texts = list(islice(filterfalse(is_missing, cells), _SAMPLE_CELL_COUNT))
    if success_values := {normalize_value(value) for value in options.get_values("success")}:
        return not success_values.isdisjoint(map(normalize_value, header.get_sample_texts(index) + texts))
    return 2 * sum(parse_truth(text) is not None for text in texts) >= len(texts)

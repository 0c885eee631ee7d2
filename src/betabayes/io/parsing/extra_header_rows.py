"""Rows below the column names that belong to the header, such as a survey's questions or a row of units."""

from betabayes.core.errors import Option, OptionError
from betabayes.io.options import ReadOptions
from betabayes.io.parsing.cells import format_cell, is_missing, is_spreadsheet_error, quote_text
from betabayes.io.parsing.header import Header, is_comment, is_typed_text

_SAMPLE_ROW_COUNT = 50
_SURVEY_SUBHEADERS = frozenset(("Response", "Open-Ended Response"))


def count_extra_header_rows(header: Header, options: ReadOptions, outcome_index: int | None = None) -> int:
    """Return the number of extra header rows. Raise `OptionError` if the first row may be one."""
    if options.header_rows is not None:
        return options.header_rows - 1
    rows = [list(map(format_cell, row)) for row in header.sample[:_SAMPLE_ROW_COUNT]]
    for row_count, row in enumerate(rows[:2], 1):
        if any(text.startswith('{"ImportId"') for text in row):  # Qualtrics
            return row_count
    if rows and rows[0][:1] == [""] and not _SURVEY_SUBHEADERS.isdisjoint(rows[0]):  # SurveyMonkey
        return 1
    rows = [row for row in rows if len(row) >= len(header.names) and any(row) and not is_comment(row)]
    index = None if options.where else _find_unit_index(rows)  # a filter may exclude the row
    if outcome_index is not None and options.get_values("success"):
        index = outcome_index if _has_question(header, rows, outcome_index) else None
    if index is not None:
        raise OptionError(
            f"the row below the header has {quote_text(rows[0][index])} in column {header.names[index]!r}, "
            "and may be a second header row; give ",
            Option("header_rows", 2),
            " to skip it, or ",
            Option("header_rows", 1),
            " to count it",
        )
    return 0


def _find_unit_index(rows: list[list[str]]) -> int | None:
    """Return the index of a cell such as '(n)', if the first row has no number, date or truth value."""
    if not rows or any(map(is_typed_text, rows[0])):
        return None
    # A word alone in column 0 may be the title of a section, and a dash beside other cells is missing.
    first, *others = rows[0]
    is_lone_symbol = bool(others) and not any(others) and not first[0].isalpha()
    if is_lone_symbol and len(rows) > 1 and is_typed_text(rows[1][0]):
        return 0
    return next(filter(None, _list_mismatched_columns(rows)), None)


def _has_question(header: Header, rows: list[list[str]], outcome_index: int) -> bool:
    """With `success`, any text is a valid outcome, so a question in the first row would be a failure."""
    if len(rows) < 3:
        return False
    first, *others = (row[outcome_index] for row in rows)
    has_name = any(text and text == name for text, name in zip(rows[0], header.names, strict=False))
    is_like_header = bool(_list_mismatched_columns(rows)) or has_name or first.endswith("?")
    return bool(first) and first not in others and is_like_header


def _list_mismatched_columns(rows: list[list[str]]) -> list[int]:
    """Return the indices of the columns that have text in the first row, and only typed cells below it."""
    return [
        index
        for index, (first, *others) in enumerate(zip(*rows, strict=False))
        if not (is_missing(first) or is_typed_text(first) or is_spreadsheet_error(first))
        and {is_typed_text(text) for text in others if not is_missing(text)} == {True}
    ]

"""The picker's fields, by the name of the reader's option that each one sets."""

from collections.abc import Mapping
from typing import NamedTuple

from betabayes.core.errors import Option


class ReaderField(NamedTuple):
    """A field under "More options": a checkbox, a menu of `choices` by value, or else a text input."""

    name: str
    label: str
    placeholder: str = ""
    choices: Mapping[str, str] | None = None
    is_checkbox: bool = False


READER_FIELDS = (
    ReaderField("where", "Only rows where", "country = DE"),
    ReaderField("totals", "Rows of totals", choices={"keep": "keep", "drop": "drop"}),
    ReaderField("cumulative", "Counts by date", choices={"yes": "running totals", "no": "each date's own"}),
    ReaderField("decimal", "Decimal mark", choices={".": "point", ",": "comma"}),
    ReaderField("date_order", "Date order", choices={"dmy": "dmy", "mdy": "mdy", "ymd": "ymd"}),
    ReaderField("year", "Year of the dates", "2026"),
    ReaderField("encoding", "Encoding", "cp1250"),
    ReaderField("table", "Table", "a number, or all"),
    ReaderField("header_rows", "Header rows", "1"),
    ReaderField("blank_labels", "Blank labels", choices={"fill": "fill", "keep": "keep"}),
    ReaderField("comments", "Rows that start with #", choices={"skip": "skip", "keep": "keep"}),
    ReaderField("quotes", "Quotes", choices={"parse": "parse", "ignore": "ignore"}),
    ReaderField("missing_as_zero", "Count missing values as zero", is_checkbox=True),
    ReaderField("drop_missing", "Leave out rows with missing values", is_checkbox=True),
    ReaderField("drop_invalid", "Leave out rows with more successes than trials", is_checkbox=True),
    ReaderField("pad_rows", "Pad short rows with blank cells", is_checkbox=True),
    ReaderField("has_header", "The first row holds column names", is_checkbox=True),
)
# These must match the labels in static/index.html.
_LABELS = frozendict(
    {field.name: field.label for field in READER_FIELDS},
    sheet="Sheet",
    outcome="Outcome",
    success="Success is",
    frequency="Trials in each row",
    successes="Successes",
    trials="Trials",
    failures="Or failures",
    arm="Arm",
    arm_columns="A column per arm",
    name="Group",
    by="Item or stratum",
    over="Date",
)


def format_field(option: Option) -> str:
    """Spell `option` as a field of the picker."""
    label = _LABELS.get(option.name, option.name.replace("_", " ").capitalize())
    if option.value is True:
        return f'the option "{label}"'
    return f'the field "{label}"' if option.value is None else f"'{option.value}' in the field \"{label}\""

"""An uploaded file with the picker's fields, read with the same rules as the commands."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from betabayes.calculator.files.fields import READER_FIELDS, format_field
from betabayes.calculator.form import parse_count
from betabayes.core.errors import Option, OptionError, format_message
from betabayes.io.options import EACH_ROW, ReadOptions
from betabayes.io.preview import TablePreview, read_preview
from betabayes.io.report import describe_tally_size, format_read_notes
from betabayes.io.result import Tally
from betabayes.io.tally import tally_files
from betabayes.reporting.escaping import escape_control_characters, format_label

# By analysis, the reader's options that name its columns of labels.
LABEL_OPTIONS = frozendict(
    rate=(),
    compare=("arm",),
    monitor=("arm", "over"),
    paired=("arm", "by"),
    strata=("arm", "by"),
    rank=("name",),
)
_COUNT_OPTIONS = frozendict(
    outcomes=("outcome", "success", "frequency"),
    counts=("successes", "trials", "failures"),
    arm_columns=("success",),
)
_CHECKBOX_NAMES = frozenset(field.name for field in READER_FIELDS if field.is_checkbox)


@dataclass(frozen=True)
class Upload:
    """A temporary copy at `path`, and the picker's non-empty `fields`. "file" is the original name."""

    path: Path
    fields: Mapping[str, str]

    @property
    def file_name(self) -> str:
        return self.fields.get("file", "the file")

    @property
    def analysis(self) -> str:
        return self._get_choice("analysis", LABEL_OPTIONS)

    @property
    def layout(self) -> str:
        return self._get_choice("layout", _COUNT_OPTIONS)

    @cached_property
    def preview(self) -> TablePreview:
        names = ("sheet", "encoding", "quotes", "comments")
        return read_preview(self.path, ReadOptions(**self._parse_options(*names)))

    def collect_options(self) -> dict[str, Any]:
        """Return the reader's keywords. Raise `ValueError` if a required column is not selected."""
        names = [field.name for field in READER_FIELDS if field.name not in ("has_header", "cumulative")]
        label_names = LABEL_OPTIONS[self.analysis]
        options = self._parse_options(*_COUNT_OPTIONS[self.layout], *label_names, "sheet", *names)
        required_names = [name for name in label_names if name != "name"]
        if self.layout == "arm_columns":
            if self.analysis != "paired":
                raise ValueError('"A column per arm" needs the analysis "Compare arms on the same items"')
            options.pop("arm", None)
            options["arm_columns"], required_names = "*", ["by"]
        if not ReadOptions(**options).has_count_columns:
            raise ValueError(
                "select an outcome column, or a successes column with either a trials or a failures column"
            )
        for name in required_names:
            if name not in options:
                raise OptionError("select a column in ", Option(name))
        return options

    def build_read_options(self) -> ReadOptions:
        return ReadOptions(
            **{"name": EACH_ROW if self.analysis == "rank" else None, **self.collect_options()}
        )

    def tally_rows(self) -> Tally:
        if self.preview.lacks_header and "has_header" not in self.fields:
            raise OptionError(
                f"{self.path}: the first row looks like data, so it would be lost as a header; add a row of "
                "column names to the file, or else select ",
                Option("has_header", True),
            )
        return tally_files([self.path], self.build_read_options())

    def describe_tally(self, tally: Tally) -> str:
        size = describe_tally_size(tally.counts, tally.rows, "item" if self.analysis == "paired" else "group")
        return f"Read {size} from {format_label(self.file_name)}."

    def list_notes(self, tally: Tally) -> list[str]:
        return list(map(self.format_message, format_read_notes(tally.left_out, tally.notes, format_field)))

    def format_message(self, message: str | ValueError) -> str:
        """Spell options as fields, and substitute the file's name for the temporary path."""
        text = format_message(message, format_field).replace(str(self.path), format_label(self.file_name))
        return escape_control_characters(text)

    def _get_choice(self, name: str, choices: Mapping[str, object]) -> str:
        if (text := self.fields.get(name, "")) not in choices:
            raise ValueError(f"{name} must be one of {', '.join(choices)}, not '{format_label(text)}'")
        return text

    def _parse_options(self, *names: str) -> dict[str, Any]:
        options: dict[str, Any] = {name: self.fields[name] for name in names if name in self.fields}
        if "header_rows" in options:
            try:
                options["header_rows"] = parse_count(options["header_rows"])
            except ValueError as error:
                raise OptionError(Option("header_rows"), f" {error}") from None
        return options | dict.fromkeys(_CHECKBOX_NAMES & options.keys(), True)

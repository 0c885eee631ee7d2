"""The first rows of a file, before any column is selected."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from betabayes.io.options import ReadOptions
from betabayes.io.parsing.cells import format_cell, is_missing
from betabayes.io.parsing.header import SAMPLE_ROW_COUNT, is_comment, is_numeric_text, is_typed_text
from betabayes.io.sources.files import TableOrigin, read_tables
from betabayes.io.summary import Source
lazy from betabayes.io.sources import excel


@dataclass(frozen=True)
class TablePreview:
    """The header and first rows as text. `sheet` is one of `sheet_names`, or None outside a workbook."""

    names: list[str]
    rows: list[list[str]]
    sheet: str | None
    sheet_names: list[str]

    @cached_property
    def columns(self) -> dict[str, list[str]]:
        """The cells of each named column."""
        return {name: [row[index] for row in self.rows] for index, name in enumerate(self.names) if name}

    @property
    def lacks_header(self) -> bool:
        """Whether some name resembles the cells below it, and none is text above numbers or truth values."""
        has_data_name = False
        for name, cells in self.columns.items():
            values = [cell for cell in cells if not is_missing(cell)]
            is_typed = bool(values) and all(map(is_typed_text, values))
            if is_typed and not (is_missing(name) or is_typed_text(name)):
                return False
            has_data_name |= name in values or (is_typed and is_numeric_text(name))
        return has_data_name


def read_preview(path: Path, options: ReadOptions) -> TablePreview:
    """Read the header that the reader finds without column names, and the sampled rows below it."""

    def read_table(source: Source, origin: TableOrigin) -> TablePreview:
        names = source.header.names
        texts = (list(map(format_cell, row)) for row in source.header.sample[:SAMPLE_ROW_COUNT])
        rows = [(row + [""] * len(names))[: len(names)] for row in texts if any(row[1:] or row)]
        rows = [row for row in rows if not is_comment(row)] or rows
        return TablePreview(names, rows, origin.sheet, excel.list_sheet_names(path) if origin.sheet else [])

    [preview, *_], _ = read_tables([path], options, (), read_table)
    return preview

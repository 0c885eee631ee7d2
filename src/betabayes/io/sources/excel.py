"""The sheets of an Excel or OpenDocument workbook, as rows in memory."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from functools import reduce
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from betabayes.core.errors import Message, Option, add_error_prefix
from betabayes.io.options import SHEET_COLUMN, ReadOptions
from betabayes.io.parsing.cells import format_cell, format_name_list
from betabayes.io.parsing.header import (
    SAMPLE_ROW_COUNT,
    Header,
    count_matching_names,
    find_columns,
    find_header_row,
    validate_column_count,
)
from betabayes.io.sources.grid import GridFilter
from betabayes.io.summary import MemorySource
from betabayes.reporting.formatting import format_quantity

_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row\b(?=[^>]*\shidden="(?:1|true)")[^>]*?\sr="([0-9]+)"')
# Libraries such as openpyxl write formulas without a result. A result of "" has the attribute t="str".
_UNCALCULATED_CELL = re.compile(
    rb'<c r="([A-Z]+)([0-9]+)"(?: s="[0-9]+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


def open_sheets(
    file: IO[bytes], options: ReadOptions, required_names: Sequence[str]
) -> Iterator[tuple[str, MemorySource]]:
    """Yield the named sheets, or else the visible ones with the columns: all for @sheet, or the first."""
    try:
        workbook = CalamineWorkbook.from_filelike(file)
        with workbook:
            if requested_names := options.get_values("sheet"):
                names = dict.fromkeys(_find_sheet(workbook.sheet_names, name) for name in requested_names)
                sheets, notes = [_Sheet(workbook, name, required_names) for name in names], list[str]()
            else:
                sheets, notes = _select_sheets(workbook, options, required_names)
    except CalamineError as error:
        raise ValueError(f"is not a workbook that can be read ({error})") from error
    for sheet in sheets:
        xml = _read_sheet_xml(file, sheet.name)
        try:
            source = sheet.read_rows(options, required_names, xml)
        except ValueError as error:
            raise add_error_prefix(f"sheet {sheet.name!r}: ", error) from error
        if hidden_rows := sorted(set(map(int, _HIDDEN_ROW.findall(xml))).intersection(source.row_numbers)):
            rows = format_quantity(len(hidden_rows), "hidden row")
            source.notes.append(f"counted {rows}, starting with row {hidden_rows[0]}.")
        source.notes[:0], notes = notes, []
        yield sheet.name, source


def list_sheet_names(path: Path) -> list[str]:
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
        return [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]


class _Sheet:
    """A sheet's cells from its first used column, with merged cells copied down."""

    def __init__(self, workbook: CalamineWorkbook, name: str, required_names: Sequence[str]) -> None:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        validate_column_count(sheet.width)
        margin = sheet.start[1] if sheet.start else 0
        self.name, self._margin = name, margin
        self.rows: list[list[Any]] = [
            [cell.value if type(cell) is CellError else cell for cell in row[margin:]]
            for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
        ]
        self._copied_cells = []
        for (top, left), (bottom, _) in _get_merged_ranges(sheet):
            for row in range(top + 1, min(bottom + 1, len(self.rows))):
                if 0 <= (column := left - margin) < len(self.rows[row]):
                    self.rows[row][column] = self.rows[top][column]
                    self._copied_cells.append((row, column))
        is_empty = not any(map(any, self.rows))
        self._header_index = 0 if is_empty else find_header_row(self.rows, required_names)
        self.names = [] if is_empty else list(map(format_cell, self.rows[self._header_index]))
        self.match_count = count_matching_names(self.names, required_names) if self.names else -1

    def read_rows(self, options: ReadOptions, required_names: Sequence[str], xml: bytes) -> MemorySource:
        if not self.names:
            raise ValueError("is empty; it needs a header and rows of data")
        count_names = [name for arm in options.split_arms().values() for name in arm.count_columns]
        count_indices = {index for name in count_names for index in find_columns(self.names, name)}
        for row, column in self._copied_cells:
            if column in count_indices and any(map(str.isdigit, format_cell(self.rows[row][column]))):
                self.rows[row][column] = ""  # a merged count would be added once for each row
        body = self.rows[self._header_index + 1 :]
        grid = GridFilter(
            Header.from_sample(self.names, body[:SAMPLE_ROW_COUNT]), options, required_names, "row"
        )
        numbered_rows = list(grid.filter_rows(enumerate(body, self._header_index + 2)))
        rows, row_numbers = [row for _, row in numbered_rows], [number for number, _ in numbered_rows]
        if not options.drop_missing or options.missing_as_zero:
            self._reject_uncalculated_cells(xml, set(row_numbers), count_indices)
        header = Header.from_sample(self.names, rows[:SAMPLE_ROW_COUNT])
        return MemorySource(header, rows, row_numbers, "row", grid.collect_notes())

    def _reject_uncalculated_cells(self, xml: bytes, row_numbers: set[int], indices: set[int]) -> None:
        """Reject a formula without a stored result, which calamine returns as a blank."""
        for letters, number in _UNCALCULATED_CELL.findall(xml):
            index = (
                reduce(lambda total, letter: 26 * total + letter - ord("@"), letters, 0) - 1 - self._margin
            )
            if index in indices and int(number) in row_numbers:
                raise ValueError(
                    f"row {int(number)}: column {self.names[index]!r} holds a formula without a stored "
                    "result; open and save the workbook in a spreadsheet program to calculate it"
                )


def _get_merged_ranges(sheet: Any) -> Any:
    try:
        return sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # OpenDocument
        return ()


def _select_sheets(
    workbook: CalamineWorkbook, options: ReadOptions, required_names: Sequence[str]
) -> tuple[list[_Sheet], list[str]]:
    visible_names = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if not visible_names:
        raise ValueError("has no visible sheet")
    sheets = []
    for name in visible_names:
        sheets.append(_Sheet(workbook, name, required_names))
        if sheets[-1].match_count == len(required_names) and SHEET_COLUMN not in options.label_columns:
            break
    selected = [sheet for sheet in sheets if sheet.match_count == len(required_names)]
    selected = selected or [max(sheets, key=lambda sheet: sheet.match_count)]
    selected_names = [sheet.name for sheet in selected]
    other_names = [name for name in visible_names if name not in selected_names]
    choice = f"read the sheet {format_name_list(selected_names)} and not {format_name_list(other_names)}; "
    return selected, [Message(choice, "choose with ", Option("sheet"), ".")] if other_names else []


def _find_sheet(names: list[str], requested_name: str) -> str:
    choices = {str(number): name for number, name in enumerate(names, 1)}
    choices |= {name.strip().casefold(): name for name in names}
    if (name := choices.get(requested_name.strip().casefold())) is None:
        raise ValueError(f"no sheet is named {requested_name!r}; the sheets are {format_name_list(names)}")
    return name


def _read_sheet_xml(file: IO[bytes], sheet_name: str) -> bytes:
    """Return the XML of an .xlsx sheet, for what calamine does not expose. Other formats give b""."""
    if not zipfile.is_zipfile(file):
        return b""
    with zipfile.ZipFile(file) as archive:
        members = archive.namelist()
        if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"}.issubset(members):
            return b""
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        attributes = next((sheet.attrib for sheet in sheets if sheet.get("name") == sheet_name), {})
        identifiers = [value for key, value in attributes.items() if key.endswith("}id")]
        relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = tuple(
            item.get("Target", "").lstrip("/") for item in relationships if item.get("Id") in identifiers
        )
        return b"".join(archive.read(member) for member in members if member.endswith(targets))

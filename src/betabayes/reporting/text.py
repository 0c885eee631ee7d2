"""The plain-text renderer of a `Report`."""

import unicodedata
from collections.abc import Sequence

from betabayes.reporting.report import Report, Sparklines, Table

_BLOCKS = " ▁▂▃▄▅▆▇█"
_ASCII_BLOCKS = " ..::++##"


def render_text(report: Report, *, ascii_only: bool = False) -> str:
    """Render the sections, tables, sparklines and prose as blocks separated by blank lines."""
    preamble, paragraphs = report.split_paragraphs()
    blocks = [
        preamble,
        *([section.title, render_text(section, ascii_only=ascii_only)] for section in report.sections),
        *map(_render_table, report.tables),
        _render_sparklines(report.sparklines, _ASCII_BLOCKS if ascii_only else _BLOCKS),
        paragraphs,
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _render_table(table: Table) -> list[str]:
    padded = [_pad_cells([heading, *cells], align_right) for heading, cells, align_right in table.columns]
    lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    return [*lines, table.caption] if table.caption else lines


def _render_sparklines(sparklines: Sparklines | None, blocks: str) -> list[str]:
    if sparklines is None:
        return []
    labels, heights, low, high = sparklines
    lines = ["".join(blocks[round(height * (len(blocks) - 1))] for height in row) for row in heights]
    lines.append(f"{low} {'-' * (len(lines[0]) - len(low) - len(high) - 2)} {high}")
    return [f"{label}  {line}".rstrip() for label, line in zip(_pad_cells([*labels, ""]), lines, strict=True)]


def _pad_cells(cells: Sequence[str], align_right: bool = False) -> list[str]:
    """Pad `cells` with spaces to the largest display width among them."""
    max_width = max(map(_get_display_width, cells))
    padding = [" " * (max_width - _get_display_width(cell)) for cell in cells]
    return [pad + cell if align_right else cell + pad for cell, pad in zip(cells, padding, strict=True)]


def _get_display_width(text: str) -> int:
    visible_characters = (
        character for character in text if unicodedata.category(character) not in {"Mn", "Me", "Cf"}
    )
    return sum(
        2 if unicodedata.east_asian_width(character) in {"W", "F"} else 1 for character in visible_characters
    )

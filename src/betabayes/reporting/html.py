"""The HTML renderers of a `Report`: a notebook fragment and a standalone file. All text is escaped."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from importlib.resources import read_text

from betabayes.reporting.report import Report, Table

# Longer cells wrap, so that a long label does not push the numbers out of view.
_MAX_UNWRAPPED_LENGTH = 30
_WRAP_STYLE = ";white-space:normal;overflow-wrap:anywhere;min-width:9em"
_CONTENT_SECURITY_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_NARROW_SCREEN = "screen and (max-width: 40rem)"  # as in report.css
# On a narrow screen, each row of a table with more characters per line than this becomes a card.
_MAX_NARROW_TABLE_WIDTH = 44


def render_html(report: Report) -> str:
    """Render a fragment for notebooks. Its classes stop MathJax from parsing dollar signs in labels."""
    sections = "".join(
        f"<h4>{escape(section.title)}</h4>{render_html(section)}" for section in report.sections
    )
    tables = "".join(map(_render_table, report.tables))
    preamble, paragraphs = (
        "".join(f"<p>{escape(text)}</p>" for text in texts) for texts in report.split_paragraphs()
    )
    return f'<div class="tex2jax_ignore mathjax_ignore">{preamble}{sections}{tables}{paragraphs}</div>'


def render_html_file(report: Report, svg: bytes, narrow_svg: bytes, command: str) -> str:
    """Render a document that embeds the plot `svg`, runs no script and makes no request.

    `command` is the command line that reproduces the report. `narrow_svg` replaces `svg` on a phone.
    """
    stylesheet = read_text("betabayes.reporting", "report.css", encoding="utf-8")
    lines = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_CONTENT_SECURITY_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<title>{escape(report.title)}</title><link rel="icon" href="data:,"><style>{stylesheet}</style>',
        f"</head><body><main><h1>{escape(report.title)}</h1>",
        *(f'<p class="metric">{escape(text)}</p>' for text in report.describe_metric()),
        '<div class="lead">',
        *(f"<p>{escape(text)}</p>" for text in (*report.verdict, *report.headline)),
        "</div>",
        *(f'<p class="note">Note: {escape(note)}</p>' for note in report.notes),
        f'<picture><source media="{_NARROW_SCREEN}" srcset="{_encode_data_url(narrow_svg)}">',
        f'<img src="{_encode_data_url(svg)}" alt="A plot of the results on this page"></picture>',
        *(line for section in report.sections for line in _render_section(section)),
        *(f"<p>{escape(text)}</p>" for text in report.sentences),
        *map(_render_scrollable_table, report.tables),
        *(f"<p>{escape(text)}</p>" for text in report.messages),
        "</main><footer>",
        *([f"<p>Command: <code>{escape(command)}</code></p>"] if command else []),
        "Made with betabayes.</footer></body></html>\n",
    ]
    return "\n".join(lines)


def _encode_data_url(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"


def _render_section(section: Report) -> list[str]:
    return [
        f"<h2>{escape(section.title)}</h2>",
        *map(_render_scrollable_table, section.tables),
        *(f"<p>{escape(text)}</p>" for text in section.get_paragraphs()),
    ]


def _render_scrollable_table(table: Table) -> str:
    width = sum(max(map(len, [column.heading, *column.cells])) + 2 for column in table.columns)
    classes = "table wide" if width > _MAX_NARROW_TABLE_WIDTH else "table"
    return f'<div class="{classes}" tabindex="0">{_render_table(table)}</div>'


def _render_table(table: Table) -> str:
    alignments = ["right" if column.align_right else "left" for column in table.columns]

    def render_row(tag: str, cells: Sequence[str]) -> str:
        elements = (
            f'<{tag} data-heading="{escape(column.heading)}" '
            f'style="text-align:{alignment}{_WRAP_STYLE * (len(cell) > _MAX_UNWRAPPED_LENGTH)}">'
            f"{escape(cell)}</{tag}>"
            for column, alignment, cell in zip(table.columns, alignments, cells, strict=True)
        )
        return f"<tr>{''.join(elements)}</tr>"

    head = render_row("th", [column.heading for column in table.columns])
    rows = zip(*(column.cells for column in table.columns), strict=True)
    body = "".join(render_row("td", cells) for cells in rows)
    caption = f"<p>{escape(table.caption)}</p>" if table.caption else ""
    return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>{caption}"

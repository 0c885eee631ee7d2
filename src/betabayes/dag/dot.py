"""Generation of the DOT text of a graph."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from betabayes.dag.compiler.structure import Plate, Structure
from betabayes.dag.node_labels import format_plate_size, format_statement
from betabayes.reporting.escaping import escape_control_characters

_HEADER = (
    'graph [fontname="Helvetica", fontsize=11, labelloc=b, labeljust=r, pad=0.1, ranksep=0.45]',
    'node [fontname="Helvetica", fontsize=12, shape=ellipse, style=filled, fillcolor=white, margin=0.04]',
    'edge [color="#444444", arrowsize=0.8]',
)
_OBSERVED_FILL_COLOR = "#b9cfdd"
_UNDEFINED_STYLE = 'style=dashed, color="#888888", fontcolor="#666666"'


def generate_dot(structure: Structure, short_label: bool, wrap_width: int) -> str:
    """Return the DOT text. Node IDs are numbers, so user text appears only in quoted labels."""
    edges = structure.build_edges()
    members = (plate.members for plate in structure.plates)
    labels = dict.fromkeys(chain(structure.nodes, *edges, *members))
    ids = {label: f"n{index}" for index, label in enumerate(labels)}
    lines = {
        label: f"{ids[label]} [{_format_attributes(structure, label, short_label, wrap_width)}]"
        for label in labels
    }
    titles = {}
    for plate in structure.plates:
        label_suffix = "" if short_label or plate.label == plate.descr else f" {plate.label}"
        title = plate.descr + label_suffix + format_plate_size(structure, plate)
        titles[plate.label] = _quote_lines(_wrap_text(title, 2 * wrap_width))
    largest_first = sorted(structure.plates, key=lambda plate: -len(set(plate.members)))
    body = [*_HEADER, *_generate_clusters(lines, largest_first, titles, "cluster")]
    for (parent, child), extract in edges.items():
        body.append(f"{ids[parent]} -> {ids[child]}{' [style=dashed]' if extract else ''}")
    return "\n".join(["digraph {", *(f"  {line}" for line in body), "}\n"])


def _format_attributes(structure: Structure, label: str, short_label: bool, wrap_width: int) -> str:
    if (node := structure.nodes.get(label)) is None:  # referenced, but not defined
        return f"label={_quote_lines(_wrap_text(label, wrap_width))}, {_UNDEFINED_STYLE}"
    lines = _wrap_text(node.descr, wrap_width) if short_label or node.descr != node.label else []
    if not short_label:  # formulas wrap at twice the width
        lines += _wrap_text(format_statement(structure, node), 2 * wrap_width)
    attributes = [f"label={_quote_lines(lines)}"]
    if node.obs or node.data is not None:
        attributes.append(f'fillcolor="{_OBSERVED_FILL_COLOR}"')
    if node.det or (node.rhs and not node.rhs.family and not structure.get_bare_family(node)):
        attributes.append("peripheries=2")
    if node.dec:
        attributes.append("shape=box, margin=0.15")
    return ", ".join(attributes)


def _generate_clusters(
    lines: Mapping[str, str], plates: Sequence[Plate], titles: Mapping[str, str], name: str
) -> Iterator[str]:
    """Yield nested subgraphs. They cannot overlap, so a plate that crosses a larger one is split."""
    remaining = dict(lines)
    for index, plate in enumerate(plates):
        if members := {label: remaining.pop(label) for label in list(remaining) if label in plate.members}:
            yield f"subgraph {name}_{index} {{"
            yield f'  graph [label={titles[plate.label]}, style=rounded, color="#777777"]'
            nested = _generate_clusters(members, plates[index + 1 :], titles, f"{name}_{index}")
            yield from (f"  {line}" for line in nested)
            yield "}"
    yield from remaining.values()


def _wrap_text(text: str, width: int) -> list[str]:
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return [
        line for paragraph in text.split("\n") for line in wrapper.wrap(escape_control_characters(paragraph))
    ]


def _quote_lines(lines: Sequence[str]) -> str:
    """Return a DOT string. Graphviz expands backslashes and entities, and XML forbids U+FFFE and U+FFFF."""
    escapes = {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\ufffe": "\ufffd", "\uffff": "\ufffd"}
    return '"' + "\\n".join(line.translate(str.maketrans(escapes)) for line in lines) + '"'

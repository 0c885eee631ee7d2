"""The text of nodes and plates, shared by the diagram and the text report."""

import ast
import copy

from betabayes.dag.compiler.parser import iterate_references
from betabayes.dag.compiler.structure import Node, Plate, Structure

_MAX_STATEMENT_LENGTH = 400


def format_statement(structure: Structure, node: Node) -> str:
    """Return a statement such as 'y ~ bernoulli(theta[x])', including the implicit plate indices."""
    if node.rhs is None:
        return node.label
    rhs = copy.deepcopy(node.rhs)
    for reference in (reference for tree in rhs.get_formulas() for reference in iterate_references(tree)):
        if isinstance(reference.tree, ast.Name) and (
            index_labels := structure.get_index_labels(reference, node.label)
        ):
            reference.tree.id += f"[{','.join(index_labels)}]"
    text = ast.unparse(rhs.tree).replace(" ** ", "^").replace("1e309", "Inf")
    if len(text) > _MAX_STATEMENT_LENGTH:
        text = text[: _MAX_STATEMENT_LENGTH - 3] + "..."
    return f"{node.label} {'~' if rhs.family or structure.get_bare_family(node) else '='} {text}"


def format_plate_size(structure: Structure, plate: Plate) -> str:
    """Return a suffix such as ' [4]' with the level count or row count, or '' if neither is known."""
    if plate.data:
        return f" [{len(plate.data.levels):,}]"
    row_counts = [
        node.row_count for member in plate.members if (node := structure.nodes.get(member)) and node.row_count
    ]
    return f" [{max(row_counts):,}]" if row_counts else ""

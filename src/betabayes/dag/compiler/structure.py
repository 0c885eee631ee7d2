"""Nodes, edges and plates, with name resolution and dependency order. An incomplete graph is valid here."""

import ast
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from betabayes.dag.compiler.data import Factor
from betabayes.dag.compiler.errors import suggest_name
from betabayes.dag.compiler.families import FAMILIES
from betabayes.dag.compiler.parser import Reference, Rhs, get_subscripts, iterate_references


class Node(NamedTuple):
    """The validated arguments of `dag_node`."""

    descr: str
    label: str
    rhs: Rhs | None = None
    data: np.ndarray | Factor | None = None
    obs: bool = False
    extract: bool | None = None
    dec: bool = False
    det: bool = False

    @property
    def row_count(self) -> int | None:
        values = self.data.codes if isinstance(self.data, Factor) else self.data
        return None if values is None or not values.ndim else len(values)

    def iterate_references(self) -> Iterator[Reference]:
        for formula in self.rhs.get_formulas() if self.rhs else ():
            yield from iterate_references(formula)


class Edge(NamedTuple):
    """A directed edge. `parent` and `child` are node labels or descriptions."""

    parent: str
    child: str
    extract: bool | None = None


class Plate(NamedTuple):
    """The validated arguments of `dag_plate`. `members` are node labels or descriptions."""

    descr: str
    label: str
    members: tuple[str, ...]
    data: Factor | None


class Structure:
    """A graph whose node references are resolved to labels. Undefined names are kept unchanged."""

    def __init__(self, nodes: Sequence[Node], edges: Sequence[Edge], plates: Sequence[Plate]) -> None:
        self.nodes = {node.label: node for node in nodes}
        self._labels_by_description: dict[str, list[str]] = {}
        for node in nodes:
            self._labels_by_description.setdefault(node.descr, []).append(node.label)
        self.plates = [
            plate._replace(members=tuple(map(self._resolve_label, plate.members))) for plate in plates
        ]
        self._explicit_edges: dict[tuple[str, str], bool | None] = {}
        for edge in edges:
            endpoints = self._resolve_label(edge.parent), self._resolve_label(edge.child)
            if edge.extract is not None or endpoints not in self._explicit_edges:
                self._explicit_edges[endpoints] = edge.extract

    def _resolve_label(self, name: str) -> str:
        labels = self._labels_by_description.get(name, [])
        return labels[0] if name not in self.nodes and len(labels) == 1 else name

    def get_plates(self, label: str) -> list[Plate]:
        return [plate for plate in self.plates if label in plate.members]

    def get_index_node(self, plate: Plate) -> Node | None:
        """Return the node that has the label of `plate` and gives each row's level, if there is one."""
        node = self.nodes.get(plate.label)
        if plate.data is None or node is None or node.data is None:
            return None
        return node if node.rhs is None or node.rhs.family == "categorical" else None

    def get_extract(self, parent: str, child: str) -> bool | None:
        """Return True if `child` indexes `parent`, False if it reads all values, or None if unspecified."""
        explicit_extract = self._explicit_edges.get((parent, child))
        return (
            self.nodes[parent].extract
            if explicit_extract is None and parent in self.nodes
            else explicit_extract
        )

    def get_index_labels(self, reference: Reference, child: str) -> list[str]:
        """Return the labels of the plates by which `child` indexes `reference`."""
        if isinstance(reference.tree, ast.Subscript):
            return [key.id for key in get_subscripts(reference.tree) if isinstance(key, ast.Name)]
        extract = self.get_extract(reference.label, child)
        if extract is False or (extract is None and reference.is_reduced):
            return []
        return [
            plate.label
            for plate in self.get_plates(reference.label)
            if plate.data and child not in plate.members and (extract or self.get_index_node(plate))
        ]

    def get_bare_family(self, node: Node) -> str | None:
        """Return the family name if the rhs of `node` is that name alone, without arguments."""
        match node.rhs:
            case Rhs(ast.Name(name)) if name in FAMILIES and (name == node.label or name not in self.nodes):
                return name
        return None

    def build_edges(self) -> dict[tuple[str, str], bool]:
        """Map each (parent, child) pair to whether the child indexes the parent."""
        edges = {endpoints: bool(extract) for endpoints, extract in self._explicit_edges.items()}
        for child, node in self.nodes.items():
            for reference in () if self.get_bare_family(node) else node.iterate_references():
                index_labels = self.get_index_labels(reference, child)
                endpoints = reference.label, child
                edges[endpoints] = edges.get(endpoints, False) or bool(index_labels)
                for index in index_labels:
                    if index in self.nodes and index != child:
                        edges.setdefault((index, child), False)
        return edges

    def sort_topologically(self) -> list[Node]:
        """Return the nodes with parents first. Raise `ValueError` for an undefined name or a cycle."""
        sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(self.nodes, ()))
        for parent, child in self.build_edges():
            self._check_defined(parent, f"node {child!r}")
            self._check_defined(child, f"node {parent!r}")
            sorter.add(child, parent)
        for plate in self.plates:
            for member in plate.members:
                self._check_defined(member, f"plate {plate.label!r}")
        try:
            return [self.nodes[label] for label in sorter.static_order()]
        except CycleError as error:
            path = " -> ".join(map(repr, error.args[1]))
            raise ValueError(
                f"node {error.args[1][0]!r}: it depends on itself, by the cycle {path}"
            ) from None

    def _check_defined(self, name: str, context: str) -> None:
        if name in self.nodes:
            return
        if labels := self._labels_by_description.get(name):
            raise ValueError(f"{context}: write {' or '.join(map(repr, labels))} for {name!r}")
        hint = suggest_name(name, self.nodes) or suggest_name(name, self._labels_by_description)
        raise ValueError(f"{context}: there is no node {name!r}{hint}")

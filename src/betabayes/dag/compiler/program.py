"""Compilation of a graph into topologically sorted steps, the input of every inference method."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from math import prod

import numpy as np

from betabayes.dag.compiler.ast_utils import SymbolTable, fill_template, find_names
from betabayes.dag.compiler.axes import (
    Axis,
    AxisTuple,
    build_plate_axis,
    build_row_axis,
    describe_axes,
    find_alignment_indices,
    get_shape,
    require_sorted_levels,
)
from betabayes.dag.compiler.data import Factor
from betabayes.dag.compiler.distribution import Distribution, build_distribution
from betabayes.dag.compiler.errors import prefix_errors
from betabayes.dag.compiler.expressions import Parent, Term, Translator
from betabayes.dag.compiler.families import FAMILIES
from betabayes.dag.compiler.parser import Rhs
from betabayes.dag.compiler.structure import Node, Plate, Structure

MAX_CELLS = 100_000_000  # per unobserved node; crossed plates can make one far larger than the data


@dataclass(frozen=True)
class Step:
    """A compiled node, with either a `distribution` or a `formula`."""

    node: Node
    variable: str
    batch_axes: AxisTuple
    event_shape: tuple[int, ...]
    distribution: Distribution | None = None
    formula: ast.expr | None = None

    @property
    def label(self) -> str:
        return self.node.label

    @property
    def is_observed(self) -> bool:
        return self.node.data is not None

    @property
    def is_latent(self) -> bool:
        return self.distribution is not None and not self.is_observed

    @property
    def axes(self) -> AxisTuple:
        return (*self.batch_axes, *map(Axis, self.event_shape))

    @property
    def shape(self) -> tuple[int, ...]:
        return get_shape(self.batch_axes) + self.event_shape

    def build_expanded_distribution(self) -> ast.expr:
        """Return the NumPyro expression of `distribution`, expanded to the node's shape."""
        assert self.distribution is not None
        batch_shape = self.shape[: len(self.shape) - self.distribution.family.support.rank]
        tree = self.distribution.tree
        return fill_template(f"base.expand({batch_shape})", base=tree) if batch_shape else tree


@dataclass(frozen=True)
class Program:
    """A compiled graph. `steps` are in topological order."""

    steps: tuple[Step, ...]
    unobserved: tuple[Step, ...]  # in insertion order
    symbols: SymbolTable
    covariates: dict[str, tuple[str, AxisTuple]]  # label -> (variable, axes)

    def validate_for_inference(self) -> None:
        """Raise `ValueError` unless there is a latent node and no latent value is used as an integer."""
        if not any(step.is_latent for step in self.steps):
            raise ValueError("the graph has nothing to infer: add a node with a distribution and no data")
        for step in self.steps:
            if step.distribution is None:
                continue
            if step.is_latent and step.distribution.family.support.is_integer:
                raise ValueError(
                    f"node {step.label!r}: {step.distribution.name} is discrete, so it cannot be unobserved;"
                    " give it data, or simulate the graph with prior_predictive()"
                )
            for key, term in step.distribution.arguments.items():
                if step.distribution.family.parameters[key].is_integer and not term.is_constant:
                    raise ValueError(
                        f"node {step.label!r}: {key} must be an integer or data, not a latent value"
                    )


def find_ancestors(steps: Sequence[Step], variables: set[str]) -> list[Step]:
    """Return the unobserved `steps` that define `variables` or their formulas' inputs, parents first."""
    required = set(variables)
    for step in reversed(steps):
        if step.formula and step.variable in required:
            required |= find_names(step.formula)
    return [step for step in steps if step.variable in required and not step.is_observed]


def compile_graph(structure: Structure) -> Program:
    """Validate and compile `structure`. Each `ValueError` names a node or plate."""
    compiler = _Compiler(structure)
    for node in compiler.order:
        with prefix_errors("node", node.label):
            compiler.add_node(node)
    steps = compiler.steps
    unobserved = tuple(steps[label] for label, node in structure.nodes.items() if node.data is None)
    return Program(tuple(steps.values()), unobserved, compiler.symbols, compiler.covariates)


class _Compiler:
    def __init__(self, structure: Structure) -> None:
        self.structure, self.order = structure, structure.sort_topologically()
        self.symbols = SymbolTable(structure.nodes)
        self.parents: dict[str, Parent] = {}
        self.steps: dict[str, Step] = {}
        self.covariates: dict[str, tuple[str, AxisTuple]] = {}
        self.axes: dict[str, Axis | None] = {}
        for plate in structure.plates:
            with prefix_errors("plate", plate.label):
                self.axes[plate.label] = self._build_axis(plate)

    def _build_axis(self, plate: Plate) -> Axis | None:
        """Return the axis of `plate`. Without plate data, it spans the rows of the observed members."""
        if plate.data:
            return build_plate_axis(plate, plate.data, self.structure.get_index_node(plate))
        members = filter(_has_row_axis, (self.structure.nodes[member] for member in plate.members))
        row_counts = {node.label: node.row_count for node in members if node.row_count is not None}
        return build_row_axis(row_counts) if row_counts else None

    def add_node(self, node: Node) -> None:
        if family := self.structure.get_bare_family(node):
            raise ValueError(
                f"rhs must include the parameters of {family}({', '.join(FAMILIES[family].parameters)})"
            )
        if node.rhs and not node.rhs.family and node.data is not None:
            raise ValueError("it has both a formula and data; with data, rhs must be a distribution")
        node_axes = tuple(
            axis for plate in self.structure.get_plates(node.label) if (axis := self.axes[plate.label])
        )
        plates = tuple(axis for axis in node_axes if axis.plate)
        translator = Translator(self.structure, self.symbols, self.parents, node.label, plates)
        variable = self.symbols.allocate_name(node.label, is_label=True)
        data = None if node.data is None else self._register_data(node, node.data, variable, node_axes)
        if node.rhs is None:
            if node.data is None:
                raise ValueError("rhs and data are both None; pass one of them to dag_node()")
            if data:
                self.parents[node.label] = data
                self.covariates[node.label] = variable, data.axes + tuple(map(Axis, data.term.event_shape))
            return
        if node.rhs.family:
            step, term = self._compile_distribution(node, node.rhs, variable, node_axes, translator, data)
        else:
            step, term = self._compile_formula(node, node.rhs.tree, variable, node_axes, translator)
        if not step.is_observed and prod(step.shape) > MAX_CELLS:
            raise ValueError(f"it must have at most {MAX_CELLS:,} values, not {prod(step.shape):,}")
        self.steps[node.label] = step
        self.parents[node.label] = Parent(node.label, term, step.batch_axes)

    def _register_data(
        self, node: Node, data: np.ndarray | Factor, variable: str, node_axes: AxisTuple
    ) -> Parent | None:
        """Register `data` under `variable`. Return None for labels, which can only be an index."""
        family = node.rhs.family if node.rhs else None
        if isinstance(data, Factor):
            if (numbers := _encode_categories(data, family)) is None:
                return None
            data = numbers
        if not data.size:
            raise ValueError("data is empty; omit the node to get the prior")
        rank = FAMILIES[family].support.rank if family else 0
        if data.ndim < rank:
            raise ValueError(
                f"data for {family} must be {FAMILIES[str(family)].support.description}, or rows of them"
            )
        if not _has_row_axis(node) and not family and data.ndim == 1:
            data = data.reshape(())  # broadcast, as in R
        axes: AxisTuple = (Axis(len(data)),) if data.ndim > rank else ()
        plates = tuple(axis for axis in node_axes if axis.plate and axis.plate != node.label)
        matches_plates = data.shape[: data.ndim - rank][: len(plates)] == get_shape(plates)
        is_grid = matches_plates and len(plates) > 1  # takes precedence over reading the first axis as rows
        if is_grid or (axes and not all(len(data) in plate.codes for plate in plates)):
            if not matches_plates:
                raise ValueError(
                    f"unequal lengths: it has {describe_axes(axes)}, but is on {describe_axes(plates)}"
                )
            for plate in plates:
                require_sorted_levels(plate)
            axes = plates
        elif axes and plates == node_axes and plates and not family:
            row_indices = find_alignment_indices(axes[0], plates, data, has_solid_edge=False)
            if row_indices is not None:  # a per-level covariate, repeated on each row of the level
                data, axes = data[np.broadcast_to(row_indices, get_shape(plates))], plates
        self.symbols.data[variable] = data
        term = Term(ast.Name(variable), get_shape(axes), data.shape[len(axes) :])
        return Parent(node.label, term, axes)

    def _compile_formula(
        self, node: Node, tree: ast.expr, variable: str, node_axes: AxisTuple, translator: Translator
    ) -> tuple[Step, Term]:
        parents = translator.find_parents(tree)
        if not any(parent.axes for parent in parents):
            node_axes = translator.plates
        axes = translator.infer_batch_axes(parents, node_axes)
        term = translator.translate(tree, axes).align_vector(axes)
        if term.batch_shape != get_shape(axes):
            broadcast = fill_template(f"a + zeros({get_shape(axes) + term.event_shape})", a=term.tree)
            term = replace(term, tree=broadcast, batch_shape=get_shape(axes), log_odds=None)
        if term.is_constant:
            value = self.symbols.data[variable] = self.symbols.evaluate_constant(term.tree)
            if not np.isfinite(value).all():
                raise ValueError(
                    f"its formula gives {value[~np.isfinite(value)].flat[0]}, not a finite number"
                )
        step = Step(node, variable, axes, term.event_shape, formula=term.tree)
        return step, replace(term, tree=ast.Name(variable))

    def _compile_distribution(
        self,
        node: Node,
        rhs: Rhs,
        variable: str,
        node_axes: AxisTuple,
        translator: Translator,
        data: Parent | None,
    ) -> tuple[Step, Term]:
        name = str(rhs.family)
        ranks = {key: domain.rank for key, domain in FAMILIES[name].parameters.items() if domain.rank}
        vectors = {
            key: translator.translate_vector(f"{key} of {name}", rhs.arguments[key], ranks[key])
            for key in ranks
        }
        if data:
            axes = data.axes
        else:
            for plate in self.structure.get_plates(node.label):
                if self.axes[plate.label] is None:
                    raise ValueError(f"plate {plate.label!r} has no data and no observed node, so no size")
            scalars = [*(tree for key, tree in rhs.arguments.items() if key not in ranks), *rhs.truncation]
            parents = [*vectors.values(), *chain.from_iterable(map(translator.find_parents, scalars))]
            axes = translator.infer_batch_axes(parents, node_axes, may_use_rows=False)
        arguments = {
            key: translator.align_parent(vectors[key], axes)
            if key in ranks
            else translator.translate(tree, axes)
            for key, tree in rhs.arguments.items()
        }
        if isinstance(node.data, Factor) and name == "categorical":
            level_count, category_count = len(node.data.levels), arguments["prob"].event_shape[0]
            if level_count != category_count:
                raise ValueError(
                    f"unequal lengths: data has {level_count} labels, but prob has {category_count} elements"
                )
        truncation = [translator.translate(tree, axes) for tree in rhs.truncation]
        observed = data.term if data else None
        distribution = build_distribution(name, arguments, truncation, axes, observed, self.symbols)
        step = Step(node, variable, axes, distribution.event_shape, distribution)
        term = Term(ast.Name(variable), get_shape(axes), step.event_shape, is_constant=False)
        return step, observed or replace(term, bounds=distribution.bounds, source_label=node.label)


def _has_row_axis(node: Node) -> bool:
    """Return whether the first axis of `node.data` spans rows, not one vector or one scalar."""
    if node.rhs is None or node.rhs.family is None:
        return node.row_count != 1
    return not isinstance(node.data, np.ndarray) or node.data.ndim > FAMILIES[node.rhs.family].support.rank


def _encode_categories(factor: Factor, family: str | None) -> np.ndarray | None:
    """Return `factor` as categories numbered from 1 in sorted order, or None if `family` is None."""
    if family == "categorical":
        return factor.codes.astype(int) + 1
    if family:
        raise ValueError(f"data for {family} must be numbers, not labels such as {factor.levels[-1]!r}")
    return None

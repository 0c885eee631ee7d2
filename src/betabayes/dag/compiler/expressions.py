"""Translation of a node's formulas into array expressions, with each parent aligned to the node's axes.

Arrays have batch axes (plates or rows) first, then event axes (of a vector or matrix). Axes are counted from
the left, so that the same expression applies to arrays with a trailing axis of draws.
"""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import batched
from math import inf

import numpy as np

from betabayes.dag.compiler import parser
from betabayes.dag.compiler.ast_utils import SymbolTable, build_number, fill_template
from betabayes.dag.compiler.axes import (
    Axis,
    AxisTuple,
    build_row_axis,
    describe_axes,
    find_alignment_indices,
    find_level_codes,
    get_shape,
    require_sorted_levels,
)
from betabayes.dag.compiler.data import format_level
from betabayes.dag.compiler.errors import suggest_name
from betabayes.dag.compiler.structure import Node, Structure

_FUNCTION_NAMES = {"ilogit": "expit", "logit": "logit"}  # the others have NumPy's names
_PAIRWISE_TEMPLATES = {
    "sum": "a + b",
    "mean": "a + b",
    "min": "jnp.minimum(a, b)",
    "max": "jnp.maximum(a, b)",
}
_FUNCTION_BOUNDS = {"exp": (0.0, inf), "sqrt": (0.0, inf), "abs": (0.0, inf), "ilogit": (0.0, 1.0)}


@dataclass(frozen=True)
class Term:
    """An array expression with its shape and the properties known at compile time."""

    tree: ast.expr
    batch_shape: tuple[int, ...] = ()  # empty, or the size or 1 for each batch axis
    event_shape: tuple[int, ...] = ()
    is_constant: bool = True  # depends only on data
    bounds: tuple[float, float] = (-inf, inf)  # contain all values
    source_label: str | None = None  # the latent node whose values these are, unchanged
    log_odds: ast.expr | None = None  # z, if this is ilogit(z)

    def apply_index(
        self, index: ast.expr, batch_shape: tuple[int, ...], event_shape: tuple[int, ...]
    ) -> Term:
        log_odds = self.log_odds and ast.Subscript(self.log_odds, index)
        tree = ast.Subscript(self.tree, index)
        return replace(self, tree=tree, batch_shape=batch_shape, event_shape=event_shape, log_odds=log_odds)

    def align_vector(self, batch_axes: AxisTuple) -> Term:
        """Convert an unbatched vector of the batch shape to one value per cell, as R does."""
        if not batch_axes or self.batch_shape or self.event_shape != get_shape(batch_axes):
            return self
        for axis in batch_axes:
            if axis.size in axis.plate_codes:  # the vector could also follow the rows of the plate's data
                require_sorted_levels(axis)
        return replace(self, batch_shape=self.event_shape, event_shape=())

    def expand_event(self, rank: int) -> Term:
        """Insert axes of length 1, so that the term broadcasts with an event of this `rank`."""
        missing_rank = rank - len(self.event_shape)
        if missing_rank <= 0 or not self.batch_shape:
            return self
        index = ast.Tuple([*[ast.Slice()] * len(self.batch_shape), *[ast.Constant(None)] * missing_rank])
        return self.apply_index(index, self.batch_shape, (1,) * missing_rank + self.event_shape)


@dataclass(frozen=True)
class Parent:
    """A referenced value on its own `axes`. A solid edge (extract=False) passes all values, unindexed."""

    label: str
    term: Term
    axes: AxisTuple
    is_indexed: bool = False
    has_solid_edge: bool = False


class Translator:
    """Translates the formulas of the node `label`, whose plates have the axes `plates`."""

    def __init__(
        self,
        structure: Structure,
        symbols: SymbolTable,
        parents: Mapping[str, Parent],
        label: str,
        plates: AxisTuple,
    ) -> None:
        self.structure, self.symbols, self.parents = structure, symbols, parents
        self.label, self.plates = label, plates

    # Axis inference

    def find_parents(self, tree: ast.expr, is_reduced: bool = False) -> list[Parent]:
        """Return the parents that `tree` references outside any reduction."""
        unreduced = [reference for reference in parser.iterate_references(tree) if not reference.is_reduced]
        return [self._resolve_parent(reference._replace(is_reduced=is_reduced)) for reference in unreduced]

    def infer_batch_axes(
        self, parents: Sequence[Parent], node_axes: AxisTuple = (), may_use_rows: bool = True
    ) -> AxisTuple:
        """Return `node_axes` if `parents` align with them, or else a row axis or the parents' plates."""
        axes = [axis for parent in parents for axis in parent.axes]
        row_axes = [axis for axis in (*node_axes, *axes) if not axis.plate]
        if node_axes and all(axis.plate for axis in node_axes):
            solid_axes = [
                axis for parent in parents if parent.has_solid_edge for axis in parent.axes if axis.plate
            ]
            batch_axes = tuple(dict.fromkeys([*node_axes, *solid_axes]))
            if not may_use_rows or all(
                self._find_indices(parent, batch_axes) is not None for parent in parents
            ):
                return batch_axes
        indexed_axes = [axis for parent in parents if parent.is_indexed for axis in parent.axes]
        row_axes += [Axis(next(iter(axis.codes))) for axis in indexed_axes if axis.plate]
        if not row_axes:
            return tuple(dict.fromkeys([*node_axes, *axes]))
        row_axis = row_axes[0]
        return (row_axis, *(axis for axis in node_axes if axis.plate and row_axis.size not in axis.codes))

    def align_parent(self, parent: Parent, batch_axes: AxisTuple) -> Term:
        if parent.axes in ((), batch_axes):
            return parent.term
        indices = self._find_indices(parent, batch_axes)
        if indices is None:
            raise ValueError(self._describe_mismatch(parent, batch_axes))
        name_hints = (axis.plate or "row" for axis in parent.axes)
        index_names: list[ast.expr] = [
            self.symbols.add_index(*pair) for pair in zip(name_hints, indices, strict=True)
        ]
        batch_shape = np.broadcast_shapes(*(index.shape for index in indices))
        return parent.term.apply_index(_build_index(index_names), batch_shape, parent.term.event_shape)

    def _find_indices(self, parent: Parent, batch_axes: AxisTuple) -> list[np.ndarray] | None:
        is_data_column = parent.term.is_constant and len(parent.axes) == 1 and not parent.axes[0].plate
        parent_data = self.symbols.evaluate_constant(parent.term.tree) if is_data_column else None
        indices = [
            find_alignment_indices(axis, batch_axes, parent_data, parent.has_solid_edge)
            for axis in parent.axes
        ]
        return None if any(index is None for index in indices) else [np.asarray(index) for index in indices]

    def _describe_mismatch(self, parent: Parent, axes: AxisTuple) -> str:
        description = f"it has {describe_axes(axes)}, but {parent.label!r} has {describe_axes(parent.axes)}"
        lengths = [
            {row_count for axis in side_axes for row_count in axis.codes or [axis.size]}
            for side_axes in (axes, parent.axes)
        ]
        if parent.has_solid_edge:
            return f"{description} and is not indexed (extract=False); use extract=None, or its sum or mean"
        if lengths[0] & lengths[1]:
            return f"{description} and varies within a level; put both on the same plates"
        return f"unequal lengths: {description}"

    def _resolve_parent(self, reference: parser.Reference) -> Parent:
        if reference.label not in self.parents:
            raise ValueError(
                f"{reference.label!r} contains labels, not numbers; use it as the data of a plate"
            )
        is_indexed = bool(self.structure.get_index_labels(reference, self.label))
        has_solid_edge = not is_indexed and self.structure.get_extract(reference.label, self.label) is False
        parent = replace(self.parents[reference.label], is_indexed=is_indexed, has_solid_edge=has_solid_edge)
        keys = parser.get_subscripts(reference.tree)
        if any(map(self._is_other_column, keys)):
            return self._gather_rows(parent, keys)
        return _apply_subscripts(parent, keys) if keys else parent

    def _is_other_column(self, key: ast.expr) -> bool:
        """Return whether the subscript `key` names a node other than a plate's index node."""
        if not isinstance(key, ast.Name) or key.id == self.label or key.id not in self.structure.nodes:
            return False
        plates = (plate for plate in self.structure.plates if plate.label == key.id)
        return not any(map(self.structure.get_index_node, plates))

    def _gather_rows(self, parent: Parent, keys: list[ast.expr]) -> Parent:
        """Translate `skill[home]`: for each row of node `home`, the value of `skill` at that row's level."""
        axes = (*parent.axes, *map(Axis, parent.term.event_shape))
        if not len(parent.axes) <= len(keys) <= len(axes):
            raise ValueError(f"{parent.label!r} has {describe_axes(axes)}, and takes a subscript for each")
        index: list[ast.expr] = []
        row_counts: dict[str, int] = {}
        for key, axis in zip(keys, axes, strict=False):
            if isinstance(key, ast.Name):
                codes = find_level_codes(self._get_data_node(key.id, axis), axis)
                row_counts[key.id] = len(codes)
                index.append(self.symbols.add_index(key.id, codes))
            else:
                index.append(_build_level_index(parent, key, axis))
        batch_axes = (build_row_axis(row_counts),)
        term = parent.term.apply_index(
            _build_index(index), get_shape(batch_axes), get_shape(axes[len(keys) :])
        )
        return replace(parent, term=term, axes=batch_axes)

    def _get_data_node(self, label: str, axis: Axis) -> Node:
        node = self.structure.nodes.get(label)
        if node is None or node.data is None:
            raise ValueError(f"{label!r} cannot index {axis}, because it is not a node with data")
        return node

    # Expressions

    def translate(
        self, tree: ast.expr, axes: AxisTuple, is_reduced: bool = False, in_vector: bool = False
    ) -> Term:
        match tree:
            case ast.Constant(int(value) | float(value)):
                return Term(build_number(value))
            case ast.Name(label) | ast.Subscript(ast.Name(label)):
                parent = self._resolve_parent(parser.Reference(label, tree, is_reduced))
                return self.align_parent(parent, axes)
            case ast.Call(_, [argument]) if parser.is_reduction(tree):
                parent = self._translate_reduction(parser.get_function_name(tree), argument)
                return self.align_parent(parent, axes)
        if (log_odds := _match_expanded_ilogit(tree)) is not None:
            return self.translate(ast.Call(ast.Name("ilogit"), [log_odds], []), axes, is_reduced, in_vector)
        terms = [
            self.translate(operand, axes, is_reduced, in_vector) for operand in parser.get_operands(tree)
        ]
        if isinstance(tree, ast.List):
            if len({term.event_shape for term in terms}) > 1:
                raise ValueError(
                    "unequal lengths: vector elements must be scalars, and matrix rows of equal length"
                )
        elif any(term.batch_shape and not term.event_shape for term in terms):
            terms = [_align_operand(term, axes, in_vector) for term in terms]
        event_shape = broadcast_event_shapes(terms)
        trees = [term.expand_event(len(event_shape)).tree for term in terms]
        batch_shape = np.broadcast_shapes(*(term.batch_shape for term in terms))
        is_constant = all(term.is_constant for term in terms)
        combined = _apply_operation(tree, trees, Term(tree, batch_shape, event_shape, is_constant))
        if all(map(_is_number, trees)) and not combined.event_shape:  # Python floats would raise at 1 / 0
            return Term(build_number(float(self.symbols.evaluate_constant(combined.tree))))
        return combined

    def translate_vector(self, name: str, tree: ast.expr, rank: int) -> Parent:
        """Translate a vector or matrix parameter. An unindexed plate or column can supply its event axes."""
        parents = self.find_parents(tree)
        event_rank = max([len(parent.term.event_shape) for parent in parents] + [_compute_list_depth(tree)])
        parents = parents if event_rank >= rank else self.find_parents(tree, is_reduced=True)
        axes = self._sort_axes(
            self.infer_batch_axes([replace(parent, is_indexed=False) for parent in parents])
        )
        term = self.translate(tree, axes, is_reduced=True, in_vector=True)
        batch_rank = len(axes) + len(term.event_shape) - rank
        if not 0 <= batch_rank <= len(axes):
            raise ValueError(f"{name} must be {'a vector, such as c(1, 2)' if rank == 1 else 'a matrix'}")
        term = replace(
            term,
            batch_shape=term.batch_shape[:batch_rank],
            event_shape=term.batch_shape[batch_rank:] + term.event_shape,
        )
        label = parents[0].label if parents else name
        return Parent(label, term, axes[:batch_rank], any(parent.is_indexed for parent in parents))

    def _sort_axes(self, axes: AxisTuple) -> AxisTuple:
        """Move the axes of the node's own plates to the front."""
        return tuple(sorted(axes, key=lambda axis: axis not in self.plates))

    def _translate_reduction(self, function: str, argument: ast.expr) -> Parent:
        """Reduce over all axes except the node's plates, or over those if there is no other axis."""
        axes = self._sort_axes(self.infer_batch_axes(self.find_parents(argument, is_reduced=True)))
        term = self.translate(argument, axes, is_reduced=True)
        rank = len(axes) + len(term.event_shape)
        kept_axes = tuple(axis for axis in axes if axis in self.plates)
        kept_axes = kept_axes if len(kept_axes) < rank else ()
        tree = fill_template(f"jnp.{function}(a, axis={tuple(range(len(kept_axes), rank))})", a=term.tree)
        term = Term(tree if rank else term.tree, get_shape(kept_axes), is_constant=term.is_constant)
        return Parent(function, term, kept_axes)


def broadcast_event_shapes(terms: Sequence[Term]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*(term.event_shape for term in terms))
    except ValueError:
        shapes = " and ".join(" by ".join(map(str, term.event_shape)) for term in terms if term.event_shape)
        raise ValueError(f"unequal lengths: it combines vectors of {shapes}") from None


def _align_operand(term: Term, axes: AxisTuple, in_vector: bool) -> Term:
    """Align an operand with a batched one. Only a vector parameter may form their outer product."""
    if in_vector and any(axis.plate for axis in axes):
        return term
    term = term.align_vector(axes)
    if term.event_shape and not term.batch_shape and not in_vector:
        raise ValueError(
            f"unequal lengths: it combines a vector of {term.event_shape[0]} with {describe_axes(axes)}"
        )
    return term


def _apply_operation(tree: ast.expr, operand_trees: list[ast.expr], result: Term) -> Term:
    """Apply the root operation of `tree` to `operand_trees`, and store it in a copy of `result`."""
    match tree:
        case ast.BinOp(_, operator, _):
            return replace(result, tree=ast.BinOp(operand_trees[0], operator, operand_trees[1]))
        case ast.UnaryOp(operator, _):
            return replace(result, tree=ast.UnaryOp(operator, operand_trees[0]))
        case ast.Call(ast.Name(name)) if name in _PAIRWISE_TEMPLATES:
            total = _reduce_pairwise(_PAIRWISE_TEMPLATES[name], operand_trees)
            if name == "mean":
                total = ast.BinOp(total, ast.Div(), build_number(len(operand_trees)))
            return replace(result, tree=total)
        case ast.Call(ast.Name(name)):
            call = fill_template(f"{_FUNCTION_NAMES.get(name, f'jnp.{name}')}(a)", a=operand_trees[0])
            log_odds = operand_trees[0] if name == "ilogit" else None
            bounds = _FUNCTION_BOUNDS.get(name, result.bounds)
            return replace(result, tree=call, bounds=bounds, log_odds=log_odds)
    if all(map(_is_number, operand_trees)):
        stacked = fill_template("jnp.array(elements)", elements=ast.List(operand_trees))
    else:
        broadcast = ast.Call(fill_template("jnp.broadcast_arrays"), operand_trees, [])
        stacked = fill_template(f"jnp.stack(elements, axis={len(result.batch_shape)})", elements=broadcast)
    return replace(result, tree=stacked, event_shape=(len(operand_trees), *result.event_shape))


def _reduce_pairwise(template: str, trees: list[ast.expr]) -> ast.expr:
    """Combine `trees` pairwise with `template`, so that the depth is logarithmic in their number."""
    while len(trees) > 1:
        pairs = batched(trees, 2, strict=False)
        trees = [reduce(lambda a, b: fill_template(template, a=a, b=b), pair) for pair in pairs]
    return trees[0]


def _is_number(tree: ast.expr) -> bool:
    return isinstance(tree.operand if isinstance(tree, ast.UnaryOp) else tree, ast.Constant)


def _build_index(indices: list[ast.expr]) -> ast.expr:
    return indices[0] if len(indices) == 1 else ast.Tuple(indices)


def _compute_list_depth(tree: ast.expr) -> int:
    return isinstance(tree, ast.List) + max(map(_compute_list_depth, parser.get_operands(tree)), default=0)


def _match_expanded_ilogit(tree: ast.expr) -> ast.expr | None:
    """Return z if `tree` is 1 / (1 + exp(-z)), whose gradient overflows in that form."""
    match tree:
        case ast.BinOp(
            ast.Constant(1),
            ast.Div(),
            ast.BinOp(ast.Constant(1), ast.Add(), ast.Call(ast.Name("exp"), [ast.UnaryOp(ast.USub(), z)])),
        ):
            return z
    return None


def _build_level_index(parent: Parent, key: ast.expr, axis: Axis) -> ast.expr:
    assert isinstance(key, ast.Constant)
    level = format_level(key.value)
    if level not in axis.levels:
        raise ValueError(f"{parent.label!r} has no level {level!r}{suggest_name(level, axis.levels[:1000])}")
    return ast.Constant(axis.levels.index(level))


def _apply_subscripts(parent: Parent, keys: list[ast.expr]) -> Parent:
    """Apply `keys`: `theta[x]` keeps plate x for row indexing, and `theta["Kia"]` selects one level."""
    plates = [axis.plate for axis in parent.axes if axis.plate]
    for key in keys:
        if isinstance(key, ast.Name) and key.id not in plates:
            is_level = any(key.id in axis.named_levels for axis in parent.axes)
            hint = "; put a level in quotes" if is_level else suggest_name(key.id, plates)
            raise ValueError(f"{parent.label!r} is on no plate {key.id!r} with data{hint}")
    if all(isinstance(key, ast.Name) for key in keys):
        return parent
    axes = (*parent.axes, *map(Axis, parent.term.event_shape))
    if len(keys) > len(axes):
        raise ValueError(f"{parent.label!r} has {describe_axes(axes)}, but got {len(keys)} subscripts")
    index = [
        ast.Slice() if isinstance(key, ast.Name) else _build_level_index(parent, key, axis)
        for key, axis in zip(keys, axes, strict=False)
    ]
    remaining_indices = [i for i in range(len(axes)) if i >= len(index) or isinstance(index[i], ast.Slice)]
    batch_axes = tuple(axes[i] for i in remaining_indices if i < len(parent.axes))
    event_shape = tuple(axes[i].size for i in remaining_indices if i >= len(parent.axes))
    term = parent.term.apply_index(_build_index(index), get_shape(batch_axes), event_shape)
    return replace(parent, term=term, axes=batch_axes)

"""The expression trees of a compiled graph, which are unparsed as source or evaluated with NumPy or JAX.

The trees contain no user text: identifiers come from `SymbolTable`, and all else from templates.
"""

import ast
import keyword
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Eq: operator.eq,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}
_RESERVED_NAMES = ("Truncated", "DATA", "dist", "expit", "jnp", "logit", "numpyro", "zeros")

NUMPY_SCOPE = {
    "jnp": np,
    "expit": lambda x: np.exp(-np.logaddexp(0.0, -x)),
    "logit": lambda p: np.log(p / (1.0 - p)),
    "zeros": np.zeros,
}


class SymbolTable:
    """The variable names of a compiled graph, and the arrays bound to its data and index variables."""

    def __init__(self, labels: Iterable[str]) -> None:
        self._labels = set(labels)
        self._used_names = {*_RESERVED_NAMES, *keyword.kwlist}
        self.data: dict[str, np.ndarray] = {}
        self.index_arrays: dict[str, np.ndarray] = {}

    def allocate_name(self, name_hint: str, *, is_label: bool = False) -> str:
        """Return an identifier based on `name_hint` that is no other variable or other node's label."""
        stem = re.sub(r"^(?![A-Za-z])", "v", re.sub(r"[^A-Za-z0-9_]", "_", name_hint[:60]))
        name, suffix = stem, 1
        while name in self._used_names or (name in self._labels and not (is_label and name == name_hint)):
            suffix += 1
            name = f"{stem}_{suffix}"
        self._used_names.add(name)
        return name

    def add_index(self, name_hint: str, indices: np.ndarray) -> ast.Name:
        """Return the variable bound to the array `indices`, reusing an equal one if it exists."""
        for name, existing in self.index_arrays.items():
            if np.array_equal(existing, indices):
                return ast.Name(name)
        name = self.allocate_name(f"{name_hint}_index")
        self.index_arrays[name] = indices
        return ast.Name(name)

    def evaluate_constant(self, tree: ast.expr) -> np.ndarray:
        """Evaluate `tree`, which reads only data. A bare name keeps its dtype; arithmetic is in float64."""
        if isinstance(tree, ast.Name):
            return self.data[tree.id]
        floats = {name: self.data[name].astype(float) for name in find_names(tree) if name in self.data}
        with np.errstate(all="ignore"):
            return np.asarray(evaluate_expression(tree, NUMPY_SCOPE | self.index_arrays | floats, np.float64))


def find_names(tree: ast.expr) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def build_number(value: float) -> ast.expr:
    """Return a float literal. A negative `Constant` would unparse without parentheses: -2.0 ** x."""
    return ast.UnaryOp(ast.USub(), ast.Constant(-float(value))) if value < 0 else ast.Constant(float(value))


def fill_template(template: str, **replacements: ast.expr) -> ast.expr:
    """Parse the trusted `template` and substitute `replacements` for its names. `lambda_` is `lambda`."""

    class NameSubstituter(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return replacements.get(node.id.removesuffix("_"), node)

    return NameSubstituter().visit(ast.parse(template, mode="eval").body)


def evaluate_expression(
    tree: ast.expr, scope: Mapping[str, Any], convert_float: Callable[[float], Any] = float
) -> Any:
    """Evaluate `tree` in `scope`, applying `convert_float` to each float literal."""

    def evaluate_node(node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return convert_float(value) if isinstance(value, float) else value
            case ast.Name(name):
                return scope[name]
            case ast.Attribute(owner, name):
                return getattr(evaluate_node(owner), name)
            case ast.UnaryOp(operation, operand):
                return _OPERATORS[type(operation)](evaluate_node(operand))
            case ast.BinOp(left, operation, right) | ast.Compare(left, [operation], [right]):
                return _OPERATORS[type(operation)](evaluate_node(left), evaluate_node(right))
            case ast.Call(function, elements, keywords):
                kwargs = {str(argument.arg): evaluate_node(argument.value) for argument in keywords}
                return evaluate_node(function)(*map(evaluate_node, elements), **kwargs)
            case ast.Subscript(array, index):
                return evaluate_node(array)[evaluate_node(index)]
            case ast.Tuple(elements) | ast.List(elements):
                return tuple(map(evaluate_node, elements))
            case ast.Slice():
                return slice(None)
        raise TypeError(f"unsupported expression {ast.dump(node)}")

    return evaluate_node(tree)

"""Scalar backend: run a kernel as Python code on floats, without loading a compiler.

A Python call costs more than the arithmetic of a primitive, so single-expression primitives are inlined into
the kernel's syntax tree. This removes the call overhead, and makes `where` evaluate only the selected
operand. The inlined code is cached on disk, because building it takes longer than a small calculation.
"""

import ast
import linecache
import marshal
import math
import time
import zlib
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from betabayes.kernels.backends import bytecode_cache
from betabayes.kernels.backends.binding import KernelBinder
from betabayes.kernels.backends.cache_directories import SOURCE_DIRECTORY

PRIMITIVES = {
    **{name: getattr(math, name) for name in ("sqrt", "exp", "expm1", "log", "log1p")},
    **({"fma": math.fma} if hasattr(math, "fma") else {}),
    **dict.fromkeys(("where", "any_of", "minimum", "maximum", "polyval")),  # inlined
    "get_exponent": lambda x: math.frexp(x)[1],
    "exp2": partial(math.pow, 2.0),
    "to_uint64": int,
    "to_float64": float,
    "wrap_uint64": (2**64 - 1).__and__,
}
_IMPORT_TIME = time.time()
_LOCATION: Any = {"lineno": 1, "col_offset": 0}  # `ast.fix_missing_locations` would slow start-up


class _MissingSourceError(Exception):
    """A kernel's .py file is absent, as in a sourceless or frozen installation."""


class _PrimitiveInliner(ast.NodeTransformer):
    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace, self.temporary_count = namespace, 0

    def evaluate_once(self, value: ast.expr) -> tuple[ast.expr, ast.expr]:
        """Return an expression that evaluates and stores `value`, and one that loads the stored result."""
        if isinstance(value, ast.Name | ast.Constant):
            return value, value
        self.temporary_count += 1
        name = f"_{self.temporary_count}"
        return (
            ast.NamedExpr(ast.Name(name, ast.Store(), **_LOCATION), value, **_LOCATION),
            ast.Name(name, ast.Load(), **_LOCATION),
        )

    def visit_Name(self, node: ast.Name) -> ast.expr:
        value = self.namespace.get(node.id)
        return ast.Constant(value, **_LOCATION) if isinstance(value, float) else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        boolean_operator = {ast.BitAnd: ast.And(), ast.BitOr: ast.Or()}.get(type(node.op))
        return (
            ast.BoolOp(boolean_operator, [node.left, node.right], **_LOCATION) if boolean_operator else node
        )

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        return ast.UnaryOp(ast.Not(), node.operand, **_LOCATION) if isinstance(node.op, ast.Invert) else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        match getattr(node.func, "id", None), node.args:
            case "any_of", [condition]:
                return condition
            case "where", [condition, if_true, if_false]:
                return ast.IfExp(condition, if_true, if_false, **_LOCATION)
            case "minimum" | "maximum" as name, [left, right]:
                (left, x), (right, y) = self.evaluate_once(left), self.evaluate_once(right)
                test = ast.Compare(left, [ast.Lt() if name == "minimum" else ast.Gt()], [right], **_LOCATION)
                return ast.IfExp(test, x, y, **_LOCATION)
            case "polyval", [ast.Name(id=table), argument]:
                first_x, x = self.evaluate_once(argument)
                total: ast.expr
                total, *coefficients = (ast.Constant(value, **_LOCATION) for value in self.namespace[table])
                for index, coefficient in enumerate(coefficients):
                    total = _build_multiply_add(total, x if index else first_x, coefficient)
                return total
        return node


def _build_multiply_add(x: ast.expr, y: ast.expr, z: ast.expr) -> ast.expr:
    return ast.BinOp(ast.BinOp(x, ast.Mult(), y, **_LOCATION), ast.Add(), z, **_LOCATION)


@cache
def _parse_function_definitions(filename: str) -> dict[str, ast.FunctionDef]:
    module = ast.parse("".join(linecache.getlines(filename)))
    return {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}


@cache
def _get_inliner_version() -> int | None:
    with suppress(OSError):
        return zlib.crc32(Path(__file__).read_bytes())
    return None


_get_cached_entries = cache(bytecode_cache.read_entries)
_new_entries: bytecode_cache.Entries = {}


def _build_function(kernel: FunctionType, namespace: dict[str, Any]) -> Any:
    if kernel in PRIMITIVES.values():  # already a function of floats
        return kernel
    constants = {name: value for name, value in namespace.items() if isinstance(value, float | tuple)}
    # The key has everything that determines the result: the kernel, its constants and the inliner.
    key = (kernel.__code__, marshal.dumps(constants, 2), _get_inliner_version())
    name, filename = f"{kernel.__module__}.{kernel.__qualname__}", kernel.__code__.co_filename
    cached_key, code = _get_cached_entries().get(name, (None, None))
    if code is None or cached_key != key or code.co_filename != filename:
        code = _inline_primitives(kernel, namespace)
        if _is_source_unchanged(filename):
            _new_entries[name] = key, code
    return FunctionType(code, namespace)


def _is_source_unchanged(filename: str) -> bool:
    """Return whether `filename` belongs to the package and was last modified before this module's import."""
    with suppress(OSError):
        return (
            Path(filename).is_relative_to(SOURCE_DIRECTORY) and Path(filename).stat().st_mtime < _IMPORT_TIME
        )
    return False


def _inline_primitives(kernel: FunctionType, namespace: dict[str, Any]) -> CodeType:
    filename = kernel.__code__.co_filename
    definition = _parse_function_definitions(filename).get(kernel.__name__)
    if definition is None:
        raise _MissingSourceError(f"{filename} has no definition of {kernel.__name__}")
    module = ast.Module([_PrimitiveInliner(namespace).visit(definition)], [])
    # The module also holds the code of the function's annotations, so select by name.
    constants = compile(module, filename, "exec").co_consts
    return next(item for item in constants if isinstance(item, CodeType) and item.co_name == kernel.__name__)


_bind_kernel = KernelBinder(PRIMITIVES, _build_function)


def bind_kernel(kernel: Any) -> Any:
    """Return `kernel` as a function of Python floats, or None if its source or a callee's is unavailable."""
    try:
        return _bind_kernel(kernel)
    except _MissingSourceError:
        return None
    finally:
        if _new_entries:
            _get_cached_entries().update(_new_entries)
            _new_entries.clear()
            bytecode_cache.write_entries(_get_cached_entries())

"""Parsing of a node's `rhs` into an AST of allow-listed node types. The text is never executed."""

import ast
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from betabayes.dag.compiler.errors import suggest_name
from betabayes.dag.compiler.families import FAMILIES
from betabayes.distributions.beta import Beta

MAX_LENGTH, MAX_DEPTH = 10_000, 100

ELEMENTWISE = ("exp", "log", "log1p", "expm1", "sqrt", "abs", "logit", "ilogit")
REDUCTIONS = ("sum", "mean", "min", "max")
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow)
_INFINITY = ("Inf", "inf")

_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)L?
      | (?P<name>(?!__)[^\W\d]\w*(?:\.[^\W_]\w*)*)
      | (?P<level>'[^']*'|"[^"]*")
      | (?P<operator>\*\*|[-+*/^(),=\[\]])
      | (?P<other>\S)""",
    re.VERBOSE,
)


class Rhs(NamedTuple):
    """A parsed rhs: a formula, or a distribution `family` with an expression per parameter."""

    tree: ast.expr
    family: str | None = None
    arguments: Mapping[str, ast.expr] = {}
    truncation: tuple[ast.expr, ...] = ()

    def get_formulas(self) -> list[ast.expr]:
        return [*self.arguments.values(), *self.truncation] if self.family else [self.tree]


class Reference(NamedTuple):
    """A reference to a node within a formula."""

    label: str
    tree: ast.Name | ast.Subscript
    is_reduced: bool  # inside a one-argument sum, mean, min or max


def parse_rhs(rhs: Any) -> Rhs:
    """Parse a string, number or `Beta`. Raise `ValueError` for any syntax outside the allow-list."""
    if isinstance(rhs, Beta):
        shapes = [_build_literal(np.asarray(shape).tolist()) for shape in (rhs.alpha, rhs.beta)]
        return _bind_arguments("beta", shapes, [])
    if isinstance(rhs, int | float | np.integer | np.floating) and not isinstance(rhs, bool) and rhs == rhs:
        rhs = str(rhs)
    if not isinstance(rhs, str):
        raise ValueError(f'rhs must be a string such as "beta(2, 2)", or a Beta, not {type(rhs).__name__}')
    if len(rhs) > MAX_LENGTH:
        raise ValueError(
            f"rhs must have at most {MAX_LENGTH:,} characters, not {len(rhs):,}; split it into nodes"
        )
    return _Parser(rhs).parse()


def is_reduction(tree: ast.expr) -> bool:
    """Return whether `tree` is a one-argument sum, mean, min or max. With more, they are elementwise."""
    return isinstance(tree, ast.Call) and get_function_name(tree) in REDUCTIONS and len(tree.args) == 1


def get_function_name(call: ast.Call) -> str:
    return ast.unparse(call.func)


def get_operands(tree: ast.expr) -> list[ast.expr]:
    match tree:
        case ast.BinOp(left, _, right):
            return [left, right]
        case ast.UnaryOp(_, operand):
            return [operand]
        case ast.Call(_, elements) | ast.List(elements):
            return elements
    return []


def iterate_references(tree: ast.expr, is_reduced: bool = False) -> Iterator[Reference]:
    match tree:
        case ast.Name(label) | ast.Subscript(ast.Name(label)):
            yield Reference(label, tree, is_reduced)
    for operand in get_operands(tree):
        yield from iterate_references(operand, is_reduced or is_reduction(tree))


def get_subscripts(tree: ast.expr) -> list[ast.expr]:
    """Return the subscripts of `tree`, which are labels or level constants."""
    if not isinstance(tree, ast.Subscript):
        return []
    return tree.slice.elts if isinstance(tree.slice, ast.Tuple) else [tree.slice]


def _build_literal(values: Any) -> ast.expr:
    if isinstance(values, list):
        return ast.List([_build_literal(value) for value in values])
    return ast.Constant(int(values) if values.is_integer() and values < 1e15 else values)


class _Parser:
    """Replaces each token with a placeholder for `ast.parse`, so that `lambda` and `sd.alpha` are names."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: dict[str, tuple[str, str]] = {}

    def parse(self) -> Rhs:
        source = " ".join(self._substitute_token(token) for token in _TOKEN.finditer(self.text))
        try:
            tree = ast.parse(source, mode="eval").body
        except (SyntaxError, RecursionError, MemoryError) as error:
            if not isinstance(error, SyntaxError) or "too many nested" in error.msg:
                raise self._build_depth_error() from None
            raise self._build_syntax_error("check the brackets, commas and operators") from None
        match tree:
            case ast.Call(ast.Name(placeholder), arguments, []) if self.tokens[placeholder][1] in FAMILIES:
                pairs = [self._parse_argument(argument) for argument in arguments]
                keywords = [(key, value) for key, value in pairs if key]
                positional = [value for key, value in pairs if not key]
                return _bind_arguments(self._get_name(placeholder), positional, keywords)
        return Rhs(self._parse_formula(tree, 1))

    def _parse_argument(self, tree: ast.expr) -> tuple[str | None, ast.expr]:
        match tree:
            case ast.Compare(ast.Name(placeholder), [_], [value]):
                return self._get_name(placeholder), self._parse_formula(value, 2)
        return None, self._parse_formula(tree, 2)

    def _substitute_token(self, token: re.Match[str]) -> str:
        kind = str(token.lastgroup)
        if kind == "other":
            raise self._build_syntax_error(f"unexpected character {token[0]!r}")
        if kind == "operator":
            # "=" parses as "==", so that a keyword argument may precede positional ones, as in R.
            return token[0].replace("^", "**").replace("=", "==")
        placeholder = f"w{len(self.tokens)}"
        self.tokens[placeholder] = (kind, token[kind])
        return placeholder

    def _get_name(self, placeholder: str) -> str:
        if self.tokens[placeholder][0] != "name":
            raise self._build_syntax_error("a name is missing before a bracket or an equals sign")
        return self.tokens[placeholder][1]

    def _parse_formula(self, tree: ast.expr, depth: int) -> ast.expr:
        """Copy `tree`, rejecting any node type that is not matched below."""
        if depth > MAX_DEPTH:
            raise self._build_depth_error()
        match tree:
            case ast.Name(placeholder) if self.tokens[placeholder][0] != "level":
                return self._parse_leaf(placeholder)
            case ast.BinOp(left, operator, right) if isinstance(operator, _ARITHMETIC):
                left, right = self._parse_formula(left, depth + 1), self._parse_formula(right, depth + 1)
                return ast.BinOp(left, operator, right)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as operator, operand):
                return ast.UnaryOp(operator, self._parse_formula(operand, depth + 1))
            case ast.List([_, *_] as elements) | ast.Tuple([_, *_] as elements):
                return ast.List([self._parse_formula(element, depth + 1) for element in elements])
            case ast.Call(ast.Name(placeholder), elements, []):
                name = self._validate_function(self._get_name(placeholder), len(elements))
                elements = [self._parse_formula(element, depth + 1) for element in elements]
                return ast.List(elements) if name == "c" else ast.Call(ast.Name(name), elements, [])
            case ast.Subscript(ast.Name(placeholder)):
                keys = [self._parse_leaf(key.id) for key in get_subscripts(tree) if isinstance(key, ast.Name)]
                if keys and len(keys) == len(get_subscripts(tree)):
                    index = keys[0] if len(keys) == 1 else ast.Tuple(keys)
                    return ast.Subscript(ast.Name(self._get_name(placeholder)), index)
        raise self._build_syntax_error("only numbers, nodes, arithmetic and functions are supported")

    def _parse_leaf(self, placeholder: str) -> ast.expr:
        kind, text = self.tokens[placeholder]
        if kind == "level":
            return ast.Constant(text[1:-1])
        return _build_literal(float(text)) if kind == "number" or text in _INFINITY else ast.Name(text)

    def _validate_function(self, name: str, argument_count: int) -> str:
        if name in FAMILIES:
            raise self._build_syntax_error(f"{name} is a distribution, so it requires a separate node")
        if name not in (*ELEMENTWISE, *REDUCTIONS, "c"):
            hint = suggest_name(name, (*FAMILIES, *ELEMENTWISE, *REDUCTIONS))
            raise ValueError(f"there is no function or distribution {name[:60]!r}{hint}")
        if not argument_count or (name in ELEMENTWISE and argument_count > 1):
            expected = "one argument" if name in ELEMENTWISE else "one or more arguments"
            raise self._build_syntax_error(f"{name} takes {expected}")
        return name

    def _build_syntax_error(self, reason: str) -> ValueError:
        excerpt = self.text if len(self.text) <= 80 else self.text[:77] + "..."
        return ValueError(f"cannot parse rhs {excerpt!r}: {reason}")

    def _build_depth_error(self) -> ValueError:
        return ValueError(f"rhs exceeds the maximum nesting depth of {MAX_DEPTH}; split it among nodes")


def _bind_arguments(name: str, positional: list[ast.expr], keywords: list[tuple[str, ast.expr]]) -> Rhs:
    """Bind arguments to the parameters of family `name` as R does: keywords first, then positions."""
    family = FAMILIES[name]
    signature = f"{name}({', '.join(family.parameters)})"
    allowed_keys = [*family.parameters, *(["truncation"] if family.is_truncatable else [])]
    bound_arguments: dict[str, ast.expr] = {}
    for key, tree in keywords:
        if key not in allowed_keys:
            raise ValueError(f"{signature} takes no argument {key!r}{suggest_name(key, allowed_keys)}")
        if bound_arguments.setdefault(key, tree) is not tree:
            raise ValueError(f"{signature} got multiple values for {key}")
    unbound_keys = [key for key in family.parameters if key not in bound_arguments]
    if len(positional) > len(unbound_keys):
        raise ValueError(f"{signature} got too many arguments")
    bound_arguments = {key: ast.Constant(value) for key, value in family.defaults.items()} | bound_arguments
    bound_arguments |= zip(unbound_keys, positional, strict=False)
    if missing := [key for key in family.parameters if key not in bound_arguments]:
        raise ValueError(f"{signature} is missing {' and '.join(missing)}")
    truncation = bound_arguments.get("truncation")
    if truncation and not (isinstance(truncation, ast.List) and len(truncation.elts) == 2):
        raise ValueError("truncation must be a lower and an upper bound, such as c(0, Inf)")
    call = ast.Call(ast.Name(name), positional, [ast.keyword(key, tree) for key, tree in keywords])
    arguments = {key: bound_arguments[key] for key in family.parameters}
    return Rhs(call, name, arguments, tuple(get_operands(truncation)) if truncation else ())

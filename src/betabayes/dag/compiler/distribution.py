"""A random node's distribution as a NumPyro expression, validated against its parameters and data."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from betabayes.core.validation import check_condition
from betabayes.dag.compiler.ast_utils import SymbolTable, build_number, fill_template, find_names
from betabayes.dag.compiler.axes import AxisTuple
from betabayes.dag.compiler.constraints import Domain
from betabayes.dag.compiler.expressions import Term, broadcast_event_shapes
from betabayes.dag.compiler.families import FAMILIES, Family

_BOUND_NAMES = {"lower": "the truncation", "upper": "the truncation"}


@dataclass(frozen=True)
class Distribution:
    """A family with its aligned arguments, and `tree`, the NumPyro expression that constructs it."""

    name: str
    arguments: Mapping[str, Term]
    truncation: Mapping[str, Term]  # "lower" and "upper", if they restrict the support
    tree: ast.expr
    event_shape: tuple[int, ...]
    bounds: tuple[float, float]
    # Conditions that depend on latent values. The density is 0 where one is false.
    parameter_conditions: tuple[ast.expr, ...]
    data_conditions: tuple[ast.expr, ...]
    zero_probability: ast.expr | None  # true for each observation of probability 0
    first_category: int = 0  # the data value of NumPyro's category 0

    @property
    def family(self) -> Family:
        return FAMILIES[self.name]

    @property
    def conditions(self) -> tuple[ast.expr, ...]:
        return self.parameter_conditions + self.data_conditions


def build_distribution(
    name: str,
    arguments: Mapping[str, Term],
    truncation: Sequence[Term],
    batch_axes: AxisTuple,
    data: Term | None,
    symbols: SymbolTable,
) -> Distribution:
    """Validate and build family `name`. All terms must be aligned with the node's `batch_axes`."""
    family, checker = FAMILIES[name], _ConditionChecker(symbols)
    terms = {**arguments, **_find_active_bounds(family, truncation, symbols)}
    for key, domain in family.parameters.items():
        checker.check_parameter(f"{key} of {name}", terms[key], domain)
    if family.support.rank or name == "categorical":
        event_shape = _get_vector_event_shape(name, terms, symbols)
    else:
        terms = {
            key: term if data and data.event_shape else term.align_vector(batch_axes)
            for key, term in terms.items()
        }
        event_shape = broadcast_event_shapes([*terms.values(), *([data] if data else [])])
        terms = {key: term.expand_event(len(event_shape)) for key, term in terms.items()}
    if data and data.event_shape != event_shape:
        shapes = (" by ".join(map(str, shape)) or "1" for shape in (data.event_shape, event_shape))
        raise ValueError("unequal lengths: each observation has {} values, but {} are needed".format(*shapes))

    bound_keys = [
        [key for key in pair if key in terms]
        for pair in zip(family.bound_parameters, ("lower", "upper"), strict=True)
    ]
    rules = [
        (f"{lower} < {upper}", "the truncation must leave a nonempty support")
        for lower, upper in product(*bound_keys)
        if {lower, upper} & {"lower", "upper"}
    ]
    if data:
        family.support.check_values(f"data for {name}", symbols.evaluate_constant(data.tree))
        terms["x"] = data
        rules += [
            (f"{key} <= x", f"data must not be below {_BOUND_NAMES.get(key, key)}") for key in bound_keys[0]
        ]
        rules += [
            (f"x <= {key}", f"data must not exceed {_BOUND_NAMES.get(key, key)}") for key in bound_keys[1]
        ]
    for condition, message in (*rules, *family.rules):
        checker.check_rule(condition, message, terms)

    lower_bounds, upper_bounds = (
        [symbols.evaluate_constant(terms[key].tree) for key in keys if terms[key].is_constant]
        for keys in bound_keys
    )
    bounds = (
        max([family.support.low, *(float(lower.min()) for lower in lower_bounds)]),
        min([family.support.high, *(float(upper.max()) for upper in upper_bounds)]),
    )
    first_category = _find_first_category(terms, symbols) if name == "categorical" else 0
    return Distribution(
        name,
        {key: terms[key] for key in family.parameters},
        {key: terms[key] for key in ("lower", "upper") if key in terms},
        _build_numpyro_tree(family, terms, event_shape),
        event_shape,
        bounds,
        tuple(checker.parameter_conditions),
        tuple(checker.data_conditions),
        _build_zero_probability_condition(name, terms, first_category),
        first_category,
    )


class _ConditionChecker:
    """Checks constant conditions immediately, and collects the others for evaluation on draws."""

    def __init__(self, symbols: SymbolTable) -> None:
        self.symbols = symbols
        self.parameter_conditions: list[ast.expr] = []
        self.data_conditions: list[ast.expr] = []

    def check_parameter(self, name: str, term: Term, domain: Domain) -> None:
        if term.is_constant:
            domain.check_values(name, self.symbols.evaluate_constant(term.tree))
        else:
            if term.bounds[0] < domain.low:
                self.parameter_conditions.append(fill_template(f"{float(domain.low)} <= a", a=term.tree))
            if term.bounds[1] > domain.high:
                self.parameter_conditions.append(fill_template(f"a <= {float(domain.high)}", a=term.tree))

    def check_rule(self, condition: str, message: str, terms: Mapping[str, Term]) -> None:
        used_names = find_names(fill_template(condition)) - {"jnp"}
        if not used_names <= terms.keys():
            return
        tree = fill_template(condition, **{key: terms[key].tree for key in used_names})
        if not all(terms[key].is_constant for key in used_names):
            (self.data_conditions if "x" in used_names else self.parameter_conditions).append(tree)
            return
        assert isinstance(tree, ast.Compare)
        left, right = map(self.symbols.evaluate_constant, (tree.left, tree.comparators[0]))
        compare = {ast.Lt: np.less, ast.LtE: np.less_equal, ast.Eq: np.equal}[type(tree.ops[0])]
        check_condition(compare(left, right), lambda a, b: f"{message}, but got {a} and {b}", left, right)


def _find_active_bounds(family: Family, truncation: Sequence[Term], symbols: SymbolTable) -> dict[str, Term]:
    """Return the truncation bounds that restrict the support of `family`."""
    active_bounds, support = {}, family.support
    for key, term, sign in zip(("lower", "upper"), truncation, (1, -1), strict=False):
        same_side, opposite_side = (support.low, support.high)[::sign]
        if term.is_constant:
            bound = symbols.evaluate_constant(term.tree).astype(float)
            message = f"the {key} bound of the truncation must leave a nonempty support, but is {{}}".format
            check_condition(sign * bound < sign * opposite_side, message, bound)
            if (sign * bound <= sign * same_side).all():
                continue
        active_bounds[key] = term
    return active_bounds


def _get_vector_event_shape(name: str, terms: Mapping[str, Term], symbols: SymbolTable) -> tuple[int, ...]:
    family = FAMILIES[name]
    for key, term in terms.items():
        if len(term.event_shape) != family.parameters[key].rank:
            raise ValueError(f"{key} of {name} must be one number")
    lengths = {length for term in terms.values() for length in term.event_shape}
    if dimension := terms.get("dimension"):
        if not dimension.is_constant or dimension.batch_shape:
            raise ValueError(f"dimension of {name} must be one fixed number")
        lengths = {int(symbols.evaluate_constant(dimension.tree))}
    if len(lengths) > 1:
        raise ValueError(f"unequal lengths: the parameters of {name} have {sorted(lengths)} elements")
    if min(lengths) < 2 and name == "dirichlet":
        raise ValueError("alpha of dirichlet must have at least 2 elements")
    return (lengths.pop(),) * family.support.rank


def _build_zero_probability_condition(
    name: str, terms: Mapping[str, Term], first_category: int
) -> ast.expr | None:
    template = FAMILIES[name].zero_probability
    if template is None or "x" not in terms or ("prob" in terms and terms["prob"].log_odds):
        return None
    trees = {key: term.tree for key, term in terms.items()}
    if name == "categorical":
        categories = [build_number(first_category + index) for index in range(terms["prob"].event_shape[0])]
        trees["categories"] = fill_template("jnp.array(values)", values=ast.List(categories))
        trees["x"] = terms["x"].expand_event(1).tree
    return fill_template(template, **trees)


def _find_first_category(terms: Mapping[str, Term], symbols: SymbolTable) -> int:
    """Return 0 if the data contain 0, and otherwise 1, as in R."""
    if "x" not in terms:
        return 1
    values, category_count = symbols.evaluate_constant(terms["x"].tree), terms["prob"].event_shape[0]
    first_category = min(int(values.min()), 1)
    requirement = (
        f"data for categorical must be from {first_category} to {first_category + category_count - 1}"
    )
    check_condition(
        values < first_category + category_count, lambda value: f"{requirement}, not {value}", values
    )
    return first_category


def _build_numpyro_tree(family: Family, terms: Mapping[str, Term], event_shape: tuple[int, ...]) -> ast.expr:
    trees = {key: term.tree for key, term in terms.items()}
    template = family.numpyro
    if family.numpyro_logits and (log_odds := terms["prob"].log_odds):
        template, trees["prob"] = family.numpyro_logits, log_odds
    if "dimension" in trees:
        trees["dimension"] = ast.Constant(event_shape[0])
    if bound_keywords := [f"{key}={key}" for key in ("lower", "upper") if key in trees]:
        template = f"Truncated({template}, {', '.join(bound_keywords)})"
    return fill_template(template, **trees)

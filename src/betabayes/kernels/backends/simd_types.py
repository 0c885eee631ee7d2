"""Numba types that hold LANE_COUNT elements in one LLVM vector, and the primitives on them."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model

from betabayes.kernels.backends.target import LANE_COUNT

INT32, INT64 = ir.IntType(32), ir.IntType(64)
TWO_52, TWO_52_BITS = 2.0**52, 0x433 << 52  # adding 2^52 moves an integer into the low mantissa bits
MIN_SPLIT_DEGREE = 6
FAST_MATH_FLAGS = ("contract",)  # allows fused multiply-add, and no other fast-math transformation


class VectorType(types.Type):
    """LANE_COUNT values of `element_type`. A scalar operand is broadcast to every lane."""

    def __init__(self, element_type: Any, llvm_element_type: Any) -> None:
        self.element_type, self.llvm_type = element_type, ir.VectorType(llvm_element_type, LANE_COUNT)
        super().__init__(f"vector({element_type})")

    def unify(self, context: Any, other: Any) -> Any:
        return None if isinstance(other, VectorType | types.BaseTuple) else self


REAL = VectorType(types.float64, ir.DoubleType())
MASK = VectorType(types.boolean, ir.IntType(1))
BITS = VectorType(types.uint64, INT64)


class RowsType(types.Type):
    """A pointer to a contiguous array of vectors."""

    llvm_type = REAL.llvm_type.as_pointer()


ROWS = RowsType("rows")
for _type_class in (VectorType, RowsType):
    register_model(_type_class)(
        lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, numba_type.llvm_type)
    )


def emit_broadcast(builder: Any, value: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, LANE_COUNT)(None), value, INT32(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(INT32, LANE_COUNT)(None))


@lower_cast(types.Number, VectorType)
@lower_cast(types.Boolean, VectorType)
def _cast_scalar_to_vector(context: Any, builder: Any, source: Any, target: VectorType, value: Any) -> Any:
    return emit_broadcast(builder, context.cast(builder, value, source, target.element_type))


_lowerings: dict[Any, dict[tuple[VectorType, ...], Callable[..., Any]]] = {}


def _register_overload(
    function: Any, result_type: VectorType, operand_types: list[VectorType], emit: Callable[..., Any]
) -> Any:
    """Overload `function` for `operand_types`, with `emit` as its lowering."""
    is_builtin = function.__module__ != __name__

    class TypingTemplate(AbstractTemplate):
        def generic(self, args: Any, _: Any) -> Any:
            vectors = [
                (arg, operand_type)
                for arg, operand_type in zip(args, operand_types, strict=False)
                if isinstance(arg, VectorType)
            ]
            if (
                len(args) == len(operand_types)
                and all(arg == operand_type for arg, operand_type in vectors)
                and (vectors or not is_builtin)
            ):
                return result_type(*operand_types)
            return None

    infer_global(function, types.Function(type(function.__name__, (TypingTemplate,), {"key": function})))
    if function not in _lowerings:
        _lowerings[function] = {}
        lower_builtin(function, *[VectorType] * len(operand_types))(
            lambda context, builder, signature, values: _lowerings[function][signature.args](builder, *values)
        )
    _lowerings[function][tuple(operand_types)] = emit
    return function


def _define_primitive(
    result_type: VectorType, operand_types: list[VectorType], emit: Callable[..., Any]
) -> Any:
    class Placeholder:
        """A unique key that identifies the primitive in compiled code."""

    return _register_overload(Placeholder, result_type, operand_types, emit)


def _bind_intrinsic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *args: Any) -> Any:
        function_type = ir.FunctionType(REAL.llvm_type, [REAL.llvm_type] * len(args))
        return builder.call(
            cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}.v{LANE_COUNT}f64"),
            args,
        )

    return emit


def _bind_instruction(name: str, *leading_args: Any, **options: Any) -> Callable[..., Any]:
    return lambda builder, *args: getattr(builder, name)(*leading_args, *args, **options)


def _splat_real(value: float) -> Any:
    return REAL.llvm_type([value] * LANE_COUNT)


def _splat_integer(value: int) -> Any:
    return BITS.llvm_type([value] * LANE_COUNT)


def _bind_extremum(comparison: str) -> Callable[..., Any]:
    return lambda builder, x, y: builder.select(builder.fcmp_ordered(comparison, x, y), x, y)


def _emit_any_of(builder: Any, mask: Any) -> Any:
    return builder.icmp_unsigned(
        "!=", builder.bitcast(mask, ir.IntType(LANE_COUNT)), ir.IntType(LANE_COUNT)(0)
    )


def emit_to_uint64(builder: Any, value: Any) -> Any:
    return builder.xor(
        builder.bitcast(builder.fadd(value, _splat_real(TWO_52)), BITS.llvm_type), _splat_integer(TWO_52_BITS)
    )


def emit_to_float64(builder: Any, bits: Any, bias: float = 0.0) -> Any:
    shifted = builder.bitcast(builder.or_(bits, _splat_integer(TWO_52_BITS)), REAL.llvm_type)
    return builder.fsub(shifted, _splat_real(TWO_52 + bias))


def _emit_get_exponent(builder: Any, x: Any) -> Any:
    return emit_to_float64(
        builder, builder.lshr(builder.bitcast(x, BITS.llvm_type), _splat_integer(52)), bias=1022.0
    )


def _emit_exp2(builder: Any, k: Any) -> Any:
    biased = builder.bitcast(builder.fadd(k, _splat_real(TWO_52 + 1023.0)), BITS.llvm_type)
    return builder.bitcast(builder.shl(biased, _splat_integer(52)), REAL.llvm_type)


for _name, _opcode in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _register_overload(
        getattr(operator, _name), REAL, [REAL, REAL], _bind_instruction(_opcode, flags=FAST_MATH_FLAGS)
    )
for _name, _opcode in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _register_overload(
        getattr(operator, _name), MASK, [REAL, REAL], _bind_instruction("fcmp_ordered", _opcode)
    )
for _name, _opcode in {"add": "add", "mul": "mul", "xor": "xor", "rshift": "lshr"}.items():
    _register_overload(getattr(operator, _name), BITS, [BITS, BITS], _bind_instruction(_opcode))
for _name in ("and_", "or_", "xor"):
    _register_overload(getattr(operator, _name), MASK, [MASK, MASK], _bind_instruction(_name))
_register_overload(operator.ne, MASK, [REAL, REAL], _bind_instruction("fcmp_unordered", "!="))
_register_overload(operator.invert, MASK, [MASK], _bind_instruction("not_"))
_register_overload(operator.neg, REAL, [REAL], _bind_instruction("fneg", flags=FAST_MATH_FLAGS))
_register_overload(abs, REAL, [REAL], _bind_intrinsic("fabs"))


def emit_polynomial(builder: Any, coefficients: list[Any], x: Any) -> Any:
    """Emit a polynomial in `x`, a scalar or a vector. `coefficients` have its type, highest power first."""
    suffix = f"v{LANE_COUNT}f64" if x.type == REAL.llvm_type else "f64"
    function_type = ir.FunctionType(x.type, [x.type] * 3)
    multiply_add = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.fmuladd.{suffix}")
    total, *terms = coefficients
    if len(terms) >= MIN_SPLIT_DEGREE:
        # Horner's method in x^2, on pairs of terms, halves the dependency chain. The last two terms dominate
        # the rounding error, so they stay sequential.
        square = builder.fmul(x, x)
        if len(terms) % 2:
            total = builder.call(multiply_add, [total, x, terms.pop(0)])
        while len(terms) > 2:
            pair = builder.call(multiply_add, [terms.pop(0), x, terms.pop(0)])
            total = builder.call(multiply_add, [total, square, pair])
    for term in terms:
        total = builder.call(multiply_add, [total, x, term])
    return total


@intrinsic
def _polyval(_: Any, coefficients: Any, x: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        terms = [emit_broadcast(builder, term) for term in cgutils.unpack_tuple(builder, values[0])]
        return emit_polynomial(builder, terms, values[1])

    return REAL(coefficients, REAL), emit


PRIMITIVES = {
    "where": _define_primitive(REAL, [MASK, REAL, REAL], _bind_instruction("select")),
    "any_of": _define_primitive(types.boolean, [MASK], _emit_any_of),
    "minimum": _define_primitive(REAL, [REAL, REAL], _bind_extremum("<")),
    "maximum": _define_primitive(REAL, [REAL, REAL], _bind_extremum(">")),
    "polyval": _polyval,
    "fma": _define_primitive(REAL, [REAL] * 3, _bind_intrinsic("fma")),
    "sqrt": _define_primitive(REAL, [REAL], _bind_intrinsic("sqrt")),
    "rint": _define_primitive(REAL, [REAL], _bind_intrinsic("rint")),
    "get_exponent": _define_primitive(REAL, [REAL], _emit_get_exponent),
    "exp2": _define_primitive(REAL, [REAL], _emit_exp2),
    "to_uint64": _define_primitive(BITS, [REAL], emit_to_uint64),
    "to_float64": _define_primitive(REAL, [BITS], emit_to_float64),
    "wrap_uint64": _define_primitive(BITS, [BITS], lambda builder, bits: bits),
}


@intrinsic
def slice_workspace(_: Any, array: Any, offsets: Any) -> Any:
    """Return the `Rows` that begin at each row offset in `offsets` of an array with LANE_COUNT columns."""
    result_type = types.UniTuple(ROWS, len(offsets))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data_pointer = builder.bitcast(
            context.make_array(array)(context, builder, values[0]).data, ROWS.llvm_type
        )
        pointers = [
            builder.gep(data_pointer, [offset]) for offset in cgutils.unpack_tuple(builder, values[1])
        ]
        return context.make_tuple(builder, result_type, pointers)

    return result_type(array, offsets), emit


@infer_global(operator.getitem)
class _GetItemTemplate(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        return REAL(ROWS, types.intp) if args[0] == ROWS else None


@infer_global(operator.setitem)
class _SetItemTemplate(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        return types.none(ROWS, types.intp, REAL) if args[0] == ROWS else None


@lower_builtin(operator.getitem, RowsType, types.Integer)
def _lower_getitem(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(builder.gep(values[0], [values[1]]), align=8)


@lower_builtin(operator.setitem, RowsType, types.Integer, VectorType)
def _lower_setitem(context: Any, builder: Any, signature: Any, values: Any) -> None:
    builder.store(values[2], builder.gep(values[0], [values[1]]), align=8)

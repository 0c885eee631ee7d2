"""The CPython entry point of a compiled loop. Unlike Numba's own wrapper, it needs no Numba runtime.

It reads each data pointer from the array object: `array.ctypes.data` would cost more than a small call.
"""

import ctypes
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

METH_FASTCALL = 0x80
# Byte offsets of PyTupleObject.ob_item, and of `data` and `dimensions` in NumPy's PyArrayObject_fields.
TUPLE_ITEMS_OFFSET = tuple.__basicsize__
ARRAY_DATA_OFFSET = object.__basicsize__
ARRAY_DIMENSIONS_OFFSET = ARRAY_DATA_OFFSET + 2 * ctypes.sizeof(ctypes.c_void_p)


def build_entry_point(result: Any, symbol: str) -> Any:
    """Build an IR module that exports the PyMethodDef `symbol` for the loop in Numba's compile `result`.

    The method takes `(inputs, outputs, start)`, two tuples of arrays and an integer, and releases the GIL.
    """
    context, descriptor, pointer_type = result.target_context, result.fndesc, cgutils.voidptr_t
    module = context.create_module(symbol)
    method_type = ir.FunctionType(pointer_type, [pointer_type, pointer_type, cgutils.intp_t])
    method = ir.Function(module, method_type, f"{symbol}.method")
    builder = ir.IRBuilder(method.append_basic_block())
    python_api = context.get_python_api(builder)

    inputs, outputs, start = (_load_field(builder, method.args[1], 0, pointer_type, i) for i in range(3))
    arguments = [
        _unbox_array_tuple(context, builder, descriptor.argtypes[0], inputs),
        _unbox_array_tuple(context, builder, descriptor.argtypes[1], outputs),
        python_api.long_as_longlong(start),
    ]
    loop = context.declare_function(module, descriptor)
    thread_state = python_api.save_thread()
    # Kernels cannot raise, so the returned status is ignored.
    context.call_conv.call_function(builder, loop, types.none, descriptor.argtypes, arguments)
    python_api.restore_thread(thread_state)
    builder.ret(method.args[0])  # the loader binds `self` to None, which is immortal

    name = context.insert_const_string(module, symbol)
    fields = ir.Constant.literal_struct([name, method, cgutils.int32_t(METH_FASTCALL), pointer_type(None)])
    ir.GlobalVariable(module, fields.type, symbol).initializer = fields
    return module


def _load_field(builder: Any, pointer: Any, byte_offset: int, field_type: Any, index: int = 0) -> Any:
    """Load element `index` of the C array of `field_type` that begins `byte_offset` bytes after `pointer`."""
    field = builder.bitcast(builder.gep(pointer, [cgutils.intp_t(byte_offset)]), field_type.as_pointer())
    return builder.load(builder.gep(field, [cgutils.intp_t(index)]))


def _unbox_array_tuple(context: Any, builder: Any, tuple_type: Any, tuple_object: Any) -> Any:
    """Convert a Python tuple of C-contiguous arrays to Numba's representation."""
    arrays = []
    for index, array_type in enumerate(tuple_type):
        array_object = _load_field(builder, tuple_object, TUPLE_ITEMS_OFFSET, cgutils.voidptr_t, index)
        dimensions = _load_field(builder, array_object, ARRAY_DIMENSIONS_OFFSET, cgutils.voidptr_t)
        shape = [_load_field(builder, dimensions, 0, cgutils.intp_t, axis) for axis in range(array_type.ndim)]
        item_size = cgutils.intp_t(array_type.dtype.bitwidth // 8)
        strides = [item_size]
        for extent in reversed(shape[1:]):
            strides.insert(0, builder.mul(strides[0], extent))
        array = context.make_array(array_type)(context, builder)
        data = _load_field(builder, array_object, ARRAY_DATA_OFFSET, array.data.type)
        context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=item_size, meminfo=None
        )
        arrays.append(array._getvalue())
    return context.make_tuple(builder, tuple_type, arrays)

"""Compile every kernel's loop for AArch64, by retargeting its LLVM IR. This requires no such CPU."""

import re
from inspect import signature

import pytest
from backends import find_kernels
from llvmlite import binding

from betabayes.kernels.backends.dispatch import Elementwise
from betabayes.kernels.backends.rowwise import Rowwise

pytestmark = pytest.mark.full

TRIPLES = ("aarch64-unknown-linux-gnu", "arm64-apple-darwin")
# The loader resolves only symbols that the interpreter has already loaded.
ALLOWED_CALLS = re.compile(r"Py\w+|mem(set|cpy|move)|bzero")


def assert_compiles_for_aarch64(kernel, loop_kind, arity, sort_key=None):
    from betabayes.kernels.backends.numba_cpu import build_library

    llvm_ir = build_library(kernel, loop_kind, arity, "loop", sort_key).get_llvm_str()
    assert "llvm.x86" not in llvm_ir
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    for triple in TRIPLES:
        machine = binding.Target.from_triple(triple).create_target_machine()
        module = binding.parse_assembly(llvm_ir)
        module.triple, module.data_layout = triple, str(machine.target_data)
        module.verify()
        assembly = machine.emit_assembly(module)
        assert re.search(r"\bf(add|mul|div)\b.*\.2d", assembly)  # NEON arithmetic on float64 pairs
        labels = set(re.findall(r"^_?(\S+):", assembly, re.MULTILINE))
        external_calls = set(re.findall(r"\bbl\s+_?(\S+)", assembly)) - labels
        assert [name for name in external_calls if not ALLOWED_CALLS.fullmatch(name)] == []


@pytest.mark.parametrize("wrapper", find_kernels(Elementwise))
def test_elementwise_kernel_compiles(wrapper):
    arity = len(signature(wrapper.kernel).parameters) - wrapper.indexed, wrapper.output_count
    loop_kind = "indexed" if wrapper.indexed else "elementwise"
    assert_compiles_for_aarch64(wrapper.kernel, loop_kind, arity, wrapper.sort_key)


@pytest.mark.parametrize("wrapper", find_kernels(Rowwise))
def test_rowwise_kernel_compiles(wrapper):
    parameters = signature(wrapper.kernel).parameters.values()
    integer_count = sum(parameter.annotation is int for parameter in parameters)
    assert_compiles_for_aarch64(wrapper.kernel, "rowwise", (integer_count, len(parameters) - integer_count))

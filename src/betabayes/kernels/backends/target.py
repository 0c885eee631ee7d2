"""The CPU that kernels are compiled for, determined by Numba's rules without importing Numba."""

import os

from llvmlite import binding


def _get_cpu_features() -> str:
    if "NUMBA_CPU_FEATURES" in os.environ:
        return os.environ["NUMBA_CPU_FEATURES"]
    if CPU_NAME.lower() == "generic":
        return ""
    try:
        return binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot detect the features on some platforms
        return ""


TRIPLE = binding.get_process_triple()
CPU_NAME = os.environ.get("NUMBA_CPU_NAME", binding.get_host_cpu_name())
CPU_FEATURES = _get_cpu_features()
# Elements per vector: two registers, to hide instruction latency. Results do not depend on it.
LANE_COUNT = 16 if "+avx512f" in CPU_FEATURES else 8

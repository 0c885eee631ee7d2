"""The disk cache of object code. A missing, corrupt or untrusted entry is a cache miss, never an error.

An entry is one file: the SHA-256 checksum of its key and its object code, followed by the object code.
"""

import hashlib
import os
import sys
import time
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import llvmlite
import numpy as np

from betabayes import kernels
from betabayes.kernels.backends import cache_directories, target
from betabayes.kernels.backends.cache_directories import (
    ENTRY_SUFFIX,
    is_trusted,
    list_cache_directories,
    prepare_directory,
    write_atomically,
)

CHECKSUM_SIZE = 32
MAX_ENTRY_COUNT = 256  # per directory; one version of the package has about 25 kernels
# Any other NUMBA_* variable may change the generated code, so it is part of the key.
IGNORED_VARIABLES = {"NUMBA_CACHE_DIR", "NUMBA_NUM_THREADS", "NUMBA_THREADING_LAYER"}


def read_entry(name: str) -> bytes | None:
    """Return the verified object code stored as `name` for this source, compiler and CPU, or None."""
    key = _compute_key(name)
    for directory in list_cache_directories():
        with suppress(OSError), (directory / _format_filename(name, key)).open("rb") as file:
            if is_trusted(directory.stat()) and is_trusted(os.fstat(file.fileno())):
                checksum, object_code = file.read(CHECKSUM_SIZE), file.read()
                if checksum == _compute_checksum(key, object_code):
                    return object_code
    return None


def write_entry(name: str, object_code: bytes) -> None:
    """Store `object_code` as `name` in the first cache directory that accepts it, if any does."""
    key = _compute_key(name)
    for directory in list_cache_directories():
        with suppress(OSError):
            if _does_key_describe_imported_code() and prepare_directory(directory):
                content = _compute_checksum(key, object_code) + object_code
                write_atomically(directory / _format_filename(name, key), content)
                _evict_oldest_entries(directory)
                return


def _compute_key(name: str) -> bytes:
    return hashlib.sha256(_compute_environment_digest() + name.encode()).digest()


def _compute_checksum(key: bytes, object_code: bytes) -> bytes:
    return hashlib.sha256(key + object_code).digest()


def _format_filename(name: str, key: bytes) -> str:
    return f"{name}-{key.hex()[:16]}{ENTRY_SUFFIX}"


@cache
def _compute_environment_digest() -> bytes:
    """Hash everything other than the choice of kernel that determines the object code."""
    variables = sorted(
        (name, value)
        for name, value in os.environ.items()
        if name.startswith("NUMBA_") and name not in IGNORED_VARIABLES
    )
    versions = (sys.version, np.__version__, llvmlite.__version__)
    digest = hashlib.sha256(
        ascii((versions, variables, target.TRIPLE, target.CPU_NAME, target.CPU_FEATURES)).encode()
    )
    for path in [*_find_numba_version_files(), *_list_source_files()]:
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.digest()


def _find_numba_version_files() -> list[Path]:
    """Locate Numba's version module. `importlib.metadata` would add about 20 ms to each process."""
    spec = find_spec("numba")
    return sorted(Path(spec.origin).parent.glob("_version.py*")) if spec and spec.origin else []


def _list_source_files() -> list[Path]:
    """List the modules of the kernels package: .py files, or .pyc files in a sourceless installation."""
    paths = []
    for directory, subdirectories, filenames in cache_directories.SOURCE_DIRECTORY.walk():
        subdirectories[:] = [name for name in subdirectories if name != "__pycache__"]
        paths += [directory / name for name in filenames if name.endswith((".py", ".pyc"))]
    return sorted(path for path in paths if path.is_file())


def _does_key_describe_imported_code() -> bool:
    """Return False if the source files are absent, or were modified after this process imported them."""
    modification_times = [path.stat().st_mtime for path in _list_source_files()]
    now = time.time()
    return bool(modification_times) and not any(
        kernels.IMPORT_TIME < modification_time <= now for modification_time in modification_times
    )


def _evict_oldest_entries(directory: Path) -> None:
    with suppress(OSError):  # a concurrent process may be evicting the same entries
        paths = sorted(directory.glob(f"*{ENTRY_SUFFIX}"), key=lambda path: path.stat().st_mtime)
        for path in paths[:-MAX_ENTRY_COUNT]:
            path.unlink(missing_ok=True)

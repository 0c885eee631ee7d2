"""The disk cache of the scalar backend's inlined functions. A missing, corrupt or untrusted file is a miss.

The file is a CRC-32 checksum, followed by a marshalled dictionary of (key, code) pairs by function name.
"""

import marshal
import os
import sys
import zlib
from contextlib import suppress
from types import CodeType

from betabayes.kernels.backends import cache_directories

_FILENAME = f"scalar-{sys.hexversion:x}.bytecode"
_CHECKSUM_SIZE = 4

type Entries = dict[str, tuple[object, CodeType]]


def read_entries() -> Entries:
    for directory in cache_directories.list_cache_directories():
        with suppress(OSError), (directory / _FILENAME).open("rb") as file:
            if all(map(cache_directories.is_trusted, (directory.stat(), os.fstat(file.fileno())))):
                checksum, content = file.read(_CHECKSUM_SIZE), file.read()
                if content and checksum == _compute_checksum(content):
                    return marshal.loads(content)
    return {}


def write_entries(entries: Entries) -> None:
    """Store `entries` in the first cache directory that accepts them, if any does."""
    content = marshal.dumps(entries)
    for directory in cache_directories.list_cache_directories():
        with suppress(OSError):
            if cache_directories.prepare_directory(directory):
                cache_directories.write_atomically(
                    directory / _FILENAME, _compute_checksum(content) + content
                )
                return


def _compute_checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_SIZE)

"""The directories that hold cached code, and the rules for trusting and writing their files."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

from betabayes import kernels

SOURCE_DIRECTORY = Path(kernels.__file__).parent
ENTRY_SUFFIX = ".kernel"


def list_cache_directories() -> list[Path]:
    """Return NUMBA_CACHE_DIR/betabayes if it is usable, or else the package's and the user's directories."""
    if configured_root := os.environ.get("NUMBA_CACHE_DIR"):
        with suppress(OSError):
            if prepare_directory(directory := Path(configured_root, "betabayes")):
                return [directory]
    directories = [SOURCE_DIRECTORY / "__pycache__" / "compiled"]
    with suppress(RuntimeError):  # the user has no home directory
        directories.append(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "betabayes"))
    return directories


def prepare_directory(directory: Path) -> bool:
    """Create `directory` if it is missing, and return whether it is trusted."""
    directory.mkdir(mode=0o755, parents=True, exist_ok=True)
    return is_trusted(directory.stat())


def is_trusted(status: os.stat_result) -> bool:
    """Return whether only this user, root or the package's owner can write the file or directory."""
    if sys.platform == "win32":  # access is set by ACLs, which `status` does not describe
        return True
    trusted_owners = (os.geteuid(), 0, SOURCE_DIRECTORY.stat().st_uid)
    return status.st_uid in trusted_owners and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def write_atomically(path: Path, content: bytes) -> None:
    # The suffix lets eviction remove a temporary file that a killed process left behind.
    temporary_path = path.with_name(f"temporary-{os.urandom(8).hex()}{ENTRY_SUFFIX}")
    try:
        temporary_path.touch(mode=0o644, exist_ok=False)
        temporary_path.write_bytes(content)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)

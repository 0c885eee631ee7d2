"""The cache's files: checksums, permissions, failed writes and eviction. No test here compiles."""

import errno
import os
import time
from pathlib import Path

import pytest

from betabayes import kernels
from betabayes.kernels.backends import cache_directories, object_cache, target
from betabayes.kernels.backends.object_cache import read_entry, write_entry

OBJECT_CODE = bytes(range(256)) * 4
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    """Redirect the source and all cache directories into `tmp_path`, and return the configured one."""
    source_directory = tmp_path / "kernels"
    source_directory.mkdir()
    (source_directory / "module.py").write_text("SCALE = 1.0")
    monkeypatch.setattr(cache_directories, "SOURCE_DIRECTORY", source_directory)
    monkeypatch.setattr(kernels, "IMPORT_TIME", time.time())
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "configured"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))
    object_cache._compute_environment_digest.cache_clear()
    yield tmp_path / "configured" / "betabayes"
    object_cache._compute_environment_digest.cache_clear()


@pytest.fixture
def entry_path(cache_directory):
    write_entry("cdf", OBJECT_CODE)
    assert read_entry("cdf") == OBJECT_CODE
    (path,) = cache_directory.iterdir()
    return path


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda content: b"",
        lambda content: content[:32],
        lambda content: content[:-1],
        lambda content: content + b"\0",
        lambda content: bytes(len(content)),
        lambda content: content[:500] + bytes([content[500] ^ 1]) + content[501:],
    ],
)
def test_corrupt_entry_is_a_miss_and_is_replaced(entry_path, corrupt):
    entry_path.write_bytes(corrupt(entry_path.read_bytes()))
    assert read_entry("cdf") is None
    write_entry("cdf", OBJECT_CODE)
    assert read_entry("cdf") == OBJECT_CODE


def test_valid_entry_of_another_kernel_is_a_miss(entry_path, cache_directory):
    write_entry("pdf", OBJECT_CODE[::-1])
    next(cache_directory.glob("pdf-*")).replace(entry_path)
    assert read_entry("cdf") is None


@pytest.mark.parametrize(
    "change_environment",
    [
        lambda patch: patch.setattr(target, "CPU_NAME", "other"),
        lambda patch: patch.setattr(target, "CPU_FEATURES", "+other"),
        lambda patch: patch.setattr("llvmlite.__version__", "0.0"),
        lambda patch: patch.setattr(object_cache, "_find_numba_version_files", list),
        lambda patch: patch.setenv("NUMBA_OPT", "1"),
        lambda patch: (cache_directories.SOURCE_DIRECTORY / "module.py").write_text("SCALE = 2.0"),
    ],
)
def test_key_covers_cpu_compiler_and_source(entry_path, monkeypatch, change_environment):
    change_environment(monkeypatch)
    object_cache._compute_environment_digest.cache_clear()
    assert read_entry("cdf") is None


def test_nothing_is_stored_if_source_changed_after_import(monkeypatch):
    monkeypatch.setattr(kernels, "IMPORT_TIME", time.time() - 3600)
    write_entry("cdf", OBJECT_CODE)
    assert read_entry("cdf") is None


@posix_only
@pytest.mark.parametrize("mode", [0o775, 0o757])
@pytest.mark.parametrize("relative_path", ["", ".."])
def test_entry_writable_by_other_users_is_a_miss(entry_path, relative_path, mode):
    (entry_path / relative_path).resolve().chmod(mode)
    assert read_entry("cdf") is None


@posix_only
@pytest.mark.parametrize("umask", [0o000, 0o002, 0o077])
def test_entry_is_trusted_under_any_umask(umask):
    previous_umask = os.umask(umask)
    try:
        write_entry("cdf", OBJECT_CODE)
    finally:
        os.umask(previous_umask)
    assert read_entry("cdf") == OBJECT_CODE


def test_user_directory_is_used_if_no_other_is_writable(tmp_path):
    (tmp_path / "configured").touch()
    (tmp_path / "kernels" / "__pycache__").touch()
    write_entry("cdf", OBJECT_CODE)
    assert read_entry("cdf") == OBJECT_CODE
    assert len(list((tmp_path / "user" / "betabayes").iterdir())) == 1


def test_failed_write_keeps_previous_entry_and_leaves_no_file(entry_path, tmp_path, monkeypatch):
    def raise_disk_full(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", raise_disk_full)
    write_entry("cdf", b"other")
    assert read_entry("cdf") == OBJECT_CODE
    assert list(tmp_path.rglob("*.kernel")) == [entry_path]


def test_oldest_entries_are_evicted(entry_path, cache_directory, monkeypatch):
    monkeypatch.setattr(object_cache, "MAX_ENTRY_COUNT", 3)
    os.utime(entry_path, (0, 0))
    for name in ("pdf", "ppf", "hdi"):
        write_entry(name, OBJECT_CODE)
    assert sorted(path.name[:3] for path in cache_directory.iterdir()) == ["hdi", "pdf", "ppf"]

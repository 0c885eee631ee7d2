"""The disk cache of the scalar backend."""

import pytest

from betabayes.kernels.backends import bytecode_cache, scalar
from betabayes.kernels.beta.ppf import shift_logit


@pytest.fixture
def cache_path(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    bytecode_cache.write_entries({"name": ("key", shift_logit.__code__)})
    (path,) = (tmp_path / "betabayes").iterdir()
    return path


def test_entries_round_trip(cache_path):
    assert bytecode_cache.read_entries() == {"name": ("key", shift_logit.__code__)}


@pytest.mark.parametrize("length", [0, 4, 100])
def test_truncated_file_is_a_miss(cache_path, length):
    cache_path.write_bytes(cache_path.read_bytes()[:length])
    assert bytecode_cache.read_entries() == {}


def test_file_that_others_can_write_is_a_miss(cache_path):
    cache_path.chmod(0o666)
    assert bytecode_cache.read_entries() == {}


def test_entry_is_reused_only_with_the_same_constants(monkeypatch):
    entries, calls = {}, []
    monkeypatch.setattr(scalar, "_new_entries", entries)
    monkeypatch.setattr(scalar, "_get_cached_entries", lambda: entries)
    monkeypatch.setattr(scalar, "_is_source_unchanged", lambda filename: True)
    monkeypatch.setattr(
        scalar, "_inline_primitives", lambda kernel, namespace: calls.append(namespace) or kernel.__code__
    )
    for value in (0.0, 0.0, -0.0):
        scalar._build_function(shift_logit, {"LIMIT": value})
    assert len(calls) == 2

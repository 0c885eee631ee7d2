"""A parallel loop over an index range. Unlike Numba's threads, it supports forks and concurrent callers."""

import os
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor


def get_thread_count() -> int:
    """Return BETABAYES_THREADS if it is set, or else the number of CPUs available to this process."""
    setting = os.environ.get("BETABAYES_THREADS", "").strip()
    if not setting:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise ValueError(f"BETABAYES_THREADS must be a positive integer, not {setting!r}")
    return int(setting)


@cache
def _get_pool(worker_count: int) -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(worker_count, thread_name_prefix="betabayes")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_get_pool.cache_clear)  # a forked child inherits no threads


def _submit_to_pool(task: Callable[[], None], task_count: int, worker_count: int) -> "list[Future[None]]":
    """Submit `task` up to `task_count` times: fewer during interpreter shutdown, or at the thread limit."""
    futures, pool = [], None
    try:
        for _ in range(task_count):
            pool = _get_pool(worker_count)
            futures.append(pool.submit(task))
    except RuntimeError:
        if pool is not None:  # a failed `submit` may have queued `task` without returning its future
            _get_pool.cache_clear()
            pool.shutdown(wait=True)
    return futures


def run_in_parallel(run_chunk: Callable[[int, int], None], size: int, grain_size: int) -> None:
    """Call run_chunk(start, stop) on chunks that partition range(size).

    At most one thread is used per `grain_size` elements.
    """
    if size <= grain_size:
        run_chunk(0, size)
        return
    thread_count = get_thread_count()
    task_count = min(thread_count, size // grain_size) - 1
    # Several chunks per thread balance the load, and a bounded chunk size keeps KeyboardInterrupt responsive.
    chunk_size = 64 * grain_size
    if task_count > 0:
        chunk_size = min(max(grain_size, -(-size // (4 * thread_count))), chunk_size)
    starts = iter(range(0, size, chunk_size))

    def consume_chunks() -> None:
        try:
            for start in starts:
                run_chunk(start, min(start + chunk_size, size))
        finally:
            for _ in starts:  # after an exception, exhaust the iterator so that the other threads stop
                pass

    futures = _submit_to_pool(consume_chunks, task_count, thread_count - 1)
    consume_chunks()
    for future in futures:
        if not future.cancel():
            future.result()

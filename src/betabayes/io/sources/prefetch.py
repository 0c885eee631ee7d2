"""An ordered parallel map with bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
lazy from concurrent.futures import ThreadPoolExecutor

from betabayes.kernels.backends.thread_pool import get_thread_count

# Each thread holds a block, and Polars has its own threads.
_MAX_THREADS = 4


def map_in_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield the results in order, while threads process the next few items."""
    first_items = list(islice(items := iter(items), 2))
    if len(first_items) < 2:  # starting a thread would take longer than a small table does
        yield from map(function, first_items)
        return
    items = chain(iter(first_items), items)
    del first_items  # an exhausted iterator then frees these blocks
    thread_count = min(get_thread_count(), _MAX_THREADS)
    with ThreadPoolExecutor(thread_count) as pool:
        yield from pool.map(function, items, buffersize=thread_count)

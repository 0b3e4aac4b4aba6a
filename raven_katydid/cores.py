"""Work spread over threads. The heavy libraries release the GIL, and threads share one model in memory."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

from raven_katydid.progress import track


def usable_cores() -> int:
    """Cores that this process may use, which under a cluster's scheduler is fewer than the machine has."""
    return os.process_cpu_count() or 1


def blas_on_one_thread() -> AbstractContextManager[object]:
    """For workers of our own. NumPy's threads would only spin on the cores that those need."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def map_on_all_cores[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], description: str
) -> list[Result]:
    results = []
    pool = ThreadPoolExecutor(usable_cores())
    try:
        with track(description, len(items)) as advance:
            for result in pool.map(work, items):
                results.append(result)
                advance(1)
    finally:
        pool.shutdown(cancel_futures=True)
    return results

"""Running independent pieces of one computation side by side."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from gauss_cli.core.numerics import Array, blocks

Item = TypeVar("Item")
Result = TypeVar("Result")
ITEMS_AHEAD = 2


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[int]:
    """Limit BLAS to one thread, which is faster for small products. Yields the previous limit."""
    limits = [library["num_threads"] for library in _blas().info()]
    with _blas().limit(limits=1):
        yield min(limits) if limits else _threads_without_controller()


def _threads_without_controller() -> int:
    from gauss_cli.core.numerics.cores import allowed_threads  # joblib is slow to import.

    # A pool's own threads must not start pools of their own.
    return allowed_threads() if threading.current_thread() is threading.main_thread() else 1


@contextmanager
def parallel_map(use_threads: bool = True) -> Iterator[Callable[..., Any]]:
    """Yield a threaded `map` that keeps the order, so that no result depends on the threads.

    It uses as many threads as BLAS is allowed, or one if `use_threads` is false.
    """
    with one_blas_thread() as threads:
        if threads == 1 or not use_threads:
            yield map
        else:
            with ThreadPoolExecutor(threads) as pool:
                yield pool.map


def in_parallel(function: Callable[[Array], Array], rows: Array, block_rows: int) -> Array:
    """Apply a row-wise function to blocks of rows in parallel threads."""
    parts = (rows[block] for block in blocks(len(rows), block_rows))
    with parallel_map() as each:
        return np.concatenate(list(each(function, parts)))


def prefetched(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, but a thread computes the next few results while the caller uses this one."""
    jobs: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(1) as helper:
        for item in items:
            jobs.append(helper.submit(copy_context().run, function, item))
            if len(jobs) > ITEMS_AHEAD:
                yield jobs.popleft().result()
        while jobs:
            yield jobs.popleft().result()

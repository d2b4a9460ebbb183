"""Running independent pieces of one computation side by side."""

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
    """Small products are faster on one thread. Yields how many threads BLAS had before."""
    allowed = min((library["num_threads"] for library in _blas().info()), default=1)
    with _blas().limit(limits=1):
        yield allowed


@contextmanager
def parallel_map(use_threads: bool = True) -> Iterator[Callable[..., Any]]:
    """A `map` that keeps its order, so that no result depends on the number of threads.

    It takes the cores that BLAS is allowed, or one where threads don't pay.
    """
    with one_blas_thread() as threads:
        if threads == 1 or not use_threads:
            yield map
        else:
            with ThreadPoolExecutor(threads) as pool:
                yield pool.map


def in_parallel(function: Callable[[Array], Array], rows: Array, block_rows: int) -> Array:
    """A function that treats each row alone, applied to blocks of rows side by side."""
    parts = (rows[block] for block in blocks(len(rows), block_rows))
    with parallel_map() as each:
        return np.concatenate(list(each(function, parts)))


def prefetched(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """A `map` whose thread works on the next few items while the caller uses the last result."""
    jobs: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(1) as helper:
        for item in items:
            jobs.append(helper.submit(copy_context().run, function, item))
            if len(jobs) > ITEMS_AHEAD:
                yield jobs.popleft().result()
        while jobs:
            yield jobs.popleft().result()

"""Running independent pieces of one computation on the cores that BLAS is allowed."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from gauss_cli.core.numerics import Array, blocks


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
def parallel_map(pays: bool = True) -> Iterator[Callable[..., Any]]:
    """A `map` that keeps its order, so that no result depends on the number of threads.

    Where threads don't pay, it runs on one.
    """
    with one_blas_thread() as threads:
        if threads == 1 or not pays:
            yield map
        else:
            with ThreadPoolExecutor(threads) as pool:
                yield pool.map


def in_parallel(function: Callable[[Array], Array], rows: Array, block_rows: int) -> Array:
    """A function that treats each row alone, applied to blocks of rows side by side."""
    parts = (rows[block] for block in blocks(len(rows), block_rows))
    with parallel_map() as each:
        return np.concatenate(list(each(function, parts)))

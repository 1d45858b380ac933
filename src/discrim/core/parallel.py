"""A thread for each core, with BLAS held to one thread meanwhile."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from discrim.core.progress import checkpoint

T = TypeVar("T")
R = TypeVar("R")

_in_worker: ContextVar[bool] = ContextVar("in_worker", default=False)


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """The limit is process-wide: the first caller in sets it and the last one out restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._threads = 1
        self._limiter: Any = None

    @contextmanager
    def held(self) -> Iterator[int]:
        """Yield the threads BLAS was allowed, so that a user's own limit binds us too."""
        with self._lock:
            if self._holders == 0:
                allowed = (library.num_threads for library in _blas().lib_controllers)
                self._threads = min(allowed, default=os.cpu_count() or 1)
                self._limiter = _blas().limit(limits=1)
            self._holders += 1
        try:
            yield self._threads
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    self._limiter.restore_original_limits()


_limit = _BlasLimit()


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "discrim")


if hasattr(os, "register_at_fork"):  # A child process has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def each(work: Callable[[T], R], tasks: Iterable[T], take: Callable[[R], object]) -> None:
    """Run the tasks on all cores, handing each result to `take` in the tasks' order.

    The fixed order makes sums repeatable, and only a few results wait at any time.
    """

    def run(task: T) -> R:
        _in_worker.set(True)
        return work(task)

    if _in_worker.get() or (isinstance(tasks, list) and len(tasks) <= 1):
        for task in tasks:
            take(work(task))
        return
    waiting: deque[Future[R]] = deque()
    with _limit.held() as threads:
        try:
            for task in tasks:
                checkpoint()
                waiting.append(_pool(threads).submit(copy_context().run, run, task))
                if len(waiting) > 2 * threads:
                    take(waiting.popleft().result())
            while waiting:
                take(waiting.popleft().result())
        finally:
            wait([future for future in waiting if not future.cancel()])


def gathered(work: Callable[[T], R], tasks: Iterable[T], parallel: bool = True) -> list[R]:
    if not parallel:
        return [work(task) for task in tasks]
    results: list[R] = []
    each(work, tasks, results.append)
    return results

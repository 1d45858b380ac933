"""A thread for each core, with BLAS held to one thread meanwhile."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import LibController, ThreadpoolController

from discrim.base.progress import checkpoint

T = TypeVar("T")
R = TypeVar("R")

_in_worker: ContextVar[bool] = ContextVar("in_worker", default=False)


_THREAD_VARIABLES = ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENBLAS_NUM_THREADS")


@cache
def _libraries() -> Any:
    # A `threadpool_limits` block restores the count that it found. If it found our passing limit
    # of one, that would last for good; so threadpoolctl is shown the count that will be restored.
    LibController.num_threads = property(lambda library: _limit.allowed(library))
    return ThreadpoolController()


@cache
def _blas() -> Any:
    return _libraries().select(user_api="blas")


class _BlasLimit:
    """The limit is process-wide: the first caller in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._holders = 0
        self._allowed: dict[str, int] = {}  # By library, while the limit is held.

    @contextmanager
    def held(self) -> Iterator[int]:
        """Yield the threads BLAS was allowed, so that a user's own limit binds us too."""
        libraries = _blas().lib_controllers
        with self._lock:
            if not self._holders:
                self._allowed = {each.filepath: each.get_num_threads() for each in libraries}
                for each in libraries:
                    if self._allowed[each.filepath] > 1:
                        _set_threads(each, 1)
            self._holders += 1
            threads = min(self._allowed.values()) if libraries else _allowed_without_blas()
        try:
            yield threads
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self.lift()

    def lift(self) -> None:
        """A count that someone else has set meanwhile is theirs, and stays."""
        for each in _blas().lib_controllers if self._allowed else ():
            if (allowed := self._allowed.pop(each.filepath, 1)) > 1 == each.get_num_threads():
                _set_threads(each, allowed)

    def allowed(self, library: Any) -> Any:
        with self._lock:
            return self._allowed.get(library.filepath) or library.get_num_threads()


def _allowed_without_blas() -> int:
    """Apple's Accelerate cannot be asked. OpenMP's limit and the usual variables still bind."""
    limits = [each.num_threads for each in _libraries().select(user_api="openmp").lib_controllers]
    settings = [os.environ.get(name, "") for name in _THREAD_VARIABLES]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits += [int(each) for each in settings if each.isdecimal() and int(each)]
    return int(min([cores or 1, *limits]))


def _set_threads(library: Any, count: int) -> None:
    library.set_num_threads(count)
    # Newer threadpoolctl ignores all other threads until the one that set a count lets go.
    getattr(library, "clear_controlling_thread", lambda: None)()


_limit = _BlasLimit()


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "discrim")


def _start_afresh() -> None:
    """A child process has none of its parent's threads, so none will lift the limit."""
    global _limit
    _pool.cache_clear()
    inherited, _limit = _limit, _BlasLimit()
    inherited.lift()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


def blas_at_rest() -> AbstractContextManager[int]:
    """For small products just before threaded work: woken BLAS threads would spin through it."""
    return _limit.held()


def each(
    work: Callable[[T], R], tasks: Iterable[T], take: Callable[[R], object], parallel: bool = True
) -> None:
    """Run the tasks on all cores, handing each result to `take` in the tasks' order.

    The fixed order makes sums repeatable, and only a few results wait at any time.
    """
    if not parallel or _in_worker.get() or (isinstance(tasks, list) and len(tasks) <= 1):
        for task in tasks:
            take(work(task))
        return

    def run(task: T) -> R:
        _in_worker.set(True)
        return work(task)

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


def parallel_map(work: Callable[[T], R], tasks: Iterable[T], parallel: bool = True) -> list[R]:
    results: list[R] = []
    each(work, tasks, results.append, parallel)
    return results

"""Run tasks on a thread for each core, with BLAS held to one thread meanwhile.

NumPy releases the interpreter lock in its loops, so threads that each take a block of rows keep
all the cores busy. If BLAS also started a thread for each core, the two sets would compete.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from typing import TypeVar

from threadpoolctl import LibController, ThreadpoolController

from discrim.base.progress import checkpoint

T = TypeVar("T")
R = TypeVar("R")

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENBLAS_NUM_THREADS")

# A task that waited for tasks of its own could deadlock the pool, so it runs them itself.
_in_worker: ContextVar[bool] = ContextVar("in_worker", default=False)


class _QuickController(ThreadpoolController):  # type: ignore[misc]
    """threadpoolctl's search of the loaded libraries, less Python's own extension modules.

    SciPy alone loads over a hundred of those. None is a BLAS, and resolving their paths takes
    longer than a first fit on a million cells. Should threadpoolctl rename this method, the search
    only becomes slower.
    """

    def _make_controller_from_path(self, filepath: str) -> None:
        if not filepath.endswith(EXTENSION_SUFFIXES[0]):
            super()._make_controller_from_path(filepath)


@cache
def _libraries(user_api: str) -> list[LibController]:
    """Return threadpoolctl's controllers of the loaded "blas" or "openmp" libraries."""
    return list(_QuickController().select(user_api=user_api).lib_controllers)


def _set_threads(library: LibController, count: int) -> None:
    library.set_num_threads(count)
    # Newer threadpoolctl ignores all other threads until the one that set a count lets go.
    if hasattr(library, "clear_controlling_thread"):
        library.clear_controlling_thread()


def _allowed_without_blas() -> int:
    """Return how many threads to use when no BLAS library can be asked, as with Apple's Accelerate.

    The available cores, OpenMP's limit and the usual environment variables still bind.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    limits += [library.get_num_threads() for library in _libraries("openmp")]
    for name in _THREAD_VARIABLES:
        setting = os.environ.get(name, "")
        if setting.isdecimal() and int(setting) > 0:
            limits.append(int(setting))
    return min(limits)


class _BlasLimit:
    """A limit of one BLAS thread, shared by all the callers that need it at the same time.

    BLAS has one thread count for the whole process, so the first caller in sets the limit and the
    last one out lifts it. A user's `threadpool_limits` block may surround the limit, lie within it,
    or begin before it and end during it.

    One overlap cannot be made safe. A block that another thread enters while the limit is held
    takes our count of one for the original, and restores it on leaving. If it leaves after we do,
    BLAS stays at one thread. That cannot be told from a user who asked for one thread, so it is
    not undone.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._holders = 0
        self._original_counts: dict[str, int] = {}  # By library's path, while the limit is held.

    @contextmanager
    def held(self) -> Iterator[int]:
        """Hold the limit for the block, and yield the number of threads that the caller may use.

        That is the number that BLAS was allowed, so that a user's own limit binds us too.
        """
        libraries = _libraries("blas")
        with self._lock:
            if self._holders == 0:
                self._impose(libraries)
            self._holders += 1
            n_threads = (
                min(self._original_counts.values()) if libraries else _allowed_without_blas()
            )
        try:
            yield n_threads
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    self.lift()

    def _impose(self, libraries: list[LibController]) -> None:
        self._original_counts = {
            library.filepath: library.get_num_threads() for library in libraries
        }
        for library in libraries:
            if self._original_counts[library.filepath] > 1:
                _set_threads(library, 1)

    def lift(self) -> None:
        """Give each library its original count, unless someone else has set another meanwhile."""
        if not self._original_counts:
            return
        for library in _libraries("blas"):
            original = self._original_counts.pop(library.filepath, 1)
            if original > 1 and library.get_num_threads() == 1:
                _set_threads(library, original)


_limit = _BlasLimit()


@cache
def _pool(n_threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(n_threads, "discrim")


def _reset_after_fork() -> None:
    """Drop the pools and lift the limit in a child process, which lacks its parent's threads."""
    global _limit
    _pool.cache_clear()
    inherited = _limit
    _limit = _BlasLimit()
    inherited.lift()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)


def blas_at_rest() -> AbstractContextManager[int]:
    """Return a context that holds BLAS to one thread.

    Use it for small matrix products that come just before threaded work. BLAS threads that they
    woke would go on spinning, and take cores from that work.
    """
    return _limit.held()


def run_in_order(
    work: Callable[[T], R], tasks: Iterable[T], take: Callable[[R], object], parallel: bool = True
) -> None:
    """Call `take(work(task))` for every task, running `work` on all cores.

    `take` runs on the calling thread, and gets the results in the order of the tasks. The fixed
    order makes sums repeatable, and only a few results wait in memory at any time. With
    `parallel=False`, for work too small to repay the threads, it all runs on the calling thread.
    """
    if not parallel or _in_worker.get() or (isinstance(tasks, list) and len(tasks) <= 1):
        for task in tasks:
            take(work(task))
        return

    def run_in_worker(task: T) -> R:
        _in_worker.set(True)
        return work(task)

    pending: deque[Future[R]] = deque()
    with _limit.held() as n_threads:
        try:
            for task in tasks:
                checkpoint()
                # The copied context carries the progress listener and NumPy's error state.
                pending.append(_pool(n_threads).submit(copy_context().run, run_in_worker, task))
                if len(pending) > 2 * n_threads:
                    take(pending.popleft().result())
            while pending:
                take(pending.popleft().result())
        finally:
            # After an error, no task may outlive the call.
            started = [future for future in pending if not future.cancel()]
            wait(started)


def parallel_map(work: Callable[[T], R], tasks: Iterable[T], parallel: bool = True) -> list[R]:
    """Return `[work(task) for task in tasks]`, computed on all cores if `parallel`."""
    results: list[R] = []
    run_in_order(work, tasks, results.append, parallel)
    return results

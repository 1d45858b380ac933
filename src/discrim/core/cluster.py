"""Parts that live on a Dask scheduler."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from discrim.core.parts import Parts
from discrim.core.progress import tracked
from discrim.messages import DiscrimError

T = TypeVar("T")
R = TypeVar("R")

_FAN_IN = 8
_FETCHED_TOGETHER = 16


def _dask() -> Any:
    try:
        import dask
    except ImportError as error:
        raise DiscrimError("needs_dask") from error
    return dask


def connect(address: str) -> Any:
    """A client for the scheduler at `address`."""
    try:
        import distributed

        client: Any = distributed.Client
        return client(address, timeout=10, set_as_default=False)
    except ImportError as error:
        raise DiscrimError("needs_dask") from error
    except (OSError, ValueError) as error:
        raise DiscrimError("no_scheduler", address=address) from error


class ClusterParts(Parts[T]):
    """Each part is a delayed task. Only what a caller iterates over or reduces to comes back."""

    def __init__(self, tasks: Sequence[Any], client: Any = None) -> None:
        super().__init__(lambda at: self._compute([tasks[at]])[0], len(tasks))
        self.tasks = tasks
        self.client = client

    @staticmethod
    def sending(items: Sequence[R], client: Any) -> ClusterParts[R]:
        return ClusterParts([_opaque(item) for item in items], client)

    def map(self, work: Callable[..., R], *beside: Sequence[Any]) -> ClusterParts[R]:
        # One task holds the function, with any rule it closes over, so it is sent once.
        shared = _opaque(_Call(work))
        apply = _dask().delayed(_Call.on)
        tasks = [
            apply(shared, task, *(_opaque(items[at]) for items in beside))
            for at, task in enumerate(self.tasks)
        ]
        return ClusterParts(tasks, self.client)

    def __iter__(self) -> Iterator[T]:
        firsts = range(0, self.count, _FETCHED_TOGETHER)
        for first in tracked(firsts, len(firsts)):
            yield from self._compute(self.tasks[first : first + _FETCHED_TOGETHER])

    def reduce(self, merge: Callable[[T, T], T]) -> T:
        level = list(self.tasks)
        combine = _dask().delayed(functools.reduce)
        while len(level) > 1:
            level = [
                combine(merge, level[at : at + _FAN_IN]) for at in range(0, len(level), _FAN_IN)
            ]
        result: T = self._compute(level)[0]
        return result

    def keep(self, memory_bytes: float) -> ClusterParts[T]:
        """The workers hold the parts, spill them by their own limits and remake lost ones."""
        return ClusterParts(_dask().persist(*self.tasks, scheduler=self.client), self.client)

    def _compute(self, tasks: Sequence[Any]) -> Any:
        return _dask().compute(*tasks, scheduler=self.client)


class _Call:
    def __init__(self, work: Callable[..., Any]) -> None:
        self.work = work

    def on(self, *arguments: Any) -> Any:
        return self.work(*arguments)


def _opaque(item: object) -> Any:
    return _dask().delayed(item, traverse=False)

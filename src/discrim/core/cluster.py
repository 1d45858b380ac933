"""Parts that live on a Dask scheduler."""

from __future__ import annotations

import ctypes
import functools
import os
import platform
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from discrim.core.lazy import lazy
from discrim.core.parts import Parts
from discrim.core.progress import tracked
from discrim.messages import DiscrimError

T = TypeVar("T")
R = TypeVar("R")

_Step = tuple[Callable[..., Any], Sequence[Sequence[Any]]]

_FAN_IN = 8
_FETCHED_TOGETHER = 8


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

    def __init__(
        self, sources: Sequence[Any], client: Any = None, steps: Sequence[_Step] = ()
    ) -> None:
        super().__init__(lambda at: self._compute([self.tasks[at]])[0], len(sources))
        self._sources, self._steps, self.client = sources, steps, client

    @staticmethod
    def sending(items: Sequence[R], client: Any) -> ClusterParts[R]:
        return ClusterParts([_opaque(item) for item in items], client)

    def map(self, work: Callable[..., R], *beside: Sequence[Any]) -> ClusterParts[R]:
        return ClusterParts(self._sources, self.client, [*self._steps, (work, beside)])

    @lazy
    def tasks(self) -> Sequence[Any]:
        """All the maps in one task, so that no rows move between workers from one to the next."""
        if not self._steps:
            return self._sources
        # One task holds the functions, with any rule they close over, so they are sent once.
        shared, apply = (
            _opaque(_Chain([work for work, _ in self._steps])),
            _dask().delayed(_Chain.on),
        )
        return [
            apply(
                shared,
                source,
                _opaque([[each[at] for each in beside] for _, beside in self._steps]),
            )
            for at, source in enumerate(self._sources)
        ]

    def __iter__(self) -> Iterator[T]:
        firsts = range(0, self.count, _FETCHED_TOGETHER)
        for first in tracked(firsts, len(firsts)):
            yield from self._compute(self.tasks[first : first + _FETCHED_TOGETHER])

    def collect(self) -> list[T]:
        return list(self._compute(self.tasks))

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


class _Chain:
    def __init__(self, works: Sequence[Callable[..., Any]]) -> None:
        self.works = works

    def on(self, part: Any, arguments: Sequence[Sequence[Any]]) -> Any:
        _reuse_freed_blocks()
        for work, beside in zip(self.works, arguments, strict=True):
            part = work(part, *beside)
        return part


@functools.cache
def _reuse_freed_blocks() -> None:
    """Dask starts workers with glibc handing every freed block over 64 kB back to the system.

    Faulting each block's pages in afresh then takes longer than the arithmetic on them.
    """
    if os.environ.get("MALLOC_TRIM_THRESHOLD_") == "65536" and platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # From <malloc.h>.
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)
        ctypes.CDLL(None).mallopt(trim_threshold, 128 << 20)


def _opaque(item: object) -> Any:
    return _dask().delayed(item, traverse=False)

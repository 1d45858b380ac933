"""A lazy sequence of parts: the one shape that memory, files and clusters share."""

from __future__ import annotations

import functools
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from discrim.base.messages import DiscrimError
from discrim.base.progress import tracked

T = TypeVar("T")
R = TypeVar("R")


class Parts(Generic[T]):
    """Parts made one at a time in this process. `resident` says that all lie in memory."""

    ordered = True  # Whether the parts are worked on one after another.

    def __init__(self, make: Callable[[int], T], count: int, resident: bool = False) -> None:
        self.make = make
        self.count = count
        self.resident = resident

    @staticmethod
    def of(items: Sequence[R]) -> Parts[R]:
        return Parts(items.__getitem__, len(items), resident=True)

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Parts in memory pickle as their items, whatever functions made them."""
        return (Parts.of, (self.collect(),)) if self.resident else super().__reduce_ex__(protocol)

    def close(self) -> None:
        """Let go of any connection. The parts can still be used, and then connect again."""

    def map(self, work: Callable[..., R], *beside: Sequence[Any]) -> Parts[R]:
        """Apply `work(part, *that part's items from beside)`, each time a part is asked for."""
        return Parts(
            lambda at: work(self.make(at), *(items[at] for items in beside)),
            self.count,
            self.resident,
        )

    def __iter__(self) -> Iterator[T]:
        places = range(self.count)
        return map(self.make, tracked(places, self.count) if self.count > 1 else places)

    def collect(self) -> list[T]:
        """All the parts at once. `iter` is for parts that would not fit together."""
        return list(self)

    def reduce(self, merge: Callable[[T, T], T]) -> T:
        return functools.reduce(merge, self)

    def remembered(self) -> Parts[T]:
        """Parts in memory are made when they are first asked for, and not again."""
        return Parts(functools.cache(self.make), self.count, True) if self.resident else self

    def keep(self, memory_bytes: float) -> Parts[T]:
        """Make each part once. Those past `memory_bytes` (by `nbytes`) wait in a temporary file."""
        held: list[T] = []
        spool = _Spool()
        for part in self:
            memory_bytes -= getattr(part, "nbytes", 0)
            if memory_bytes >= 0:
                held.append(part)
            else:
                spool.append(part)
        if len(held) == self.count:
            return Parts.of(held)
        return Parts(lambda at: held[at] if at < len(held) else spool[at - len(held)], self.count)


class _Spool:
    """Objects in a nameless private file, which the system removes even after a kill."""

    def __init__(self) -> None:
        self._offsets: list[int] = []
        self._lock = threading.Lock()

    @functools.cached_property
    def _file(self) -> Any:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def append(self, item: object) -> None:
        try:
            self._offsets.append(self._file.tell())
            pickle.dump(item, self._file, protocol=5)
            self._file.flush()
        except OSError as error:
            raise DiscrimError("no_scratch_space", folder=tempfile.gettempdir()) from error

    def __getitem__(self, at: int) -> Any:
        with self._lock:
            self._file.seek(self._offsets[at])
            return pickle.load(self._file)

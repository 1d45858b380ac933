"""A lazy sequence of parts: the one shape that data in memory, in files and on a cluster share.

A pass over the data is written once, as `parts.map(summarize).reduce(merge)`, and then works on
all three. `cluster.ClusterParts` is the form that runs on Dask.
"""

from __future__ import annotations

import functools
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, Generic, SupportsIndex, TypeVar

from discrim.base.messages import DiscrimError
from discrim.base.progress import tracked

T = TypeVar("T")
R = TypeVar("R")


class Parts(Generic[T]):
    """A sequence whose parts are made in this process, one at a time, whenever they are asked for.

    Attributes
    ----------
    make : callable
        Returns the part with the given index.
    count : int
        The number of parts.
    resident : bool
        Whether the data behind all the parts lies in memory.
    ordered : bool
        Whether the parts are worked on one after another, so that work on one may depend on what
        was seen in the earlier ones. That is not so on a cluster.
    """

    ordered = True

    def __init__(self, make: Callable[[int], T], count: int, resident: bool = False) -> None:
        self.make = make
        self.count = count
        self.resident = resident

    @staticmethod
    def of(items: Sequence[R]) -> Parts[R]:
        """Return the parts that are these items, which lie in memory."""
        return Parts(items.__getitem__, len(items), resident=True)

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """Pickle parts in memory as their items, whatever functions made them."""
        if self.resident:
            return Parts.of, (self.collect(),)
        return super().__reduce_ex__(protocol)

    def close(self) -> None:
        """Let go of any connection. The parts can still be used, and then connect again."""

    def map(self, work: Callable[..., R], *beside: Sequence[Any]) -> Parts[R]:
        """Return the parts that `work` makes of these, anew each time that one is asked for.

        Each sequence in `beside` holds one further argument for each part: part i of the result is
        `work(part_i, beside[0][i], beside[1][i], ...)`.
        """

        def make(index: int) -> R:
            return work(self.make(index), *(arguments[index] for arguments in beside))

        return Parts(make, self.count, self.resident)

    def __iter__(self) -> Iterator[T]:
        indices = range(self.count)
        if self.count > 1:
            return map(self.make, tracked(indices, self.count))
        return map(self.make, indices)

    def overlapped(self) -> Parts[T]:
        """Return the same parts, of which a pass makes two at a time. Neither may need the other.

        Polars parses a piece on all cores, but reading its bytes and gathering its columns take
        only one. With two pieces under way, the one's parsing fills the other's idle cores.
        """
        return _OverlappedParts(self.make, self.count, self.resident)

    def collect(self) -> list[T]:
        """Return all the parts at once. Iterate instead if they would not all fit in memory."""
        return list(self)

    def reduce(self, merge: Callable[[T, T], T]) -> T:
        """Return the parts merged into one. `merge` must be associative: a cluster uses a tree."""
        return functools.reduce(merge, self)

    def remembered(self) -> Parts[T]:
        """Return parts that are made when first asked for and not again, if they lie in memory.

        Other parts are returned as they are, since they might not fit.
        """
        if not self.resident:
            return self
        return Parts(functools.cache(self.make), self.count, resident=True)

    def keep(self, memory_bytes: float) -> Parts[T]:
        """Make every part now, and return parts that read the stored results.

        The first parts stay in memory, up to `memory_bytes` as measured by their `nbytes`. The rest
        wait in a temporary file.
        """
        in_memory: list[T] = []
        on_disk: _Spool[T] = _Spool()
        bytes_left = memory_bytes
        for part in self:
            bytes_left -= getattr(part, "nbytes", 0)
            if bytes_left >= 0:
                in_memory.append(part)
            else:
                on_disk.append(part)
        if len(in_memory) == self.count:
            return Parts.of(in_memory)

        def read(index: int) -> T:
            if index < len(in_memory):
                return in_memory[index]
            return on_disk[index - len(in_memory)]

        return Parts(read, self.count)


class _OverlappedParts(Parts[T]):
    """Parts that are made on two threads, each begun before the one before it is yielded."""

    def __iter__(self) -> Iterator[T]:
        if self.count < 2:
            yield from super().__iter__()
            return
        with ThreadPoolExecutor(2, "discrim") as pool:
            upcoming = pool.submit(self.make, 0)
            for index in tracked(range(self.count), self.count):
                current = upcoming
                if index + 1 < self.count:
                    upcoming = pool.submit(self.make, index + 1)
                yield current.result()


class _Spool(Generic[T]):
    """A list of objects in a nameless private file, which the system removes even after a kill."""

    def __init__(self) -> None:
        self._offsets: list[int] = []
        self._lock = threading.Lock()  # Readers share the file's position.

    @functools.cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def append(self, item: T) -> None:
        try:
            self._offsets.append(self._file.tell())
            pickle.dump(item, self._file, protocol=5)
            self._file.flush()
        except OSError as error:
            raise DiscrimError("no_scratch_space", folder=tempfile.gettempdir()) from error

    def __getitem__(self, index: int) -> T:
        with self._lock:
            self._file.seek(self._offsets[index])
            item: T = pickle.load(self._file)
        return item

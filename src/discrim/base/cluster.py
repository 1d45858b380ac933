"""Parts that live on a Dask scheduler."""

from __future__ import annotations

import functools
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib import import_module
from typing import Any, TypeVar

from discrim.base.messages import DiscrimError
from discrim.base.parts import Parts
from discrim.base.progress import tracked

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


class Connection:
    """To the scheduler at `address`, opened when needed; or else the user's own, left alone."""

    def __init__(self, address: str | None = None) -> None:
        self._address = address
        self._client: Any = None
        self.kept: dict[object, Sequence[Any]] = {}  # What the workers hold for us.

    def __reduce__(self) -> Any:
        """A function for the workers may close over its rows, but a client cannot be sent."""
        return Connection, (self._address,)

    @property
    def client(self) -> Any:
        if self._address is not None and self._client is None:
            try:
                opened = import_module("distributed").Client
                self._client = opened(self._address, timeout=10, set_as_default=False)
            except ImportError as error:
                raise DiscrimError("needs_dask") from error
            except (OSError, ValueError) as error:
                raise DiscrimError("no_scheduler", address=self._address) from error
        return self._client

    def close(self) -> None:
        self.kept.clear()
        if self._client is not None:
            self._client.close()
            self._client = None


@contextmanager
def connected(address: str | None) -> Iterator[Connection | None]:
    """To the scheduler at `address`, if there is one, for the length of the block."""
    with closing(Connection(address)) as connection:
        yield connection if address else None


class ClusterParts(Parts[T]):
    """Each part is a delayed task. Only what a caller iterates over or reduces to comes back."""

    ordered = False

    def __init__(
        self,
        sources: Callable[[], Sequence[Any]],
        count: int,
        connection: Connection,
        steps: Sequence[_Step] = (),
    ) -> None:
        super().__init__(lambda at: self._compute([self.tasks()[at]])[0], count)
        self._sources, self._steps, self._connection = sources, steps, connection

    @staticmethod
    def delayed(tasks: Sequence[Any], connection: Connection | None = None) -> ClusterParts[Any]:
        return ClusterParts(lambda: tasks, len(tasks), connection or Connection())

    @staticmethod
    def sending(items: Sequence[R], connection: Connection) -> ClusterParts[R]:
        return ClusterParts.delayed([_opaque(item) for item in items], connection)

    def close(self) -> None:
        self._connection.close()

    def map(self, work: Callable[..., R], *beside: Sequence[Any]) -> ClusterParts[R]:
        steps = [*self._steps, (work, beside)]
        return ClusterParts(self._sources, self.count, self._connection, steps)

    def tasks(self) -> Sequence[Any]:
        """All the maps in one task, so that no rows move between workers from one to the next."""
        if not self._steps:
            return self._sources()
        # One task holds the functions, with any rule they close over, so they are sent once.
        shared = _opaque(_Chain([work for work, _ in self._steps]))
        return [
            _dask().delayed(_Chain.on)(
                shared,
                source,
                _opaque([[each[at] for each in beside] for _, beside in self._steps]),
            )
            for at, source in enumerate(self._sources())
        ]

    def __iter__(self) -> Iterator[T]:
        tasks, firsts = self.tasks(), range(0, self.count, _FETCHED_TOGETHER)
        for first in tracked(firsts, len(firsts)):
            yield from self._compute(tasks[first : first + _FETCHED_TOGETHER])

    def collect(self) -> list[T]:
        return list(self._compute(self.tasks()))

    def reduce(self, merge: Callable[[T, T], T]) -> T:
        level = list(self.tasks())
        combine = _dask().delayed(functools.reduce)
        while len(level) > 1:
            level = [
                combine(merge, level[at : at + _FAN_IN]) for at in range(0, len(level), _FAN_IN)
            ]
        result: T = self._compute(level)[0]
        return result

    def keep(self, memory_bytes: float) -> ClusterParts[T]:
        """The workers hold the parts, and spill them by their own limits, until we disconnect."""
        connection = self._connection
        connection.kept[self] = _dask().persist(*self.tasks(), scheduler=connection.client)
        return ClusterParts(
            lambda: connection.kept.get(self) or self.tasks(), self.count, connection
        )

    def _compute(self, tasks: Sequence[Any]) -> Any:
        return _dask().compute(*tasks, scheduler=self._connection.client)


class _Chain:
    """It is pickled once. A worker passes on those bytes, because pickling a rule that another
    thread is using meets its caches as they grow, and Dask then waits for ever.
    """

    def __init__(self, works: Sequence[Callable[..., Any]], packed: bytes = b"") -> None:
        self.works, self._packed = works, packed

    def __reduce__(self) -> Any:
        self._packed = self._packed or import_module("cloudpickle").dumps(self.works)
        return _unpacked, (self._packed,)

    def on(self, part: Any, arguments: Sequence[Sequence[Any]]) -> Any:
        for work, beside in zip(self.works, arguments, strict=True):
            part = work(part, *beside)
        return part


def _unpacked(packed: bytes) -> _Chain:
    return _Chain(pickle.loads(packed), packed)


def _opaque(item: object) -> Any:
    return _dask().delayed(item, traverse=False)

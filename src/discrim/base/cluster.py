"""The form of `Parts` that runs on a Dask scheduler, and the connection to that scheduler.

The rows stay on the workers. A pass sends each partition what it needs, such as the column names or
the rule, and gets back a summary: class counts, moments, or confusion counts with the scores of the
ROC sample. Only bounded samples of rows are fetched, for charts, Mardia's tests, tuning and the
refits of leave-one-out. There are two exceptions. With more columns than rows, a scatter travels as
centred rows, which is its smaller form. And predictions pass through the client to their file.

Dask is optional, so it is imported only when it is used, and its objects are typed as `Any`.
"""

from __future__ import annotations

import functools
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

from discrim.base.messages import DiscrimError
from discrim.base.parts import Parts
from discrim.base.progress import tracked

T = TypeVar("T")
R = TypeVar("R")

# How many results one task of a reduction merges. More make a shallower tree, but a worker must
# hold them all at once. The number is a judgement.
_MERGED_TOGETHER = 8
# How many parts an iteration brings to the client at a time, which bounds the client's memory.
_FETCHED_TOGETHER = 8
_CONNECT_SECONDS = 10


def _dask() -> Any:
    """Return the `dask` module, or refuse with the way to install it."""
    try:
        import dask
    except ImportError as error:
        raise DiscrimError("needs_dask") from error
    return dask


def _opaque(item: object) -> Any:
    """Return a delayed value of the item, which Dask will not search for tasks inside."""
    return _dask().delayed(item, traverse=False)


class Connection:
    """A client of the scheduler at `address`, which is opened when it is first needed.

    With no address, Dask uses the user's own current scheduler, which is never closed here.
    """

    def __init__(self, address: str | None = None) -> None:
        self._address = address
        self._client: Any = None
        # The results that the workers hold for us, by the parts that they came from.
        self.persisted: dict[object, Sequence[Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the address alone.

        A function for the workers may close over its rows, and so over their connection, but a
        client cannot be sent.
        """
        return Connection, (self._address,)

    @property
    def client(self) -> Any:
        """The `distributed.Client`, or None if there is no address."""
        if self._address is not None and self._client is None:
            try:
                self._client = import_module("distributed").Client(
                    self._address, timeout=_CONNECT_SECONDS, set_as_default=False
                )
            except ImportError as error:
                raise DiscrimError("needs_dask") from error
            except (OSError, ValueError) as error:
                raise DiscrimError("no_scheduler", address=self._address) from error
        return self._client

    def close(self) -> None:
        """Release what the workers hold for us, and close the client. It reopens if needed."""
        self.persisted.clear()
        if self._client is not None:
            self._client.close()
            self._client = None


@contextmanager
def connected(address: str | None) -> Iterator[Connection | None]:
    """Yield a connection to `address` that is closed after the block, or None for no address."""
    with closing(Connection(address)) as connection:
        yield connection if address else None


class _MapStep(NamedTuple):
    """The arguments of one call of `map`."""

    work: Callable[..., Any]
    beside: Sequence[Sequence[Any]]

    def arguments_for(self, index: int) -> list[Any]:
        return [arguments[index] for arguments in self.beside]


class ClusterParts(Parts[T]):
    """Parts that are each a delayed Dask task.

    Only what a caller iterates over, collects or reduces to comes back from the workers.

    Parameters
    ----------
    sources : callable
        Returns the `count` delayed tasks that make the parts, before any `map`.
    count : int
        The number of parts.
    connection : Connection
        The scheduler that runs the tasks.
    steps : sequence
        The maps that are still to be applied to each source, in order.
    """

    ordered = False

    def __init__(
        self,
        sources: Callable[[], Sequence[Any]],
        count: int,
        connection: Connection,
        steps: Sequence[_MapStep] = (),
    ) -> None:
        super().__init__(lambda index: self._compute([self.tasks()[index]])[0], count)
        self._sources = sources
        self._steps = steps
        self._connection = connection

    @staticmethod
    def delayed(tasks: Sequence[Any], connection: Connection | None = None) -> ClusterParts[Any]:
        """Return the parts that these delayed tasks make, such as a collection's partitions."""
        return ClusterParts(lambda: tasks, len(tasks), connection or Connection())

    @staticmethod
    def sending(items: Sequence[R], connection: Connection) -> ClusterParts[R]:
        """Return the parts that are these items, which will be sent to the workers."""
        return ClusterParts.delayed([_opaque(item) for item in items], connection)

    def close(self) -> None:
        self._connection.close()

    def map(self, work: Callable[..., R], *beside: Sequence[Any]) -> ClusterParts[R]:
        steps = [*self._steps, _MapStep(work, beside)]
        return ClusterParts(self._sources, self.count, self._connection, steps)

    def tasks(self) -> Sequence[Any]:
        """Return a delayed task for each part.

        A part's maps all run in one task, so that no rows move between workers on the way.
        """
        if not self._steps:
            return self._sources()
        # One task holds the functions, with any rule they close over, so they are sent once.
        chain = _opaque(_Chain([step.work for step in self._steps]))
        tasks = []
        for index, source in enumerate(self._sources()):
            arguments = _opaque([step.arguments_for(index) for step in self._steps])
            tasks.append(_dask().delayed(_Chain.on)(chain, source, arguments))
        return tasks

    def __iter__(self) -> Iterator[T]:
        tasks = self.tasks()
        starts = range(0, self.count, _FETCHED_TOGETHER)
        for start in tracked(starts, len(starts)):
            yield from self._compute(tasks[start : start + _FETCHED_TOGETHER])

    def overlapped(self) -> ClusterParts[T]:
        return self  # The workers make many parts at a time.

    def collect(self) -> list[T]:
        return list(self._compute(self.tasks()))

    def reduce(self, merge: Callable[[T, T], T]) -> T:
        """Return the parts merged in a tree, on the workers."""
        level = list(self.tasks())
        delayed_reduce = _dask().delayed(functools.reduce)
        while len(level) > 1:
            level = [
                delayed_reduce(merge, level[start : start + _MERGED_TOGETHER])
                for start in range(0, len(level), _MERGED_TOGETHER)
            ]
        return self._compute(level)[0]

    def keep(self, memory_bytes: float) -> ClusterParts[T]:
        """Return parts that the workers hold until the connection closes, and then make again.

        `memory_bytes` is not used, since the workers spill to disk by their own limits.
        """
        connection = self._connection
        connection.persisted[self] = _dask().persist(*self.tasks(), scheduler=connection.client)

        def sources() -> Sequence[Any]:
            return connection.persisted.get(self) or self.tasks()

        return ClusterParts(sources, self.count, connection)

    def _compute(self, tasks: Sequence[Any]) -> Sequence[T]:
        results: Sequence[T] = _dask().compute(*tasks, scheduler=self._connection.client)
        return results


class _Chain:
    """Functions to apply to a part one after another, which are pickled only once.

    A worker that passes the chain on sends the bytes that it received. If it pickled a rule that
    another thread was using, it would meet the rule's caches as they grew, and Dask would then
    wait for ever.
    """

    def __init__(self, functions: Sequence[Callable[..., Any]], pickled: bytes = b"") -> None:
        self._functions = functions
        self._pickled = pickled

    def __reduce__(self) -> tuple[Any, ...]:
        if not self._pickled:
            self._pickled = import_module("cloudpickle").dumps(self._functions)
        return _unpickle_chain, (self._pickled,)

    def on(self, part: Any, arguments: Sequence[Sequence[Any]]) -> Any:
        """Return the part after every function. `arguments` holds each one's further arguments."""
        for function, further_arguments in zip(self._functions, arguments, strict=True):
            part = function(part, *further_arguments)
        return part


def _unpickle_chain(pickled: bytes) -> _Chain:
    return _Chain(pickle.loads(pickled), pickled)

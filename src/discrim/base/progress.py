"""Lets an interface watch long work, and stop it by raising from its listener."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Listener = Callable[[str, float], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_position: ContextVar[tuple[str, float]] = ContextVar("position", default=("read", 0.0))
_tracking: ContextVar[bool] = ContextVar("tracking", default=False)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Call `listener(stage, share done)` as the work in the block goes on."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def begin(stage: str) -> None:
    _position.set((stage, 0.0))
    _tracking.set(False)
    checkpoint()


def checkpoint() -> None:
    listener = _listener.get()
    if listener is not None:
        listener(*_position.get())


def tracked(items: Iterable[T], total: int) -> Iterator[T]:
    """Yield the items; the outermost such loop moves the current stage's share."""
    outermost = not _tracking.get()
    _tracking.set(True)
    try:
        for done, item in enumerate(items):
            if outermost:
                _position.set((_position.get()[0], done / total))
            checkpoint()
            yield item
    finally:
        _tracking.set(not outermost)
